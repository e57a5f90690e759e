"""Splits within a training set, for the models that have no exact leave-one-out."""

import numpy as np

_COUNT = 3


def inner_folds(groups: np.ndarray, y: np.ndarray | None = None) -> list[np.ndarray]:
    """Each fold's mask of held-out rows. Groups stay whole, and are dealt out in order of `y`."""
    first_rows, codes = np.unique(groups, return_index=True, return_inverse=True)[1:]
    order = np.argsort(first_rows if y is None else y[first_rows], kind="stable")
    part = np.argsort(order)[codes] % _COUNT
    return [part == k for k in np.unique(part)]
