"""Region series from an image, in one pass and in memory that does not grow with the run."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from mindprint.extract.images import Grid, volumes
from mindprint.extract.region_shapes import VoxelWeights
from mindprint.read.files import opening_as

_CIFTI_VALUES_AT_ONCE = 4_000_000


@dataclass(frozen=True, eq=False)
class Averages:
    """`series` is (time, region), NaN where missing. The others have a value per region."""

    series: np.ndarray
    coverage: np.ndarray
    voxels: np.ndarray
    shared_voxels: np.ndarray


def average_regions(
    image: Any,
    path: Path,
    sets: Sequence[VoxelWeights],
    mask: np.ndarray | None,
    fwhm_mm: float | None,
    min_coverage: float,
) -> list[Averages]:
    """Average the voxels that are inside the mask, finite throughout and not constant."""
    stacked = sparse.vstack([weights.matrix for weights in sets], format="csr")
    wanted = np.zeros(stacked.shape[1], dtype=bool)
    wanted[stacked.indices] = True
    voxels = np.flatnonzero(wanted if mask is None else wanted & mask)
    if len(image.shape) == 2:
        sums, live = _sum_grayordinates(image, path, stacked.tocsc())
        alive = live & wanted
    else:
        operator = stacked[:, voxels]
        sums, assumed, live = _sum_volumes(image, path, operator, voxels, None, fwhm_mm)
        if (assumed != live).any():
            sums = _sum_volumes(image, path, operator, voxels, live, fwhm_mm)[0]
        sums = sums * image.dataobj.slope + (operator @ live) * image.dataobj.inter
        alive = np.zeros_like(wanted)
        alive[voxels[live]] = True
    ends = np.cumsum([len(weights.in_view) for weights in sets])
    parts = np.split(sums, ends[:-1], axis=1)
    return [_averages(*own, alive, min_coverage) for own in zip(parts, sets, strict=True)]


def _sum_volumes(
    image: Any,
    path: Path,
    operator: sparse.csr_array,
    voxels: np.ndarray,
    assumed: np.ndarray | None,
    fwhm_mm: float | None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Weighted sums over the voxels `assumed` to be live, those voxels, and the truly live ones.

    Liveness is known only at the end. Guessing it from the first volume is nearly always right,
    and spares a second pass.
    """
    sums: list[np.ndarray] = []
    varies = np.zeros(len(voxels), dtype=bool)
    finite = np.ones(len(voxels), dtype=bool)
    for volume in volumes(image, path):
        values = volume[voxels]
        if not sums:
            first = values
            if assumed is None:
                scaled = values * image.dataobj.slope + image.dataobj.inter
                assumed = np.isfinite(values) & (values != 0) & (scaled != 0)
            kept = np.flatnonzero(assumed)
            operator = operator[:, kept]
        varies |= values != first
        finite &= np.isfinite(values)
        if fwhm_mm:
            values = _smoothed(volume, Grid.of(image), fwhm_mm)[voxels]
        sums.append(operator @ (values if len(kept) == len(values) else values[kept]))
    return np.array(sums), np.asarray(assumed), varies & finite


def _smoothed(volume: np.ndarray, grid: Grid, fwhm_mm: float) -> np.ndarray:
    from scipy.ndimage import gaussian_filter

    sigma = fwhm_mm / np.sqrt(8 * np.log(2)) / grid.voxel_mm
    values = np.nan_to_num(volume.astype(np.float32), posinf=0, neginf=0).reshape(grid.shape[::-1])
    return gaussian_filter(values, sigma[::-1]).ravel()


def _sum_grayordinates(
    image: Any, path: Path, operator: sparse.csc_array
) -> tuple[np.ndarray, np.ndarray]:
    """CIFTI stores each grayordinate's series whole, so it is read in blocks of those."""
    length, count = image.shape
    sums = np.zeros((length, operator.shape[0]))
    live = np.zeros(count, dtype=bool)
    step = _CIFTI_VALUES_AT_ONCE // length
    for block in (slice(start, start + step) for start in range(0, count, step)):
        with opening_as("a CIFTI series", path):
            values = np.asarray(image.dataobj[:, block])
        live[block] = np.isfinite(values).all(axis=0) & (values != values[0]).any(axis=0)
        sums += (operator[:, block] @ np.where(live[block], values, 0).T).T
    return sums, live


def _averages(
    sums: np.ndarray, weights: VoxelWeights, alive: np.ndarray, min_coverage: float
) -> Averages:
    live = weights.matrix[:, np.flatnonzero(alive)]
    mass = abs(live).sum(axis=1)
    whole_mass = abs(weights.matrix).sum(axis=1)
    coverage = weights.in_view * mass / np.maximum(whole_mass, 1e-30)
    if weights.unmix:
        series = np.linalg.lstsq((live @ live.T).toarray(), sums.T)[0].T
    else:
        series = sums / np.maximum(mass, 1e-30)
    series[:, (coverage < min_coverage) | (mass == 0)] = np.nan
    members = (live != 0).astype(int)
    return Averages(series, coverage, members.sum(axis=1), members @ (members.sum(axis=0) > 1))
