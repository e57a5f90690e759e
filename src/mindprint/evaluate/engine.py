"""The one cross-validation engine. Every model's every score passes through it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from math import ceil
from typing import Any, Generic, TypeVar

import numpy as np

from mindprint.errors import InputError, listing
from mindprint.evaluate.held_out import HeldOut
from mindprint.evaluate.splits import Fold
from mindprint.evaluate.targets import Target
from mindprint.models.training_set import FitsTogether
from mindprint.pipeline.fitting import FitRequest, FittedPipeline, fit_all
from mindprint.pipeline.pipeline import Pipeline
from mindprint.pipeline.stack import Stack
from mindprint.pipeline.stacking import fit_stack
from mindprint.runtime.arrays import pieces
from mindprint.runtime.limits import require_memory
from mindprint.runtime.progress import track
from mindprint.runtime.workers import parallel_map, worker_count
from mindprint.samples.samples import Samples

MIN_TRAINING_SAMPLES = 4
_MOST_STACKED_FOLDS = 25
_STACKED_BYTES = 3e8
_COPIES_PER_FOLD = 4

T = TypeVar("T")
Look = Callable[[FittedPipeline, Samples, Fold], T]


@dataclass(frozen=True, eq=False)
class Inspector(Generic[T]):
    """Looks at each fitted fold while it is still in memory, and keeps what it `found`."""

    look: Look[T]
    every_repeat: bool = False
    found: list[T] = field(default_factory=list)


def cross_validate(
    pipeline: Pipeline,
    samples: Samples,
    target: Target,
    folds: Sequence[Fold],
    *,
    label: str = "Cross-validating",
    shuffles: np.ndarray | None = None,
    inspectors: Sequence[Inspector[Any]] = (),
) -> HeldOut:
    """Fit on each fold's training side and predict its test side.

    `shuffles` (permutation, sample) reorder the target, and each gets a complete refit.
    """
    for fold in folds:
        _check(fold, samples, target)
    at_once = shuffles if pipeline.refits_shuffles_cheaply else None
    # Workers get copies that have found nothing yet.
    blank = [replace(inspector, found=[]) for inspector in inspectors]
    task = partial(_run, pipeline, samples, target, at_once, blank)
    parts = []
    for batch in parallel_map(task, _batches(pipeline, samples, folds, at_once), label):
        for part, findings in batch:
            parts.append(part)
            for position, found in findings.items():
                inspectors[position].found.append(found)
    held = HeldOut.pooled(parts, folds)
    if shuffles is None or at_once is not None:
        return held
    refit = partial(_run_shuffled, pipeline, samples, target, folds)
    nulls = parallel_map(refit, list(shuffles), "Permutations")
    truths, outputs = (np.array(part) for part in zip(*nulls, strict=True))
    return replace(held, null_truth=truths, null_outputs=outputs)


def fit_on_everyone(
    pipeline: Pipeline, samples: Samples, target: Target, rows: np.ndarray
) -> FittedPipeline:
    _fold_bytes(pipeline, samples, rows)
    fits = _fit(pipeline, samples, [FitRequest(rows, target.labels(rows)[rows])])
    (fitted,) = track(fits, "Fitting on everyone", 1)
    return fitted


def _fit(
    pipeline: Pipeline, samples: Samples, fits: Sequence[FitRequest]
) -> Iterator[FittedPipeline]:
    if isinstance(pipeline, Stack):
        return fit_stack(pipeline, samples, fits)
    return fit_all(pipeline, samples, fits)


def _check(fold: Fold, samples: Samples, target: Target) -> None:
    units = samples.info.groups
    if np.intersect1d(units[fold.train], units[fold.test]).size:
        raise AssertionError(f"Fold {fold.name} has a person or family on both sides.")
    if len(fold.train) < MIN_TRAINING_SAMPLES:
        raise InputError(
            f"Fold {fold.name} leaves {len(fold.train)} samples to train on; "
            f"at least {MIN_TRAINING_SAMPLES} are needed."
        )
    if target.classes is not None:
        shares = target.expected(target.labels(fold.train)[fold.train])
        absent = [name for name, share in zip(target.classes, shares, strict=True) if not share]
        if absent:
            raise InputError(
                f"With fold {fold.name} held out, nobody is left to learn {target.name} = "
                f"{listing(absent)} from. Leave that class out with --where, or split another way."
            )


def _fold_bytes(pipeline: Pipeline, samples: Samples, train: np.ndarray) -> int:
    """The size of one fold's own copy of the features, which is refused if it cannot fit."""
    size = 4 * len(train) * pipeline.copied_columns(samples)
    fix = "Use fewer regions, or the default features and model, which stream from disk."
    require_memory(_COPIES_PER_FOLD * size, "Fitting these features in each fold", fix)
    return size


