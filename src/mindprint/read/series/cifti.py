"""Parcellated CIFTI-2: series (.ptseries.nii) and matrices (.pconn.nii)."""

import math
from typing import Any

import numpy as np

from mindprint.read.files import check_size, opening_as
from mindprint.read.series.stored import Content, StoredFile, StoredScan, as_float32


def read_cifti(file: StoredFile) -> Content:
    from nibabel.cifti2 import Cifti2Image, ParcelsAxis

    with opening_as("a parcellated CIFTI-2 file", file.path):
        image = Cifti2Image.from_bytes(file.data)
        claimed = math.prod(image.shape) * image.get_data_dtype().itemsize
        check_size(file.path, claimed, len(file.data))
        rows, parcels = (image.header.get_axis(axis) for axis in (0, 1))
        tr_s, start_s = cifti_clock(rows)
        scan = StoredScan(
            as_float32(np.asarray(image.dataobj), file.path),
            tuple(map(str, parcels.name)),
            oriented=True,
            is_matrix=isinstance(rows, ParcelsAxis),
            tr_s=tr_s,
            start_s=start_s,
        )
    return [scan]


def cifti_clock(axis: Any) -> tuple[float | None, float]:
    """The repetition time, and the time of the first volume, in seconds."""
    from nibabel.cifti2 import SeriesAxis

    if isinstance(axis, SeriesAxis) and axis.unit == "SECOND" and axis.step > 0:
        return float(axis.step), float(axis.start)
    return None, 0.0
