"""Ridge regression for many targets at once, each at its least leave-one-group-out error."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from mindprint.features.scaling import centred_on
from mindprint.models.ridge_inverses import (
    Inverse,
    dual_by_cholesky,
    dual_by_eigenvalues,
    primal_by_cholesky,
    primal_by_eigenvalues,
)
from mindprint.models.shared_columns import SharedColumns
from mindprint.models.training_set import Nulls
from mindprint.stats.partial_correlation import nuisance_basis

# Relative to the mean squared length of a centred sample.
PENALTIES = (0.003, 0.03, 0.1, 0.3, 0.6, 1.2, 3.0, 10.0)
# Only few columns need more. With many, it would leave predictions so flat that r measures
# nothing but the small differences between the folds' training means.
PENALTIES_IF_NARROW = (*PENALTIES, 100.0)
# Beyond this many samples, a Cholesky factor for each of a few penalties beats one
# eigendecomposition.
LARGE = 3000
PENALTIES_IF_LARGE = (0.03, 0.3, 1.0, 3.0, 30.0)
# With these many, a sample's leverage is known to within 0.02.
_LEAST_PROBES = 512
_PROBES_PER_MEMBER = 128


@dataclass(frozen=True)
class Solution:
    """Each problem's `penalty`, and its `held_out` (row, problem, column).

    `held_out` is what the features add to each row's prediction when its group is left out.
    `coefficients` (_, problem, column) are of the features if `is_primal`, and else of the rows.
    """

    coefficients: np.ndarray
    held_out: np.ndarray
    penalty: np.ndarray
    is_primal: bool

    def take(self, problems: np.ndarray) -> "Solution":
        return Solution(
            self.coefficients[:, problems],
            self.held_out[:, problems],
            self.penalty[problems],
            self.is_primal,
        )

    def weights(self, features: SharedColumns, rows: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """The first problem's (column, feature)."""
        first = self.coefficients[:, 0].T
        return first.astype(mean.dtype) if self.is_primal else features.combine(rows, first, mean)

    def scores(
        self, others: Nulls, features: SharedColumns, rows: np.ndarray, mean: np.ndarray
    ) -> np.ndarray:
        """(other sample, problem, column)."""
        if self.is_primal:
            coefficients = self.coefficients.astype(self.held_out.dtype, copy=False)
            return np.tensordot(centred_on(others.X_test, mean), coefficients, axes=1)
        if others.rows is not None and others.X is features.X:
            kernel = features.kernel_within(others.rows, rows, mean)
        else:
            kernel = features.kernel(others.X_test, rows, mean)
        kernel -= kernel.mean(axis=1, keepdims=True)
        return np.tensordot(kernel, self.coefficients, axes=1)


def solve(
    features: SharedColumns,
    rows: np.ndarray,
    mean: np.ndarray,
    targets: np.ndarray,
    groups: np.ndarray,
    nuisance: np.ndarray | None = None,
    penalties: tuple[float, ...] | None = None,
) -> Solution:
    """Fit each problem in `targets` (row, problem, column) at its own best penalty.

    Penalties are tried from the largest. Among many samples, where each is costly and the errors
    are smooth, a problem stops at the first that does no better.
    """
    n, *problems = targets.shape
    basis = nuisance_basis(nuisance, n)
    if n > LARGE or not _is_narrow(n, len(mean)):
        targets = targets.astype(mean.dtype)
    flat = targets.reshape(n, -1)
    members = _members_by_size(groups)
    least = np.full(problems[0], np.inf)
    is_open = np.ones(problems[0], dtype=bool)
    best = None
    for inverse in _inverses(features, rows, mean, basis, flat, members, penalties):
        residuals = _left_out(inverse, members).reshape(targets.shape)
        coefficients = inverse.coefficients.reshape(-1, *problems)
        error = np.einsum("npc,npc->p", residuals, residuals)
        is_better = is_open & (error < least)
        better = np.flatnonzero(is_better)
        if best is None:
            is_primal = inverse.weights is not None
            best = Solution(coefficients.copy(), residuals, np.zeros_like(least), is_primal)
        else:
            best.coefficients[:, better] = coefficients[:, better]
            best.held_out[:, better] = residuals[:, better]
        best.penalty[better] = inverse.penalty
        least[better] = error[better]
        if n > LARGE:
            is_open = is_better
        if not is_open.any():
            break
    if best is None:
        raise ValueError("The penalties are too small for these features' rounding errors.")
    (without_features,) = primal_by_eigenvalues(np.empty((n, 0)), basis, flat, (1.0,))
    baseline = _left_out(without_features, members).reshape(targets.shape)
    baseline -= best.held_out
    return replace(best, held_out=baseline)


