"""The evidence on whether clusters are more than slices of one cloud."""

from functools import lru_cache, partial

import numpy as np
import pandas as pd
from sklearn.metrics import silhouette_score

from mindprint.runtime.randomness import Stream, generator
from mindprint.runtime.workers import parallel_map
from mindprint.stats.kmeans import lloyd, random_centres
from mindprint.stats.partitions import Partition, Search, between_share
from mindprint.stats.valleys import deepest

_BOOTSTRAPS = 30
_BOOTSTRAP_STARTS = 6
_BOOTSTRAP_AXES = 30


def evidence(
    points: np.ndarray, search: Search, max_k: int, n_clouds: int, seed: int, level: float
) -> tuple[pd.DataFrame, list[Partition]]:
    """A row and a partition for each k from 1: one whose clusters are `separated`, if any is.

    `explained` is its fit, and `cloud` that in Gaussian clouds of the same covariance.
    `p_value` compares the two, corrected over k. `valley_p` is for the dips between clusters, and
    NaN where nothing fits better than the clouds.
    """
    null = np.full((1, max_k - 1), np.nan)
    if n_clouds:
        spreads = tuple(search.tested(points).std(axis=0).astype(np.float32))
        null = _clouds(search, len(points), spreads, max_k, n_clouds, seed)
    middle = points.mean(axis=0, keepdims=True)
    partitions = [Partition(middle, None, np.ones(1), np.nan)]
    rows = [{"k": 1, "inertia": (points**2).sum()}]
    for k, fits in enumerate(null.T, 2):
        cloud_high = np.quantile(fits, 1 - level)
        partition, valley_p = _choose(points, search, k, cloud_high, seed, level)
        partitions.append(partition)
        beside = {"valley_p": valley_p, "cloud": fits.mean(), "cloud_high": cloud_high}
        rows.append({"k": k, **_describe(points, partition, seed), **beside})
    table = pd.DataFrame(rows)
    table["separated"] = table["valley_p"] <= level
    table["p_value"] = np.nan
    if n_clouds:
        fits = np.vstack([table["explained"][1:], null])
        z = (fits - fits.mean(axis=0)) / np.maximum(fits.std(axis=0), 1e-12)
        table.loc[1:, "p_value"] = (z.max(axis=1)[:, None] >= z[0]).mean(axis=0)
    return table, partitions


def has_valleys(points: np.ndarray, search: Search, max_k: int, seed: int, level: float) -> bool:
    """Whether `evidence` could find separated clusters: a quick look, without its clouds."""
    found = (_choose(points, search, k, 0, seed, level) for k in range(2, max_k + 1))
    return any(valley_p <= level for _, valley_p in found)


def _choose(
    points: np.ndarray, search: Search, k: int, least_fit: float, seed: int, level: float
) -> tuple[Partition, float]:
    """The partition with dips between its clusters, or else the best fit; and the dips' p-value."""
    candidates = search.partitions(points, k, seed)
    fitting = [one for one in candidates if one.explained > least_fit]
    if not fitting:
        return candidates[0], np.nan
    partition, valley_p = deepest(points, fitting)
    if valley_p <= level:
        valley_p = max(valley_p, search.valley_p(points, partition, seed))
    return (partition if valley_p <= level else candidates[0]), valley_p


def elbow(inertia: np.ndarray) -> int:
    """The k whose inertia lies furthest below the line from the first to the last."""
    return int(np.argmax(np.linspace(inertia[0], inertia[-1], len(inertia)) - inertia)) + 1


def _describe(points: np.ndarray, partition: Partition, seed: int) -> dict[str, float]:
    labels = partition.assign(points)
    coordinates = partition.coordinates(points)
    silhouette = np.nan
    if labels.min() < labels.max():
        silhouette = silhouette_score(coordinates, labels, sample_size=3000, random_state=seed)
    return {
        "inertia": float((points**2).sum() * (1 - between_share(points, labels, len(partition)))),
        "silhouette": silhouette,
        "stability": _stability(coordinates[:, :_BOOTSTRAP_AXES], labels, len(partition), seed),
        "explained": float(partition.explained),
    }


@lru_cache(maxsize=32)
def _clouds(
    search: Search, n_points: int, spreads: tuple[float, ...], max_k: int, count: int, seed: int
) -> np.ndarray:
    """(cloud, k from 2) fits. A mixture's depend on sizes alone, so cohorts often share them."""
    task = partial(_one_cloud, search, n_points, spreads, max_k)
    streams = generator(seed, Stream.NULL_CLOUDS).spawn(count)
    return np.array(list(parallel_map(task, streams, "Single clouds")))


def _one_cloud(
    search: Search, n_points: int, spreads: tuple[float, ...], max_k: int, rng: np.random.Generator
) -> list[float]:
    """The fits to Gaussian points that have exactly these spreads along their principal axes."""
    noise = rng.normal(size=(n_points, len(spreads)))
    cloud = np.linalg.qr(noise - noise.mean(axis=0))[0] * np.sqrt(n_points) * np.array(spreads)
    return [search.explained(cloud, k, rng) for k in range(2, max_k + 1)]


def _stability(points: np.ndarray, labels: np.ndarray, k: int, seed: int) -> float:
    """Mean adjusted Rand index between these clusters and those of bootstrap samples."""
    rng = generator(seed, Stream.CLUSTER_BOOTSTRAP)
    points = points.astype(np.float32)
    evenly = np.full(len(points), 1 / len(points))
    drawn = rng.multinomial(len(points), evenly, size=_BOOTSTRAPS).astype(np.float32)
    weights = np.repeat(drawn, _BOOTSTRAP_STARTS, axis=0)[:, None]
    found = lloyd(points, random_centres(points, k, len(weights), rng), point_weights=weights)
    found = found.reshape(_BOOTSTRAPS, _BOOTSTRAP_STARTS, -1)
    best = found[np.arange(_BOOTSTRAPS), between_share(points, found, k).argmax(axis=1)]
    return float(np.mean([_adjusted_rand(labels, own, k) for own in best]))


def _adjusted_rand(first: np.ndarray, second: np.ndarray, k: int) -> float:
    table = np.bincount(first * k + second, minlength=k * k).reshape(k, k)
    both, rows, columns = ((n * (n - 1)).sum() for n in (table, table.sum(0), table.sum(1)))
    chance = rows / (len(first) * (len(first) - 1)) * columns
    return float((both - chance) / max((rows + columns) / 2 - chance, 1e-12))
