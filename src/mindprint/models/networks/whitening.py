"""Coordinates in which a dense first layer learns quickly.

Connectivity varies most in ways that say little, such as its overall strength. Gradient descent
learns those directions first, and has fitted the noise before it reaches the weaker ones. In
coordinates that damp the strong directions, its first step points where ridge regression does.
They are a linear function of the columns, so the trained layer can be rewritten on the columns.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

# Directions are damped once they vary more than this many rows' share of the total variance.
_SHRINKAGE = 4.0
# Adam moves every weight by about the learning rate, so the inputs' size sets the layer's pace.
TOTAL_VARIANCE = 100.0
_MOST_DECOMPOSED = 4000


@dataclass(frozen=True, eq=False)
class Whitening:
    """Coordinates `X @ mixing`, or `X @ X.T @ mixing` if `is_dual`, for centred training rows X.

    The dual form serves where columns outnumber rows: a layer's weights then lie in the span of
    the rows, which needs far fewer numbers. A scalar `mixing` only scales the columns.
    """

    mixing: np.ndarray
    is_dual: bool

    @classmethod
    def of(cls, X: np.ndarray) -> tuple[Self, np.ndarray]:
        """The whitening of centred rows, and their coordinates."""
        if min(X.shape) > _MOST_DECOMPOSED:
            scale = np.sqrt(TOTAL_VARIANCE / X.shape[1], dtype=np.float32)
            return cls(scale, is_dual=False), X * scale
        is_dual = X.shape[1] > len(X)
        products = X @ X.T if is_dual else X.T @ X
        variances, axes = np.linalg.eigh(products.astype(np.float64) / len(X))
        # Rounding leaves a trace of the directions in which the rows do not vary.
        varies = variances > max(1e-6 * variances[-1], 0)
        variances = variances[varies]
        axes = axes[:, varies]
        gains = (variances + _SHRINKAGE * variances.sum() / len(X)) ** -0.5
        gains *= np.sqrt(TOTAL_VARIANCE / (variances @ gains**2 or 1.0))
        if is_dual:
            gains /= np.sqrt(len(X) * variances)
        # Turning back from the axes spreads each direction over all coordinates. Along the axes
        # themselves, Adam's scaling of each weight would undo the shrinkage.
        mixing = (axes * gains) @ axes.T
        coordinates = (products if is_dual else X) @ mixing
        return cls(mixing.astype(np.float32), is_dual), coordinates.astype(np.float32)

    def on_columns(self, weight: np.ndarray, X: np.ndarray) -> np.ndarray:
        """Weights of the coordinates, (coordinate, unit), as (column, unit)."""
        mixed = np.dot(self.mixing, weight)
        return np.asarray(X.T @ mixed if self.is_dual else mixed)
