"""Which rows of a participants table are of the sessions in which each person was scanned."""

import re
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from mindprint.cohort.columns import bare_value, looks_numeric, plain_name, session_column
from mindprint.errors import InputError, listing
from mindprint.read.tables.participants import ParticipantTable
from mindprint.read.tables.values import BLANKS

_VISIT_NAME = re.compile(
    r"(redcap|scan|mri)?(ses|session|visit|timepoint|tp|wave|eventname|instance)"
    r"(id|no|nr|num|number|code|label|name)?"
)
Sessions = Mapping[str, Collection[str]]


def rows_of_the_scans(
    table: ParticipantTable, cells: pd.DataFrame, owners: pd.Series, sessions: Sessions
) -> tuple[str | None, np.ndarray]:
    """The column that names the scans' sessions, and the rows of each person's own."""
    scanned = sorted({session for own in sessions.values() for session in own})
    spelt_out = (name for name in cells if cells[name].iloc[0].startswith("ses-"))
    declared = session_column(cells) or next(spelt_out, None)
    likely = [name for name in cells if _VISIT_NAME.fullmatch(plain_name(name))]
    # Under any other name, a column of small numbers could be anything.
    worded = [name for name in cells if not any(map(looks_numeric, cells[name].head(9)))]
    others = [] if owners.is_unique else worded
    theirs = {person: {bare_value(s, "ses") for s in own} for person, own in sessions.items()}
    anyones = set().union(*theirs.values())
    for name in [declared] if declared else likely + others:
        filled = [cell for cell in cells[name].unique() if cell.lower() not in BLANKS]
        bare = {cell: bare_value(cell, "ses") for cell in filled}
        if anyones.isdisjoint(bare.values()):
            continue
        chosen = [
            cell not in bare or not theirs[person] or bare[cell] in theirs[person]
            for person, cell in zip(owners, cells[name], strict=True)
        ]
        if not all(chosen):
            reason = f"{table.name}: only rows whose {name} is a session of the person's scans"
            table.ledger.add("noted", f"{reason} are used", code="session_rows")
        return name, np.array(chosen)
    name = declared or next(iter(likely), None)
    if name and scanned and cells[name].any():
        found = (
            f"{table.name} has rows of {name} {listing(cells[name].unique(), 5)}, and the scans "
            f"are of session {listing(scanned, 5)}"
        )
        if declared:
            raise InputError(
                f"{found}. Choose another --session or, if these rows are meant for those scans, "
                f"rename the column {name}."
            )
        table.ledger.add("noted", found, code="other_session", caution=owners.is_unique)
    return None, np.ones(len(cells), dtype=bool)
