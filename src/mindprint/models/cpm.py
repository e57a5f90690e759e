"""Connectome-based predictive modelling (Shen et al. 2017)."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Literal, Self

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.base import clone

from mindprint.errors import InputError
from mindprint.features.scaling import centred_on, column_means
from mindprint.models.base import ClassifierFromLogits, LinearModel, RegressorFromLogits
from mindprint.models.calibration import indicators, logit_map, per_class
from mindprint.models.inner_folds import inner_folds
from mindprint.models.training_set import Nulls, TrainingSet, with_shuffles
from mindprint.runtime.arrays import pieces
from mindprint.stats.partial_correlation import critical_r, nuisance_basis, unit_residuals

# By network, how strongly a correlation counts toward selecting its edge.
_STRENGTHS: dict[str, np.ufunc] = {
    "combined": np.abs,
    "positive": np.positive,
    "negative": np.negative,
}


class SelectsEdges(LinearModel, ABC):
    """What CPM does for numbers and for classes alike."""

    selected_: np.ndarray

    def __init__(
        self,
        network: Literal["combined", "positive", "negative"] = "combined",
        p_threshold: float = 0.01,
    ) -> None:
        self.network = network
        self.p_threshold = p_threshold

    def fit(self, X: np.ndarray, y: np.ndarray, nuisance: np.ndarray | None = None) -> Self:
        """With a `nuisance` design, (sample, term), edges are selected by partial correlation."""
        self._fit_set(replace(self._training_set(X, y, None), nuisance=nuisance), None)
        return self

    def fit_nulls(
        self, sets: Sequence[TrainingSet], nulls: Iterable[Nulls | None]
    ) -> Iterator[tuple[Self, np.ndarray | None]]:
        for training, null in zip(sets, nulls, strict=True):
            model = clone(self)
            yield model, model._fit_set(training, null)

    def _fit_set(self, training: TrainingSet, nulls: Nulls | None) -> np.ndarray | None:
        if self.network not in _STRENGTHS:
            raise InputError(
                f"CPM's network is combined, positive or negative, not '{self.network}'."
            )
        X = training.X[training.rows]
        self.n_features_in_ = X.shape[1]
        self.mean_ = column_means(X)
        both = np.vstack([X, X[:0] if nulls is None else nulls.X_test])
        centred_on(both, self.mean_, out=both)
        labels = with_shuffles(training.y, None if nulls is None else nulls.y)
        outputs = self._fit(both[: len(X)], both[len(X) :], labels, training)
        return None if nulls is None else outputs[1:]

    @abstractmethod
    def _fit(
        self, X: np.ndarray, test: np.ndarray, labels: np.ndarray, training: TrainingSet
    ) -> np.ndarray:
        """Keep the fit to the first of `labels`, and give each one's outputs for `test`."""

    def _regress(
        self, X: np.ndarray, test: np.ndarray, targets: np.ndarray, nuisance: np.ndarray | None
    ) -> tuple[sparse.csr_array, np.ndarray, np.ndarray]:
        """Per target: the edges' signs, the two networks' slopes, and centred test predictions."""
        signs = self._select(X, targets, nuisance)
        by_edge = np.ascontiguousarray(np.vstack([X, test]).T)
        networks = [signs > 0, signs < 0]
        sums = np.stack(
            [network.astype(X.dtype) @ by_edge for network in networks], axis=-1
        ).astype(float)
        sums -= sums[:, : len(X)].mean(axis=1, keepdims=True)
        known = sums[:, : len(X)]
        solver = np.linalg.pinv(known.swapaxes(1, 2) @ known, hermitian=True)
        slopes = solver @ (known.swapaxes(1, 2) @ targets[..., None])
        return signs, slopes[..., 0], (sums[:, len(X) :] @ slopes)[..., 0]

    def _select(
        self, X: np.ndarray, targets: np.ndarray, nuisance: np.ndarray | None
    ) -> sparse.csr_array:
        """The sign of each significant edge, as a sparse (target, edge) array."""
        basis = nuisance_basis(nuisance, len(X))
        least_r = critical_r(self.p_threshold, basis)
        edges = unit_residuals(X, basis)
        goals = unit_residuals(targets.T / np.maximum(targets.std(axis=1), 1e-300), basis).astype(
            X.dtype
        )
        batches = []
        for batch in pieces(len(targets), 2 * X.shape[1]):
            r = goals[:, batch].T @ edges
            cells = np.flatnonzero(_STRENGTHS[self.network](r) > least_r)
            signs = np.sign(r.ravel()[cells]).astype(np.int8)
            batches.append(sparse.csr_array((signs, np.divmod(cells, r.shape[1])), shape=r.shape))
        return sparse.csr_array(sparse.vstack(batches))


