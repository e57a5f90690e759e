"""What the default models score on the public data: python -m benchmarks.accuracy [PART...]

The parts are connectivity, stacks, borrowing and pain; by default all.
"""

import sys
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

import mindprint
from benchmarks.harness import DATA
from mindprint.analyses.decode import decoding_scores
from mindprint.analyses.settings import DecodeSettings
from mindprint.report.pages.wording import pick, with_interval
from mindprint.runtime.caching import caching

AUTISM = {"target": "diagnosis", "positive": "autism", "site": "site"}
ABIDE = {
    "autism, the given ten folds": AUTISM | {"hold_out": "fold"},
    "autism, the given ten folds, fc": AUTISM | {"hold_out": "fold", "features": "fc"},
    "autism, the given ten folds, logeuclid": AUTISM
    | {"hold_out": "fold", "features": "logeuclid"},
    **{
        f"autism, ten new folds, seed {seed}": AUTISM | {"cv": "kfold:10", "seed": seed}
        for seed in (11, 12, 13)
    },
    "autism, sites held out": AUTISM | {"hold_out": "site"},
    "sex, five folds": {"target": "sex", "site": "site"},
    "age, the given ten folds": {"target": "age", "hold_out": "fold"},
}
STACKS = {
    f"{target}, {folds}, with FreeSurfer": settings | scheme
    for target, settings in (("age", {"target": "age"}), ("autism", AUTISM))
    for folds, scheme in {
        "the given ten folds": {"hold_out": "fold"},
        "ten new folds": {"cv": "kfold:10", "seed": 11},
        "sites held out": {"hold_out": "site"},
    }.items()
}
QUICK = {"permutations": 0, "explain": "none"}
FOLDER = DATA / "abide"
LEAST_SITE = 40
PAIN_DRAWS = 10


def score_rows(cohort: mindprint.Cohort, analyses: dict[str, dict[str, Any]]) -> None:
    for name, settings in analyses.items():
        scores = mindprint.predict(cohort, **QUICK, **settings).scores
        shown = "role in ('main', 'comparison') and metric in ('accuracy', 'auc', 'r', 'mae')"
        for model, rows in scores.query(shown).groupby("model", sort=False):
            cells = [name, str(model), *(with_interval(row) for _, row in rows.iterrows())]
            print("|", " | ".join(cells), "|", flush=True)


def connectivity() -> None:
    cohort = mindprint.load([FOLDER / "cc200", FOLDER / "ho"], FOLDER / "participants.tsv")
    score_rows(cohort, ABIDE)


def stacks() -> None:
    data = [FOLDER / "cc200", FOLDER / "ho"]
    cohort = mindprint.load(data, FOLDER / "participants.tsv", tables=FOLDER / "freesurfer")
    score_rows(cohort, STACKS)


def borrowing() -> None:
    """Each large site's AUC: alone, with a model of the others, and with one of shuffled labels."""
    cohort = mindprint.load(FOLDER / "cc200", FOLDER / "participants.tsv")
    sizes = cohort.column("site").value_counts()
    rng = np.random.default_rng(0)
    found = {}
    for site in sizes.index[sizes >= LEAST_SITE]:
        others = cohort.where(f"site != '{site}'")
        shuffled = others.participants.assign(diagnosis=rng.permutation(others.column("diagnosis")))
        row = {}
        for name, lent in (("useful", others), ("useless", replace(others, participants=shuffled))):
            lender = mindprint.predict(lent, **AUTISM, **QUICK, cv="kfold:2").model
            own = cohort.where(f"site == '{site}'")
            scores = pick(
                mindprint.predict(own, **AUTISM, **QUICK, borrow=lender).scores, metric="auc"
            )
            row["alone"] = pick(scores, model="connectivity alone")["value"].item()
            row[name] = pick(scores, role="main")["value"].item()
        found[site] = row
        print("|", site, "|", " | ".join(f"{value:.3f}" for value in row.values()), "|", flush=True)
    print("| mean |", " | ".join(f"{value:.3f}" for value in pd.DataFrame(found).mean(axis=1)), "|")


def pain() -> None:
    """Mean within-person r with the ratings, in everyone and over random draws of fewer people."""
    cohort = mindprint.load(DATA / "pain" / "mist122")
    events = pd.read_csv(DATA / "pain" / "events.tsv", sep="\t")
    for runs, people in product(([1, 3, 7], [3, 7]), (33, 16, 8)):
        rng = np.random.default_rng(0)
        found = []
        for seed in range(PAIN_DRAWS):
            own = cohort.take(np.sort(rng.permutation(len(cohort))[:people]))
            trials = events[events["run"].isin(runs) & events["participant_id"].isin(own.ids)]
            settings = DecodeSettings(target="rating", states="heat", tr=2, seed=seed)
            scores = pick(decoding_scores(own, trials, settings), metric="r_within_person")
            found.append(scores.set_index("model")["value"])
        summary = pd.DataFrame(found).agg(["mean", "min", "max"]).round(3)
        print(f"runs {runs}, {people} people: {summary.to_dict('list')}", flush=True)


PARTS = {part.__name__: part for part in (connectivity, stacks, borrowing, pain)}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        with caching():
            PARTS[part]()
