"""CONN numbers people in the order of their import: Subject003 is the third, and not sub-03."""

import re
from collections.abc import Sequence
from dataclasses import replace

from mindprint.cohort import Ledger
from mindprint.cohort.columns import plain_name
from mindprint.errors import InputError, listing
from mindprint.read.ids import unpadded
from mindprint.read.series.opening import Opened
from mindprint.read.tables.participants import ParticipantTable

_NUMBER = r"(subject|subj|sub)?(id|no|nr|num|number|index|order)?"
_NUMBER_HEADING = re.compile(f"conn{_NUMBER}|{_NUMBER}conn")


def import_order(table: ParticipantTable) -> dict[int, str]:
    """The id of each of CONN's numbers, if the table has a column of those."""
    for name in table.cells:
        is_declared = _NUMBER_HEADING.fullmatch(plain_name(name))
        pattern = r"(?:Subject)?0*(\d{1,6})(?:\.0)?" if is_declared else r"Subject(\d{3,6})"
        numbers = {line: re.fullmatch(pattern, cell) for line, cell in table.cells[name].items()}
        found = {line: int(number[1]) for line, number in numbers.items() if number}
        if len(found) > len(numbers) / 2 or (found and is_declared):
            ids = next((column for column in table.named_id_columns if column != name), name)
            places = {number: table.cells[ids][line] for line, number in found.items()}
            if any(places[number] != table.cells[ids][line] for line, number in found.items()):
                raise InputError(f"{table.path}: two people have the same number in {name}.")
            table.id_column = ids
            return places
    return {}


def name_subjects(data: Opened, tables: Sequence[ParticipantTable], ledger: Ledger) -> None:
    """Give CONN's people their ids, in place, or refuse tables that they could be mismatched to."""
    numbers = {n.person: int(n.person[7:]) for n, _ in data.scans if n.convention == "CONN"}
    if not numbers:
        return
    if places := next(filter(None, map(import_order, tables)), None):
        for person in sorted(person for person in numbers if numbers[person] not in places):
            reason = "has a scan, but no row in the participants table"
            ledger.add("left out", reason, code="no_row", participant_id=person)
        data.scans = [
            (replace(named, person=places[numbers[named.person]]), scan)
            for named, scan in data.scans
            if numbers[named.person] in places
        ]
        return
    data.by_place = not tables
    if not tables:
        return
    # With as many ids as subjects, numbered from 1, an import in order skipped nobody.
    last = max(numbers.values())
    listed = {unpadded(person) for table in tables for person in table.possible_ids()}
    if listed != {unpadded(str(number)) for number in range(1, last + 1)}:
        raise InputError(
            f"CONN numbers people in the order of their import ({listing(numbers, 3)}, up to "
            f"{last}), and the ids in {tables[0].name} are not 1 to {last}. Add a column "
            "conn_subject with each person's number in the CONN project."
        )
    reason = (
        f"CONN's subjects are matched to the ids 1 to {last}, which is right only if they were "
        "imported in that order; a column conn_subject settles it"
    )
    ledger.add("noted", reason, code="matched_in_order", caution=True)
