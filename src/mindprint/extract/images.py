"""Opening NIfTI and CIFTI files with care, and reading a run one volume at a time."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mindprint.errors import InputError
from mindprint.read.files import check_size, opening_as
from mindprint.read.series.cifti import cifti_clock
from mindprint.runtime.limits import MAX_TR_S

MAX_VOXELS = 2**25
MAX_VOLUMES = 30_000
MAX_WHOLE_IMAGE_BYTES = 2 * 2**30


@dataclass(frozen=True)
class Grid:
    """Where voxels lie. Voxels are numbered as in the file, with the first axis fastest."""

    shape: tuple[int, ...]
    affine_rows: tuple[tuple[float, ...], ...]

    @classmethod
    def of(cls, image: Any) -> "Grid":
        return cls(tuple(map(int, image.shape[:3])), tuple(map(tuple, image.affine.tolist())))

    @property
    def affine(self) -> np.ndarray:
        return np.array(self.affine_rows)

    @property
    def voxel_mm(self) -> np.ndarray:
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    def to_mm(self, indices: np.ndarray) -> np.ndarray:
        return indices @ self.affine[:3, :3].T + self.affine[:3, 3]

    def to_indices(self, xyz_mm: np.ndarray) -> np.ndarray:
        return (xyz_mm - self.affine[:3, 3]) @ np.linalg.inv(self.affine[:3, :3]).T

    def holds(self, indices: np.ndarray) -> np.ndarray:
        return ((indices >= -0.5) & (indices < np.array(self.shape) - 0.5)).all(axis=1)

    def resample(self, volume: np.ndarray, source: "Grid", order: int = 0) -> np.ndarray:
        """A volume from another grid as a flat array on this one: 0 is nearest, 1 linear."""
        if source != self:
            from scipy.ndimage import affine_transform

            mapping = np.linalg.inv(source.affine) @ self.affine
            scaling = mapping[:3, :3]
            shift = mapping[:3, 3]
            # The diagonal form is faster, and settles voxels on a border as nilearn does.
            if np.count_nonzero(scaling) == np.count_nonzero(np.diag(scaling)):
                scaling = np.diag(scaling)
            volume = affine_transform(volume, scaling, shift, self.shape, order=order)
        return volume.ravel(order="F")


def open_image(path: Path) -> Any:
    """The image with only its header read, if that header can be believed."""
    import nibabel

    if not path.is_file():
        raise InputError(f"There is no file {path}. If it is a DataLad link, get its content.")
    with opening_as("a NIfTI or CIFTI image", path):
        image: Any = nibabel.load(path)
        shape = tuple(map(int, image.shape))
        is_cifti = isinstance(image, nibabel.Cifti2Image)
        voxels, volumes = (shape[1:], shape[:1]) if is_cifti else (shape[:3], shape[3:])
        if min(shape) < 1 or math.prod(voxels) > MAX_VOXELS or math.prod(volumes) > MAX_VOLUMES:
            raise InputError(
                f"The header of {path} claims a shape of {shape}; the limits are {MAX_VOXELS:,} "
                f"voxels and {MAX_VOLUMES:,} volumes. The file may be damaged."
            )
        if image.get_data_dtype().kind not in "fiu" or len(shape) < (2 if is_cifti else 3):
            raise InputError(f"{path} is not an image of real numbers in three dimensions or more.")
        if not is_cifti and not (
            (image.header["sform_code"] or image.header["qform_code"])
            and abs(np.linalg.det(image.affine)) > 1e-9
        ):
            raise InputError(
                f"The header of {path} does not say where its voxels lie. Recreate it."
            )
    return image


def whole_array(image: Any, path: Path) -> np.ndarray:
    """All of a mask or an atlas, with NaN as 0 and without trailing axes of length 1."""
    check_size(path, math.prod(map(int, image.shape)) * 4, MAX_WHOLE_IMAGE_BYTES)
    with opening_as("an image", path):
        values = np.nan_to_num(np.asarray(image.dataobj), posinf=0, neginf=0)
    return values.squeeze(tuple(axis for axis in range(3, values.ndim) if values.shape[axis] == 1))


def volumes(image: Any, path: Path) -> Iterator[np.ndarray]:
    """Each volume as a flat array of stored, unscaled values."""
    from isal import igzip

    stored = image.dataobj
    size = math.prod(map(int, image.shape[:3])) * stored.dtype.itemsize
    compressed = path.suffix.lower() == ".gz"
    with opening_as("an image", path), igzip.open(path) if compressed else path.open("rb") as file:
        file.seek(stored.offset)
        # The next volume is decompressed while this one is used.
        with ThreadPoolExecutor(1) as reader:
            ahead = reader.submit(file.read, size)
            for volume in range(image.shape[3]):
                if len(buffer := ahead.result()) != size:
                    raise EOFError(f"it ends in volume {volume + 1} of {image.shape[3]}")
                ahead = reader.submit(file.read, size)
                yield np.frombuffer(buffer, stored.dtype)
            # A gzip stream's checksum is verified only on reaching its end.
            ahead.result()


def header_clock(image: Any) -> tuple[float | None, float]:
    """The repetition time that a header states in a known unit, and its start, in seconds."""
    if len(image.shape) == 2:
        return cifti_clock(image.header.get_axis(0))
    # The time unit's bits, by NIfTI's codes for seconds and milliseconds.
    scale = {8: 1, 16: 1e-3}.get(int(image.header["xyzt_units"]) & 0b111000, 0)
    tr_s = round(float(image.header["pixdim"][4]) * scale, 6)
    return tr_s if 0 < tr_s <= MAX_TR_S else None, 0.0
