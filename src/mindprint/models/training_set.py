"""How the engine hands several folds to an estimator that can fit them at once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol, Self, runtime_checkable

import numpy as np

from mindprint.models.link import Link


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """One fit: on `X[rows]`, with `y` and `groups` given for those rows only.

    Folds may share one `X`, whose other rows are held out and must not affect the fit. Samples
    with the same group (a person or family) stay together in any inner split. `nuisance` is
    the design of whatever has already been regressed out of these rows.
    Windows have an `event`.
    """

    X: np.ndarray
    rows: np.ndarray
    y: np.ndarray
    groups: np.ndarray
    nuisance: np.ndarray | None = None
    event: np.ndarray | None = None


@runtime_checkable
class FitsTogether(Protocol):
    def fit_together(self, sets: Sequence[TrainingSet]) -> Iterable[Self]:
        """One fitted clone per set, each as `fit(X[rows], y, groups=groups)` would leave it."""
        ...


@dataclass(frozen=True, eq=False)
class Nulls:
    """Shuffled training targets, (permutation, row), and the held-out samples to predict.

    These are all of `X`, or its `rows` where it is the training set's own `X`.
    """

    y: np.ndarray
    X: np.ndarray
    rows: np.ndarray | None = None

    @property
    def X_test(self) -> np.ndarray:
        return self.X if self.rows is None else self.X[self.rows]


def with_shuffles(y: np.ndarray, shuffled: np.ndarray | None) -> np.ndarray:
    """(problem, row): problem 0 is the real target."""
    return y[None] if shuffled is None else np.vstack([y, shuffled])


@runtime_checkable
class FitsNulls(Protocol):
    def fit_nulls(
        self, sets: Sequence[TrainingSet], nulls: Iterable[Nulls | None]
    ) -> Iterable[tuple[Self, np.ndarray | None]]:
        """As `fit_together`, with the (shuffle, row, output) of a refit on each shuffle."""
        ...


@dataclass(frozen=True, eq=False)
class Refits:
    """Logits (problem, row, output), for the real target and then for each shuffle.

    `held_out` has each training row's, from a fit without its group, and `test` those of the rows
    that came with the shuffles. Classes have no `link`.
    """

    held_out: np.ndarray
    test: np.ndarray
    link: Link | None


@runtime_checkable
class HoldsOut(Protocol):
    def fit_held_out(
        self, sets: Sequence[TrainingSet], nulls: Iterable[Nulls | None]
    ) -> Iterable[tuple[Self, Refits]]:
        """As `fit_nulls`, with what a stack needs, which otherwise takes inner folds."""
        ...


def all_rows(X: np.ndarray, y: np.ndarray, groups: np.ndarray | None) -> TrainingSet:
    """What a plain `fit` trains on. Without `groups`, each row is a group of its own."""
    rows = np.arange(len(X))
    return TrainingSet(X, rows, y, rows if groups is None else np.asarray(groups))
