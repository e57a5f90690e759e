"""The mean of several models' probabilities or predictions."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.utils import Tags, get_tags

from mindprint.models.outputs import fit_each, model_outputs
from mindprint.models.training_set import TrainingSet


class Ensemble(BaseEstimator):
    """Soft voting with equal weights. Members are all classifiers or all regressors."""

    def __init__(self, members: tuple[Any, ...]) -> None:
        self.members = members

    def fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        rows = np.arange(len(X))
        fitted = next(
            self.fit_together([TrainingSet(X, rows, y, rows if groups is None else groups)])
        )
        self.__dict__.update(vars(fitted))
        return self

    def fit_together(self, sets: Sequence[TrainingSet]) -> Iterator[Self]:
        sides = [{"groups": training.groups} for training in sets]
        for members in zip(
            *(fit_each(member, sets, sides) for member in self.members), strict=True
        ):
            model = clone(self)
            model.members_ = members
            if is_classifier(self):
                model.classes_ = members[0].classes_
            yield model

    def logits(self, X: np.ndarray) -> np.ndarray:
        mean = np.mean([model_outputs(member, X) for member in self.members_], axis=0)
        return np.asarray(np.log(np.maximum(mean, 1e-12)) if is_classifier(self) else mean)

    def predict(self, X: np.ndarray) -> np.ndarray:
        logits = self.logits(X)
        return np.asarray(
            self.classes_[logits.argmax(axis=1)] if is_classifier(self) else logits[:, 0]
        )

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self.members[0])
