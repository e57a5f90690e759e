"""What the ridge models of many targets share: inner products, and the folds' factorisations."""

import hashlib
from collections.abc import Hashable
from functools import cached_property, partial
from typing import Any

import numpy as np

from mindprint.models.shared_columns import SharedColumns
from mindprint.runtime.allocation import memory_limit_bytes
from mindprint.runtime.caching import cached_across_targets, caches_across_targets, remembered

_MOST_ARRAYS = 4
_SPECTRA_BYTES = 2**27


def columns_of(X: np.ndarray, device: str) -> SharedColumns:
    if not caches_across_targets():
        return SharedColumns(X, device)
    # What is kept holds on to `X`, so no other array can take its id.
    return cached_across_targets(
        "columns", (id(X), device), lambda: _ReusedColumns(X, device), _MOST_ARRAYS
    )


class _ReusedColumns(SharedColumns):
    """Knows its rows by their content, since each target has its own choice of the people."""

    def __init__(self, X: np.ndarray, device: str) -> None:
        super().__init__(X, device)
        self._spectra: dict[Hashable, Any] = {}

    @cached_property
    def _digests(self) -> list[bytes]:
        return _digests(self.X)

    def _products(self) -> np.ndarray:
        """Taken from the largest such matrix so far, but for the rows that it lacks."""
        largest: dict[str, Any] = cached_across_targets(
            "products", (self.X.shape[1], self.X.dtype), dict
        )
        places = _places(self._digests, largest.get("digests", []))
        new = np.flatnonzero(places < 0)
        if 2 * len(new) > len(places):
            products = super()._products()
        else:
            products = largest["products"][np.ix_(places, places)]
            if len(new):
                rows = sum(self.algebra.product(part[new], part.T) for _, part in self._pieces())
                products[new] = rows
                products[:, new] = np.transpose(rows)
        if len(places) > len(largest.get("digests", [])):
            largest.update(digests=self._digests, products=products)
        return np.asarray(products)

    def spectrum(
        self, rows: np.ndarray, fill: np.ndarray, basis: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, float]:
        room = max(_SPECTRA_BYTES, memory_limit_bytes() // 32)
        most = max(1, room // (self.X.itemsize * len(rows) ** 2))
        compute = partial(super().spectrum, rows, fill, basis)
        return remembered(self._spectra, (rows.tobytes(), basis.tobytes()), compute, most)


def _digests(X: np.ndarray) -> list[bytes]:
    return [hashlib.sha256(np.ascontiguousarray(row).data).digest() for row in X]


def _places(digests: list[bytes], among: list[bytes]) -> np.ndarray:
    known = {digest: place for place, digest in enumerate(among)}
    return np.array([known.get(digest, -1) for digest in digests], dtype=int)
