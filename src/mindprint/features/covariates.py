"""Covariates as numbers, and their removal from features."""

from itertools import combinations
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from mindprint.cohort.columns import as_labels
from mindprint.errors import InputError
from mindprint.features.scaling import AllowsGaps, column_means

# A covariate that explains more of a target than this stands in for it.
NEAR_COPY_R2 = 0.7
_SAMPLES_PER_KNOT = 40
_SAMPLES_PER_PRODUCT = 20
_SAMPLES_PER_CODE = 6
_MOST_CODES = 100
_PASSES_OVER_GAPS = 6


class CovariateDesign(BaseEstimator):
    """Turn a table into a design matrix, with no intercept. A gap stands for the average.

    Numbers are standardised. Text becomes one centred indicator per level, so that a level not
    seen in training stands for the average. With `flexible`, numbers also get a natural cubic
    spline, and pairs of variables their product, as far as the number of samples allows. Whole
    numbers with few values get indicators too, since they may be codes for scanners or groups.
    """

    def __init__(self, flexible: bool = False) -> None:
        self.flexible = flexible

    def fit(self, table: pd.DataFrame) -> Self:
        self.levels_: dict[str, list[str]] = {}
        self.knots_: dict[str, np.ndarray] = {}
        n_knots = int(np.clip(len(table) // _SAMPLES_PER_KNOT + 2, 4, 8)) if self.flexible else 0
        for name, whole in table.items():
            column = whole.dropna()
            if pd.api.types.is_numeric_dtype(column):
                quantiles = np.linspace(0.02, 0.98, n_knots if len(column) else 0)
                knots = np.quantile(column.to_numpy(float), quantiles, method="nearest")
                self.knots_[str(name)] = np.unique(knots)
                is_whole = self.flexible and (column == column.astype(int)).all()
                most_codes = min(len(table) / _SAMPLES_PER_CODE, _MOST_CODES)
                if not (is_whole and 2 < column.nunique() <= most_codes):
                    continue
            self.levels_[str(name)] = sorted(set(as_labels(column)))
        simple = len(self.knots_) + sum(len(levels) == 2 for levels in self.levels_.values())
        affordable = simple * (simple - 1) // 2 <= len(table) / _SAMPLES_PER_PRODUCT
        self.products_ = self.flexible and affordable
        numbers, indicators = self._raw(table)
        self.mean_ = column_means(np.hstack([numbers, indicators]))
        spread = np.sqrt(column_means((numbers - self.mean_[: numbers.shape[1]]) ** 2))
        self.scale_ = np.concatenate(
            [np.where(spread > 1e-12, spread, 1), np.ones(indicators.shape[1])]
        )
        return self

    def transform(self, table: pd.DataFrame) -> np.ndarray:
        return np.asarray(np.nan_to_num((np.hstack(self._raw(table)) - self.mean_) / self.scale_))

    def _raw(self, table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        numbers = []
        simple = []
        indicators = [np.empty((len(table), 0))]
        for name, knots in self.knots_.items():
            if not pd.api.types.is_numeric_dtype(table[name]):
                raise InputError(f"The covariate {name} must hold numbers, as it did in training.")
            values = table[name].to_numpy(float, na_value=np.nan)
            numbers += [values, *_natural_spline(values, knots)]
            simple.append(values - (np.median(knots) if len(knots) else 0))
        for name, levels in self.levels_.items():
            codes = pd.Index(levels).get_indexer(as_labels(table[name]))
            one_hot = (codes[:, None] == np.arange(len(levels))).astype(float)
            one_hot[codes < 0] = np.nan
            indicators.append(one_hot)
            if len(levels) == 2:
                simple.append(np.nan_to_num(one_hot[:, 0] - 0.5))
        if self.products_:
            numbers += [first * second for first, second in combinations(simple, 2)]
        return np.array(numbers).reshape(-1, len(table)).T, np.hstack(indicators)


def _natural_spline(values: np.ndarray, knots: np.ndarray) -> list[np.ndarray]:
    """The curved terms of a cubic spline that is straight beyond its outer knots."""
    if len(knots) < 3:
        return []
    last = knots[-1]
    span = last - knots[0]
    cubes = [
        (np.maximum(values - knot, 0) ** 3 - np.maximum(values - last, 0) ** 3) / (last - knot)
        for knot in knots[:-1]
    ]
    return [(cube - cubes[-1]) / span**2 for cube in cubes[:-1]]


def design_matrix(table: pd.DataFrame, flexible: bool = False) -> np.ndarray:
    return CovariateDesign(flexible).fit(table).transform(table)


class Adjust(TransformerMixin, AllowsGaps):
    """Remove from each feature its linear regression on the covariates, as fitted in training.

    X is (sample, feature), and `confounds` a table with a row per sample. NaN stays NaN: a value
    that was filled in first would become an exact function of the covariates.

    Examples
    --------
    >>> table = pd.DataFrame({"age": [10.0, 20.0, 30.0]})
    >>> Adjust().fit_transform(np.array([[1.0], [2.0], [3.0]]), confounds=table).round(6).tolist()
    [[2.0], [2.0], [2.0]]
    """

    fit_info = transform_info = ("confounds",)

    def fit(self, X: np.ndarray, y: object = None, *, confounds: pd.DataFrame) -> Self:
        X = self._validated(X, reset=True)
        self.design_ = CovariateDesign().fit(confounds)
        design = self.design_.transform(confounds)
        solver = np.linalg.pinv(design, rcond=1e-9).astype(X.dtype)
        self.slopes_ = solver @ X
        # Columns with gaps approach the regression on the samples that have them.
        gappy = np.flatnonzero(np.isnan(X.sum(axis=0)))
        self.slopes_[:, gappy] = 0
        for _ in range(_PASSES_OVER_GAPS):
            residuals = X[:, gappy] - design.astype(X.dtype) @ self.slopes_[:, gappy]
            self.slopes_[:, gappy] += solver @ np.nan_to_num(residuals - column_means(residuals))
        return self

    def transform(self, X: np.ndarray, *, confounds: pd.DataFrame) -> np.ndarray:
        check_is_fitted(self)
        X = self._validated(X, reset=False)
        return np.asarray(X - self.design_.transform(confounds).astype(X.dtype) @ self.slopes_)

    def fit_transform(
        self, X: np.ndarray, y: object = None, *, confounds: pd.DataFrame
    ) -> np.ndarray:
        return self.fit(X, confounds=confounds).transform(X, confounds=confounds)


def explained_share(truth: np.ndarray, table: pd.DataFrame) -> float:
    """Adjusted R² of (sample, output) values on a flexible design of the table."""
    truth = truth - truth.mean(axis=0)
    design = design_matrix(table, flexible=True)
    slopes, _, rank, _ = np.linalg.lstsq(design, truth, rcond=1e-9)
    unexplained = ((truth - design @ slopes) ** 2).sum() / max((truth**2).sum(), 1e-30)
    freedom = len(truth) - 1 - rank
    return float(1 - unexplained * (len(truth) - 1) / freedom) if freedom > 2 else 0.0
