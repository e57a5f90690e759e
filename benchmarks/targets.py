"""Fifty targets on ABIDE CC200: the command against one target, and the ridge against himalaya."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import mindprint
from benchmarks.harness import Row, timed, timed_command
from benchmarks.linear import SERIES, TABLE
from mindprint.models.ridge_solver import PENALTIES
from mindprint.models.training_set import Nulls, TrainingSet

TARGETS = 50
REAL = 15
SHUFFLES = 200


def made_up(people: pd.DataFrame) -> pd.DataFrame:
    """Numbers, of which the first few follow the diagnosis or age, more and less closely."""
    values = np.random.default_rng(0).normal(size=(len(people), TARGETS))
    signals = pd.DataFrame({"autism": people["diagnosis"] == "autism", "age": people["age"]})
    signals = ((signals - signals.mean()) / signals.std()).to_numpy(float)
    values[:, :REAL] += signals[:, np.arange(REAL) % 2] * np.linspace(2, 0.3, REAL)
    return pd.DataFrame(values, people.index).add_prefix("score_")


def with_classes_and_gaps(numbers: pd.DataFrame) -> pd.DataFrame:
    """A third become two classes, and half lose a tenth of the people, each its own."""
    rng = np.random.default_rng(1)
    table = numbers.copy()
    for name in table.columns[::3]:
        table[name] = np.where(table[name] > 0, "high", "low")
    for name in table.columns[1::2]:
        table[name] = table[name].mask(rng.random(len(table)) < 0.1)
    return table


def run() -> Iterator[Row]:
    cohort = mindprint.load(SERIES, TABLE)
    numbers = made_up(cohort.participants)
    yield from _against_himalaya(cohort, numbers.to_numpy())
    with tempfile.TemporaryDirectory() as out:
        extra = Path(out, "scores.tsv")
        with_classes_and_gaps(numbers).to_csv(extra, sep="\t", na_rep="n/a")
        command = ["predict", SERIES, "--participants", TABLE]
        one_s, _ = timed_command(*command, "--target", "diagnosis", "--out", Path(out, "one"))
        flags = ["--participants", extra, "--target", "score_*", "--out", Path(out, "all")]
        all_s, peak = timed_command(*command, *flags)
    yield Row("The command with 50 targets", all_s, "50 commands of one", TARGETS * one_s, "", peak)


def _against_himalaya(cohort: mindprint.Cohort, Y: np.ndarray) -> Iterator[Row]:
    """Each column gets its own penalty: by exact leave-one-out here, and by five folds there."""
    from himalaya.kernel_ridge import KernelRidgeCV

    series = [run.values for (run,) in cohort.parcellations[0].runs]
    X = np.nan_to_num(mindprint.Connectivity("fc").transform(series)).astype(np.float32)
    X -= X.mean(axis=0)
    fold = cohort.numbers("fold") % 5
    splits = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(5)]
    tested = np.concatenate([test for _, test in splits])
    alphas = np.array(PENALTIES) * X.var(axis=0).sum()

    def ours(columns: np.ndarray) -> np.ndarray:
        sets = [TrainingSet(X, train, columns[train, 0], train) for train, _ in splits]
        others = [Nulls(columns[train].T, X, test) for train, test in splits]
        fits = mindprint.RidgeRegressor().fit_nulls(sets, others)
        return np.vstack([outputs[..., 0].T for _, outputs in fits])

    def theirs(columns: np.ndarray) -> np.ndarray:
        # One kernel for all folds is the quickest way to use it.
        K = X @ X.T
        peer = KernelRidgeCV(alphas, kernel="precomputed", fit_intercept=True)
        return np.vstack(
            [
                peer.fit(K[np.ix_(train, train)], columns[train]).predict(K[np.ix_(test, train)])
                for train, test in splits
            ]
        )

    rng = np.random.default_rng(2)
    shuffled = np.hstack([Y, *(rng.permutation(Y) for _ in range(SHUFFLES))])
    for job, columns in (("", Y), (f" and {SHUFFLES} shuffles of each", shuffled)):
        ours_s, first = timed(lambda columns=columns: ours(columns))
        peer_s, second = timed(lambda columns=columns: theirs(columns))
        r = [
            pd.DataFrame(one[:, :TARGETS]).corrwith(pd.DataFrame(Y[tested]))
            for one in (first, second)
        ]
        agreement = (
            f"mean r of the real ones {r[0][:REAL].mean():.3f} and {r[1][:REAL].mean():.3f}; "
            f"all within {(r[0] - r[1]).abs().max():.3f}"
        )
        title = f"The ridge's solver, five folds, {TARGETS} targets{job}"
        yield Row(title, ours_s, "himalaya KernelRidgeCV", peer_s, agreement)
