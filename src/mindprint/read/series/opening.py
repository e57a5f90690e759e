"""Opening one DATA, a folder or a file: its scans as they are stored, and any stacks of people."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from mindprint.errors import InputError, listing
from mindprint.read.bids import walk
from mindprint.read.files import MAX_TABLE_BYTES, Reading
from mindprint.read.series.content import MATRIX_KINDS, is_square_matrix
from mindprint.read.series.discovery import Wanted, find_scans
from mindprint.read.series.edges import could_be_edges, is_flat_matrix
from mindprint.read.series.formats import FORMATS
from mindprint.read.series.naming import Named, name_by_pattern, name_files
from mindprint.read.series.stack_ids import with_ids
from mindprint.read.series.stored import (
    MAX_STORED_REGIONS,
    Content,
    StackedScans,
    StoredFile,
    StoredScan,
    array_limit_bytes,
)
from mindprint.read.tables.numbers import is_positional
from mindprint.read.tables.participants import ParticipantTable
from mindprint.runtime.progress import track
from mindprint.runtime.shelving import Shelf


@dataclass(eq=False)
class Opened:
    """One DATA. `files` are all those near its scans; `stacks` are not yet split into `scans`.

    `by_place` says that people are known only by their place in a stack or a CONN project.
    `borrows_order` says that a stack was matched to a table that may be another's.
    """

    name: str
    path: Path
    files: list[Path]
    scans: list[tuple[Named, StoredScan]] = field(default_factory=list)
    stacks: list[tuple[Named, StackedScans]] = field(default_factory=list)
    sites: dict[str, str] = field(default_factory=dict)
    by_place: bool = False
    borrows_order: bool = False
    shelf: Shelf = field(default_factory=Shelf)

    def add(self, named: Named, scans: Sequence[StoredScan]) -> None:
        for scan in scans:
            scan.values = self.shelf.put(scan.values)
            self.scans.append((replace(named, entities=named.entities | scan.entities), scan))


def open_data(
    path: Path, name: str, wanted: Wanted, tables: Sequence[ParticipantTable], reading: Reading
) -> Opened:
    listed = {person for table in tables for person in table.possible_ids()}
    if path.is_dir():
        opened = Opened(name, path, walk(path))
        paths = [table.path for table in tables]
        names = find_scans(path, opened.files, paths, listed, wanted, reading.ledger)
    else:
        opened = Opened(name, path, list(path.parent.glob("*")))
        names = name_files([path], path.parent, listed)
        names = name_by_pattern([path], path.parent, wanted.names) if wanted.names else names
    counts = {len(set(table.listed_ids())) for table in tables}
    limit_bytes = array_limit_bytes()
    for named in track(names, f"Reading {name}", len(names)):
        content = _read(named, wanted.variable, limit_bytes, reading)
        if isinstance(content, list) and len(names) <= max(1, len(tables)) and not named.convention:
            content = _rows_of_edges(content[0], counts, listed, wanted) or content
        if isinstance(content, list):
            opened.add(named, content)
        elif len(content.splits[0]) == 1 and (len(names) > 1 or named.convention):
            opened.add(named, content.splits[0][0])
        else:
            opened.stacks.append((named, with_ids(content, named, tables, reading)))
    if opened.stacks and opened.scans:
        raise InputError(
            f"{opened.stacks[0][0].path} is a stack of scans, and {opened.scans[0][0].path.name} "
            "beside it is not. Give a stacked file by itself as DATA, or keep one scan to a file."
        )
    return opened


def _read(named: Named, variable: str | None, limit_bytes: int, reading: Reading) -> Content:
    read = FORMATS.get(named.extension)
    if read is None and named.path.exists():
        raise InputError(
            f"{named.path} is not a kind of file that holds series or matrices "
            f"({listing(FORMATS)}). Turn images into series with `mindprint extract`."
        )
    limit = MAX_TABLE_BYTES if read is FORMATS[".txt"] else limit_bytes
    data = reading.content(named.path, limit)
    return FORMATS[named.extension](StoredFile(named.path, data, reading.ledger, variable))


def _rows_of_edges(
    scan: StoredScan, counts: set[int], listed: set[str], wanted: Wanted
) -> StackedScans | None:
    """A lone table of numbers as a stack, if it has a person in each row or in each column.

    `counts` are the numbers of people in the participants tables, which have the `listed` ids.
    """
    values = scan.values
    if (
        scan.is_matrix
        or values.ndim < 2
        or 1 in values.shape
        or wanted.kind in ("series", "region-by-time")
    ):
        return None
    if is_square_matrix(values):
        return None
    is_said = wanted.triangle or wanted.kind in MATRIX_KINDS
    is_unlike_a_series = max(values.shape) > MAX_STORED_REGIONS or not (np.abs(values) > 1).any()
    headings = scan.labels or ()
    cuts = [values, values.T]
    numbers = tuple(re.sub(r"^(edge|feat|fc|conn)\D*", "", c, flags=re.I) for c in headings)
    if headings and not is_positional(numbers):
        # Names down a table's side have been taken for regions, and now head its columns.
        are_listed = len(listed.intersection(headings)) > len(headings) / 2
        are_codes = all(re.search(r"\d", heading) for heading in headings)
        if not (are_listed or (are_codes and (is_said or is_unlike_a_series))):
            return None
        cuts = [rows for rows in cuts if len(rows) == len(headings)][-1:]
    # A column of uneven numbers in front has been taken for the volumes' times.
    has_ids = not scan.keeps_clock and any(
        all(re.fullmatch(r"\d{4,}", cell) for cell in column) for column in scan.possible_ids
    )
    shown = [rows for rows in cuts if is_flat_matrix(rows[0])]
    possible = [rows for rows in cuts if could_be_edges(rows.shape[1])]
    counted = [rows for rows in possible if len(rows) in counts]
    is_likely = is_said or is_unlike_a_series or has_ids or len(cuts) == 1
    for rows in shown or counted or (possible if is_likely else []):
        lists = scan.possible_ids if rows is values else [*scan.possible_ids, headings]
        return StackedScans([[[StoredScan(edges)] for edges in rows]], possible_ids=lists)
    return None
