"""Large feature arrays, in memory or mapped from disk."""

import mmap
import shutil
import tempfile
from collections.abc import Iterator

import numpy as np

from mindprint.errors import InputError
from mindprint.runtime.allocation import memory_limit_bytes

_PIECE_CELLS = 2**23
_CACHES_IN_A_PIECE = 64


def allocate(rows: int, columns: int) -> np.ndarray:
    """An empty float32 array; one larger than a quarter of memory lives in a temporary file."""
    size = 4 * rows * columns
    if size <= memory_limit_bytes() // 4:
        return np.empty((rows, columns), dtype=np.float32)
    free = shutil.disk_usage(tempfile.gettempdir()).free
    if size > free:
        raise InputError(
            f"{rows:,} samples x {columns:,} features would need {size / 1024**3:.3g} GB in "
            f"{tempfile.gettempdir()}, which has {free / 1024**3:.3g} GB free. Use fewer regions, "
            "or point TMPDIR at a larger disk."
        )
    with tempfile.TemporaryFile() as file:
        file.truncate(size)
        # Not numpy.memmap, which joblib would send to its workers by the name that this file lacks.
        return np.frombuffer(mmap.mmap(file.fileno(), size), np.float32).reshape(rows, columns)


def pieces(length: int, cells_each: int) -> Iterator[slice]:
    """Cut an axis into slices that are cheap to copy, given the cells in each of its entries."""
    step = max(1, _PIECE_CELLS // max(1, cells_each))
    return (slice(start, min(start + step, length)) for start in range(0, length, step))


def small_pieces(length: int, cells_each: int) -> Iterator[slice]:
    """Slices that stay in the processor's cache, for work that passes over them many times."""
    return pieces(length, _CACHES_IN_A_PIECE * cells_each)
