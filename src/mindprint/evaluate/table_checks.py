"""Which of a table's columns may be features. One that gives the target away is refused."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import fdtrc, gammaln

from mindprint.cohort import Cohort
from mindprint.cohort.codes import MOST_CATEGORIES
from mindprint.cohort.column_names import topic_of
from mindprint.cohort.columns import as_labels, plain_name
from mindprint.cohort.roles import Roles
from mindprint.errors import InputError, listing
from mindprint.evaluate.targets import Target
from mindprint.samples.sources import Source
from mindprint.samples.visits import SESSION, later_values

# Shares of the target's variance. Single anatomical measures reach about 0.7, for age over the
# lifespan, and a code that tells two classes apart in 95% of people reaches 0.8.
_COPY_OF_NUMBER = 0.85
_COPY_OF_CLASS = 0.75
_COPY_BY_SUM = 0.98
_COPY_OF_ROLE = 0.99
_BY_GAPS = 0.25
_COPY_AUC = 0.97
# The chance that any of a table's columns goes that far by luck.
_BY_LUCK = 0.001
_MOST_CODES = 12
_MOST_TERMS = 30
_PEOPLE_PER_TERM = 4
_LEAST_AT_A_VISIT = 10
_CONSTANT = "the same for everyone"


class GivesTargetAway(InputError):
    """The fault is the table's, so it is no reason to pass over one of many targets."""


def table_source(
    cohort: Cohort, name: str, target: Target, roles: Roles, folds: str | None
) -> Source:
    """The table's measures. `folds` is the participants' column that is held out."""
    table = cohort.table(name)
    rows = np.flatnonzero(table.notna().any(axis=1))
    if not len(rows):
        raise InputError(f"None of the {len(cohort)} people analysed has a row in {name}.")
    table = table.iloc[rows]
    cohort = cohort.take(rows)
    answers = list(_answers(cohort, target.reordered(rows)))
    for title, among, truth in answers:
        for column, how in _copies(table[among], truth[among], target.name):
            raise _refusal(name, f"its column {column} {how} {title}")
    described = _describing(table, cohort, roles, folds)
    reasons = {column: _why_no_feature(values, described) for column, values in table.items()}
    for reason in filter(None, dict.fromkeys(reasons.values())):
        columns = listing(column for column in reasons if reasons[column] == reason)
        is_notable = reason != _CONSTANT
        words = f"{name}: {columns} did not serve as features, being {reason}"
        cohort.ledger.add("left out", words, code="table_column", caution=is_notable)
    table = table[[column for column, reason in reasons.items() if reason is None]]
    if not table.shape[1]:
        raise InputError(f"{name} has no column of numbers that vary and are not covariates.")
    _refuse_telling_gaps(name, table, answers[0].truth, target.name)
    for title, among, truth in answers:
        if bands := _bands(table[among], truth[among]):
            raise _refusal(name, f"{listing(bands)} can be worked out from {title}")
        if terms := _adding_up(table[among], truth[among]):
            raise _refusal(name, f"its columns {listing(terms)} add up to {title}")
    return Source(name, "table", columns=tuple(map(str, table)))


class _Answer(NamedTuple):
    """What no table may hold `among` these rows: (row, output) numbers or class indicators."""

    title: str
    among: np.ndarray
    truth: np.ndarray


def _answers(cohort: Cohort, target: Target) -> Iterator[_Answer]:
    """The target, before and after any cutting, and then its values at single visits."""
    title = f"the target, {target.name}"
    everyone = np.ones(len(cohort), dtype=bool)
    forms = []
    if target.classes is None or target.by_quantile or target.fixed_cuts is not None:
        forms.append(cohort.numbers(target.name)[:, None])
    if target.classes is not None:
        forms.append(np.eye(len(target.classes))[target.labels(np.arange(len(cohort)))])
    for truth in forms:
        yield _Answer(title, everyone, truth)
    if (later := later_values(cohort, target.name)) is not None:
        yield _Answer(f"the later value of {target.name}", everyone, later[:, None])
    sessions = cohort.names().get(SESSION, pd.Series())
    for session, count in sessions.value_counts().items():
        if _LEAST_AT_A_VISIT <= count < len(cohort):
            yield _Answer(
                f"{title}, at session {session}", sessions.eq(session).to_numpy(), forms[0]
            )


