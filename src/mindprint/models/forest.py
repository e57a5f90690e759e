"""A decision tree or a random forest, grown by scikit-learn and then kept as plain arrays."""

from typing import Any, Self

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.ensemble import BaseEnsemble
from sklearn.utils.validation import validate_data

from mindprint.models.base import ClassifierFromProbabilities, RegressorFromLogits
from mindprint.models.classic import FittedBy
from mindprint.models.trees import Tree, TreeSum

# This many (tree, sample) pairs are walked at once, which stays in the processor's cache.
_WALKS = 2**15


def as_tree(grown: Any) -> Tree:
    """From the `tree_` of a scikit-learn tree."""
    return Tree(
        grown.children_left, grown.children_right, grown.feature, grown.threshold, grown.value[:, 0]
    )


def trees_in(fitted: Any) -> list[Tree]:
    """From a scikit-learn tree or forest."""
    members = fitted.estimators_ if isinstance(fitted, BaseEnsemble) else [fitted]
    return [as_tree(member.tree_) for member in members]


def mean_of(trees: list[Tree], gives_probabilities: bool) -> TreeSum:
    shares = [tree._replace(value=tree.value / len(trees)) for tree in trees]
    return TreeSum(shares, gives_probabilities)


class _Forest(FittedBy):
    """The fields of its `Tree`s lie end to end, and `sizes_` has each tree's number of nodes."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        trees = trees_in(clone(self.estimator).fit(X, y))
        self.n_features_in_ = X.shape[1]
        self.sizes_ = np.array([len(tree.left) for tree in trees])
        fields = map(np.concatenate, zip(*trees, strict=True))
        self.left_, self.right_, self.column_, self.threshold_, self.value_ = fields
        return self

    def trees(self) -> TreeSum:
        fields = (self.left_, self.right_, self.column_, self.threshold_, self.value_)
        parts = (np.split(field, np.cumsum(self.sizes_)[:-1]) for field in fields)
        return mean_of([Tree(*tree) for tree in zip(*parts, strict=True)], is_classifier(self))

    def check_loaded(self) -> None:
        if self.sizes_.min() < 1 or self.sizes_.sum() != len(self.left_):
            raise ValueError("the trees' sizes do not add up to their nodes")
        for tree in self.trees().trees:
            tree.check(self.n_features_in_)

    def _mean_leaf(self, X: np.ndarray) -> np.ndarray:
        """(sample, output). The thresholds were chosen between single-precision values."""
        X = validate_data(self, X, dtype=np.float32, order="C", reset=False)
        roots = np.cumsum(self.sizes_) - self.sizes_
        children = np.column_stack([self.left_, self.right_]) + roots.repeat(self.sizes_)[:, None]
        is_split = self.left_ >= 0
        step = max(1, _WALKS // len(roots))
        totals = []
        for start in range(0, len(X), step):
            part = X[start : start + step]
            nodes = roots.repeat(len(part))
            row_starts = np.tile(np.arange(len(part)) * X.shape[1], len(roots))
            walking = np.flatnonzero(is_split[nodes])
            at = nodes[walking]
            while len(walking):
                values = part.take(row_starts.take(walking) + self.column_.take(at))
                at = children.take(2 * at + (values > self.threshold_.take(at)))
                nodes[walking] = at
                goes_on = np.flatnonzero(is_split.take(at))
                walking = walking.take(goes_on)
                at = at.take(goes_on)
            leaves = self.value_.take(nodes, axis=0)
            totals.append(leaves.reshape(len(roots), len(part), -1).sum(axis=0))
        return np.asarray(np.concatenate(totals) / len(roots))


class ForestClassifier(ClassifierFromProbabilities, _Forest):
    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self._learn_classes(y)
        return super().fit(X, y)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self._mean_leaf(X)


class ForestRegressor(RegressorFromLogits, _Forest):
    def logits(self, X: np.ndarray) -> np.ndarray:
        return self._mean_leaf(X)
