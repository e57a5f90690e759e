"""Compiled parsers can crash on a damaged file, so they run in a process of their own."""

import atexit
import os
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from functools import cache
from typing import Any, TypeVar

from mindprint.runtime.children import become_child, starting_children

T = TypeVar("T")

_IDLE_S = 10


def isolated(function: Callable[..., T], *arguments: object, **keywords: object) -> T:
    """Call a library's function. A crash raises RuntimeError, and spares this process.

    The worker keeps the folder that it started in, so paths must be absolute.
    """
    try:
        with starting_children():
            future = _worker().submit(function, *arguments, **keywords)
        result: T = future.result()
    except KeyboardInterrupt:
        _worker().shutdown(kill_workers=True)
        _worker.cache_clear()
        raise
    except BrokenExecutor:
        _worker.cache_clear()
        raise RuntimeError("its content crashed the parser") from None
    return result


@cache
def _worker() -> Any:
    from joblib.externals.loky import ProcessPoolExecutor

    # The executor has to go before the interpreter starts to take its own modules apart.
    atexit.register(_worker.cache_clear)
    silent = {"PYTHONFAULTHANDLER": "", "PYTHONWARNINGS": "ignore"}
    return ProcessPoolExecutor(
        1, timeout=_IDLE_S, env=silent, initializer=become_child, initargs=(os.getpid(),)
    )
