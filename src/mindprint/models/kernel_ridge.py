"""The model of a table: ridge regression, with a radial kernel where that predicts better."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier

from mindprint.features.scaling import centred_on, column_means
from mindprint.models.base import ClassifierFromLogits, RegressorFromLogits
from mindprint.models.link import Link, as_outputs, squared_error
from mindprint.models.ridge_solver import LARGE
from mindprint.models.shared_columns import KernelColumns, SharedColumns
from mindprint.models.training_set import Nulls, Refits, TrainingSet, all_rows, with_shuffles

# A filled gap lies at the centre, which a radial kernel can see. It must not learn who has gaps.
_MOST_GAPS = 0.005
# The kernel falls to 1/e at this many times the mean squared distance between two samples.
_WIDTH = 2.0


class _KernelRidge(BaseEstimator):
    """`estimator` is a ridge model, which is fitted to the columns and to their radial kernel.

    The one with the lower leave-one-out error is kept as `best_`. Columns should be standardised.
    """

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        self._fit(all_rows(X, y, groups), None)
        return self

    def fit_held_out(
        self, sets: Sequence[TrainingSet], nulls: Iterable[Nulls | None]
    ) -> Iterator[tuple[Self, Refits]]:
        for training, null in zip(sets, nulls, strict=True):
            model = clone(self)
            yield model, model._fit(training, null)

    def logits(self, X: np.ndarray) -> np.ndarray:
        return np.asarray(self.best_.logits(X if self.vectors_ is None else self._kernel(X)))

    def linear_weights(self) -> np.ndarray | None:
        return self.best_.coef_ if self.vectors_ is None else None

    def logit_gradients(self, X: np.ndarray, contrast: np.ndarray) -> np.ndarray:
        weights = contrast @ self.best_.coef_
        if self.vectors_ is None:
            return np.asarray(weights)
        pulls = weights * self._kernel(X)
        toward = pulls @ self.vectors_ - pulls.sum(axis=1, keepdims=True) * self._centred(X)
        return np.asarray(2 * self.gamma_ * toward)

    def _centred(self, X: np.ndarray) -> np.ndarray:
        return centred_on(X, self.mean_)

    def _kernel(self, X: np.ndarray) -> np.ndarray:
        X = self._centred(X)
        distances = (X**2).sum(axis=1)[:, None] + (self.vectors_**2).sum(axis=1)
        return np.asarray(np.exp(-self.gamma_ * (distances - 2 * X @ self.vectors_.T)))

    def _fit(self, training: TrainingSet, nulls: Nulls | None) -> Refits:
        X = training.X[training.rows]
        # In an order that says nothing of whose target is whose, as the rows may be saved.
        order = np.lexsort([training.y, *np.nan_to_num(X).T[:8]])
        X = X[order]
        rows = np.arange(len(X))
        nuisance = None if training.nuisance is None else training.nuisance[order]
        training = TrainingSet(X, rows, training.y[order], training.groups[order], nuisance)
        nulls = nulls and replace(nulls, y=nulls.y[:, order])
        refits = self._fit_both(training, nulls)
        return replace(refits, held_out=refits.held_out[:, np.argsort(order)])

    def _fit_both(self, training: TrainingSet, nulls: Nulls | None) -> Refits:
        X = training.X
        self.mean_ = column_means(X)
        self.gamma_ = 1 / max(2 * _WIDTH * float(self._centred(X).var(axis=0).sum()), 1e-12)
        self.vectors_: Any = None
        self.best_ = clone(self.estimator)
        linear: Refits = self.best_.refit(SharedColumns(X), training, nulls)
        if len(X) > LARGE or np.isnan(X).mean() > _MOST_GAPS:
            return linear
        self.vectors_ = self._centred(X)
        kernel = self._kernel(X)
        model = clone(self.estimator)
        radial = model.refit(
            KernelColumns(kernel),
            replace(training, X=kernel),
            nulls and Nulls(nulls.y, self._kernel(nulls.X_test)),
        )
        truth = with_shuffles(training.y, None if nulls is None else nulls.y)[..., None]
        truth = truth == model.classes_ if is_classifier(model) else truth
        errors = [
            squared_error(as_outputs(one.held_out, one.link), truth) for one in (radial, linear)
        ]
        is_radial = np.less(*errors)
        if is_radial[0]:
            self.best_ = model
        else:
            self.vectors_ = None
        return _either(is_radial[:, None, None], radial, linear)


class KernelRidgeClassifier(ClassifierFromLogits, _KernelRidge):
    @property
    def classes_(self) -> np.ndarray:  # type: ignore[override]
        return np.asarray(self.best_.classes_)


class KernelRidgeRegressor(RegressorFromLogits, _KernelRidge):
    @property
    def link_(self) -> Link:
        link: Link = self.best_.link_
        return link


def _either(is_first: np.ndarray, first: Refits, second: Refits) -> Refits:
    link = first.link
    if link is not None and second.link is not None:
        link = replace(link, bend=np.where(is_first, link.bend, second.link.bend))
    return Refits(
        np.where(is_first, first.held_out, second.held_out),
        np.where(is_first, first.test, second.test),
        link,
    )
