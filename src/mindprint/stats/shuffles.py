"""Permutations that respect sites and families."""

import numpy as np

from mindprint.runtime.randomness import Stream, generator


def shuffles_within(cells: np.ndarray, units: np.ndarray, count: int, seed: int) -> np.ndarray:
    """(permutation, sample) indices that reorder a target.

    Units trade places only with units of their own size whose members lie in the same cells, and
    members of one unit who share a cell are shuffled among themselves.
    """
    rng = generator(seed, Stream.SHUFFLES)
    cells = np.unique(cells, return_inverse=True)[1]
    order = np.lexsort((cells, units))
    alike: dict[bytes, list[np.ndarray]] = {}
    for members in np.split(order, np.flatnonzero(np.diff(units[order])) + 1):
        alike.setdefault(cells[members].tobytes(), []).append(members)
    shuffles = np.empty((count, len(units)), dtype=np.int32)
    for block in map(np.array, alike.values()):
        traded = block[rng.permuted(np.tile(np.arange(len(block)), (count, 1)), axis=1)]
        if block.shape[1] > 1:
            inside = np.argsort(cells[block[0]] + rng.random(traded.shape), axis=2)
            traded = np.take_along_axis(traded, inside, axis=2)
        shuffles[:, block] = traded
    return shuffles
