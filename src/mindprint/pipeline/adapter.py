"""A user's scikit-learn estimator as a `Model`. Nothing else inspects foreign objects."""

from dataclasses import fields
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn import config_context
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from mindprint.errors import InputError
from mindprint.models.base import (
    LEAST_PROBABILITY,
    ClassifierFromLogits,
    RegressorFromLogits,
    split_margin,
)
from mindprint.models.forest import as_tree, mean_of, trees_in
from mindprint.models.protocols import Model
from mindprint.models.trees import TreeSum
from mindprint.samples.samples import SampleInfo

_MEANS_OF_TREES = (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)


def as_model(estimator: Any) -> Any:
    """An unfitted `Model`. mindprint's own estimators already are one."""
    has_methods = all(hasattr(estimator, name) for name in ("fit", "predict", "get_params"))
    if isinstance(estimator, type) or not has_methods:
        raise InputError(f"A model is a name or a scikit-learn estimator; got {estimator!r}.")
    if isinstance(estimator, Model):
        return clone(estimator)
    adapter = UserClassifier if is_classifier(estimator) else UserRegressor
    return adapter(clone(estimator))


class _UserEstimator(BaseEstimator):
    """`fitted_` is the fitted copy of `estimator` or, after a search, the best one found."""

    fit_info = tuple(field.name for field in fields(SampleInfo))

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: np.ndarray, y: np.ndarray, **info: Any) -> Self:
        fitted = clone(self.estimator)
        named = {name: value for name, value in info.items() if has_fit_parameter(fitted, name)}
        if "groups" in info and "groups" not in named and _has_use_for_groups(fitted):
            with config_context(enable_metadata_routing=True):
                for part in _parts(fitted):
                    if _fits_with_groups(part):
                        part.set_fit_request(groups=True)
                fitted.fit(X, y, groups=info["groups"], **named)
        else:
            fitted.fit(X, y, **named)
        self.fitted_ = getattr(fitted, "best_estimator_", fitted)
        return self

    def linear_weights(self) -> np.ndarray | None:
        """`coef_`, if the logits really follow it: under a link or a kernel, they do not."""
        if not hasattr(self.fitted_, "coef_"):
            return None
        weights = np.atleast_2d(self.fitted_.coef_)
        if is_classifier(self):
            weights = split_margin(weights, axis=0)
        # From the origin: steps that move each output by 3 either way, and one across all columns.
        steps = 3 * weights / np.maximum((weights**2).sum(axis=1, keepdims=True), 1e-30)
        across = np.ones(weights.shape[1]) / max(np.abs(weights).sum(), 1e-30)
        probes = np.vstack([0 * across, steps, -steps, across]).astype(float)
        logits = self.logits(probes)
        expected = probes @ weights.T
        if logits.shape != expected.shape:
            return None
        return weights if np.allclose(logits, logits[0] + expected, atol=1e-3) else None

    def trees(self) -> TreeSum | None:
        if type(self.fitted_) not in _MEANS_OF_TREES:
            return None
        return mean_of(trees_in(self.fitted_), is_classifier(self))

    def check_loaded(self) -> None:
        _check_trees(self.fitted_, 0)

    def __repr__(self) -> str:
        return repr(self.fitted_ if self.estimator is None else self.estimator)


class UserClassifier(ClassifierFromLogits, _UserEstimator):
    @property
    def classes_(self) -> np.ndarray:  # type: ignore[override]
        return np.asarray(self.fitted_.classes_)

    def logits(self, X: np.ndarray) -> np.ndarray:
        fitted = self.fitted_
        has_margins = hasattr(fitted, "decision_function")
        if hasattr(fitted, "predict_proba") and not (has_margins and hasattr(fitted, "coef_")):
            return np.asarray(np.log(np.maximum(fitted.predict_proba(X), LEAST_PROBABILITY)))
        if has_margins:
            return split_margin(fitted.decision_function(X).reshape(len(X), -1))
        is_predicted = fitted.predict(X)[:, None] == fitted.classes_
        return np.asarray(np.log(np.where(is_predicted, 1, LEAST_PROBABILITY)))

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        if hasattr(self.fitted_, "predict_proba"):
            return np.asarray(self.fitted_.predict_proba(X))
        return np.asarray(softmax(self.logits(X).astype(float), axis=1))


class UserRegressor(RegressorFromLogits, _UserEstimator):
    def logits(self, X: np.ndarray) -> np.ndarray:
        return np.reshape(self.fitted_.predict(X), (len(X), 1))


def _parts(estimator: Any) -> list[Any]:
    """The estimators, splitters and plain settings inside an estimator, at any depth."""
    return list(estimator.get_params(deep=True).values())


def _fits_with_groups(part: Any) -> bool:
    return isinstance(part, BaseEstimator) and has_fit_parameter(part, "groups")


def _has_use_for_groups(estimator: Any) -> bool:
    def splits_by_group(part: Any) -> bool:
        is_splitter = hasattr(part, "get_n_splits")
        return is_splitter and bool(get_routing_for_object(part).consumes("split", ["groups"]))

    return any(_fits_with_groups(part) or splits_by_group(part) for part in _parts(estimator))


def _check_trees(value: Any, n_columns: int) -> None:
    """scikit-learn walks its trees in compiled code, which trusts their indices."""
    if type(value).__name__ == "Tree":
        if value.node_count > value.capacity:
            raise ValueError("a tree points outside itself")
        as_tree(value).check(n_columns)
    elif isinstance(value, dict):
        _check_trees(list(value.values()), n_columns)
    elif isinstance(value, list | tuple) or getattr(value, "dtype", None) == np.dtype(object):
        for item in value:
            _check_trees(item, n_columns)
    elif hasattr(value, "get_params"):
        # A pipeline's later steps may be wider than its input; a forest's trees may not be.
        own = vars(value).get("n_features_in_", n_columns)
        is_tree = "tree_" in vars(value)
        _check_trees(vars(value), min(own, n_columns) if is_tree and n_columns else own)
