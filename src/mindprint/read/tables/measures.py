"""Tables of other measures per person: FreeSurfer's as they are written, or any spreadsheet."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from mindprint.cohort import Ledger
from mindprint.cohort.columns import bare_value, find_column, session_column, stray_words
from mindprint.cohort.measures import note_stranger
from mindprint.errors import InputError, listing
from mindprint.read.bids import same_value, walk
from mindprint.read.files import Reading
from mindprint.read.ids import match_ids
from mindprint.read.tables.cells import is_unnamed
from mindprint.read.tables.participants import ParticipantTable, open_tables
from mindprint.read.tables.values import BLANKS, interpret

# Each table is matched against everyone, so a table per person would take quadratic time.
MAX_TABLES = 1_000
_SUFFIXES = (".tsv", ".csv", ".txt", ".table", ".xlsx", ".sav", ".zsav", ".dta")
_BIDS_PERSON = re.compile(r"sub-[A-Za-z0-9]+(?=[_.])")
_BIDS_SESSION = re.compile(r"_ses-([A-Za-z0-9]+)")
_LONG_NUMBER = re.compile(r"\d{4,}$")


@dataclass(frozen=True, eq=False)
class MeasureSheet:
    """One file's or sheet's `cells`, and whose each line is, as the file spells it.

    It has `sessions` only if it has a row per visit.
    """

    name: str
    path: Path
    cells: pd.DataFrame
    ids: pd.Series
    sessions: pd.Series | None


def open_measures(
    path: Path, reading: Reading, id_column: str | None, session: str | None
) -> list[MeasureSheet]:
    """A file's tables, or those of all the files in a folder."""
    files = [path]
    if path.is_dir():
        found = sorted(walk(path, skipped=()))
        files = [one for one in found if one.suffix.lower() in _SUFFIXES]
        for other in sorted(set(found) - set(files)):
            reading.ledger.add("left out", f"{other} is not a table", code="file_not_read")
        if not files:
            raise InputError(f"{path} holds no table: no file ends in {listing(_SUFFIXES)}.")
        if len(files) > MAX_TABLES:
            raise InputError(
                f"{path} holds {len(files):,} tables; the limit is {MAX_TABLES:,}. Put the people "
                "in one table, with a row each."
            )
    return [_sheet(table, id_column, session) for table in open_tables(files, reading, None)]


def _sheet(table: ParticipantTable, id_column: str | None, session: str | None) -> MeasureSheet:
    cells = table.cells
    # FreeSurfer heads its ids with the measure, as in "Measure:volume" or "lh.aparc.area".
    chosen = id_column and find_column(cells, id_column)
    column = chosen or next(iter(table.named_id_columns), cells.columns[0])
    written = cells[column].map(lambda cell: re.split(r"[/\\]", cell.rstrip("/\\"))[-1])
    sessions = written.str.extract(_BIDS_SESSION, expand=False)
    if declared := session_column(cells):
        sessions = cells[declared]
    is_kept = ~written.str.lower().isin(BLANKS)
    for line in cells.index[~is_kept]:
        table.ledger.add("left out", f"{table.name}, line {line}: no id", code="row_without_id")
    if session is not None:
        is_kept &= sessions.map(lambda own: pd.isna(own) or same_value(own, session, "ses"))
        if not is_kept.any():
            raise InputError(
                f"{table.name} has no row of session {session}, only of "
                f"{listing(sessions.dropna().unique())}. Choose another --session or table."
            )
    ids = written.map(lambda name: (_BIDS_PERSON.match(name) or [name])[0])[is_kept]
    numbering = [name for name in cells if is_unnamed(name) and name != column]
    for name in numbering:
        reason = f"{table.name}: {name}, which has no heading"
        table.ledger.add("left out", reason, code="table_column")
    cells = cells[is_kept].drop(columns=[column, *numbering, *filter(None, [declared])])
    visits = sessions[is_kept].map(lambda own: bare_value(own, "ses"), na_action="ignore")
    repeats = pd.concat([ids, visits, cells], axis=1).duplicated()
    if ids[~repeats].is_unique:
        return MeasureSheet(table.name, table.path, cells[~repeats], ids[~repeats], None)
    is_again = pd.concat([ids, visits], axis=1).duplicated() & ~repeats
    if (twice := ids[is_again | visits.isna()]).any():
        raise InputError(
            f"{table.name} has several different rows for a person, by its column {column}, and no "
            f"session tells apart those of {listing(twice.unique(), 3)}. Keep one each, add a "
            "column session_id, or name the column of ids with --id-column."
        )
    return MeasureSheet(table.name, table.path, cells[~repeats], ids[~repeats], visits[~repeats])