def working_bytes(n_samples: int, n_columns: int) -> int:
    """Roughly, for the square matrices that a fit holds at once."""
    return 8 * n_columns**2 if n_columns < n_samples else 16 * n_samples**2


def _is_narrow(n_samples: int, n_columns: int) -> bool:
    return n_columns < n_samples // 2


def _inverses(
    features: SharedColumns,
    rows: np.ndarray,
    mean: np.ndarray,
    basis: np.ndarray,
    y: np.ndarray,
    members: list[np.ndarray],
    penalties: tuple[float, ...] | None,
) -> Iterator[Inverse]:
    """By the cheapest route for this many samples and columns."""

    def falling(usual: tuple[float, ...]) -> list[float]:
        return sorted(penalties or usual, reverse=True)

    n = len(rows)
    if n > LARGE and (n_probes := _count_probes(members)) < len(mean) < n:
        grid = falling(PENALTIES_IF_LARGE)
        return primal_by_cholesky(features, rows, mean, basis, y, grid, n_probes)
    if _is_narrow(n, len(mean)):
        X = centred_on(features.X[rows], mean).astype(float)
        return primal_by_eigenvalues(X, basis, y, falling(PENALTIES_IF_NARROW))
    if n <= LARGE:
        return dual_by_eigenvalues(features.spectrum(rows, mean, basis), y, falling(PENALTIES))
    gram = features.gram(rows, mean)
    return dual_by_cholesky(gram, basis, y, falling(PENALTIES_IF_LARGE), features.algebra)


def _count_probes(members: list[np.ndarray]) -> int:
    """Enough for nearly every sample's group, and to keep the largest block invertible."""
    sizes = np.repeat([rows.shape[1] for rows in members], [rows.size for rows in members])
    usual = int(np.quantile(sizes, 0.99))
    return max(_LEAST_PROBES, _PROBES_PER_MEMBER * usual, 4 * int(sizes.max()))


def _members_by_size(groups: np.ndarray) -> list[np.ndarray]:
    """The rows of each group, as one (group, row) array per group size."""
    codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)[1:]
    if len(sizes) in (1, len(groups)):
        return [np.arange(len(groups))[:, None]]
    order = np.argsort(codes, kind="stable")
    return [order[sizes[codes[order]] == size].reshape(-1, size) for size in np.unique(sizes)]


def _left_out(inverse: Inverse, members: list[np.ndarray]) -> np.ndarray:
    dual = inverse.dual
    residuals = np.empty(dual.shape, dual.dtype)
    for rows in members:
        if inverse.factors and rows.shape[1] > inverse.factors[0].shape[1]:
            residuals[rows] = _solve_large_blocks(*inverse.factors, rows, dual)
            continue
        # A row that alone defines a nuisance column has no prediction; the floor gives it zero.
        blocks = inverse.blocks(rows).astype(float)
        blocks += (1e-6 * np.abs(blocks).max() + 1e-30) * np.eye(rows.shape[1])
        if rows.shape == (len(dual), 1):
            return np.asarray(
                np.multiply(dual, (1 / blocks[:, 0]).astype(dual.dtype), out=residuals)
            )
        residuals[rows] = np.linalg.inv(blocks).astype(dual.dtype) @ dual[rows]
    return residuals


def _solve_large_blocks(
    left: np.ndarray, right: np.ndarray, rows: np.ndarray, dual: np.ndarray
) -> np.ndarray:
    """By Woodbury's identity, so that time is linear in a person's thousands of windows."""
    floored = 1 + 1e-6
    across = right[rows].swapaxes(1, 2)
    inner = floored * np.eye(left.shape[1]) + across @ left[rows]
    solved = np.linalg.solve(inner, across @ dual[rows])
    return np.asarray(dual[rows] - left[rows] @ solved) / floored
