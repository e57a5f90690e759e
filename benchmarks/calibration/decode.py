"""The verdicts of `decode`. No row passes a setting that bears on a verdict."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd

import mindprint
from benchmarks.calibration import said_yes
from benchmarks.harness import DATA
from mindprint import Cohort
from mindprint.evaluate.leaks import as_white_noise

Design = Callable[[np.random.Generator], tuple[Cohort, pd.DataFrame]]
Shape = Callable[[np.random.Generator, np.ndarray], np.ndarray]
QUICK = {"explain": "none", "relabellings": 0}
PEOPLE = 15
REGIONS = 12
TR_S = 2.0
SPACING = 9
"""Volumes from one event to the next. An event lasts four, and is answered two later."""


def new_events(cohort: Cohort, events: pd.DataFrame, seed: int) -> dict[str, float]:
    answer = mindprint.decode(cohort, events, seed=seed, **QUICK).answer("new_events")
    return {"new_events": answer == "yes", "untested": answer == "untested"}


def one_design(design: Design, seed: int) -> dict[str, float]:
    return new_events(*design(np.random.default_rng(seed)), seed)


def one_film(effect: float, seed: int) -> dict[str, float]:
    """Every event has its own pattern; the states share one only if `effect` is not zero."""
    cohort, events = mindprint.simulate_film(24, 12, effect=effect, n_events=10, seed=seed)
    result = mindprint.decode(cohort, events, seed=seed, **QUICK)
    scores = result.scores.query("scheme == 'new_events' and metric == 'accuracy'").head(1)
    covers = (scores["ci_low"] <= 0.5) & (scores["ci_high"] >= 0.5)
    return {
        "new_events": result.answer("new_events") == "yes",
        "untested": result.answer("new_events") == "untested",
        "interval_covers": np.nan if effect else covers.mean(),
        "score": scores["value"].mean(),
    }


def one_noise_film(features: str, seed: int) -> dict[str, float]:
    cohort, events = mindprint.simulate_film(40, 12, n_events=10)
    noise = as_white_noise(cohort, seed)
    result = mindprint.decode(
        noise, events, features=features, seed=seed, new_events=False, **QUICK
    )
    questions = ("above_chance", "beyond_control")
    return {question: result.answer(question) == "yes" for question in questions}


def events_of(states: np.ndarray, **columns: object) -> pd.DataFrame:
    onsets = TR_S * (2 + SPACING * np.arange(len(states)))
    table = {"onset": onsets, "duration": 4 * TR_S, "trial_type": np.array(["A", "B"])[states]}
    return pd.DataFrame(table | columns)


def evoked(patterns: np.ndarray) -> np.ndarray:
    """A run (volume, region) in which each event evokes its pattern."""
    run = np.zeros((len(patterns) + 1, SPACING, patterns.shape[1]))
    run[:-1, 4:8] = patterns[:, None]
    return run.reshape(-1, patterns.shape[1])


def watching(rng: np.random.Generator, signals: list[np.ndarray]) -> Cohort:
    return Cohort.from_arrays([own + rng.normal(size=own.shape) for own in signals], tr_s=TR_S)


def order(text: str) -> np.ndarray:
    return np.array([letter == "B" for letter in text], dtype=int)


def tilted(rng: np.random.Generator, count: int = 30) -> np.ndarray:
    """B grows likelier as the run goes on."""
    return np.argsort(np.argsort(np.linspace(0, 3, count) + rng.normal(size=count))) * 2 // count


def straight(rng: np.random.Generator, time: np.ndarray) -> np.ndarray:
    return np.outer(time, rng.normal(size=REGIONS))


def curved(rng: np.random.Generator, time: np.ndarray) -> np.ndarray:
    return np.outer(2 * time**2, rng.normal(size=REGIONS))


def wandering(rng: np.random.Generator, time: np.ndarray) -> np.ndarray:
    walk = rng.normal(size=(len(time), REGIONS)).cumsum(axis=0)
    return walk / walk.std(axis=0)


def drifting(
    states: str | None, shape: Shape, rng: np.random.Generator, effect: float = 0.0
) -> tuple[Cohort, pd.DataFrame]:
    """People share a drift, and a state's pattern of size `effect`. None is a tilted order."""
    y = tilted(rng) if states is None else order(states)
    signal = evoked(np.outer(y - 0.5, rng.normal(0, effect, REGIONS)))
    signal += 0.4 * shape(rng, np.linspace(-1, 1, len(signal)))
    return watching(rng, [signal] * PEOPLE), events_of(y)


