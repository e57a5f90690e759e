"""tsfresh's statistics of each region's series, and its selection of the relevant ones.

Only statistics that are defined on a few volumes are here. Their names are tsfresh's.
"""

from typing import Any, Self

import numpy as np
from scipy import special, stats
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from mindprint.errors import InputError

STATISTICS = (
    "mean",
    "median",
    "minimum",
    "maximum",
    "absolute_maximum",
    "standard_deviation",
    "root_mean_square",
    "abs_energy",
    "skewness",
    "kurtosis",
    "mean_change",
    "mean_abs_change",
    "mean_second_derivative_central",
    "cid_ce__normalize_False",
    "count_above_mean",
    "longest_strike_above_mean",
    "longest_strike_below_mean",
    "first_location_of_maximum",
    "first_location_of_minimum",
    "number_crossing_m__m_0",
    "autocorrelation__lag_1",
    "c3__lag_1",
    "time_reversal_asymmetry_statistic__lag_1",
    'linear_trend__attr_"slope"',
)
_CHUNK_FLOATS = 100_000


def node_statistics(series: np.ndarray) -> np.ndarray:
    """(..., time, region) -> (..., statistic, region), in the order of `STATISTICS`.

    A series with a missing volume has NaN throughout. What is undefined is NaN too: the kurtosis of
    three volumes, and the skewness, kurtosis and autocorrelation of a constant.
    """
    if series.ndim < 2 or series.shape[-2] < 3:
        raise InputError(
            f"Node statistics need (..., time, region) with at least 3 volumes, but the shape is "
            f"{series.shape}. Use a longer window."
        )
    *leading, n_volumes, n_regions = series.shape
    windows = series.reshape(-1, n_volumes, n_regions)
    result = np.empty(
        (len(windows), len(STATISTICS), n_regions), np.result_type(series, np.float32)
    )
    size = max(1, _CHUNK_FLOATS // (n_volumes * n_regions))
    for start in range(0, len(windows), size):
        # With time first, each reduction runs along long contiguous rows.
        x = np.ascontiguousarray(windows[start : start + size].swapaxes(0, 1), np.float64)
        with np.errstate(divide="ignore", invalid="ignore"):
            named = _levels(x) | _changes(x)
        whole = np.expand_dims(np.isfinite(x).all(0), 1)
        values = np.stack([named[name] for name in STATISTICS], axis=1)
        result[start : start + size] = np.where(whole, values, np.nan)
    return result.reshape(*leading, len(STATISTICS), n_regions)


def _levels(x: np.ndarray) -> dict[str, Any]:
    """The statistics of (time, ...) that look at values. Moments are corrected for bias."""
    n = len(x)
    mean = x.mean(0)
    low = x.min(0)
    high = x.max(0)
    centred = x - mean
    squares = centred**2
    variance = squares.mean(0)
    energy = (x**2).sum(0)
    varies = high > low
    skewness = (squares * centred).mean(0) / variance**1.5 * np.sqrt(n * (n - 1)) / (n - 2)
    excess = (n + 1) * (squares**2).mean(0) / variance**2 - 3 * (n - 1)
    lagged = (centred[1:] * centred[:-1]).mean(0)
    return {
        "mean": mean,
        "median": np.median(x, axis=0),
        "minimum": low,
        "maximum": high,
        "absolute_maximum": np.maximum(high, -low),
        "standard_deviation": np.sqrt(variance),
        "root_mean_square": np.sqrt(energy / n),
        "abs_energy": energy,
        "skewness": np.where(varies, skewness, np.nan),
        "kurtosis": np.where(varies, excess, np.nan) * (n - 1) / ((n - 2) * (n - 3) or np.nan),
        "count_above_mean": (centred > 0).sum(0),
        "longest_strike_above_mean": _longest_run(centred > 0),
        "longest_strike_below_mean": _longest_run(centred < 0),
        "first_location_of_maximum": x.argmax(0) / n,
        "first_location_of_minimum": x.argmin(0) / n,
        "autocorrelation__lag_1": np.where(varies, lagged / variance, np.nan),
    }


def _changes(x: np.ndarray) -> dict[str, Any]:
    """The statistics of (time, ...) that look at steps from one volume to the next."""
    n = len(x)
    changes = np.diff(x, axis=0)
    before, now, after = x[:-2], x[1:-1], x[2:]
    time = np.arange(n) - (n - 1) / 2
    return {
        "mean_change": changes.mean(0),
        "mean_abs_change": np.abs(changes).mean(0),
        "mean_second_derivative_central": (changes[-1] - changes[0]) / (2 * (n - 2)),
        "cid_ce__normalize_False": np.sqrt((changes**2).sum(0)),
        "number_crossing_m__m_0": np.diff(x > 0, axis=0).sum(0),
        "c3__lag_1": (before * now * after).mean(0),
        "time_reversal_asymmetry_statistic__lag_1": (now * (after**2 - before**2)).mean(0),
        'linear_trend__attr_"slope"': np.tensordot(time / (time @ time), x, 1),
    }


def _longest_run(flags: np.ndarray) -> np.ndarray:
    counts = flags.cumsum(0)
    return (counts - np.maximum.accumulate(counts * ~flags, axis=0)).max(0)


class RelevantStatistics(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Zero the columns that tsfresh's tests do not relate to the target; the shape is kept.

    With `classes`, each class is tested against the rest (Mann-Whitney, or Fisher's exact test for
    a two-valued column), and a column is kept if it passes for any. A numeric target is tested by
    Kendall's tau (Kolmogorov-Smirnov for a two-valued column). The false discovery rate is held by
    Benjamini and Yekutieli's procedure. Each test leaves out its column's NaN.

    Fitted: `p_values_` (the least over classes; NaN for a constant column) and `relevant_`.
    """

    def __init__(self, fdr: float = 0.05, classes: bool = True) -> None:
        self.fdr = fdr
        self.classes = classes

    def fit(self, X: Any, y: Any) -> Self:
        if not 0 < self.fdr <= 1:
            raise InputError(f"fdr is {self.fdr!r}; it must be above 0 and at most 1.")
        X, y = validate_data(self, X, y, ensure_all_finite="allow-nan", y_numeric=not self.classes)
        labels = np.unique(y)
        if len(labels) < 2:
            raise InputError(f"The target has one class or value, '{y[0]}'; selection needs two.")
        low = np.fmin.reduce(X)
        high = np.fmax.reduce(X)
        tested = high > low
        two_valued = tested & ~((low < X) & (high > X)).any(0)
        p_values = np.full((len(labels) if self.classes else 1, X.shape[1]), np.nan)
        graded = X[:, tested & ~two_valued]
        members = labels[:, None] == y if self.classes else None
        with np.errstate(divide="ignore", invalid="ignore"):
            rank_test = _kendall(graded, y) if members is None else _mann_whitney(graded, members)
        p_values[:, tested & ~two_valued] = np.nan_to_num(rank_test, nan=1.0)
        for column in np.flatnonzero(two_valued):
            lows = X[:, column] == low[column]
            highs = X[:, column] == high[column]
            if members is None:
                p_values[:, column] = stats.ks_2samp(y[lows], y[highs]).pvalue
            else:
                p_values[:, column] = [_fisher(member, lows, highs) for member in members]
        self.p_values_ = p_values.min(0)
        self.relevant_ = tested.copy()
        adjusted = stats.false_discovery_control(p_values[:, tested], axis=1, method="by")
        self.relevant_[tested] = (adjusted.reshape(len(p_values), -1) <= self.fdr).any(0)
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, ensure_all_finite="allow-nan", reset=False)
        return np.where(self.relevant_, X, 0)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        return tags


def _fisher(member: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> float:
    return stats.fisher_exact([np.bincount(member[rows], minlength=2) for rows in (lows, highs)])[1]


def _ranks(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each value's mid-rank less the column's mean rank, and how many differ from it; 0 at NaN."""
    first, last = (stats.rankdata(X, how, axis=0, nan_policy="omit") for how in ("min", "max"))
    below = np.nan_to_num(first - 1.0)
    above = np.nan_to_num((~np.isnan(X)).sum(0) - last)
    return (below - above) / 2, below + above


def _mann_whitney(X: np.ndarray, members: np.ndarray) -> np.ndarray:
    """(class, column): the normal approximation, corrected for ties and continuity."""
    present = (~np.isnan(X)).astype(float)
    ranks, _ = _ranks(X)
    n = present.sum(0)
    inside = members @ present
    variance = inside * (n - inside) / (n * (n - 1)) * (ranks**2).sum(0)
    return 2 * special.ndtr(-np.maximum(np.abs(members @ ranks) - 0.5, 0) / np.sqrt(variance))


def _kendall(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The normal approximation, with Daniels's (1944) permutation variance, which allows ties."""
    order = np.argsort(y)
    X = np.ascontiguousarray(X[order])
    y = y[order]
    score = np.zeros(X.shape[1])
    for row, larger in zip(X, np.searchsorted(y, y, side="right"), strict=True):
        signs = (X[larger:] > row).view(np.int8) - (X[larger:] < row).view(np.int8)
        score += signs.sum(0, dtype=np.int32)
    n = (~np.isnan(X)).sum(0)
    pairs, triples = np.ones((2, X.shape[1]))
    for values in (X, np.where(np.isnan(X), np.nan, y[:, None])):
        ranks, untied = _ranks(values)
        pairs *= untied.sum(0)
        triples *= (4 * ranks**2 - untied).sum(0)
    variance = (triples / (n - 2) + pairs / 2) / (n * (n - 1))
    return 2 * special.ndtr(-np.abs(score) / np.sqrt(variance))
