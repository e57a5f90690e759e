"""Everything that learns from more than one person, fitted as one thing on a training set."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import joblib
import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import clone, is_classifier

from mindprint.errors import InputError
from mindprint.features.covariates import design_matrix
from mindprint.features.layout import Block, Layout, column_slices
from mindprint.models.training_set import FitsNulls, FitsTogether, Nulls, TrainingSet
from mindprint.runtime.caching import cached
from mindprint.samples.samples import Samples, Side, take_side

_LEAST_PROBABILITY = 1e-3


@dataclass(frozen=True, eq=False)
class Branch:
    """One feature of one parcellation, on its way from block `source` of the samples to a model.

    `reference` (ISFC) and the column-wise `cleaning` steps give the features that explanations
    name, laid out as `named`. `kept` then picks the dominant regions' columns, and `steps` lead
    to `output`. A reference that `is_fixed` was fitted on people outside the analysis.
    """

    source: int
    named: Block
    output: Block
    steps: tuple[Any, ...] = ()
    cleaning: tuple[Any, ...] = ()
    reference: Any = None
    is_fixed: bool = False
    kept: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Pipeline:
    """Branches side by side, then a model. `fit_all` returns fitted copies.

    `nuisance` names the side table whose design the model must know about. `choose_regions`
    picks the regions to keep from the training samples and their targets.
    """

    branches: tuple[Branch, ...]
    model: Any
    nuisance: str | None = None
    choose_regions: Callable[[Samples, np.ndarray], np.ndarray] | None = None

    @property
    def layout(self) -> Layout:
        """What the columns of `named` are."""
        return tuple(branch.named for branch in self.branches)

    def passes_through(self, samples: Samples) -> bool:
        """Whether the model takes `samples.X` as it is, the same for every fold."""
        plain = not any(b.steps or b.cleaning or b.reference for b in self.branches)
        sources = [branch.source for branch in self.branches]
        return plain and self.choose_regions is None and sources == list(range(len(samples.layout)))

    def named(self, samples: Samples) -> np.ndarray:
        slices, parts = column_slices(samples.layout), []
        for branch in self.branches:
            part = samples.X[:, slices[branch.source]]
            for step in filter(None, (branch.reference, *branch.cleaning)):
                part = _call(step.transform, samples.side, part)
            parts.append(part)
        return samples.X if self.passes_through(samples) else _side_by_side(parts)

    def features(self, named: np.ndarray) -> np.ndarray:
        """What the model sees."""
        if not any(branch.steps or branch.kept is not None for branch in self.branches):
            return named
        parts = []
        for branch, columns in zip(self.branches, column_slices(self.layout), strict=True):
            part = named[:, columns] if branch.kept is None else named[:, columns][:, branch.kept]
            for step in branch.steps:
                part = step.transform(part)
            parts.append(part)
        return _side_by_side(parts)

    def logits(self, named: np.ndarray) -> np.ndarray:
        return model_logits(self.model, self.features(named))

    def outputs(self, samples: Samples) -> np.ndarray:
        """(sample, class) probabilities, or (sample, 1) predicted numbers."""
        return model_outputs(self.model, self.features(self.named(samples)))

    def nuisance_design(self, side: Side) -> np.ndarray | None:
        if self.nuisance is None:
            return None
        return design_matrix(pd.DataFrame(side[self.nuisance]).rename(columns=str))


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


@dataclass(frozen=True, eq=False)
class Fit:
    """One fit to make: on rows `train` with targets `y`. Shuffles of `y` are scored on `test`."""

    train: np.ndarray
    y: np.ndarray
    test: np.ndarray | None = None
    shuffled: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Fitted:
    """A fitted pipeline with what its model was trained on, and any shuffles' test outputs."""

    pipeline: Pipeline
    training: TrainingSet
    null_outputs: np.ndarray | None = None


def fit_all(pipeline: Pipeline, samples: Samples, fits: Sequence[Fit]) -> Iterator[Fitted]:
    """Fit a copy of the pipeline for each fit, sharing work where the estimators can."""
    sides = [take_side(samples.side, fit.train) for fit in fits]
    if pipeline.passes_through(samples):
        branches = [pipeline.branches] * len(fits)
        inputs = [(samples.X, fit.train) for fit in fits]
    else:
        branches, arrays = _fit_branches(pipeline, samples, fits, sides)
        inputs = [(X, np.arange(len(X))) for X in arrays]
    sets = [
        TrainingSet(X, rows, fit.y, side["groups"], pipeline.nuisance_design(side))
        for (X, rows), fit, side in zip(inputs, fits, sides, strict=True)
    ]
    partial = [replace(pipeline, branches=own, choose_regions=None) for own in branches]
    models: Any
    if isinstance(pipeline.model, FitsNulls):
        nulls = [_nulls(own, samples, fit) for own, fit in zip(partial, fits, strict=True)]
        models = pipeline.model.fit_nulls(sets, nulls)
    else:
        models = ((model, None) for model in fit_each(pipeline.model, sets, sides))
    for own, training, (model, null_outputs) in zip(partial, sets, models, strict=True):
        yield Fitted(replace(own, model=model), training, null_outputs)


