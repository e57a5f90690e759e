"""Ways to divide samples into training and test sides. A unit is never on both."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mindprint.cohort.columns import as_label
from mindprint.errors import InputError
from mindprint.evaluate.balancing import balanced_blocks
from mindprint.runtime.limits import require_memory
from mindprint.runtime.randomness import Stream, generator


@dataclass(frozen=True, eq=False)
class Fold:
    """Where cross-validation is repeated, each `repeat` tests the same samples again."""

    name: str
    train: np.ndarray
    test: np.ndarray
    repeat: int = 0


@dataclass(frozen=True, eq=False)
class Scheme:
    """Folds, and the cells within which targets can be shuffled without undoing their balance.

    `is_given` says that the user chose who is tested together.
    """

    name: str
    folds: tuple[Fold, ...]
    cells: np.ndarray
    is_given: bool = False

    @property
    def is_crossed(self) -> bool:
        """Whether some folds train on what others test, which makes their errors dependent."""
        return len(self.folds) > 1

    @property
    def tested(self) -> np.ndarray:
        """The sample of each held-out prediction."""
        return np.concatenate([fold.test for fold in self.folds if fold.repeat == 0])

    def among(self, rows: np.ndarray) -> "Scheme":
        """For only these samples, which are numbered anew. Folds that test none are dropped."""
        place = np.full(len(self.cells), -1)
        place[rows] = np.arange(len(rows))

        def kept(side: np.ndarray) -> np.ndarray:
            return np.asarray(place[side][place[side] >= 0])

        folds = (replace(one, train=kept(one.train), test=kept(one.test)) for one in self.folds)
        usable = tuple(fold for fold in folds if len(fold.test))
        return replace(self, folds=usable, cells=self.cells[rows])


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
    name: str, units: np.ndarray, sites: np.ndarray, y: np.ndarray | None, seed: int
) -> Scheme:
    """`kfold:K`, `kfold:K:REPEATS`, `shuffle:REPEATS:TEST_SHARE` or `loo`.

    `y` is class numbers (integers) or amounts (floats) for k folds to balance.
    """
    kind, *numbers = name.split(":")
    rng = generator(seed, Stream.FOLDS)
    if kind == "loo":
        return Scheme(name, _folds_from(units + 1), sites)
    if kind == "shuffle":
        return Scheme(
            name, _random_splits(units, sites, int(numbers[0]), float(numbers[1]), rng), sites
        )
    k = int(numbers[0])
    repeats = int(numbers[1]) if numbers[1:] else 1
    dealt = units
    strata = cells = sites
    if y is not None and (blocks := balanced_blocks(y, units, sites, k, rng)).max() + 1 >= k:
        dealt = blocks
        strata = _kinds_of(blocks, y, units, sites, k)
        cells = joint_codes(blocks, sites)
    folds: list[Fold] = []
    for repeat in range(repeats):
        for fold in _folds_from(assign_folds(dealt, strata, k, rng) + 1):
            title = f"{fold.name} of repeat {repeat + 1}" if repeat else fold.name
            folds.append(replace(fold, name=title, repeat=repeat))
    return Scheme(name, tuple(folds), cells)


def _kinds_of(
    blocks: np.ndarray, y: np.ndarray, units: np.ndarray, sites: np.ndarray, k: int
) -> np.ndarray:
    """What folds should get equal numbers of. No shuffle within blocks changes it."""
    share = 1 / np.bincount(units)[units]
    means = (np.bincount(blocks, share * y) / np.bincount(blocks, share))[blocks]
    if np.issubdtype(y.dtype, np.integer):
        return joint_codes(means.round(6), sites)
    return joint_codes(sites, means, blocks) // k


def _random_splits(
    units: np.ndarray, sites: np.ndarray, count: int, share: float, rng: np.random.Generator
) -> tuple[Fold, ...]:
    n_units = len(np.unique(units))
    if not 1 <= round(share * n_units) < n_units:
        raise InputError(f"A test share of {share} of {n_units} people leaves one side empty.")
    folds = []
    for number in range(1, count + 1):
        rank = assign_folds(units, sites, n_units, rng) + rng.random() / share
        tested = np.floor((rank + 1) * share) > np.floor(rank * share)
        folds.append(Fold(str(number), np.flatnonzero(~tested), np.flatnonzero(tested)))
    return tuple(folds)


def hold_out(column: pd.Series, units: np.ndarray, sites: np.ndarray) -> Scheme:
    """Leave out each value in turn. Relatives of the people held out leave the training side."""
    values = column.to_numpy()
    if column.nunique() < 2:
        raise InputError(
            f"Holding out {column.name} needs two or more values; all are {values[0]}."
        )
    folds = tuple(_apart(fold, units) for fold in _folds_from(values))
    return Scheme(f"hold-out:{column.name}", folds, _cells(values, units, sites), is_given=True)


def _cells(folds: np.ndarray, units: np.ndarray, sites: np.ndarray) -> np.ndarray:
    """Given folds may be balanced, so shuffles keep to them, unless most people could not move."""
    cells = joint_codes(sites, folds)
    can_move = pd.Series(units).groupby(cells).transform("nunique") > 1
    return cells if can_move.mean() >= 0.5 else sites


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
    return Scheme("train-test", (fold,), joint_codes(sites, train), is_given=True)


def _folds_from(values: np.ndarray) -> tuple[Fold, ...]:
    codes, levels = pd.factorize(values, sort=True)
    # Each fold lists its training side, and keeps a held-out score for each sample in it.
    job = f"{len(levels):,} folds of {len(codes):,} samples"
    require_memory(24 * len(levels) * len(codes), job, "Use fewer folds.")
    return tuple(
        Fold(as_label(level), np.flatnonzero(codes != code), np.flatnonzero(codes == code))
        for code, level in enumerate(levels)
    )


def _apart(fold: Fold, units: np.ndarray) -> Fold:
    return Fold(fold.name, fold.train[~np.isin(units[fold.train], units[fold.test])], fold.test)
