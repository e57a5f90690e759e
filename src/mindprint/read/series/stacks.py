"""Whose each scan in a stack is, and whether several stacks are parcellations or sites."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path

import pandas as pd

from mindprint.cohort import Ledger
from mindprint.errors import InputError, listing
from mindprint.read.ids import unpadded
from mindprint.read.series.conn_subjects import import_order
from mindprint.read.series.naming import Named
from mindprint.read.series.opening import Opened
from mindprint.read.series.orientation import network_likeness
from mindprint.read.series.stored import StackedScans, StoredScan
from mindprint.read.tables.participants import ParticipantTable

POOLING_HINT = (
    "If they are sites, give each its own --participants table, in the same order and with ids of "
    "its own. If they are the same people, give the one table once for each."
)


@dataclass(eq=False)
class _Placed:
    """A stack, with the table whose rows are in its order, if it needs one, and its ids."""

    data: Opened
    named: Named
    stack: StackedScans
    table: ParticipantTable | None = None
    prefix: str = ""

    @property
    def ids(self) -> list[str]:
        if self.stack.people:
            return list(self.stack.people)
        if self.table is None:
            return [str(number + 1) for number in range(len(self.stack.splits[0]))]
        return list(dict.fromkeys(self.table.listed_ids()))


def split_stacks(
    opened: list[Opened], tables: Sequence[ParticipantTable], ledger: Ledger
) -> list[Opened]:
    """Each DATA with its stacks split into people; or, if the stacks are sites, all as one DATA."""
    stacks = [_Placed(data, named, stack) for data in opened for named, stack in data.stacks]
    unnamed = [placed for placed in stacks if not placed.stack.people]
    own_tables = _own_tables(unnamed, tables) if len(unnamed) > 1 else None
    # Two sites' tables can be alike, so only one table, given for each, says "the same people".
    is_one_table = len({table.path.resolve() for table in own_tables or ()}) == 1
    for position, placed in enumerate(unnamed):
        placed.table = own_tables[position] if own_tables else _order_of(placed.stack, tables)
        placed.data.borrows_order = len(unnamed) > 1 and not is_one_table
        placed.data.by_place = not (placed.table and placed.table.own_id_column)
    bound = [placed.table for placed in unnamed if placed.table]
    nameless = next((table for table in bound if not table.own_id_column), None)
    if nameless and len(set(bound)) < len(tables):
        raise InputError(
            f"{nameless.name} gives the order of a stack's scans, but has no ids to find in the "
            "other tables. Give a table with ids first, or name its column with --id-column."
        )
    pairs = list(combinations(stacks, 2))
    if pairs and all(data.stacks for data in opened) and all(_are_sites(*pair) for pair in pairs):
        return [_pooled(stacks, ledger)]
    for data in opened:
        if len(data.stacks) > 1:
            names = listing((named.path.relative_to(data.path) for named, _ in data.stacks), 4)
            raise InputError(
                f"{data.path} holds several stacks of scans: {names}. If they are sites, keep each "
                "in a folder with its table, and give every table with --participants. Otherwise "
                "give each stack as a DATA of its own, or choose one with --select."
            )
    for placed in stacks:
        _split(placed, placed.data, ledger)
    return opened


def _order_of(stack: StackedScans, tables: Sequence[ParticipantTable]) -> ParticipantTable | None:
    """A bare list with an id for each scan has no other use. Without one, the first table."""
    shapes = {(len(split), 1) for split in stack.splits}
    lists = [table for table in tables if table.cells.shape in shapes and table.own_id_column]
    return next(iter([*lists, *tables]), None)


def _own_tables(
    stacks: Sequence[_Placed], tables: Sequence[ParticipantTable]
) -> list[ParticipantTable] | None:
    """A table for each stack: the one in its folder, or named like it, or given in its place."""
    for marks in (_folder, _words, _words_with_folder):
        own = [marks(placed.named.path) for placed in stacks]
        telling = [mine.difference(*own[:i], *own[i + 1 :]) for i, mine in enumerate(own)]
        found = [[table for table in tables if marks(table.path) & mine] for mine in telling]
        if all(found) and len({id(near[0]) for near in found}) == len(stacks):
            return [near[0] for near in found]
    first = list(tables[: len(stacks)])
    if len(first) < len(stacks) or any(len(placed.data.stacks) > 1 for placed in stacks):
        return None
    # Tables with other columns for the same ids are to be joined, and need not be in any order.
    are_alike = all(
        list(one.cells) == list(other.cells) or not {*one.listed_ids()} & {*other.listed_ids()}
        for one, other in combinations(first, 2)
    )
    return first if are_alike else None


def _folder(path: Path) -> set[str]:
    return {str(path.resolve().parent)}


def _words(path: Path) -> set[str]:
    return set(re.split(r"[\W_]+", path.stem.casefold()))


def _words_with_folder(path: Path) -> set[str]:
    return _words(path) | _words(path.resolve().parent)


def _share_ids(one: _Placed, other: _Placed) -> bool:
    return not set(map(unpadded, one.ids)).isdisjoint(map(unpadded, other.ids))


def _by_id(table: ParticipantTable) -> pd.DataFrame:
    cells = table.cells.set_axis(list(map(unpadded, table.listed_ids())))
    return cells[~cells.index.duplicated()].drop(columns=table.own_id_column or [])


def _are_sites(one: _Placed, other: _Placed) -> bool:
    """Whether two stacks hold different people: by their ids, or by what their tables say."""
    if not _share_ids(one, other):
        return True
    if one.table is None or other.table is None or one.table is other.table:
        return False
    ours, theirs = _by_id(one.table).align(_by_id(other.table), join="inner")
    by_place = one.data.by_place or other.data.by_place
    return not ours.equals(theirs) or (by_place and len(one.ids) != len(other.ids))


def _pooled(stacks: Sequence[_Placed], ledger: Ledger) -> Opened:
    paths = [placed.named.path.resolve() for placed in stacks]
    choices = ([path.parent.name for path in paths], [path.stem for path in paths])
    sites = next((names for names in choices if len(set(names)) == len(names)), None)
    sites = sites or [f"site{number + 1}" for number in range(len(paths))]
    ids_recur = any(_share_ids(*pair) for pair in combinations(stacks, 2))
    first = stacks[0].data
    pool = Opened(first.name if len(first.stacks) > 1 else "pooled", first.path, first.files)
    for placed, site in zip(stacks, sites, strict=True):
        placed.prefix = f"{site}-" if ids_recur else ""
        _split(placed, pool, ledger)
        pool.sites |= {placed.prefix + person: site for person in placed.ids}
    reason = f"the stacks hold different people, and are pooled as the sites {listing(sites)}"
    ledger.add("noted", reason, code="sites_pooled")
    return pool


def _likeliest(splits: list[list[list[StoredScan]]]) -> list[list[StoredScan]]:
    """With as many regions as people, only the right cut of an array shows shared networks."""
    if len(splits) == 1:
        return splits[0]
    likeness = [network_likeness([scan for own in split for scan in own]) for split in splits]
    return splits[likeness.index(max(likeness)) if max(likeness) > 2 * likeness[0] else 0]


def _split(placed: _Placed, into: Opened, ledger: Ledger) -> None:
    path = placed.named.path
    table = placed.table
    ids = placed.ids
    if table and path.name.startswith("resultsROI_Condition") and (places := import_order(table)):
        count = len(placed.stack.splits[0])
        ids = [places.get(number, f"Subject{number:03} of CONN") for number in range(1, count + 1)]
    fitting = [split for split in placed.stack.splits if len(split) == len(ids)]
    if not fitting or len(set(ids)) < len(ids) or not all(ids):
        sizes = " or ".join(dict.fromkeys(str(len(split)) for split in placed.stack.splits))
        raise InputError(
            f"{path} holds {sizes} scans, but {table.name if table else 'it'} lists {len(ids)} "
            f"people, with {len(set(ids) - {''})} distinct ids. A stack needs one id per scan, in "
            "the same order: give such a list as the first --participants."
        )
    if table:
        table.row_ids = [placed.prefix + person for person in table.listed_ids()]
    if not placed.stack.people:
        order = f"the rows of {table.name}" if table else "numbers from 1"
        reason = f"{path.name} names nobody: its scans are matched in order to {order}"
        ledger.add("noted", reason, code="matched_in_order", caution=table is not None)
    for person, scans in zip(ids, _likeliest(fitting), strict=True):
        into.add(replace(placed.named, person=placed.prefix + person), scans)
        if not scans:
            reason = f"an empty cell in {path.name}"
            ledger.add("left out", reason, code="no_scan", participant_id=person)
