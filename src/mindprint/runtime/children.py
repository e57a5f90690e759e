"""Worker processes leave Ctrl-C to their parent, tidy up on SIGTERM, and never outlive it."""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import resource_tracker

from mindprint.runtime.signals import STOP_SIGNALS, Stopping, uninterrupted

TIDYING_S = 2
_WATCH_S = 0.2

stopping = Stopping()


@contextmanager
def starting_children() -> Iterator[None]:
    """A process that starts within the block gets no signal until it calls `become_child`."""
    with uninterrupted():
        if sys.platform == "win32":
            yield
            return
        # The tracker would otherwise start with the first child, and unblock the signals.
        resource_tracker.ensure_running()
        before = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
        try:
            yield
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)


def become_child(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, stopping)
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
        threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(_WATCH_S)
    # Nobody is left to hand a result to, and trying would print a traceback.
    sys.stderr = None
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(TIDYING_S)
    os._exit(1)
