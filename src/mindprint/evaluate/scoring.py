"""Scores with intervals over people, and their permutation p-values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from mindprint.evaluate.held_out import HeldOut
from mindprint.evaluate.metrics import (
    CHANCE_LEVELS,
    CLASS_METRICS,
    LOWER_IS_BETTER,
    NUMBER_METRICS,
    RANGES,
    metric_named,
    plain_metric,
)
from mindprint.runtime.arrays import pieces, small_pieces
from mindprint.runtime.randomness import Stream, generator

RESAMPLES = 1000
_Z_95 = 1.96
_COPIES = 2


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
    weights = np.empty((RESAMPLES, len(codes)))
    for some in small_pieces(RESAMPLES, n):
        count = some.stop - some.start
        draws = rng.integers(n, size=(count, n)) + n * np.arange(count)[:, None]
        weights[some] = np.bincount(draws.ravel(), minlength=count * n).reshape(-1, n)[:, codes]
    return weights


def resample(units: np.ndarray, crossed: bool, seed: int) -> Resamples:
    weights = unit_weights(units, generator(seed, Stream.BOOTSTRAP))
    return Resamples(weights, len(np.unique(units)), crossed)


def main_metric(held: HeldOut) -> str:
    """The quantity that a verdict is about."""
    plain = "auc" if held.is_classes else "r"
    return f"{plain}_within_{'_and_'.join(held.within)}" if held.within else plain


def metric_names(held: HeldOut) -> list[str]:
    plain = CLASS_METRICS if held.is_classes else NUMBER_METRICS
    return list(dict.fromkeys([*plain, main_metric(held)]))


def chance_level(held: HeldOut, metric: str) -> float:
    """Of an AUC, r or balanced accuracy."""
    return CHANCE_LEVELS.get(plain_metric(metric), 1 / held.outputs.shape[1])


def point(held: HeldOut, metric: str) -> float:
    return float(scores_of(held, metric, held.truth[None], held.outputs[None])[0])


def scores_of(held: HeldOut, metric: str, truth: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """The score of the same samples, for each row of other truths or outputs."""
    return _scores(held, metric, truth, outputs, np.ones((1, len(held.rows))))


def _scores(held: HeldOut, metric: str, *arrays: np.ndarray) -> np.ndarray:
    """Of truth, outputs and weights, a few rows at a time, as a metric makes many copies."""
    score = metric_named(metric, held.strata)
    return np.concatenate(
        [
            score(*(array if len(array) == 1 else array[some] for array in arrays))
            for some in pieces(max(map(len, arrays)), _COPIES * held.outputs.size)
        ]
    )


def estimate(held: HeldOut, metric: str, resamples: Resamples) -> Estimate:
    """The score with its 95% interval."""
    value, deviations = _bootstrap(held, metric, resamples)
    low, high = _interval(value, deviations * _widening(held, metric, resamples))
    plain = plain_metric(metric)
    if plain in CLASS_METRICS and plain not in LOWER_IS_BETTER:
        # Resampling a flawless result finds no errors; Wilson's bound knows how few were tried.
        tried = resamples.n_units * _share_tried(held, metric)
        reach = _Z_95**2 / (tried + _Z_95**2)
        low = min(low, 1 - reach, value)
        high = max(high, reach, value)
    return Estimate(value, *(float(np.clip(end, *RANGES[plain])) for end in (low, high)))


def above_chance(held: HeldOut, metric: str, resamples: Resamples) -> Estimate:
    """By how much an AUC, r or balanced accuracy exceeds that of guessing."""
    chance = chance_level(held, metric)
    return Estimate(*(part - chance for part in estimate(held, metric, resamples)))


def gain(held: HeldOut, other: HeldOut, metric: str, resamples: Resamples) -> Estimate:
    """By how much `held` beats `other` on the same samples, with a paired interval."""
    widening = max(_widening(one, metric, resamples) for one in (held, other))
    return _paired(held, other, metric, resamples, widening)


def difference(held: HeldOut, other: HeldOut, metric: str, resamples: Resamples) -> Estimate:
    """As `gain`, between rival models. If they are equally good, all that differs is noise."""
    widening = _widening(held, metric, replace(resamples, crossed=False))
    return _paired(held, other, metric, resamples, widening * (2**0.5 if resamples.crossed else 1))


def _paired(
    held: HeldOut, other: HeldOut, metric: str, resamples: Resamples, widening: float
) -> Estimate:
    (first, ours), (second, theirs) = (_bootstrap(one, metric, resamples) for one in (held, other))
    return Estimate(first - second, *_interval(first - second, (ours - theirs) * widening))


def null_scores(held: HeldOut, metric: str) -> np.ndarray:
    assert held.null_truth is not None and held.null_outputs is not None
    return scores_of(held, metric, held.null_truth, held.null_outputs)


def permutation_p(held: HeldOut, metric: str) -> float:
    if held.null_outputs is None:
        return np.nan
    sign = -1 if metric in LOWER_IS_BETTER else 1
    return share_as_high(sign * point(held, metric), sign * null_scores(held, metric))


def share_as_high(real: float, nulls: np.ndarray) -> float:
    """The share of shuffles, counting the real labels as one, that score at least as high."""
    if np.isnan(real):
        return np.nan
    is_lower = nulls < real - 1e-9
    return float((1 + (~is_lower).sum()) / (1 + len(nulls)))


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
    counted = held.outputs.argmax(axis=1) if metric == "precision" else held.truth
    shares = np.bincount(counted, minlength=k) / len(counted)
    if k == 2 and metric in ("recall", "precision", "specificity"):
        return float(shares[int(metric != "specificity")])
    share = 1.0 if metric == "accuracy" else min(float(k * shares[shares > 0].min()), 1.0)
    if metric == plain_metric(metric):
        return share
    # A stratum of one class holds no pairs to compare.
    counts = np.zeros((held.strata.max() + 1, k))
    np.add.at(counts, (held.strata, held.truth), 1)
    return min(share, (1 - counts.max(axis=1).sum() / len(counted)) * k / (k - 1))


def _bootstrap(held: HeldOut, metric: str, resamples: Resamples) -> tuple[float, np.ndarray]:
    """The score, and each resample's departure from it."""
    value = point(held, metric)
    resampled = _scores(held, metric, held.truth[None], held.outputs[None], resamples.weights)
    return value, resampled - value


def _widening(held: HeldOut, metric: str, resamples: Resamples) -> float:
    """How much wider than the bootstrap's an interval must be.

    In cross-validation each person sways the score twice: when tested, and through the models
    that test the others. For the part of a prediction that is noise, the two sways are equal and
    its variance doubles. The share of the outputs that the truth does not explain bounds that part.
    """
    freedom = max(resamples.n_units - 1, 1)
    few_units = float(np.sqrt(1 + 1 / freedom) * stdtrit(freedom, 0.975) / _Z_95)
    if not resamples.crossed or not np.ptp(held.outputs, axis=0).any():
        return few_units
    correlation = metric.replace(plain_metric(metric), "r", 1)
    r = scores_of(held, correlation, held.truth_columns.T, held.outputs.T[..., None])
    return few_units * float(np.sqrt(2 - np.mean(np.maximum(np.nan_to_num(r), 0) ** 2)))


def _interval(value: float, deviations: np.ndarray) -> tuple[float, float]:
    defined = deviations[~np.isnan(deviations)]
    if not len(defined):
        return np.nan, np.nan
    low, high = np.quantile(defined, [0.025, 0.975])
    return value + min(float(low), 0), value + max(float(high), 0)
