"""One way to spread independent tasks: in this process, over local processes, or on Dask."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from functools import partial
from itertools import chain, pairwise
from typing import Any, TypeVar

from mindprint.errors import InputError
from mindprint.runtime.caching import caching_across_targets
from mindprint.runtime.progress import track

T = TypeVar("T")
R = TypeVar("R")

# A number of local processes, or a Dask client.
_pool: ContextVar[Any] = ContextVar("pool", default=1)
_CONNECT_TIMEOUT_S = 10


@contextmanager
def workers(jobs: int = 1, cluster: str | None = None) -> Iterator[None]:
    """Within the block, `parallel_map` uses `jobs` processes, or the Dask scheduler `cluster`."""
    with nullcontext(jobs) if cluster is None else _connect(cluster) as pool:
        token = _pool.set(_pool.get() if pool == 1 else pool)
        try:
            yield
        finally:
            _pool.reset(token)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--cluster needs Dask: install mindprint's 'cluster' extra.") from None
    try:
        return Client(address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answered at {address}: {error}") from None


def parallel_map(task: Callable[[T], R], items: Sequence[T], label: str) -> Iterable[R]:
    """Yield `task(item)` for each item, in order, on whatever `workers` has set up.

    A task may run twice (a cluster retries a lost worker's tasks) and must be picklable.
    """
    pool = _pool.get()
    if pool == 1 or len(items) <= 1:
        results: Iterable[R] = map(task, items)
    elif isinstance(pool, int):
        from joblib import Parallel, delayed

        results = Parallel(pool, return_as="generator")(delayed(task)(item) for item in items)
    else:
        results = _on_cluster(pool, task, items)
    return track(results, label, len(items))


def map_in_runs(task: Callable[[T], R], items: Sequence[T], label: str) -> Iterable[R]:
    """As `parallel_map`, for tasks that share work: a worker takes a run of neighbouring items."""
    pool = _pool.get()
    count = min(pool if isinstance(pool, int) else max(len(pool.nthreads()), 2), len(items))
    if count <= 1:
        return track(map(task, items), label, len(items))
    ends = [len(items) * number // count for number in range(count + 1)]
    runs = [items[start:stop] for start, stop in pairwise(ends)]
    return chain.from_iterable(parallel_map(partial(_run_of, task), runs, label))


def _run_of(task: Callable[[T], R], items: Sequence[T]) -> list[R]:
    with caching_across_targets():
        return list(map(task, items))


def _on_cluster(client: Any, task: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    import cloudpickle

    # The task, with its arrays, is sent once, as a step of the graph. Scattered data would be
    # lost for good with the worker that held it.
    loaded = client.submit(cloudpickle.loads, cloudpickle.dumps(task), pure=False)
    futures = [client.submit(_call, loaded, cloudpickle.dumps(item), pure=False) for item in items]
    return (future.result() for future in futures)


def _call(task: Callable[[T], R], item: bytes) -> R:
    import cloudpickle

    return task(cloudpickle.loads(item))


def on_threads(task: Callable[[T], R], items: Sequence[T], label: str) -> list[R]:
    """Run many small tasks that release the GIL, one core each.

    For matrices of a few hundred rows this beats letting BLAS share the cores within each.
    """
    if len(items) == 1:
        return [task(items[0])]
    from joblib import cpu_count
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1), ThreadPoolExecutor(min(cpu_count(), 16)) as pool:
        return list(track(pool.map(task, items), label, len(items)))
