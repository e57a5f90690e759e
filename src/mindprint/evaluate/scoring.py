"""Scores with intervals over people, and their permutation p-values."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from mindprint.evaluate.engine import HeldOut
from mindprint.evaluate.metrics import (
    CHANCE_LEVELS,
    CLASS_METRICS,
    LOWER_IS_BETTER,
    METRICS,
    NUMBER_METRICS,
    RANGES,
)
from mindprint.runtime.randomness import Stream, generator

RESAMPLES = 1000
_Z_95 = 1.96


class Estimate(NamedTuple):
    value: float
    ci_low: float
    ci_high: float


@dataclass(frozen=True, eq=False)
class Resamples:
    """Bootstrap weights (resample, prediction), and how many independent units they draw from.

    `crossed` says that the predictions come from folds that trained on each other.
    """

    weights: np.ndarray
    n_units: int
    crossed: bool


def unit_weights(units: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """How often each prediction's unit is drawn, in each of the resamples."""
    codes = np.unique(units, return_inverse=True)[1]
    n = codes.max() + 1
    draws = rng.integers(n, size=(RESAMPLES, n)) + n * np.arange(RESAMPLES)[:, None]
    return (
        np.bincount(draws.ravel(), minlength=RESAMPLES * n).reshape(-1, n)[:, codes].astype(float)
    )


def resample(units: np.ndarray, crossed: bool, seed: int) -> Resamples:
    weights = unit_weights(units, generator(seed, Stream.BOOTSTRAP))
    return Resamples(weights, len(np.unique(units)), crossed)


def main_metric(held: HeldOut) -> str:
    return "auc" if held.is_classes else "r"


def metric_names(held: HeldOut) -> list[str]:
    return list(CLASS_METRICS if held.is_classes else NUMBER_METRICS)


def point(held: HeldOut, metric: str) -> float:
    return _fair(held, metric)[0]


def estimate(held: HeldOut, metric: str, resamples: Resamples) -> Estimate:
    """The pooled score with its 95% interval."""
    value, deviations = _spread(held, metric, resamples)
    low, high = _interval(value, deviations * _widening(held, resamples))
    least, most = RANGES[metric]
    if metric in CLASS_METRICS and metric not in LOWER_IS_BETTER:
        # Resampling a flawless result finds no errors; Wilson's bound knows how few were tried.
        tried = resamples.n_units * _share_tried(held, metric)
        reach = _Z_95**2 / (tried + _Z_95**2)
        low, high = min(low, 1 - reach, value), max(high, reach, value)
    return Estimate(value, float(np.clip(low, least, most)), float(np.clip(high, least, most)))


def above_chance(held: HeldOut, metric: str, resamples: Resamples) -> Estimate:
    """By how much an AUC, r or balanced accuracy exceeds that of guessing."""
    chance = CHANCE_LEVELS.get(metric, 1 / held.outputs.shape[1])
    return Estimate(*(part - chance for part in estimate(held, metric, resamples)))


def gain(held: HeldOut, other: HeldOut, metric: str, resamples: Resamples) -> Estimate:
    """By how much `held` beats `other` on the same samples, with a paired interval."""
    (first, ours), (second, theirs) = (_spread(part, metric, resamples) for part in (held, other))
    widening = max(_widening(held, resamples), _widening(other, resamples))
    return Estimate(first - second, *_interval(first - second, (ours - theirs) * widening))


def null_scores(held: HeldOut, metric: str) -> np.ndarray:
    assert held.null_truth is not None and held.null_outputs is not None
    return METRICS[metric](held.null_truth, held.null_outputs, np.ones((1, len(held.rows))))


def permutation_p(held: HeldOut, metric: str) -> float:
    """The share of shuffles, counting the real labels as one, that score at least as well."""
    if held.null_outputs is None:
        return np.nan
    sign = -1 if metric in LOWER_IS_BETTER else 1
    real = _pooled(held.truth, held.outputs, metric)
    worse = sign * null_scores(held, metric) < sign * real - 1e-9
    return float((1 + (~worse).sum()) / (1 + len(worse)))


def score_rows(
    held: HeldOut, resamples: Resamples, metrics: Sequence[str] | None = None, **about: object
) -> list[dict[str, object]]:
    """Rows of scores.tsv, each starting with the columns in `about`."""
    return [
        {
            **about,
            "metric": name,
            **estimate(held, name, resamples)._asdict(),
            "p_value": permutation_p(held, name),
        }
        for name in metrics or metric_names(held)
    ]


def _share_tried(held: HeldOut, metric: str) -> float:
    """The share of the predictions on which a class metric rests."""
    k = held.outputs.shape[1]
    shares = np.bincount(
        held.outputs.argmax(axis=1) if metric == "precision" else held.truth, minlength=k
    ) / len(held.truth)
    if k == 2 and metric in ("recall", "precision", "specificity"):
        return float(shares[int(metric != "specificity")])
    return 1.0 if metric == "accuracy" else min(float(k * shares[shares > 0].min()), 1.0)


def _pooled(truth: np.ndarray, outputs: np.ndarray, metric: str) -> float:
    return float(METRICS[metric](truth[None], outputs[None], np.ones((1, len(truth))))[0])


def _fair(held: HeldOut, metric: str) -> tuple[float, np.ndarray]:
    """The pooled score, and the outputs that it was computed from.

    A fold whose test side is high was trained on a side that is low, so a model that knows
    nothing pools to r < 0 or AUC < 0.5. A score below chance is therefore taken again with each
    fold's training mean removed. That may lift it as far as chance, and never beyond.
    """
    value = _pooled(held.truth, held.outputs, metric)
    if metric in CHANCE_LEVELS and value < CHANCE_LEVELS[metric]:
        centred = held.outputs - held.chance
        lifted = _pooled(held.truth, centred, metric)
        if lifted > value:
            return min(lifted, CHANCE_LEVELS[metric]), centred
    return value, held.outputs


def _spread(held: HeldOut, metric: str, resamples: Resamples) -> tuple[float, np.ndarray]:
    value, outputs = _fair(held, metric)
    draws = METRICS[metric](held.truth[None], outputs[None], resamples.weights)
    return value, draws - _pooled(held.truth, outputs, metric)


def _widening(held: HeldOut, resamples: Resamples) -> float:
    """How much wider than the bootstrap's an interval must be.

    In cross-validation each person sways the score twice: when tested, and through the models
    that test the others. For the part of a prediction that is noise, the two sways are equal and
    its variance doubles. The share of the outputs that the truth does not explain bounds that part.
    """
    freedom = max(resamples.n_units - 1, 1)
    few_units = float(np.sqrt(1 + 1 / freedom) * stdtrit(freedom, 0.975) / _Z_95)
    if not resamples.crossed or np.array_equal(held.outputs, held.chance):
        return few_units
    columns = range(held.outputs.shape[1])
    truths = [(held.truth == k) * 1.0 for k in columns] if held.is_classes else [held.truth]
    r = [_pooled(truths[k], held.outputs[:, [k]], "r") for k in columns]
    return few_units * float(np.sqrt(2 - np.mean(np.maximum(np.nan_to_num(r), 0) ** 2)))


def _interval(value: float, deviations: np.ndarray) -> tuple[float, float]:
    defined = deviations[~np.isnan(deviations)]
    if not len(defined):
        return np.nan, np.nan
    low, high = np.quantile(defined, [0.025, 0.975])
    return value + min(float(low), 0), value + max(float(high), 0)
