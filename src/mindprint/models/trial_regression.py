"""The default decoder of a number per event: how the response's course scales with that number."""

from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import expit

from mindprint.features.connectivity import matrix_function
from mindprint.features.scaling import centred_on, column_means
from mindprint.models.base import LinearModel, RegressorFromLogits
from mindprint.models.window_noise import as_columns, as_windows, noise_axes, temporal_covariance

_SHRINKAGE = 0.35
# Whitening in time lifts quick changes, whose weights few windows cannot learn.
_FULLY_WHITENED_WINDOWS = 750
# How much the template keeps of its strongest time courses. The rest is nearly all noise.
_COURSE_WEIGHTS = (1.0, 0.75, 0.25)
_ODDS_OF_A_SOUND_RUN = 2.0
_REWEIGHTINGS = 2
_LEAST_SLOPE = 0.02


class TrialRegressor(RegressorFromLogits, LinearModel):
    """Predict a number from a window, by matching it with a template. NaN counts as the mean.

    The template is the covariance of windows with the target within runs, whitened over regions
    and time, and reduced to its leading time courses. A run counts as far as the other runs'
    template predicts its targets, so that a sleeper or a mislabelled run does little harm.
    Predictions are scaled by those left-out fits. `n_regions` is as for `TemplateDecoder`.
    """

    fit_info = ("run",)

    def __init__(self, n_regions: tuple[int, ...] | None = None) -> None:
        self.n_regions = n_regions

    def fit(self, X: np.ndarray, y: np.ndarray, run: np.ndarray | None = None) -> Self:
        """X is (sample, column). `run` numbers each sample's scan; by default there is one."""
        training = self._training_set(X, y, None)
        X = training.X
        y = training.y.astype(float)
        runs = np.unique(np.zeros(len(y)) if run is None else run, return_inverse=True)[1]
        members = sparse.csr_array((np.ones(len(y), X.dtype), (runs, np.arange(len(y)))))
        sizes = np.bincount(runs).astype(X.dtype)
        self.mean_ = column_means(X)
        self.intercept_ = np.array([y.mean()])
        X = centred_on(X, self.mean_)
        X -= (members @ X / sizes[:, None])[runs]
        y = y - (members @ y / sizes)[runs]

        windows = as_windows(X, self.n_regions)
        values, axes = noise_axes(windows.reshape(-1, windows.shape[2]))
        over_regions = axes / np.sqrt((1 - _SHRINKAGE) * values + _SHRINKAGE)
        firmness = min(len(y) / _FULLY_WHITENED_WINDOWS, 1)
        over_time = matrix_function(
            temporal_covariance(windows), lambda v: (firmness * v + 1 - firmness) ** -0.5
        )
        white = over_time @ windows @ over_regions
        by_run = (members * y.astype(X.dtype)) @ white.reshape(len(y), -1)
        by_run = by_run.reshape(-1, *white.shape[1:])

        trust = np.ones(len(sizes), X.dtype)
        for _ in range(_REWEIGHTINGS):
            _, left_out = _template(white, by_run, trust, runs)
            trust = _trust(left_out, y, runs).astype(X.dtype)
        template, left_out = _template(white, by_run, trust, runs)
        # The slope stays positive: a template that fails is to predict little, not the opposite.
        spread = np.linalg.norm(left_out) + 1e-12
        slope = max(left_out @ y / spread, _LEAST_SLOPE * np.linalg.norm(y)) / spread
        weights = slope * over_time @ template @ over_regions.T
        self.coef_ = as_columns(weights[None], self.n_regions).astype(X.dtype)
        return self


def _template(
    white: np.ndarray, by_run: np.ndarray, trust: np.ndarray, runs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The (time, region) template, and each window's match with it, less its own run's share."""
    total = np.tensordot(trust, by_run, axes=1)
    courses = np.linalg.svd(total, full_matrices=False)[0][:, : len(_COURSE_WEIGHTS)]
    smoothing = (courses * _COURSE_WEIGHTS[: courses.shape[1]] @ courses.T).astype(white.dtype)
    others = total - trust[:, None, None] * by_run if len(trust) > 1 else total[None]
    return smoothing @ total, np.einsum("ntr,ntr->n", white, (smoothing @ others)[runs])


def _trust(left_out: np.ndarray, y: np.ndarray, runs: np.ndarray) -> np.ndarray:
    """Each run's probability of holding the others' effect, rather than none."""
    lengths = np.sqrt(np.bincount(runs, y**2)) + 1e-12
    z = np.bincount(runs, left_out * y) / lengths / (left_out.std() + 1e-12)
    usual = max(z @ lengths / (lengths @ lengths), 0) * lengths
    expected = usual * (1 + 1 / _ODDS_OF_A_SOUND_RUN)
    return np.asarray(expit(expected * (z - expected / 2) + np.log(_ODDS_OF_A_SOUND_RUN)))
