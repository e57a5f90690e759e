"""The numerical libraries' threads keep within the allocation, and give way on busy cores.

Their threads wait for each other by spinning. Once there are more than free cores, each spins
while the one that it waits for is not running, and a job takes many times as long.
"""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache

import psutil
from threadpoolctl import ThreadpoolController

from mindprint.runtime.allocation import THREAD_VARIABLES, usable_cores, visible_cores
from mindprint.runtime.context import set_to
from mindprint.runtime.waiting import TORCH_SPINS

_LOAD_INTERVAL_S = 0.4


class _Load:
    """How many of this process's cores others have kept busy of late."""

    def __init__(self) -> None:
        self.cores = 0.0
        self._read_at = time.monotonic()
        self._others_s = self._time_of_others()

    def refresh(self) -> bool:
        """False if it is too soon to tell anything new."""
        elapsed_s = time.monotonic() - self._read_at
        if elapsed_s < _LOAD_INTERVAL_S:
            return False
        others_s = self._time_of_others()
        self.cores = max(others_s - self._others_s, 0) / elapsed_s
        self._read_at += elapsed_s
        self._others_s = others_s
        return True

    @staticmethod
    def _time_of_others() -> float:
        own = visible_cores()
        times = [one for core, one in enumerate(psutil.cpu_times(percpu=True)) if core in own]
        return float(sum(one.user + one.system for one in times) - time.process_time())


_load = _Load()
# What undoes the latest lowering; None where threads do not follow the load.
_lowered: ContextVar[ExitStack | None] = ContextVar("lowered", default=None)


@cache
def fit_threads_to_allocation() -> None:
    """For the whole process: the libraries that are loaded already, and those to come."""
    cores = usable_cores()
    if cores < len(visible_cores()):
        os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(cores)))
        _lower(cores, ExitStack(), torch_too=True)


@contextmanager
def following_load() -> Iterator[None]:
    """Within the block, the libraries leave out the cores that other programs keep busy."""
    fit_threads_to_allocation()
    _load.refresh()
    if _lowered.get() is not None or usable_cores() == 1:
        yield
        return
    with ExitStack() as undo, set_to(_lowered, undo):
        _give_way(undo)
        yield


def follow_load() -> None:
    undo = _lowered.get()
    if undo is not None and _load.refresh():
        _give_way(undo)


@contextmanager
def single_threaded() -> Iterator[None]:
    """Within the block BLAS has one thread, because the caller runs threads of its own."""
    with ExitStack() as undo, set_to(_lowered, None):
        _lower(1, undo, torch_too=False)
        yield


def _give_way(undo: ExitStack) -> None:
    undo.close()
    free = max(round(len(visible_cores()) - _load.cores), 1)
    if free < usable_cores():
        # Training amplifies rounding, which the number of threads changes. So torch keeps its
        # number, unless it was imported too early to be told to wait briefly.
        _lower(free, undo, torch_too=TORCH_SPINS)


def _lower(most: int, undo: ExitStack, *, torch_too: bool) -> None:
    """No pool is raised, so a limit that the caller has set stays."""
    torch = sys.modules.get("torch")
    if torch is not None and torch_too and torch.get_num_threads() > most:
        undo.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(most)
    for pool in ThreadpoolController().lib_controllers:
        # torch may share its OpenMP with any other library.
        if pool.num_threads > most and (torch is None or torch_too or pool.user_api == "blas"):
            undo.callback(pool.set_num_threads, pool.num_threads)
            pool.set_num_threads(most)
