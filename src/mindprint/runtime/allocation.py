"""The cores and memory that this process has been given, which may be far less than it sees."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from math import ceil, inf

import psutil

from mindprint.errors import InputError
from mindprint.runtime import cgroups
from mindprint.runtime.context import set_to

GB = 1024**3
THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
_SLURM_UNIT = 1024**2


@dataclass(frozen=True)
class Share:
    """What one of several tasks that run at once may use."""

    cores: float = inf
    memory_bytes: float = inf


_WHOLE = Share()
_share = ContextVar("share", default=_WHOLE)


@contextmanager
def confined_to(share: Share) -> Iterator[None]:
    with set_to(_share, share):
        yield


def share_of(tasks: int) -> Share:
    """Each one's part, when that many run at once."""
    cores = min(max(_allocated_cores() // tasks, 1), usable_cores())
    return Share(cores, memory_limit_bytes() // tasks)


def own_share() -> Share:
    return _share.get()


def visible_cores() -> set[int]:
    """The processors that this process may be scheduled on."""
    if psutil.MACOS:
        return set(range(psutil.cpu_count()))
    return set(psutil.Process().cpu_affinity())


def usable_cores() -> int:
    """The most threads to run: the allocation, under any ceiling that the user has set."""
    return int(min(_allocated_cores(), *map(_stated, THREAD_VARIABLES)))


def memory_limit_bytes() -> int:
    """MINDPRINT_MEMORY_GB, or else the least of the machine's, the cgroup's and SLURM's."""
    stated = os.environ.get("MINDPRINT_MEMORY_GB")
    if stated is None:
        slurm = min(_stated("SLURM_MEM_PER_NODE"), _stated("SLURM_MEM_PER_CPU") * _slurm_cores())
        whole = min(psutil.virtual_memory().total, cgroups.memory_quota(), slurm * _SLURM_UNIT)
    else:
        try:
            whole = int(float(stated) * GB)
        except (ValueError, OverflowError):
            raise InputError(f"MINDPRINT_MEMORY_GB is '{stated}'; it must be a number.") from None
    return int(min(whole, _share.get().memory_bytes))


def _allocated_cores() -> int:
    limits = (len(visible_cores()), cgroups.processor_quota(), _slurm_cores(), _share.get().cores)
    return ceil(min(limits))


def _slurm_cores() -> float:
    return min(_stated("SLURM_CPUS_PER_TASK"), _stated("SLURM_CPUS_ON_NODE"))


def _stated(variable: str) -> float:
    """Infinite if it is unset, or 0 as for a whole node. OpenMP lists nested levels with commas."""
    text = os.environ.get(variable, "").partition(",")[0].strip()
    return int(text) if text.isdecimal() and int(text) else inf
