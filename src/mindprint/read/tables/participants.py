"""A participants table, and which of its rows belong to which person."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from mindprint.cohort import Ledger
from mindprint.cohort.columns import find_column, looks_numeric, plain_name
from mindprint.errors import InputError, choose, listing
from mindprint.read.files import Reading
from mindprint.read.ids import ID_HEADING, match_ids, only_number
from mindprint.read.tables.cells import Sheet, is_unnamed, read_sheets
from mindprint.read.tables.levels import described_levels
from mindprint.read.tables.values import BLANKS


class ParticipantTable:
    """One table, or one sheet of a workbook, that is read but not yet matched to anyone.

    `row_ids` are set where a stack's scans were matched to the rows in order.
    """

    def __init__(self, path: Path, sheet: Sheet, id_column: str | None, ledger: Ledger) -> None:
        self.path = path
        self.sheet = sheet.title
        self.name = f"{path.name} (sheet {sheet.title})" if sheet.title else path.name
        self.cells = sheet.cells
        self.levels = sheet.levels
        self.ledger = ledger
        self.id_column = find_column(self.cells, id_column) if id_column else None
        self.row_ids: list[str] | None = None

    @property
    def named_id_columns(self) -> list[str]:
        if chosen := self.id_column or find_column(self.cells, "participant_id"):
            return [chosen]
        return [name for name in self.cells if re.fullmatch(ID_HEADING, plain_name(name))]

    @property
    def own_id_column(self) -> str | None:
        """The column of ids, where that shows without scans: by its name, or as codes in front."""
        first = self.cells.iloc[:, 0]
        are_codes = all(re.search(r"\d", cell) and not looks_numeric(cell) for cell in first)
        by_content = str(first.name) if first.is_unique and are_codes else None
        return next(iter(self.named_id_columns), by_content)

    def listed_ids(self) -> list[str]:
        """Each row's id. A table without a column of ids is numbered from 1."""
        if column := self.own_id_column:
            return self.cells[column].tolist()
        return [str(number + 1) for number in range(len(self.cells))]

    def possible_ids(self) -> set[str]:
        columns = self.named_id_columns or filter(self._could_be_ids, self.cells)
        return {cell for name in columns for cell in self.cells[name] if cell}

    def rows_of(self, people: Sequence[str]) -> tuple[pd.DataFrame, pd.Series] | None:
        """The cells of these people's rows, and whose each row is. None if nobody has one."""
        if self.row_ids is not None:
            column = self.own_id_column
            spelt = pd.Series(self.row_ids, index=self.cells.index)
            pairs = match_ids(people, self.row_ids, self.path)
        elif found := self._match(people):
            column, pairs = found
            spelt = self.cells[column]
        else:
            return None
        self._refuse_other_base(people, spelt)
        owners = spelt.map({theirs: ours for ours, theirs in pairs.items()})
        for line, listed in spelt[owners.isna()].items():
            if listed.lower() in BLANKS:
                reason = f"{self.name}, line {line}: no {column}"
                self.ledger.add("left out", reason, code="row_without_id")
            else:
                reason = f"listed in {self.name}, but has no scan"
                self.ledger.add("left out", reason, code="no_scan", participant_id=listed)
        # Rows of units or totals go here, so that they do not decide what type a column has.
        cells = self.cells[owners.notna()].drop(columns=column or [])
        return cells.rename(columns={"participant_id": "listed_id"}), owners.dropna()

    def matches_nobody(self, people: Sequence[str]) -> InputError:
        shown = (self.named_id_columns or list(self.cells))[0]
        return InputError(
            f"No id in {self.path} matches a scan. The scans are of {listing(people, 3)}; the "
            f"column {shown} holds {listing(self.cells[shown], 3)}. Name the column of ids with "
            "--id-column, or say with --names where the files' names have the id."
        )

    def _refuse_other_base(self, people: Sequence[str], listed: pd.Series) -> None:
        """Files numbered from 0 and rows numbered from 1 would each get a neighbour's values."""
        ours, theirs = (set(map(only_number, ids)) for ids in (people, listed))
        counted = [{str(first + n) for n in range(len(people))} for first in (0, 1)]
        if len(people) > 2 and counted in ([ours, theirs], [theirs, ours]):
            raise InputError(
                f"The scans are numbered from {min(ours)} and the ids in {self.name} from "
                f"{min(theirs)}, so each could get a neighbour's row. Number them alike or, if "
                "they are right, remove the row that has no scan."
            )

    def _could_be_ids(self, name: str) -> bool:
        cells = [cell for cell in self.cells[name] if cell]
        distinct = set(cells)
        are_counts = all(re.fullmatch(r"[0-9]{1,4}(\.0)?", cell) for cell in distinct)
        # Row numbers that pandas or R added would match people numbered from 1, by accident.
        added = is_unnamed(name) or plain_name(name) in ("x", "index", "row")
        if len(distinct) > 0.9 * len(cells):
            return not (added and are_counts)
        # A row per visit repeats each id, as a score repeats its values.
        if are_counts:
            return bool(re.search(r"(?i:[\W_]id)$|[a-z]ID$", name)) and len(distinct) > 2
        return all(re.fullmatch(r"[^.,]*[0-9][^.,]*", cell) for cell in distinct)

    def _match(self, people: Sequence[str]) -> tuple[str, dict[str, str]] | None:
        """The id column, and each person's spelling in it."""

        def pairs_in(name: str) -> dict[str, str]:
            return match_ids(people, filter(None, self.cells[name]), f"{self.path}, {name}")

        matches = {name: pairs_in(name) for name in self.named_id_columns}
        is_declared = self.id_column or find_column(self.cells, "participant_id")
        if not is_declared and not any(set(people) & set(self.cells[name]) for name in matches):
            # A database's own numbers match sub-01 loosely, beside a column that spells it out.
            spelt = {person for person in people if not person.isdecimal()}
            exact = self.cells.columns[self.cells.isin(spelt).sum() > len(people) / 2]
            matches |= {name: pairs_in(name) for name in exact if any(matches.values())}
        if not any(matches.values()) and not self.id_column:
            matches = {name: pairs_in(name) for name in self.cells if self._could_be_ids(name)}
            matches = {n: pairs for n, pairs in matches.items() if self._suffice(n, pairs, people)}
        if not any(matches.values()):
            return None
        best = max(matches, key=lambda name: len(matches[name]))
        self._refuse_rivals(best, matches)
        if plain_name(best) != "participantid":
            reason = f"{self.name}: the ids are taken from column {best}"
            self.ledger.add("noted", reason, code="id_column")
        return best, matches[best]

    def _refuse_rivals(self, best: str, matches: dict[str, dict[str, str]]) -> None:
        lines = {}
        for name, pairs in matches.items():
            line_of = dict(zip(self.cells[name], self.cells.index, strict=True))
            lines[name] = {person: line_of[spelt] for person, spelt in pairs.items()}
        for name in matches:
            if any(lines[best].get(person, line) != line for person, line in lines[name].items()):
                raise InputError(
                    f"{self.path}: both {best} and {name} could be the ids, and they point to "
                    "different rows. Name the right one with --id-column."
                )

    def _suffice(self, name: str, pairs: dict[str, str], people: Sequence[str]) -> bool:
        """A measurement, a site or a visit can match a few numbered ids by chance."""
        if self.named_id_columns and "".join(pairs.values()).isdigit():
            return False
        spelt_alike = all(ours == theirs and len(ours) > 4 for ours, theirs in pairs.items())
        listed = self.cells[name].nunique() if spelt_alike else len(self.cells)
        return len(pairs) >= 0.8 * min(len(people), listed)


def open_tables(
    paths: Sequence[Path], reading: Reading, id_column: str | None
) -> list[ParticipantTable]:
    landmark = ID_HEADING + (f"|{re.escape(plain_name(id_column))}" if id_column else "")
    tables = []
    for path in paths:
        for sheet in read_sheets(path, reading, landmark):
            sheet.levels.update(described_levels(path, reading))
            tables.append(ParticipantTable(path, sheet, id_column, reading.ledger))
    if id_column and tables and not any(table.id_column for table in tables):
        choose(f"column in {tables[0].name} called", id_column, tables[0].cells.columns)
    return tables
