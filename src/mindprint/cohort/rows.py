"""From tables that may have a row per visit to one row per person."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from mindprint.cohort.column_names import topic_of
from mindprint.cohort.columns import as_label, find_column
from mindprint.cohort.where import Levels, columns_in, matches
from mindprint.errors import listing

# For a column, the people whose value is in doubt, and the message to give if it is used.
Doubts = dict[str, dict[str, str]]


@dataclass(frozen=True, eq=False)
class Rows:
    """One participants table, indexed by participant id, which a person's visits repeat.

    `chosen` marks the rows in use: at first, those whose `session_column` fits the person's scans.
    """

    source: str
    table: pd.DataFrame
    chosen: np.ndarray
    session_column: str | None = None
    doubts: Doubts = field(default_factory=dict)

    @property
    def leaves_a_choice(self) -> bool:
        return not (self.table.index.is_unique and self.chosen.all())

    def stacked(self, below: "Rows") -> "Rows":
        doubted = self.doubts.keys() | below.doubts.keys()
        return Rows(
            f"{self.source}, {below.source}",
            pd.concat([self.table, below.table]),
            np.concatenate([self.chosen, below.chosen]),
            self.session_column or below.session_column,
            {name: self.doubts.get(name, {}) | below.doubts.get(name, {}) for name in doubted},
        )

    def tells_rows_apart(self, name: str) -> bool:
        return name == self.session_column or len(_disagreeing(self.table[name].dropna())) > 0

    def values_of(self, name: str) -> pd.Series:
        """The chosen rows' values. A trait that is entered at one visit holds for the others."""
        column = self.table[name]
        if self.chosen.all():
            return column
        is_a_trait = topic_of(name) in ("sex", "site", "family") and not self.tells_rows_apart(name)
        return column if is_a_trait else column[self.chosen]


def one_row_each(tables: Sequence[Rows], ids: Sequence[str]) -> tuple[pd.DataFrame, Doubts]:
    """All columns side by side. Where a person's rows disagree, the value is missing, in doubt."""
    index = pd.Index(ids, name="participant_id", dtype=object)
    parts: dict[str, dict[int, pd.Series]] = {}
    doubts: Doubts = {}
    for position, rows in enumerate(tables):
        for name in rows.table:
            parts.setdefault(name, {})[position] = rows.values_of(name)
        for name, messages in rows.doubts.items():
            doubts.setdefault(name, {}).update(messages)
    columns = {}
    for name, own in parts.items():
        values = _stacked(list(own.values()))
        disagreeing = _disagreeing(values)
        if len(disagreeing):
            sources = listing(dict.fromkeys(tables[position].source for position in own))
            message = _disagreement(name, values, disagreeing[0], sources)
            doubts.setdefault(name, {}).update(dict.fromkeys(disagreeing, message))
        columns[name] = values[~values.index.duplicated()].drop(disagreeing).reindex(index)
    return pd.DataFrame(columns, index=index), doubts


def choose_rows(
    tables: Sequence[Rows], expression: str, column: Callable[[str], pd.Series], levels: Levels
) -> tuple[tuple[Rows, ...], set[str] | None]:
    """The tables with only the rows that match, and whose those are.

    The people are None if the expression names nothing that tells a person's rows apart. One that
    names the session column overrules the scans' sessions: an outcome may follow the scan.
    """
    narrowed = []
    people: set[str] | None = None
    for rows in tables:
        spelt = {name: find_column(rows.table, name) for name in columns_in(expression)}
        own = {n: found for n, found in spelt.items() if found and rows.tells_rows_apart(found)}
        if not (own and rows.leaves_a_choice):
            narrowed.append(rows)
            continue
        by_row = {
            name: rows.table[own[name]] if name in own else column(name).reindex(rows.table.index)
            for name in spelt
        }
        chosen = matches(expression, by_row.__getitem__, levels)
        if rows.session_column not in own.values():
            chosen = chosen & rows.chosen
        narrowed.append(replace(rows, chosen=chosen))
        people = (people or set()) | set(rows.table.index[chosen])
    return tuple(narrowed), people


def _stacked(parts: list[pd.Series]) -> pd.Series:
    """The known values of a column, from every table that has it."""
    known = [part.dropna() for part in parts if part.notna().any()] or [parts[0].dropna()]
    kinds = {pd.api.types.is_numeric_dtype(part) for part in known}
    if len(kinds) > 1 or any(part.dtype == object for part in known):
        known = [part.map(as_label) for part in known]
    return known[0] if len(known) == 1 else pd.concat(known)


def _disagreeing(values: pd.Series) -> pd.Index:
    if values.index.is_unique:
        return values.index[:0]
    counts = values.groupby(level=0).nunique()
    return counts.index[counts > 1]


def _disagreement(name: str, values: pd.Series, person: str, sources: str) -> str:
    found = listing(map(as_label, values[values.index == person].unique()), 4)
    return (
        f"{person} has several different rows in {sources}, in which {name} is {found}. If they "
        'are visits, pick one with --where, as in "visit == 1", or use them all with --sessions '
        "each or change. Otherwise correct one, or rename the column in one table."
    )
