"""Sums and products within independent units: people, or families."""

import numpy as np
from scipy.sparse import csr_array

_NO_RESIDUAL = 1e-8


class Units:
    """Samples of one unit may depend on each other in any way; those of two units do not."""

    def __init__(self, labels: np.ndarray) -> None:
        self.codes = np.unique(labels, return_inverse=True)[1]
        self.sizes = np.bincount(self.codes)
        order = np.argsort(self.codes, kind="stable")
        own_size = self.sizes[self.codes[order]]
        # One (unit, member) array of samples for each size, so that work runs in batches.
        self._members = [order[own_size == size].reshape(-1, size) for size in set(self.sizes)]

    def __len__(self) -> int:
        return len(self.sizes)

    def sums(self, weights: np.ndarray, X: np.ndarray) -> np.ndarray:
        """(sample, column) -> (unit, column), each sample times its weight."""
        places = (self.codes, np.arange(len(X)))
        return np.asarray(csr_array((weights.astype(X.dtype), places)) @ X)

    def products(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        """The entries of A @ B.T whose row and column are of one unit."""
        return np.concatenate([(A[own] @ B[own].swapaxes(1, 2)).ravel() for own in self._members])

    def block_matrix(self, entries: np.ndarray) -> csr_array:
        """The (sample, sample) matrix that has these entries, in the order of `products`."""
        rows = [np.repeat(own, own.shape[1]) for own in self._members]
        columns = [np.tile(own, own.shape[1]).ravel() for own in self._members]
        return csr_array((entries, (np.concatenate(rows), np.concatenate(columns))))

    def allowing_for_leverage(self, weights: np.ndarray, basis: np.ndarray) -> np.ndarray:
        """Weights that, on residuals from `basis`, give the variance that they have on errors.

        A fit shrinks each unit's residuals by I - H, its block of the residual maker, and this
        multiplies its weights by the inverse square root of that (Bell and McCaffrey 2002).
        """
        adjusted = weights.copy()
        for own in self._members:
            directions, lengths, _ = np.linalg.svd(basis[own], full_matrices=False)
            left = 1 - lengths**2
            growth = 1 / np.sqrt(np.where(left > _NO_RESIDUAL, left, np.inf)) - 1
            along = np.einsum("um,umd->ud", weights[own], directions)
            adjusted[own] += np.einsum("ud,umd->um", growth * along, directions)
        return adjusted
