"""What the project's own estimators share."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from mindprint.features.scaling import FLOATS, centred_on
from mindprint.models.outputs import outputs_from_logits
from mindprint.models.training_set import TrainingSet, all_rows

# Keeps the logit of a class that got no votes finite.
LEAST_PROBABILITY = 1e-3


class GapTolerant(BaseEstimator):
    """An estimator that accepts NaN, as standing for the column's mean."""

    def _training_set(self, X: Any, y: Any, groups: Any) -> TrainingSet:
        X, y = validate_data(
            self, X, y, dtype=FLOATS, ensure_all_finite="allow-nan", ensure_min_samples=2
        )
        if isinstance(self, ClassifierMixin):
            check_classification_targets(y)
        return all_rows(X, y, groups)

    def _checked(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, dtype=FLOATS, ensure_all_finite="allow-nan", reset=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class LinearModel(GapTolerant):
    """Its outputs, logits or a predicted number, are (X - mean_) @ coef_.T + intercept_."""

    mean_: np.ndarray
    coef_: np.ndarray
    intercept_: np.ndarray

    def logits(self, X: np.ndarray) -> np.ndarray:
        """(sample, output)."""
        return np.asarray(self._centred(X) @ self.coef_.T + self.intercept_)

    def linear_weights(self) -> np.ndarray:
        """(output, column)."""
        return self.coef_

    def _centred(self, X: Any) -> np.ndarray:
        return centred_on(self._checked(X), self.mean_)


class ClassifierFromLogits(ClassifierMixin):
    classes_: np.ndarray

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        """(sample, class), in the order of `classes_`."""
        return np.asarray(softmax(self.logits(X), axis=1))

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Each sample's likeliest class."""
        codes = self.logits(X).argmax(axis=1)
        return np.asarray(self.classes_[codes])


class ClassifierFromProbabilities(ClassifierMixin, ABC):
    classes_: np.ndarray
    least_probability_: float

    @abstractmethod
    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        """(sample, class), in the order of `classes_`."""

    def logits(self, X: np.ndarray) -> np.ndarray:
        return np.asarray(np.log(np.maximum(self.predict_proba(X), self.least_probability_)))

    def predict(self, X: np.ndarray) -> np.ndarray:
        return np.asarray(self.classes_[self.predict_proba(X).argmax(axis=1)])

    def _learn_classes(self, y: np.ndarray) -> None:
        self.classes_ = np.unique(y)
        self.least_probability_ = LEAST_PROBABILITY


class RegressorFromLogits(RegressorMixin):
    def predict(self, X: np.ndarray) -> np.ndarray:
        """One number for each sample."""
        return outputs_from_logits(self, self.logits(X))[:, 0]


def split_margin(margins: np.ndarray, axis: int = -1) -> np.ndarray:
    """Two classes' logits from their difference, if that is all that `axis` holds."""
    if margins.shape[axis] > 1:
        return margins
    return np.asarray(np.concatenate([-margins, margins], axis=axis) / 2)
