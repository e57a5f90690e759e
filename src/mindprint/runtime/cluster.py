"""Tasks on a Dask scheduler's workers."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from math import inf
from typing import Any, TypeVar

import cloudpickle
import dask
from distributed import Client, KilledWorker, get_worker

from mindprint.errors import InputError
from mindprint.runtime.allocation import Share, confined_to, share_of

T = TypeVar("T")
R = TypeVar("R")

_CONNECT_TIMEOUT_S = 10


@dataclass(frozen=True)
class Cluster:
    client: Any

    @property
    def size(self) -> int:
        """At least two, since workers may still be in the queue."""
        return int(max(sum(self.client.nthreads().values()), 2))

    @contextmanager
    def results(self, task: Callable[[T], R], items: Sequence[T]) -> Iterator[Iterator[R]]:
        # The task, with its arrays, is sent once, as a step of the graph. Scattered data would be
        # lost for good with the worker that held it.
        loaded = self.client.submit(cloudpickle.loads, cloudpickle.dumps(task), pure=False)
        pickled = list(map(cloudpickle.dumps, items))
        futures = self.client.map(_in_worker, [loaded] * len(items), pickled, pure=False)
        try:
            yield (future.result() for future in futures)
        except KilledWorker:
            raise MemoryError("One task killed several workers in turn.") from None
        finally:
            self.client.cancel([loaded, *futures])


@contextmanager
def connected(address: str) -> Iterator[Cluster]:
    try:
        client = Client(address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answered at {address}: {error}") from None
    with client:
        yield Cluster(client)


def _in_worker(task: Callable[[T], R], item: bytes) -> R:
    worker = get_worker()
    tasks = worker.state.nthreads
    # Dask pauses a worker at 80% of its stated memory, and kills it at 95%.
    fraction = dask.config.get("distributed.worker.memory.pause") or 1
    memory_bytes = fraction * (worker.memory_manager.memory_limit or inf) / tasks
    own = share_of(tasks)
    with confined_to(Share(own.cores, min(own.memory_bytes, memory_bytes))):
        return task(cloudpickle.loads(item))
