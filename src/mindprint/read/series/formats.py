"""The formats that hold series or matrices. Of two copies of a scan, the earlier format is read."""

from collections.abc import Callable

from mindprint.read.series.cifti import read_cifti
from mindprint.read.series.matlab import read_mat
from mindprint.read.series.numpy_arrays import read_npy, read_npz
from mindprint.read.series.stored import Content, StoredFile
from mindprint.read.series.text import read_text

FORMATS: dict[str, Callable[[StoredFile], Content]] = {
    ".npy": read_npy,
    ".npz": read_npz,
    ".tsv": read_text,
    ".1d": read_text,
    ".csv": read_text,
    ".txt": read_text,
    ".mat": read_mat,
    ".ptseries.nii": read_cifti,
    ".pconn.nii": read_cifti,
}
