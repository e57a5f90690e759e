"""Rank correlations between matrices, tested by permuting their rows and columns together."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.spatial.distance import squareform
from scipy.stats import kendalltau, rankdata

from mindprint.runtime.arrays import pieces
from mindprint.runtime.randomness import Stream, generator
from mindprint.stats.shuffles import shuffles_within

REGION_PERMUTATIONS = 5000
_BINS = 128
_CACHED_CELLS = 128


def matrix_similarity(
    first: np.ndarray, second: np.ndarray, seed: int, count: int = REGION_PERMUTATIONS
) -> tuple[float, float]:
    """Spearman's rho of two matrices' edges, and its p-value under permuted regions."""
    ranks = [rankdata(np.nan_to_num(edges)) - (len(edges) + 1) / 2 for edges in (first, second)]
    scale = np.linalg.norm(ranks[0]) * np.linalg.norm(ranks[1])
    if scale == 0:
        return np.nan, np.nan
    fixed = ranks[0].astype(np.float32)
    moved = squareform(ranks[1]).astype(np.float32)
    regions = np.arange(len(moved), dtype=np.int32)
    shuffled = generator(seed, Stream.REGION_SHUFFLES).permuted(
        np.tile(regions, (count, 1)), axis=1
    )
    orders = np.vstack([regions, shuffled])
    rows, columns = np.triu_indices(len(moved), 1)
    sums = np.empty(len(orders))
    for piece in pieces(len(orders), _CACHED_CELLS * len(fixed)):
        own = orders[piece]
        places = (own * len(moved)).take(rows, axis=1) + own.take(columns, axis=1)
        sums[piece] = moved.take(places) @ fixed
    return float(ranks[0] @ ranks[1] / scale), float(np.mean(sums >= sums[0] - 1e-6 * scale))


def similarity_table(means: Mapping[str, np.ndarray], seed: int) -> pd.DataFrame:
    """How alike each two groups' mean edges are."""
    rows = [(a, b, *matrix_similarity(means[a], means[b], seed)) for a, b in combinations(means, 2)]
    return pd.DataFrame(rows, columns=["group_a", "group_b", "spearman", "p_value"])


def dissimilarities(values: np.ndarray) -> np.ndarray:
    """For each pair of people: the difference of two numbers, or whether two categories differ."""
    first, second = (values[side] for side in np.triu_indices(len(values), 1))
    return np.asarray(
        np.abs(first - second) if values.dtype.kind == "f" else first != second, dtype=float
    )


def rsa(
    sets: Sequence[tuple[np.ndarray, np.ndarray, np.ndarray]], permutations: int, seed: int
) -> tuple[float, float]:
    """Kendall's tau-b, averaged over sets of people by their size, and its one-sided p-value.

    Each set is two condensed dissimilarity matrices, and the cells within which its people are
    permuted. The tau is exact. The test's statistic, real and permuted alike, is tau of the
    dissimilarities in 128 quantile bins: as valid a test, counted from a histogram without a sort.
    """
    usable = [
        (a, b, cells) for a, b, cells in sets if len(a) > 1 and np.ptp(a) > 0 and np.ptp(b) > 0
    ]
    if not usable:
        return np.nan, np.nan
    weights = [len(cells) for *_, cells in usable]
    tau = float(np.average([kendalltau(a, b).statistic for a, b, _ in usable], weights=weights))
    if not permutations:
        return tau, np.nan
    binned = [
        _binned_taus(
            a, b, shuffles_within(cells, np.arange(len(cells)), permutations, seed + number)
        )
        for number, (a, b, cells) in enumerate(usable)
    ]
    taus = np.average(binned, axis=0, weights=weights)
    return tau, float(np.mean(taus >= taus[0] - 1e-12))


def _binned_taus(first: np.ndarray, second: np.ndarray, shuffles: np.ndarray) -> np.ndarray:
    """For the people as they are, and then for each shuffle."""
    rows, columns = (
        np.unique((rankdata(values, "min") - 1) * _BINS // len(values), return_inverse=True)[1]
        for values in (first, second)
    )
    shape = (rows.max() + 1, columns.max() + 1)
    moved = squareform(columns.astype(np.uint8))
    upper = np.flatnonzero(np.triu(np.ones_like(moved), 1))
    offsets = rows * shape[1]
    row_signs, column_signs = (
        np.sign(np.subtract.outer(np.arange(n), np.arange(n))).astype(float) for n in shape
    )
    surplus = np.empty(len(shuffles) + 1)
    for number, order in enumerate([np.arange(len(moved)), *shuffles]):
        cells = offsets + moved[order].take(order, axis=1).take(upper)
        table = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape).astype(float)
        surplus[number] = np.vdot(row_signs @ table, table @ column_signs)
    untied = [
        float(len(first)) ** 2 - float((np.bincount(codes).astype(float) ** 2).sum())
        for codes in (rows, columns)
    ]
    return np.asarray(surplus / max(np.sqrt(untied[0] * untied[1]), 1))
