"""What the covariates predict alone, and together with the brain model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mindprint.evaluate.engine import cross_validate
from mindprint.evaluate.held_out import HeldOut, mean_over_repeats
from mindprint.evaluate.splits import Fold, assign_folds, joint_codes, named_scheme
from mindprint.evaluate.targets import Target
from mindprint.features.covariates import CovariateDesign
from mindprint.models.outputs import as_scores, model_outputs
from mindprint.models.ridge import RidgeClassifier, RidgeRegressor
from mindprint.pipeline.fitting import FittedPipeline
from mindprint.pipeline.pipeline import Pipeline
from mindprint.runtime.randomness import Stream, generator
from mindprint.samples.samples import SampleInfo, Samples

# Models of a few covariates vary little between splits.
_MOST_REPEATS = 3
_INNER_FOLDS = 3
_EXTERNAL_SCHEME = f"kfold:5:{_MOST_REPEATS}"
_LEAST_PROBABILITY = np.exp(-7)


def leave_one_out_outputs(
    fitted: FittedPipeline, samples: Samples, fold: Fold
) -> np.ndarray | None:
    """An inspector. The ridge and stacks have their training side's held-out outputs for free."""
    return fitted.held_out


def inner_outputs(
    pipeline: Pipeline, samples: Samples, target: Target, folds: Sequence[Fold], seed: int
) -> list[np.ndarray]:
    """For each fold, held-out outputs for its training side, from splits within that side."""
    inner = []
    for fold in _first_repeats(folds):
        strata = target.strata(fold.train)
        part = assign_folds(
            samples.info.groups[fold.train],
            strata,
            _INNER_FOLDS,
            generator(seed, Stream.INNER_FOLDS),
        )
        inner += [
            Fold(fold.name, fold.train[part != k], fold.train[part == k])
            for k in range(_INNER_FOLDS)
        ]
    held = cross_validate(pipeline, samples, target, inner, label="Inner folds")
    parts = (held.take(held.fold == fold.name) for fold in inner[::_INNER_FOLDS])
    return [part.outputs[np.argsort(part.rows)] for part in parts]


def covariate_models(
    brain: HeldOut,
    inner: Sequence[np.ndarray],
    info: SampleInfo,
    target: Target,
    folds: Sequence[Fold],
) -> tuple[HeldOut, HeldOut]:
    """The covariates-only and the combined model, on the brain model's folds.

    Both are ridge models on splines of the covariates. The combined one also takes the brain
    model's score, which on the training side is `inner`: held out, as it will be when testing.
    """
    table = info.confounds
    ridge = RidgeClassifier if target.classes else RidgeRegressor
    alone = []
    combined = []
    folds = _first_repeats(folds)
    for fold, training_outputs, test_outputs in zip(folds, inner, brain.by_fold, strict=False):
        y = target.labels(fold.train)[fold.train]
        groups = info.groups[fold.train]
        design = CovariateDesign(flexible=True).fit(table.iloc[fold.train]).transform(table)
        train = design[fold.train]
        test = design[fold.test]
        alone.append(model_outputs(ridge().fit(train, y, groups), test))
        known = as_scores(training_outputs, _LEAST_PROBABILITY)
        new = as_scores(test_outputs, _LEAST_PROBABILITY)
        if _leans_the_wrong_way(known, y, target):
            combined.append(alone[-1])
            continue
        # One strong column must not be shrunk as hard as the many weak ones beside it.
        weight = np.sqrt(max(train.var(axis=0).sum(), 1) / max(known.var(axis=0).sum(), 1e-12))
        model = ridge().fit(np.hstack([train, known * weight]), y, groups)
        combined.append(model_outputs(model, np.hstack([test, new * weight])))
    return (
        brain.with_outputs(mean_over_repeats(alone, folds)),
        brain.with_outputs(mean_over_repeats(combined, folds)),
    )


def external_covariate_models(
    brain: HeldOut, info: SampleInfo, target: Target, seed: int
) -> tuple[HeldOut, HeldOut]:
    """The same beside a saved model, cross-validated in the new people.

    `info` and `target` have an entry for each of the model's predictions.
    """
    sites = joint_codes(info.site)
    scheme = named_scheme(_EXTERNAL_SCHEME, info.groups, sites, target.values, seed)
    inner = [brain.outputs[fold.train] for fold in scheme.folds]
    folded = replace(brain, by_fold=[brain.outputs[fold.test] for fold in scheme.folds])
    alone, combined = covariate_models(folded, inner, info, target, scheme.folds)
    order = np.argsort(scheme.tested)
    return brain.with_outputs(alone.outputs[order]), brain.with_outputs(combined.outputs[order])


def _first_repeats(folds: Sequence[Fold]) -> list[Fold]:
    return [fold for fold in folds if fold.repeat < _MOST_REPEATS]


def _leans_the_wrong_way(scores: np.ndarray, y: np.ndarray, target: Target) -> bool:
    """A useless model's held-out scores do, and a negative weight would profit from that."""
    truth = np.eye(scores.shape[1])[y] if target.classes else y[:, None]
    return bool(((scores - scores.mean(axis=0)) * truth).sum() <= 0)
