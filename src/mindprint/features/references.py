"""Connectivity described relative to the training people's mean."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from mindprint.features.connectivity import LOG_SHRINKAGE, matrix_function
from mindprint.features.layout import to_edges, to_matrices
from mindprint.features.scaling import FLOATS
from mindprint.runtime.arrays import pieces
from mindprint.runtime.workers import on_threads

_LEAST_EIGENVALUE = 1e-3


def _correlations(z_edges: np.ndarray) -> np.ndarray:
    return to_matrices(np.tanh(z_edges), fill=1)


class TangentSpace(TransformerMixin, BaseEstimator):
    """Edges of log(M^-1/2 C M^-1/2) (Varoquaux et al. 2010).

    C is a correlation matrix shrunk toward the identity, and M is its arithmetic training mean. X
    is (sample, edge), Fisher z without NaN, and the output has the same shape.

    Parameters
    ----------
    shrinkage : float
        The identity's share in C, from 0 to 1.

    Attributes
    ----------
    whitener_ : ndarray of shape (region, region)
        M^-1/2.
    least_eigenvalue_ : float
        Smaller eigenvalues are raised to this before the logarithm.

    Examples
    --------
    >>> import numpy as np
    >>> from mindprint import Connectivity, TangentSpace
    >>> scans = np.random.default_rng(0).normal(size=(20, 100, 5))
    >>> edges = Connectivity("fc").transform(scans)
    >>> TangentSpace().fit(edges[:15]).transform(edges[15:]).shape
    (5, 10)
    """

    def __init__(self, shrinkage: float = LOG_SHRINKAGE) -> None:
        self.shrinkage = shrinkage

    def fit(self, X: np.ndarray, y: object = None) -> Self:
        mean = np.tanh(validate_data(self, X, dtype=FLOATS)).mean(axis=0, dtype=float)
        reference = to_matrices((1 - self.shrinkage) * mean, fill=1)
        self.whitener_ = matrix_function(reference, lambda values: np.maximum(values, 1e-6) ** -0.5)
        self.least_eigenvalue_ = _LEAST_EIGENVALUE
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=FLOATS, reset=False)
        whitener = self.whitener_.astype(X.dtype)

        def tangents(rows: slice) -> np.ndarray:
            shrunk = to_matrices((1 - self.shrinkage) * np.tanh(X[rows]), fill=1)
            return to_edges(matrix_function(whitener @ shrunk @ whitener, self._logarithm))

        return np.concatenate(
            on_threads(tangents, list(pieces(len(X), 16 * X.shape[1])), "Tangent space")
        )

    def _logarithm(self, eigenvalues: np.ndarray) -> np.ndarray:
        return np.asarray(np.log(np.maximum(eigenvalues, self.least_eigenvalue_)))


class AlignedEigenvectors(TransformerMixin, BaseEstimator):
    """Each person's leading eigenvectors, rotated (Procrustes) onto the training template's.

    X is (sample, edge), Fisher z without NaN. The output is (sample, eigenvector x region), with
    each vector scaled by the root of its eigenvalue.

    Parameters
    ----------
    n_components : int
        The number of eigenvectors.

    Attributes
    ----------
    template_ : ndarray of shape (region, eigenvector)
        The scaled eigenvectors of the mean training matrix.
    explained_ : float
        Their share of its trace.

    Examples
    --------
    >>> import numpy as np
    >>> from mindprint import AlignedEigenvectors, Connectivity
    >>> scans = np.random.default_rng(0).normal(size=(20, 100, 5))
    >>> AlignedEigenvectors(3).fit_transform(Connectivity("fc").transform(scans)).shape
    (20, 15)
    """

    def __init__(self, n_components: int = 2) -> None:
        self.n_components = n_components

    def fit(self, X: np.ndarray, y: object = None) -> Self:
        template = self._loadings(_correlations(validate_data(self, X, dtype=FLOATS).mean(axis=0)))
        self.template_ = template * np.where(template.sum(axis=0) < 0, -1, 1)
        self.explained_ = float((template**2).sum() / len(template))
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=FLOATS, reset=False)
        parts = pieces(len(X), 8 * X.shape[1])
        loadings = np.concatenate([self._loadings(_correlations(X[rows])) for rows in parts])
        left, _, right = np.linalg.svd(loadings.swapaxes(1, 2) @ self.template_)
        return np.asarray((loadings @ left @ right).swapaxes(1, 2).reshape(len(X), -1), X.dtype)

    def _loadings(self, matrices: np.ndarray) -> np.ndarray:
        values, vectors = np.linalg.eigh(matrices)
        top = slice(-1, -self.n_components - 1, -1)
        return np.asarray(vectors[..., top] * np.sqrt(np.maximum(values[..., None, top], 0)))
