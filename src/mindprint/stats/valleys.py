"""Whether the density dips between clusters.

An even or skewed gradient is no Gaussian cloud, but neither is it a set of subtypes.
"""

from itertools import combinations

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import bdtr, ndtr

from mindprint.runtime.randomness import Stream, generator
from mindprint.stats.partitions import LEAST_PER_CLUSTER, Partition, Search

_FOLDS = 10


def deepest(points: np.ndarray, candidates: list[Partition]) -> tuple[Partition, float]:
    """The partition with the clearest dips, and their p-value, which the search flatters."""
    best = candidates[0]
    least = 1.0
    for candidate in candidates:
        p_value = _valley_p(candidate.closeness(points), candidate.assign(points), least)
        if p_value < least:
            best = candidate
            least = p_value
    return best, least


def left_out_valley_p(points: np.ndarray, found: Partition) -> float:
    """The p-value of the dips when each person is placed against a centre made without them."""
    labels = found.assign(points)
    squares = (found.coordinates(points) ** 2).sum(axis=1, keepdims=True)
    closeness = found.closeness(points) - squares / 2
    sizes = np.bincount(labels)[labels]
    closeness[np.arange(len(points)), labels] *= (sizes / np.maximum(sizes - 1, 1)) ** 2
    return _valley_p(closeness, labels)


def held_out_valley_p(points: np.ndarray, found: Partition, search: Search, seed: int) -> float:
    """The p-value of the dips when everyone is placed by a search that did not see them.

    A search among several axes finds some gap in any cloud, but new people fall into it.
    """
    k = len(found)
    folds = generator(seed, Stream.CLUSTER_FOLDS).permutation(len(points)) % _FOLDS
    closeness = np.empty((len(points), k))
    labels = np.empty(len(points), dtype=int)
    for fold in range(_FOLDS):
        seen = points[folds != fold]
        unseen = points[folds == fold]
        own, _ = deepest(seen, search.partitions(seen, k, seed))
        overlap = np.bincount(found.assign(seen) * k + own.assign(seen), minlength=k * k)
        order = linear_sum_assignment(overlap.reshape(k, k), maximize=True)[1]
        closeness[folds == fold] = own.closeness(unseen)[:, order]
        labels[folds == fold] = np.argsort(order)[own.assign(unseen)]
    return _valley_p(closeness, labels)


def _valley_p(closeness: np.ndarray, labels: np.ndarray, enough: float = 1.0) -> float:
    """Of the shallowest dip between any two clusters, or of the first that reaches `enough`."""
    k = closeness.shape[1]
    if np.bincount(labels, minlength=k).min() < LEAST_PER_CLUSTER:
        return 1.0
    largest = 0.0
    for near, far in combinations(range(k), 2):
        places = closeness[:, far] - closeness[:, near]
        largest = max(largest, _dip_p(places[labels == near], places[labels == far]))
        if largest >= enough:
            break
    return largest


def _dip_p(near: np.ndarray, far: np.ndarray) -> float:
    """Counts people at two clusters' middles and midway, by their places on the line between."""
    low = np.sort(near)[len(near) // 2]
    high = np.sort(far)[(len(far) - 1) // 2]
    centres = np.array([[low], [(low + high) / 2], [high]])
    is_inside = np.abs(np.concatenate([near, far]) - centres) < (high - low) / 4
    left, middle, right = is_inside.sum(axis=1)
    if middle >= min(left, right):
        return 1.0
    # The square root of a count has a variance of a quarter.
    ends = np.sqrt(left * right)
    error = np.sqrt(1 / 4 + ends * (1 / left + 1 / right) / 16)
    below_average = ndtr((np.sqrt(middle + 0.25) - np.sqrt(ends)) / error)
    # A heavy tail is below the average midway too, so the thinner end must also stand out, at
    # twice the level.
    below_both = bdtr(middle, middle + min(left, right), 0.5) / 2
    return float(max(below_average, below_both))
