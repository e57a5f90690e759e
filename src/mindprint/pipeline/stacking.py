"""Fitting a stack: each member, and then their weights, on held-out predictions."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from sklearn.base import is_classifier

from mindprint.models.combiner import Combiner
from mindprint.models.inner_folds import inner_folds
from mindprint.models.link import as_outputs
from mindprint.models.training_set import Refits, TrainingSet, with_shuffles
from mindprint.pipeline.fitting import FitRequest, FittedPipeline, fit_all, fit_holding_out
from mindprint.pipeline.pipeline import Pipeline
from mindprint.pipeline.stack import Stack, as_sources
from mindprint.samples.samples import Samples
from mindprint.samples.sources import LENT, SourceSamples

LEAST_UNITS = 6
_LEAST_PER_CLASS = 2


def fit_stack(
    stack: Stack, samples: Samples, fits: Sequence[FitRequest]
) -> Iterator[FittedPipeline]:
    """As `fit_all`. Every shuffle refits the members and their weights alike."""
    samples = as_sources(samples)
    is_classes = is_classifier(stack.parts[0].model)
    is_lent = np.array([part.layout[0].feature in LENT for part in samples.parts])
    by_member = [
        _fit_member(member, samples, source, fits) for source, member in enumerate(stack.parts)
    ]
    for fit, *members in zip(fits, *by_member, strict=True):
        labels = with_shuffles(fit.y, fit.shuffled)
        shape = (len(labels), len(members), fit.y.max() + 1 if is_classes else 1)
        found = [member and member.refits for member in members]
        held_out = _gathered([one and one.held_out for one in found], samples, fit.train, shape)
        combiner = (Combiner.of_classes if is_classes else Combiner.of_numbers)(held_out, labels)
        combiner = combiner.doubting(is_lent)
        null_outputs = None
        if fit.shuffled is not None and fit.test is not None:
            test = _gathered([one and one.test for one in found], samples, fit.test, shape)
            null_outputs = as_outputs(combiner.logits(test), combiner.link)[1:]
        fitted = replace(
            stack, model=combiner.first(), members=tuple(one and one.pipeline for one in members)
        )
        yield FittedPipeline(
            fitted,
            TrainingSet(samples.X, fit.train, fit.y, samples.info.groups[fit.train]),
            null_outputs,
            members=tuple(one and replace(one, refits=None) for one in members),
            held_out=fitted.combined(held_out[0]),
        )


def _gathered(
    logits: Sequence[np.ndarray | None],
    samples: SourceSamples,
    rows: np.ndarray,
    shape: tuple[int, int, int],
) -> np.ndarray:
    """(problem, row, source, output), from each member's (problem, row that has it, output)."""
    gathered = np.full((shape[0], len(rows), *shape[1:]), np.nan)
    for source, own in enumerate(logits):
        if own is not None and own.size:
            gathered[:, samples.within(source, rows)[0], source] = own
    return gathered


def _fit_member(
    member: Pipeline, samples: SourceSamples, source: int, fits: Sequence[FitRequest]
) -> Iterator[FittedPipeline | None]:
    """Fitted on those who have the source, or None where they are too few to learn from."""
    part = samples.parts[source]
    own = [_narrowed(fit, samples, source) for fit in fits]
    usable = [
        _can_learn(member, part.info.groups[narrow.train], narrow.y, fit.y)
        for narrow, fit in zip(own, fits, strict=True)
    ]
    wanted = [fit for fit, is_usable in zip(own, usable, strict=True) if is_usable]
    fitted = (fit_holding_out if member.holds_out else _with_inner_folds)(member, part, wanted)
    for is_usable in usable:
        yield next(fitted) if is_usable else None


def _narrowed(fit: FitRequest, samples: SourceSamples, source: int) -> FitRequest:
    has, train = samples.within(source, fit.train)
    if fit.shuffled is None or fit.test is None:
        return FitRequest(train, fit.y[has])
    return FitRequest(train, fit.y[has], samples.within(source, fit.test)[1], fit.shuffled[:, has])


def _can_learn(member: Pipeline, groups: np.ndarray, y: np.ndarray, everyone: np.ndarray) -> bool:
    if len(np.unique(groups)) < LEAST_UNITS:
        return False
    if not is_classifier(member.model):
        return bool(np.ptp(y) > 0)
    return all(len(np.unique(groups[y == k])) >= _LEAST_PER_CLASS for k in np.unique(everyone))


def _with_inner_folds(
    member: Pipeline, samples: Samples, fits: Sequence[FitRequest]
) -> Iterator[FittedPipeline]:
    for fit in fits:
        folds = inner_folds(samples.info.groups[fit.train], fit.y)
        inner = [FitRequest(fit.train[~out], fit.y[~out]) for out in folds]
        whole, *parts = fit_all(member, samples, [fit, *inner])
        logits = np.concatenate(
            [
                part.pipeline.logits(part.pipeline.cleaned(samples.take(fit.train[out])))
                for part, out in zip(parts, folds, strict=True)
            ]
        )
        held_out = logits[None, np.argsort(np.concatenate([*map(np.flatnonzero, folds)]))]
        yield replace(whole, refits=Refits(held_out, held_out[:, :0], None))
