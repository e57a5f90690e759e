"""Finding the tables in a file: each one's header, and rows that line up with it."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from mindprint.cohort import Ledger
from mindprint.cohort.columns import as_label, plain_name
from mindprint.errors import InputError, listing
from mindprint.read.files import Reading, opening_as
from mindprint.read.tables.rows import Row, split_rows, split_sheets
from mindprint.runtime.isolation import isolated

MAX_COLUMNS = 20_000
_UNNAMED = "unnamed column "
_MAX_TITLE_ROWS = 30
_STATISTICS_FILES = (".sav", ".zsav", ".dta")


@dataclass(frozen=True, eq=False)
class Sheet:
    """A table's cells as text, indexed by line number. Only a workbook's sheets have a `title`.

    `levels` are the labels that the file gives to a column's codes.
    """

    cells: pd.DataFrame
    title: str = ""
    levels: dict[str, dict[str, str]] = field(default_factory=dict)


def read_sheets(path: Path, reading: Reading, landmark: str = "") -> list[Sheet]:
    """The tables in a text file, a workbook, or an SPSS or Stata file.

    `landmark` is a pattern for the plain name of a column that a header probably has.
    """
    data = reading.content(path)
    if path.suffix.lower() in _STATISTICS_FILES:
        return [_statistics_file(path)]
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path} is an old or locked Excel file. Save it as .xlsx or CSV.")
    if not data.startswith(b"PK\3\4"):
        return [Sheet(_cells(split_rows(data, path), path, landmark, reading.ledger))]
    found = split_sheets(data, path, reading.ledger)
    # A sheet of one column, or of one row, is a cover note.
    tables = {
        title: rows
        for title, rows in found.items()
        if len(found) == 1 or sum(_filled(cells) > 1 for _, cells in rows) > 1
    }
    if not tables:
        raise InputError(f"{path} has no sheet with a header and rows under it.")
    for title in sorted(found.keys() - tables.keys()):
        reason = f"{path.name}: the sheet {title} holds no table"
        reading.ledger.add("left out", reason, code="sheet_not_read")
    return [
        Sheet(_cells(rows, path, landmark, reading.ledger), title) for title, rows in tables.items()
    ]


def read_cells(path: Path, reading: Reading, landmark: str = "") -> pd.DataFrame:
    """The cells of a file's one table: in a workbook, the sheet that has the `landmark` column."""
    sheets = read_sheets(path, reading, landmark)
    marked = [s for s in sheets if _has_landmark(list(s.cells), landmark)]
    if len(marked) > 1:
        titles = listing(sheet.title for sheet in marked)
        raise InputError(f"{path} has such a table on several sheets: {titles}. Keep one.")
    chosen = (marked or sheets)[0]
    for sheet in sheets:
        if sheet is not chosen:
            reason = f"{path.name}: the sheet {sheet.title} is another kind of table"
            reading.ledger.add("left out", reason, code="sheet_not_read")
    return chosen.cells


def is_unnamed(name: str) -> bool:
    """Whether a column had no heading, here or when pandas read it before."""
    return name.startswith((_UNNAMED, "Unnamed"))


def as_cells(table: pd.DataFrame) -> pd.DataFrame:
    """A typed table as text, with its rows counted from 1."""
    cells = table.astype(object).map(lambda cell: "" if pd.isna(cell) else as_label(cell).strip())
    return cells.set_axis(range(1, len(cells) + 1)).rename(columns=str).astype(object)


def _statistics_file(path: Path) -> Sheet:
    """What the file declares as missing is blank."""
    import pyreadstat

    read = pyreadstat.read_dta if path.suffix.lower() == ".dta" else pyreadstat.read_sav
    with opening_as("an SPSS or Stata table", path):
        table, described = isolated(read, str(path.absolute()))
    levels = {
        name: {as_label(code): label for code, label in labels.items()}
        for name, labels in described.variable_value_labels.items()
    }
    return Sheet(as_cells(table), levels=levels)


