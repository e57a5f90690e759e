"""Ctrl-C and SIGTERM unwind the work, so that every `finally` tidies up behind it."""

# The command imports this before it can handle a signal, so it imports little.
import _thread
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_REPEAT_S = 0.25
_PATIENCE_S = 20


class Stopping:
    """A signal handler. It raises KeyboardInterrupt only inside `unwinding`."""

    def __init__(self, on_first: Callable[[], object] = lambda: None) -> None:
        self.received: int | None = None
        self._on_first = on_first
        self._may_raise = False

    def __call__(self, number: int, frame: object) -> None:
        is_tidying_up = self.received is not None and sys.exception() is not None
        if self.received is None:
            self.received = number
            self._on_first()
            # The threading module takes locks, which the interrupted code may hold.
            _thread.start_new_thread(self._insist, (signal.Signals(number),))
        if self._may_raise and not is_tidying_up:
            raise KeyboardInterrupt

    @contextmanager
    def unwinding(self) -> Iterator[None]:
        self._may_raise = True
        try:
            if self.received is not None:
                raise KeyboardInterrupt
            yield
        finally:
            self._may_raise = False

    @staticmethod
    def _insist(number: signal.Signals) -> None:
        """An interrupt is lost if it lands in a finaliser, or in a library's bare `except`."""
        for _ in range(round(_PATIENCE_S / _REPEAT_S)):
            time.sleep(_REPEAT_S)
            if sys.platform == "win32":
                _thread.interrupt_main(number)
            else:
                # Only a real signal also ends a wait.
                os.kill(os.getpid(), number)
        os._exit(128 + number)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Signals that arrive within this brief block take effect after it."""
    import threading

    received: list[int] = []
    # Only the main thread is ever interrupted. A handler of None was not set by Python.
    is_main = threading.current_thread() is threading.main_thread()
    before = {
        number: signal.signal(number, lambda number, frame: received.append(number))
        for number in STOP_SIGNALS
        if is_main and signal.getsignal(number) is not None
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        if received:
            signal.raise_signal(received[0])
