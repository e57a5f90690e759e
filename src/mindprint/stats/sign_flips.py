"""What edges would show by chance, found by flipping the sign of each unit's residuals.

Shuffling people would assume that all are equally noisy. A flip leaves everyone in their own
group, site and family, with their own noise.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, minres
from scipy.special import betaincinv

from mindprint.runtime.arrays import pieces
from mindprint.runtime.randomness import Stream, generator
from mindprint.runtime.workers import parallel_map
from mindprint.stats.edge_tests import Design
from mindprint.stats.network_statistic import Ends, largest_sizes
from mindprint.stats.residuals import residuals, without
from mindprint.stats.units import Units

_FLIPS_PER_TASK = 250
_ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class Flipped:
    """`excess` is the share of all edges' variance that is explained, less what noise explains.

    For each flip, `null_excess` is the same, and `null_sizes` the size of the largest component.
    """

    excess: float
    null_excess: np.ndarray
    null_sizes: np.ndarray


def draw_signs(n_units: int, count: int, seed: int) -> np.ndarray:
    """(flip, unit) signs. Comparisons that share them can be corrected together."""
    rng = generator(seed, Stream.SIGN_FLIPS)
    return 2 * rng.integers(2, size=(count, n_units), dtype=np.int8) - 1


def flip_tests(
    X: np.ndarray, design: Design, signs: np.ndarray, ends: Ends, threshold: float
) -> Flipped:
    """`design.units` are columns of `signs`. Edges join components at p below `threshold`."""
    basis = design.basis()
    units = Units(design.units)
    weights = without(basis, design.tested.astype(float))
    weights /= np.linalg.norm(weights)
    adjusted = units.allowing_for_leverage(weights, basis)
    left = residuals(X, design.nuisance)
    left /= np.sqrt(np.einsum("ne,ne->", left, left, dtype=float)) + 1e-30
    noise = _noise(left, basis, units)
    variance, fourth = _moments(left, adjusted, units)
    limits = _limits(variance, fourth, threshold).astype(left.dtype)
    task = partial(_flip, left, basis, noise, limits, ends, adjusted)
    starts = range(0, len(signs), _FLIPS_PER_TASK)
    batches = [signs[start : start + _FLIPS_PER_TASK, design.units] for start in starts]
    null = np.hstack([np.empty((2, 0)), *parallel_map(task, batches, "Flipping signs")])
    excess = _excess(weights[None], weights[None].astype(left.dtype) @ left, basis, noise)
    # Residuals understate the errors of the noisiest people, even with their leverage allowed for.
    shortfall = max(weights @ noise @ weights / (variance.sum() + 1e-30), 1)
    return Flipped(float(excess[0]), shortfall * null[0], null[1])


def overall_p_values(comparisons: Sequence[Flipped]) -> np.ndarray:
    """Each comparison's p-value, corrected for them all by the largest standardised excess."""
    real = np.array([one.excess for one in comparisons])
    null = np.array([one.null_excess for one in comparisons])
    if not null.size:
        return np.full(len(real), np.nan)
    spread = np.sqrt((null**2).mean(axis=1)) + _ROUNDING
    largest = (null / spread[:, None]).max(axis=0)
    as_large = (largest >= ((real - _ROUNDING) / spread)[:, None]).sum(axis=1)
    return np.asarray((as_large + 1) / (len(largest) + 1))


def _flip(
    left: np.ndarray,
    basis: np.ndarray,
    noise: csr_array,
    limits: np.ndarray,
    ends: Ends,
    weights: np.ndarray,
    signs: np.ndarray,
) -> np.ndarray:
    """(2, flip): the excess, and the size of the largest component."""
    found = np.empty((2, len(signs)))
    for rows in pieces(len(signs), left.shape[1]):
        flipped = signs[rows] * weights
        scores = flipped.astype(left.dtype) @ left
        found[0, rows] = _excess(flipped, scores, basis, noise)
        found[1, rows] = largest_sizes(scores, np.abs(scores) > limits, ends)
    return found


def _excess(
    weights: np.ndarray, scores: np.ndarray, basis: np.ndarray, noise: csr_array
) -> np.ndarray:
    """Only products of two different units remain, whose mean is zero whatever their noise."""
    free = without(basis, weights.T)
    explained = np.einsum("fe,fe->f", scores, scores)
    return np.asarray(explained - np.einsum("nf,nf->f", free, noise @ free))


def _noise(left: np.ndarray, basis: np.ndarray, units: Units) -> csr_array:
    """An unbiased estimate S of the errors' covariance within units, summed over the edges.

    Residuals mix everyone's errors by M = I - basis @ basis.T, so S is the block-diagonal matrix
    for which M S M has the residuals' own blocks.
    """
    columns = (left[:, piece].astype(float) for piece in pieces(left.shape[1], len(left)))
    seen = np.sum([units.products(part, part) for part in columns], axis=0)

    def mixed(entries: np.ndarray) -> np.ndarray:
        along = units.block_matrix(entries) @ basis
        half = basis @ (basis.T @ along) / 2 - along
        return np.asarray(entries + units.products(half, basis) + units.products(basis, half))

    operator = LinearOperator((len(seen), len(seen)), mixed, dtype=float)
    return units.block_matrix(minres(operator, seen, rtol=1e-7, maxiter=200)[0])


def _moments(left: np.ndarray, weights: np.ndarray, units: Units) -> np.ndarray:
    """(2, edge): the sums of the squares and of the fourth powers of the terms that are flipped."""
    moments = np.empty((2, left.shape[1]))
    for piece in pieces(left.shape[1], len(left)):
        squares = units.sums(weights, left[:, piece].astype(float)) ** 2
        moments[:, piece] = squares.sum(axis=0), np.einsum("ue,ue->e", squares, squares)
    return moments


def _limits(variance: np.ndarray, fourth: np.ndarray, threshold: float) -> np.ndarray:
    """The size that each edge's flipped score exceeds with probability `threshold`.

    A sum of flipped terms has lighter tails than a Gaussian. They are taken to be those of the
    symmetric beta distribution with the same kurtosis.
    """
    varies = variance > 1e-9 * variance.max()
    concentration = np.mean(fourth[varies] / variance[varies] ** 2) if varies.any() else 1
    terms = max(3 / concentration - 2, 1.001)
    share = betaincinv(0.5, (terms - 1) / 2, 1 - threshold)
    return np.where(varies, np.sqrt(terms * share * variance), np.inf)
