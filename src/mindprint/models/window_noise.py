"""Windows as (sample, time, region), and their noise as one covariance over each of the two."""

import numpy as np

_TEMPORAL_SHRINKAGE = 0.1


def without_gaps(X: np.ndarray) -> np.ndarray:
    """Zero in place of NaN, with no copy where there is none."""
    return np.nan_to_num(X) if np.isnan(X.sum()) else X


def as_windows(X: np.ndarray, n_regions: tuple[int, ...] | None) -> np.ndarray:
    """From a (time x region) block per parcellation. With no sizes, every column is a region."""
    sizes = np.array(n_regions or [X.shape[1]])
    n_volumes = X.shape[1] // sizes.sum()
    blocks = np.split(without_gaps(X), np.cumsum(sizes * n_volumes)[:-1], axis=1)
    parts = [block.reshape(len(X), n_volumes, -1) for block in blocks]
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2)


def as_columns(windows: np.ndarray, n_regions: tuple[int, ...] | None) -> np.ndarray:
    """The inverse of `as_windows`."""
    parts = np.split(windows, np.cumsum(n_regions or [0])[:-1], axis=2)
    return np.hstack([part.reshape(len(windows), -1) for part in parts])


def noise_axes(residuals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of (sample, region): principal variances, scaled to a mean of 1, and axes to match."""
    values, axes = np.linalg.eigh(residuals.T @ residuals / len(residuals))
    level = max(float(values.mean()), 1e-12)
    return np.maximum(values, 0) / level, axes / level**0.5


def temporal_covariance(residuals: np.ndarray) -> np.ndarray:
    """Of (sample, time, region): scaled to a mean variance of 1, and shrunk."""
    covariance = (residuals @ residuals.swapaxes(1, 2)).sum(axis=0)
    covariance /= max(float(np.trace(covariance)) / len(covariance), 1e-12)
    identity = np.eye(len(covariance), dtype=covariance.dtype)
    return np.asarray((1 - _TEMPORAL_SHRINKAGE) * covariance + _TEMPORAL_SHRINKAGE * identity)
