"""Fitting any `Model`, and what it then gives."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import clone, is_classifier

from mindprint.errors import InputError
from mindprint.models.protocols import FitsWithInfo, HasLink, MayBeLinear, MayBeTrees, Model
from mindprint.models.training_set import FitsTogether, TrainingSet
from mindprint.models.trees import TreeSum


def model_outputs(model: Any, X: np.ndarray) -> np.ndarray:
    """(sample, class) probabilities, or (sample, 1) predicted numbers."""
    if is_classifier(model):
        return np.asarray(model.predict_proba(X), dtype=float)
    return outputs_from_logits(model, model_logits(model, X))


def outputs_from_logits(model: Any, logits: np.ndarray) -> np.ndarray:
    if isinstance(model, HasLink):
        return np.asarray(model.link_.inverse(logits[None])[0])
    return np.asarray(softmax(logits, axis=1)) if is_classifier(model) else logits


def as_scores(outputs: np.ndarray, least_probability: float = 1e-6) -> np.ndarray:
    """Predicted numbers as they are, and probabilities as centred logits."""
    if outputs.shape[1] == 1:
        return outputs
    logs = np.log(np.maximum(outputs, least_probability))
    return np.asarray(logs - logs.mean(axis=1, keepdims=True))


def model_logits(model: Model, X: np.ndarray) -> np.ndarray:
    return np.asarray(model.logits(X), dtype=float)


def linear_weights(model: Model) -> np.ndarray | None:
    return model.linear_weights() if isinstance(model, MayBeLinear) else None


def trees_of(model: Model) -> TreeSum | None:
    return model.trees() if isinstance(model, MayBeTrees) else None


def fit_keywords(estimator: Any, info: Mapping[str, Any]) -> dict[str, Any]:
    """The entries of `info` that the estimator asks to be fitted with."""
    wanted = estimator.fit_info if isinstance(estimator, FitsWithInfo) else ()
    return {name: info[name] for name in wanted if info.get(name) is not None}


def fit_each(
    estimator: Any, sets: Sequence[TrainingSet], infos: Sequence[Mapping[str, Any]]
) -> Iterator[Any]:
    """A fitted clone for each set. `infos` has what is known about each set's rows."""
    if isinstance(estimator, FitsTogether):
        yield from estimator.fit_together(sets)
        return
    for training, info in zip(sets, infos, strict=True):
        model = clone(estimator)
        try:
            model.fit(training.X[training.rows], training.y, **fit_keywords(model, info))
        except ValueError as error:  # How scikit-learn's estimators refuse data or options.
            raise InputError(
                f"{estimator!r} cannot be fitted to {len(training.rows)} samples: {error}"
            ) from error
        yield model
