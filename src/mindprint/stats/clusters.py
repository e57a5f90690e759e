"""k-means, with the evidence on whether its clusters are more than slices of one cloud."""

from itertools import combinations

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, silhouette_score

from mindprint.runtime.progress import track
from mindprint.runtime.randomness import Stream, generator

_TESTED_AXES = 30
_BOOTSTRAPS = 30
_LEAST_VALLEY_Z = 1.645
_ITERATIONS = 25


def principal_coordinates(X: np.ndarray) -> np.ndarray:
    """The same points at the same distances, on their principal axes, largest first."""
    centred = X - X.mean(axis=0)
    wide = X.shape[1] > len(X)
    values, vectors = np.linalg.eigh(
        (centred @ centred.T if wide else centred.T @ centred).astype(float)
    )
    kept = np.flatnonzero(values >= 1e-7 * values[-1])[::-1]
    return np.asarray(
        vectors[:, kept] * np.sqrt(values[kept]) if wide else centred @ vectors[:, kept]
    )


def k_means(points: np.ndarray, k: int, seed: int, starts: int = 10) -> KMeans:
    return KMeans(k, n_init=starts, random_state=seed).fit(points)


def evidence(
    points: np.ndarray, max_k: int, n_clouds: int, seed: int
) -> tuple[pd.DataFrame, list[np.ndarray]]:
    """A row for each k from 1, and that k's labels, numbered from the largest cluster.

    `explained` is the share of variance between clusters, on the leading axes, and `cloud` that
    in Gaussian clouds of the same covariance. `p_value` compares the two, corrected over k.
    `separated` says that the density dips between every two clusters.
    """
    fits = [k_means(points, k, seed) for k in range(1, max_k + 1)]
    labels = [
        np.argsort(np.argsort(-np.bincount(fit.labels_), kind="stable"))[fit.labels_]
        for fit in fits
    ]
    table = pd.DataFrame({"k": np.arange(1, max_k + 1), "inertia": [fit.inertia_ for fit in fits]})
    split = table.index[1:]
    table.loc[split, "silhouette"] = [
        silhouette_score(points, own, sample_size=3000, random_state=seed) for own in labels[1:]
    ]
    table.loc[split, "stability"] = [
        _stability(points[:, :_TESTED_AXES], own, seed) for own in labels[1:]
    ]
    table["separated"] = [False] + [_is_separated(points, own) for own in labels[1:]]
    rng, leading = generator(seed, Stream.NULL_CLOUDS), points[:, :_TESTED_AXES]
    clouds = [leading, *(_cloud_like(leading, rng) for _ in range(n_clouds))]
    shares = np.array(
        [
            [_explained(c, k, rng) for k in range(2, max_k + 1)]
            for c in track(clouds, "Single clouds")
        ]
    )
    table.loc[split, "explained"] = shares[0]
    table[["cloud", "cloud_high", "p_value"]] = np.nan
    if n_clouds:
        z = (shares - shares.mean(axis=0)) / np.maximum(shares.std(axis=0), 1e-12)
        table.loc[split, "cloud"] = shares[1:].mean(axis=0)
        table.loc[split, "cloud_high"] = np.quantile(shares[1:], 0.95, axis=0)
        table.loc[split, "p_value"] = (z.max(axis=1)[:, None] >= z[0]).mean(axis=0)
    return table, labels


def elbow(inertia: np.ndarray) -> int:
    """The k whose inertia lies furthest below the line from the first to the last."""
    return int(np.argmax(np.linspace(inertia[0], inertia[-1], len(inertia)) - inertia)) + 1


def _cloud_like(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Gaussian points with exactly the covariance of these, which lie on their principal axes."""
    noise = rng.normal(size=points.shape)
    return np.asarray(np.linalg.qr(noise - noise.mean(axis=0))[0] * np.linalg.norm(points, axis=0))


def _lloyd(
    points: np.ndarray, k: int, rng: np.random.Generator, starts: int = 4
) -> tuple[np.ndarray, float]:
    """Centres, and the sum of squares between them: the best of several starts, run as one batch.

    The null needs thousands of tiny fits, for which scikit-learn's set-up costs most of the time.
    """
    points = points.astype(np.float32)
    centres = points[rng.random((starts, len(points))).argsort(axis=1)[:, :k]]
    for _ in range(_ITERATIONS):
        closeness = centres @ points.T - (centres**2).sum(axis=2, keepdims=True) / 2
        members = (closeness == closeness.max(axis=1, keepdims=True)).astype(np.float32)
        sizes = members.sum(axis=2, keepdims=True)
        previous, centres = (
            centres,
            np.where(sizes > 0, members @ points / np.maximum(sizes, 1), centres),
        )
        if np.array_equal(previous, centres):
            break
    between = (sizes * centres**2).sum(axis=(1, 2))
    return centres[between.argmax()], float(between.max())


def _explained(points: np.ndarray, k: int, rng: np.random.Generator) -> float:
    return _lloyd(points, k, rng)[1] / float((points**2).sum())


def _stability(points: np.ndarray, labels: np.ndarray, seed: int) -> float:
    """Mean adjusted Rand index between these clusters and those of bootstrap samples."""
    rng, agreements = generator(seed, Stream.CLUSTER_BOOTSTRAP), []
    for _ in range(_BOOTSTRAPS):
        centres = _lloyd(
            points[rng.integers(len(points), size=len(points))], labels.max() + 1, rng, 10
        )[0]
        agreements.append(
            adjusted_rand_score(
                labels, (points @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1)
            )
        )
    return float(np.mean(agreements))


def _is_separated(points: np.ndarray, labels: np.ndarray) -> bool:
    """Whether, on the line between any two centres, fewer people lie midway than at the centres.

    An even or skewed gradient is no Gaussian cloud, but neither is it a set of subtypes.
    """
    for pair in combinations(range(labels.max() + 1), 2):
        near, far = (points[labels == label] for label in pair)
        if min(len(near), len(far)) < 3:
            return False
        # Each person is placed against centres made without them, which would pull them apart.
        starts = np.vstack(
            [(near.sum(axis=0) - near) / (len(near) - 1), np.tile(near.mean(axis=0), (len(far), 1))]
        )
        stops = np.vstack(
            [np.tile(far.mean(axis=0), (len(near), 1)), (far.sum(axis=0) - far) / (len(far) - 1)]
        )
        places = ((np.vstack([near, far]) - starts) * (stops - starts)).sum(axis=1)
        low, high = np.median(places[: len(near)]), np.median(places[len(near) :])
        left, middle, right = (
            (np.abs(places - at) < (high - low) / 6).sum() + 0.5
            for at in (low, (low + high) / 2, high)
        )
        depth = np.log(np.sqrt(left * right) / middle) / np.sqrt(
            1 / middle + (1 / left + 1 / right) / 4
        )
        if middle >= min(left, right) or (depth < _LEAST_VALLEY_Z and middle > 1):
            return False
    return True
