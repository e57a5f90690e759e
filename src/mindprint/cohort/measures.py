"""Tables of other measures per person, in memory."""

import numpy as np
import pandas as pd

from mindprint.cohort.ledger import Ledger
from mindprint.errors import InputError, listing

# Two people do not share this many different values by chance.
_TELLING_VALUES = 10


def by_id(table: pd.DataFrame) -> pd.DataFrame:
    """Indexed by the column `participant_id`, or else by its own index, as text."""
    if "participant_id" in table:
        table = table.set_index("participant_id")
    return table.set_axis(pd.Index(table.index.astype(str), name="participant_id"))


def is_by_visit(table: pd.DataFrame) -> bool:
    """Whether it is indexed by id and session, and so has a row per visit."""
    return table.index.nlevels > 1


def measures_of(table: pd.DataFrame, ids: pd.Index, name: str, ledger: Ledger) -> pd.DataFrame:
    """The rows of these people, by id. A table that names nobody is in their order."""
    table = pd.DataFrame(table).rename(columns=str)
    if "participant_id" not in table and table.index.equals(pd.RangeIndex(len(table))):
        if len(table) != len(ids):
            raise InputError(
                f"The table {name} has {len(table)} rows for {len(ids)} people. Give it a "
                "participant_id column."
            )
        table = table.set_axis(ids)
    table = by_id(table)
    for what, labels in (("people", table.index), ("columns", table.columns)):
        if not labels.is_unique:
            repeated = listing(labels[labels.duplicated()].unique())
            raise InputError(f"The table {name} repeats the {what} {repeated}. Keep one of each.")
    if not table.index.isin(ids).any():
        raise InputError(
            f"No id in the table {name} ({listing(table.index, 3)}) is a participant's "
            f"({listing(ids, 3)})."
        )
    for person in table.index.difference(ids):
        note_stranger(person, ledger)
    table = table[table.index.isin(ids)].infer_objects()
    numeric = table.select_dtypes(["number", "bool", "boolean"]).astype(float)
    if count := int(np.isinf(numeric).sum().sum()):
        ledger.add("left out", f"{name}: {count} infinite values", code="missing_code")
    others = table.drop(columns=list(numeric))
    return pd.concat([numeric.mask(np.isinf(numeric)), others], axis=1)[list(table)].copy()


def note_stranger(listed: str, ledger: Ledger) -> None:
    reason = "in a table of measures, but not among the participants"
    ledger.add("left out", reason, code="not_a_participant", participant_id=listed)


def repeated_rows(table: pd.DataFrame) -> list[tuple[int, int]]:
    """The positions of rows that are one person's under two ids."""
    first_of: dict[bytes, int] = {}
    pairs = []
    for position, row in enumerate(np.nan_to_num(table.select_dtypes("number").to_numpy(float))):
        first = first_of.setdefault(row.tobytes(), position)
        if first != position and len(np.unique(row)) >= _TELLING_VALUES:
            pairs.append((first, position))
    return pairs
