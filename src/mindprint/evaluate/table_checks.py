"""Which of a table's columns may be features. One that gives the target away is refused."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from mindprint.cohort import Cohort
from mindprint.cohort.column_names import topic_of
from mindprint.cohort.columns import as_labels, plain_name
from mindprint.errors import InputError, listing
from mindprint.evaluate.targets import Target
from mindprint.samples.sources import Source

# Shares of the target's variance. Single anatomical measures reach about 0.7, for age over the
# lifespan, and a code that tells two classes apart in 95% of people reaches 0.8.
_COPY_OF_NUMBER = 0.85
_COPY_OF_CLASS = 0.75
_COPY_BY_SUM = 0.98
_BY_GAPS = 0.25
_COPY_AUC = 0.97
# The chance that any of a table's columns goes that far by luck.
_BY_LUCK = 0.001
_MOST_CODES = 12
_MOST_TERMS = 30
_PEOPLE_PER_TERM = 4


def table_source(cohort: Cohort, name: str, target: Target, roles: Iterable[str | None]) -> Source:
    """The table's measures. `roles` are the participants' columns that the analysis uses."""
    table = cohort.table(name)
    has_row = table.notna().any(axis=1).to_numpy()
    if not has_row.any():
        raise InputError(f"None of the {len(cohort)} people analysed has a row in {name}.")
    table = table[has_row]
    truth = _truth(cohort, target)[has_row]
    for column, how in _copies(table, truth, target.name):
        raise _refusal(name, f"its column {column} {how} the target, {target.name}")
    described = [cohort.column(role)[has_row] for role in roles if role]
    reasons = {column: _why_no_feature(values, described) for column, values in table.items()}
    for reason in filter(None, dict.fromkeys(reasons.values())):
        columns = listing(column for column in reasons if reasons[column] == reason)
        is_notable = reason != _CONSTANT
        words = f"{name}: {columns} did not serve as features, being {reason}"
        cohort.ledger.add("left out", words, code="table_column", caution=is_notable)
    table = table[[column for column, reason in reasons.items() if reason is None]]
    if not table.shape[1]:
        raise InputError(f"{name} has no column of numbers that vary and are not covariates.")
    _refuse_telling_gaps(name, table, truth, target.name)
    if terms := _adding_up(table, truth):
        raise _refusal(name, f"its columns {listing(terms)} add up to the target, {target.name}")
    return Source(name, "table", columns=tuple(map(str, table)))


_CONSTANT = "the same for everyone"


def _why_no_feature(values: pd.Series, described: list[pd.Series]) -> str | None:
    if values.nunique() < 2:
        return _CONSTANT
    is_role = any(
        plain_name(role.name) == plain_name(values.name) or role.equals(values)
        for role in described
    )
    if is_role or topic_of(values.name) is not None:
        return "ids, sites or covariates, which belong in --participants"
    if not pd.api.types.is_numeric_dtype(values):
        return "text; code a category as 0 and 1 to use it"
    return None


def _truth(cohort: Cohort, target: Target) -> np.ndarray:
    """(person, output): class indicators, or the number, as it was before any cutting."""
    if target.classes is None or target.by_quantile or target.fixed_cuts is not None:
        return cohort.numbers(target.name)[:, None]
    return np.eye(len(target.classes))[target.values]


def _refusal(name: str, found: str) -> InputError:
    return InputError(
        f"The table {name} cannot be used: {found}. A model would read the answer there. Remove "
        "that from the table."
    )


def _copies(table: pd.DataFrame, truth: np.ndarray, target: str) -> Iterator[tuple[str, str]]:
    """Columns that are the target by name, on any monotone scale, or in another coding."""
    for column in table:
        if plain_name(column) == plain_name(target):
            yield column, "is"
    luck = _BY_LUCK / table.shape[1]
    is_classes = truth.shape[1] > 1
    numbers = table.select_dtypes("number")
    ranked_truth = pd.DataFrame(truth).rank().to_numpy()
    for values, goal in ((numbers, truth), (numbers.rank(), ranked_truth)):
        X = values.to_numpy(float, na_value=np.nan)
        shares = _shares_explained(X, goal)
        counts = (~np.isnan(X)).sum(axis=0)
        least = np.full_like(shares, _COPY_OF_NUMBER)
        if is_classes and goal is ranked_truth:
            # The squared correlation of ranks with a class that amounts to this AUC.
            least = 12 * (_COPY_AUC - 0.5) ** 2 * truth.var(axis=0) * np.ones_like(shares)
        is_copy = (shares >= least) & (_p_values(shares, counts[:, None], 1) < luck)
        # One of many classes may well stand apart, as the oldest group does in an age effect.
        for column in values.columns[is_copy.all(axis=1)]:
            yield column, "is nearly a copy of"
    for column, values in table.items():
        known = values.notna().to_numpy()
        n_codes = values.nunique()
        if n_codes > 1 and (n_codes <= max(_MOST_CODES, truth.shape[1]) or column not in numbers):
            share = _share_by_codes(as_labels(values)[known], truth[known])
            is_close = share >= (_COPY_OF_CLASS if is_classes else _COPY_OF_NUMBER)
            if is_close and _p_values(np.array(share), known.sum(), n_codes - 1) < luck:
                yield str(column), "is nearly a copy of"


def _shares_explained(X: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """(column, output) squared correlations, each among the people who have that column."""
    known = ~np.isnan(X)
    counts = np.maximum(known.sum(axis=0), 1)
    X = np.where(known, X - np.nansum(X, axis=0) / counts, 0)
    truth = truth - truth.mean(axis=0)
    spreads = known.T @ truth**2 - (known.T @ truth) ** 2 / counts[:, None]
    both = (X**2).sum(axis=0)[:, None] * spreads
    varies = (both > 0) & (spreads > 1e-9 * (truth**2).sum(axis=0))
    return np.asarray(np.divide((X.T @ truth) ** 2, both, out=np.zeros_like(both), where=varies))


def _share_by_codes(codes: pd.Series, truth: np.ndarray) -> float:
    means = pd.DataFrame(truth).groupby(codes.to_numpy()).transform("mean").to_numpy()
    total = float(truth.var(axis=0).sum())
    return float(means.var(axis=0).sum() / total) if total else 0.0


def _p_values(shares: np.ndarray, n: np.ndarray | int, terms: int) -> np.ndarray:
    left = np.maximum(n - terms - 1, 1e-9)
    return np.asarray(fdtrc(terms, left, shares / np.maximum(1 - shares, 1e-12) * left / terms))


def _refuse_telling_gaps(name: str, table: pd.DataFrame, truth: np.ndarray, target: str) -> None:
    shares = _shares_explained(table.isna().to_numpy(float), truth).max(axis=1)
    is_sure = _p_values(shares, len(table), 1) < _BY_LUCK / table.shape[1]
    if (telling := (shares >= _BY_GAPS) & is_sure).any():
        columns = listing(table.columns[telling])
        raise _refusal(name, f"who has a value for {columns} follows the target, {target}")


def _adding_up(table: pd.DataFrame, truth: np.ndarray) -> list[str]:
    """Columns whose weighted sum is the target, as subscales' is, by forward selection."""
    X = np.nan_to_num((table - table.mean()).to_numpy(float, na_value=np.nan))
    left = truth - truth.mean(axis=0)
    total = (left**2).sum()
    terms = []
    for _ in range(min(_MOST_TERMS, X.shape[1], len(X) // _PEOPLE_PER_TERM)):
        sizes = np.linalg.norm(X, axis=0)
        X = np.divide(X, sizes, out=np.zeros_like(X), where=sizes > 1e-9)
        best = int(((X.T @ left) ** 2).sum(axis=1).argmax())
        terms.append(str(table.columns[best]))
        chosen = X[:, [best]]
        left = left - chosen @ (chosen.T @ left)
        X = X - chosen @ (chosen.T @ X)
        share = 1 - (left**2).sum() / max(total, 1e-300)
        # Any of the table's subsets of this size could have been the lucky one.
        luck = _BY_LUCK / float(X.shape[1]) ** len(terms)
        if total and share >= _COPY_BY_SUM and _p_values(share, len(X), len(terms)) < luck:
            return terms
    return []
