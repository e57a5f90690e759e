"""Events for a cohort, from one table, a BIDS folder, or FSL's three-column files."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from mindprint.cohort import Cohort, Events
from mindprint.cohort.columns import plain_name
from mindprint.errors import InputError, listing
from mindprint.read.bids import RUN_KEYS, entities, inherited, run_name, same_value, walk
from mindprint.read.files import Reading
from mindprint.read.ids import match_ids, unpadded
from mindprint.read.series.naming import name_files
from mindprint.read.tables.cells import as_cells, read_cells
from mindprint.read.tables.events import ONSETS, event_rows
from mindprint.read.tables.three_columns import has_three_columns, three_column_rows

# An event's _FIELDS, and its row's other cells as (column, value) pairs.
Event = tuple[float, float, str, str, tuple[tuple[str, object], ...]]
# A run's events in order; and those of each person's each run.
Schedule = tuple[Event, ...]
Schedules = dict[tuple[str, str], Schedule]
_FIELDS = ["onset", "duration", "state", "event"]
# Events in these folders of a BIDS data set are on another clock than the scans'.
_OTHER_DATATYPES = {
    *("anat", "beh", "dwi", "eeg", "emg", "fmap", "ieeg", "meg"),
    *("motion", "mrs", "nirs", "perf", "pet"),
}


def read_events(path: Path, cohort: Cohort, *, state_column: str | None = None) -> Events:
    """Read a table, a BIDS folder, or a folder of three-column files."""
    path = Path(path)
    reading = Reading()
    root = path if path.is_dir() else path.parent
    files = walk(path) if path.is_dir() else [path]
    tables = [file for file in files if file.name.endswith("events.tsv")]
    if path.is_dir() and tables:
        schedules = _from_folder(path, tables, cohort, state_column, reading)
        return _assemble(schedules, path, reading)
    if three_columns := list(filter(has_three_columns, files)):
        for other in sorted(set(files) - set(three_columns)):
            if other.suffix == ".txt":
                reason = f"{other.name} is not a three-column file of events"
                reading.ledger.add("left out", reason, code="other_file")
        rows = three_column_rows(three_columns, root, list(cohort.ids), _tasks(cohort), reading)
    elif path.is_dir():
        raise InputError(f"{path} has no *_events.tsv files, and no three-column files of FSL's.")
    else:
        rows = _read_rows(path, state_column, reading)
    return _assemble(_from_rows(rows, path, cohort, reading), path, reading)


def events_from_table(
    table: pd.DataFrame, cohort: Cohort, *, state_column: str | None = None
) -> Events:
    """The same, from a table in memory. Messages count its rows from 1."""
    path = Path("the events table")
    reading = Reading()
    rows = event_rows(as_cells(table), path, state_column, reading.ledger)
    return _assemble(_from_rows(rows, path, cohort, reading), path, reading)


def _tasks(cohort: Cohort) -> set[str]:
    """The tasks that the scans' names give."""
    names = name_files([Path(Path(source).name) for source in cohort.sources], Path())
    return {scan.entities["task"] for scan in names if "task" in scan.entities}


def _read_rows(path: Path, state_column: str | None, reading: Reading) -> pd.DataFrame:
    cells = read_cells(path, reading, "|".join(map(plain_name, ONSETS)))
    return event_rows(cells, path, state_column, reading.ledger)


def _runs(cohort: Cohort) -> list[tuple[str, str]]:
    pairs = zip(cohort.ids, cohort.parcellations[0].runs, strict=True)
    return [(person, run.name) for person, runs in pairs for run in runs]


def _schedule(rows: pd.DataFrame) -> Schedule:
    return _in_order(zip(*(rows[field] for field in (*_FIELDS, "details")), strict=True))


def _in_order(events: Iterable[Event]) -> Schedule:
    return tuple(sorted(events, key=lambda event: event[:-1]))


def _fits(given: Mapping[str, str], run: str) -> bool:
    """Whether entities describe a run. A run without a number or session counts as the first."""
    own = entities(run + ".x")
    return all(
        value == run or same_value(value, own.get(key, "1"), key)
        for key, value in given.items()
        if value and key in RUN_KEYS and (key in own or key in ("run", "ses"))
    )


def _from_rows(rows: pd.DataFrame, path: Path, cohort: Cohort, reading: Reading) -> Schedules:
    listed = set(rows["participant_id"]) - {""}
    spelling = match_ids(cohort.ids, sorted(listed), path) if listed else {}
    # Those whom a filter took out have scans, and a ledger row of their own.
    noted = {unpadded(one.participant_id) for one in cohort.ledger.entries if one.participant_id}
    for person in sorted(listed - set(spelling.values())):
        if unpadded(person) in noted:
            continue
        reason = "has events, but no scan"
        reading.ledger.add("left out", reason, code="no_scan", participant_id=person)
    keys = [key for key in RUN_KEYS if key in rows]
    groups: dict[str, dict[tuple, Schedule]] = {}
    for (owner, *values), own in rows.groupby(["participant_id", *keys]):
        groups.setdefault(str(owner), {})[tuple(values)] = _schedule(own)
    schedules = {}
    unused = {values for own in groups.values() for values in own}
    for person, run in _runs(cohort):
        events: list[Event] = []
        for owner in dict.fromkeys(["", spelling.get(person, "")]):
            for values, part in groups.get(owner, {}).items():
                if _fits(dict(zip(keys, values, strict=True)), run):
                    events += part
                    unused.discard(values)
        schedules[person, run] = _in_order(events)
    for values in sorted(unused):
        named = run_name({key: value for key, value in zip(keys, values, strict=True) if value})
        if named:
            reading.ledger.add("left out", f"{path.name}: no scan is of {named}", code="no_scan")
    return schedules


