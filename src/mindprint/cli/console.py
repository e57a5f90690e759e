"""Progress bars, drawn only for a person at a terminal."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from mindprint.runtime.progress import shown_by


@contextmanager
def progress_bars() -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress, SpinnerColumn

    bars = Progress(
        SpinnerColumn(),
        *Progress.get_default_columns(),
        console=Console(file=sys.stderr),
        transient=True,
        redirect_stderr=False,
    )

    def display(items: Iterable[Any], label: str, total: int | None) -> Iterator[Any]:
        task = bars.add_task(escape(label), total=total)
        try:
            yield from bars.track(items, total=total, task_id=task)
        finally:
            bars.remove_task(task)

    with bars, shown_by(display):
        bars.add_task("Working", total=None)
        yield
