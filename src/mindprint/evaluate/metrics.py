"""Scores of pooled predictions, for many permutations or resamples at once.

Every metric takes `truth` (A, n), `outputs` (A, n, K) and `weights` (B, n), where A or B is 1,
and returns one value per permutation or resample. With two classes the positive one is last;
with more, a metric is the mean over classes of one against the rest.
"""

from collections.abc import Callable
from functools import partial
from typing import Literal

import numpy as np
from scipy import sparse

Metric = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
_SIDES: tuple[Literal["left", "right"], ...] = ("left", "right")


def _total(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.asarray((np.asarray(values, dtype=float) @ weights.T).ravel())


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return _ratio(_total(values, weights), weights.sum(axis=1))


def _ratio(top: np.ndarray, bottom: np.ndarray, otherwise: float = np.nan) -> np.ndarray:
    top, bottom = np.broadcast_arrays(top, bottom)
    return np.asarray(
        np.divide(top, bottom, out=np.full(top.shape, float(otherwise)), where=bottom > 0)
    )


def _over_classes(values: list[np.ndarray]) -> np.ndarray:
    """The mean over the classes for which the value is defined."""
    return _ratio(np.nansum(values, axis=0), (~np.isnan(values)).sum(axis=0))


def _scored_classes(outputs: np.ndarray) -> range:
    return range(1 if outputs.shape[-1] == 2 else 0, outputs.shape[-1])


def _accuracy(truth: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return _mean(outputs.argmax(axis=-1) == truth, weights)


def _from_counts(
    name: str, truth: np.ndarray, outputs: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    called = outputs.argmax(axis=-1)
    labels = range(outputs.shape[-1]) if name == "balanced" else _scored_classes(outputs)
    is_real = truth == np.array(labels)[:, None, None]
    is_called = called == np.array(labels)[:, None, None]
    counts = (
        _total(part.reshape(-1, part.shape[-1]), weights).reshape(len(labels), -1)
        for part in (is_real & is_called, is_real, is_called)
    )
    values = []
    for hits, real, claimed in zip(*counts, strict=True):
        if name == "precision":
            values.append(np.where(real + claimed > 0, _ratio(hits, claimed, 0), np.nan))
        elif name == "specificity":
            everyone = weights.sum(axis=1)
            values.append(_ratio(everyone - real - claimed + hits, everyone - real))
        else:
            values.append(_ratio(2 * hits, real + claimed) if name == "f1" else _ratio(hits, real))
    return _over_classes(values)


def _auc(truth: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    labels = _scored_classes(outputs)
    return _over_classes([_binary_auc(truth == k, outputs[..., k], weights) for k in labels])


def _binary_auc(positive: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return _ratio(*_pairs(positive, scores, weights))


def _auc_within(
    strata: np.ndarray, truth: np.ndarray, outputs: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The mean of the strata's AUCs, each weighted by positives x negatives / size."""
    values = []
    for label in _scored_classes(outputs):
        totals = 0
        for own in _members(strata):
            pairs = _pairs(truth[:, own] == label, outputs[:, own, label], weights[:, own])
            totals += np.array(pairs) / np.maximum(weights[:, own].sum(axis=1), 1)
        values.append(_ratio(*np.asarray(totals)))
    return _over_classes(values)


def _members(strata: np.ndarray) -> list[np.ndarray]:
    order = np.argsort(strata, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(strata[order])) + 1)


def _pairs(
    positive: np.ndarray, scores: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Of the pairs of a positive and a negative: those in the right order, and all."""
    if len(scores) == len(positive) == 1 < len(weights):
        return _pairs_of_resamples(positive[0], scores[0], weights)
    order = np.argsort(scores, axis=1)
    scores, positive, weights = (
        np.take_along_axis(part, order, 1) for part in (scores, positive, weights)
    )
    below = np.pad(np.cumsum(weights * ~positive, axis=1), ((0, 0), (1, 0)))
    # A run of tied scores spans first..last, and half of its negatives count as beaten.
    n = scores.shape[1]
    rises = np.diff(scores, axis=1) > 0
    starts = np.where(np.pad(rises, ((0, 0), (1, 0))), np.arange(n), 0)
    stops = np.where(np.pad(rises, ((0, 0), (0, 1))), np.arange(1, n + 1), n)
    first = np.maximum.accumulate(starts, axis=1)
    last = np.minimum.accumulate(stops[:, ::-1], axis=1)[:, ::-1]
    beaten = (np.take_along_axis(below, first, 1) + np.take_along_axis(below, last, 1)) / 2
    weights = weights * positive
    return (weights * beaten).sum(axis=1), weights.sum(axis=1) * below[:, -1]


def _pairs_of_resamples(
    positive: np.ndarray, scores: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """With one order for all resamples, the negatives between two positives can be pooled."""
    positives = np.flatnonzero(positive)[np.argsort(scores[positive])]
    negatives = np.flatnonzero(~positive)
    # Half of a negative is beaten from the first positive that ties it, and half from the next.
    beaten_from = [np.searchsorted(scores[positives], scores[negatives], side) for side in _SIDES]
    halves = np.full(2 * len(negatives), 0.5), (np.hstack(beaten_from), np.tile(negatives, 2))
    pooling = sparse.csr_array(halves, shape=(len(positives) + 1, len(scores)))
    below = np.cumsum(pooling @ weights.T, axis=0)
    own = weights.T[positives]
    return np.einsum("pb,pb->b", own, below[:-1]), own.sum(axis=0) * below[-1]


def _brier(truth: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    errors = [(outputs[..., k] - (truth == k)) ** 2 for k in _scored_classes(outputs)]
    return _mean(np.sum(errors, axis=0), weights)


def _covariance(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> np.ndarray:
    first, second = (values - values[:, :1] for values in (first, second))
    return np.asarray(
        _mean(first * second, weights) - _mean(first, weights) * _mean(second, weights)
    )


def _r(truth: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return _r_within(np.zeros(truth.shape[1]), truth, outputs, weights)


def _r_within(
    strata: np.ndarray, truth: np.ndarray, outputs: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """r, less each stratum's means. A constant prediction has 0, and a constant truth none."""
    totals = 0
    for own in _members(strata):
        real = truth[:, own]
        guess = outputs[:, own, 0]
        pairs = ((real, guess), (real, real), (guess, guess))
        moments = [_covariance(*pair, weights[:, own]) for pair in pairs]
        totals += np.nan_to_num(np.broadcast_arrays(*moments)) * weights[:, own].sum(axis=1)
    covariance, variance, guess_variance = np.asarray(totals)
    varies = guess_variance > 1e-16 * variance
    spread = np.sqrt(np.maximum(variance * guess_variance, 0))
    return np.where(variance > 0, _ratio(covariance, np.where(varies, spread, 0), 0), np.nan)


def _mean_r(
    strata: np.ndarray, truth: np.ndarray, outputs: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The mean of the strata's own r, each counted as often as its samples are drawn."""
    members = _members(strata)
    r = np.array([_r(truth[:, own], outputs[:, own], weights[:, own]) for own in members])
    counts = np.array([weights[:, own].mean(axis=1) for own in members]) * ~np.isnan(r)
    return _ratio(np.nansum(r * counts, axis=0), counts.sum(axis=0))


def _r2(truth: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    error = _mean((truth - outputs[..., 0]) ** 2, weights)
    return 1 - _ratio(error, _covariance(truth, truth, weights))


def _mae(truth: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return _mean(np.abs(truth - outputs[..., 0]), weights)


CLASS_METRICS: dict[str, Metric] = {
    "accuracy": _accuracy,
    "balanced_accuracy": partial(_from_counts, "balanced"),
    "precision": partial(_from_counts, "precision"),
    "recall": partial(_from_counts, "recall"),
    "specificity": partial(_from_counts, "specificity"),
    "f1": partial(_from_counts, "f1"),
    "auc": _auc,
    "brier": _brier,
}
NUMBER_METRICS: dict[str, Metric] = {"r": _r, "r2": _r2, "mae": _mae}
METRICS = CLASS_METRICS | NUMBER_METRICS
LOWER_IS_BETTER = frozenset({"brier", "mae"})
# What the metrics that only rank predictions come to by chance.
CHANCE_LEVELS = {"auc": 0.5, "r": 0.0}
_WITHIN = {"auc": _auc_within, "r": _r_within}
RANGES = dict.fromkeys(CLASS_METRICS, (0.0, 1.0)) | {
    "brier": (0.0, 2.0),
    "r": (-1.0, 1.0),
    "r2": (-np.inf, 1.0),
    "mae": (0.0, np.inf),
}


def plain_metric(name: str) -> str:
    """ "auc", of "auc_within_site"."""
    return name.partition("_within_")[0]


def metric_named(name: str, strata: np.ndarray) -> Metric:
    """`strata` number the sites or folds, for a metric that is taken within them."""
    if name == "r_within_person":
        return partial(_mean_r, strata)
    return METRICS[name] if name in METRICS else partial(_WITHIN[plain_metric(name)], strata)
