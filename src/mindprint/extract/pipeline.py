"""`extract`: from a folder of images to a folder of region series."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from mindprint.cohort import Ledger, Regions
from mindprint.errors import InputError
from mindprint.extract.derivative import describe
from mindprint.extract.layout import BoldRun, find_runs
from mindprint.extract.one_run import Outcome, extract_run
from mindprint.extract.region_shapes import DenseLabels
from mindprint.extract.region_sources import load_sources
from mindprint.extract.settings import ExtractSettings
from mindprint.read.files import Reading
from mindprint.runtime.workers import parallel_map

_RUN_COLUMNS = "participant_id run status volumes censored mean_fd tr_s confounds reason file"
_COVERAGE_COLUMNS = "participant_id run parcellation region coverage voxels shared_voxels missing"


@dataclass(frozen=True, eq=False)
class Extraction:
    """What became of each run.

    `runs`: participant_id, run, status ("done", "up to date" or "failed"), volumes, censored,
    mean_fd, tr_s, confounds (their number), reason, file. `coverage`: participant_id, run,
    parcellation, region, coverage (0 to 1), voxels, shared_voxels, missing. `settings` are the
    ones applied, with "auto" resolved.
    """

    runs: pd.DataFrame
    coverage: pd.DataFrame
    regions: dict[str, Regions]
    ledger: Ledger
    failures: list[str]
    settings: ExtractSettings


def extract(source: Path, out: Path, settings: ExtractSettings) -> Extraction:
    """Write a `*_timeseries.tsv` per run and set of regions, skipping those that are up to date."""
    source, out = Path(source).absolute(), Path(out).absolute()
    if out.resolve().is_relative_to(source.resolve()) or out.is_file():
        raise InputError(f"The output {out} has to be a folder outside the input {source}.")
    reading = Reading()
    sources = load_sources(settings.regions, settings.radius, settings.regions_space, reading)
    runs = find_runs(source, sources, settings, reading.ledger)
    if settings.denoise == "auto":
        cleanable = any(run.confounds or run.is_fmriprep for run in runs)
        settings = settings.model_copy(update={"denoise": "simple" if cleanable else "none"})
        if not cleanable:
            reading.ledger.add("noted", "no confounds files: the images are taken to be denoised")
    if settings.denoise == "compcor" and any(settings.band[:1]):
        raise InputError("CompCor needs fMRIPrep's own high-pass. Start --band at 0, as in 0,0.1.")
    if settings.smooth and isinstance(sources[0].shape, DenseLabels):
        raise InputError(
            "--smooth works on volumes. Smooth CIFTI series beforehand, or leave it out."
        )
    describe(out, sources)
    task = partial(extract_run, sources=sources, out=out, settings=settings)
    outcomes = list(parallel_map(task, runs, "Extracting"))
    regions = {own.name: own.regions for own in sources}
    return _summary(runs, outcomes, regions, reading.ledger, settings)


def _summary(
    runs: Sequence[BoldRun],
    outcomes: Sequence[Outcome],
    regions: dict[str, Regions],
    ledger: Ledger,
    settings: ExtractSettings,
) -> Extraction:
    run_rows, coverage_rows, failures = [], [], []
    for run, outcome in zip(runs, outcomes, strict=True):
        about = {"participant_id": run.person, "run": run.name}
        row: dict[str, object] = {**about, "status": outcome.status, "reason": outcome.reason}
        if outcome.reason:
            failures.append(f"{run.person} {run.name}".strip() + f": {outcome.reason}")
            ledger.add("left out", outcome.reason, **about)
        for name, sidecar in outcome.sidecars.items():
            row |= {
                "volumes": sidecar["NumberOfVolumes"],
                "censored": len(sidecar["CensoredVolumes"]),
                "mean_fd": sidecar["MeanFramewiseDisplacement"],
                "tr_s": sidecar["RepetitionTime"],
                "confounds": len(sidecar["ConfoundRegressors"]),
            }
            for note in sidecar["Notes"]:
                ledger.add("noted", note, **about)
            if row["censored"]:
                ledger.add("left out", f"{row['censored']} censored volumes", **about)
            measures = [sidecar[key] for key in ("Coverage", "Voxels", "SharedVoxels", "Missing")]
            for region, *measured in zip(regions[name].names, *measures, strict=True):
                coverage_rows.append((run.person, run.name, name, region, *measured))
                if measured[-1]:
                    reason = f"signal in under {settings.min_coverage:.0%} of the region: missing"
                    ledger.add("left out", reason, parcellation=name, region=region, **about)
        run_rows.append(row | {"file": str(run.scan.path)})
    if settings.denoise != "none":
        ledger.add("filled in", "a confound's missing first value is taken from its second")
    table = pd.DataFrame(run_rows, columns=_RUN_COLUMNS.split())
    coverage = pd.DataFrame(coverage_rows, columns=_COVERAGE_COLUMNS.split())
    table = table.astype({"mean_fd": float, "tr_s": float})
    return Extraction(table, coverage, regions, ledger, failures, settings)
