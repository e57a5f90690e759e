"""Numbers that are not quantities: they stand for a gap, or for a category."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from mindprint.cohort.cohort import Cohort
from mindprint.cohort.column_names import names_a_category, topic_of
from mindprint.cohort.columns import as_label
from mindprint.errors import listing

MOST_CATEGORIES = 50
# 9, 77, 88, 95 to 99, 555 to 888, 995 to 999, 99.9, 9998, and their like and negatives.
_GAP_CODE = re.compile(r"-?(9|77|88|([5-8])\2{2,}|9+[5-9]|9+\.9+)|-[1-8]")
_GAP_WORDS = re.compile(
    r"\b(missing|unknown|refused|declined?|n/?a|not (available|applicable|known|assessed|answered)"
    r"|do ?n.?t know|prefer not)\b",
    re.IGNORECASE,
)
_LEAST_SPREADS_AWAY = 2
_LEAST_DSM_CODE = 290


def with_gaps(cohort: Cohort, spared: Collection[str] = ()) -> Cohort:
    """Codes for a missing value become gaps. Sites, ids and the `spared` columns are labels."""
    ledger = cohort.ledger.copy()
    changed = {}
    for name, column in cohort.participants.select_dtypes("number").items():
        levels = cohort.levels.get(name, {})
        codes = _declared_gaps(column, levels)
        if name not in spared and topic_of(name) not in ("site", "person"):
            # Nine-year-olds may well be compared with children of four.
            real = {*levels, "9"} if topic_of(name) == "age" else set(levels)
            codes |= {code for code in _distant_codes(column) if as_label(code) not in real}
        if codes:
            is_gap = column.isin(codes)
            changed[name] = column.mask(is_gap)
            reason = (
                f"{name}: {listing(map(as_label, sorted(codes)))} is read as a code for a missing "
                f"value, in {is_gap.sum()} people"
            )
            ledger.add("left out", reason, code="missing_code")
    if not changed:
        return cohort
    table = cohort.participants.copy()
    table[list(changed)] = pd.DataFrame(changed)
    return replace(cohort, participants=table, ledger=ledger)


def with_gaps_in_tables(cohort: Cohort) -> Cohort:
    """The same for the tables of measures, where such a code would pass for a measurement."""
    ledger = cohort.ledger.copy()
    tables = dict(cohort.tables)
    for name, table in cohort.tables.items():
        found = {key: _distant_codes(own) for key, own in table.select_dtypes("number").items()}
        if codes := {column: own for column, own in found.items() if own}:
            is_gap = table.isin(codes)
            tables[name] = table.mask(is_gap)
            spelt = listing(map(as_label, sorted(set().union(*codes.values()))))
            reason = (
                f"{name}: {spelt} is read as a code for a missing value, in "
                f"{is_gap.sum().sum()} cells of {listing(codes)}"
            )
            ledger.add("left out", reason, code="missing_code")
    return replace(cohort, tables=tables, ledger=ledger)


def holds_categories(cohort: Cohort, name: str) -> bool:
    """Whether a column of numbers codes categories, by its sidecar's levels or by its name."""
    column = cohort.column(name)
    if not pd.api.types.is_numeric_dtype(column):
        return False
    values = column.dropna().unique().astype(float)
    if {as_label(value) for value in values} <= set(cohort.levels.get(str(column.name), ())):
        return True
    are_few = len(values) <= min(MOST_CATEGORIES, column.count() / 2)
    # Diagnoses may be written as in the DSM, where 295.3 is no more than 295.1.
    are_codes = (values % 1 == 0).all() or values.min() >= _LEAST_DSM_CODE
    return bool(are_few and are_codes) and names_a_category(column.name, len(values))


def _declared_gaps(column: pd.Series, levels: Mapping[str, str]) -> set[float]:
    declared = {value for value, meaning in levels.items() if _GAP_WORDS.search(meaning)}
    values = column.dropna().unique().astype(float) if declared else ()
    return {value for value in values if as_label(value) in declared}


def _distant_codes(column: pd.Series) -> set[float]:
    """The values that are spelt like a code for a gap, and lie far from the rest."""
    values = column.to_numpy(float, na_value=np.nan)
    values = values[np.isfinite(values)]
    if not len(values) or not (_is_code(values.min()) or _is_code(values.max())):
        return set()
    suspects = [float(value) for value in np.unique(values) if _is_code(value)]
    rest = values[~np.isin(values, suspects)]
    while suspects and len(rest):
        nearest = min(suspects, key=lambda value: _distance(value, rest))
        if _is_far(nearest, int((values == nearest).sum()), rest):
            return set(suspects)
        suspects.remove(nearest)
        rest = np.concatenate([rest, values[values == nearest]])
    return set()


def _is_code(value: float) -> bool:
    return bool(_GAP_CODE.fullmatch(as_label(float(value))))


def _distance(value: float, rest: np.ndarray) -> float:
    return float(max(rest.min() - value, value - rest.max(), 0))


def _is_far(value: float, count: int, rest: np.ndarray) -> bool:
    distinct = np.unique(rest)
    distance = _distance(value, rest)
    if len(distinct) < 2:
        # Beside one other value, a small code is more likely the second of two classes.
        return abs(value) >= 99 and distance > 10 * abs(distinct[0])
    if distance <= 3 * np.median(np.diff(distinct)):
        return False
    if value <= -7 and distinct[0] >= 0:
        return True
    # A lone extreme value of a skewed measure can be spelt like a code by chance.
    return bool(distance >= (np.ptp(rest) if count == 1 else _LEAST_SPREADS_AWAY * rest.std()))
