"""A t-test for every edge, whoever is noisier and however relatives resemble each other."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtr

from mindprint.stats.partial_correlation import nuisance_basis
from mindprint.stats.residuals import complete_parts, without
from mindprint.stats.units import Units

_COLUMNS = ["estimate", "r", "t", "freedom", "p_value"]
_LEAST_LEFT = 1e-6
# A group of one unit fits itself exactly, so its part of the error cannot be seen.
_LEAST_VISIBLE_ERROR = 0.75


@dataclass(frozen=True, eq=False)
class Design:
    """`tested` marks a group or holds a quantity. `nuisance` is (sample, column), no intercept."""

    tested: np.ndarray
    nuisance: np.ndarray
    units: np.ndarray

    def take(self, rows: np.ndarray) -> "Design":
        return Design(self.tested[rows], self.nuisance[rows], self.units[rows])

    def basis(self) -> np.ndarray:
        return nuisance_basis(self.nuisance, len(self.tested))


def slope_test(X: np.ndarray, design: Design) -> pd.DataFrame:
    """Each column's slope on what is tested, among the samples that have that column.

    The table has the `estimate`, the partial correlation `r`, `t`, its degrees of `freedom` and a
    two-sided `p_value`, all NaN where the slope cannot be tested. For two groups of unrelated
    people and no nuisance, t is Welch's.
    """
    results = np.full((X.shape[1], len(_COLUMNS)), np.nan)
    for rows, columns in complete_parts(X):
        own = design.take(rows)
        results[columns] = _test(X[np.ix_(rows, columns)], own.tested, own.basis(), own.units)
    return pd.DataFrame(results, columns=_COLUMNS)


def mean_test(X: np.ndarray, units: np.ndarray, pairwise: bool = False) -> pd.DataFrame:
    """One-sample `t` and `p_value`. `pairwise` values are each a person's mean over pairs with the
    others, so every person counts at both ends, and the standard error is twice the plain one."""
    results = np.full((X.shape[1], len(_COLUMNS)), np.nan)
    for rows, columns in complete_parts(X):
        ones = np.ones(len(rows))
        no_basis = np.empty((len(rows), 0))
        results[columns] = _test(X[np.ix_(rows, columns)], ones, no_basis, units[rows])
    table = pd.DataFrame(results, columns=_COLUMNS)
    t = table["t"] / 2 if pairwise else table["t"]
    return pd.DataFrame({"t": t, "p_value": 2 * stdtr(table["freedom"], -t.abs())})


def _test(X: np.ndarray, tested: np.ndarray, basis: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The error is the cluster-robust one of Bell and McCaffrey (2002)."""
    untested = np.full((X.shape[1], len(_COLUMNS)), np.nan)
    left = without(basis, tested.astype(float))
    length = np.linalg.norm(left)
    if length <= _LEAST_LEFT * np.linalg.norm(tested):
        return untested
    weights = left / length
    full = np.column_stack([basis, weights])
    units = Units(labels)
    adjusted = units.allowing_for_leverage(weights, full)
    loadings = units.sums(adjusted, full)
    # Under equal noise, each unit's expected part of the variance.
    expected = np.bincount(units.codes, adjusted**2) - (loadings**2).sum(axis=1)
    if expected.sum() < _LEAST_VISIBLE_ERROR:
        return untested
    errors = without(full, X)
    scores = weights @ X
    parts = units.sums(adjusted, errors) ** 2
    noise = _noise(parts.sum(axis=1), expected, _strata(tested, units))
    # Residuals lend a noisy group's errors to a quiet one, which biases the variance a little.
    spread = full.T @ (noise[units.codes, None] * full)
    seen = noise @ (expected - (loadings**2).sum(axis=1)) + np.vdot(loadings @ spread, loadings)
    variance = parts.sum(axis=0) * (noise[units.codes] @ weights**2) / seen
    variance[variance < 1e-20] = np.nan
    t = scores / np.sqrt(variance)
    r = scores / np.sqrt(scores**2 + np.einsum("ne,ne->e", errors, errors) + 1e-30)
    freedom = _freedom(noise, expected, loadings)
    p_value = 2 * stdtr(freedom, -np.abs(t))
    return np.column_stack([scores / length, r, t, np.full(len(t), freedom), p_value])


def _strata(tested: np.ndarray, units: Units) -> np.ndarray:
    """Units whose noise may differ in kind: those of one group, of the other, and of both."""
    if tested.dtype != bool:
        return np.zeros(len(units), dtype=int)
    marked = np.bincount(units.codes, tested)
    return np.asarray(1 * (marked > 0) + (marked == units.sizes))


def _noise(found: np.ndarray, expected: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Each unit's relative noise: its stratum's part of the variance, over that expected.

    It is pooled over the columns. Taken column by column, as in Welch's test, it gives a small
    group too many of the tiny p-values on which a false discovery rate depends.
    """
    ratios = np.bincount(strata, found) / np.maximum(np.bincount(strata, expected), 1e-12)
    return np.asarray(ratios[strata] + 1e-30)


def _freedom(noise: np.ndarray, expected: np.ndarray, loadings: np.ndarray) -> float:
    """Satterthwaite's degrees of freedom of the variance."""
    scaled = loadings * np.sqrt(noise)[:, None]
    between = ((scaled.T @ scaled) ** 2).sum() - ((scaled**2).sum(axis=1) ** 2).sum()
    own = noise * expected
    return float(own.sum() ** 2 / (own @ own + between))
