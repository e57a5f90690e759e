"""What the default models score on the public data: python -m benchmarks.accuracy"""

import mindprint
from benchmarks.harness import DATA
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
    "age, five folds": {"target": "age", "site": "site"},
}


def main() -> None:
    folder = DATA / "abide"
    cohort = mindprint.load([folder / "cc200", folder / "ho"], folder / "participants.tsv")
    with caching():
        for name, settings in ABIDE.items():
            scores = mindprint.predict(cohort, permutations=0, explain="none", **settings).scores
            rows = pick(scores, role="main").query("metric in ('accuracy', 'auc', 'r')")
            print(
                "|",
                name,
                "|",
                " | ".join(with_interval(row) for _, row in rows.iterrows()),
                "|",
                flush=True,
            )


if __name__ == "__main__":
    main()
