"""Do held-out predictions follow the truth, once other variables are accounted for?"""

import numpy as np
import pandas as pd
from scipy.linalg import orth
from scipy.special import stdtr

from mindprint.evaluate.engine import HeldOut
from mindprint.evaluate.scoring import Resamples, above_chance, main_metric
from mindprint.evaluate.verdicts import Verdict, decide
from mindprint.features.covariates import design_matrix

_LEAST_MEAN_FOLD_SIZE = 4


def association_p(held: HeldOut, given: pd.DataFrame, units: np.ndarray, crossed: bool) -> float:
    """One-sided p-value of the generalised covariance measure (Shah and Peters 2020).

    Prediction and truth are each regressed on splines of `given` and on the fold, and the mean
    product of what is left is tested. It holds its level if either regression is adequate, so a
    brain score that merely mirrors a covariate earns nothing. `given` and `units` are per sample.
    """
    n = len(held.rows)
    design = [np.ones((n, 1)), design_matrix(given.iloc[held.rows], flexible=True)]
    folds = pd.get_dummies(held.fold).to_numpy(float)
    if folds.shape[1] * _LEAST_MEAN_FOLD_SIZE <= n:
        design.append(folds)
    basis = orth(np.hstack(design), rcond=1e-9)
    truth = np.eye(held.outputs.shape[1])[held.truth] if held.is_classes else held.truth[:, None]
    left = [part - basis @ (basis.T @ part) for part in (held.outputs, truth)]
    codes = np.unique(units[held.rows], return_inverse=True)[1]
    n_units = codes.max() + 1
    freedom = n_units * (1 - basis.shape[1] / n) - 1
    if freedom < 2 or min(np.abs(part).max() for part in left) < 1e-9:
        return 1.0
    return mean_above_zero_p(np.bincount(codes, (left[0] * left[1]).sum(axis=1)), crossed, freedom)


def held_out_verdict(
    held: HeldOut, sites: np.ndarray, site: str | None, units: np.ndarray, resamples: Resamples
) -> Verdict:
    """`above_chance` without refitting. `site` is the name of the column that `sites` are from."""
    metric = main_metric(held)
    p_value = association_p(held, pd.DataFrame({"site": sites}), units, resamples.crossed)
    test = "a covariance test of the held-out predictions"
    if site is not None:
        test += f" within {site}"
    return decide("above_chance", above_chance(held, metric, resamples), p_value, metric, test)


def mean_above_zero_p(per_unit: np.ndarray, crossed: bool, freedom: float | None = None) -> float:
    """One-sided t-test. Folds that train on each other double the variance under the null."""
    freedom = freedom or len(per_unit) - 1
    error = np.sqrt((2 if crossed else 1) * per_unit.var() / max(freedom, 1))
    if error == 0:
        return float(0.5 ** len(per_unit)) if per_unit.mean() > 0 else 1.0
    return float(stdtr(freedom, -per_unit.mean() / error))
