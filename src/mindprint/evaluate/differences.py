"""Do groups differ in a model's output, given the covariates?"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import orth
from scipy.special import stdtr, stdtrit

from mindprint.evaluate.scoring import Estimate
from mindprint.evaluate.verdicts import LEVEL, Verdict
from mindprint.features.covariates import design_matrix
from mindprint.stats.fdr import q_values

_LEAST_UNITS = 5
# A grouping that the covariates all but fix, as when each site has one diagnosis, is not tested.
_LEAST_SHARE_LEFT = 0.02


class Difference(NamedTuple):
    """The mean `outcome` of `group` less that of `versus`, given the covariates.

    Where `by` holds amounts, it is the slope per unit. `d` is in standard deviations within groups.
    """

    outcome: str
    by: str
    group: str
    versus: str | None
    n: int
    n_versus: int
    difference: float = np.nan
    ci_low: float = np.nan
    ci_high: float = np.nan
    d: float = np.nan
    p_value: float = np.nan


def between(
    outcome: pd.Series,
    labels: pd.Series,
    pair: tuple[str, str],
    given: pd.DataFrame,
    units: np.ndarray,
) -> Difference:
    """All have a row per sample. Those with a gap in any of them are not used."""
    rows = _complete(outcome, labels.where(labels.isin(pair)), given)
    is_in = (labels == pair[0]).to_numpy()[rows]
    sizes = [len(set(units[rows][side])) for side in (is_in, ~is_in)]
    found = Difference(str(outcome.name), str(labels.name), *pair, is_in.sum(), (~is_in).sum())
    return _tested(
        found, outcome.iloc[rows], 1.0 * is_in, given.iloc[rows], units[rows], min(sizes)
    )


def along(
    outcome: pd.Series, amounts: pd.Series, given: pd.DataFrame, units: np.ndarray
) -> Difference:
    rows = _complete(outcome, amounts, given)
    found = Difference(str(outcome.name), str(amounts.name), "per unit", None, len(rows), 0)
    x = amounts.to_numpy(float)[rows]
    return _tested(
        found, outcome.iloc[rows], x, given.iloc[rows], units[rows], len(set(units[rows]))
    )


def difference_table(differences: Iterable[Difference]) -> pd.DataFrame:
    table = pd.DataFrame(list(differences), columns=Difference._fields)
    return table.assign(q_value=q_values(table["p_value"].to_numpy(float)))


def difference_verdict(question: str, table: pd.DataFrame) -> Verdict:
    """On the clearest difference, with its p-value corrected for the others."""
    if table["q_value"].isna().all():
        return Verdict(question)
    row = table.sort_values("p_value").iloc[0]
    answer = "yes" if row["q_value"] <= LEVEL else "no"
    effect = Estimate(row["difference"], row["ci_low"], row["ci_high"])
    test = "a regression on the covariates, with jackknife errors"
    return Verdict(question, answer, *effect, row["q_value"], row["outcome"], test)


def _complete(outcome: pd.Series, by: pd.Series, given: pd.DataFrame) -> np.ndarray:
    return np.flatnonzero(outcome.notna() & by.notna() & given.notna().all(axis=1))


def _tested(
    found: Difference,
    outcome: pd.Series,
    x: np.ndarray,
    given: pd.DataFrame,
    units: np.ndarray,
    n_units: int,
) -> Difference:
    """Least squares, with the error that leaving out each unit gives (CR3).

    That holds its level when groups differ in size and spread, and when people are related.
    """
    if n_units < _LEAST_UNITS or np.ptp(x) == 0:
        return found
    basis = orth(np.hstack([np.ones((len(x), 1)), design_matrix(given, flexible=True)]), rcond=1e-9)
    left = x - basis @ (basis.T @ x)
    spare = len(x) - basis.shape[1] - 1
    if left.var() < _LEAST_SHARE_LEFT * x.var() or spare < _LEAST_UNITS:
        return found
    y = outcome.to_numpy(float)
    weights = left / (left @ left)
    slope = float(weights @ y)
    basis = np.column_stack([basis, left / np.linalg.norm(left)])
    residuals = y - basis @ (basis.T @ y)
    changes = []
    for own in pd.Series(units).groupby(units).indices.values():
        rest = np.eye(len(own)) * (1 + 1e-9) - basis[own] @ basis[own].T
        changes.append(weights[own] @ np.linalg.solve(rest, residuals[own]))
    error = float(np.linalg.norm(changes))
    if error < 1e-12 * np.abs(y).max() or not y.any():
        return found
    freedom = min(n_units - 1, spare)
    reach = error * float(stdtrit(freedom, 0.975))
    return found._replace(
        difference=slope,
        ci_low=slope - reach,
        ci_high=slope + reach,
        d=slope / float(np.sqrt(residuals @ residuals / spare)),
        p_value=float(2 * stdtr(freedom, -abs(slope) / error)),
    )
