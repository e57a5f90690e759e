"""Fitting copies of a pipeline, one for each training set."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import joblib
import numpy as np
from sklearn.base import clone

from mindprint.features.layout import Block, column_slices
from mindprint.models.outputs import fit_each, fit_keywords, outputs_from_logits
from mindprint.models.protocols import HasHeldOutLogits
from mindprint.models.training_set import FitsNulls, FitsTogether, Nulls, Refits, TrainingSet
from mindprint.pipeline.pipeline import Branch, Pipeline, side_by_side
from mindprint.runtime.caching import cached
from mindprint.samples.samples import SampleInfo, Samples


@dataclass(frozen=True, eq=False)
class FitRequest:
    """One fit to make: on rows `train` with targets `y`. Shuffles of `y` are scored on `test`."""

    train: np.ndarray
    y: np.ndarray
    test: np.ndarray | None = None
    shuffled: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class FittedPipeline:
    """A fitted pipeline with what its model was trained on, and any shuffles' test outputs.

    `held_out` has the training samples' outputs, where a fit leaves each out at no cost. A stack
    has its fitted `members`, and a member has the `refits` that the stack weighs.
    """

    pipeline: Pipeline
    training: TrainingSet
    null_outputs: np.ndarray | None = None
    held_out: np.ndarray | None = None
    members: tuple["FittedPipeline | None", ...] = ()
    refits: Refits | None = None


def fit_all(
    pipeline: Pipeline, samples: Samples, fits: Sequence[FitRequest]
) -> Iterator[FittedPipeline]:
    """Fit a copy of the pipeline for each fit, sharing work where the estimators can."""
    partial, sets, nulls = _up_to_the_model(pipeline, samples, fits)
    models: Any
    if isinstance(pipeline.model, FitsNulls):
        models = pipeline.model.fit_nulls(sets, nulls)
    else:
        infos = [vars(samples.info.take(fit.train)) for fit in fits]
        models = ((model, None) for model in fit_each(pipeline.model, sets, infos))
    for own, training, (model, null_outputs) in zip(partial, sets, models, strict=True):
        is_free = isinstance(model, HasHeldOutLogits) and pipeline.holds_out
        held_out = outputs_from_logits(model, model.held_out_) if is_free else None
        yield FittedPipeline(replace(own, model=model), training, null_outputs, held_out)


def fit_holding_out(
    pipeline: Pipeline, samples: Samples, fits: Sequence[FitRequest]
) -> Iterator[FittedPipeline]:
    """As `fit_all`, with `refits`, for a pipeline that `holds_out`."""
    partial, sets, nulls = _up_to_the_model(pipeline, samples, fits)
    models = pipeline.model.fit_held_out(sets, nulls)
    for own, training, (model, refits) in zip(partial, sets, models, strict=True):
        yield FittedPipeline(replace(own, model=model), training, refits=refits)


def _up_to_the_model(
    pipeline: Pipeline, samples: Samples, fits: Sequence[FitRequest]
) -> tuple[list[Pipeline], list[TrainingSet], Iterator[Nulls | None]]:
    """Per fit, the pipeline with all but its model fitted, and what that is to be fitted to.

    Nulls may copy a test side, so each is made only when its turn comes.
    """
    infos = [samples.info.take(fit.train) for fit in fits]
    if pipeline.passes_through(samples):
        branches = [pipeline.branches] * len(fits)
        inputs = [(samples.X, fit.train) for fit in fits]
    else:
        branches, arrays = _fit_branches(pipeline, samples, fits, infos)
        inputs = [(X, np.arange(len(X))) for X in arrays]
    sets = [
        TrainingSet(X, rows, fit.y, info.groups, pipeline.nuisance_design(info), info.event)
        for (X, rows), fit, info in zip(inputs, fits, infos, strict=True)
    ]
    partial = [replace(pipeline, branches=own, choose_regions=None) for own in branches]
    nulls = (_nulls(own, samples, fit) for own, fit in zip(partial, fits, strict=True))
    return partial, sets, nulls


def fit_features(pipeline: Pipeline, samples: Samples) -> tuple[Pipeline, np.ndarray]:
    """Fit the branches on all samples, with no target and no model, and give their features."""
    everyone = FitRequest(np.arange(len(samples)), np.zeros(len(samples)))
    (branches,), (features,) = _fit_branches(pipeline, samples, [everyone], [samples.info])
    return replace(pipeline, branches=branches), features


def _nulls(pipeline: Pipeline, samples: Samples, fit: FitRequest) -> Nulls | None:
    if fit.shuffled is None or fit.test is None:
        return None
    if pipeline.passes_through(samples):
        return Nulls(fit.shuffled, samples.X, fit.test)
    if not len(fit.test):  # In a stack, nobody on a test side may have this member's source.
        return Nulls(
            fit.shuffled, pipeline.features(pipeline.cleaned(samples.take(fit.train[:1])))[:0]
        )
    return Nulls(fit.shuffled, pipeline.features(pipeline.cleaned(samples.take(fit.test))))


def _fit_branches(
    pipeline: Pipeline, samples: Samples, fits: Sequence[FitRequest], infos: Sequence[SampleInfo]
) -> tuple[list[tuple[Branch, ...]], list[np.ndarray]]:
    """Per fit, its fitted branches and the model's training features."""
    choose = pipeline.choose_regions
    regions = [None if choose is None else choose(samples.take(fit.train), fit.y) for fit in fits]
    by_branch = [_fit_branch(one, samples, fits, infos, regions) for one in pipeline.branches]
    branches, outputs = zip(*by_branch, strict=True)
    features = [side_by_side(parts) for parts in zip(*outputs, strict=True)]
    return list(zip(*branches, strict=True)), features


