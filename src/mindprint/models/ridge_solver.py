"""Ridge regression for many penalties and targets at once, with exact leave-one-group-out error.

Minimises |y - Q a - X w|^2 + alpha |w|^2, where Q spans the intercept and any nuisance design.
With G = (K + alpha I)^-1 restricted to the complement of Q, the dual coefficients are G y, and
the residuals of a fit that leaves out the rows g are inv(G[g, g]) (G y)[g].
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from mindprint.models.algebra import Algebra, algebra_on
from mindprint.runtime.arrays import pieces
from mindprint.stats.partial_correlation import nuisance_basis

# Relative to the mean squared length of a centred sample.
PENALTIES = (0.003, 0.03, 0.1, 0.3, 0.6, 1.2, 3.0, 10.0)
# Only few columns need more. With many, it would leave predictions so flat that r measures
# nothing but the small differences between the folds' training means.
PENALTIES_IF_NARROW = (*PENALTIES, 100.0)
# Beyond this many samples, a Cholesky inverse for each of a few penalties beats one
# eigendecomposition.
LARGE = 3000
PENALTIES_IF_LARGE = (0.03, 0.3, 1.0, 3.0, 30.0)


class SharedColumns:
    """A (sample, column) array with gaps. Folds share its Gram matrix, and fill gaps their way."""

    def __init__(self, X: np.ndarray, device: str = "cpu") -> None:
        self.X = X
        self.algebra = algebra_on(device)
        gappy = np.flatnonzero(np.isnan(X.sum(axis=1)))
        cells = [np.flatnonzero(np.isnan(X[row])) for row in gappy]
        rows = np.repeat(gappy, [len(columns) for columns in cells])
        columns = np.concatenate([*cells, np.empty(0, dtype=int)])
        self.gaps = sparse.csr_array((np.ones(len(rows), X.dtype), (rows, columns)), shape=X.shape)
        self._gram: np.ndarray | None = None
        self._filled = None if len(rows) else X
        if len(rows) and not isinstance(X, np.memmap):
            # Column-major, so that the few columns in a gap are quick to gather.
            self._filled = np.array(X, order="F")
            self._filled[rows, columns] = 0

    def _pieces(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Columns with zero in the gaps; a mapped array is streamed, never loaded whole."""
        if self._filled is not None:
            yield slice(None), self._filled
        else:
            for columns in pieces(self.X.shape[1], len(self.X) // 8):
                yield columns, np.nan_to_num(self.X[:, columns])

    def combine(self, rows: np.ndarray, weights: np.ndarray, fill: np.ndarray | None) -> np.ndarray:
        """`weights` (k, row) times the rows, with `fill` (or zero) in the gaps."""
        spread = np.zeros((len(weights), len(self.X)), dtype=self.X.dtype)
        spread[:, rows] = weights
        total = np.hstack([self.algebra.product(spread, part) for _, part in self._pieces()])
        return total if fill is None else np.asarray(total + (spread @ self.gaps) * fill)

    def mean(self, rows: np.ndarray) -> np.ndarray:
        seen = len(rows) - self.gaps[rows].sum(axis=0)
        total = self.combine(rows, np.ones((1, len(rows))), None)[0]
        return np.asarray(total / np.maximum(seen, 1), dtype=self.X.dtype)

    def _products(self) -> np.ndarray:
        return np.asarray(sum(self.algebra.product(part, part.T) for _, part in self._pieces()))

    def gram(self, rows: np.ndarray, fill: np.ndarray) -> np.ndarray:
        if self._gram is None:
            self._gram = self._products()
        gram = self._gram[np.ix_(rows, rows)]
        if self.gaps.nnz:
            filled = sparse.csr_array(self.gaps[rows].multiply(fill))
            gappy = np.flatnonzero(np.diff(filled.indptr))
            filled = filled[gappy]
            products = (filled[:, columns] @ part.T for columns, part in self._pieces())
            cross = np.asarray(sum(products))[:, rows]
            cross[:, gappy] += (filled @ filled.T).toarray() / 2
            gram[gappy] += cross
            gram[:, gappy] += cross.T
        return gram

    def spectrum(
        self, rows: np.ndarray, fill: np.ndarray, basis: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """Eigenvalues, eigenvectors and mean diagonal of the Gram matrix, less the basis."""
        gram = self.gram(rows, fill)
        rounding = float(np.finfo(gram.dtype).eps)
        gram = gram.astype(float)
        scale = _project_out(gram, basis, rounding)
        # Pushed below zero, the basis's directions come first, and can be dropped.
        values, vectors = np.linalg.eigh(gram - scale * basis @ basis.T)
        kept = slice(basis.shape[1], None)
        return np.maximum(values[kept], 0), vectors[:, kept].astype(self.X.dtype), scale

    def kernel(self, others: np.ndarray, rows: np.ndarray, fill: np.ndarray) -> np.ndarray:
        """Inner products (other, row) with other samples, which are centred on `fill`."""
        centred = others - fill
        centred[np.isnan(centred)] = 0
        return self.against(centred, rows, fill)

    def against(self, others: np.ndarray, rows: np.ndarray, fill: np.ndarray) -> np.ndarray:
        """Inner products (other, row) with samples that have no gaps."""
        known = sum(
            self.algebra.product(others[:, columns], part.T) for columns, part in self._pieces()
        )
        return np.asarray(known + (self.gaps @ (others * fill).T).T)[:, rows]


class KernelColumns(SharedColumns):
    """`X` is already a kernel, among all the training rows. A model weighs its columns."""

    def mean(self, rows: np.ndarray) -> np.ndarray:
        return np.asarray(self.X.mean(axis=0))

    def combine(self, rows: np.ndarray, weights: np.ndarray, fill: np.ndarray | None) -> np.ndarray:
        return weights

    def gram(self, rows: np.ndarray, fill: np.ndarray) -> np.ndarray:
        return self.X.copy()

    def against(self, others: np.ndarray, rows: np.ndarray, fill: np.ndarray) -> np.ndarray:
        return others


@dataclass(frozen=True)
class _Inverse:
    """G for one penalty: its product with the targets, and its diagonal blocks for (group, row).

    With few columns, G is identity * I + left right', and `factors` has left, right and identity.
    """

    penalty: float
    dual: np.ndarray
    blocks: Callable[[np.ndarray], np.ndarray]
    factors: tuple[np.ndarray, np.ndarray, float] | None = None


@dataclass(frozen=True)
class Solution:
    """`dual` and `held_out` are (row, problem, column); `penalty` is per problem.

    `held_out` is what the features add to each row's prediction when its group is left out.
    """

    dual: np.ndarray
    held_out: np.ndarray
    penalty: np.ndarray

    def take(self, problems: np.ndarray) -> "Solution":
        return Solution(self.dual[:, problems], self.held_out[:, problems], self.penalty[problems])


def solve(
    features: SharedColumns,
    rows: np.ndarray,
    mean: np.ndarray,
    targets: np.ndarray,
    groups: np.ndarray,
    nuisance: np.ndarray | None = None,
    penalties: tuple[float, ...] | None = None,
) -> Solution:
    """Fit each problem in `targets` (row, problem, column) at its own best penalty."""
    n = len(rows)
    basis = nuisance_basis(nuisance, n)
    is_narrow = features.X.shape[1] < n // 2
    targets = targets if is_narrow else targets.astype(features.X.dtype)
    flat = targets.reshape(n, -1)
    members = _members_by_size(groups)
    if is_narrow:
        X = np.nan_to_num(features.X[rows] - mean).astype(float)
        inverses = _primal(X - basis @ (basis.T @ X), basis, flat, penalties or PENALTIES_IF_NARROW)
    elif n <= LARGE:
        spectrum = features.spectrum(rows, mean, basis)
        inverses = _by_eigenvalues(*spectrum, flat, penalties or PENALTIES)
    else:
        gram = features.gram(rows, mean)
        inverses = _by_cholesky(
            gram, basis, flat, penalties or PENALTIES_IF_LARGE, features.algebra
        )
    least = np.full(targets.shape[1], np.inf)
    best = Solution(np.zeros_like(targets), np.zeros_like(targets), np.zeros_like(least))
    for inverse in inverses:
        residuals = _left_out(inverse, members).reshape(targets.shape)
        error = np.einsum("npc,npc->p", residuals, residuals)
        better = error <= least
        least[better] = error[better]
        best.penalty[better] = inverse.penalty
        np.copyto(best.dual, inverse.dual.reshape(targets.shape), where=better[:, None])
        np.copyto(best.held_out, residuals, where=better[:, None])
    (without_features,) = _primal(np.empty((n, 0)), basis, flat, (1.0,))
    baseline = _left_out(without_features, members).reshape(targets.shape)
    return Solution(best.dual, baseline - best.held_out, best.penalty)


def _members_by_size(groups: np.ndarray) -> list[np.ndarray]:
    """The rows of each group, as one (group, row) array per group size."""
    codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)[1:]
    if len(sizes) == 1:
        return [np.arange(len(groups))[:, None]]
    order = np.argsort(codes, kind="stable")
    return [order[sizes[codes[order]] == size].reshape(-1, size) for size in np.unique(sizes)]


def _left_out(inverse: _Inverse, members: list[np.ndarray]) -> np.ndarray:
    dual = inverse.dual
    residuals = np.empty_like(dual)
    for rows in members:
        if inverse.factors and rows.shape[1] > inverse.factors[0].shape[1]:
            residuals[rows] = _solve_large_blocks(*inverse.factors, rows, dual)
            continue
        # A row that alone defines a nuisance column has no prediction; the floor gives it zero.
        blocks = inverse.blocks(rows).astype(float)
        blocks += (1e-6 * np.abs(blocks).max() + 1e-30) * np.eye(rows.shape[1])
        if rows.shape == (len(dual), 1):
            return np.asarray(dual / blocks[np.argsort(rows[:, 0]), 0].astype(dual.dtype))
        residuals[rows] = np.linalg.inv(blocks).astype(dual.dtype) @ dual[rows]
    return residuals


def _blocks_of(
    left: np.ndarray, right: np.ndarray, identity: float, rows: np.ndarray
) -> np.ndarray:
    """Diagonal blocks of identity * I + left right'."""
    return np.asarray(identity * np.eye(rows.shape[1]) + left[rows] @ right[rows].swapaxes(1, 2))


def _solve_large_blocks(
    left: np.ndarray, right: np.ndarray, identity: float, rows: np.ndarray, dual: np.ndarray
) -> np.ndarray:
    """By Woodbury's identity, so that time is linear in a person's thousands of windows."""
    identity *= 1 + 1e-6
    across = right[rows].swapaxes(1, 2)
    inner = identity * np.eye(left.shape[1]) + across @ left[rows]
    return (
        np.asarray(dual[rows] - left[rows] @ np.linalg.solve(inner, across @ dual[rows])) / identity
    )


def _primal(
    X: np.ndarray, basis: np.ndarray, y: np.ndarray, penalties: tuple[float, ...]
) -> Iterator[_Inverse]:
    """Few columns: G is (I - U diag(share) U') / alpha, over the columns' span and the basis."""
    values, vectors = np.linalg.eigh(X.T @ X)
    live = values > 1e-10 * values.max(initial=0) + 1e-20
    values = values[live]
    vectors = np.hstack([basis, X @ vectors[:, live] / np.sqrt(values)])
    turned = vectors.T @ y
    for penalty in penalties:
        alpha = penalty * (values.sum() / len(X) or 1)
        share = np.concatenate([np.ones(basis.shape[1]), values / (values + alpha)])
        weighted = vectors * (-share / alpha)
        dual = (y / alpha + weighted @ turned).astype(y.dtype, copy=False)
        factors = (weighted, vectors, 1 / alpha)
        yield _Inverse(penalty, dual, partial(_blocks_of, *factors), factors)


def _project_out(gram: np.ndarray, basis: np.ndarray, rounding: float) -> float:
    """Remove the basis from both sides, in place, and return the mean diagonal that is left."""
    size = float(np.trace(gram)) / len(gram)
    gram -= basis @ (basis.T @ gram)
    gram -= (gram @ basis) @ basis.T
    scale = float(np.trace(gram)) / len(gram)
    if scale > 30 * rounding * size:
        return scale
    gram[:] = 0
    return size or 1.0


def _by_eigenvalues(
    values: np.ndarray,
    vectors: np.ndarray,
    scale: float,
    y: np.ndarray,
    penalties: tuple[float, ...],
) -> Iterator[_Inverse]:
    turned = vectors.T @ y
    for penalty in penalties:
        weighted = vectors / (values + penalty * scale).astype(y.dtype)
        yield _Inverse(penalty, weighted @ turned, partial(_blocks_of, weighted, vectors, 0))


def _by_cholesky(
    gram: np.ndarray,
    basis: np.ndarray,
    y: np.ndarray,
    penalties: tuple[float, ...],
    algebra: Algebra,
) -> Iterator[_Inverse]:
    basis = basis.astype(gram.dtype)
    scale = _project_out(gram, basis, float(np.finfo(gram.dtype).eps))
    for penalty in penalties:
        full = algebra.shifted_inverse(gram, penalty * scale)
        if full is not None:  # Otherwise rounding outweighs the penalty; the larger ones remain.
            full -= (full @ basis) @ basis.T
            yield _Inverse(penalty, algebra.product(full, y), partial(_diagonal_blocks, full))


def _diagonal_blocks(matrix: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.asarray(matrix[rows[:, :, None], rows[:, None, :]])
