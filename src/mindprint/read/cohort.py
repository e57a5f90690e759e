"""From the folders and tables that a user has to a Cohort."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from typing import Literal, TypeAlias, cast, get_args

import numpy as np
import pandas as pd

from mindprint.cohort import Cohort, Ledger, Parcellation
from mindprint.cohort.columns import find_column
from mindprint.cohort.rows import one_row_each
from mindprint.errors import InputError, choose, listing
from mindprint.read.bids import split_name
from mindprint.read.files import Reading
from mindprint.read.ids import match_ids
from mindprint.read.series.conn_subjects import name_subjects
from mindprint.read.series.content import InputKind
from mindprint.read.series.discovery import Wanted
from mindprint.read.series.opening import Opened, open_data
from mindprint.read.series.scans import Scans, read_scans
from mindprint.read.series.stacks import POOLING_HINT, split_stacks
from mindprint.read.sources import Scanned, in_any_task, only_measured
from mindprint.read.tables.joining import match_tables
from mindprint.read.tables.measures import join_measures, open_measures
from mindprint.read.tables.participants import ParticipantTable, open_tables

Paths: TypeAlias = str | Path | Sequence[str | Path]


def load(
    data: Paths = (),
    participants: Paths = (),
    *,
    tables: Paths = (),
    atlas: str | None = None,
    task: str | None = None,
    session: str | None = None,
    select: str | None = None,
    names: str | None = None,
    input: InputKind = "auto",
    variable: str | None = None,
    triangle: Literal["upper", "lower"] | None = None,
    id_column: str | None = None,
    region_counts: Sequence[int] = (),
) -> Cohort:
    """Read a cohort's scans, and join its participants tables to them by id.

    Parameters
    ----------
    data : path or list of paths
        Each is a folder or a stacked file, and holds one parcellation of the same people. Stacks
        of different people are pooled as sites.
    participants : path or list of paths
        Tables with a row per person, or per visit.
    tables : path or list of paths
        Other measures per person, for `predict` and `apply`, with or without `data`. Each file, or
        folder of files, is one source.
    atlas, task, session : str, optional
        Which to read, where there are several. ``atlas="a,b"`` takes two from one folder, and
        ``task="a,b"`` makes each task a source.
    select : str, optional
        Text or wildcards that a file's path must hold.
    names : str, optional
        How the files are named, where that is misread, as in ``"{participant}_{task}_*"``.
    input : {"auto", "series", "region-by-time", "r", "z", "z-statistic"}
        What the arrays hold, where the files do not show it.
    variable : str, optional
        The array to read from MAT or npz files that hold several.
    triangle : {"upper", "lower"}, optional
        The order of a row of edges without a header: that triangle, row by row.
    id_column : str, optional
        The tables' column of ids, where that is in doubt.
    region_counts : list of int, optional
        The numbers of regions that a saved model expects, which show a few scans' orientation.

    Returns
    -------
    Cohort
        The people who have a source (a task's scans in every parcellation, or a row of measures)
        and a row in one of any participants tables. Their
        ids are spelt as in the first parcellation's files. Each run is (volumes, regions), or a
        (regions, regions) matrix of r. Its `ledger` has all that was left out.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     for n in (1, 2, 3):
    ...         np.save(f"{folder}/sub-0{n}.npy", np.random.default_rng(n).normal(size=(100, 8)))
    ...     _ = Path(folder, "participants.tsv").write_text("id\\tage\\n1\\t9\\n2\\t31\\n3\\t12\\n")
    ...     cohort = load(folder, f"{folder}/participants.tsv")
    >>> cohort.where("age < 18").ids.tolist()
    ['sub-01', 'sub-03']
    """
    if isinstance(participants, pd.DataFrame):
        raise InputError("load takes the table's path. For a DataFrame, use Cohort.from_arrays.")
    paths = _as_paths(data)
    measured = _as_paths(tables)
    given = [*paths, *measured]
    if not given or len({path.resolve() for path in given}) < len(given):
        raise InputError("Name each folder or file of scans once, and at least one, or a --table.")
    wanted = Wanted(
        task=task,
        session=None if session is None else str(session),
        select=select,
        names=names,
        kind=cast(InputKind, choose("kind of input", input, get_args(InputKind))),
        variable=variable,
        triangle=triangle and choose("triangle", triangle, ("upper", "lower")),
        region_counts=region_counts,
    )
    reading = Reading()
    listings = open_tables(_as_paths(participants), reading, id_column)
    sheets = {
        name: open_measures(path, reading, id_column, wanted.session)
        for name, path in zip(_distinct_names(measured), measured, strict=True)
    }
    scanned = _read_tasks(paths, atlas, wanted, listings, reading)
    all_sheets = [sheet for own in sheets.values() for sheet in own]
    people = sorted([*scanned.people, *only_measured(scanned.people, listings, all_sheets)])
    if not people:
        raise InputError(
            f"No id in {listing(measured)} is in the participants table. Its ids are "
            f"{listing(all_sheets[0].ids, 3)}. Name the column of ids with --id-column."
        )
    # Scans whose names give no session are taken to be of the one that was asked for.
    unnamed = {wanted.session} if wanted.session else set()
    sessions = {person: scanned.sessions.get(person) or unnamed for person in people}
    rows, levels = match_tables(listings, sessions, reading.ledger)
    has_sessions = scanned.knows_sessions or any(own.session_column for own in rows)
    if session and paths and not has_sessions:
        raise InputError(
            f"{paths[0]} has nothing for --session {session}: neither its file names nor a table "
            "give sessions. To pick rows of a table, use --where."
        )
    table, doubts = one_row_each(rows, people)
    for name, values in (("mean_fd", scanned.mean_fd), ("site", scanned.sites)):
        if values and not find_column(table, name):
            table[name] = pd.Series(values)
    # Whoever lacks one task, but has another source, was not left out.
    kept = set(people)
    reading.ledger.entries = [
        entry
        for entry in reading.ledger.entries
        if entry.code != "no_chosen_file" or entry.participant_id not in kept
    ]
    cohort = Cohort(
        table,
        scanned.for_people(people),
        reading.ledger,
        sources=reading.sources,
        levels=levels,
        doubts=doubts,
        rows=tuple(rows) if any(own.leaves_a_choice for own in rows) else (),
        tables={name: join_measures(own, people, reading.ledger) for name, own in sheets.items()},
    )
    listed = {person for own in rows for person in own.table.index}
    has_row = np.array([person in listed or not listings for person in people])
    reason = "has a scan, but no row in the participants table"
    return cohort.keep(has_row, reason, "no_row").screened()


def _as_paths(given: Paths) -> list[Path]:
    return [Path(path) for path in ([given] if isinstance(given, str | Path) else given)]


def _read_tasks(
    paths: list[Path],
    atlas: str | None,
    wanted: Wanted,
    tables: Sequence[ParticipantTable],
    reading: Reading,
) -> Scanned:
    if not paths:
        return Scanned([], (), {}, {}, {}, knows_sessions=False)
    tasks = [part.strip() for part in (wanted.task or "").split(",")]
    if len(tasks) == 1:
        return _read_task(paths, atlas, wanted, tables, reading)
    if len({task.casefold() for task in tasks if task}) < len(tasks):
        raise InputError(f"Give --task each task once; got '{wanted.task}'.")
    return in_any_task(
        {own: _read_task(paths, atlas, replace(wanted, task=own), tables, reading) for own in tasks}
    )


def _read_task(
    paths: list[Path],
    atlas: str | None,
    wanted: Wanted,
    tables: Sequence[ParticipantTable],
    reading: Reading,
) -> Scanned:
    opened = _open(paths, atlas, wanted, tables, reading)
    found = {own.name: read_scans(own, wanted, reading) for own in opened}
    _refuse_doubtful_pairing(opened, found)
    people, parcellations = _in_every_parcellation(found, reading.ledger)
    first = found[opened[0].name]
    has_sessions = any(any(scans.sessions.values()) for scans in found.values())
    # A CONN project of one session does not number it.
    is_only_session = wanted.session == "1" and opened[0].scans[0][0].convention == "CONN"
    return Scanned(
        people,
        parcellations,
        first.sessions,
        first.mean_fd,
        opened[0].sites,
        knows_sessions=has_sessions or is_only_session,
    )


def _open(
    paths: list[Path],
    atlas: str | None,
    wanted: Wanted,
    tables: Sequence[ParticipantTable],
    reading: Reading,
) -> list[Opened]:
    """Each parcellation's scans, with whose they are."""
    atlases: Sequence[str | None] = [part.strip() for part in atlas.split(",")] if atlas else [None]
    if len(paths) == 1 < len(atlases) and paths[0].is_dir():
        parts = [(str(own), paths[0], own) for own in atlases]
        wanted = replace(wanted, atlas_is_required=True)
    elif len(atlases) in (1, len(paths)):
        parts = list(zip(_distinct_names(paths), paths, cycle(atlases)))
    else:
        raise InputError(f"Give --atlas one name, or one for each of the {len(paths)} DATA.")
    opened = [
        open_data(path, name, replace(wanted, atlas=own), tables, reading)
        for name, path, own in parts
    ]
    for data in opened:
        name_subjects(data, tables, reading.ledger)
    return split_stacks(opened, tables, reading.ledger)


def _refuse_doubtful_pairing(opened: Sequence[Opened], found: dict[str, Scans]) -> None:
    """Scans of several DATA are one person's only if something says so."""
    if len({data.by_place for data in opened}) > 1:
        placed = next(data for data in opened if data.by_place)
        raise InputError(
            f"{placed.path} knows people only by their place in it, and the other DATA by id. Give "
            "a participants table with a participant_id column that links the two."
        )
    borrowing = [data for data in opened if data.borrows_order]
    sizes = {len(found[data.name].regions) for data in borrowing}
    counts = {len(found[data.name].runs) for data in borrowing}
    if len(sizes) < len(borrowing) or len(counts) > 1:
        raise InputError(
            f"{listing(data.path for data in borrowing)} name nobody, and may be two sites rather "
            f"than two parcellations of the same people. {POOLING_HINT}"
        )


def _in_every_parcellation(
    found: dict[str, Scans], ledger: Ledger
) -> tuple[list[str], tuple[Parcellation, ...]]:
    first = next(iter(found.values()))
    spellings = {name: match_ids(first.runs, scans.runs, name) for name, scans in found.items()}
    people = sorted(p for p in first.runs if all(p in own for own in spellings.values()))
    if not people:
        shown = "; ".join(f"{name} has {listing(scans.runs, 3)}" for name, scans in found.items())
        raise InputError(
            f"Nobody is in every DATA: {shown}. They should hold the same people; to pool sites, "
            "give the one folder that holds them all."
        )
    for name, scans in found.items():
        for person in sorted(scans.runs.keys() - {spellings[name][person] for person in people}):
            reason = "has no scan in another parcellation"
            ledger.add("left out", reason, code="no_scan", participant_id=person, parcellation=name)
    parcellations = tuple(
        Parcellation(name, scans.regions, tuple(scans.runs[spellings[name][p]] for p in people))
        for name, scans in found.items()
    )
    return people, parcellations


def _distinct_names(paths: Sequence[Path]) -> list[str]:
    whole = [path.absolute() if path.name not in ("", "..") else path.resolve() for path in paths]
    names = [path.name if path.is_dir() else split_name(path.name)[0] for path in whole]
    for longer in ([path.parent.name for path in whole], range(1, len(whole) + 1)):
        names = [
            f"{extra}-{name}" if names.count(name) > 1 else name
            for name, extra in zip(names, longer, strict=True)
        ]
    return names
