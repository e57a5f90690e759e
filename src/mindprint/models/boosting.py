"""Gradient-boosted trees, kept in XGBoost's own portable format."""

import json
from functools import lru_cache
from typing import Any, Self

import numpy as np
import xgboost
from sklearn.base import BaseEstimator, is_classifier

from mindprint.models.base import ClassifierFromLogits, RegressorFromLogits, split_margin
from mindprint.models.trees import Tree, TreeSum

_COLUMNS_PER_TREE = 300


@lru_cache(maxsize=4)
def _booster(saved: bytes) -> xgboost.Booster:
    return xgboost.Booster(model_file=bytearray(saved))


class _Boosted(BaseEstimator):
    def __init__(
        self, rounds: int = 150, depth: int = 3, learning_rate: float = 0.05, random_state: int = 0
    ) -> None:
        self.rounds = rounds
        self.depth = depth
        self.learning_rate = learning_rate
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        parameters: dict[str, Any] = {
            "max_depth": self.depth,
            "eta": self.learning_rate,
            "subsample": 0.8,
            "colsample_bytree": min(0.8, max(_COLUMNS_PER_TREE / X.shape[1], 0.02)),
            "max_bin": 32,
            "seed": self.random_state,
            "nthread": 1,
        }
        if is_classifier(self):
            self.classes_, y = np.unique(y, return_inverse=True)
            many = {"objective": "multi:softprob", "num_class": len(self.classes_)}
            parameters |= many if len(self.classes_) > 2 else {"objective": "binary:logistic"}
        booster = xgboost.train(parameters, xgboost.DMatrix(X, y), self.rounds)
        self.booster_ = np.frombuffer(booster.save_raw("ubj"), dtype=np.uint8)
        return self

    def logits(self, X: np.ndarray) -> np.ndarray:
        margins = _booster(self.booster_.tobytes()).inplace_predict(X, predict_type="margin")
        return self._per_class(np.reshape(margins, (len(X), -1)))

    def trees(self) -> TreeSum:
        saved = json.loads(_booster(self.booster_.tobytes()).save_raw("json"))
        model = saved["learner"]["gradient_booster"]["model"]
        outputs = np.arange(max(model["tree_info"]) + 1)
        trees = []
        for tree, output in zip(model["trees"], model["tree_info"], strict=True):
            # A leaf keeps its value where a branch keeps its threshold, and branches test "<".
            numbers = np.array(tree["split_conditions"], dtype=np.float32)
            trees.append(
                Tree(
                    left=np.array(tree["left_children"]),
                    right=np.array(tree["right_children"]),
                    column=np.array(tree["split_indices"]),
                    threshold=np.nextafter(numbers, -np.inf),
                    value=self._per_class(np.outer(numbers, outputs == output)),
                )
            )
        return TreeSum(trees)

    def check_loaded(self) -> None:
        n_columns = _booster(self.booster_.tobytes()).num_features()
        for tree in self.trees().trees:
            tree.check(n_columns)

    def _per_class(self, margins: np.ndarray) -> np.ndarray:
        return split_margin(margins) if is_classifier(self) else margins


class BoostedClassifier(ClassifierFromLogits, _Boosted):
    """XGBoost with shallow trees and a slow learning rate, as small cohorts need."""


class BoostedRegressor(RegressorFromLogits, _Boosted):
    """XGBoost with shallow trees and a slow learning rate, as small cohorts need."""
