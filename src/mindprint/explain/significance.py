"""Which edges and regions carry more about the target than they do about shuffles of it."""

import numpy as np

from mindprint.explain.feature_index import FeatureIndex
from mindprint.features.scaling import column_means
from mindprint.runtime.arrays import pieces


def family_wise_p(
    X: np.ndarray, targets: np.ndarray, shuffles: np.ndarray, feature_index: FeatureIndex
) -> tuple[np.ndarray, np.ndarray]:
    """p-values of items and of regions, each corrected over its kind by the maximum statistic.

    `targets` is (sample, output). The statistic is the activation pattern, a column's covariance
    with the target, standardised over the shuffles and squared; a region's is the sum over its
    items. Weights would make a poor one: the stronger an edge's signal, the less weight it needs.
    """
    orders = np.vstack([np.arange(len(X)), shuffles])
    centred = (targets - targets.mean(axis=0)).astype(X.dtype)
    labels = centred[orders].swapaxes(1, 2).reshape(-1, len(X))
    by_item = np.argsort(feature_index.column_item, kind="stable")
    bounds = np.searchsorted(
        feature_index.column_item[by_item], np.arange(len(feature_index.first) + 1)
    )
    real, largest = np.empty(len(feature_index.first)), np.zeros(len(orders))
    regions = np.zeros((len(orders), len(feature_index.regions)))
    for items in pieces(len(real), max(len(labels), len(X)) * X.shape[1] // len(real)):
        part = np.take(X, by_item[bounds[items.start] : bounds[items.stop]], axis=1)
        part -= column_means(part)
        part[np.isnan(part)] = 0
        patterns = (labels @ part).reshape(len(orders), -1, part.shape[1])
        patterns -= patterns.mean(axis=0)
        np.square(patterns, out=patterns)
        patterns /= np.maximum(patterns.mean(axis=0), 1e-12)
        statistics = patterns.sum(axis=1)
        if part.shape[1] > items.stop - items.start:
            statistics = np.add.reduceat(statistics, bounds[items] - bounds[items.start], axis=1)
        real[items], largest = statistics[0], np.maximum(largest, statistics.max(axis=1))
        regions += feature_index.by_region(statistics, items)
    regions = (regions - regions.mean(axis=0)) / np.maximum(regions.std(axis=0), 1e-12)
    return _exceeded(real, largest), _exceeded(regions[0], regions.max(axis=1))


def _exceeded(real: np.ndarray, maxima: np.ndarray) -> np.ndarray:
    return np.asarray((len(maxima) - np.searchsorted(np.sort(maxima), real - 1e-5)) / len(maxima))
