"""Finding a stack's ids where its file has them, but does not call them so."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mindprint.cohort.columns import counts_up, looks_numeric
from mindprint.errors import InputError, listing
from mindprint.read.files import Reading, decode
from mindprint.read.ids import match_ids
from mindprint.read.series.naming import Named, name_files
from mindprint.read.series.stored import StackedScans
from mindprint.read.tables.participants import ParticipantTable


def with_ids(
    stack: StackedScans, named: Named, tables: Sequence[ParticipantTable], reading: Reading
) -> StackedScans:
    """A list in the file outranks the order of a table, if the tables know its ids."""
    if stack.people:
        return stack
    listed = {person for table in tables for person in table.possible_ids()}
    # Only a table can show that the people are not on the likeliest axis.
    sizes = {len(split) for split in (stack.splits if tables else stack.splits[:1])}
    for texts in (*_hcp_list(named, reading), *stack.possible_ids):
        are_distinct = len(set(texts)) == len(texts) and all(texts)
        has_fractions = any("." in text and looks_numeric(text) for text in texts)
        if len(texts) not in sizes or not are_distinct or has_fractions:
            continue
        for ids in (list(texts), _in_file_names(texts, listed)):
            if _are_ids(ids, listed, tables, named.path):
                reason = f"{named.path.name}: {listing(ids, 3)} are taken as its scans' ids"
                reading.ledger.add("noted", reason, code="id_column")
                return replace(stack, people=ids)
    return stack


def _hcp_list(named: Named, reading: Reading) -> list[list[str]]:
    """HCP lists the people of its netmats in the top folder of the download."""
    near = (folder / "subjectIDs.txt" for folder in named.path.absolute().parents[:4])
    paths = [path for path in near if named.z_scale and path.is_file()]
    return [decode(reading.content(path), path).split() for path in paths]


def _in_file_names(texts: Sequence[str], listed: set[str]) -> list[str]:
    if not any("." in text for text in texts):
        return []
    return [scan.person for scan in name_files(list(map(Path, texts)), Path(), listed)]


def _are_ids(
    ids: list[str], listed: set[str], tables: Sequence[ParticipantTable], path: Path
) -> bool:
    matched = len(match_ids(ids, listed, path))
    if not counts_up(ids):
        # What is left of row numbers, after some rows were dropped, matches many ids by accident.
        needed = len(ids) if "0" in ids else len(ids) // 2 + 1
        return matched >= needed or not tables
    orders = [
        list(match_ids(table.listed_ids(), ids, path).values())
        for table in tables
        if table.own_id_column
    ]
    if ids and any(len(order) == len(ids) for order in orders) and ids not in orders:
        raise InputError(
            f"{path} numbers its scans from {ids[0]} to {ids[-1]}, and the table has those ids in "
            "another order. If the numbers are ids, put them in a column or variable called "
            "participant_id. If they only count the scans, remove them."
        )
    return False
