"""What became of each run, as tables: of one command's runs, or of a whole output folder."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from mindprint.cohort import Ledger, Regions
from mindprint.extract.derivative import stored_regions, stored_sidecars
from mindprint.extract.settings import ExtractSettings

_RUN_COLUMNS = "participant_id run status volumes censored mean_fd tr_s confounds reason file"
_COVERAGE_COLUMNS = "participant_id run parcellation region coverage voxels shared_voxels missing"
_MEASURES = ("Coverage", "Voxels", "SharedVoxels", "Missing")


@dataclass(frozen=True)
class Outcome:
    """`sidecars` has an entry per set of regions; `status` is done, up to date or failed."""

    person: str
    run: str
    file: str
    status: str
    sidecars: dict[str, dict[str, Any]]
    reason: str | None = None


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


def summarise(
    outcomes: Sequence[Outcome],
    regions: Mapping[str, Regions],
    ledger: Ledger,
    settings: ExtractSettings,
) -> Extraction:
    run_rows = [_run_row(outcome, ledger) for outcome in outcomes]
    coverage_rows = [row for own in outcomes for row in _coverage_rows(own, regions, ledger)]
    failures = [
        f"{own.person} {own.run}".strip() + f": {own.reason}" for own in outcomes if own.reason
    ]
    if settings.denoise != "none":
        reason = "a confound's missing first value is taken from its second"
        ledger.add("filled in", reason, code="first_confound")
    table = pd.DataFrame(run_rows, columns=_RUN_COLUMNS.split())
    table = table.astype({"mean_fd": float, "tr_s": float})
    coverage = pd.DataFrame(coverage_rows, columns=_COVERAGE_COLUMNS.split())
    return Extraction(table, coverage, dict(regions), ledger, failures, settings)


def _run_row(outcome: Outcome, ledger: Ledger) -> dict[str, object]:
    note = partial(ledger.add, participant_id=outcome.person, run=outcome.run)
    row: dict[str, object] = {
        "participant_id": outcome.person,
        "run": outcome.run,
        "status": outcome.status,
        "reason": outcome.reason,
        "file": outcome.file,
    }
    if outcome.reason:
        note("left out", outcome.reason, code="extraction_failed")
    for sidecar in outcome.sidecars.values():
        row |= {
            "volumes": sidecar["NumberOfVolumes"],
            "censored": len(sidecar["CensoredVolumes"]),
            "mean_fd": sidecar["MeanFramewiseDisplacement"],
            "tr_s": sidecar["RepetitionTime"],
            "confounds": len(sidecar["ConfoundRegressors"]),
        }
        for reason in sidecar["Notes"]:
            note("noted", reason, code="extraction_note")
        if row["censored"]:
            note("left out", f"{row['censored']} censored volumes", code="censored_volumes")
    return row


def _coverage_rows(
    outcome: Outcome, regions: Mapping[str, Regions], ledger: Ledger
) -> Iterator[tuple]:
    note = partial(ledger.add, "left out", participant_id=outcome.person, run=outcome.run)
    for name, sidecar in outcome.sidecars.items():
        # A series from other regions of the same name is stale, and has no coverage to show.
        if name not in regions or len(regions[name]) != len(sidecar["Coverage"]):
            continue
        reason = f"signal in under {sidecar['Settings']['min_coverage']:.0%} of the region: missing"
        measures = (sidecar[key] for key in _MEASURES)
        for region, *measured, is_missing in zip(regions[name].names, *measures, strict=True):
            if is_missing:
                note(reason, code="low_coverage", parcellation=name, region=region)
            yield outcome.person, outcome.run, name, region, *measured, is_missing


def whole_folder(out: Path, latest: Extraction) -> Extraction:
    """Every run in `out`, whichever command or job wrote it, by the records beside the series."""
    own = {(row["participant_id"], row["run"]): row for row in latest.runs.to_dict("records")}
    outcomes = {
        key: Outcome(*key, row["file"], "failed", {}, row["reason"])
        for key, row in own.items()
        if row["status"] == "failed"
    }
    for (person, run), records in stored_sidecars(out).items():
        sidecars = {name: record for name, record in records.items() if "Failure" not in record}
        reason = next((r["Failure"] for r in records.values() if "Failure" in r), None)
        earlier = {"file": next(iter(records.values()))["Sources"][0], "status": "done"}
        row = own.get((person, run), earlier)
        status = "failed" if reason else row["status"]
        outcome = Outcome(person, run, row["file"], status, sidecars, reason)
        outcomes.setdefault((person, run), outcome)
    ordered = [outcomes[key] for key in sorted(outcomes)]
    regions = stored_regions(out) | latest.regions
    whole = summarise(ordered, regions, latest.ledger.copy(), latest.settings)
    if len({(name, s["Recipe"]) for o in ordered for name, s in o.sidecars.items()}) > len(regions):
        reason = "the runs were extracted with different settings, and cannot be analysed together"
        whole.ledger.add("noted", reason, code="mixed_settings", caution=True)
    return whole