def _cells(rows: list[Row], path: Path, landmark: str, ledger: Ledger) -> pd.DataFrame:
    if all(len(cells) == 1 and re.search(r"\d\d", cells[0]) for _, cells in rows):
        # A bare list of ids, such as HCP's subjectIDs.txt, or of labels.
        rows = [(0, ["id"]), *rows]
    top = _header_position(rows, landmark)
    header_line, header = rows[top]
    if len(header) > MAX_COLUMNS:
        raise InputError(f"{path} has over {MAX_COLUMNS:,} columns. Keep those that you need.")
    body = []
    for position, (line, cells) in enumerate(rows):
        if position > top and cells != header and not _is_note(rows, position, len(header)):
            body.append((line, cells))
        elif position != top:
            reason = f"{path.name}, line {line}: a title or note, not a row"
            ledger.add("noted", reason, code="title_line")
    if not body:
        raise InputError(f"{path} has a header on line {header_line} and no rows under it.")
    header = _fit_header(header, body, path)
    table = pd.DataFrame(
        [(cells + [""] * len(header))[: len(header)] for _, cells in body],
        index=[line for line, _ in body],
        columns=[" ".join(name.split()) or f"{_UNNAMED}{i + 1}" for i, name in enumerate(header)],
        dtype=object,
    )
    table = _with_distinct_names(table, path, ledger)
    return table.drop(columns=[c for c in table if c.startswith(_UNNAMED) and not table[c].any()])


def _with_distinct_names(table: pd.DataFrame, path: Path, ledger: Ledger) -> pd.DataFrame:
    """Different columns of one name all lose it, so that none is taken for the other."""
    repeated = table.columns[table.columns.duplicated()].unique()
    unlike = [name for name in repeated if (table[name].nunique(axis=1) > 1).any()]
    for name in unlike:
        reason = f"{path.name}: different columns are called '{name}'; each gets its place added"
        ledger.add("noted", reason, code="repeated_heading", caution=True)
    names = [f"{c} (column {i})" if c in unlike else c for i, c in enumerate(table.columns, 1)]
    table = table.set_axis(names, axis="columns")
    return table.loc[:, ~table.columns.duplicated()]


def _has_landmark(cells: list[str], landmark: str) -> bool:
    return any(re.fullmatch(landmark, name) for name in map(plain_name, cells) if name)


def _filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def _header_position(rows: list[Row], landmark: str) -> int:
    first = [cells for _, cells in rows[:_MAX_TITLE_ROWS]]
    usual = Counter(_filled(cells) for _, cells in rows[:200]).most_common(1)[0][0]
    wide = [i for i, cells in enumerate(first) if _filled(cells) > usual / 2]
    marked = [i for i in wide if _has_landmark(first[i], landmark)]
    uncommented = [i for i in wide if not first[i][0].startswith("#")]
    return (marked or uncommented or [0])[0]


def _is_note(rows: list[Row], position: int, width: int) -> bool:
    """A comment, or a lone cell set apart under the table."""
    cells = rows[position][1]
    if cells[0].startswith("#") and (len(cells) != width or cells[0].startswith("# ")):
        return True
    if width == 1 or _filled(cells) > 1 or len(rows) - position > _MAX_TITLE_ROWS:
        return False
    last_row = max((i for i, (_, c) in enumerate(rows) if _filled(c) > 1), default=len(rows))
    return position > last_row and rows[last_row + 1][0] > rows[last_row][0] + 1


def _fit_header(header: list[str], body: list[Row], path: Path) -> list[str]:
    """The header for these rows, which must all be equally long."""
    lengths = Counter(len(cells) for _, cells in body)
    usual = lengths.most_common(1)[0][0]
    numbers = [int(cells[0]) for _, cells in body if re.fullmatch(r"[0-9]{1,9}", cells[0])]
    has_row_names = len(numbers) == len(body) and numbers == sorted(set(numbers))
    if usual == len(header) + 1 and has_row_names and any(cells[-1] for _, cells in body):
        # R's write.table gives its row numbers no heading.
        header = ["", *header]
    named = max(i for i, name in enumerate(header) if name) + 1
    for line, cells in body:
        fits = len(cells) == len(header) or (len(cells) == usual >= named and len(lengths) == 1)
        if not fits or any(cells[len(header) :]):
            raise InputError(
                f"{path}, line {line}: found {len(cells)} cells under a header of {len(header)}. "
                "Give each row one cell per column (n/a where there is no value), and put "
                "quotation marks around a value that holds the separator."
            )
    return header
