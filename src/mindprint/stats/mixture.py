"""Gaussian mixtures whose clusters share one covariance, as a way of splitting people."""

from dataclasses import dataclass

import numpy as np

from mindprint.runtime.randomness import Stream, generator
from mindprint.stats.kmeans import lloyd, random_centres
from mindprint.stats.partitions import Partition
from mindprint.stats.valleys import held_out_valley_p

_STARTS = 24
_WARM_UP = 4
_ITERATIONS = 20
_LEAST_VARIANCE = 1e-3


@dataclass(frozen=True)
class MixtureSearch:
    """The shared covariance takes up any gradient within the clusters, however long it is."""

    def tested(self, points: np.ndarray) -> np.ndarray:
        # The fit does not depend on the axes' scales, so one set of null clouds serves any.
        return np.asarray(points / points.std(axis=0))

    def explained(self, points: np.ndarray, k: int, rng: np.random.Generator) -> float:
        """Cox and Snell's R² of the mixture over one Gaussian."""
        return float(_fit(points, k, rng).explained.max())

    def partitions(self, points: np.ndarray, k: int, seed: int) -> list[Partition]:
        """One for each start, since the best fit may only slice a skewed gradient."""
        middle = points.mean(axis=0)
        spreads = points.std(axis=0)
        # The symmetric root keeps each axis where it is, as nearly as whitening can.
        whitening = _inverse_root(np.atleast_2d(np.corrcoef(points.T))) / spreads[:, None]
        fits = _fit((points - middle) @ whitening, k, generator(seed, Stream.CLUSTER_STARTS))
        centres = fits.means @ np.linalg.inv(whitening) + middle
        metrics = whitening @ _inverse_root(fits.covariance)
        return [
            Partition(centres[start], metrics[start], fits.shares[start], fits.explained[start])
            for start in np.argsort(-fits.explained, kind="stable")
        ]

    def valley_p(self, points: np.ndarray, partition: Partition, seed: int) -> float:
        return held_out_valley_p(points, partition, self, seed)


def _inverse_root(matrices: np.ndarray) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrices.astype(float))
    scaled = vectors / np.sqrt(np.maximum(values, 1e-9))[..., None, :]
    return np.asarray(scaled @ vectors.swapaxes(-1, -2))


@dataclass(frozen=True, eq=False)
class _Fits:
    """For each start: the clusters' means, shares and common covariance, and the R²."""

    means: np.ndarray
    shares: np.ndarray
    covariance: np.ndarray
    explained: np.ndarray


def _fit(points: np.ndarray, k: int, rng: np.random.Generator) -> _Fits:
    """Expectation-maximisation from many starts at once. The points' covariance is the identity."""
    points = points.astype(np.float32)
    n_points, n_axes = points.shape
    labels = lloyd(
        points, random_centres(points, k, _STARTS, rng), _emphases(n_axes, rng), iterations=_WARM_UP
    )
    chances = (labels[:, None] == np.arange(k)[:, None]).astype(np.float32)
    total = np.eye(n_axes, dtype=np.float32) * (1 + _LEAST_VARIANCE)
    for _ in range(_ITERATIONS):
        sizes = chances.sum(axis=2, keepdims=True) + 1e-6
        means = chances @ points / sizes
        covariance = total - means.swapaxes(1, 2) @ (means * sizes / n_points)
        precision = np.linalg.inv(covariance)
        pull = means @ precision
        offsets = np.log(sizes / n_points) - (pull * means).sum(axis=2, keepdims=True) / 2
        logits = pull @ points.T + offsets
        largest = logits.max(axis=1, keepdims=True)
        chances = np.exp(np.maximum(logits - largest, -30))
        sums = chances.sum(axis=1, keepdims=True)
        chances /= sums
    spread = np.linalg.slogdet(covariance)[1] + np.trace(precision, axis1=1, axis2=2) - n_axes
    gain = (largest + np.log(sums)).mean(axis=(1, 2)) - spread / 2
    return _Fits(means, sizes[..., 0] / n_points, covariance, 1 - np.exp(-2 * gain))


def _emphases(n_axes: int, rng: np.random.Generator) -> np.ndarray:
    """(start, 1, axis) weights: each axis alone, then the leading few, then random ones."""
    alone = np.eye(n_axes)
    leading = np.tril(np.ones((n_axes, n_axes)))[1:6]
    random = rng.random((_STARTS, n_axes)) ** 4
    return np.vstack([alone, leading, random])[:_STARTS, None].astype(np.float32)
