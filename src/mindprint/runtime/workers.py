"""One way to spread independent tasks: on threads, over local processes, or on Dask."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise
from typing import Protocol, TypeVar

from mindprint.runtime.allocation import confined_to, own_share, usable_cores
from mindprint.runtime.caching import caching_across_targets
from mindprint.runtime.context import set_to
from mindprint.runtime.extras import require_extra
from mindprint.runtime.progress import track
from mindprint.runtime.threads import following_load, single_threaded

T = TypeVar("T")
R = TypeVar("R")

# More would only queue for the GIL.
_MOST_THREADS = 16


class Pool(Protocol):
    @property
    def size(self) -> int:
        """How many tasks run at once."""

    def results(
        self, task: Callable[[T], R], items: Sequence[T]
    ) -> AbstractContextManager[Iterator[R]]:
        """In order. Leaving the block ends the tasks that are left."""


_pool: ContextVar[Pool | None] = ContextVar("pool", default=None)


@contextmanager
def workers(jobs: int = 1, cluster: str | None = None) -> Iterator[None]:
    """Within the block, `parallel_map` uses `jobs` processes, or the Dask scheduler `cluster`."""
    with following_load(), _opened(jobs, cluster) as pool, set_to(_pool, pool):
        yield


def _opened(jobs: int, cluster: str | None) -> AbstractContextManager[Pool | None]:
    if cluster is not None:
        require_extra("cluster", "--cluster")
        from mindprint.runtime.cluster import connected

        return connected(cluster)
    if jobs > 1:
        from mindprint.runtime.processes import Processes

        return nullcontext(Processes(jobs))
    return nullcontext(_pool.get())


def worker_count() -> int:
    pool = _pool.get()
    return 1 if pool is None else pool.size


def parallel_map(task: Callable[[T], R], items: Sequence[T], label: str) -> list[R]:
    """`task(item)` for each item, in order, on whatever `workers` has set up.

    A task may run twice (a cluster retries a lost worker's tasks) and must be picklable.
    """
    pool = _pool.get()
    if pool is None or len(items) <= 1:
        return list(track(map(task, items), label, len(items)))
    with pool.results(task, items) as results:
        return list(track(results, label, len(items)))


def map_in_runs(task: Callable[[T], R], items: Sequence[T], label: str) -> list[R]:
    """As `parallel_map`, for tasks that share work: a worker takes a run of neighbouring items."""
    count = min(worker_count(), len(items))
    if count <= 1:
        return parallel_map(task, items, label)
    ends = [len(items) * number // count for number in range(count + 1)]
    runs = [items[start:stop] for start, stop in pairwise(ends)]
    return list(chain.from_iterable(parallel_map(partial(_run_of, task), runs, label)))


def _run_of(task: Callable[[T], R], items: Sequence[T]) -> list[R]:
    with caching_across_targets():
        return list(map(task, items))


def on_threads(task: Callable[[T], R], items: Sequence[T], label: str) -> list[R]:
    """Run many small tasks that release the GIL, one core each.

    For matrices of a few hundred rows this beats letting BLAS share the cores within each.
    """
    count = min(usable_cores(), len(items), _MOST_THREADS)
    if count <= 1:
        return list(track(map(task, items), label, len(items)))
    share = replace(own_share(), cores=1)

    def alone(item: T) -> R:
        with confined_to(share):
            return task(item)

    with single_threaded(), ThreadPoolExecutor(count) as pool:
        try:
            return list(track(pool.map(alone, items), label, len(items)))
        finally:
            pool.shutdown(cancel_futures=True)
