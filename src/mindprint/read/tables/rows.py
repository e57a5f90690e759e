"""Splitting delimited text or a spreadsheet into numbered rows of cells."""

import csv
import io
import re
import unicodedata
import warnings
import zipfile
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Any

from mindprint.cohort import Ledger
from mindprint.errors import InputError
from mindprint.read.files import MAX_TABLE_BYTES, check_size, decode, opening_as

Row = tuple[int, list[str]]

MAX_SHEET_CELLS = 5_000_000
# How much each is preferred: commas also occur as decimal marks, and spaces inside values.
_SEPARATORS = {"\t": 2, ";": 0.5, ",": 0.4, "|": 0.3, " ": 0}
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff")) | {0x2212: "-"}


def split_rows(data: bytes, path: Path, keep_gaps: bool = False) -> list[Row]:
    """Each line that holds something, with its number and its cells stripped of spaces.

    With `keep_gaps`, lines of nothing but separators are kept too.
    """
    rows = _text_rows(data, path)
    rows = [(line, cells) for line, cells in rows if any(cells) or (keep_gaps and len(cells) > 1)]
    while rows and not any(rows[-1][1]):
        rows.pop()
    if not rows:
        raise InputError(f"{path} is empty. Recreate it, or move it away.")
    return rows


def _tidy(text: str) -> str:
    """One spelling for accents, full-width characters and minus signs, and nothing invisible."""
    return text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_INVISIBLE)


def _text_rows(data: bytes, path: Path) -> list[Row]:
    lines = re.split(r"\r\n|\n|\r", _tidy(decode(data, path)).removesuffix("\x1a"))
    lines = ["" if line.startswith("```") else line for line in lines]
    sample = list(islice((line for line in lines if line.strip()), 200))
    separator = max(_SEPARATORS, key=lambda separator: _regularity(sample, separator))
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    reader = csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
    rows: list[Row] = []
    first = 1
    try:
        for cells in reader:
            if reader.line_num > first and _swallows_rows(cells, separator, rows):
                raise csv.Error("a quotation mark is not closed")
            rows.append((first, list(map(str.strip, cells))))
            first = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {first}: {error}. Mend that line.") from None
    return rows


def _swallows_rows(cells: list[str], separator: str, above: list[Row]) -> bool:
    """Whether a cell of several lines holds one that looks like the row above."""
    separators = max(1, len(above[-1][1]) - 1) if above else 1
    later_lines = (line for cell in cells for line in cell.split("\n")[1:])
    return any(line.count(separator) >= separators for line in later_lines)


def _regularity(lines: list[str], separator: str) -> float:
    """The share of lines that the separator cuts into the same number of cells, two or more."""
    bare = (re.sub(r'"[^"]*"', "q", line) for line in lines)
    counts = Counter(
        len(line.split()) - 1 if separator == " " else line.count(separator) for line in bare
    )
    share = max((n for cuts, n in counts.items() if cuts), default=0) / max(1, len(lines))
    if share < 0.3:
        return 0
    # A tab or semicolon on most lines is the separator, even where some rows are ragged.
    on_most_lines = counts[0] < 0.2 * len(lines)
    return share + _SEPARATORS[separator] if on_most_lines else share


def split_sheets(data: bytes, path: Path, ledger: Ledger) -> dict[str, list[Row]]:
    """The rows of each visible sheet of a workbook that holds something."""
    from openpyxl import load_workbook

    sheets = {}
    with opening_as("an .xlsx workbook", path), warnings.catch_warnings(action="ignore"):
        unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist())
        check_size(path, unpacked, MAX_TABLE_BYTES)
        for sheet in load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
            if sheet.sheet_state != "visible":
                reason = f"{path.name}: the sheet {sheet.title} is hidden"
                ledger.add("left out", reason, code="sheet_not_read")
            elif rows := _sheet_rows(sheet, path):
                sheets[sheet.title] = rows
    return sheets


def _sheet_rows(sheet: Any, path: Path) -> list[Row]:
    sheet.reset_dimensions()
    rows: list[Row] = []
    seen = 0
    for line, values in enumerate(sheet.iter_rows(values_only=True), start=1):
        seen += len(values) + 1
        if seen > MAX_SHEET_CELLS:
            raise InputError(f"{path} has over {MAX_SHEET_CELLS:,} cells. Save it as CSV.")
        texts = ["" if value is None else _tidy(str(value)).strip() for value in values]
        if any(texts):
            rows.append((line, texts))
    width = max((len(cells) for _, cells in rows), default=0)
    return [(line, cells + [""] * (width - len(cells))) for line, cells in rows]
