"""NumPy's .npy and .npz. Pickled objects are refused, because loading them can run code."""

import io
import math
import zipfile
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from mindprint.errors import InputError
from mindprint.read.files import check_size, opening_as
from mindprint.read.series.arrays import from_array, from_variables
from mindprint.read.series.stored import (
    Content,
    StoredFile,
    StoredScan,
    array_limit_bytes,
    as_float32,
)


def read_npy(file: StoredFile) -> Content:
    with opening_as("a NumPy array", file.path):
        values = as_float32(_array(file.data, file.path), file.path)
    return from_array(StoredScan(values), file.path)


def read_npz(file: StoredFile) -> Content:
    path = file.path
    with opening_as("a NumPy archive", path), zipfile.ZipFile(io.BytesIO(file.data)) as archive:
        check_size(path, sum(part.file_size for part in archive.infolist()), array_limit_bytes())
        arrays = {n.removesuffix(".npy"): _array(archive.read(n), path) for n in archive.namelist()}
    return from_variables(arrays, file)


def _array(data: bytes, path: Path) -> np.ndarray:
    """A view of the bytes, so that a header which claims too much allocates nothing."""
    stream = io.BytesIO(data)
    first_version = npy.read_magic(stream) == (1, 0)
    read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
    shape, fortran_order, dtype = read_header(stream)
    if dtype.hasobject:
        raise InputError(
            f"{path} holds pickled Python objects, which are never loaded. Save plain numbers: "
            "one file per person, or an .npz with one array per participant id."
        )
    values = np.frombuffer(data, dtype, math.prod(shape), stream.tell())
    return values.reshape(shape, order="F" if fortran_order else "C")
