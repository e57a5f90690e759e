"""Classic models that scikit-learn fits, and that are then kept and applied as plain arrays.

So a saved one does not depend on the insides of any scikit-learn release.
"""

from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, clone
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from mindprint.models.base import (
    ClassifierFromLogits,
    ClassifierFromProbabilities,
    RegressorFromLogits,
    split_margin,
)

_NEIGHBOUR_SETTINGS = ("n_neighbors", "weights", "metric", "p")


class FittedBy(BaseEstimator):
    """`estimator` is unfitted, and serves only `fit`."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator


class LinearClassifier(ClassifierFromLogits, FittedBy):
    """Logistic regression, linear discriminant analysis or a linear support vector machine."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        fitted = clone(self.estimator).fit(X, y)
        self.classes_ = fitted.classes_
        self.coef_ = fitted.coef_
        self.intercept_ = np.broadcast_to(fitted.intercept_, len(fitted.coef_))
        return self

    def logits(self, X: np.ndarray) -> np.ndarray:
        return split_margin(X @ self.coef_.T + self.intercept_)

    def linear_weights(self) -> np.ndarray:
        return split_margin(self.coef_, axis=0)


class QuadraticClassifier(ClassifierFromProbabilities, FittedBy):
    """Quadratic discriminant analysis: per class, a Gaussian's mean, axes and their variances."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        fitted = clone(self.estimator).fit(X, y)
        self._learn_classes(y)
        self.priors_ = fitted.priors_
        self.means_ = fitted.means_
        self.axes_ = tuple(fitted.rotations_)
        self.variances_ = tuple(fitted.scalings_)
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        deviances = [
            (((X - mean) @ (axes * variances**-0.5)) ** 2).sum(axis=1) + np.log(variances).sum()
            for mean, axes, variances in zip(self.means_, self.axes_, self.variances_, strict=True)
        ]
        return np.asarray(softmax(np.log(self.priors_) - np.column_stack(deviances) / 2, axis=1))


class _Neighbours(FittedBy):
    """All that such a model knows is its training samples, so these are what is kept."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        clone(self.estimator).fit(X, y).kneighbors(X[:1])  # Refuses bad options now.
        settings = self.estimator.get_params()
        self.settings_ = {name: settings[name] for name in _NEIGHBOUR_SETTINGS}
        self.vectors_ = np.asarray(X)
        self.targets_ = np.asarray(y)
        return self

    def _search(self, kind: type) -> Any:
        return kind(algorithm="brute", **self.settings_).fit(self.vectors_, self.targets_)


class NeighboursClassifier(ClassifierFromProbabilities, _Neighbours):
    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self._learn_classes(y)
        return super().fit(X, y)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return np.asarray(self._search(KNeighborsClassifier).predict_proba(X))


class NeighboursRegressor(RegressorFromLogits, _Neighbours):
    def logits(self, X: np.ndarray) -> np.ndarray:
        return np.asarray(self._search(KNeighborsRegressor).predict(X))[:, None]
