"""Verdicts where people are in a cohort more than once, and no column says so."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import mindprint
from benchmarks.harness import DATA
from mindprint.runtime.filtering import band_pass

# Each person's scans.
People = list[list[np.ndarray]]
Draw = Callable[[np.random.Generator], People]
QUICK = {"explain": "none"}


def simulated(
    rng: np.random.Generator, people: int, visits: int, regions: int, shift: np.ndarray | float = 0
) -> People:
    """Each person loads on four signals in a way of their own, which all their visits share."""
    common = np.random.default_rng(0).normal(0, 0.5, (4, regions))
    loadings = common + rng.normal(0, 0.2, (people, 4, regions)) + shift
    return [
        [rng.normal(size=(150, 4)) @ own + rng.normal(size=(150, regions)) for _ in range(visits)]
        for own in loadings
    ]


@cache
def _abide() -> list[np.ndarray]:
    table = pd.read_csv(DATA / "abide/participants.tsv", sep="\t").query("site == 'NYU'")
    return [np.load(DATA / f"abide/cc200/{id}_timeseries.npy") for id in table["participant_id"]]


def abide(rng: np.random.Generator, people: int, regions: int) -> list[np.ndarray]:
    columns = rng.choice(200, regions, replace=False)
    chosen = rng.choice(len(_abide()), people, replace=False)
    return [_abide()[person][:, columns].astype(np.float32) for person in chosen]


def halves(rng: np.random.Generator, regions: int) -> People:
    return [np.array_split(scan, 2) for scan in abide(rng, 50, regions)]


def reprocessed(scan: np.ndarray) -> np.ndarray:
    """Band-passed, with the global signal regressed out."""
    filtered = band_pass(scan, 0.01, 0.1, 2.0)
    signal = filtered.mean(axis=1, keepdims=True)
    return filtered - signal @ np.linalg.lstsq(signal, filtered)[0]


def two_pipelines(rng: np.random.Generator, regions: int) -> People:
    return [[scan, reprocessed(scan)] for scan in abide(rng, 50, regions)]


@cache
def _psychosis() -> People:
    files = pd.Series(sorted((DATA / "psychosis/series").glob("sub-*.npy")))
    return [list(map(np.load, own)) for _, own in files.groupby([f.name[:7] for f in files])]


def two_visits(rng: np.random.Generator, regions: int) -> People:
    columns = rng.choice(332, regions, replace=False)
    return [[scan[:, columns] for scan in own] for own in _psychosis()]


def cohort_of(people: People, labels: np.ndarray, prefix: str = "scan") -> mindprint.Cohort:
    counts = [len(own) for own in people]
    ids = [f"{prefix}-{row}" for row in range(sum(counts))]
    table = pd.DataFrame({"label": np.repeat(labels, counts)}, index=ids)
    return mindprint.Cohort.from_arrays([scan for own in people for scan in own], table)


def _coins(rng: np.random.Generator, people: int) -> np.ndarray:
    return np.array(["control", "patient"])[rng.permutation(people) % 2]


def predicted(draw: Draw, seed: int) -> dict[str, float]:
    """Each person has one made-up label."""
    rng = np.random.default_rng(seed)
    people = draw(rng)
    cohort = cohort_of(people, _coins(rng, len(people)))
    result = mindprint.predict(cohort, target="label", seed=seed, **QUICK)
    person = np.repeat(np.arange(len(people)), [len(own) for own in people])
    units = pd.Series(result.cohort.units()).groupby(person).agg(["nunique", "size"])
    return {
        "above_chance": result.answer("above_chance") == "yes",
        "people_joined": (units["nunique"][units["size"] > 1] == 1).mean(),
    }


def applied(draw: Draw, seed: int) -> dict[str, float]:
    """A model of made-up labels, validated on 15 of its own people again and 20 strangers."""
    rng = np.random.default_rng(seed)
    people = [own for own in draw(rng) if len(own) > 1]
    labels = _coins(rng, len(people))
    training = cohort_of([own[:1] for own in people[:30]], labels[:30])
    model = mindprint.predict(training, target="label", permutations=0, **QUICK).model
    new = cohort_of([own[1:2] for own in people[15:50]], labels[15:50], "new")
    result = mindprint.apply(model, new, seed=seed, **QUICK)
    ledger = result.ledger
    is_out = np.isin(new.ids, ledger["participant_id"][ledger["code"] == "trained_on"])
    return {
        "above_chance": result.answer("above_chance") == "yes",
        "caught": is_out[:15].mean(),
        "strangers_lost": is_out[15:].mean(),
    }


def compared(draw: Draw, seed: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    people = draw(rng)
    result = mindprint.compare(cohort_of(people, _coins(rng, len(people))), by="label", seed=seed)
    return {"groups_differ": result.answer("groups_differ") == "yes"}


def identified(seed: int) -> dict[str, float]:
    """Strangers from four scanners are filed two by two as one person."""
    rng = np.random.default_rng(seed)
    site = np.arange(80) // 20
    people = simulated(rng, 80, 1, 16, rng.normal(0, 0.3, (4, 4, 16))[site])
    table = pd.DataFrame({"subject": np.arange(80) // 2, "site": site})
    cohort = mindprint.Cohort.from_arrays([scan for (scan,) in people], table)
    return {"above_chance": mindprint.identify(cohort, seed=seed).answer("above_chance") == "yes"}


def longitudinal(
    rng: np.random.Generator, people: int, effect: float = 0
) -> tuple[pd.DataFrame, np.ndarray]:
    """Two visits each, with symptoms that are part trait and part state.

    `effect` couples three pairs of regions by the visit's symptoms.
    """
    symptoms = (rng.normal(size=(people, 1)) + rng.normal(size=(people, 2))).ravel()
    scans = np.reshape(simulated(rng, people, 2, 12), (2 * people, 150, 12))
    scans[:, :, :3] += effect * symptoms[:, None, None] * scans[:, :, 3:6]
    ages = rng.uniform(20, 40, (people, 1)) + [0, 1] * rng.uniform(0.5, 2, (people, 1))
    table = pd.DataFrame(
        {
            "participant_id": np.repeat([f"sub-{n:03d}" for n in range(people)], 2),
            "session_id": ["ses-1", "ses-2"] * people,
            "age": ages.ravel().round(2),
            "symptoms": symptoms.round(3),
        }
    )
    return table, scans


def write_visits(folder: Path, table: pd.DataFrame, scans: np.ndarray) -> tuple[Path, Path]:
    (folder / "series").mkdir()
    for row, scan in zip(table.itertuples(), scans, strict=True):
        np.save(folder / f"series/{row.participant_id}_{row.session_id}_timeseries.npy", scan)
    table.to_csv(folder / "visits.tsv", sep="\t", index=False)
    return folder / "series", folder / "visits.tsv"


def of_visits(sessions: str, mirrored: str | None, seed: int) -> dict[str, float]:
    """The later scans may mirror the `baseline` symptoms, or the `visit`, at which all improve."""
    rng = np.random.default_rng(seed)
    table, scans = longitudinal(rng, 50)
    if mirrored == "baseline":
        baseline = table["symptoms"].to_numpy()[::2, None, None]
        scans[1::2, :, :3] += 0.3 * baseline * scans[1::2, :, 3:6]
    elif mirrored == "visit":
        table["symptoms"] -= np.tile([0, 2], 50)
        scans[1::2, :, :3] += 0.5 * scans[1::2, :, 3:6]
    with TemporaryDirectory() as folder:
        cohort = mindprint.load(*write_visits(Path(folder), table, scans))
    result = mindprint.predict(cohort, target="symptoms", sessions=sessions, seed=seed, **QUICK)
    question = "beyond_covariates" if mirrored else "above_chance"
    return {question: result.answer(question) == "yes"}


def _visits(people: int, visits: int, regions: int) -> Draw:
    return partial(simulated, people=people, visits=visits, regions=regions)


ROWS = {
    "simulated, 50 people twice, 12 regions": partial(predicted, _visits(50, 2, 12)),
    "simulated, 20 people five times, 24 regions": partial(predicted, _visits(20, 5, 24)),
    "simulated, 12 people twice, 50 regions": partial(predicted, _visits(12, 2, 50)),
    "ABIDE halves, 12 regions": partial(predicted, partial(halves, regions=12)),
    "ABIDE halves, 16 regions": partial(predicted, partial(halves, regions=16)),
    "ABIDE through two pipelines, 16 regions": partial(
        predicted, partial(two_pipelines, regions=16)
    ),
    "psychosis visits, 50 regions": partial(predicted, partial(two_visits, regions=50)),
    "compare, ABIDE halves, 24 regions": partial(compared, partial(halves, regions=24)),
    "apply, simulated rescans, 24 regions": partial(applied, _visits(50, 2, 24)),
    "apply, ABIDE halves, 50 regions": partial(applied, partial(halves, regions=50)),
    "apply, another pipeline, 16 regions": partial(applied, partial(two_pipelines, regions=16)),
    "each visit, nothing": partial(of_visits, "each", None),
    "each visit, brain mirrors the visit": partial(of_visits, "each", "visit"),
    "change, nothing": partial(of_visits, "change", None),
    "change, brain mirrors the baseline": partial(of_visits, "change", "baseline"),
    "identify, strangers from four scanners": identified,
}
