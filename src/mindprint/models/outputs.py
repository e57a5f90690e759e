"""Fitting any estimator, and what it then gives."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import clone, is_classifier

from mindprint.errors import InputError
from mindprint.models.training_set import FitsTogether, TrainingSet

_LEAST_PROBABILITY = 1e-3


def model_outputs(model: Any, X: np.ndarray) -> np.ndarray:
    if hasattr(model, "predict_proba"):
        return np.asarray(model.predict_proba(X), dtype=float)
    logits = model_logits(model, X)
    return np.asarray(softmax(logits, axis=1)) if is_classifier(model) else logits


def model_logits(model: Any, X: np.ndarray) -> np.ndarray:
    """(sample, class) logits of any scikit-learn classifier, or (sample, 1) for a regressor."""
    if hasattr(model, "logits"):
        return np.asarray(model.logits(X), dtype=float).reshape(len(X), -1)
    if not is_classifier(model):
        return np.asarray(model.predict(X), dtype=float).reshape(len(X), 1)
    if hasattr(model, "predict_proba") and not hasattr(model, "coef_"):
        return np.asarray(np.log(np.maximum(model.predict_proba(X), _LEAST_PROBABILITY)))
    if hasattr(model, "decision_function"):
        margin = model.decision_function(X)
        return np.asarray(np.column_stack([-margin, margin]) / 2 if margin.ndim == 1 else margin)
    return np.asarray(
        np.log(np.where(model.predict(X)[:, None] == model.classes_, 1, _LEAST_PROBABILITY))
    )


def linear_weights(model: Any) -> np.ndarray | None:
    """The (output, column) weights of `model_logits`, or None where that is not linear."""
    if hasattr(model, "linear_weights"):
        return model.linear_weights()
    if not hasattr(model, "coef_"):
        return None
    weights = np.atleast_2d(model.coef_)
    if not is_classifier(model) or len(weights) == len(model.classes_) != 3:
        return weights
    # Three rows may be a support vector machine's three pairs of classes.
    if len(weights) == 3:
        return None if hasattr(model, "support_") else weights
    return np.vstack([-weights, weights]) / 2 if len(weights) == 1 else None


def fit_each(
    estimator: Any, sets: Sequence[TrainingSet], sides: Sequence[Mapping[str, Any]]
) -> Iterator[Any]:
    if isinstance(estimator, FitsTogether):
        yield from estimator.fit_together(sets)
        return
    for training, side in zip(sets, sides, strict=True):
        model = clone(estimator)
        try:
            call_with(model.fit, side, training.X[training.rows], training.y)
        except ValueError as error:  # How scikit-learn's estimators refuse data or options.
            raise InputError(
                f"{estimator!r} cannot be fitted to {len(training.rows)} samples: {error}"
            ) from error
        yield model


@cache
def _parameters(function: Callable[..., Any]) -> frozenset[str]:
    return frozenset(inspect.signature(function).parameters)


def call_with(method: Any, side: Mapping[str, Any], *arguments: np.ndarray | None) -> Any:
    wanted = _parameters(getattr(method, "__func__", method))
    return method(*arguments, **{name: values for name, values in side.items() if name in wanted})
