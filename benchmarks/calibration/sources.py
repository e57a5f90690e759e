"""Stacks: their verdicts, what a source adds, and the paired tests between equal models."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

import mindprint
from mindprint.analyses.results import Prediction
from mindprint.evaluate.verdicts import LEVEL
from mindprint.features.layout import to_matrices

PEOPLE = 100
_EDGES = 66
_QUICK = {"cv": "kfold:5", "explain": "none"}


def _target(rng: np.random.Generator, is_number: bool) -> tuple[np.ndarray, np.ndarray]:
    """What the features may follow, and the target: two classes, or a skewed number."""
    if is_number:
        cause = rng.normal(size=PEOPLE)
        return cause, np.exp(0.6 * cause)
    y = rng.permutation(PEOPLE) % 2
    return 2.0 * y - 1, y


def _features(rng: np.random.Generator, cause: np.ndarray, effect: float) -> np.ndarray:
    X = rng.normal(size=(len(cause), _EDGES))
    X[:, :10] += effect * cause[:, None]
    return X


def _cohort(edges: np.ndarray, y: np.ndarray, **tables: pd.DataFrame) -> mindprint.Cohort:
    matrices = to_matrices(np.tanh(0.1 * edges), fill=1)
    people = pd.DataFrame({"target": y})
    return mindprint.Cohort.from_arrays(matrices, people, tables=tables, matrices=True)


def _differences(result: Prediction, **pair: str) -> dict[str, float]:
    rows = result.comparisons
    rows = rows[(rows[list(pair)] == pd.Series(pair)).all(axis=1)]
    return {f"differ in {row.metric}": row.p_value <= LEVEL for row in rows.itertuples()}


def no_signal(is_number: bool, lacking: bool, seed: int) -> dict[str, float]:
    """With `lacking`, most of the high half have the table, and most of the low half do not."""
    rng = np.random.default_rng(seed)
    cause, y = _target(rng, is_number)
    table = pd.DataFrame(_features(rng, cause, 0))
    if lacking:
        table[rng.random(PEOPLE) < np.where(cause > 0, 0.15, 0.8)] = np.nan
    cohort = _cohort(_features(rng, cause, 0), y, table=table)
    result = mindprint.predict(cohort, target="target", permutations=99, seed=seed, **_QUICK)
    return {"above_chance": result.answer("above_chance") == "yes"}


def one_table(effects: tuple[float, float], seed: int) -> dict[str, float]:
    """Whether a table is said to add to the scans, given the effect in each."""
    rng = np.random.default_rng(seed)
    cause, y = _target(rng, False)
    edges, table = (_features(rng, cause, effect) for effect in effects)
    cohort = _cohort(edges, y, table=pd.DataFrame(table))
    row = mindprint.predict(cohort, target="target", permutations=0, **_QUICK).sources.iloc[1]
    return {"adds": row["adds"] > 0 and row["p_value"] <= LEVEL, "gain": row["adds"]}


def equal_sources(is_number: bool, effect: float, seed: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    cause, y = _target(rng, is_number)
    tables = {name: pd.DataFrame(_features(rng, cause, effect)) for name in "ab"}
    cohort = mindprint.Cohort.from_arrays(None, pd.DataFrame({"target": y}), tables=tables)
    result = mindprint.predict(cohort, target="target", permutations=0, seed=seed, **_QUICK)
    return _differences(result, model="a alone", versus="b alone")


def equal_models(seed: int) -> dict[str, float]:
    """Two forests that differ only in their random choices, at the default scheme."""
    rng = np.random.default_rng(seed)
    cause, y = _target(rng, False)
    first, second = (f"forest:n_estimators=10:random_state={2 * seed + k}" for k in (0, 1))
    cohort = _cohort(_features(rng, cause, 0.3), y)
    quick = {"permutations": 0, "explain": "none"}
    result = mindprint.predict(cohort, target="target", model=[first, second], seed=seed, **quick)
    return _differences(result, model=first, versus=second)


def lent(effect: float, seed: int) -> dict[str, float]:
    """The gain in AUC from a lender of 400 people, in whom the effect has this size."""
    rng = np.random.default_rng(seed)
    many = rng.permutation(400) % 2
    large = _cohort(_features(rng, 2.0 * many - 1, effect), many)
    large = replace(large, participants=large.participants.rename(index="large-{}".format))
    settings = {"target": "target", "permutations": 0, **_QUICK}
    lender = mindprint.predict(large, **settings).model
    cause, y = _target(rng, False)
    result = mindprint.predict(_cohort(_features(rng, cause, 0.2), y), borrow=lender, **settings)
    row = result.sources.iloc[1]
    return {"adds": row["adds"] > 0 and row["p_value"] <= LEVEL, "gain": row["adds"]}


ROWS = {
    "no signal, classes": partial(no_signal, False, False),
    "no signal, a skewed number": partial(no_signal, True, False),
    "having the table follows the class": partial(no_signal, False, True),
    "having the table follows the number": partial(no_signal, True, True),
    "a useless table": partial(one_table, (0.25, 0)),
    "a useful table": partial(one_table, (0.15, 0.35)),
    "equal sources, both useless": partial(equal_sources, False, 0),
    "equal sources, weak": partial(equal_sources, False, 0.2),
    "equal sources, strong, a number": partial(equal_sources, True, 0.5),
    "equal models": equal_models,
    "a useless lender": partial(lent, 0),
    "a useful lender": partial(lent, 0.2),
}
