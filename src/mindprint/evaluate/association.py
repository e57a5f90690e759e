"""Do two things go together, once other variables are accounted for?"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import orth
from scipy.special import stdtr

from mindprint.evaluate.held_out import HeldOut
from mindprint.features.covariates import design_matrix

_LEAST_MEAN_FOLD_SIZE = 4
_LEAST_FREEDOM = 2


class Association(NamedTuple):
    """A partial correlation, and the one-sided p-value of its being above zero."""

    r: float
    p_value: float


def held_out_association(
    held: HeldOut, given: pd.DataFrame, units: np.ndarray, crossed: bool
) -> Association:
    """Of prediction and truth, given splines of `given` and the fold.

    `given` and `units` are per sample. A brain score that merely mirrors a covariate earns nothing.
    Both figures are NaN where the people are too few.
    """
    table = given.iloc[held.rows]
    units = units[held.rows]
    # Curves would use up a very small cohort, which gets straight lines.
    for flexible in (True, False):
        design = np.hstack([design_matrix(table, flexible), fold_design(held)])
        freedom = _freedom(orth(design, rcond=1e-9), units)
        if freedom >= _LEAST_FREEDOM:
            return association(held.outputs, held.truth_columns, design, units, crossed)
    return Association(np.nan, np.nan)


def _freedom(basis: np.ndarray, units: np.ndarray) -> float:
    return float(len(np.unique(units)) * (1 - basis.shape[1] / len(basis)) - 1)


def fold_design(held: HeldOut) -> np.ndarray:
    """An intercept and, where folds are large enough to spare one each, the folds'."""
    folds = pd.get_dummies(held.fold).to_numpy(float)
    return (
        folds if folds.shape[1] * _LEAST_MEAN_FOLD_SIZE <= len(folds) else np.ones((len(folds), 1))
    )


def association(
    first: np.ndarray, second: np.ndarray, design: np.ndarray, units: np.ndarray, crossed: bool
) -> Association:
    """The generalised covariance measure (Shah and Peters 2020) of two (sample, column) arrays.

    Each is regressed on the design, and the mean product of what is left is tested. The test
    holds its level if either regression is adequate.
    """
    basis = orth(design, rcond=1e-9)
    left = [part - basis @ (basis.T @ part) for part in (first, second)]
    codes = np.unique(units, return_inverse=True)[1]
    freedom = _freedom(basis, units)
    if freedom < _LEAST_FREEDOM or min(np.abs(part).max() for part in left) < 1e-9:
        return Association(0.0, 1.0)
    products = (left[0] * left[1]).sum(axis=1)
    r = products.sum() / np.sqrt((left[0] ** 2).sum() * (left[1] ** 2).sum())
    return Association(float(r), mean_above_zero_p(np.bincount(codes, products), crossed, freedom))


def mean_above_zero_p(per_unit: np.ndarray, crossed: bool, freedom: float | None = None) -> float:
    """One-sided t-test. Folds that train on each other double the variance under the null."""
    freedom = freedom or len(per_unit) - 1
    error = np.sqrt((2 if crossed else 1) * per_unit.var() / max(freedom, 1))
    if error == 0:
        return float(0.5 ** len(per_unit)) if per_unit.mean() > 0 else 1.0
    return float(stdtr(freedom, -per_unit.mean() / error))
