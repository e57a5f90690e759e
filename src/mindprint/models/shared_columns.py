"""The products of a feature array that ridge regression needs, with each fold's gaps filled."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import sparse

from mindprint.features.scaling import centred_on
from mindprint.models.algebra import algebra_on
from mindprint.runtime.arrays import pieces

# An array with gaps is copied once if it is this small, and otherwise streamed.
_MOST_COPIED_CELLS = 2**26
_STREAMED_COLUMNS = 4096


class SharedColumns:
    """A (sample, column) array with gaps. Folds share its Gram matrix, and fill gaps their way."""

    def __init__(self, X: np.ndarray, device: str = "cpu") -> None:
        self.X = X
        self.algebra = algebra_on(device)
        gappy = np.flatnonzero(np.isnan(X.sum(axis=1)))
        cells = [np.flatnonzero(np.isnan(X[row])) for row in gappy]
        rows = np.repeat(gappy, [len(columns) for columns in cells])
        columns = np.concatenate([*cells, np.empty(0, dtype=int)])
        self.gaps = sparse.csr_array((np.ones(len(rows), X.dtype), (rows, columns)), shape=X.shape)
        self._gram: np.ndarray | None = None

    @cached_property
    def _zeroed(self) -> np.ndarray:
        # Column-major, so that the few columns in a gap are quick to gather.
        zeroed = np.array(self.X, order="F")
        zeroed[self.gaps.nonzero()] = 0
        return zeroed

    def _pieces(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Runs of columns, with zero in the gaps."""
        if not self.gaps.nnz:
            yield slice(None), self.X
        elif self.X.size <= _MOST_COPIED_CELLS:
            yield slice(None), self._zeroed
        else:
            gaps = self.gaps.tocsc()
            for start in range(0, self.X.shape[1], _STREAMED_COLUMNS):
                columns = slice(start, start + _STREAMED_COLUMNS)
                part = np.array(self.X[:, columns])
                part[gaps[:, columns].nonzero()] = 0
                yield columns, part

    def centred(self, rows: np.ndarray, mean: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """Runs of `rows`, less the mean, with zero in the gaps."""
        for run in pieces(len(rows), self.X.shape[1] // 4):
            part = np.asarray(self.X[rows[run]])
            yield run, centred_on(part, mean, out=part)

    def combine(self, rows: np.ndarray, weights: np.ndarray, fill: np.ndarray | None) -> np.ndarray:
        """`weights` (k, row) times the rows, with `fill` (or zero) in the gaps."""
        spread = np.zeros((len(weights), len(self.X)), dtype=self.X.dtype)
        spread[:, rows] = weights
        total = np.hstack([self.algebra.product(spread, part) for _, part in self._pieces()])
        return total if fill is None else np.asarray(total + (spread @ self.gaps) * fill)

    def mean(self, rows: np.ndarray) -> np.ndarray:
        seen = len(rows) - self.gaps[rows].sum(axis=0)
        total = self.combine(rows, np.ones((1, len(rows))), None)[0]
        return np.asarray(total / np.maximum(seen, 1), dtype=self.X.dtype)

    def _products(self) -> np.ndarray:
        return np.asarray(sum(self.algebra.product(part, part.T) for _, part in self._pieces()))

    def gram(self, rows: np.ndarray, fill: np.ndarray) -> np.ndarray:
        if self._gram is None:
            self._gram = self._products()
        gram = self._gram[np.ix_(rows, rows)]
        if self.gaps.nnz:
            filled = sparse.csr_array(self.gaps[rows].multiply(fill))
            gappy = np.flatnonzero(np.diff(filled.indptr))
            filled = filled[gappy]
            products = (_sparse_products(filled[:, own], part) for own, part in self._pieces())
            cross = np.asarray(sum(products))[:, rows]
            cross[:, gappy] += (filled @ filled.T).toarray() / 2
            gram[gappy] += cross
            gram[:, gappy] += cross.T
        return gram

    def spectrum(
        self, rows: np.ndarray, fill: np.ndarray, basis: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """Eigenvalues, eigenvectors and mean diagonal of the Gram matrix, less the basis."""
        gram = self.gram(rows, fill)
        rounding = float(np.finfo(gram.dtype).eps)
        gram = gram.astype(float)
        scale = project_out(gram, basis, rounding)
        # Pushed below zero, the basis's directions come first, and can be dropped.
        gram -= scale * basis @ basis.T
        # SciPy's would keep single precision, but its threads and NumPy's slow each other.
        values, vectors = np.linalg.eigh(gram)
        kept = slice(basis.shape[1], None)
        return np.maximum(values[kept], 0), vectors[:, kept].astype(self.X.dtype), scale

    def kernel(self, others: np.ndarray, rows: np.ndarray, fill: np.ndarray) -> np.ndarray:
        """Inner products (other, row) with other samples, which are centred on `fill`."""
        others = centred_on(others, fill)
        known = sum(self.algebra.product(others[:, own], part.T) for own, part in self._pieces())
        filled = _sparse_products(sparse.csr_array(self.gaps.multiply(fill)), others)
        return np.asarray(known + filled.T)[:, rows]

    def kernel_within(self, others: np.ndarray, rows: np.ndarray, fill: np.ndarray) -> np.ndarray:
        """As `kernel`, for other rows of `X`, from the Gram matrix."""
        gram = self.gram(np.concatenate([rows, others]), fill)[:, : len(rows)]
        centred = gram[len(rows) :] - gram[: len(rows)].mean(axis=0, dtype=float)
        return np.asarray(centred, dtype=gram.dtype)


class KernelColumns(SharedColumns):
    """`X` is already a kernel, among all the training rows. A model weighs its columns."""

    def mean(self, rows: np.ndarray) -> np.ndarray:
        return np.asarray(self.X.mean(axis=0))

    def combine(self, rows: np.ndarray, weights: np.ndarray, fill: np.ndarray | None) -> np.ndarray:
        return weights

    def gram(self, rows: np.ndarray, fill: np.ndarray) -> np.ndarray:
        return self.X.copy()

    def kernel(self, others: np.ndarray, rows: np.ndarray, fill: np.ndarray) -> np.ndarray:
        return centred_on(others, fill)


def project_out(gram: np.ndarray, basis: np.ndarray, rounding: float) -> float:
    """Remove the basis from both sides, in place, and return the mean diagonal that is left."""
    size = float(np.trace(gram)) / len(gram)
    gram -= basis @ (basis.T @ gram)
    gram -= (gram @ basis) @ basis.T
    scale = float(np.trace(gram)) / len(gram)
    if scale > 30 * rounding * size:
        return scale
    gram[:] = 0
    return size or 1.0


def _sparse_products(few: sparse.csr_array, dense: np.ndarray) -> np.ndarray:
    """few @ dense.T, without transposing the columns that `few` does not touch."""
    if dense.flags.f_contiguous:
        return np.asarray(few @ dense.T)
    touched = np.unique(few.indices)
    return np.asarray(few[:, touched] @ dense[:, touched].T)
