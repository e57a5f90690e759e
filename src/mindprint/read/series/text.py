"""Scans as text (.tsv, .csv, .txt, .1D): a series or a matrix, or a row of edges per person."""

import io
import re
from functools import lru_cache

import numpy as np
import pandas as pd

from mindprint.cohort.columns import find_column, plain_name
from mindprint.errors import InputError
from mindprint.read.files import opening_as
from mindprint.read.ids import ID_HEADING, PERSON_HEADING
from mindprint.read.series.clean_text import split_clean_text
from mindprint.read.series.edges import could_be_edges, named_edges
from mindprint.read.series.stored import Content, Stack, StoredFile, StoredScan, as_float32
from mindprint.read.tables.numbers import (
    INDEX_HEADING,
    TIME_HEADING,
    Numbers,
    as_floats,
    is_header,
    is_positional,
    read_numbers,
)


def read_text(file: StoredFile) -> Content:
    if layout := _edge_table_layout(_first_line(file.data)):
        return _edge_table(file, *layout)
    numbers = _strictly(file) or read_numbers(file.data, file.path)
    for line in numbers.title_lines:
        reason = f"{file.path.name}, line {line}: a title or comment"
        file.ledger.add("noted", reason, code="title_line")
    values = numbers.values
    labels = _labels(tuple(numbers.header)) if numbers.header else None
    keeps_clock = True
    while values.shape[1] > 1 and _is_an_index(values, labels, numbers.row_names):
        if labels is None or labels[0]:
            reason = "the first column counts the rows, and is not a region"
            file.ledger.add("noted", reason, code="index_column")
        keeps_clock = keeps_clock and (len(values) < 5 or _rises_evenly(values[:, 0]))
        labels = labels and labels[1:]
        values = values[:, 1:]
    rows = numbers.row_names and _labels(numbers.row_names)
    is_matrix = bool(rows and labels and set(rows) == set(labels) and len(rows) == len(labels))
    if is_matrix and rows and labels:
        values = values[[rows.index(label) for label in labels]]
    elif rows and (not labels or is_positional(labels) or len(labels) != len(rows)):
        labels = rows
        values = values.T
    oriented = bool(labels and (not is_positional(labels) or file.data.startswith(b"#1")))
    values = as_float32(values, file.path)
    return [StoredScan(values, labels, oriented, is_matrix, keeps_clock=keeps_clock)]


def _first_line(data: bytes) -> bytes:
    end = data.find(b"\n")
    return data[: None if end < 0 else end].partition(b"\r")[0]


def _strictly(file: StoredFile) -> Numbers | None:
    """What a program wrote: a first line, and then nothing but numbers."""
    if (clean := split_clean_text(file.data)) is None:
        return None
    first, values = clean
    with np.errstate(invalid="ignore"):
        if is_header(first, bool((values[:2] % 1).any())):
            return Numbers(values, first)
    return Numbers(np.vstack([as_floats([(1, first)], file.path), values]), None)


# A cohort's files share one header, so it is worked out once.
@lru_cache(maxsize=8)
def _labels(header: tuple[str, ...]) -> tuple[str, ...]:
    """Without AFNI's decorations ("#12" and "Mean_12" are label 12), or XCP-D's hash."""
    return tuple(re.sub(r"^#?\s*((NZ)?Mean_(?=\d+$))?|_hash-[\w+]+$", "", cell) for cell in header)


def _is_an_index(
    values: np.ndarray, labels: tuple[str, ...] | None, row_names: tuple[str, ...] | None
) -> bool:
    """Whether the first column counts the rows. A region may be called T, so its values decide."""
    column = values[:, 0]
    heading = plain_name(labels[0]) if labels else None
    if row_names:
        return False
    if heading is not None and INDEX_HEADING.fullmatch(heading):
        return True
    if heading is not None and TIME_HEADING.fullmatch(heading):
        return bool(np.isfinite(column).all() and (np.diff(column) > 0).all())
    return values.shape[1] > 2 and len(column) >= 5 and _rises_evenly(column)


def _rises_evenly(column: np.ndarray) -> bool:
    if not np.isfinite(column).all() or not column[1] > column[0]:
        return False
    steps = np.diff(column)
    return bool(np.ptp(steps) <= 0.01 * steps[0])


@lru_cache(maxsize=8)
def _edge_table_layout(header: bytes) -> tuple[str, str | None] | None:
    """The separator and the heading of the ids, if the header is that of a row per person."""
    text = header.decode("utf-8-sig", "replace")
    separator = next((mark for mark in "\t;," if mark in text), " ")
    # Quotation marks may hold the separator, as in "(0, 1)".
    cells = [c.strip(' "') for c in re.findall(rf'"[^"]*"|[^{separator}]+', text)]
    ids = next((cell for cell in cells[:3] if re.fullmatch(ID_HEADING, plain_name(cell))), None)
    of_people = ids and (
        re.fullmatch(PERSON_HEADING, plain_name(ids)) or could_be_edges(len(cells) - 1)
    )
    return (separator, ids) if of_people or named_edges(tuple(cells)) else None


def _edge_table(file: StoredFile, separator: str, id_heading: str | None) -> Stack:
    with opening_as("a table with a row per person", file.path):
        table = pd.read_csv(
            io.BytesIO(file.data),
            sep=separator,
            decimal="," if separator == ";" and b"." not in file.data[-200:] else ".",
            converters={id_heading: str.strip} if id_heading else None,
            encoding="utf-8-sig",
            encoding_errors="replace",
            skipinitialspace=True,
            low_memory=False,
        ).rename(columns=str.strip)
    ids = table.pop(id_heading) if id_heading else _row_names(table)
    session = find_column(table, "session_id", "session", "ses")
    sessions = table.pop(session).astype(str).str.removeprefix("ses-") if session else None
    named = named_edges(tuple(table))
    table = (
        table[list(named.headings)]
        if named
        else table.loc[:, ~table.columns.str.match("Unnamed: ")]
    )
    words = table.select_dtypes(exclude="number").columns
    if len(words) or not (named or could_be_edges(table.shape[1])) or not len(table):
        found = f"text in the column {words[0]}" if len(words) else f"{table.shape[1]} columns"
        raise InputError(
            f"{file.path} has a row per person and {found}, which are not the edges of a matrix. "
            "Keep only the ids and one number per edge, best under headings such as PCC-MPFC."
        )
    labels = tuple(table) if named else None
    scans = [StoredScan(row, labels) for row in as_float32(table.to_numpy(), file.path)]
    if ids is None or sessions is None:
        return Stack([[[scan] for scan in scans]], None if ids is None else list(ids))
    visits: dict[str, list[StoredScan]] = {}
    for person, own, scan in zip(ids, sessions, scans, strict=True):
        scan.entities = {"ses": own}
        visits.setdefault(person, []).append(scan)
    return Stack([list(visits.values())], list(visits))


def _row_names(table: pd.DataFrame) -> pd.Series | None:
    """The ids that R or pandas wrote down the side, unless they only count the rows."""
    first = table.iloc[:, 0] if isinstance(table.index, pd.RangeIndex) else table.index.to_series()
    if pd.api.types.is_float_dtype(first) or (
        first.dtype.kind == "i" and first.max() <= len(first)
    ):
        return None
    return first.astype(str)
