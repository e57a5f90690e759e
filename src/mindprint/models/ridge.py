"""The default model: ridge regression whose penalty and probabilities come from training alone."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from sklearn.base import clone, is_classifier

from mindprint.errors import choose
from mindprint.models.base import ClassifierFromLogits, LinearModel, RegressorFromLogits
from mindprint.models.calibration import indicators, logit_map, per_class
from mindprint.models.link import Link, as_outputs
from mindprint.models.reused_columns import columns_of
from mindprint.models.ridge_solver import Solution, solve
from mindprint.models.shared_columns import SharedColumns
from mindprint.models.training_set import Nulls, Refits, TrainingSet, with_shuffles


@dataclass(frozen=True, eq=False)
class _Solved:
    """Every problem's solution, with the maps from its scores to logits and then to outputs."""

    solution: Solution
    slope: np.ndarray
    offset: np.ndarray
    link: Link | None


class _Ridge(LinearModel):
    def __init__(self, penalties: tuple[float, ...] | None = None, device: str = "cpu") -> None:
        self.penalties = penalties
        self.device = device

    def fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        """Samples with the same `groups` value are left out together when tuning."""
        training = self._training_set(X, y, groups)
        self._fit(SharedColumns(training.X, self.device), training, None)
        return self

    def fit_nulls(
        self, sets: Sequence[TrainingSet], nulls: Iterable[Nulls | None]
    ) -> Iterator[tuple[Self, np.ndarray | None]]:
        for features, training, null in zip(self._shared(sets), sets, nulls, strict=True):
            model = clone(self)
            solved = model._fit(features, training, null)
            if null is None:
                yield model, None
            else:
                logits = model._test_logits(solved, features, training, null)
                yield model, as_outputs(logits, solved.link)[1:]

    def fit_held_out(
        self, sets: Sequence[TrainingSet], nulls: Iterable[Nulls | None]
    ) -> Iterator[tuple[Self, Refits]]:
        for features, training, null in zip(self._shared(sets), sets, nulls, strict=True):
            model = clone(self)
            yield model, model.refit(features, training, null)

    def fit_together(self, sets: Sequence[TrainingSet]) -> list[Self]:
        return [model for model, _ in self.fit_nulls(sets, [None] * len(sets))]

    def refit(self, features: SharedColumns, training: TrainingSet, nulls: Nulls | None) -> Refits:
        """Fit to `training`, whose inner products `features` supplies, and to each shuffle."""
        solved = self._fit(features, training, nulls)
        held_out = self._as_logits(solved, solved.solution.held_out)
        if nulls is None:
            return Refits(held_out, held_out[:, :0], solved.link)
        return Refits(held_out, self._test_logits(solved, features, training, nulls), solved.link)

    def _shared(self, sets: Sequence[TrainingSet]) -> Iterator[SharedColumns]:
        features = None
        for training in sets:
            if features is None or features.X is not training.X:
                features = columns_of(training.X, self.device)
            yield features

    def _fit(self, features: SharedColumns, training: TrainingSet, nulls: Nulls | None) -> _Solved:
        """Problem 0 is the real target. The shuffles go through the very same steps."""
        rows = training.rows
        self.n_features_in_ = training.X.shape[1]
        self.mean_ = features.mean(rows)
        self._learn_classes(training.y)
        solved = self._solve(
            features, training, with_shuffles(training.y, None if nulls is None else nulls.y)
        )
        solution = solved.solution
        slope = solved.slope[0]
        weights = solution.weights(features, rows, self.mean_)
        self.penalty_ = float(solution.penalty[0])
        self.coef_ = np.ascontiguousarray((self._per_output(weights.T) @ slope).T, weights.dtype)
        self.intercept_ = solved.offset[0]
        self.held_out_ = self._per_output(solution.held_out[:, 0]) @ slope + self.intercept_
        return solved

    def _solve(self, features: SharedColumns, training: TrainingSet, labels: np.ndarray) -> _Solved:
        solution = solve(
            features,
            training.rows,
            self.mean_,
            self._encode(labels),
            training.groups,
            training.nuisance,
            None if self.penalties is None else tuple(np.ravel(self.penalties)),
        )
        slope, offset = self._output_map(solution.held_out, labels)
        link = None if is_classifier(self) else Link.identity(len(labels))
        return _Solved(solution, slope, offset, link)

    def _test_logits(
        self, solved: _Solved, features: SharedColumns, training: TrainingSet, nulls: Nulls
    ) -> np.ndarray:
        scores = solved.solution.scores(nulls, features, training.rows, self.mean_)
        return self._as_logits(solved, scores)

    def _as_logits(self, solved: _Solved, scores: np.ndarray) -> np.ndarray:
        """(row, problem, column) -> (problem, row, output)."""
        per_output = self._per_output(scores).swapaxes(0, 1)
        return np.asarray(per_output @ solved.slope + solved.offset[:, None])

    def _learn_classes(self, y: np.ndarray) -> None:
        pass

    def _encode(self, labels: np.ndarray) -> np.ndarray:
        """(problem, row) -> the centred (row, problem, column) to regress."""
        return np.ascontiguousarray(
            (labels - labels.mean(axis=1, keepdims=True)).T[..., None], dtype=float
        )

    def _per_output(self, scores: np.ndarray) -> np.ndarray:
        """From the columns that were regressed to one for each output."""
        return scores

    def _output_map(
        self, held_out: np.ndarray, labels: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return np.ones((len(labels), 1, 1)), labels.mean(axis=1, keepdims=True).astype(float)


class RidgeRegressor(RegressorFromLogits, _Ridge):
    """Ridge regression, with the penalty that has the least leave-one-out error.

    X is (sample, column). Columns are centred but not scaled, and NaN stands for the training
    mean. It is solved in the dual where samples are fewer than columns. The leave-one-out error is
    exact, except that over 3,000 samples on 513 or more, but fewer, columns have it estimated.

    Parameters
    ----------
    penalties : tuple of float, optional
        The candidates, relative to the features' total variance. By default nine, from 0.003 to
        100, or five beyond 3,000 samples.
    device : {"cpu", "cuda", "auto"}
        Where the large matrix products and inverses run.

    Attributes
    ----------
    coef_ : ndarray of shape (1, column)
    intercept_ : ndarray of shape (1,)
        The prediction is (X - mean_) @ coef_.T + intercept_.
    mean_ : ndarray of shape (column,)
    penalty_ : float
    held_out_ : ndarray of shape (sample, 1)
        The training samples' leave-one-out predictions. They are not saved.

    Examples
    --------
    >>> import numpy as np
    >>> from mindprint import RidgeRegressor
    >>> X = np.random.default_rng(0).normal(size=(60, 5))
    >>> model = RidgeRegressor().fit(X[:50], 2 * X[:50, 0])
    >>> round(model.score(X[50:], 2 * X[50:, 0]), 2)
    1.0
    """


class LinkedRidge(RidgeRegressor):
    """Fits a skewed target on the scale of a `Link`, if that lowers the leave-one-out error.

    Its logits, and so its weights and explanations, are on the scale of `link_`.
    """

    def __init__(
        self,
        penalties: tuple[float, ...] | None = None,
        device: str = "cpu",
        link: Literal["auto", "none"] = "auto",
    ) -> None:
        super().__init__(penalties, device)
        self.link = link

    def _solve(self, features: SharedColumns, training: TrainingSet, labels: np.ndarray) -> _Solved:
        n = len(labels)
        y = labels[..., None].astype(float)
        link = Link.for_targets(y)
        if choose("link", str(self.link), ("auto", "none")) == "none" or not link.bend.any():
            self.link_ = Link.identity(1)
            return super()._solve(features, training, labels)
        both = super()._solve(features, training, np.vstack([y, link.forward(y)])[..., 0])
        held_out = self._as_logits(both, both.solution.held_out)
        is_better = link.lowers_error(y, held_out[:n], held_out[n:])
        link = link.only_for(is_better)
        self.link_ = link.first()
        chosen = np.arange(n) + n * is_better
        return _Solved(both.solution.take(chosen), both.slope[chosen], both.offset[chosen], link)


class RidgeClassifier(ClassifierFromLogits, _Ridge):
    """`RidgeRegressor` on class indicators, with probabilities from its leave-one-out scores.

    X is (sample, column), and NaN stands for the training mean.

    Parameters
    ----------
    penalties : tuple of float, optional
        The candidates, relative to the features' total variance. By default nine, from 0.003 to
        100, or five beyond 3,000 samples.
    device : {"cpu", "cuda", "auto"}
        Where the large matrix products and inverses run.

    Attributes
    ----------
    classes_ : ndarray of shape (class,)
    coef_ : ndarray of shape (class, column)
    intercept_ : ndarray of shape (class,)
        The logits are (X - mean_) @ coef_.T + intercept_.
    mean_ : ndarray of shape (column,)
    penalty_ : float
    held_out_ : ndarray of shape (sample, class)
        The training samples' leave-one-out logits. They are not saved.

    Examples
    --------
    >>> import numpy as np
    >>> from mindprint import RidgeClassifier
    >>> X = np.random.default_rng(0).normal(size=(60, 3))
    >>> model = RidgeClassifier().fit(X, np.where(X[:, 0] > 0, "high", "low"))
    >>> model.predict([[2, 0, 0], [-2, np.nan, 0]]).tolist()
    ['high', 'low']
    """

    def _learn_classes(self, y: np.ndarray) -> None:
        self.classes_ = np.unique(y)

    def _encode(self, labels: np.ndarray) -> np.ndarray:
        return indicators(labels, self.classes_)

    def _per_output(self, scores: np.ndarray) -> np.ndarray:
        return per_class(scores) if len(self.classes_) == 2 else scores

    def _output_map(
        self, held_out: np.ndarray, labels: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return logit_map(held_out, labels, self.classes_)
