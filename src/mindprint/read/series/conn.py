"""The variables that CONN saves: denoised series, and ROI-to-ROI matrices."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from mindprint.errors import InputError, listing
from mindprint.read.series.stored import Content, StackedScans, StoredFile, StoredScan, as_float32

WHOLE_SERIES = "Condition000"
# Derivatives and frequency bands of the series, forty times their size.
UNUSED_VARIABLES = ("d1data", "d2data", "fbdata")
_NUISANCE = ("Grey Matter", "White Matter", "CSF", "Effect of ", "QC_", "QA_")


def whole_series_path(path: Path) -> Path:
    return path.with_name(re.sub(r"Condition\d+", WHOLE_SERIES, path.name))


def holds_series(variables: dict[str, Any]) -> bool:
    """A cell array called `data` with a column in its cells is CONN's; people's have tables."""
    cells = variables.get("data")
    return "names" in variables and isinstance(cells, list) and 1 in map(np.ndim, cells)


def matrices(variables: dict[str, Any], file: StoredFile) -> Content:
    """Z is sources x targets (x people), and the sources are the first of the targets."""
    names = tuple(map(str, variables["names"]))
    values = as_float32(variables["Z"][:, : len(names)], file.path)
    xyz_mm = _centres(variables, list(range(len(names))))
    scans = [
        StoredScan(own, names, is_matrix=True, z_scale=1, xyz_mm=xyz_mm)
        for own in np.moveaxis(np.atleast_3d(values), 2, 0)
    ]
    return scans if values.ndim == 2 else StackedScans([[[scan] for scan in scans]])


def series(variables: dict[str, Any], file: StoredFile) -> Content:
    """A scan per session. `data` has a cell per region, beside tissue signals and covariates."""
    if "conditionweights" not in variables and "_Session" in file.path.name:
        raise InputError(
            f"{file.path} holds CONN's series before denoising. Use the files ROI_Subject*_"
            "Condition000.mat in results/preprocessing."
        )
    names = [str(name) for name in variables["names"]]
    kept = _regions(variables, names)
    for name in np.delete(names, kept):
        file.ledger.add("left out", f"CONN's {name} is not a region", code="not_a_region")
    values = as_float32(np.column_stack([variables["data"][i] for i in kept]), file.path)
    if "conditionweights" in variables:
        weights = variables["conditionweights"]
        weights = np.asarray(weights[0] if isinstance(weights, list) else weights, dtype=float)
        if weights.shape == values.shape[:1]:
            values[~(weights > 0)] = np.nan
    elif isinstance(conditions := variables.get("conditionsnames"), list) and len(conditions) > 1:
        reason = f"CONN's conditions {listing(conditions)} are pooled; --task picks one"
        file.ledger.add("noted", reason, code="conditions_pooled", caution=True)
    sessions = np.ravel(variables.get("data_sessions", np.ones(len(values))))
    # Old projects keep only a condition's own volumes in its file.
    keeps_clock = len(sessions) == len(values) and not variables.get("crop")
    if len(sessions) != len(values):
        sessions = np.ones(len(values))
    labels = tuple(names[i] for i in kept)
    scans = []
    for session in np.unique(sessions):
        scan = StoredScan(values[sessions == session], labels, oriented=True)
        scan.entities = {"ses": f"{session:g}"} if np.ptp(sessions) else {}
        scan.keeps_clock = keeps_clock
        scan.xyz_mm = _centres(variables, kept)
        scans.append(scan)
    return [scan for scan in scans if not np.isnan(scan.values).all()] or scans[:1]


def _regions(variables: dict[str, Any], names: list[str]) -> list[int]:
    """A condition's file ends with the first-level covariates, which have no coordinates."""
    end = len(names)
    located = [i for i, xyz in enumerate(variables.get("xyz", ())) if np.isfinite(xyz).any()]
    if "conditionweights" in variables and located:
        sources = variables.get("source")
        end = len(sources) if isinstance(sources, list) else located[-1] + 1
    return [
        i
        for i, name in enumerate(names[:end])
        if np.ndim(variables["data"][i]) == 1 and not name.startswith(_NUISANCE)
    ]


def _centres(variables: dict[str, Any], kept: list[int]) -> np.ndarray | None:
    cells = variables.get("xyz", ())
    centres = [np.ravel(cells[i]) for i in kept if i < len(cells)]
    whole = len(centres) == len(kept) and all(c.size == 3 and np.isfinite(c).all() for c in centres)
    return np.array(centres, dtype=float) if whole else None
