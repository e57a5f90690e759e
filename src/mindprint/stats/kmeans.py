"""k-means, as a way of splitting people."""

from dataclasses import dataclass

import numpy as np
from sklearn.cluster import KMeans

from mindprint.runtime.randomness import Stream, generator
from mindprint.stats.partitions import Partition, between_share
from mindprint.stats.valleys import left_out_valley_p

_TESTED_AXES = 30
_ITERATIONS = 25
_QUICK_STARTS = 4


@dataclass(frozen=True)
class KMeansSearch:
    """Clusters by plain distance, so the axis along which people vary most decides."""

    def tested(self, points: np.ndarray) -> np.ndarray:
        return points[:, :_TESTED_AXES]

    def explained(self, points: np.ndarray, k: int, rng: np.random.Generator) -> float:
        """The share of variance that lies between the clusters."""
        labels = lloyd(points, random_centres(points, k, _QUICK_STARTS, rng))
        return float(between_share(points, labels, k).max())

    def partitions(self, points: np.ndarray, k: int, seed: int) -> list[Partition]:
        centres = KMeans(k, n_init=10, random_state=seed).fit(points).cluster_centers_
        explained = self.explained(self.tested(points), k, generator(seed, Stream.CLUSTER_STARTS))
        return [Partition(centres, None, np.ones(k), explained)]

    def valley_p(self, points: np.ndarray, partition: Partition, seed: int) -> float:
        return left_out_valley_p(points, partition)


def random_centres(points: np.ndarray, k: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """(start, cluster, axis): `count` choices of k points."""
    return np.asarray(points[rng.random((count, len(points))).argsort(axis=1)[:, :k]])


def lloyd(
    points: np.ndarray,
    centres: np.ndarray,
    axis_weights: np.ndarray | float = 1.0,
    point_weights: np.ndarray | float = 1.0,
    iterations: int = _ITERATIONS,
) -> np.ndarray:
    """(start, point) labels from (start, cluster, axis) centres, with the starts run as one batch.

    Weights are (start, 1, axis) and (start, 1, point). The null needs thousands of tiny fits, for
    which scikit-learn's set-up costs most of the time.
    """
    for _ in range(iterations):
        pull = centres * axis_weights
        closeness = pull @ points.T - (pull * centres).sum(axis=2, keepdims=True) / 2
        members = (closeness == closeness.max(axis=1, keepdims=True)) * point_weights
        sizes = members.sum(axis=2, keepdims=True)
        previous = centres
        centres = np.where(sizes > 0, members @ points / np.maximum(sizes, 1), centres)
        if np.array_equal(previous, centres):
            break
    return np.asarray(closeness.argmax(axis=1))
