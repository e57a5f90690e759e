"""Text with a row of edges per person."""

import io
import re
from collections import Counter
from functools import lru_cache

import pandas as pd

from mindprint.cohort.columns import as_label, plain_name, session_column
from mindprint.cohort.screening import MIN_VOLUMES
from mindprint.errors import InputError
from mindprint.read.files import opening_as
from mindprint.read.ids import ID_HEADING, PERSON_HEADING
from mindprint.read.series.edges import could_be_edges, named_edges
from mindprint.read.series.stored import StackedScans, StoredFile, StoredScan, as_float32


def read_edge_table(file: StoredFile) -> StackedScans | None:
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
    if id_heading and not named and _is_a_series(table[id_heading]):
        return None
    session = session_column(table)
    others = [c for c in table if c not in (id_heading, session) and not c.startswith("Unnamed: ")]
    edges = table[list(named.headings) if named else _numbered(others)]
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
        columns = [_texts(table[name]) for name in table.columns.drop(edges.columns)]
        return StackedScans([[[scan] for scan in scans]], possible_ids=columns)
    ids = _texts(table[id_heading])
    if session is None:
        return StackedScans([[[scan] for scan in scans]], ids)
    visits: dict[str, list[StoredScan]] = {}
    for person, own, scan in zip(ids, table[session], scans, strict=True):
        scan.entities = {"ses": re.sub(r"^ses-|[\W_]", "", as_label(own))}
        visits.setdefault(person, []).append(scan)
    return StackedScans([list(visits.values())], list(visits))


def _texts(column: pd.Series) -> list[str]:
    return ["" if pd.isna(cell) else as_label(cell).strip() for cell in column]


def _is_a_series(column: pd.Series) -> bool:
    """A region may be called Sub or SID, and its values have fractions where ids have none."""
    return len(column) >= MIN_VOLUMES and column.str.fullmatch(r"-?\d*[.,]\d{3}[-+\de]*").any()


def _numbered(headings: list[str]) -> list[str]:
    """Those such as V1, V2... in their numbers' order, if they are most; or else all."""
    stems = {heading: heading.rstrip("0123456789") for heading in headings}
    usual = [stem for stem, uses in Counter(stems.values()).items() if uses > len(stems) / 2]
    numbered = [heading for heading, stem in stems.items() if stem in usual and stem != heading]
    return sorted(numbered, key=lambda heading: (len(heading), heading)) or headings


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
