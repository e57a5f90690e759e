"""Work that several models or analyses would each repeat is done once."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")

_MOST_KEPT = 12

_kept: ContextVar[dict[Hashable, Any] | None] = ContextVar("kept", default=None)


@contextmanager
def caching() -> Iterator[None]:
    """Within the block, `cached` remembers its latest results."""
    outer = _kept.get()
    token = _kept.set({} if outer is None else outer)
    try:
        yield
    finally:
        _kept.reset(token)


def cached(key: Hashable, compute: Callable[[], T]) -> T:
    """`key` must stand for everything that the result depends on."""
    kept = _kept.get()
    if kept is None:
        return compute()
    result: T = kept.pop(key) if key in kept else compute()
    kept[key] = result
    if len(kept) > _MOST_KEPT:
        del kept[next(iter(kept))]
    return result