def _fit_branch(
    branch: Branch,
    samples: Samples,
    fits: Sequence[FitRequest],
    infos: Sequence[SampleInfo],
    regions: Sequence[np.ndarray | None],
) -> tuple[list[Branch], list[np.ndarray]]:
    """Per fit, the fitted branch and its output for the training samples."""
    columns = column_slices(samples.layout)[branch.source]
    infos = [
        info if info.unshifted is None else replace(info, unshifted=info.unshifted[:, columns])
        for info in infos
    ]
    arrays = [samples.X[fit.train, columns] for fit in fits]
    references = [branch.reference] * len(fits)
    if branch.is_fixed:
        arrays = [branch.reference.transform(X) for X in arrays]
    elif branch.reference is not None:
        references, arrays = _fit_step(branch.reference, arrays, fits, infos)
    cleaning, arrays = _fit_steps(branch.cleaning, arrays, fits, infos)
    kept = [None if among is None else _columns_among(branch.cleaned, among) for among in regions]
    arrays = [X if keep is None else X[:, keep] for X, keep in zip(arrays, kept, strict=True)]
    steps, arrays = _fit_steps(branch.steps, arrays, fits, infos)
    fitted = [
        replace(branch, reference=references[i], cleaning=cleaning[i], kept=kept[i], steps=steps[i])
        for i in range(len(fits))
    ]
    return fitted, arrays


def _fit_steps(
    steps: Sequence[Any],
    arrays: list[np.ndarray],
    fits: Sequence[FitRequest],
    infos: Sequence[SampleInfo],
) -> tuple[list[tuple[Any, ...]], list[np.ndarray]]:
    fitted: list[tuple[Any, ...]] = [()] * len(fits)
    for step in steps:
        copies, arrays = _fit_step(step, arrays, fits, infos)
        fitted = [(*earlier, copy) for earlier, copy in zip(fitted, copies, strict=True)]
    return fitted, arrays


def _fit_step(
    step: Any, arrays: list[np.ndarray], fits: Sequence[FitRequest], infos: Sequence[SampleInfo]
) -> tuple[list[Any], list[np.ndarray]]:
    work = list(zip(arrays, fits, infos, strict=True))
    if isinstance(step, FitsTogether):
        sets = [TrainingSet(X, np.arange(len(X)), fit.y, info.groups) for X, fit, info in work]
        # Models that are compared on the same latents share one fit of their encoder.
        copies: list[Any] = cached(joblib.hash((step, sets)), lambda: list(step.fit_together(sets)))
        return copies, [copy.transform(X) for copy, X in zip(copies, arrays, strict=True)]
    copies = [clone(step) for _ in work]
    return copies, [
        fit_transform(copy, X, fit.y, info)
        for copy, (X, fit, info) in zip(copies, work, strict=True)
    ]


def _columns_among(block: Block, regions: np.ndarray) -> np.ndarray:
    first, second = block.ends()
    return np.flatnonzero(np.isin(first, regions) & np.isin(second, regions))


def fit_transform(step: Any, X: np.ndarray, y: np.ndarray | None, info: SampleInfo) -> np.ndarray:
    return np.asarray(step.fit_transform(X, y, **fit_keywords(step, vars(info))))
