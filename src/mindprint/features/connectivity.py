"""Connectivity of one person: it depends on nobody else, so it is computed once for all folds."""

from collections.abc import Callable, Sequence

import numpy as np

from mindprint.cohort import Run
from mindprint.features.layout import to_edges

LOG_SHRINKAGE = 0.5
PARTIAL_SHRINKAGE = 0.1
_LARGEST_R = 0.9999


def standardise(series: np.ndarray) -> np.ndarray:
    """Z-score each region of (..., time, region) over its finite volumes; NaN stays NaN."""
    seen = ~np.isnan(series)
    count = seen.sum(axis=-2, keepdims=True).astype(series.dtype)
    with np.errstate(invalid="ignore", divide="ignore"):
        centred = series - np.where(seen, series, 0).sum(axis=-2, keepdims=True) / count
        spread = np.sqrt((np.where(seen, centred, 0) ** 2).sum(axis=-2, keepdims=True) / count)
        return np.asarray(centred / spread)


def pearson(series: np.ndarray) -> np.ndarray:
    """Plain correlations of (..., time, region). Rows of NaN are skipped; columns stay NaN."""
    unit = unit_series(series)
    return np.asarray(unit.swapaxes(-1, -2) @ unit)


def unit_series(series: np.ndarray) -> np.ndarray:
    """Centred columns of unit length, with zero for censored volumes and NaN for dead regions."""
    unit = series.astype(np.float64)
    missing = np.isnan(series)
    with np.errstate(invalid="ignore", divide="ignore"):
        if missing.any():
            unit[missing] = 0
            unit -= unit.sum(axis=-2, keepdims=True) / (~missing).sum(axis=-2, keepdims=True)
            unit[missing] = 0
        else:
            unit -= unit.mean(axis=-2, keepdims=True)
        unit *= 1 / np.sqrt(np.einsum("...tr,...tr->...r", unit, unit))[..., None, :]
    return unit


def correlation(runs: Sequence[Run]) -> np.ndarray:
    """One (region, region) matrix for a person: the mean over runs, weighted by their volumes."""
    matrices = [run.values.astype(float) if run.is_matrix else pearson(run.values) for run in runs]
    if len(runs) == 1:
        return matrices[0]
    lengths = np.array([1 if run.is_matrix else run.kept_volumes.sum() for run in runs])
    weights = lengths[:, None, None] * ~np.isnan(matrices)
    with np.errstate(invalid="ignore"):
        return np.asarray((np.nan_to_num(matrices) * weights).sum(axis=0) / weights.sum(axis=0))


def matrix_function(matrices: np.ndarray, of: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Apply `of` to the eigenvalues of symmetric matrices; negative ones count as zero."""
    values, vectors = np.linalg.eigh(matrices)
    scaled = vectors * of(np.maximum(values, 0))[..., None, :]
    return np.asarray(scaled @ vectors.swapaxes(-1, -2))


def fisher_z(r: np.ndarray) -> np.ndarray:
    """Edges of the Fisher-transformed correlation matrix."""
    edges = np.clip(to_edges(r), -_LARGEST_R, _LARGEST_R)
    return np.asarray(np.arctanh(edges, out=edges))


def square_root(r: np.ndarray) -> np.ndarray:
    """Edges of the matrix square root.

    Like the logarithm, it damps the few global patterns that dominate every edge. Unlike it, it
    is defined for scans with fewer volumes than regions, and so has no shrinkage to choose.
    """
    return _edges_of(r, np.sqrt)


def root_of_series(series: np.ndarray) -> np.ndarray:
    """`square_root(pearson(series))`, from a matrix of volumes, for when these are the fewer."""
    unit = unit_series(series)
    is_dead = np.isnan(unit[0])
    unit[:, is_dead] = 0
    values, vectors = np.linalg.eigh(unit @ unit.T)
    live = values > 1e-14 * values[-1]
    half = (vectors[:, live] * values[live] ** -0.25).T @ unit
    half[:, is_dead] = np.nan
    return to_edges(half.T @ half)


def log_euclidean(r: np.ndarray, shrinkage: float = LOG_SHRINKAGE) -> np.ndarray:
    """Edges of the logarithm of the correlation matrix, shrunk toward the identity."""
    return _edges_of(r, lambda values: np.log(_shrunk(values, shrinkage)))


def partial_z(r: np.ndarray, shrinkage: float = PARTIAL_SHRINKAGE) -> np.ndarray:
    """Fisher z of partial correlations. The shrinkage is fixed, so that it cannot follow site."""
    precision = matrix_function(np.nan_to_num(r), lambda v: 1 / _shrunk(v, shrinkage))
    scale = np.sqrt(np.diagonal(precision, axis1=-2, axis2=-1))
    return fisher_z(
        np.where(np.isnan(r), np.nan, -precision / scale[..., None] / scale[..., None, :])
    )


def _shrunk(eigenvalues: np.ndarray, shrinkage: float) -> np.ndarray:
    return (1 - shrinkage) * eigenvalues + shrinkage


def _edges_of(r: np.ndarray, of: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    # A missing region's zero row splits off as its own block, and leaves the others untouched.
    missing = np.isnan(r)
    matrix = matrix_function(np.where(missing, 0, r), of)
    matrix[missing] = np.nan
    return to_edges(matrix)


KINDS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "root": square_root,
    "fc": fisher_z,
    "logeuclid": log_euclidean,
    "partial": partial_z,
}
