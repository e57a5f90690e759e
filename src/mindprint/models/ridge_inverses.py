"""Ridge regression's inverse at each penalty, by four routes for four shapes of data.

Ridge minimises |y - Q a - X w|^2 + alpha |w|^2, where the basis Q spans the intercept and any
nuisance design. G is (X X' + alpha I)^-1 on the complement of Q. The dual coefficients are G y,
and the residuals of a fit that leaves out the rows g are inv(G[g, g]) (G y)[g].
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg import get_blas_funcs, get_lapack_funcs

from mindprint.models.algebra import Algebra
from mindprint.models.shared_columns import SharedColumns, project_out
from mindprint.runtime.randomness import Stream, generator


@dataclass(frozen=True)
class Inverse:
    """G y and G's diagonal blocks for (group, row), both times any one number.

    A primal route also has the `weights`. With few columns, G is I + left right', and `factors`
    has left and right.
    """

    penalty: float
    dual: np.ndarray
    blocks: Callable[[np.ndarray], np.ndarray]
    weights: np.ndarray | None = None
    factors: tuple[np.ndarray, np.ndarray] | None = None

    @property
    def coefficients(self) -> np.ndarray:
        return self.dual if self.weights is None else self.weights


def dual_by_eigenvalues(
    spectrum: tuple[np.ndarray, np.ndarray, float], y: np.ndarray, penalties: Sequence[float]
) -> Iterator[Inverse]:
    """Few samples: one decomposition serves every penalty."""
    values, vectors, scale = spectrum
    turned = vectors.T @ y
    for penalty in penalties:
        weighted = vectors / (values + penalty * scale).astype(y.dtype)
        yield Inverse(penalty, weighted @ turned, partial(_blocks_of, weighted, vectors, 0))


def dual_by_cholesky(
    gram: np.ndarray, basis: np.ndarray, y: np.ndarray, penalties: Sequence[float], algebra: Algebra
) -> Iterator[Inverse]:
    """Many samples, and more columns."""
    basis = basis.astype(gram.dtype)
    scale = project_out(gram, basis, float(np.finfo(gram.dtype).eps))
    for penalty in penalties:
        full = algebra.shifted_inverse(gram, penalty * scale)
        if full is not None:  # Otherwise rounding outweighs the penalty; the larger ones remain.
            full -= (full @ basis) @ basis.T
            yield Inverse(penalty, algebra.product(full, y), partial(_diagonal_blocks, full))


def primal_by_eigenvalues(
    X: np.ndarray, basis: np.ndarray, y: np.ndarray, penalties: Sequence[float]
) -> Iterator[Inverse]:
    """Few columns: alpha G is I - U diag(share) U', over the basis and the columns' span."""
    X = X - basis @ (basis.T @ X)
    values, axes = np.linalg.eigh(X.T @ X)
    live = values > 1e-10 * values.max(initial=0) + 1e-20
    values = values[live]
    axes = axes[:, live] / np.sqrt(values)
    vectors = np.hstack([basis, X @ axes])
    turned = vectors.T.astype(y.dtype, copy=False) @ y
    for penalty in penalties:
        share = values / (values + penalty * (values.sum() / len(X) or 1))
        weighted = -vectors * np.concatenate([np.ones(basis.shape[1]), share])
        residuals = weighted.astype(y.dtype, copy=False) @ turned
        residuals += y
        weights = (axes * share) @ turned[basis.shape[1] :]
        blocks = partial(_blocks_of, weighted, vectors, 1)
        yield Inverse(penalty, residuals, blocks, weights, (weighted, vectors))


def primal_by_cholesky(
    features: SharedColumns,
    rows: np.ndarray,
    mean: np.ndarray,
    basis: np.ndarray,
    y: np.ndarray,
    penalties: Sequence[float],
    n_probes: int,
) -> Iterator[Inverse]:
    """Many columns, and more samples. The weights are exact, and G's blocks are estimated.

    Exact blocks would cost as much as X'X for every penalty. Instead, random probes are fitted
    beside the targets, with noise in the penalty's rows too. The probes' residuals then have the
    covariance alpha G, and their fitted values the rest of what the basis leaves (Kline, Saggio and
    Sølvsten 2020).
    """
    product = features.algebra.product
    rng = generator(0, Stream.RIDGE_PROBES)
    both = np.hstack([y, rng.standard_normal((len(rows), n_probes), y.dtype)])
    penalty_noise = rng.standard_normal((len(mean), n_probes), y.dtype)
    probed_blocks = partial(_probed_blocks, basis, both[:, -n_probes:])
    basis = basis.astype(y.dtype)
    both -= basis @ (basis.T @ both)
    covariance, cross, loadings = _moments(features, rows, mean, basis, both)
    scale = max(float(np.trace(covariance)) / len(rows), np.finfo(y.dtype).tiny ** 0.5)
    factorise, solve = get_lapack_funcs(("potrf", "potrs"), (covariance,))
    shifted = np.empty_like(covariance)
    for penalty in penalties:
        shifted[:] = covariance
        shifted[np.diag_indices_from(shifted)] += penalty * scale
        factor, failed = factorise(shifted, lower=True, overwrite_a=True, clean=False)
        if failed:
            continue
        weights = np.array(cross, order="F")
        weights[:, -n_probes:] += (penalty * scale) ** 0.5 * penalty_noise
        weights = solve(factor, weights, lower=True, overwrite_b=True)[0]
        residuals = basis @ (loadings @ weights)
        residuals += both
        for run, part in features.centred(rows, mean):
            residuals[run] -= product(part, weights)
        blocks = partial(probed_blocks, residuals[:, -n_probes:])
        yield Inverse(penalty, residuals[:, :-n_probes], blocks, weights[:, :-n_probes])


def _moments(
    features: SharedColumns, rows: np.ndarray, mean: np.ndarray, basis: np.ndarray, y: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The lower triangle of X'X less the basis, X'y, and the basis's product with X."""
    covariance = np.zeros((len(mean), len(mean)), y.dtype, order="F")
    cross = np.zeros((len(mean), y.shape[1]), y.dtype)
    loadings = np.zeros((basis.shape[1], len(mean)), y.dtype)
    add_squares = partial(get_blas_funcs("syrk", (covariance,)), beta=1, lower=1, overwrite_c=1)
    for run, part in features.centred(rows, mean):
        covariance = add_squares(1, part.T, c=covariance)
        cross += features.algebra.product(part.T, y[run])
        loadings += basis[run].T @ part
    return add_squares(-1, loadings.T, c=covariance), cross, loadings


