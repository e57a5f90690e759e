"""The mean of several models' probabilities or predictions."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier

from mindprint.models.base import ClassifierFromLogits, RegressorFromLogits
from mindprint.models.outputs import fit_each, model_outputs
from mindprint.models.training_set import TrainingSet, all_rows


class _Ensemble(BaseEstimator):
    """Soft voting with equal weights."""

    def __init__(self, members: tuple[Any, ...]) -> None:
        self.members = members

    def fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        (fitted,) = self.fit_together([all_rows(X, y, groups)])
        self.__dict__.update(vars(fitted))
        return self

    def fit_together(self, sets: Sequence[TrainingSet]) -> Iterator[Self]:
        infos = [{"groups": training.groups} for training in sets]
        fits = [fit_each(member, sets, infos) for member in self.members]
        for members in zip(*fits, strict=True):
            model = clone(self)
            model.members_ = members
            if is_classifier(self):
                model.classes_ = members[0].classes_
            yield model

    def _mean_output(self, X: np.ndarray) -> np.ndarray:
        return np.asarray(np.mean([model_outputs(member, X) for member in self.members_], axis=0))


class EnsembleClassifier(ClassifierFromLogits, _Ensemble):
    def logits(self, X: np.ndarray) -> np.ndarray:
        return np.asarray(np.log(np.maximum(self._mean_output(X), 1e-12)))


class EnsembleRegressor(RegressorFromLogits, _Ensemble):
    def logits(self, X: np.ndarray) -> np.ndarray:
        return self._mean_output(X)
