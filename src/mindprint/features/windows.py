"""Fixed-length windows of series, cut on each run's own clock."""

import numpy as np

from mindprint.cohort import Run
from mindprint.features.connectivity import matrix_function, standardise

WHITENING_SHRINKAGE = 0.5


def volumes_at(run: Run, start_s: np.ndarray, n_volumes: int, step_s: float) -> np.ndarray:
    """(window, volume) rows of the run nearest to each start and the steps after it.

    Rows may lie outside the run. A run at another TR than `step_s` is thereby resampled.
    """
    assert run.tr_s is not None
    times = start_s[:, None] + step_s * np.arange(n_volumes) - run.start_s
    return np.asarray(np.floor(times / run.tr_s + 0.5 + 1e-6), dtype=int)


def whiten(series: np.ndarray, shrinkage: float = WHITENING_SHRINKAGE) -> np.ndarray:
    """Decorrelate a run's regions by its own shrunk correlation matrix.

    The fluctuations that dominate a person's run are mostly not about the stimulus.
    """
    scores = standardise(series)
    filled = np.nan_to_num(scores)
    r = filled.T @ filled / max(int((~np.isnan(scores)).sum(axis=0).max()), 1)
    whitener = matrix_function(r, lambda v: ((1 - shrinkage) * v + shrinkage) ** -0.5)
    return np.where(np.isnan(scores), np.nan, filled @ whitener)


def shift(series: np.ndarray, fraction: float, least: int) -> np.ndarray:
    """Rotate a run in time by `least` volumes or more either way; censored rows stay in place."""
    kept = np.flatnonzero(~np.isnan(series).all(axis=1))
    least = min(least, len(kept) // 4)
    shifted = series.copy()
    shifted[kept] = np.roll(
        series[kept], least + int(fraction * (len(kept) - 2 * least + 1)), axis=0
    )
    return shifted