def habituating(rng: np.random.Generator) -> tuple[Cohort, pd.DataFrame]:
    """Every event evokes one response, which fades. Between events nothing drifts."""
    y = tilted(rng)
    fading = np.exp(-np.linspace(0, 3, len(y)))
    return watching(rng, [evoked(np.outer(fading, rng.normal(size=REGIONS)))] * PEOPLE), events_of(
        y
    )


def runs_differ(rng: np.random.Generator) -> tuple[Cohort, pd.DataFrame]:
    """Each of four runs has a response of its own, and most of its events are of one state."""
    tables = []
    signals = []
    for run in range(4):
        y = rng.permutation([run // 2] * 6 + [1 - run // 2] * 2)
        tables.append(events_of(y, run=run + 1))
        signals.append(evoked(np.tile(rng.normal(0, 0.6, REGIONS), (len(y), 1))))
    series = [
        {f"run-{k + 1}": own + rng.normal(size=own.shape) for k, own in enumerate(signals)}
        for _ in range(PEOPLE)
    ]
    return with_runs(series), pd.concat(tables)


def with_runs(series: list[dict[str, np.ndarray]]) -> Cohort:
    cohort = Cohort.from_arrays([next(iter(own.values())) for own in series], tr_s=TR_S)
    (parcellation,) = cohort.parcellations
    runs = tuple(
        tuple(replace(first, name=name, values=values.astype("f4")) for name, values in own.items())
        for (first,), own in zip(parcellation.runs, series, strict=True)
    )
    return replace(cohort, parcellations=(replace(parcellation, runs=runs),))


def repeating(
    rng: np.random.Generator,
    column: str | None = None,
    size: float = 0.5,
    shuffled: str | None = None,
    effect: float = 0.0,
    filled: float = 1.0,
) -> tuple[Cohort, pd.DataFrame]:
    """Ten clips with patterns of `size`, each shown three times; the odd ones are of state B.

    People have their own order of "clips", or of clips "within states" whose order they share.
    `column` names the clips, in a share `filled` of its cells.
    """
    patterns = rng.normal(0, size, (10, REGIONS))
    patterns += np.outer(np.arange(10) % 2 - 0.5, rng.normal(0, effect, REGIONS))
    shared = np.concatenate([rng.permutation(10) for _ in range(3)])
    is_blank = rng.random(len(shared)) > filled
    tables = []
    signals = []
    for person in range(PEOPLE):
        clips = rng.permutation(shared) if shuffled else shared
        if shuffled == "within states":
            clips[np.argsort(shared % 2, kind="stable")] = clips[np.argsort(clips % 2)]
        names = {column: pd.Series(clips).map("c{}".format).mask(is_blank)} if column else {}
        tables.append(events_of(clips % 2, participant_id=person + 1, **names))
        signals.append(evoked(patterns[clips]))
    return watching(rng, signals), pd.concat(tables)


@cache
def _film() -> Cohort:
    return mindprint.load(DATA / "pixar" / "basc064")


def real_film(is_tilted: bool, rng: np.random.Generator) -> tuple[Cohort, pd.DataFrame]:
    """Twenty people who watch Partly Cloudy, and 16 made-up events."""
    runs = _film().parcellations[0].runs
    series = [runs[person][0].values for person in rng.choice(len(runs), 20, replace=False)]
    y = tilted(rng, 16) if is_tilted else rng.permutation(16) % 2
    events = events_of(y)
    events["onset"] += rng.uniform(0, 40)
    return Cohort.from_arrays(series, tr_s=TR_S), events


def real_repeats(rng: np.random.Generator) -> tuple[Cohort, pd.DataFrame]:
    """Eight scenes of the film, cut together three times, each time from another viewer."""
    runs = _film().parcellations[0].runs
    starts = 12 + 2 * SPACING * rng.permutation(8) + rng.integers(SPACING)
    scenes = np.array([rng.permutation(8) for _ in range(3)])
    series = [
        np.vstack(
            [
                runs[viewer][0].values[start : start + SPACING]
                for viewer, shown in zip(viewers, scenes, strict=True)
                for start in starts[shown]
            ]
        )
        for viewers in rng.choice(len(runs), (PEOPLE, 3), replace=False)
    ]
    return Cohort.from_arrays(series, tr_s=TR_S), events_of(scenes.ravel() % 2)


def rated(
    rng: np.random.Generator, effect: float = 0.0, drift: float = 0.0
) -> tuple[Cohort, pd.DataFrame]:
    """Each person's own 16 trials and ratings. With `drift`, ratings and scans both follow time."""
    pattern, trend = rng.normal(size=(2, REGIONS))
    tables = []
    signals = []
    for person in range(PEOPLE):
        rating = rng.normal(size=16) + 4 * drift * np.linspace(-1, 1, 16) ** 3
        events = events_of(np.zeros(16, int), participant_id=person + 1, rating=rating + person)
        tables.append(events.assign(onset=events["onset"] + rng.uniform(0, 0.9, 16)))
        signal = np.pad(evoked(np.outer(1 + effect * rating, pattern)), ((0, 4), (0, 0)))
        signals.append(signal + drift * np.outer(np.linspace(-1, 1, len(signal)), trend))
    return watching(rng, signals), pd.concat(tables)


def rated_clips(rng: np.random.Generator) -> tuple[Cohort, pd.DataFrame]:
    """Sixteen clips that everyone sees, each with its own pattern and an arbitrary number."""
    signal = np.pad(evoked(rng.normal(0, 0.5, (16, REGIONS))), ((0, 4), (0, 0)))
    events = events_of(np.zeros(16, int), rating=rng.normal(size=16))
    return watching(rng, [signal] * PEOPLE), events


@cache
def _pain() -> tuple[Cohort, pd.DataFrame]:
    events = pd.read_csv(DATA / "pain" / "events.tsv", sep="\t").dropna(subset="rating")
    return mindprint.load(DATA / "pain" / "mist122"), events


def shuffled_ratings(rng: np.random.Generator) -> tuple[Cohort, pd.DataFrame]:
    """Twelve people of the pain task on 20 of its regions, with each one's ratings shuffled."""
    cohort, events = _pain()
    people = rng.choice(cohort.ids, 12, replace=False)
    regions = rng.choice(122, 20, replace=False)
    cohort = cohort.where(f"participant_id in {people.tolist()}")
    parcellations = (cohort.parcellations[0].take_regions(regions),)
    events = events[events["participant_id"].isin(people)]
    rating = events.groupby("participant_id")["rating"].transform(rng.permutation)
    return replace(cohort, parcellations=parcellations), events.assign(rating=rating)


def one_number(design: Design, seed: int) -> dict[str, float]:
    cohort, events = design(np.random.default_rng(seed))
    result = mindprint.decode(cohort, events, target="rating", tr=TR_S, seed=seed, **QUICK)
    return said_yes(result)


BLOCKS = "AAAABBBB" * 4
NULLS: dict[str, Design] = {
    "straight drift, A then B": partial(drifting, "A" * 10 + "B" * 10, straight),
    "curved drift, A B A": partial(drifting, "AAABAABBBBBBABBAABAA", curved),
    "wandering drift, tilted order": partial(drifting, None, wandering),
    "wandering drift, short blocks": partial(drifting, "AAABBBAAABBB", wandering),
    "wandering drift, eight blocks": partial(drifting, BLOCKS, wandering),
    "fading response, tilted order": habituating,
    "states that lean to runs": runs_differ,
    "unnamed repeats": repeating,
    "unnamed faint repeats": partial(repeating, size=0.1),
    "repeats in a half-filled column": partial(repeating, column="stim_file", filled=0.5),
    "repeats in own orders": partial(repeating, column="code", shuffled="clips"),
    "repeats in a shared order of states": partial(
        repeating, column="video", shuffled="within states"
    ),
    "real film, random order": partial(real_film, False),
    "real film, tilted order": partial(real_film, True),
    "real scenes, unnamed repeats": real_repeats,
}
EFFECTS: dict[str, Design] = {
    "real states in eight blocks, with a drift": partial(drifting, BLOCKS, straight, effect=0.6),
    "real states in a tilted order, with a drift": partial(drifting, None, straight, effect=0.6),
    "real states, unnamed repeats": partial(repeating, size=0.3, effect=1.0),
    "real states, repeats in a shared order of states": partial(
        repeating, column="video", size=0.3, shuffled="within states", effect=1.0
    ),
}
NUMBERS: dict[str, Design] = {
    "ratings, real trials, shuffled": shuffled_ratings,
    "ratings that follow a drift": partial(rated, drift=0.5),
    "ratings of shared clips, arbitrary": rated_clips,
    "ratings, a real effect": partial(rated, effect=0.1),
}
ROWS = {
    "film, arbitrary states": partial(one_film, 0.0),
    "film, real states": partial(one_film, 0.3),
    "white-noise film": partial(one_noise_film, "whitened"),
    "white-noise film, ISFC": partial(one_noise_film, "isfc"),
}
ROWS |= {name: partial(one_design, design) for name, design in (NULLS | EFFECTS).items()}
ROWS |= {name: partial(one_number, design) for name, design in NUMBERS.items()}