def _batches(
    pipeline: Pipeline, samples: Samples, folds: Sequence[Fold], shuffles: np.ndarray | None = None
) -> list[Sequence[Fold]]:
    """Folds to fit together. A fold's fit is the same in any batch, but for rounding."""
    estimators = [*(part.model for part in pipeline.parts), *pipeline.steps]
    size = _MOST_STACKED_FOLDS if any(isinstance(e, FitsTogether) for e in estimators) else 1
    fold_bytes = _fold_bytes(pipeline, samples, folds[0].train)
    # With more samples than columns, folds share no kernel that would be worth this memory.
    if shuffles is not None and len(samples) > sum(one.width for one in samples.layout) > 0:
        fold_bytes += 8 * shuffles.size
    size = int(np.clip(_STACKED_BYTES // max(fold_bytes, 1), 1, size))
    size = min(size, ceil(len(folds) / worker_count()))
    return [folds[start : start + size] for start in range(0, len(folds), size)]


def _run(
    pipeline: Pipeline,
    samples: Samples,
    target: Target,
    shuffles: np.ndarray | None,
    inspectors: Sequence[Inspector[Any]],
    folds: Sequence[Fold],
) -> list[tuple[HeldOut, dict[int, Any]]]:
    """For each fold, its predictions and what the inspectors found, by their position."""
    labels = [target.labels(fold.train) for fold in folds]
    fits = []
    for fold, y in zip(folds, labels, strict=True):
        shuffled = None if shuffles is None else y[shuffles[:, fold.train]]
        fits.append(FitRequest(fold.train, y[fold.train], fold.test, shuffled))
    results = []
    for fold, y, fitted in zip(folds, labels, _fit(pipeline, samples, fits), strict=True):
        held = HeldOut(
            kind=target.kind,
            rows=fold.test,
            fold=np.full(len(fold.test), fold.name, dtype=object),
            truth=y[fold.test],
            outputs=_outputs(fitted.pipeline, samples, fold.test),
            null_truth=None if shuffles is None else y[shuffles[:, fold.test]],
            null_outputs=fitted.null_outputs,
        )
        findings = {
            position: inspector.look(fitted, samples, fold)
            for position, inspector in enumerate(inspectors)
            if inspector.every_repeat or fold.repeat == 0
        }
        results.append((held, findings))
    return results


def _outputs(pipeline: Pipeline, samples: Samples, rows: np.ndarray) -> np.ndarray:
    parts = (samples.take(rows[some]) for some in pieces(len(rows), samples.X.shape[1]))
    return np.concatenate([pipeline.outputs(part) for part in parts])


def _run_shuffled(
    pipeline: Pipeline, samples: Samples, target: Target, folds: Sequence[Fold], order: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    shuffled = target.reordered(order)
    for fold in folds:
        _check(fold, samples, shuffled)
    batches = _batches(pipeline, samples, folds)
    runs = (_run(pipeline, samples, shuffled, None, (), batch) for batch in batches)
    held = HeldOut.pooled([part for batch in runs for part, _ in batch], folds)
    return held.truth, held.outputs
