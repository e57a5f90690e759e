"""Small blocks of people that are alike in their mix of targets, from which folds are made.

Folds that differ in their targets score a useless model below chance: a fold whose test side is
high was trained on a side that is low. Folds of whole blocks do not differ. And since shuffles
within blocks leave every fold as balanced as it was, the permutation test stays exact however
often the blocks are dealt into new folds.
"""

import numpy as np
import pandas as pd

from mindprint.stats.shuffles import exchange_sets

_UNITS_PER_BLOCK_OF_NUMBERS = 4
_LEAST_BLOCKS_PER_FOLD = 3


def balanced_blocks(
    y: np.ndarray, units: np.ndarray, sites: np.ndarray, n_folds: int, rng: np.random.Generator
) -> np.ndarray:
    """Each sample's block. `y` is class numbers (integers) or amounts (floats).

    A block holds whole units of one site: a patient and a control, say, or a person from each
    quarter of the amounts.
    """
    _, first, unit_of = np.unique(units, return_index=True, return_inverse=True)
    values = np.bincount(unit_of, y) / np.bincount(unit_of)
    largest = max(2, len(first) // (_LEAST_BLOCKS_PER_FOLD * n_folds))
    sets = pd.Series(exchange_sets(sites, units, across_sizes=True)[first])
    blocks = np.empty(len(first), dtype=int)
    used = 0
    for own in sets.groupby(sets).indices.values():
        ranked = own[np.lexsort((rng.random(len(own)), values[own]))]
        if np.issubdtype(y.dtype, np.integer):
            dealt = _of_classes(values[ranked], largest)
        else:
            dealt = _of_amounts(len(ranked), min(largest, _UNITS_PER_BLOCK_OF_NUMBERS))
        blocks[ranked] = used + dealt
        used += dealt.max() + 1
    return np.asarray(blocks[unit_of])


def _of_classes(ranked: np.ndarray, largest: int) -> np.ndarray:
    """As many blocks as the rarest class has units, so that each gets one of them."""
    counts = np.unique(ranked.round(), return_counts=True)[1]
    if len(counts) == 1 and np.ptp(ranked) == 0:
        return np.arange(len(ranked))
    count = min(max(counts.min(), -(-len(ranked) // largest)), len(ranked) // 2)
    return np.arange(len(ranked)) % count


def _of_amounts(n_units: int, size: int) -> np.ndarray:
    """Dealt back and forth, which evens out the blocks' means."""
    count = max(1, n_units // size)
    turn, place = np.divmod(np.arange(n_units), count)
    return np.where(turn % 2, count - 1 - place, place)
