"""Events for a cohort, from one table or from a BIDS folder."""

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from mindprint.cohort import Cohort, Events
from mindprint.errors import InputError, listing
from mindprint.read.bids import RUN_KEYS, entities, same_value, walk
from mindprint.read.cells import plain, read_cells
from mindprint.read.event_rows import ONSETS, event_rows
from mindprint.read.files import Reading
from mindprint.read.ids import match_ids

Details = tuple[tuple[str, object], ...]
Timeline = tuple[tuple[float, float, str, str, Details], ...]
Timelines = dict[tuple[str, str], Timeline]
_FIELDS = ["onset", "duration", "state", "event"]


def read_events(path: Path, cohort: Cohort, *, state_column: str | None = None) -> Events:
    """Read a table shared by everyone, a table with a participant column, or a BIDS folder."""
    path, reading = Path(path), Reading()
    if path.is_dir():
        return _assemble(_from_folder(path, cohort, state_column, reading), path, reading)
    rows = _read_rows(path, state_column, reading)
    return _assemble(_from_rows(rows, path, cohort, reading), path, reading)


def events_from_table(
    table: pd.DataFrame, cohort: Cohort, *, state_column: str | None = None
) -> Events:
    """The same, from a table in memory. Messages count its rows from 1."""
    path, reading = Path("the events table"), Reading()
    cells = table.astype(object).map(lambda cell: "" if pd.isna(cell) else str(cell).strip())
    cells = cells.set_axis(range(1, len(cells) + 1)).rename(columns=str).astype(object)
    rows = event_rows(cells, path, state_column, reading.ledger)
    return _assemble(_from_rows(rows, path, cohort, reading), path, reading)


def _read_rows(path: Path, state_column: str | None, reading: Reading) -> pd.DataFrame:
    cells = read_cells(path, reading, "|".join(map(plain, ONSETS)))
    return event_rows(cells, path, state_column, reading.ledger)


def _runs(cohort: Cohort) -> list[tuple[str, str]]:
    pairs = zip(cohort.ids, cohort.parcellations[0].runs, strict=True)
    return [(person, run.name) for person, runs in pairs for run in runs]


def _timeline(rows: pd.DataFrame) -> Timeline:
    return _in_order(zip(*(rows[field] for field in (*_FIELDS, "details")), strict=True))


def _in_order(events: Iterable[tuple[float, float, str, str, Details]]) -> Timeline:
    return tuple(sorted(events, key=lambda event: event[:-1]))


def _fits(given: Mapping[str, str], run: str) -> bool:
    """Whether entities describe a run. A run without a number or session counts as the first."""
    own = entities(run + ".x")
    return all(
        value == run or same_value(value.removesuffix(".0"), own.get(key, "1"), key)
        for key, value in given.items()
        if value and key in RUN_KEYS and (key in own or key in ("run", "ses"))
    )


def _from_rows(rows: pd.DataFrame, path: Path, cohort: Cohort, reading: Reading) -> Timelines:
    listed = set(rows["participant_id"]) - {""}
    spelling = match_ids(cohort.ids, sorted(listed), path) if listed else {}
    for person in sorted(listed - set(spelling.values())):
        reading.ledger.add("left out", "has events, but no scan", participant_id=person)
    groups: dict[str, list[tuple[dict[str, str], Timeline]]] = {}
    for (person, ses, run), own in rows.groupby(["participant_id", "ses", "run"]):
        groups.setdefault(person, []).append(({"ses": ses, "run": run}, _timeline(own)))
    timelines, used = {}, set()
    for person, run in _runs(cohort):
        parts = groups.get("", []) + (groups[spelling[person]] if person in spelling else [])
        fitting = [(given, part) for given, part in parts if _fits(given, run)]
        used |= {(given["ses"], given["run"]) for given, _ in fitting}
        timelines[person, run] = _in_order(event for _, part in fitting for event in part)
    for ses, run in sorted(set(zip(rows["ses"], rows["run"], strict=True)) - used):
        reason = f"{path.name}: no scan is of session '{ses}', run '{run}'"
        reading.ledger.add("left out", reason)
    return timelines


