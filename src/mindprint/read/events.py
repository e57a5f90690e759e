"""Events for a cohort, from one table, a BIDS folder, or FSL's three-column files."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from mindprint.cohort import Cohort, Events
from mindprint.cohort.columns import plain_name
from mindprint.errors import InputError, listing
from mindprint.read.bids import RUN_KEYS, entities, inherited, run_name, same_value, walk
from mindprint.read.files import Reading
from mindprint.read.ids import match_ids, unpadded
from mindprint.read.schedules import Event, Schedule, Schedules, as_schedule, assemble, events_in
from mindprint.read.series.naming import name_files
from mindprint.read.tables.cells import as_cells, read_cells
from mindprint.read.tables.events import ONSETS, event_rows
from mindprint.read.tables.three_columns import has_three_columns, three_column_rows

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
        return assemble(schedules, path, reading)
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
    return assemble(_from_rows(rows, path, cohort, reading), path, reading)


def events_from_table(
    table: pd.DataFrame, cohort: Cohort, *, state_column: str | None = None
) -> Events:
    """The same, from a table in memory. Messages count its rows from 1."""
    path = Path("the events table")
    reading = Reading()
    rows = event_rows(as_cells(table), path, state_column, reading.ledger)
    return assemble(_from_rows(rows, path, cohort, reading), path, reading)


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
    groups: dict[str, dict[tuple, list[Event]]] = {}
    places = rows[["participant_id", *keys]].to_numpy().tolist()
    for (owner, *values), event in zip(places, events_in(rows), strict=True):
        groups.setdefault(owner, {}).setdefault(tuple(values), []).append(event)
    schedules = {}
    unused = {values for own in groups.values() for values in own}
    for person, run in _runs(cohort):
        events: list[Event] = []
        for owner in dict.fromkeys(["", spelling.get(person, "")]):
            for values, part in groups.get(owner, {}).items():
                if _fits(dict(zip(keys, values, strict=True)), run):
                    events += part
                    unused.discard(values)
        schedules[person, run] = as_schedule(events)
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
                read[path] = as_schedule(events_in(_read_rows(path, state_column, reading)))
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