def spellings(people: Collection[str], sheet: MeasureSheet) -> dict[str, str]:
    """Each person's id in the sheet. As a last resort, UM_1_0050272 is 50272."""
    pairs = match_ids(people, sheet.ids.unique(), sheet.name)
    taken = set(pairs.values())
    ends = [(_LONG_NUMBER.search(name), name) for name in sheet.ids if name not in taken]
    numbers = pd.Series({name: end[0] for end, name in ends if end}, dtype=object)
    name_of = {number: name for name, number in numbers.drop_duplicates(keep=False).items()}
    numbered = [p for p in people if p not in pairs and p.removeprefix("sub-").isdigit()]
    found = match_ids(numbered, name_of, sheet.name)
    return pairs | {person: str(name_of[number]) for person, number in found.items()}


def join_measures(
    sheets: Sequence[MeasureSheet], people: Sequence[str], ledger: Ledger
) -> pd.DataFrame:
    """The sheets side by side, by person. Sheets of other people fill the same columns."""
    by_visit = [sheet.name for sheet in sheets if sheet.sessions is not None]
    if 0 < len(by_visit) < len(sheets):
        raise InputError(
            f"{listing(by_visit)} has a row per visit, and the tables beside it a row per person. "
            "Give each kind its own --table, or choose a visit with --session."
        )
    columns: dict[str, pd.Series] = {}
    for sheet in sheets:
        table = _typed(sheet, people, ledger)
        # FreeSurfer repeats such columns as eTIV in every table. Others only share a name.
        clashing = [
            name for name in table if name in columns and _differ(columns[name], table[name])
        ]
        for name, values in table.items():
            title = f"{name} ({sheet.name})" if name in clashing else str(name)
            columns[title] = columns[title].combine_first(values) if title in columns else values
    return pd.DataFrame(columns)


def _differ(first: pd.Series, second: pd.Series) -> bool:
    first, second = first.dropna().align(second.dropna(), join="inner")
    return bool((first != second).any())


def _typed(sheet: MeasureSheet, people: Sequence[str], ledger: Ledger) -> pd.DataFrame:
    owners = sheet.ids.map({theirs: ours for ours, theirs in spellings(people, sheet).items()})
    if owners.isna().all():
        raise InputError(
            f"No id in {sheet.path} matches a participant. They are {listing(people, 3)}; its "
            f"ids are {listing(sheet.ids, 3)}. Name the column of ids with --id-column."
        )
    for listed in sheet.ids[owners.isna()]:
        note_stranger(listed, ledger)
    typed = interpret(sheet.cells[owners.notna()], sheet.path, ledger)
    for name, values in typed.table.items():
        is_text = not pd.api.types.is_numeric_dtype(values)
        if name in typed.doubts or (is_text and stray_words(values)):
            typed.numbers(str(name))  # Refuses, and names the cell.
    index = pd.Index(owners.dropna(), dtype=object, name=None)
    if sheet.sessions is not None:
        index = pd.MultiIndex.from_arrays([index, sheet.sessions[owners.notna()].to_numpy()])
    return typed.table.set_axis(index)
