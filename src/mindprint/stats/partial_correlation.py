"""Correlations of many columns at once, with a nuisance design taken out."""

import numpy as np
from scipy.linalg import orth
from scipy.special import stdtrit

from mindprint.stats.residuals import without


def nuisance_basis(nuisance: np.ndarray | None, n_samples: int) -> np.ndarray:
    """Orthonormal columns that span the intercept and the design."""
    ones = np.ones((n_samples, 1))
    return np.asarray(orth(ones if nuisance is None else np.hstack([ones, nuisance])))


def unit_residuals(columns: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Columns whose inner products are partial correlations; a constant one becomes zero."""
    residuals = without(basis.astype(columns.dtype), columns)
    lengths = np.sqrt(np.einsum("nc,nc->c", residuals, residuals))
    residuals /= np.where(lengths > 1e-5, lengths, np.inf)
    return np.asarray(residuals)


def critical_r(p_value: float, basis: np.ndarray) -> float:
    """The size of partial correlation that has this two-sided p-value."""
    freedom = max(len(basis) - basis.shape[1] - 1, 1)
    return float((1 + freedom / stdtrit(freedom, p_value / 2) ** 2) ** -0.5)
