"""Participants tables, matched to the people who have scans and to the sessions of those scans."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import pandas as pd

from mindprint.cohort import Ledger
from mindprint.cohort.columns import find_column, plain_name
from mindprint.cohort.rows import Rows
from mindprint.read.tables.participants import ParticipantTable
from mindprint.read.tables.session_rows import Sessions, rows_of_the_scans
from mindprint.read.tables.shifts import shifted_rows
from mindprint.read.tables.values import Typed, interpret, one_spelling


def match_tables(
    tables: Sequence[ParticipantTable], sessions: Sessions, ledger: Ledger
) -> tuple[list[Rows], dict[str, dict[str, str]]]:
    """Each table's rows, and the labels of coded columns.

    `sessions` maps each person to the sessions of their scans; to none, where no name gives one.
    """
    people = list(sessions)
    found = {table: own for table in tables if (own := table.rows_of(people))}
    for table in tables:
        if table in found:
            continue
        if not any(other.path == table.path for other in found):
            raise table.matches_nobody(people)
        reason = f"{table.name} has no id that matches a scan"
        ledger.add("left out", reason, code="sheet_not_read")
    spelling: dict[str, str] = {}
    matched = []
    levels: dict[str, dict[str, str]] = {}
    for table, (cells, owners) in found.items():
        # A column is one column in all tables, whatever the case of its name.
        renamed = {name: spelling.get(name.casefold(), name) for name in cells}
        if len(set(renamed.values())) == len(renamed):
            cells = cells.rename(columns=renamed)
        spelling = {name.casefold(): name for name in cells} | spelling
        if _has_sister_sheets(table, list(found)):
            cells = cells.assign(sheet=table.sheet)
        typed = interpret(cells, table.path, ledger)
        for name, labels in table.levels.items():
            column = find_column(cells, name)
            if column and pd.api.types.is_numeric_dtype(typed.table[column]):
                _add_levels(levels, column, labels, table)
        matched.append(_rows(table, typed, cells, owners, sessions))
    _note_absences(matched, people, ledger)
    stacked = _with_sheets_stacked(_spelt_alike(matched, ledger), list(found))
    return stacked, {name: own for name, own in levels.items() if own}


def _has_sister_sheets(table: ParticipantTable, tables: Sequence[ParticipantTable]) -> bool:
    """Whether other sheets have the same columns, so that a sheet's name is a group or a visit."""
    own = {plain_name(name) for name in table.cells if name not in table.named_id_columns}

    def is_alike(other: ParticipantTable) -> bool:
        shared = own.intersection(map(plain_name, other.cells))
        return len(shared) >= min(len(own), other.cells.shape[1] - 1) / 2

    alike = {other.sheet for other in tables if other.path == table.path and is_alike(other)}
    return len(alike) > 1 and "sheet" not in own


def _with_sheets_stacked(matched: list[Rows], tables: Sequence[ParticipantTable]) -> list[Rows]:
    """A workbook's sheets of groups or of visits become one table."""
    groups: dict[object, list[Rows]] = {}
    for rows, table in zip(matched, tables, strict=True):
        group = table.path if _has_sister_sheets(table, tables) else table
        groups.setdefault(group, []).append(rows)
    return [reduce(Rows.stacked, sheets) for sheets in groups.values()]


def _add_levels(
    levels: dict[str, dict[str, str]], column: str, labels: dict[str, str], table: ParticipantTable
) -> None:
    known = levels.setdefault(column, {})
    for code, label in labels.items():
        if known.setdefault(code, label).casefold() != label.casefold():
            reason = f"{table.name}: {column} {code} is '{label}', but '{known[code]}' elsewhere"
            table.ledger.add("noted", reason, code="levels_differ", caution=True)


def _rows(
    table: ParticipantTable,
    typed: Typed,
    cells: pd.DataFrame,
    owners: pd.Series,
    sessions: Sessions,
) -> Rows:
    doubts = {name: dict.fromkeys(owners, message) for name, message in typed.doubts.items()}
    doubts = shifted_rows(typed, owners) | doubts
    for message in dict.fromkeys(m for own in doubts.values() for m in own.values()):
        table.ledger.add("noted", message.partition(". ")[0], code="column_in_doubt")
    repeats = pd.concat([owners, typed.table], axis=1).duplicated()
    for person in owners[repeats]:
        reason = f"listed twice alike in {table.name}; counted once"
        table.ledger.add("noted", reason, code="repeated_row", participant_id=person)
    owners = owners[~repeats]
    column, chosen = rows_of_the_scans(table, cells[~repeats], owners, sessions)
    if owners[chosen].duplicated().any():
        reason = f"{table.name} has several rows per person; --where picks one"
        table.ledger.add("noted", reason, code="several_rows")
    values = typed.table[~repeats].set_axis(pd.Index(owners, dtype=object, name=None))
    return Rows(table.name, values, chosen, column, doubts)


def _note_absences(tables: Sequence[Rows], people: Sequence[str], ledger: Ledger) -> None:
    for rows in tables:
        listed = set(rows.table.index)
        for person in sorted(listed - set(rows.table.index[rows.chosen])):
            reason = f"no row in {rows.source} for the session of their scans"
            ledger.add("noted", reason, code="no_session_row", participant_id=person)
        # Tables of other people with the same columns, such as other sites', leave no gap.
        alike = [other for other in tables if set(other.table) >= set(rows.table)]
        covered = {person for other in alike for person in other.table.index}
        for person in sorted(set(people) - covered) if len(tables) > 1 else ():
            ledger.add("noted", f"no row in {rows.source}", code="no_row", participant_id=person)


def _spelt_alike(tables: list[Rows], ledger: Ledger) -> list[Rows]:
    """One table's M is another's male."""
    shared = Counter(name for rows in tables for name in rows.table)
    for name in (name for name, uses in shared.items() if uses > 1):
        having = [i for i, rows in enumerate(tables) if name in rows.table]
        values = (value for i in having for value in tables[i].table[name])
        counts = Counter(value for value in values if isinstance(value, str))
        spelling = one_spelling(counts, f"column {name}", ledger)
        for i in having if counts else ():
            column = tables[i].table[name].map(lambda value, s=spelling: s.get(value, value))
            tables[i] = replace(tables[i], table=tables[i].table.assign(**{name: column}))
    return tables
