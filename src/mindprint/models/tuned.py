"""Makes a classic model work from a hundred columns to many thousands, and tunes it."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.model_selection import GroupKFold

from mindprint.features.scaling import Rescale
from mindprint.models.base import ClassifierFromLogits, RegressorFromLogits
from mindprint.models.outputs import linear_weights, model_logits, model_outputs

_INNER_FOLDS = 3


class _Tuned(BaseEstimator):
    """Standardise, rotate onto the training samples' principal axes, and tune one parameter.

    The rotation loses nothing that a penalised or distance-based model could use, and shrinks
    19,900 columns to as many as there are samples. `max_components` keeps only the leading axes.
    `parameter` takes the one of `values` with the least squared error on inner folds by group.
    """

    fit_info = ("groups",)

    def __init__(
        self,
        estimator: Any,
        parameter: str,
        values: tuple[Any, ...],
        max_components: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.parameter = parameter
        self.values = values
        self.max_components = max_components

    def fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        self.scaler_ = Rescale().fit(X)
        scaled = self.scaler_.transform(X)
        most = self.max_components
        if is_classifier(self):
            self.classes_, counts = np.unique(y, return_counts=True)
            # A covariance per class needs more samples than axes, inside the inner folds too.
            most = None if most is None else max(1, min(most, counts.min() // 3))
        self.axes_ = _principal_axes(scaled, most)
        rotated = self._rotate(scaled)
        groups = np.arange(len(X)) if groups is None else groups
        splits = list(GroupKFold(min(_INNER_FOLDS, len(np.unique(groups)))).split(X, y, groups))
        errors = [self._inner_error(value, rotated, np.asarray(y), splits) for value in self.values]
        self.best_ = self._candidate(self.values[int(np.argmin(errors))]).fit(rotated, y)
        return self

    def logits(self, X: np.ndarray) -> np.ndarray:
        return model_logits(self.best_, self._rotate(self.scaler_.transform(X)))

    def linear_weights(self) -> np.ndarray | None:
        weights = linear_weights(self.best_)
        if weights is None:
            return None
        weights = weights if self.axes_ is None else weights @ self.axes_.T
        return np.asarray(weights / self.scaler_.scale_ / np.sqrt(weights.shape[1]))

    def _rotate(self, scaled: np.ndarray) -> np.ndarray:
        """Samples end up with a mean squared length near 1, so one grid suits any width."""
        rotated = scaled if self.axes_ is None else scaled @ self.axes_
        return np.asarray(rotated / float(np.sqrt(scaled.shape[1])))

    def _candidate(self, value: Any) -> Any:
        return clone(self.estimator).set_params(**{self.parameter: value})

    def _inner_error(self, value: Any, X: np.ndarray, y: np.ndarray, splits: list[Any]) -> float:
        truth = y[:, None] == self.classes_ if is_classifier(self) else y[:, None]
        error = 0.0
        for train, test in splits:
            if is_classifier(self) and truth[train].sum(axis=0).min() < 2:
                continue
            if self.parameter.endswith("n_neighbors") and value > len(train):
                return np.inf
            outputs = model_outputs(self._candidate(value).fit(X[train], y[train]), X[test])
            error += float(((outputs - truth[test]) ** 2).sum())
        return error


class TunedClassifier(ClassifierFromLogits, _Tuned):
    pass


class TunedRegressor(RegressorFromLogits, _Tuned):
    pass


def _principal_axes(centred: np.ndarray, most: int | None) -> np.ndarray | None:
    """(column, axis), or None where there is nothing to gain by rotating."""
    n, width = centred.shape
    if width <= (n if most is None else most):
        return None
    values, vectors = np.linalg.eigh(centred @ centred.T if width > n else centred.T @ centred)
    kept = np.flatnonzero(values >= 1e-5 * values[-1])[::-1][:most]
    if width <= n:
        return np.asarray(vectors[:, kept])
    return np.asarray(centred.T @ (vectors[:, kept] / np.sqrt(np.maximum(values[kept], 1e-12))))
