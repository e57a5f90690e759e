"""Exact interventional Shapley values of decision trees, against one baseline."""

from collections.abc import Iterable

import numpy as np
from scipy.special import beta

from mindprint.models.trees import Tree


def tree_shapley(
    trees: Iterable[Tree], X: np.ndarray, baseline: np.ndarray, contrast: np.ndarray
) -> np.ndarray:
    """(sample, column).

    A mixture of sample and baseline reaches a leaf only if each column on its path is taken from
    a side that passes its tests. With `a` columns that only the sample passes and `b` that only
    the baseline does, each of the former earns B(a, b + 1) of the leaf, and each of the latter
    loses B(a + 1, b).
    """
    values = np.zeros(X.size)
    X = X.astype(np.float32)
    baseline = baseline.astype(np.float32)
    for tree in trees:
        leaves, columns, low, high = _boxes(tree)
        own, base = (
            (low < side[..., columns]) & (side[..., columns] <= high) for side in (X, baseline)
        )
        samples, reached = np.nonzero((own | base).all(axis=2))
        needed = (own & ~base)[samples, reached]
        barred = (base & ~own)[samples, reached]
        a = needed.sum(axis=1, keepdims=True)
        b = barred.sum(axis=1, keepdims=True)
        shares = needed * beta(np.maximum(a, 1), b + 1) - barred * beta(a + 1, np.maximum(b, 1))
        worth = (tree.value[leaves[reached]] * contrast[samples]).sum(axis=1, keepdims=True)
        np.add.at(values, samples[:, None] * X.shape[1] + columns[reached], shares * worth)
    return values.reshape(X.shape)


def _boxes(tree: Tree) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The leaves, and for each the columns on its path with their bounds, padded to one length."""
    anywhere = (-np.inf, np.inf)
    boxes: dict[int, dict[int, tuple[float, float]]] = {}
    pending: list[tuple[int, dict[int, tuple[float, float]]]] = [(0, {})]
    while pending:
        node, box = pending.pop()
        if tree.left[node] < 0:
            boxes[node] = box
            continue
        column = int(tree.column[node])
        cut = float(tree.threshold[node])
        low, high = box.get(column, anywhere)
        pending.append((tree.left[node], box | {column: (low, min(high, cut))}))
        pending.append((tree.right[node], box | {column: (max(low, cut), high)}))
    depth = max(1, *map(len, boxes.values()))
    table = np.array(
        [
            [(c, *b) for c, b in box.items()] + [(0, *anywhere)] * (depth - len(box))
            for box in boxes.values()
        ]
    )
    return np.array(list(boxes)), table[..., 0].astype(int), table[..., 1], table[..., 2]