def _from_folder(
    folder: Path, cohort: Cohort, state_column: str | None, reading: Reading
) -> Timelines:
    files = {p: entities(p.name) for p in walk(folder) if p.name.endswith("events.tsv")}
    tasks = {found["task"] for found in files.values() if "task" in found}
    scanned = {entities(Path(source).name).get("task", "") for source in cohort.sources} - {""}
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
    timelines: Timelines = {}
    read: dict[Path, Timeline] = {}
    for person, run in _runs(cohort):
        own = by_person[spelling[person]] if person in spelling else []
        near = own + by_person.get("", [])
        # The one file of a person with one unnamed run is theirs, whatever its session is called.
        fitting = own if not run and len(own) == 1 else [p for p in near if _fits(files[p], run)]
        if not run and len(own) > 1:
            fitting = own
        rank = {path: ("sub" in files[path], len(files[path])) for path in fitting}
        best = [path for path in fitting if rank[path] == max(rank.values())]
        for path in best:
            if path not in read:
                read[path] = _timeline(_read_rows(path, state_column, reading))
        if len({read[path] for path in best}) > 1:
            raise InputError(
                f"Several events files fit {person} {run}: {listing(p.name for p in best)}. Name "
                "the series' files with the same session and run as their events."
            )
        timelines[person, run] = read[best[0]] if best else ()
    return timelines


def _assemble(timelines: Timelines, path: Path, reading: Reading) -> Events:
    """Name the events, and write once what holds for everyone."""
    if not any(timelines.values()):
        people = listing(dict.fromkeys(person for person, _ in timelines), 3)
        raise InputError(f"{path} has no usable event for any scan ({people}). Check ids and runs.")
    details = _details(timelines)
    # People who saw the same events share them, whatever each of them answered.
    timelines = {key: tuple((*e[:-1], ()) for e in own) for key, own in timelines.items()}
    by_run: dict[str, set[Timeline]] = {}
    by_person: dict[str, set[Timeline]] = {}
    for (person, run), timeline in timelines.items():
        by_run.setdefault(run, set()).add(timeline)
        by_person.setdefault(person, set()).update([timeline] if timeline else [])
        if not timeline:
            reading.ledger.add("noted", "has no events", participant_id=person, run=run or None)
    if len(set(timelines.values())) == 1:
        timelines = {("", ""): timeline}
    elif all(len(own) == 1 for own in by_run.values()):
        timelines = {("", run): own.pop() for run, own in by_run.items()}
    table = pd.DataFrame(
        [(*event[:-1], *key) for key, timeline in timelines.items() for event in timeline],
        columns=[*_FIELDS, "participant_id", "run"],
    )
    usual = {s.casefold(): s for s, _ in reversed(Counter(table["state"]).most_common())}
    table["state"] = table["state"].map(lambda state: usual[state.casefold()])
    names_stimuli = True
    if (table["event"] == "").any() or table.groupby("event")["state"].nunique().max() > 1:
        if (table["event"] != "").any():
            reason = "the stimulus column has gaps or mixes states; events are numbered in time"
            reading.ledger.add("noted", f"{path.name}: {reason}")
        ordinal = table.groupby(["participant_id", "run", "state"]).cumcount() + 1
        table["event"] = table["state"] + "_" + ordinal.astype(str).str.zfill(2)
        orders = table.groupby(["run", "participant_id"])["state"].agg(tuple)
        names_stimuli = orders.groupby("run").nunique().max() == 1
        if (table["participant_id"] != "").any():
            reason = "events are numbered in each person's own order; add a stim_file column"
            reading.ledger.add("noted", f"{path.name}: {reason} if people share stimuli")
        if any(len(own) > 1 for own in by_person.values()):
            table["event"] = (table["run"] + "_" + table["event"]).str.lstrip("_")
    return Events(table, reading.ledger, reading.sources, bool(names_stimuli), details)


def _details(timelines: Timelines) -> pd.DataFrame:
    cells = {
        (person, run, onset, state.casefold()): dict(details)
        for (person, run), timeline in timelines.items()
        for onset, _, state, _, details in timeline
    }
    return pd.DataFrame(list(cells.values()), index=pd.MultiIndex.from_tuples(cells))