class CPM(RegressorFromLogits, SelectsEdges):
    """Regress a number on the summed strength of the edges that correlate with it.

    X is (sample, edge), and NaN stands for the training mean. With no edge selected, it predicts
    the training mean.

    Parameters
    ----------
    network : {"combined", "positive", "negative"}
        The edges to sum, by their correlation's sign. "combined" uses both sums as two predictors.
    p_threshold : float
        The two-sided p-value below which an edge is selected.

    Attributes
    ----------
    selected_ : ndarray of shape (edge,)
        1 in the positive network, -1 in the negative one, and otherwise 0.
    coef_ : ndarray of shape (1, edge)
    intercept_ : ndarray of shape (1,)
        The prediction is (X - mean_) @ coef_.T + intercept_.
    mean_ : ndarray of shape (edge,)

    Examples
    --------
    >>> import numpy as np
    >>> from mindprint import CPM
    >>> edges = np.random.default_rng(0).normal(size=(80, 6))
    >>> CPM(p_threshold=0.001).fit(edges, edges[:, 1] - edges[:, 4]).selected_.tolist()
    [0, 1, 0, 0, -1, 0]
    """

    def _fit(
        self, X: np.ndarray, test: np.ndarray, labels: np.ndarray, training: TrainingSet
    ) -> np.ndarray:
        targets = labels.astype(float)
        signs, slopes, predicted = self._regress(X, test, targets, training.nuisance)
        selected = signs[[0]].toarray()
        self.selected_ = selected[0]
        self.coef_ = _weights(selected, slopes[:1])
        self.intercept_ = targets[0].mean(keepdims=True)
        return np.asarray(predicted + targets.mean(axis=1, keepdims=True))[..., None]


class CPMClassifier(ClassifierFromLogits, SelectsEdges):
    """`CPM` of class indicators. Selection overfits, so probabilities come from inner folds.

    Of two classes, `selected_` is about the last. Of more, it has the sign of the sum over them.
    """

    def _fit(
        self, X: np.ndarray, test: np.ndarray, labels: np.ndarray, training: TrainingSet
    ) -> np.ndarray:
        self.classes_ = np.unique(labels[0])
        columns = indicators(labels, self.classes_)
        targets = columns.reshape(len(X), -1).T
        nuisance = training.nuisance
        held_out = np.empty_like(targets)
        # These folds ignore the labels, so that they serve the shuffles too.
        for out in inner_folds(training.groups):
            own = None if nuisance is None else nuisance[~out]
            held_out[:, out] = self._regress(X[~out], X[out], targets[:, ~out], own)[2]
        slope, offset = logit_map(held_out.T.reshape(columns.shape), labels, self.classes_)
        signs, slopes, predicted = self._regress(X, test, targets, nuisance)
        width = columns.shape[2]
        selected = signs[:width].toarray()
        self.selected_ = np.sign(selected.sum(axis=0))
        self.coef_ = (per_class(_weights(selected, slopes[:width]).T) @ slope[0]).T
        self.intercept_ = offset[0]
        scores = per_class(predicted.reshape(len(labels), width, len(test)).swapaxes(1, 2))
        return np.asarray(softmax(scores @ slope + offset[:, None], axis=-1))


def _weights(signs: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    return np.asarray(slopes[:, :1] * (signs > 0) + slopes[:, 1:] * (signs < 0))
