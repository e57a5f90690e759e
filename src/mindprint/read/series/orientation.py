"""Telling, from the whole cohort, whether its series have volumes or regions in their rows."""

from collections.abc import Sequence

import numpy as np

from mindprint.cohort import Ledger
from mindprint.errors import InputError
from mindprint.read.series.content import InputKind
from mindprint.read.series.naming import Named
from mindprint.read.series.stored import StoredScan

_SAMPLED_PEOPLE = 40
_SAMPLED_COLUMNS = 150


def orientation(
    scans: Sequence[StoredScan],
    example: Named,
    listed: int | None,
    expected: Sequence[int],
    ledger: Ledger,
) -> InputKind:
    """Whether the files hold "series" or "region-by-time".

    `listed` is the number of regions in a regions.tsv, and `expected` are those of a saved model.
    """
    if all(scan.oriented for scan in scans):
        return "series"
    heights, widths = ({scan.values.shape[axis] for scan in scans} for axis in (0, 1))
    height = min(heights)
    width = min(widths)
    if listed is not None:
        transposed = heights == {listed} != widths
    elif len(heights) > 1 or (len(widths) == 1 and width in expected):
        # If the widths differ too, aligning the regions will name the odd file.
        return "series"
    else:
        sample = [scan.values[:, :width] for scan in scans[:_SAMPLED_PEOPLE]]
        by_column = _shared_pattern(sample)
        by_row = _shared_pattern([values.T for values in sample])
        columns_are_regions = by_column > 2 * by_row
        rows_are_regions = by_row > 2 * by_column
        # Widths also differ, a little, where a masker lost some people's regions.
        like_lengths = len(widths) > 2 and max(widths) > 1.15 * width
        transposed = not columns_are_regions and (
            like_lengths or height in expected or (len(widths) > 1 and rows_are_regions)
        )
        # Few scans show no pattern, and then only a shape too narrow for a run is evidence.
        is_narrow = width <= 12 or (width < 50 and height >= 2.5 * width)
        is_tall = height > width and (is_narrow or (len(scans) > 5 and not by_row))
        upright = columns_are_regions or (is_tall and not rows_are_regions)
        if not (transposed or (upright and len(widths) == 1)):
            raise InputError(
                f"{example.path} is {height} x {scans[0].values.shape[1]}, and the files do not "
                "show whether rows are volumes or regions. Say --input series (volumes in rows) or "
                "--input region-by-time, or add a regions.tsv."
            )
        if not transposed:
            ledger.add("noted", f"read as {height} volumes x {width} regions", code="orientation")
    if transposed:
        reason = "the files hold regions in rows and volumes in columns"
        ledger.add("noted", reason, code="orientation")
    return "region-by-time" if transposed else "series"


def network_likeness(scans: Sequence[StoredScan]) -> float:
    """How alike the scans' networks are, whether regions are their columns or their rows."""
    sample = [scan.values for scan in scans[:_SAMPLED_PEOPLE]]
    if len({values.shape for values in sample}) != 1 or sample[0].ndim != 2:
        return 0.0
    return max(_shared_pattern(sample), _shared_pattern([values.T for values in sample]))


def _shared_pattern(arrays: Sequence[np.ndarray]) -> float:
    """How alike people are in which columns go together; 0 unless that is beyond chance.

    Regions form the same networks in everyone. Volumes are alike only by their distance in time,
    which is taken out.
    """
    count = min(arrays[0].shape[1], _SAMPLED_COLUMNS)
    if len(arrays) < 2 or min(arrays[0].shape) < 4:
        return 0.0
    first, second = np.triu_indices(count, 1)
    lag = second - first - 1
    profiles = []
    for values in arrays:
        centred = np.nan_to_num(values[:, :count].astype(float), posinf=0, neginf=0)
        centred -= centred.mean(axis=0)
        centred -= centred.mean(axis=1, keepdims=True)
        unit = centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-30)
        likeness = (unit.T @ unit)[first, second]
        likeness -= (np.bincount(lag, likeness) / np.bincount(lag))[lag]
        profiles.append(likeness / max(float(np.linalg.norm(likeness)), 1e-30))
    agreements = (np.array(profiles) @ np.array(profiles).T)[np.triu_indices(len(arrays), 1)]
    beyond_chance = agreements.mean() * np.sqrt(len(agreements) * len(lag)) > 5
    return float(agreements.mean()) if beyond_chance and agreements.mean() > 0.03 else 0.0
