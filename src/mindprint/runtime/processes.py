"""Tasks on local processes, which divide this one's cores and memory."""

import os
import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar
from weakref import WeakSet

from joblib import Parallel, delayed
from joblib.externals.loky.process_executor import TerminatedWorkerError
from joblib.parallel import LokyBackend

from mindprint.runtime import children
from mindprint.runtime.allocation import Share, confined_to, share_of
from mindprint.runtime.threads import following_load

T = TypeVar("T")
R = TypeVar("R")

# loky replaces a worker that has grown by 300 MB. That is as it should be, and no task is lost.
warnings.filterwarnings("ignore", "A worker stopped while some jobs were given", UserWarning)


@dataclass(frozen=True)
class Processes:
    size: int

    @contextmanager
    def results(self, task: Callable[[T], R], items: Sequence[T]) -> Iterator[Iterator[R]]:
        share = share_of(self.size)
        backend = _Backend(
            inner_max_num_threads=share.cores,
            initializer=children.become_child,
            initargs=(os.getpid(),),
        )
        # Large arrays reach the workers as files, which in /dev/shm would take memory.
        folder = tempfile.gettempdir()
        parallel = Parallel(self.size, backend, return_as="generator", temp_folder=folder)
        calls = (delayed(_in_worker)(share, task, item) for item in items)
        try:
            with ExitStack() as stack:
                with children.starting_children():
                    results = stack.enter_context(closing(parallel(calls)))
                yield results
        except TerminatedWorkerError:
            raise MemoryError("A worker was killed, as a rule for want of memory.") from None


def _in_worker(share: Share, task: Callable[[T], R], item: T) -> R:
    with children.stopping.unwinding(), confined_to(share), following_load():
        return task(item)


class _Backend(LokyBackend):
    """joblib kills its workers outright, which would leave their half-written files behind."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._futures: WeakSet[Future[Any]] = WeakSet()

    def submit(self, func: Callable[[], Any], callback: Any = None) -> Future[Any]:
        future: Future[Any] = super().submit(func, callback)
        self._futures.add(future)
        return future

    def abort_everything(self, ensure_ready: bool = True) -> None:
        for process in list(self._workers._processes.values()):
            process.terminate()
        wait(list(self._futures), children.TIDYING_S)
        super().abort_everything(ensure_ready)
