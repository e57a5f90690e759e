"""Filling gaps and setting scales, from the training samples."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from mindprint.runtime.arrays import pieces, small_pieces

FLOATS = [np.float64, np.float32]


def column_means(X: np.ndarray) -> np.ndarray:
    """Means over the samples that have a value; 0 for a column in which none has."""
    is_gappy = np.isnan(X.sum(axis=1))
    totals = X.sum(axis=0, dtype=float, where=~is_gappy[:, None] if is_gappy.any() else True)
    counts = np.full(X.shape[1], np.count_nonzero(~is_gappy))
    gappy = np.flatnonzero(is_gappy)
    for some in pieces(len(gappy), X.shape[1]):
        part = X[gappy[some]]
        is_seen = ~np.isnan(part)
        totals += part.sum(axis=0, dtype=float, where=is_seen)
        counts += is_seen.sum(axis=0)
    return np.asarray(totals / np.maximum(counts, 1), dtype=X.dtype)


def centred_on(X: np.ndarray, mean: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """X less the mean, for which a gap stands."""
    centred = np.asarray(np.subtract(X, mean, out=out))
    gappy = np.flatnonzero(np.isnan(centred.sum(axis=1)))
    for some in small_pieces(len(gappy), X.shape[1]):
        part = centred[gappy[some]]
        centred[gappy[some]] = np.where(np.isnan(part), 0, part)
    return centred


class AllowsGaps(BaseEstimator):
    """An estimator whose X may hold NaN."""

    def _validated(self, X: np.ndarray, reset: bool) -> np.ndarray:
        return np.asarray(
            validate_data(self, X, dtype=FLOATS, ensure_all_finite="allow-nan", reset=reset)
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class FillMissing(TransformerMixin, AllowsGaps):
    """Replace NaN by the training mean of its column. No column is ever dropped."""

    def fit(self, X: np.ndarray, y: object = None) -> Self:
        self.mean_ = column_means(self._validated(X, reset=True))
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        check_is_fitted(self)
        X = self._validated(X, reset=False)
        missing = np.isnan(X)
        return np.where(missing, self.mean_.astype(X.dtype), X) if missing.any() else X


class Rescale(TransformerMixin, BaseEstimator):
    """Centre columns, and give unit variance to each or, without `each`, to the average one."""

    def __init__(self, each: bool = True) -> None:
        self.each = each

    def fit(self, X: np.ndarray, y: object = None) -> Self:
        X = validate_data(self, X, dtype=FLOATS)
        self.mean_ = column_means(X)
        variance = np.mean((X - self.mean_) ** 2, axis=0)
        spread = np.sqrt(variance if self.each else np.full_like(variance, variance.mean()))
        self.scale_ = np.where(spread > 1e-6 * np.abs(self.mean_) + 1e-12, spread, 1).astype(
            X.dtype
        )
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        check_is_fitted(self)
        return np.asarray(
            (validate_data(self, X, dtype=FLOATS, reset=False) - self.mean_) / self.scale_
        )


class Standardise(TransformerMixin, AllowsGaps):
    """Each column in its own standard deviations, held within `limit` of them. Gaps stay gaps.

    The limit keeps one failed segmentation or typing slip from deciding a fit or a prediction.
    """

    def __init__(self, limit: float = 4.0) -> None:
        self.limit = limit

    def fit(self, X: np.ndarray, y: object = None) -> Self:
        X = self._validated(X, reset=True)
        mean, spread = _moments(X)
        # A wild value inflates the spread, which would squeeze everyone else together.
        tame_mean, tame_spread = _moments(
            np.where(np.abs(X - mean) > self.limit * spread, np.nan, X)
        )
        self.mean_ = np.where(tame_spread > 0, tame_mean, mean)
        spread = np.where(tame_spread > 0, tame_spread, spread)
        # A column that never varied in training has no weight, whatever it holds later.
        self.gain_ = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        check_is_fitted(self)
        scores = (self._validated(X, reset=False) - self.mean_) * self.gain_
        return np.asarray(np.clip(scores, -self.limit, self.limit))


def _moments(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean = column_means(X)
    spread = np.sqrt(column_means(np.square(X - mean, dtype=float))).astype(X.dtype)
    return mean, np.where(spread > 1e-6 * np.abs(mean), spread, 0)
