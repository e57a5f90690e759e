"""The default model: ridge regression whose penalty and probabilities come from training alone."""

from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np
from scipy.special import softmax
from sklearn.base import clone

from mindprint.models.base import ClassifierFromLogits, LinearModel, RegressorFromLogits
from mindprint.models.calibration import logit_map
from mindprint.models.ridge_solver import SharedColumns, solve
from mindprint.models.training_set import Nulls, TrainingSet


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
        self, sets: Sequence[TrainingSet], nulls: Sequence[Nulls | None]
    ) -> Iterator[tuple[Self, np.ndarray | None]]:
        features = None
        for training, null in zip(sets, nulls, strict=True):
            if features is None or features.X is not training.X:
                features = SharedColumns(training.X, self.device)
            model = clone(self)
            yield model, model._fit(features, training, null)

    def fit_together(self, sets: Sequence[TrainingSet]) -> list[Self]:
        return [model for model, _ in self.fit_nulls(sets, [None] * len(sets))]

    def _fit(
        self, features: SharedColumns, training: TrainingSet, nulls: Nulls | None
    ) -> np.ndarray | None:
        """Problem 0 is the real target. The shuffles go through the very same steps."""
        rows = training.rows
        self.n_features_in_ = training.X.shape[1]
        self.mean_ = features.mean(rows)
        self._learn_classes(training.y)
        labels = training.y[None] if nulls is None else np.vstack([training.y, nulls.y])
        targets = self._encode(labels)
        solution = solve(
            features,
            rows,
            self.mean_,
            targets,
            training.groups,
            training.nuisance,
            None if self.penalties is None else tuple(np.ravel(self.penalties)),
        )
        slope, offset = self._output_map(self._per_output(solution.held_out), labels)
        weights = features.combine(rows, solution.dual[:, 0].T, self.mean_)
        self.penalty_ = float(solution.penalty[0])
        self.coef_ = np.ascontiguousarray((self._per_output(weights.T) @ slope[0]).T, weights.dtype)
        self.intercept_ = offset[0]
        self.held_out_ = self._per_output(solution.held_out[:, 0]) @ slope[0] + offset[0]
        if nulls is None:
            return None
        kernel = features.against(self._centred(nulls.X_test), rows, self.mean_)
        kernel -= kernel.mean(axis=1, keepdims=True)
        scores = self._per_output(np.tensordot(kernel, solution.dual[:, 1:], axes=1))
        return self._outputs(scores.swapaxes(0, 1) @ slope[1:] + offset[1:, None])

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

    def _outputs(self, logits: np.ndarray) -> np.ndarray:
        return logits


class RidgeRegressor(RegressorFromLogits, _Ridge):
    """Ridge regression, with the penalty that has the least exact leave-one-out error.

    X is (sample, column). Columns are centred but not scaled, and NaN stands for the training
    mean. It is solved in the dual where samples are fewer than columns.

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

    def _one_hot(self, labels: np.ndarray) -> np.ndarray:
        return np.stack([label == labels.T for label in self.classes_], axis=-1).astype(np.float32)

    def _encode(self, labels: np.ndarray) -> np.ndarray:
        # Two classes mirror each other, so one column serves.
        columns = self._one_hot(labels)[..., -1 if len(self.classes_) == 2 else 0 :].astype(float)
        return np.ascontiguousarray(columns - columns.mean(axis=0))

    def _per_output(self, scores: np.ndarray) -> np.ndarray:
        return np.concatenate([-scores, scores], axis=-1) if len(self.classes_) == 2 else scores

    def _output_map(
        self, held_out: np.ndarray, labels: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return logit_map(held_out, self._one_hot(labels))

    def _outputs(self, logits: np.ndarray) -> np.ndarray:
        return np.asarray(softmax(logits, axis=-1))
