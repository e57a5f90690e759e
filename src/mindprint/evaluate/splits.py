"""Ways to divide samples into training and test sides. A unit is never on both."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mindprint.cohort.columns import as_label
from mindprint.errors import InputError
from mindprint.runtime.randomness import Stream, generator


@dataclass(frozen=True, eq=False)
class Fold:
    name: str
    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True, eq=False)
class Scheme:
    """Folds, and the cells within which targets can be shuffled without undoing their balance."""

    name: str
    folds: tuple[Fold, ...]
    cells: np.ndarray

    @property
    def is_crossed(self) -> bool:
        """Whether some folds train on what others test, which makes their errors dependent."""
        return len(self.folds) > 1


def joint_codes(*columns: np.ndarray) -> np.ndarray:
    """Number the distinct combinations of values, in sorted order."""
    codes = np.zeros(len(columns[0]), dtype=np.int64)
    for column in columns:
        own, levels = pd.factorize(column, sort=True)
        codes = np.unique(codes * (len(levels) + 1) + own, return_inverse=True)[1]
    return codes


def assign_folds(
    units: np.ndarray, strata: np.ndarray, k: int, rng: np.random.Generator
) -> np.ndarray:
    """Each sample's fold. Units are dealt out in turn, stratum by stratum, in random order."""
    _, first, position = np.unique(units, return_index=True, return_inverse=True)
    if k > len(first):
        raise InputError(
            f"{k} folds need at least {k} independent people or families, and there are "
            f"{len(first)}. Use fewer folds, or --cv loo."
        )
    order = np.lexsort((rng.random(len(first)), strata[first]))
    folds = np.empty(len(first), dtype=int)
    folds[order] = np.arange(len(first)) % k
    return folds[position]


def named_scheme(
    name: str, units: np.ndarray, sites: np.ndarray, labels: np.ndarray | None, seed: int
) -> Scheme:
    """`kfold:K`, `shuffle:REPEATS:TEST_SHARE` or `loo`. `labels` are classes to balance."""
    kind, *numbers = name.split(":")
    rng = generator(seed, Stream.FOLDS)
    if kind == "loo":
        return Scheme(name, _folds_from(units + 1), sites)
    if kind == "shuffle":
        repeats, share = int(numbers[0]), float(numbers[1])
        n_units = len(np.unique(units))
        if not 1 <= round(share * n_units) < n_units:
            raise InputError(f"A test share of {share} of {n_units} people leaves one side empty.")
        folds = []
        for repeat in range(repeats):
            rank = assign_folds(units, sites, n_units, rng) + rng.random() / share
            tested = np.floor((rank + 1) * share) > np.floor(rank * share)
            folds.append(Fold(str(repeat + 1), np.flatnonzero(~tested), np.flatnonzero(tested)))
        return Scheme(name, tuple(folds), sites)
    k = int(numbers[0])
    # Balancing classes ties each shuffle to its fold, and tiny sites would leave none to make.
    if labels is None or np.median(np.bincount(sites)[sites]) < 2 * k:
        return Scheme(name, _folds_from(assign_folds(units, sites, k, rng) + 1), sites)
    assigned = assign_folds(units, joint_codes(labels, sites), k, rng)
    return Scheme(name, _folds_from(assigned + 1), joint_codes(sites, assigned))


def hold_out(column: pd.Series, units: np.ndarray, sites: np.ndarray) -> Scheme:
    """Leave out each value in turn. Relatives of the people held out leave the training side."""
    values = column.to_numpy()
    if column.nunique() < 2:
        raise InputError(
            f"Holding out {column.name} needs two or more values; all are {values[0]}."
        )
    folds = tuple(_apart(fold, units) for fold in _folds_from(values))
    # A fold of one person or family is not balanced by class, and holds nobody to trade with.
    alone = pd.Series(units).groupby(values).transform("nunique").median() < 2
    return Scheme(f"hold-out:{column.name}", folds, sites if alone else joint_codes(sites, values))


def train_test(train: np.ndarray, test: np.ndarray, units: np.ndarray, sites: np.ndarray) -> Scheme:
    if (train & test).any():
        raise InputError(
            f"{(train & test).sum()} people match both --train and --test. Make the two exclusive."
        )
    fold = _apart(Fold("test", np.flatnonzero(train), np.flatnonzero(test)), units)
    if not len(fold.train) or not len(fold.test):
        raise InputError(
            f"--train leaves {len(fold.train)} people and --test {len(fold.test)}; both need some."
        )
    return Scheme("train-test", (fold,), joint_codes(sites, train))


def _folds_from(values: np.ndarray) -> tuple[Fold, ...]:
    codes, levels = pd.factorize(values, sort=True)
    return tuple(
        Fold(as_label(level), np.flatnonzero(codes != code), np.flatnonzero(codes == code))
        for code, level in enumerate(levels)
    )


def _apart(fold: Fold, units: np.ndarray) -> Fold:
    return Fold(fold.name, fold.train[~np.isin(units[fold.train], units[fold.test])], fold.test)