def _from_folder(
    folder: Path, paths: Sequence[Path], cohort: Cohort, state_column: str | None, reading: Reading
) -> Schedules:
    paths = [p for p in paths if _OTHER_DATATYPES.isdisjoint(p.relative_to(folder).parts)]
    raw = [path for path in paths if "derivatives" not in path.relative_to(folder).parts]
    files = {
        path: inherited(path.relative_to(folder).parts) | entities(path.name)
        for path in raw or paths
    }
    tasks = {found["task"] for found in files.values() if "task" in found}
    scanned = _tasks(cohort)
    chosen = tasks & scanned if scanned else tasks
    if not files or len(chosen) > 1 or (tasks and not chosen):
        raise InputError(
            f"{folder} has *_events.tsv files for {listing(sorted(tasks)) or 'no task'}, and the "
            f"scans' names give {listing(sorted(scanned)) or 'no task'}. Give the events table "
            "itself, or a folder with the events of the scans' task."
        )
    by_person: dict[str, list[Path]] = {}
    for path, found in files.items():
        if "task" not in found or found["task"] in chosen:
            by_person.setdefault(found.get("sub", ""), []).append(path)
    spelling = match_ids(cohort.ids, filter(None, by_person), folder)
    schedules: Schedules = {}
    read: dict[Path, Schedule] = {}
    for person, run in _runs(cohort):
        own = by_person[spelling[person]] if person in spelling else []
        near = own + by_person.get("", [])
        # A person's files are those of their one unnamed run, whatever their session is called.
        fitting = own if own and not run else [p for p in near if _fits(files[p], run)]
        rank = {path: _precedence(path.relative_to(folder), files[path], run) for path in fitting}
        best = [path for path in fitting if rank[path] == max(rank.values())]
        for path in best:
            if path not in read:
                read[path] = _schedule(_read_rows(path, state_column, reading))
        if len({read[path] for path in best}) > 1:
            raise InputError(
                f"Several events files fit {person} {run}: {listing(p.name for p in best)}. Name "
                "the series' files with the same session and run as their events."
            )
        schedules[person, run] = read[best[0]] if best else ()
    return schedules


def _precedence(path: Path, found: Mapping[str, str], run: str) -> tuple[int, ...]:
    """As BIDS inherits: a file without entities that the run lacks, and then the lowest one.

    A person's own file comes before all that, since a series' name may have lost an entity.
    """
    foreign = found.keys() & set(RUN_KEYS) - {"ses", "run", *entities(run + ".x")}
    folders = path.parent.parts
    is_in_place = all(name == "func" or inherited([name]) for name in folders)
    return "sub" in found, not foreign, len(folders) if is_in_place else 0, len(found)


def _assemble(schedules: Schedules, path: Path, reading: Reading) -> Events:
    """Name the events, and write once what holds for everyone."""
    if not any(schedules.values()):
        people = listing(dict.fromkeys(person for person, _ in schedules), 3)
        raise InputError(f"{path} has no usable event for any scan ({people}). Check ids and runs.")
    details = _details(schedules)
    # People who saw the same events share them, whatever each of them answered.
    schedules = {key: tuple((*e[:-1], ()) for e in own) for key, own in schedules.items()}
    by_run: dict[str, set[Schedule]] = {}
    by_person: dict[str, set[Schedule]] = {}
    for (person, run), schedule in schedules.items():
        by_run.setdefault(run, set()).add(schedule)
        by_person.setdefault(person, set()).update([schedule] if schedule else [])
        if not schedule:
            about: dict[str, Any] = {"participant_id": person, "run": run or None}
            reading.ledger.add("noted", "has no events", code="no_events", **about)
    if len(set(schedules.values())) == 1:
        schedules = {("", ""): schedule}
    elif all(len(own) == 1 for own in by_run.values()):
        schedules = {("", run): own.pop() for run, own in by_run.items()}
    table = pd.DataFrame(
        [(*event[:-1], *key) for key, schedule in schedules.items() for event in schedule],
        columns=[*_FIELDS, "participant_id", "run"],
    )
    usual = {s.casefold(): s for s, _ in reversed(Counter(table["state"]).most_common())}
    table["state"] = table["state"].map(lambda state: usual[state.casefold()])
    names_stimuli = True
    if (table["event"] == "").any() or table.groupby("event")["state"].nunique().max() > 1:
        if (table["event"] != "").any():
            reason = "the stimulus column has gaps or mixes states; events are numbered in time"
            reading.ledger.add("noted", f"{path.name}: {reason}", code="events_numbered")
        ordinal = table.groupby(["participant_id", "run", "state"]).cumcount() + 1
        table["event"] = table["state"] + "_" + ordinal.astype(str).str.zfill(2)
        orders = table.groupby(["run", "participant_id"])["state"].agg(tuple)
        names_stimuli = orders.groupby("run").nunique().max() == 1
        if (table["participant_id"] != "").any():
            reason = "events are numbered in each person's own order; add a stim_file column"
            reason = f"{path.name}: {reason} if people share stimuli"
            reading.ledger.add("noted", reason, code="events_numbered")
        if any(len(own) > 1 for own in by_person.values()):
            table["event"] = (table["run"] + "_" + table["event"]).str.lstrip("_")
    return Events(table, reading.ledger, reading.sources, bool(names_stimuli), details)


def _details(schedules: Schedules) -> pd.DataFrame:
    cells = {
        (person, run, onset, state.casefold()): dict(details)
        for (person, run), schedule in schedules.items()
        for onset, _, state, _, details in schedule
    }
    return pd.DataFrame(list(cells.values()), index=pd.MultiIndex.from_tuples(cells))
