"""From one DATA's stored scans to each person's runs, on one list of regions and on their clock."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from mindprint.cohort import Ledger, Regions, Run
from mindprint.cohort.scans import mean_displacement
from mindprint.errors import InputError, listing
from mindprint.read.alignment import align_runs
from mindprint.read.bids import Neighbours, entities, read_json
from mindprint.read.files import Reading
from mindprint.read.series.content import MATRIX_KINDS, hold_matrices, to_correlations
from mindprint.read.series.discovery import Wanted, narrowed
from mindprint.read.series.edges import to_matrices
from mindprint.read.series.naming import Named
from mindprint.read.series.opening import Opened
from mindprint.read.series.orientation import orientation
from mindprint.read.series.records import Companions, Record, read_record
from mindprint.read.series.stored import MAX_STORED_REGIONS, StoredScan
from mindprint.read.tables.regions import read_region_table
from mindprint.runtime.shelving import Shelf

# These pipelines keep nilearn's default estimator, Ledoit-Wolf.
_SHRUNK_MATRICES = {"meas-PearsonCorrelation": "giga_connectome", "desc-PearsonNilearn": "C-PAC"}


@dataclass(frozen=True, eq=False)
class Scans:
    """Each person's runs and their sessions, and their mean framewise displacement if known."""

    regions: Regions
    runs: dict[str, tuple[Run, ...]]
    sessions: dict[str, set[str]]
    mean_fd: dict[str, float]


def read_scans(data: Opened, wanted: Wanted, reading: Reading) -> Scans:
    names, stored = _of_the_session(data, wanted.session)
    listed = _listed_regions(data.path, names[0], reading)
    are_matrices = _to_series_or_r(stored, names, listed, wanted, reading.ledger)
    runs = [
        Run(scan.values, named.run, scan.tr_s, scan.start_s, scan.keeps_clock, are_matrices)
        for named, scan in zip(names, stored, strict=True)
    ]
    headers = [scan.labels for scan in stored]
    paths = [named.path for named in names]
    regions, runs = align_runs(runs, headers, paths, listed, reading.ledger, data.name)
    if regions.xyz_mm is None and regions.labels == stored[0].labels:
        regions = replace(regions, xyz_mm=stored[0].xyz_mm)
    records = _records(data, names, reading)
    runs = _on_their_clocks(runs, names, records, reading.ledger)
    own_runs = defaultdict(list)
    sessions: dict[str, set[str]] = {named.person: set() for named in names}
    for named, run, record in zip(names, runs, records, strict=True):
        own_runs[named.person].append(replace(run, mean_fd=record.mean_fd))
        if "ses" in named.entities:
            sessions[named.person].add(named.entities["ses"])
    if any(len(own) > 1 for own in sessions.values()):
        reason = "a person's sessions are used together, as runs; --session picks one"
        reading.ledger.add("noted", reason, code="sessions_pooled", parcellation=data.name)
    motion = {person: mean_displacement(own) for person, own in own_runs.items()}
    return Scans(
        regions,
        {person: tuple(own) for person, own in own_runs.items()},
        sessions,
        {person: mean for person, mean in motion.items() if not np.isnan(mean)},
    )


def _of_the_session(data: Opened, session: str | None) -> tuple[list[Named], list[StoredScan]]:
    """Some files hold several sessions, so these are chosen among only now."""
    if not data.scans:
        raise InputError(f"No scan in {data.path} is of anyone in the participants table.")
    names = [named for named, _ in data.scans]
    if any("ses" in named.entities for named in names):
        names = narrowed(names, data.path, "ses", session, "--session")
    chosen = set(map(id, names))
    pairs = [pair for pair in data.scans if id(pair[0]) in chosen]
    if len({(named.person, named.run) for named, _ in pairs}) < len(pairs):
        raise InputError(f"{data.path} has two scans for one person and session. Keep one.")
    return [named for named, _ in pairs], [scan for _, scan in pairs]