def _probed_blocks(
    basis: np.ndarray, probes: np.ndarray, residuals: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """The unexplained share of the probes, times the exact blocks of what the basis leaves."""
    size = rows.shape[1]
    count = probes.shape[1]
    left = residuals[rows]
    fitted = probes[rows] - left
    unexplained, explained = (part @ part.swapaxes(1, 2) for part in (left, fitted))
    # The inverse of an estimated covariance is too large by this much.
    explained *= 1 - (size + 1) / count
    unexplained = unexplained + 1e-6 * count * np.eye(size)
    beyond_basis = _blocks_of(-basis, basis, 1, rows)
    blocks = unexplained @ np.linalg.solve(unexplained + explained, beyond_basis)
    # A group that alone defines a nuisance column has only rounding errors for a residual in that
    # direction, where its block is zero. A one in its place keeps them small.
    defined = 1e-9 * np.linalg.inv(beyond_basis + 1e-9 * np.eye(size))
    return np.asarray(blocks + defined)


def _blocks_of(
    left: np.ndarray, right: np.ndarray, identity: float, rows: np.ndarray
) -> np.ndarray:
    """Diagonal blocks of identity * I + left right'."""
    if rows.shape == (len(left), 1):
        return np.asarray(identity + np.einsum("rk,rk->r", left, right)[rows, None])
    return np.asarray(identity * np.eye(rows.shape[1]) + left[rows] @ right[rows].swapaxes(1, 2))


def _diagonal_blocks(matrix: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.asarray(matrix[rows[:, :, None], rows[:, None, :]])
