"""Work that several models, targets or analyses would each repeat is done once."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from mindprint.runtime.context import set_to

T = TypeVar("T")
_Store = ContextVar[dict[Hashable, Any] | None]

_MOST_KEPT = 12

_kept: _Store = ContextVar("kept", default=None)
_shelves: _Store = ContextVar("shelves", default=None)


@contextmanager
def caching() -> Iterator[None]:
    """Within the block, `cached` remembers its latest results."""
    with _opened(_kept):
        yield


def cached(key: Hashable, compute: Callable[[], T]) -> T:
    """`key` must stand for everything that the result depends on."""
    kept = _kept.get()
    return compute() if kept is None else remembered(kept, key, compute, _MOST_KEPT)


@contextmanager
def caching_across_targets() -> Iterator[None]:
    """Within the block, `cached_across_targets` remembers too, which pays only with many."""
    with caching(), _opened(_shelves):
        yield


def caches_across_targets() -> bool:
    return _shelves.get() is not None


def cached_across_targets(
    shelf: str, key: Hashable, compute: Callable[[], T], most: int = _MOST_KEPT
) -> T:
    """As `cached`. Each `shelf` keeps its own latest results."""
    shelves = _shelves.get()
    if shelves is None:
        return compute()
    return remembered(shelves.setdefault(shelf, {}), key, compute, most)


def remembered(kept: dict[Hashable, Any], key: Hashable, compute: Callable[[], T], most: int) -> T:
    """From `kept`, which drops the result that has gone unused for longest."""
    result: T = kept.pop(key) if key in kept else compute()
    kept[key] = result
    if len(kept) > most:
        del kept[next(iter(kept))]
    return result


@contextmanager
def _opened(store: _Store) -> Iterator[None]:
    outer = store.get()
    with set_to(store, {} if outer is None else outer):
        yield