def _describing(table: pd.DataFrame, cohort: Cohort, roles: Roles, folds: str | None) -> set[str]:
    """The columns that repeat the ids, folds, site or covariates, under any name or coding."""
    names = filter(None, (*roles.confounds, roles.family, roles.person, folds))
    used = [cohort.column(name) for name in names]
    spelt = {plain_name(role.name) for role in used}
    found = {name for name in table if plain_name(name) in spelt or topic_of(name) is not None}
    ids = cohort.names()["participant_id"].str.extract(r"(\d+)$", expand=False).astype(float)
    numbers = table.select_dtypes("number")
    for role in (ids, *used):
        known = role.notna().to_numpy()
        if pd.api.types.is_numeric_dtype(role) and known.any():
            X = numbers[known].to_numpy(float, na_value=np.nan)
            shares = _shares_explained(X, role[known].to_numpy(float)[:, None])[:, 0]
            is_sure = _p_values(shares, (~np.isnan(X)).sum(axis=0), 1) < _BY_LUCK / table.shape[1]
            found |= set(numbers.columns[(shares >= _COPY_OF_ROLE) & is_sure])
    for role in map(cohort.column, roles.confounds):
        if role.nunique() <= min(MOST_CATEGORIES, role.count() / _PEOPLE_PER_TERM):
            is_fixed = numbers.groupby(role.to_numpy()).nunique().max() == 1
            found |= set(numbers.columns[is_fixed])
    return found


def _why_no_feature(values: pd.Series, described: set[str]) -> str | None:
    if values.nunique() < 2:
        return _CONSTANT
    if values.name in described:
        return "ids, sites or covariates, which belong in --participants"
    if not pd.api.types.is_numeric_dtype(values):
        return "text; code a category as 0 and 1 to use it"
    return None


def _refusal(name: str, found: str) -> InputError:
    return GivesTargetAway(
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


def _bands(table: pd.DataFrame, truth: np.ndarray) -> list[str]:
    """Columns of a few codes that the target fixes: its ranges, or groups of its classes."""
    found = []
    for column, values in table.loc[:, table.nunique().between(2, _MOST_CODES)].items():
        known = values.notna().to_numpy()
        codes = values[known]
        places = pd.Series(truth[known, 0], codes.index)
        if truth.shape[1] > 1:
            places = codes.groupby(truth[known].argmax(axis=1)).transform("mean")
        ranges = places.groupby(codes).agg(["min", "max", "size"]).sort_values("min")
        are_apart = (ranges["max"].to_numpy()[:-1] < ranges["min"].to_numpy()[1:]).all()
        # Of all the ways to deal these codes out, those that keep each one in a run.
        log_ways = gammaln(len(codes) + 1) - gammaln(ranges["size"] + 1).sum()
        if are_apart and gammaln(len(ranges) + 1) - log_ways < np.log(_BY_LUCK / table.shape[1]):
            found.append(str(column))
    return found


def _adding_up(table: pd.DataFrame, truth: np.ndarray) -> list[str]:
    """Columns whose weighted sum is the target, as subscales' is, by forward selection."""
    values = (table - table.mean()).to_numpy(float, na_value=np.nan)
    X = np.nan_to_num(values)
    left = truth - truth.mean(axis=0)
    terms: list[int] = []
    for _ in range(min(_MOST_TERMS, X.shape[1], len(X) // _PEOPLE_PER_TERM)):
        sizes = np.linalg.norm(X, axis=0)
        X = np.divide(X, sizes, out=np.zeros_like(X), where=sizes > 1e-9)
        terms.append(int(((X.T @ left) ** 2).sum(axis=1).argmax()))
        chosen = X[:, terms[-1:]]
        left = left - chosen @ (chosen.T @ left)
        X = X - chosen @ (chosen.T @ X)
        # A few people's gaps would otherwise hide a sum that is exact for the rest.
        whole = ~np.isnan(values[:, terms]).any(axis=1)
        if whole.sum() < _PEOPLE_PER_TERM * len(terms):
            break
        share = _share_by_sum(values[:, terms][whole], truth[whole])
        # Any of the table's subsets of this size could have been the lucky one.
        luck = _BY_LUCK / float(X.shape[1]) ** len(terms)
        if share >= _COPY_BY_SUM and _p_values(np.array(share), whole.sum(), len(terms)) < luck:
            return list(map(str, table.columns[terms]))
    return []


def _share_by_sum(X: np.ndarray, truth: np.ndarray) -> float:
    if not np.ptp(truth, axis=0).any():
        return 0.0
    X = (X - X.mean(axis=0)) / np.maximum(X.std(axis=0), 1e-300)
    fitted = X @ np.linalg.lstsq(X, truth - truth.mean(axis=0), rcond=None)[0]
    return float(fitted.var(axis=0).sum() / truth.var(axis=0).sum())
