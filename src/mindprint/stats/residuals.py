"""What a nuisance design leaves of columns that have gaps."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from mindprint.runtime.arrays import pieces


def complete_parts(X: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Rows and columns of blocks without gaps, which together hold every value of X."""
    missing = np.isnan(X)
    has_gaps = missing.any(axis=0)
    gappy = np.flatnonzero(has_gaps)
    patterns = pd.Series([one.tobytes() for one in np.packbits(missing[:, gappy], axis=0).T])
    alike = [gappy[places] for places in patterns.groupby(patterns).indices.values()]
    for columns in (np.flatnonzero(~has_gaps), *alike):
        rows = np.flatnonzero(~missing[:, columns[:1]].any(axis=1))
        if len(rows):
            yield from ((rows, columns[piece]) for piece in pieces(len(columns), len(rows)))


def without(basis: np.ndarray, X: np.ndarray) -> np.ndarray:
    """X less its projection on orthonormal columns."""
    return np.asarray(X - basis @ (basis.T @ X))


def residuals(X: np.ndarray, nuisance: np.ndarray, fitted: np.ndarray | None = None) -> np.ndarray:
    """Each column's residuals among the samples that have it, and zero in its gaps.

    Filling gaps first would turn the filled values into a function of the nuisance. `fitted`
    marks the samples that the slopes come from, where that is not all.
    """
    design = np.column_stack([np.ones(len(X)), nuisance])
    counted = design if fitted is None else design * fitted[:, None]
    left = np.zeros(X.shape, dtype=np.float32)
    for rows, columns in complete_parts(X):
        block = np.ix_(rows, columns)
        left[block] = X[block] - design[rows] @ (np.linalg.pinv(counted[rows], 1e-9) @ X[block])
    return left


def mean_over_columns(X: np.ndarray) -> np.ndarray:
    """Each row's mean, as if it lay as far from average in its gaps as it does elsewhere."""
    table = pd.DataFrame(X)
    typical = table.mean()
    return np.asarray((table - typical).mean(axis=1) + typical.mean())
