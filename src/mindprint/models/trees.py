"""Decision trees as arrays, whichever library grew them."""

from typing import NamedTuple

import numpy as np


class Tree(NamedTuple):
    """Per node: children (-1 at a leaf), the test "column <= threshold", and a leaf's outputs."""

    left: np.ndarray
    right: np.ndarray
    column: np.ndarray
    threshold: np.ndarray
    value: np.ndarray

    def check(self, n_columns: int) -> None:
        """Every walk must end at a leaf, and read only nodes and columns that exist."""
        splits = np.flatnonzero(self.left != -1)
        children = np.array([self.left[splits], self.right[splits]])
        columns = self.column[splits]
        leads_on = ((children > splits) & (children < len(self.left))).all()
        if not (len(self.left) and leads_on and ((columns >= 0) & (columns < n_columns)).all()):
            raise ValueError("a tree points outside itself")


class TreeSum(NamedTuple):
    """Trees that add up to a model's logits, but for a constant, or else to its probabilities."""

    trees: list[Tree]
    gives_probabilities: bool = False
