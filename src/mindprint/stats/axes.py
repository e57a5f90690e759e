"""The axes along which people differ most, and the people who lie far from everyone."""

import numpy as np
from scipy.stats import median_abs_deviation
from sklearn.neighbors import NearestNeighbors

from mindprint.errors import InputError
from mindprint.stats.partitions import LEAST_PER_CLUSTER

_MOST_AXES = 10
_PEOPLE_PER_AXIS = 12
_OUTLYING_SPREADS = 5
# The time to find every axis grows with the cube of their number.
_MOST_FOUND = 10_000


def principal_coordinates(X: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    """Every row's place on the principal axes of the `fitted` rows, largest axis first."""
    if min(fitted.sum(), X.shape[1]) > _MOST_FOUND:
        raise InputError(
            f"Clustering {fitted.sum():,} people on {X.shape[1]:,} features is past the limit: one "
            f"of the two must be {_MOST_FOUND:,} or fewer. Leave out --method kmeans, or use fewer "
            "regions."
        )
    centred = X - X[fitted].mean(axis=0)
    own = centred[fitted]
    is_wide = X.shape[1] > len(own)
    values, vectors = np.linalg.eigh((own @ own.T if is_wide else own.T @ own).astype(float))
    if values[-1] < 1e-10:
        raise InputError(
            "These people's connectivity does not vary, once any site and covariates are allowed "
            "for. Check that each has their own scan."
        )
    kept = np.flatnonzero(values > 1e-7 * values[-1])[::-1]
    if is_wide:
        return np.asarray(centred @ own.T @ (vectors[:, kept] / np.sqrt(values[kept])))
    return np.asarray(centred @ vectors[:, kept])


def count_clear_axes(points: np.ndarray, n_features: int) -> int:
    """How many principal axes stand out of the noise, and can be afforded; two at the least.

    The threshold on singular values is that of Gavish and Donoho (2014) for unknown noise.
    """
    lengths = np.linalg.norm(points, axis=0)
    shape = min(len(points), n_features) / max(len(points), n_features)
    threshold = np.polyval([0.56, -0.95, 1.82, 1.43], shape) * np.median(lengths)
    count = min((lengths > threshold).sum(), _MOST_AXES, len(points) // _PEOPLE_PER_AXIS)
    return int(max(count, 2))


def isolated(X: np.ndarray) -> np.ndarray:
    """Who has too few people near them to be part of even the smallest cluster."""
    points = principal_coordinates(X, np.ones(len(X), dtype=bool))
    neighbours = NearestNeighbors(n_neighbors=LEAST_PER_CLUSTER - 1).fit(points)
    distances = neighbours.kneighbors()[0][:, -1]
    spread = median_abs_deviation(distances, scale="normal")
    return np.asarray(distances > np.median(distances) + _OUTLYING_SPREADS * spread)
