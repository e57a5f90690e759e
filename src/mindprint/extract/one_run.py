"""Extracting every set of regions from one run."""

import hashlib
import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mindprint.cohort.screening import MIN_VOLUMES
from mindprint.errors import InputError, listing
from mindprint.extract.averaging import Averages, average_regions
from mindprint.extract.cleaning import clean
from mindprint.extract.confounds import read_nuisance
from mindprint.extract.derivative import (
    current_sidecar,
    remove_stale,
    series_path,
    write_failure,
    write_series,
)
from mindprint.extract.images import Grid, header_clock, open_image, whole_array
from mindprint.extract.layout import BoldRun
from mindprint.extract.region_sources import RegionSource
from mindprint.extract.settings import ExtractSettings
from mindprint.extract.summary import Outcome
from mindprint.read.files import Reading, opening_as
from mindprint.read.series.records import Record, read_record
from mindprint.version import __version__


def extract_run(
    run: BoldRun, sources: Sequence[RegionSource], out: Path, settings: ExtractSettings
) -> Outcome:
    """Write the series that are missing or out of date. A bad run is reported, not raised."""
    outcome = partial(Outcome, run.person, run.name, str(run.scan.path))
    paths = {source.name: series_path(out, run, source.name) for source in sources}
    due = list(sources)
    inputs = None
    try:
        inputs = _digest(list(map(_identity, _inputs(run))))
        recipes = {source.name: _recipe(run, source, settings) for source in sources}
        state = _digest([__version__, settings.tr, inputs])
        found = {n: current_sidecar(paths[n], recipe + state) for n, recipe in recipes.items()}
        sidecars = {name: sidecar for name, sidecar in found.items() if sidecar}
        due = [source for source in sources if source.name not in sidecars]
        if not due:
            return outcome("up to date", sidecars)
        # First, so that not even a job which is killed leaves them in use.
        remove_stale(out, run, [source.name for source in due], inputs)
        for source, (series, sidecar) in zip(due, _compute(run, due, settings), strict=True):
            recipe = recipes[source.name]
            sidecar |= {"Recipe": recipe, "Inputs": inputs, "Fingerprint": recipe + state}
            write_series(series, source.regions.names, sidecar, paths[source.name])
            sidecars[source.name] = sidecar
    except InputError as error:
        remove_stale(out, run, [source.name for source in due], inputs)
        for source in due:
            write_failure(str(error), run, paths[source.name])
        return outcome("failed", {}, str(error))
    return outcome("done", sidecars)


def _digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def _recipe(run: BoldRun, source: RegionSource, settings: ExtractSettings) -> str:
    """Equal for series that were made alike, and so may be analysed together."""
    made = [settings.processing(), source.digest, run.scan.entities.get("space")]
    # Series that 0.1.0 made with "basic" lack the cosines, and must not be mixed with later ones.
    return _digest([*made, "cosines"] if settings.denoise == "basic" else made)


def _inputs(run: BoldRun) -> list[Path]:
    return [run.scan.path, *filter(None, [run.mask]), *run.confounds, *run.companions.files]


def _identity(path: Path) -> tuple[str, int, int]:
    with opening_as("a file", path):
        return path.name, path.stat().st_size, path.stat().st_mtime_ns


def _compute(
    run: BoldRun, sources: Sequence[RegionSource], settings: ExtractSettings
) -> list[tuple[np.ndarray, dict[str, Any]]]:
    path = run.scan.path
    image = open_image(path)
    dense = run.scan.extension == ".dtseries.nii"
    length = image.shape[0 if dense else -1]
    if len(image.shape) != (2 if dense else 4) or length < MIN_VOLUMES:
        raise InputError(
            f"{path} has shape {image.shape}: not a run of {MIN_VOLUMES} volumes or more."
        )
    if len(run.confounds) > 1:
        names = listing(candidate.name for candidate in run.confounds)
        raise InputError(f"Several confounds files fit {path.name}: {names}. Keep one.")
    record = read_record(path, run.companions, Reading())
    with opening_as("a BOLD image", path):
        grid = image.header.get_axis(1) if dense else Grid.of(image)
        header_tr_s, header_start_s = header_clock(image)
    tr_s, clock_note = _clock(record, header_tr_s, settings.tr)
    notes = [clock_note] if clock_note else []
    keeps_clock = record.keeps_clock(length, tr_s)
    if not keeps_clock:
        notes.append("volumes were removed at unknown times: unfit for events or ISFC")
        if settings.band:
            raise InputError(
                f"Volumes were removed from {path.name} at unknown times, so it cannot be "
                "filtered. Leave out --band."
            )
    nuisance = read_nuisance(next(iter(run.confounds), None), path, length, settings)
    nuisance = nuisance.with_record(record)
    mask = _brain_mask(run.mask, grid) if run.mask else None
    if mask is None and not dense:
        notes.append("no brain mask: every voxel that varies is used")
    weights = [source.shape.on(grid, mask) for source in sources]
    averaged = average_regions(image, path, weights, mask, settings.smooth, settings.min_coverage)
    shared = {
        "Sources": [file.name for file in _inputs(run)],
        "RepetitionTime": tr_s,
        "StartTime": record.start_s(tr_s, header_start_s),
        "VolumeTimesKnown": keeps_clock,
        "MeanFramewiseDisplacement": nuisance.mean_fd,
        "NumberOfVolumes": len(nuisance.kept),
        "CensoredVolumes": np.flatnonzero(~nuisance.kept).tolist(),
        "ConfoundRegressors": list(nuisance.names),
        "Settings": settings.processing(),
        "Notes": notes,
    }
    if all(np.isnan(own.series).all() for own in averaged):
        raise InputError(
            f"No region has signal in {settings.min_coverage:.0%} of its voxels in {path.name}. "
            "Check that the image is in the regions' space and covers them."
        )
    return [
        (clean(record.on_its_clock(own.series), nuisance, tr_s, settings), shared | _quality(own))
        for own in averaged
    ]


def _quality(averages: Averages) -> dict[str, list]:
    return {
        "Coverage": averages.coverage.round(4).tolist(),
        "Voxels": averages.voxels.tolist(),
        "SharedVoxels": averages.shared_voxels.tolist(),
        "Missing": np.isnan(averages.series).all(axis=0).tolist(),
    }


def _brain_mask(path: Path, grid: Grid) -> np.ndarray:
    image = open_image(path)
    inside = whole_array(image, path) > 0
    if inside.ndim != 3:
        raise InputError(f"{path} has shape {inside.shape}; a brain mask is one volume.")
    return grid.resample(inside, Grid.of(image))


def _clock(
    record: Record, in_header: float | None, given: float | None
) -> tuple[float | None, str | None]:
    """The repetition time and a note. Tools often leave a header's TR at 1, or stale."""
    if tr_s := record.tr_s:
        for origin, other in (("--tr", given), ("the image header", in_header)):
            if other and abs(other - tr_s) > 1e-3:
                return tr_s, f"{origin} gives a TR of {other:g} s; the sidecar's {tr_s:g} s is used"
        return tr_s, None
    if given:
        return given, None
    if in_header in (None, 1) or "VolumeTiming" in record.sidecar:
        return None, "the TR is unknown: analyses that need it will ask for --tr"
    return in_header, f"no sidecar gives the TR; the image header's {in_header:g} s is used"
