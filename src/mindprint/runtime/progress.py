"""Long steps announce themselves here; the command line decides whether to draw them."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from mindprint.runtime.context import set_to
from mindprint.runtime.threads import follow_load

T = TypeVar("T")
Display = Callable[[Iterable[Any], str, int | None], Iterable[Any]]

_display: ContextVar[Display | None] = ContextVar("display", default=None)


def track(items: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
    """Yield `items`, advancing a progress bar where one is shown."""
    display = _display.get()
    # Between two steps no library is running, so its threads can safely be changed.
    follow_load()
    for item in items if display is None else display(items, label, total):
        follow_load()
        yield item


@contextmanager
def shown_by(display: Display) -> Iterator[None]:
    with set_to(_display, display):
        yield
