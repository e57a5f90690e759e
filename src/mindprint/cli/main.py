"""The `mindprint` command. Next to nothing is imported until it can handle a signal."""

import gc
import os
import signal
import sys
from collections.abc import Sequence

from mindprint.runtime.signals import STOP_SIGNALS, Stopping

FAILED = 1
BAD_INPUT = 2
_STDERR = 2
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3


def program() -> None:
    """The process's entry point, which may tune the whole process."""
    stopping = Stopping(on_first=_silence_errors)
    for number in STOP_SIGNALS:
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, stopping)
    # Importing the libraries, and leaving, would spend a second searching their objects for cycles.
    gc.set_threshold(200_000)
    _keep_freed_memory()
    try:
        with stopping.unwinding():
            code = main()
    except BaseException:
        # A library that is interrupted may raise anything, such as an ImportError.
        if stopping.received is None:
            raise
        code = FAILED
    finally:
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
    if code and stopping.received is not None:
        os.write(_STDERR, b"mindprint: Interrupted. No result was left half written.\n")
        code = 128 + stopping.received
    gc.freeze()
    sys.exit(code)


def _keep_freed_memory() -> None:
    """glibc returns each large array to the system, and the next one pays for its pages again."""
    import ctypes
    import platform

    if platform.libc_ver()[0] == "glibc":
        for option, size in ((_M_TRIM_THRESHOLD, 2**28), (_M_MMAP_THRESHOLD, 2**25)):
            ctypes.CDLL(None).mallopt(option, size)


def _silence_errors() -> None:
    """Threads and finalisers that lose their footing would each print a traceback."""
    sys.unraisablehook = lambda unraisable: None
    sys.stderr = open(os.devnull, "w")  # noqa: PTH123, SIM115


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns the exit code."""
    from mindprint.cli.parsing import parse
    from mindprint.errors import InputError

    try:
        command, given = parse(list(sys.argv[1:] if arguments is None else arguments))
        from mindprint.runtime.threads import fit_threads_to_allocation

        fit_threads_to_allocation()
        from mindprint.cli.commands import run_command

        return 0 if run_command(command, given) else FAILED
    except InputError as error:
        return _fail(str(error), BAD_INPUT)
    except BrokenPipeError:
        return FAILED
    except OSError as error:
        where = error.filename or "The output"
        return _fail(f"{where}: {error.strerror or error}. Earlier results are untouched.", FAILED)
    except MemoryError as error:
        fix = "Use fewer people, regions, permutations or --jobs."
        return _fail(f"{str(error).rstrip('.') or 'Out of memory'}. {fix}", FAILED)


def _fail(message: str, code: int) -> int:
    print(f"mindprint: {message}", file=sys.stderr)
    return code
