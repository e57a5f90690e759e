"""The elastic net (Zou and Hastie 2005): a sparse linear model, tuned on inner folds."""

import warnings
from typing import Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import enet_path

from mindprint.features.scaling import Rescale, centred_on, column_means
from mindprint.models.base import ClassifierFromLogits, LinearModel, RegressorFromLogits
from mindprint.models.calibration import indicators, logit_map, per_class
from mindprint.models.inner_folds import inner_folds

# Relative to the smallest penalty that selects nothing.
PENALTIES = np.geomspace(0.8, 0.02, 10)


class _ElasticNet(LinearModel):
    """`l1_ratio` is the lasso's share of the penalty. Columns are standardised for the fit."""

    fit_info = ("groups",)

    def __init__(self, l1_ratio: float = 0.5) -> None:
        self.l1_ratio = l1_ratio

    def _fit(
        self, X: np.ndarray, targets: np.ndarray, groups: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """For (row, target): weights (target, column) and centred held-out predictions."""
        if not 0 < self.l1_ratio <= 1:
            raise ValueError("l1_ratio must be above 0 and at most 1; for 0, use ridge")
        self.mean_ = column_means(X)
        centred = centred_on(X, self.mean_)
        scale = Rescale().fit(centred).scale_
        scores = centred / scale
        spread = np.maximum(targets.std(axis=0), 1e-12)
        targets = (targets - targets.mean(axis=0)) / spread
        largest = max(np.abs(targets.T @ scores).max(), 1e-12) / len(X) / self.l1_ratio
        alphas = largest * PENALTIES
        held_out = np.empty((*targets.shape, len(alphas)))
        for test in inner_folds(groups, targets[:, -1]):
            mean = scores[~test].mean(axis=0)
            paths = self._paths(scores[~test] - mean, targets[~test], alphas)
            held_out[test] = ((scores[test] - mean) @ paths).swapaxes(0, 1)
        best = int(((held_out - targets[..., None]) ** 2).sum(axis=(0, 1)).argmin())
        self.alpha_ = float(alphas[best])
        weights = self._paths(scores, targets, alphas[: best + 1])[..., -1]
        return weights / scale * spread[:, None], held_out[..., best] * spread

    def _paths(self, X: np.ndarray, targets: np.ndarray, alphas: np.ndarray) -> np.ndarray:
        """(target, column, penalty)."""
        X = np.asfortranarray(X)
        with warnings.catch_warnings():
            # A fit that stops short is judged by its held-out error, like any other.
            warnings.simplefilter("ignore", ConvergenceWarning)
            paths = [
                enet_path(X, y - y.mean(), l1_ratio=self.l1_ratio, alphas=alphas, tol=1e-3)[1]
                for y in targets.T.astype(X.dtype)
            ]
        return np.array(paths)


class ElasticNetRegressor(RegressorFromLogits, _ElasticNet):
    def fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        training = self._training_set(X, y, groups)
        self.coef_, _ = self._fit(training.X, training.y[:, None], training.groups)
        self.intercept_ = training.y.mean(keepdims=True)
        return self


class ElasticNetClassifier(ClassifierFromLogits, _ElasticNet):
    """Regresses class indicators, with probabilities from the inner folds' scores."""

    def fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        training = self._training_set(X, y, groups)
        self.classes_ = np.unique(training.y)
        columns = indicators(training.y[None], self.classes_)
        weights, held_out = self._fit(training.X, columns[:, 0], training.groups)
        (slope,), (self.intercept_,) = logit_map(held_out[:, None], training.y[None], self.classes_)
        self.coef_ = (per_class(weights.T) @ slope).T
        return self
