"""Which edges and regions follow the target, given the covariates, more than shuffles of it."""

import numpy as np

from mindprint.explain.feature_index import FeatureIndex
from mindprint.features.covariates import design_matrix
from mindprint.features.scaling import centred_on, column_means
from mindprint.runtime.arrays import pieces
from mindprint.samples.samples import SampleInfo
from mindprint.stats.partial_correlation import nuisance_basis, unit_residuals
from mindprint.stats.shuffles import shuffles_within


def confound_basis(info: SampleInfo) -> tuple[np.ndarray, np.ndarray]:
    """The samples that have every confound, and an orthonormal basis of splines of theirs."""
    known = np.flatnonzero(info.confounds.notna().all(axis=1))
    design = design_matrix(info.confounds.iloc[known], flexible=True)
    return known, nuisance_basis(design, len(known))


def shuffled_residuals(targets: np.ndarray, info: SampleInfo, count: int, seed: int) -> np.ndarray:
    """(1 + count, output, sample): what the confounds leave of (sample, output), then shuffles.

    Each row has unit length and is orthogonal to splines of the confounds, so its product with a
    feature is their covariance given those. People who lack a covariate get zero.
    """
    known, basis = confound_basis(info)
    info = info.take(known)
    residuals = unit_residuals(targets[known] / np.maximum(targets.std(axis=0), 1e-300), basis)
    shuffles = shuffles_within(info.site, info.groups, count, seed, across_sizes=True)
    shuffled = residuals.astype(np.float32)[np.vstack([np.arange(len(known)), shuffles]).T]
    rows = np.zeros((count + 1, targets.shape[1], len(targets)), dtype=np.float32)
    again = unit_residuals(shuffled.reshape(len(known), -1), basis)
    rows[..., known] = again.T.reshape(count + 1, -1, len(known))
    return rows


def family_wise_p(
    X: np.ndarray, residuals: np.ndarray, feature_index: FeatureIndex
) -> tuple[np.ndarray, np.ndarray]:
    """p-values of items and of regions, each corrected over its kind by the maximum statistic.

    `residuals` are from `shuffled_residuals`. The statistic is the activation pattern, a column's
    covariance with them, standardised over the shuffles and squared; a region's is the sum over
    its items. Weights would be a poor one: the stronger an edge's signal, the less weight it needs.
    """
    n_orders = len(residuals)
    labels = residuals.reshape(-1, len(X)).astype(X.dtype, copy=False)
    by_item = np.argsort(feature_index.column_item, kind="stable")
    bounds = np.searchsorted(
        feature_index.column_item[by_item], np.arange(len(feature_index.first) + 1)
    )
    real = np.empty(len(feature_index.first))
    largest = np.zeros(n_orders)
    regions = np.zeros((n_orders, len(feature_index.regions)))
    for items in pieces(len(real), max(len(labels), len(X)) * X.shape[1] // len(real)):
        part = np.take(X, by_item[bounds[items.start] : bounds[items.stop]], axis=1)
        part = centred_on(part, column_means(part), out=part)
        patterns = (labels @ part).reshape(n_orders, -1, part.shape[1])
        patterns -= patterns.mean(axis=0)
        np.square(patterns, out=patterns)
        patterns /= np.maximum(patterns.mean(axis=0), 1e-12)
        statistics = patterns.sum(axis=1)
        if part.shape[1] > items.stop - items.start:
            statistics = np.add.reduceat(statistics, bounds[items] - bounds[items.start], axis=1)
        real[items] = statistics[0]
        largest = np.maximum(largest, statistics.max(axis=1))
        regions += feature_index.by_region(statistics, items)
    regions = (regions - regions.mean(axis=0)) / np.maximum(regions.std(axis=0), 1e-12)
    return share_reaching(real, largest), share_reaching(regions[0], regions.max(axis=1))


def share_reaching(real: np.ndarray, maxima: np.ndarray) -> np.ndarray:
    """The share of the orders' `maxima` that reach each real statistic, but for rounding."""
    return np.asarray((len(maxima) - np.searchsorted(np.sort(maxima), real - 1e-5)) / len(maxima))
