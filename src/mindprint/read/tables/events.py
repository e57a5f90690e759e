"""One table of events, checked and given standard column names."""

import re
from pathlib import Path

import pandas as pd

from mindprint.cohort import Ledger
from mindprint.cohort.columns import as_labels, find_column, plain_name, session_column
from mindprint.errors import InputError, choose, listing
from mindprint.read.ids import PERSON_HEADING
from mindprint.read.tables.values import interpret

ONSETS = ("onset", "onset_s", "onset_sec", "onset_seconds", "onsets", "start", "start_s")
_DURATIONS = ("duration", "duration_s", "duration_sec", "duration_seconds", "durations")
_STATES = ("trial_type", "state", "condition", "stim_type", "event_type")
_STIMULI = ("event", "event_id", "clip", "stim_file", "stimulus")


def event_rows(
    cells: pd.DataFrame, path: Path, state_column: str | None, ledger: Ledger
) -> pd.DataFrame:
    """Columns onset, duration, state, event, participant_id, ses and run; "" where not given.

    `details` holds each row's other cells, as (column, value) pairs.
    """
    onset = find_column(cells, *ONSETS)
    duration = find_column(cells, *_DURATIONS)
    if onset is None or duration is None:
        raise InputError(
            f"{path} has the columns {listing(cells.columns)}. An events table needs onset and "
            "duration, in seconds, and a column of states such as trial_type."
        )
    if state_column:
        state = choose(f"column in {path.name} called", state_column, cells.columns)
    else:
        state = _column_of_states(cells.drop(columns=[onset, duration]), path, ledger)
    others = cells.drop(columns=[state])
    people = (name for name in others if re.fullmatch(PERSON_HEADING, plain_name(name)))
    optional = {
        "event": find_column(others, *_STIMULI),
        "participant_id": next(people, None),
        "ses": session_column(others),
        "run": find_column(others, "run", "run_id"),
    }
    texts = [column for column in optional.values() if column]
    typed = interpret(cells, path, ledger, as_text=texts)
    table = typed.table
    rows = pd.DataFrame(
        {
            "onset": typed.numbers(onset),
            "duration": typed.numbers(duration),
            "state": as_labels(table[state]),
            **{key: table[column].fillna("") if column else "" for key, column in optional.items()},
        },
        index=table.index,
    )
    for line in rows.index[rows["duration"] < 0]:
        raise InputError(f"{path}, line {line}: the duration is negative. Give it in seconds.")
    unusable = rows[["onset", "state"]].isna().any(axis=1)
    repeated = rows.duplicated() & ~unusable
    untimed = rows["duration"].isna() & ~unusable
    for marked, fault in ((unusable, "have no onset or state"), (repeated, "repeat another")):
        if marked.any():
            reason = f"{path.name}: the events on lines {listing(rows.index[marked])} {fault}"
            ledger.add("left out", reason, code="unusable_event")
    if untimed.any():
        reason = f"{path.name}: no duration on lines {listing(rows.index[untimed])}; taken as 0 s"
        ledger.add("filled in", reason, code="no_duration")
    read = [onset, duration, *(optional[key] for key in ("participant_id", "ses", "run"))]
    rows["details"] = [
        tuple((name, value) for name, value in cells.items() if pd.notna(value))
        for cells in table.drop(columns=[state, *filter(None, read)]).to_dict("index").values()
    ]
    return rows[~(unusable | repeated)].fillna({"duration": 0.0})


def _column_of_states(cells: pd.DataFrame, path: Path, ledger: Ledger) -> str:
    """By its name, or as the only column beside the times."""
    if found := find_column(cells, *_STATES):
        return found
    if cells.shape[1] != 1 or cells.iloc[:, 0].is_unique:
        raise InputError(
            f"{path} has no trial_type column. Name the column of states with --state-column, "
            f"from: {listing(cells.columns)}."
        )
    reason = f"{path.name}: the states are taken from column {cells.columns[0]}"
    ledger.add("noted", reason, code="state_column")
    return str(cells.columns[0])