def _to_series_or_r(
    scans: Sequence[StoredScan],
    names: Sequence[Named],
    listed: Regions | None,
    wanted: Wanted,
    ledger: Ledger,
) -> bool:
    """Make each scan (time, region) or a matrix of r, in place, and say if they are matrices."""
    kind = wanted.kind
    # One column under a region's name is that region's series.
    are_edges = kind not in ("series", "region-by-time") and all(
        scan.values.size == max(scan.values.shape) and len(scan.labels or ()) != 1 for scan in scans
    )
    if are_edges:
        # UK Biobank's pipeline writes MATLAB's upper triangle.
        known = "lower" if names[0].convention == "UK Biobank" else None
        to_matrices(scans, [named.path for named in names], wanted.triangle or known, ledger)
    for scan, named in zip(scans, names, strict=True):
        scan.values = scan.values.reshape(len(scan.values), -1)
        scan.oriented |= named.says_time_in_rows
    are_matrices = kind in MATRIX_KINDS or (kind == "auto" and hold_matrices(scans, names))
    if are_matrices:
        to_correlations(scans, names, kind, are_edges, ledger)
    elif kind == "auto":
        count = len(listed) if listed else None
        kind = orientation(scans, names[0], count, wanted.region_counts, ledger)
    shelf = Shelf()
    for scan, named in zip(scans, names, strict=True):
        if kind == "region-by-time" and not scan.oriented:
            scan.values = scan.values.T
            scan.labels = scan.labels if _name_the_rows(scan) else None
        scan.values = shelf.put(scan.values)
        if scan.values.shape[1] > MAX_STORED_REGIONS:
            raise InputError(
                f"{named.path} has {scan.values.shape[1]:,} regions; the limit is "
                f"{MAX_STORED_REGIONS:,}. Average voxels into regions with `mindprint extract`."
            )
    return are_matrices


def _name_the_rows(scan: StoredScan) -> bool:
    """Whether a transposed scan's labels were a variable beside it, and not a count of volumes."""
    return len(scan.labels or ()) == scan.values.shape[1] != len(scan.values)


def _records(data: Opened, names: Sequence[Named], reading: Reading) -> list[Record]:
    """Each scan's record. Refuses series that `extract` made with different settings."""
    near = Neighbours(data.files)
    of_file = {
        path: read_record(path, Companions.of(path, near, says_matrix), reading)
        for path, says_matrix in {named.path: named.says_matrix for named in names}.items()
    }
    records = [of_file[named.path] for named in names]
    made = {str(own.sidecar["Recipe"]): own.path for own in records if "Recipe" in own.sidecar}
    if len(made) > 1:
        raise InputError(
            f"{listing(made.values(), 2)} were extracted with different settings, regions or "
            "spaces. Run `mindprint extract` again for everyone."
        )
    present = set(data.files)
    for path in data.files if made and data.path.is_dir() else ():
        is_alone = (
            path.name.endswith("_timeseries.json") and path.with_suffix(".tsv") not in present
        )
        if is_alone and (failure := read_json(path, reading).get("Failure")):
            person = f"sub-{entities(path.name).get('sub')}"
            reason = f"extraction failed: {failure}"
            reading.ledger.add("left out", reason, code="extraction_failed", participant_id=person)
    return records


def _on_their_clocks(
    runs: Sequence[Run], names: Sequence[Named], records: Sequence[Record], ledger: Ledger
) -> list[Run]:
    if runs[0].is_matrix:
        for mark, pipeline in _SHRUNK_MATRICES.items():
            if mark in names[0].path.name:
                reason = f"{pipeline}'s matrices are shrunk; its series give plain correlations"
                ledger.add("noted", reason, code="shrunk_matrices")
        return list(runs)
    if any(record.is_xcp_d for record in records):
        reason = "XCP-D does not record dummy scans; if it removed any, subtract them from onsets"
        ledger.add("noted", reason, code="unknown_start")
    if any(record.may_be_shortened for record in records):
        reason = "this pipeline does not record the volumes that it removes, so events may be off"
        ledger.add("noted", reason, code="unknown_start")
    lengths_differ = len({len(run.values) for run in runs}) > 1
    timed = []
    shelf = Shelf()
    for run, named, record in zip(runs, names, records, strict=True):
        tr_s = record.tr_s or run.tr_s
        keeps_clock = run.keeps_clock and record.keeps_clock(len(run.values), tr_s)
        if not keeps_clock or (record.may_be_shortened and lengths_differ):
            keeps_clock = False
            reason = "volumes were removed at unknown times: unfit for events or ISFC"
            about: dict[str, Any] = {"participant_id": named.person, "run": run.name or None}
            ledger.add("noted", reason, code="no_clock", **about)
        values = shelf.put(record.on_its_clock(run.values))
        timed.append(Run(values, run.name, tr_s, record.start_s(tr_s, run.start_s), keeps_clock))
    return timed


def _listed_regions(data: Path, scan: Named, reading: Reading) -> Regions | None:
    """The nearest regions.tsv, looking up from the scans to the top of their data set."""
    names = ["regions.tsv", "regions.csv"]
    if "atlas" in scan.entities:
        names.insert(0, f"atlas-{scan.entities['atlas']}_regions.tsv")
    top = (data if data.is_dir() else data.parent).absolute()
    while re.fullmatch("func|(sub|ses)-.+", top.name):
        top = top.parent
    for folder in scan.path.absolute().parents:
        for path in (folder / name for name in names):
            if path.is_file():
                return read_region_table(path, reading)[0]
        if folder == top:
            break
    return None
