"""Text with a row of edges per person."""

import io
import re
from functools import lru_cache

import numpy as np
import pandas as pd

from mindprint.cohort.columns import as_label, find_column, plain_name
from mindprint.errors import InputError
from mindprint.read.files import opening_as
from mindprint.read.ids import ID_HEADING, PERSON_HEADING
from mindprint.read.series.edges import could_be_edges, named_edges
from mindprint.read.series.stored import Stack, StoredFile, StoredScan, as_float32


def read_edge_table(file: StoredFile) -> Stack | None:
    """None unless the header names edges, or a column of ids."""
    first_line = re.match(rb"[^\r\n]*", file.data)
    layout = _layout(first_line[0]) if first_line else None
    if layout is None:
        return None
    separator, id_heading = layout
    with opening_as("a table with a row per person", file.path):
        table = pd.read_csv(
            io.BytesIO(file.data),
            sep=separator,
            decimal="," if separator != "," and b"," in file.data[-200:] else ".",
            dtype={id_heading: str} if id_heading else None,
            encoding="utf-8-sig",
            encoding_errors="replace",
            skipinitialspace=True,
            low_memory=False,
        )
    if not isinstance(table.index, pd.RangeIndex):
        # R gives its row names no heading.
        table = table.copy().reset_index(names="Unnamed: 0")
    table = table.rename(columns=str.strip).dropna(how="all")
    named = named_edges(tuple(table))
    id_heading = id_heading or _id_column(table.drop(columns=list(named.headings) if named else []))
    session = find_column(table, "session_id", "session", "ses")
    others = [c for c in table if c in (id_heading, session) or c.startswith("Unnamed: ")]
    edges = table[list(named.headings)] if named else table.drop(columns=others)
    words = edges.select_dtypes(exclude="number").columns
    if len(words) or not (named or could_be_edges(edges.shape[1])) or edges.empty:
        found = f"text in the column {words[0]}" if len(words) else f"{edges.shape[1]} columns"
        raise InputError(
            f"{file.path} has a row per person and {found}, which are not the edges of a matrix. "
            "Keep only the ids and one number per edge, best under headings such as PCC-MPFC."
        )
    labels = tuple(edges) if named else None
    scans = [StoredScan(row, labels) for row in as_float32(edges.to_numpy(), file.path)]
    if id_heading is None:
        return Stack([[[scan] for scan in scans]])
    ids = ["" if pd.isna(cell) else as_label(cell).strip() for cell in table[id_heading]]
    if session is None:
        return Stack([[[scan] for scan in scans]], ids)
    visits: dict[str, list[StoredScan]] = {}
    for person, own, scan in zip(ids, table[session], scans, strict=True):
        scan.entities = {"ses": re.sub(r"^ses-|[\W_]", "", as_label(own))}
        visits.setdefault(person, []).append(scan)
    return Stack([list(visits.values())], list(visits))


def after_ids(values: np.ndarray) -> Stack | None:
    """Bare numbers as a stack, if they are an id of four digits or more and then edges."""
    first = values[:, 0]
    if len(first) < 2 or not could_be_edges(values.shape[1] - 1) or not np.isfinite(first).all():
        return None
    steps = np.unique(np.diff(first))
    are_times = len(steps) == 1 and steps[0] != 1
    if (first % 1).any() or first.min() < 1000 or len(set(first)) < len(first) or are_times:
        return None
    if not (np.abs(values[:, 1:]) < 100).all():
        return None
    scans = [[StoredScan(row)] for row in values[:, 1:].astype(np.float32)]
    return Stack([scans], [f"{person:.0f}" for person in first])


# A cohort's files share one header, so it is worked out once.
@lru_cache(maxsize=8)
def _layout(header: bytes) -> tuple[str, str | None] | None:
    """The separator and the heading of the ids, if the header is that of a row per person."""
    text = header.decode("utf-8-sig", "replace")
    separator = next((mark for mark in "\t;," if mark in text), " ")
    # Quotation marks may hold the separator, as in "(0, 1)".
    cells = [cell.strip(' "') for cell in re.findall(rf'"[^"]*"|[^{separator}]+', text)]
    words = [cell for cell in cells if cell[:1].isalpha()]
    ids = next((cell for cell in words if re.fullmatch(ID_HEADING, plain_name(cell))), None)
    is_person = ids and re.fullmatch(PERSON_HEADING, plain_name(ids))
    if is_person or (ids and could_be_edges(len(cells) - 1)) or named_edges(tuple(cells)):
        return separator, ids
    return None


def _id_column(others: pd.DataFrame) -> str | None:
    """The first column of distinct words or whole numbers that does not just count the rows."""
    for name, column in others.items():
        is_whole = column.dtype.kind != "f" and column.is_unique
        counts = column.dtype.kind == "i" and column.max() <= len(column)
        if is_whole and not (counts and column.is_monotonic_increasing and "Unnamed" in str(name)):
            return str(name)
    return None
