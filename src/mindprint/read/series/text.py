"""Scans as text (.tsv, .csv, .txt, .1D): a series or a matrix, or a row of edges per person."""

import re
from functools import lru_cache

import numpy as np

from mindprint.cohort.columns import as_label, plain_name
from mindprint.read.series.clean_text import split_clean_text
from mindprint.read.series.edge_tables import read_edge_table
from mindprint.read.series.program_tables import HASH_ENDING
from mindprint.read.series.stored import Content, StoredFile, StoredScan, as_float32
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
    if stack := read_edge_table(file):
        return stack
    numbers = _strictly(file) or read_numbers(file.data, file.path)
    for line in numbers.title_lines:
        reason = f"{file.path.name}, line {line}: a title or comment"
        file.ledger.add("noted", reason, code="title_line")
    values = numbers.values
    labels = _labels(tuple(numbers.header)) if numbers.header else None
    keeps_clock = True
    indexes = []
    while values.shape[1] > 1 and _is_an_index(values, labels, numbers.row_names):
        if labels is None or labels[0]:
            reason = "the first column counts the rows, and is not a region"
            file.ledger.add("noted", reason, code="index_column")
        keeps_clock = keeps_clock and (len(values) < 5 or _rises_evenly(values[:, 0]))
        indexes.append(tuple(map(as_label, values[:, 0].tolist())))
        labels = labels and labels[1:]
        values = values[:, 1:]
    rows = numbers.row_names and _labels(numbers.row_names)
    is_matrix = False
    if rows and labels and sorted(rows) == sorted(labels):
        is_matrix = True
        row_of = {label: row for row, label in enumerate(rows)}
        values = values[[row_of[label] for label in labels]]
    elif rows and (not labels or is_positional(labels) or len(labels) != len(rows)):
        labels = rows
        values = values.T
    oriented = bool(labels and (not is_positional(labels) or file.data.startswith(b"#1")))
    values = as_float32(values, file.path)
    scan = StoredScan(values, labels, oriented, is_matrix, keeps_clock=keeps_clock)
    scan.possible_ids = indexes
    return [scan]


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
    return tuple(re.sub(rf"^#?\s*((NZ)?Mean_(?=\d+$))?|{HASH_ENDING}", "", cell) for cell in header)


def _is_an_index(
    values: np.ndarray, labels: tuple[str, ...] | None, row_names: tuple[str, ...] | None
) -> bool:
    """Whether the first column numbers the rows. A region may be called T, so its values decide."""
    column = values[:, 0]
    heading = plain_name(labels[0]) if labels else None
    if row_names:
        return False
    if heading is not None and INDEX_HEADING.fullmatch(heading):
        return True
    if heading is not None and TIME_HEADING.fullmatch(heading):
        return bool(np.isfinite(column).all() and (np.diff(column) > 0).all())
    if values.shape[1] < 3 or len(column) < 3 or not np.isfinite(column).all():
        return False
    is_whole = not (column % 1).any() and len(set(column)) == len(column)
    if heading is None and is_whole and (values[:, 1] != values[:, 1].round()).any():
        return True
    return len(column) >= 5 and _rises_evenly(column)


def _rises_evenly(column: np.ndarray) -> bool:
    if not np.isfinite(column).all() or not column[1] > column[0]:
        return False
    steps = np.diff(column)
    return bool(np.ptp(steps) <= 0.01 * steps[0])
