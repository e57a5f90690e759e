"""Connectome-based predictive modelling (Shen et al. 2017)."""

from collections.abc import Iterator, Sequence
from typing import Literal, Self

import numpy as np
from scipy import sparse
from sklearn.base import clone

from mindprint.errors import InputError
from mindprint.features.scaling import column_means
from mindprint.models.base import LinearModel, RegressorFromLogits
from mindprint.models.training_set import Nulls, TrainingSet
from mindprint.runtime.arrays import pieces
from mindprint.stats.partial_correlation import critical_r, nuisance_basis, unit_residuals

# By network, how strongly a correlation counts toward selecting its edge.
_STRENGTHS: dict[str, np.ufunc] = {
    "combined": np.abs,
    "positive": np.positive,
    "negative": np.negative,
}


class CPM(RegressorFromLogits, LinearModel):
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

    def __init__(
        self,
        network: Literal["combined", "positive", "negative"] = "combined",
        p_threshold: float = 0.01,
    ) -> None:
        self.network = network
        self.p_threshold = p_threshold

    def fit(self, X: np.ndarray, y: np.ndarray, nuisance: np.ndarray | None = None) -> Self:
        """With a `nuisance` design, (sample, term), edges are selected by partial correlation."""
        training = self._training_set(X, y, None)
        self._fit(training.X, training.y, nuisance, None)
        return self

    def fit_nulls(
        self, sets: Sequence[TrainingSet], nulls: Sequence[Nulls | None]
    ) -> Iterator[tuple[Self, np.ndarray | None]]:
        for training, null in zip(sets, nulls, strict=True):
            model = clone(self)
            yield model, model._fit(training.X[training.rows], training.y, training.nuisance, null)

    def _fit(
        self, X: np.ndarray, y: np.ndarray, nuisance: np.ndarray | None, nulls: Nulls | None
    ) -> np.ndarray | None:
        if self.network not in _STRENGTHS:
            raise InputError(
                f"CPM's network is combined, positive or negative, not '{self.network}'."
            )
        n = len(X)
        self.n_features_in_ = X.shape[1]
        self.mean_ = column_means(X)
        targets = np.asarray(y[None] if nulls is None else np.vstack([y, nulls.y]), dtype=float)
        both = np.vstack([X, X[:0] if nulls is None else nulls.X_test])
        both -= self.mean_
        both[np.isnan(both)] = 0
        signs = self._select(both[:n], targets, nuisance)
        by_edge = np.ascontiguousarray(both.T)
        networks = [signs > 0, signs < 0]
        sums = np.stack(
            [network.astype(X.dtype) @ by_edge for network in networks], axis=-1
        ).astype(float)
        known = sums[:, :n]
        solver = np.linalg.pinv(known.swapaxes(1, 2) @ known, hermitian=True)
        slopes = solver @ (known.swapaxes(1, 2) @ targets[..., None])
        self.selected_ = signs[[0]].toarray()[0]
        positive, negative = slopes[0]
        self.coef_ = np.atleast_2d(
            positive * (self.selected_ > 0) + negative * (self.selected_ < 0)
        )
        self.intercept_ = targets[0].mean(keepdims=True)
        if nulls is None:
            return None
        return np.asarray(sums[1:, n:] @ slopes[1:] + targets[1:].mean(axis=1)[:, None, None])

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
