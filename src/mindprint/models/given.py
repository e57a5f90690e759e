"""A model whose columns are already its logits, as a lender's are for the same target."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, clone

from mindprint.models.base import ClassifierFromLogits, RegressorFromLogits
from mindprint.models.training_set import Nulls, Refits, TrainingSet


class _Given(BaseEstimator):
    """It learns nothing, so every row is held out."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.n_features_in_ = X.shape[1]
        return self

    def fit_held_out(
        self, sets: Sequence[TrainingSet], nulls: Iterable[Nulls | None]
    ) -> Iterator[tuple[Self, Refits]]:
        for training, null in zip(sets, nulls, strict=True):
            X = training.X[training.rows]
            model = clone(self).fit(X, training.y)
            test = X[:0] if null is None else null.X_test
            yield model, Refits(model.logits(X)[None], model.logits(test)[None], None)

    def logits(self, X: np.ndarray) -> np.ndarray:
        return np.nan_to_num(X)

    def linear_weights(self) -> np.ndarray:
        return np.eye(self.n_features_in_)


class GivenClassifier(ClassifierFromLogits, _Given):
    pass


class GivenRegressor(RegressorFromLogits, _Given):
    pass
