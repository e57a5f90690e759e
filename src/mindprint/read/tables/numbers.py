"""A scan that someone exported as text: with titles, decimal commas, or names down its side."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from mindprint.cohort.columns import counts_up, plain_name
from mindprint.errors import InputError
from mindprint.read.tables.rows import Row, split_rows
from mindprint.read.tables.values import BLANKS, decimal_marks

# Plain names of columns that count the rows. The second kind could also be a region's name.
INDEX_HEADING = re.compile(r"|unnamed0|index|node|file|subbrick")
TIME_HEADING = re.compile(r"time(s|sec|seconds|point)?|t|tr|volume|vol|frame")
_NUMERIC = re.compile(r"[+-]?((\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?|inf(inity)?)", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Numbers:
    values: np.ndarray
    header: list[str] | None
    row_names: tuple[str, ...] | None = None
    title_lines: tuple[int, ...] = ()


def read_numbers(data: bytes, path: Path) -> Numbers:
    rows = _without_trailing_separators(split_rows(data, path, keep_gaps=True))
    header, body, title_lines = _header_and_body(rows, path)
    width = len(body[0][1])
    first_column = tuple(cells[0] for _, cells in body)
    named_rows = not any(map(_is_number, first_column)) and len(set(first_column)) == len(body)
    skip = 0
    while header and skip < width - 1 and _is_an_aside(header[skip], body, skip):
        skip += 1
    if named_rows:
        skip = max(skip, 1)
    values = as_floats([(line, cells[skip:]) for line, cells in body], path)
    counts_volumes = header and TIME_HEADING.fullmatch(plain_name(header[0]))
    row_names = first_column if named_rows and skip == 1 and not counts_volumes else None
    return Numbers(values, header and header[skip:], row_names, tuple(title_lines))


def _is_an_aside(heading: str, body: list[Row], column: int) -> bool:
    """Whether a column holds words about each row, as AFNI's File and Sub-brick do."""
    name = plain_name(heading)
    indexes = INDEX_HEADING.fullmatch(name) or TIME_HEADING.fullmatch(name)
    filled = [cells[column] for _, cells in body if cells[column].lower() not in BLANKS]
    return bool(indexes and filled) and not any(map(_is_number, filled))


@lru_cache(maxsize=8)
def is_positional(labels: tuple[str, ...]) -> bool:
    """Whether a header only counts the columns, as pandas, R and MATLAB do by default."""
    return counts_up([re.sub(r"^(V|X|Var|Column ?)(?=\d)|\.0$", "", label) for label in labels])


def _is_number(cell: str) -> bool:
    return cell.lower() in BLANKS or bool(_NUMERIC.fullmatch(cell))


def is_header(cells: list[str], fractions_follow: bool) -> bool:
    filled = [cell for cell in cells if cell]
    if not filled:
        return False
    if sum(map(_is_number, filled[:40])) <= len(filled[:40]) / 2 and not _is_number(filled[-1]):
        return True
    # Label numbers: distinct whole numbers, above values that are not whole.
    named = filled[1:] if len(filled) > 1 and not _is_number(filled[0]) else filled
    if len(named) > 1 and is_positional(tuple(named)):
        return True
    whole = all(re.fullmatch("[0-9]{1,9}", cell) for cell in named) and len({*named}) == len(named)
    return whole and fractions_follow and (len(named) > 4 or named == sorted(named, key=int))


def _without_trailing_separators(rows: list[Row]) -> list[Row]:
    """A last cell that is always empty is a missing region only if a header names it."""
    width = len(rows[-1][1])
    if any(cells[-1] for _, cells in rows if len(cells) == width):
        return rows
    return [(line, cells[:-1] if len(cells) == width else cells) for line, cells in rows]


def _header_and_body(rows: list[Row], path: Path) -> tuple[list[str] | None, list[Row], list[int]]:
    """The header, the rows of numbers, and the lines of titles and comments.

    Rows of empty cells stay in the body: that is how pandas writes a censored volume.
    """
    width = Counter(len(cells) for _, cells in reversed(rows)).most_common(1)[0][0]
    fractions = any(re.search(r"[.,][0-9]*[1-9]", cell) for cell in rows[-1][1])
    header = None
    at_top = True
    title_lines = []
    body: list[Row] = []
    for line, cells in rows:
        remark = cells[0].startswith("#") and cells[0].lower() not in BLANKS
        cells = cells[1:] if cells[0] == "#" and len(cells) > width else cells
        filled = [cell for cell in cells if cell]
        fits = len(cells) in (width, width - 1) and len(filled) > (width - 1) / 2
        has_numbers = any(_NUMERIC.fullmatch(cell) for cell in filled[1:3] or filled)
        if at_top and fits and not (header and has_numbers) and is_header(cells, fractions):
            # Of two rows of words, the header is the one that tells the columns apart.
            if header is None or len(set(cells)) == len(cells):
                header = [""] * (width - len(cells)) + cells
            body.clear()
        elif (remark and not (fits and has_numbers)) or (
            at_top and filled and not fits and not _is_number(cells[0])
        ):
            title_lines.append(line)
        elif title_lines and header is None and at_top and not filled:
            continue
        elif len(cells) != width:
            raise InputError(
                f"{path}, line {line}: found {len(cells)} values where other lines have {width}. "
                "The file may be cut short; recreate it."
            )
        else:
            body.append((line, cells))
            at_top &= not filled
    if not body:
        raise InputError(f"{path} holds no rows of numbers. Move it away, or use --select.")
    return header, body, title_lines


def as_floats(rows: list[Row], path: Path) -> np.ndarray:
    with_comma = [cell for _, cells in rows[:50] for cell in cells if "," in cell]
    if with_comma and "," not in decimal_marks(with_comma) and any("." in c for c in rows[0][1]):
        raise InputError(f"{path} has '{with_comma[0]}'. Write numbers without thousands marks.")
    values = np.empty((len(rows), len(rows[0][1])))
    for position, (line, cells) in enumerate(rows):
        try:
            values[position] = [
                np.nan
                if cell.lower() in BLANKS
                else float(cell.replace(",", ".").replace("_", "?"))
                for cell in cells
            ]
        except ValueError:
            word = next((cell for cell in cells if not _is_number(cell)), cells[0])
            raise InputError(
                f"{path}, line {line}: '{word[:40]}' is not a number. A scan's file holds only "
                "numbers, under an optional header; write n/a for a missing value."
            ) from None
    return values
