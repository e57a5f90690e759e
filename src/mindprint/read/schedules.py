"""From each run's own list of events to one table, in which every event has a name."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from mindprint.cohort import Events, Ledger
from mindprint.errors import InputError, listing
from mindprint.read.files import Reading


class Event(NamedTuple):
    """`event` names the stimulus, or is "". `details` are its row's other (column, value) pairs."""

    onset: float
    duration: float
    state: str
    event: str
    details: tuple[tuple[str, object], ...] = ()


# A run's events in order; and those of each person's each run.
Schedule = tuple[Event, ...]
Schedules = dict[tuple[str, str], Schedule]


def events_in(rows: pd.DataFrame) -> list[Event]:
    return list(map(Event, *(rows[field] for field in Event._fields)))


def as_schedule(events: Iterable[Event]) -> Schedule:
    return tuple(sorted(events, key=lambda event: event[:-1]))


def assemble(schedules: Schedules, path: Path, reading: Reading) -> Events:
    """Name the events, and write once what holds for everyone."""
    ledger = reading.ledger
    if not any(schedules.values()):
        people = listing(dict.fromkeys(person for person, _ in schedules), 3)
        raise InputError(f"{path} has no usable event for any scan ({people}). Check ids and runs.")
    for (person, run), schedule in schedules.items():
        if not schedule:
            reason = "has no events"
            ledger.add("noted", reason, code="no_events", participant_id=person, run=run or None)
    # People who saw the same events share them, whatever each of them answered.
    seen = {key: tuple(Event(*event[:-1]) for event in own) for key, own in schedules.items()}
    table = pd.DataFrame(
        [(*event[:-1], *key) for key, own in _written_once(seen).items() for event in own],
        columns=[*Event._fields[:-1], "participant_id", "run"],
    )
    usual = {s.casefold(): s for s, _ in reversed(Counter(table["state"]).most_common())}
    table["state"] = table["state"].map(lambda state: usual[state.casefold()])
    names_stimuli = True
    if (table["event"] == "").any() or table.groupby("event")["state"].nunique().max() > 1:
        table["event"] = _numbered(table, _runs_differ(seen), path, ledger)
        orders = table.groupby(["run", "participant_id"])["state"].agg(tuple)
        names_stimuli = bool(orders.groupby("run").nunique().max() == 1)
    return Events(table, ledger, reading.sources, names_stimuli, _details(schedules))


def _written_once(schedules: Schedules) -> Schedules:
    """With "" for the person where everyone had the same, and for the run where every run did."""
    by_run = {run: own for (_, run), own in schedules.items()}
    if any(own != by_run[run] for (_, run), own in schedules.items()):
        return schedules
    if len(distinct := set(by_run.values())) == 1:
        return {("", ""): distinct.pop()}
    return {("", run): own for run, own in by_run.items()}


def _runs_differ(schedules: Schedules) -> bool:
    """Whether anyone had other events in one run than in another."""
    first: dict[str, Schedule] = {}
    return any(
        first.setdefault(person, own) != own for (person, _), own in schedules.items() if own
    )


def _numbered(table: pd.DataFrame, runs_differ: bool, path: Path, ledger: Ledger) -> pd.Series:
    """Names that count each state's events in time, where the table's own names will not do."""
    if (table["event"] != "").any():
        reason = "the stimulus column has gaps or mixes states; events are numbered in time"
        ledger.add("noted", f"{path.name}: {reason}", code="events_numbered")
    if (table["participant_id"] != "").any():
        reason = (
            f"{path.name}: events are numbered in each person's own order; add a stim_file column "
            "if people share stimuli"
        )
        ledger.add("noted", reason, code="events_numbered")
    ordinal = table.groupby(["participant_id", "run", "state"]).cumcount() + 1
    names = table["state"] + "_" + ordinal.astype(str).str.zfill(2)
    return (table["run"] + "_" + names).str.lstrip("_") if runs_differ else names


def _details(schedules: Schedules) -> pd.DataFrame:
    cells = {
        (person, run, event.onset, event.state.casefold()): dict(event.details)
        for (person, run), schedule in schedules.items()
        for event in schedule
    }
    return pd.DataFrame(list(cells.values()), index=pd.MultiIndex.from_tuples(cells))
