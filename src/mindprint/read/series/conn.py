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
_NUISANCE = ("Grey Matter", "White Matter", "CSF", "MotionMask", "Effect of ", "QC_", "QA_")


def whole_series_path(path: Path) -> Path:
    return path.with_name(re.sub(r"Condition\d+", WHOLE_SERIES, path.name))


def holds_series(variables: dict[str, Any]) -> bool:
    """A cell array called `data` with a column in its cells is CONN's; people's have tables."""
    cells = variables.get("data")
    return "names" in variables and isinstance(cells, list) and 1 in map(np.ndim, cells)


def matrices(variables: dict[str, Any], file: StoredFile) -> Content:
    """Z is sources x targets (x people), and the sources are the first of the targets."""
    kept = _regions(variables, file)
    names = tuple(str(variables["names"][i]) for i in kept)
    values = as_float32(variables["Z"][np.ix_(kept, kept)], file.path)
    xyz_mm = _centres(variables, kept)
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
    kept = _regions(variables, file)
    values = as_float32(np.column_stack([variables["data"][i] for i in kept]), file.path)
    if "conditionweights" in variables:
        weights = variables["conditionweights"]
        weights = np.asarray(weights[0] if isinstance(weights, list) else weights, dtype=float)
        if weights.shape == values.shape[:1]:
            values[~(weights > 0)] = np.nan
    elif isinstance(conditions := variables.get("conditionsnames"), list) and len(conditions) > 1:
        reason = f"CONN's conditions {listing(conditions)} are pooled; --task picks one"
        file.ledger.add("noted", reason, code="conditions_pooled", caution=True)
    key = "ses"
    sessions = np.ravel(variables.get("data_sessions", ()))
    keeps_clock = len(sessions) == len(values)
    if not keeps_clock:
        # Old projects keep only a condition's own volumes in its file.
        keeps_clock = not (len(sessions) or variables.get("crop"))
        key = "run"
        sessions = _runs(variables, len(values)) if keeps_clock else np.ones(len(values))
    labels = tuple(str(variables["names"][i]) for i in kept)
    scans = []
    for session in np.unique(sessions):
        scan = StoredScan(values[sessions == session], labels, oriented=True)
        scan.entities = {key: f"{session:g}"} if np.ptp(sessions) else {}
        scan.keeps_clock = keeps_clock
        scan.xyz_mm = _centres(variables, kept)
        scans.append(scan)
    return [scan for scan in scans if not np.isnan(scan.values).all()] or scans[:1]


def _runs(variables: dict[str, Any], length: int) -> np.ndarray:
    """Each volume's run, for a condition's file without the whole series beside it.

    The fourth weight is each volume's number within its session, or 0 outside the condition. It
    shows where the condition's sessions start, but not which of the project's they are.
    """
    weights = variables.get("conditionweights")
    if not isinstance(weights, list) or len(weights) < 4:
        return np.ones(length)
    numbers = np.ravel(weights[3])
    counts_volumes = len(numbers) == length and numbers.max() > 1 and not (numbers % 1).any()
    if not counts_volumes:
        return np.ones(length)
    inside = np.flatnonzero(numbers)
    starts = np.unique(inside + 1 - numbers[inside])
    return np.searchsorted(starts, np.arange(length), side="right")


def _regions(variables: dict[str, Any], file: StoredFile) -> list[int]:
    """First-level covariates have NaN for coordinates. Noise masks may have several components."""
    centres = variables.get("xyz", ())
    unlocated = {i for i, xyz in enumerate(centres) if np.size(xyz) and np.isnan(xyz).all()}
    covariates = unlocated if len(unlocated) < len(centres) else set()
    kept = []
    for i, name in enumerate(map(str, variables["names"])):
        has_components = "Z" not in variables and np.ndim(variables["data"][i]) != 1
        if i in covariates or has_components or name.startswith(_NUISANCE):
            file.ledger.add("left out", f"CONN's {name} is not a region", code="not_a_region")
        else:
            kept.append(i)
    return kept


def _centres(variables: dict[str, Any], kept: list[int]) -> np.ndarray | None:
    cells = variables.get("xyz", ())
    centres = [np.ravel(cells[i]) for i in kept if i < len(cells)]
    whole = len(centres) == len(kept) and all(c.size == 3 and np.isfinite(c).all() for c in centres)
    return np.array(centres, dtype=float) if whole else None
