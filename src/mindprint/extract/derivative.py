"""The output folder: a BIDS-style derivative in which only mindprint's own files are replaced."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock

from mindprint.cohort import Regions
from mindprint.errors import InputError
from mindprint.extract.layout import BoldRun
from mindprint.extract.region_sources import RegionSource
from mindprint.read.bids import entities, read_json
from mindprint.read.files import Reading
from mindprint.read.tables.regions import read_region_table
from mindprint.runtime.atomic import replacing
from mindprint.runtime.tsv import write_tsv
from mindprint.version import __version__

# Raw signals vary in their fourth digit.
_DIGITS = 8
_SIDECAR = re.compile(
    r"(?P<person>sub-[^_]+)_((?P<run>.+)_)?atlas-(?P<atlas>[^_]+)_timeseries.json"
)


def series_path(out: Path, run: BoldRun, atlas: str) -> Path:
    session = f"ses-{run.scan.entities['ses']}" if "ses" in run.scan.entities else ""
    name = "_".join(filter(None, (run.person, run.name, f"atlas-{atlas}", "timeseries.tsv")))
    return out / run.person / session / "func" / name


def own_record(record: Path, *described: Path) -> dict[str, Any]:
    """A JSON file that mindprint wrote, or {}. Refuses if it or what it describes is another's."""
    try:
        content = read_json(record, Reading())
        if content["GeneratedBy"][0]["Name"] == "mindprint":
            return content
    except (InputError, LookupError, TypeError):
        pass
    for path in (record, *described):
        if path.exists():
            raise InputError(
                f"{path} was not written by mindprint, and will not be replaced. Move it away, or "
                "choose another output folder."
            )
    return {}


def write_record(content: dict[str, Any], path: Path) -> None:
    signed = content | {"GeneratedBy": [{"Name": "mindprint", "Version": __version__}]}
    with replacing(path) as partial:
        partial.write_text(json.dumps(signed, indent=1) + "\n", encoding="utf-8")


def write_table(table: pd.DataFrame, path: Path) -> None:
    with replacing(path) as partial:
        write_tsv(table, partial, _DIGITS)


def describe(out: Path, sources: Sequence[RegionSource]) -> None:
    """Claim the folder, and list each set's regions in it."""
    tables = {out / f"atlas-{source.name}_regions.tsv": source for source in sources}
    description = {"Name": "Region series", "BIDSVersion": "1.10.0", "DatasetType": "derivative"}
    if (out / "dataset_description.json").exists():
        own_record(out / "dataset_description.json")
    out.mkdir(parents=True, exist_ok=True)
    # The jobs of an array all start here at once.
    with FileLock(out / ".mindprint-description-lock"):
        own_record(out / "dataset_description.json", *tables)
        write_record(description, out / "dataset_description.json")
        for path, source in tables.items():
            write_table(source.regions.table(), path)


def write_series(
    series: np.ndarray, names: Sequence[str], sidecar: dict[str, Any], path: Path
) -> None:
    """Wherever this is interrupted, no series is left beside the sidecar of another."""
    with replacing(path) as partial:
        write_tsv(pd.DataFrame(columns=list(names), dtype=float), partial)
        # pandas formats numbers one at a time, which would add a tenth to a run's time.
        line = "\t".join([f"%.{_DIGITS}g"] * len(names)) + "\n"
        with partial.open("a", newline="") as file:
            file.writelines((line % (*row,)).replace("nan", "n/a") for row in series.tolist())
        size = {"SeriesBytes": partial.stat().st_size}
        path.unlink(missing_ok=True)
        write_record(sidecar | size, path.with_suffix(".json"))


def current_sidecar(path: Path, fingerprint: str) -> dict[str, Any] | None:
    """The sidecar of a series that needs no redoing."""
    sidecar = own_record(path.with_suffix(".json"), path)
    whole = path.exists() and path.stat().st_size == sidecar.get("SeriesBytes")
    return sidecar if whole and sidecar.get("Fingerprint") == fingerprint else None


def remove_stale(out: Path, run: BoldRun, due: Sequence[str], inputs: str | None) -> None:
    """Remove the run's series that are `due`, and those made from other `inputs` than today's."""
    pattern = series_path(out, run, "*").with_suffix(".json")
    for path in pattern.parent.glob(pattern.name):
        sidecar = _own_sidecar(path)
        is_due = any(path.stem == series_path(out, run, name).stem for name in due)
        is_outdated = "Failure" in sidecar or sidecar.get("Inputs", inputs) != inputs
        if sidecar and (is_due or is_outdated):
            path.with_suffix(".tsv").unlink(missing_ok=True)
            path.unlink(missing_ok=True)


def write_failure(reason: str, run: BoldRun, path: Path) -> None:
    """A sidecar without a series, for the group's report and for whoever reads the folder."""
    if not (path.exists() or path.with_suffix(".json").exists()):
        write_record(
            {"Sources": [run.scan.path.name], "Failure": reason}, path.with_suffix(".json")
        )


def stored_sidecars(out: Path) -> dict[tuple[str, str], dict[str, dict[str, Any]]]:
    """For each person and run in the folder, the record of each set of regions."""
    found: dict[tuple[str, str], dict[str, dict[str, Any]]] = {}
    for path in sorted(out.glob("sub-*/**/sub-*_timeseries.json")):
        name = _SIDECAR.fullmatch(path.name)
        sidecar = _own_sidecar(path)
        if name and sidecar and ("Failure" in sidecar or path.with_suffix(".tsv").exists()):
            found.setdefault((name["person"], name["run"] or ""), {})[name["atlas"]] = sidecar
    return found


def stored_regions(out: Path) -> dict[str, Regions]:
    return {
        entities(path.name)["atlas"]: read_region_table(path, Reading())[0]
        for path in sorted(out.glob("atlas-*_regions.tsv"))
    }


def _own_sidecar(path: Path) -> dict[str, Any]:
    """Empty for another program's, and for one that another job has just removed."""
    try:
        return own_record(path)
    except InputError:
        return {}