def fit_each(estimator: Any, sets: Sequence[TrainingSet], sides: Sequence[Side]) -> Iterator[Any]:
    if isinstance(estimator, FitsTogether):
        yield from estimator.fit_together(sets)
        return
    for training, side in zip(sets, sides, strict=True):
        model = clone(estimator)
        try:
            _call(model.fit, side, training.X[training.rows], training.y)
        except ValueError as error:  # How scikit-learn's estimators refuse data or options.
            raise InputError(
                f"{estimator!r} cannot be fitted to {len(training.rows)} samples: {error}"
            ) from error
        yield model


def _nulls(pipeline: Pipeline, samples: Samples, fit: Fit) -> Nulls | None:
    if fit.shuffled is None or fit.test is None:
        return None
    return Nulls(fit.shuffled, pipeline.features(pipeline.named(samples.take(fit.test))))


def _fit_branches(
    pipeline: Pipeline, samples: Samples, fits: Sequence[Fit], sides: Sequence[Side]
) -> tuple[list[tuple[Branch, ...]], list[np.ndarray]]:
    """Per fit, its fitted branches and the model's training features."""
    choose = pipeline.choose_regions
    regions = [None if choose is None else choose(samples.take(fit.train), fit.y) for fit in fits]
    slices = column_slices(samples.layout)
    fitted, outputs = [], []
    for branch in pipeline.branches:
        columns = slices[branch.source]
        own = [
            {**side, "unshifted": side["unshifted"][:, columns]} if "unshifted" in side else side
            for side in sides
        ]
        arrays = [samples.X[fit.train, columns] for fit in fits]
        references = [branch.reference] * len(fits)
        if branch.is_fixed:
            arrays = [branch.reference.transform(X) for X in arrays]
        elif branch.reference is not None:
            references, arrays = _fit_step(branch.reference, arrays, fits, own)
        cleaning, arrays = _fit_steps(branch.cleaning, arrays, fits, own)
        kept = [None if among is None else _columns_among(branch.named, among) for among in regions]
        arrays = [X if keep is None else X[:, keep] for X, keep in zip(arrays, kept, strict=True)]
        steps, arrays = _fit_steps(branch.steps, arrays, fits, own)
        fitted.append(
            [
                replace(
                    branch,
                    reference=references[i],
                    cleaning=cleaning[i],
                    kept=kept[i],
                    steps=steps[i],
                )
                for i in range(len(fits))
            ]
        )
        outputs.append(arrays)
    return list(zip(*fitted, strict=True)), [
        _side_by_side(parts) for parts in zip(*outputs, strict=True)
    ]


def _fit_steps(
    steps: Sequence[Any], arrays: list[np.ndarray], fits: Sequence[Fit], sides: Sequence[Side]
) -> tuple[list[tuple[Any, ...]], list[np.ndarray]]:
    fitted: list[tuple[Any, ...]] = [()] * len(fits)
    for step in steps:
        copies, arrays = _fit_step(step, arrays, fits, sides)
        fitted = [(*earlier, copy) for earlier, copy in zip(fitted, copies, strict=True)]
    return fitted, arrays


def _fit_step(
    step: Any, arrays: list[np.ndarray], fits: Sequence[Fit], sides: Sequence[Side]
) -> tuple[list[Any], list[np.ndarray]]:
    work = list(zip(arrays, fits, sides, strict=True))
    if isinstance(step, FitsTogether):
        sets = [TrainingSet(X, np.arange(len(X)), fit.y, side["groups"]) for X, fit, side in work]
        # Models that are compared on the same latents share one fit of their encoder.
        copies: list[Any] = cached(joblib.hash((step, sets)), lambda: list(step.fit_together(sets)))
        return copies, [copy.transform(X) for copy, X in zip(copies, arrays, strict=True)]
    copies = [clone(step) for _ in work]
    return copies, [
        _call(copy.fit_transform, side, X, fit.y)
        for copy, (X, fit, side) in zip(copies, work, strict=True)
    ]


def _columns_among(block: Block, regions: np.ndarray) -> np.ndarray:
    first, second = block.ends()
    return np.flatnonzero(np.isin(first, regions) & np.isin(second, regions))


def _side_by_side(parts: Any) -> np.ndarray:
    arrays = list(parts)
    return np.asarray(arrays[0] if len(arrays) == 1 else np.hstack(arrays))


@cache
def _parameters(function: Callable[..., Any]) -> frozenset[str]:
    return frozenset(inspect.signature(function).parameters)


def _call(method: Any, side: Side, *arguments: np.ndarray) -> Any:
    wanted = _parameters(getattr(method, "__func__", method))
    return method(*arguments, **{name: values for name, values in side.items() if name in wanted})
