"""A large cohort's scans lie in temporary files, and are in memory only while they are read."""

import mmap
import shutil
import sys
import tempfile
import threading
import time
import weakref
from typing import IO

import numpy as np

from mindprint.runtime.allocation import memory_limit_bytes
from mindprint.runtime.limits import require_memory

_MOST_HELD_BYTES = 2**29
_FILE_BYTES = 2**30
_RELEASE_EVERY_S = 0.05


class Shelf:
    """For one pass over the scans. The first few stay in memory, and the rest go to disk."""

    def __init__(self) -> None:
        self._room = min(_MOST_HELD_BYTES, memory_limit_bytes() // 16)
        self._held = 0
        self._file: _MappedFile | None = None

    def put(self, scan: np.ndarray) -> np.ndarray:
        """The same values, in C order. On disk they are read-only."""
        if not scan.flags.writeable and scan.flags.c_contiguous:
            return scan
        # A view would keep the whole stack that it was cut from.
        is_cut = isinstance(scan.base, np.ndarray) and scan.base.size > scan.size
        scan = np.array(scan, order="C", copy=is_cut or None)
        if self._held + scan.nbytes <= self._room or not scan.size:
            self._held += scan.nbytes
            return scan
        if self._file is None or self._file.room < scan.nbytes:
            size = max(_FILE_BYTES, scan.nbytes)
            if shutil.disk_usage(tempfile.gettempdir()).free < 2 * size:
                return self._hold_anyway(scan)
            self._file = _MappedFile(size)
        return self._file.append(scan)

    def _hold_anyway(self, scan: np.ndarray) -> np.ndarray:
        self._held += scan.nbytes
        fix = f"{tempfile.gettempdir()} has no room for them. Point TMPDIR at a larger disk."
        # As much again is left for the analysis.
        require_memory(2 * self._held, "The scans", fix)
        return scan


class _MappedFile:
    """It has no name, and is gone once no array looks at it."""

    def __init__(self, size: int) -> None:
        self._file: IO[bytes] = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._file.truncate(size)
        self._mapping = mmap.mmap(self._file.fileno(), size, access=mmap.ACCESS_READ)
        self.room = size
        if sys.platform != "win32":
            watched = weakref.ref(self._mapping)
            threading.Thread(target=_release_pages, args=[watched], daemon=True).start()

    def append(self, scan: np.ndarray) -> np.ndarray:
        start = self._file.tell()
        self._file.write(scan.data)
        self._file.flush()
        self.room -= scan.nbytes
        return np.frombuffer(self._mapping, scan.dtype, scan.size, start).reshape(scan.shape)


def _release_pages(watched: "weakref.ref[mmap.mmap]") -> None:
    """Pages that were read count as the job's memory, and Dask and SLURM kill a job by that."""
    while (mapping := watched()) is not None:
        mapping.madvise(mmap.MADV_DONTNEED)
        del mapping
        time.sleep(_RELEASE_EVERY_S)
