"""Permutations that respect sites and families."""

import numpy as np
import pandas as pd

from mindprint.runtime.randomness import Stream, generator

_LEAST_OF_ONE_SIZE = 8


def exchange_sets(cells: np.ndarray, units: np.ndarray, across_sizes: bool = False) -> np.ndarray:
    """For each sample, the number of the set of units that its own may trade targets with.

    Those are the units of its size whose members lie in the same cells. With `across_sizes`, the
    sizes that are rare in a cell form one set, or families at many sites could hardly move.
    """
    cells = np.unique(cells, return_inverse=True)[1]
    members = _members(cells, units)
    keys = pd.Series([tuple(cells[own].tolist()) for own in members])
    if across_sizes:
        is_rare = keys.groupby(keys).transform("size") < _LEAST_OF_ONE_SIZE
        in_one_cell = keys.map(lambda key: key[0] == key[-1])
        keys = keys.mask(is_rare & in_one_cell, keys.map(lambda key: (key[0], -1)))
    return np.asarray(pd.factorize(keys)[0][np.unique(units, return_inverse=True)[1]])


def shuffles_within(
    cells: np.ndarray, units: np.ndarray, count: int, seed: int, across_sizes: bool = False
) -> np.ndarray:
    """(permutation, sample) indices that reorder a target.

    Units trade places within their exchange set, and the members of a unit who share a cell are
    shuffled among themselves. A unit that is larger than its donor takes some values twice.
    """
    rng = generator(seed, Stream.SHUFFLES)
    cells = np.unique(cells, return_inverse=True)[1]
    sets = exchange_sets(cells, units, across_sizes)
    alike: dict[int, list[np.ndarray]] = {}
    for own in _members(cells, units):
        alike.setdefault(sets[own[0]], []).append(own)
    shuffles = np.empty((count, len(units)), dtype=np.int32)
    for members in alike.values():
        sizes = np.array([len(own) for own in members])
        places = np.arange(sizes.max())
        exists = places < sizes[:, None]
        padded = np.zeros(exists.shape, dtype=np.int32)
        padded[exists] = np.concatenate(members)
        donors = np.tile(np.arange(len(members), dtype=np.int32), (count, 1))
        rng.permuted(donors, axis=1, out=donors)
        given = padded[donors]
        if len(places) > 1:
            ranks = np.where(exists[donors], cells[given] + rng.random(given.shape), np.inf)
            inside = np.take_along_axis(ranks.argsort(axis=2), places % sizes[donors, None], axis=2)
            given = np.take_along_axis(given, inside, axis=2)
        shuffles[:, padded[exists]] = given[:, exists]
    return shuffles


def _members(cells: np.ndarray, units: np.ndarray) -> list[np.ndarray]:
    """Each unit's samples, in the order of their cells."""
    order = np.lexsort((cells, units))
    return np.split(order, np.flatnonzero(np.diff(units[order])) + 1)
