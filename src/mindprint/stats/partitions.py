"""Clusters of points, and the ways of finding them."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

LEAST_PER_CLUSTER = 5


@dataclass(frozen=True, eq=False)
class Partition:
    """(cluster, axis) `centres`, which any point can be assigned to, and how well they fit.

    `points @ metric` are coordinates in which the clusters are round; without a metric, the points'
    own are. `priors` are the clusters' relative chances before a point is seen.
    """

    centres: np.ndarray
    metric: np.ndarray | None
    priors: np.ndarray
    explained: float

    def __len__(self) -> int:
        return len(self.centres)

    def coordinates(self, points: np.ndarray) -> np.ndarray:
        return points if self.metric is None else np.asarray(points @ self.metric)

    def closeness(self, points: np.ndarray) -> np.ndarray:
        """(point, cluster): minus half the squared distance, but for a constant in each row."""
        centres = self.coordinates(self.centres)
        pull = centres if self.metric is None else centres @ self.metric.T
        return np.asarray(points @ pull.T - (centres**2).sum(axis=1) / 2)

    def assign(self, points: np.ndarray) -> np.ndarray:
        return np.asarray((self.closeness(points) + np.log(self.priors)).argmax(axis=1))


class Search(Hashable, Protocol):
    """A way of clustering points whose axes are principal ones, largest first."""

    def tested(self, points: np.ndarray) -> np.ndarray:
        """The coordinates in which the points are compared with single clouds."""

    def explained(self, points: np.ndarray, k: int, rng: np.random.Generator) -> float:
        """How well k clusters fit such coordinates, from 0 to 1."""

    def partitions(self, points: np.ndarray, k: int, seed: int) -> list[Partition]:
        """Ways to make k clusters, the best fit first."""

    def valley_p(self, points: np.ndarray, partition: Partition, seed: int) -> float:
        """The p-value of the dips between clusters, allowing for how they were found."""


def between_share(points: np.ndarray, labels: np.ndarray, k: int) -> np.ndarray:
    """The share of centred points' variance between clusters, for (..., point) labels."""
    members = (labels[..., None, :] == np.arange(k)[:, None]).astype(points.dtype)
    squares = ((members @ points) ** 2).sum(axis=-1) / np.maximum(members.sum(axis=-1), 1)
    return np.asarray(squares.sum(axis=-1) / (points**2).sum())
