"""Jobs too large for the machine are refused before they start."""

import os

from mindprint.errors import InputError

MAX_PEOPLE = 30_000
MAX_REGIONS = 2_000
MAX_PERMUTATIONS = 100_000
# A longer repetition time is almost surely in milliseconds.
MAX_TR_S = 30
_GB = 1024**3


def memory_limit_bytes() -> int:
    """MINDPRINT_MEMORY_GB, which a batch job should set, or else the machine's memory."""
    stated = os.environ.get("MINDPRINT_MEMORY_GB")
    if stated is None:
        import psutil

        return int(psutil.virtual_memory().total)
    try:
        return int(float(stated) * _GB)
    except (ValueError, OverflowError):
        raise InputError(f"MINDPRINT_MEMORY_GB is '{stated}'; it must be a number.") from None


def require_memory(needed_bytes: float, job: str, fix: str) -> None:
    limit = memory_limit_bytes()
    if needed_bytes > limit:
        raise InputError(
            f"{job} would need about {needed_bytes / _GB:.3g} GB of memory, and the limit here is "
            f"{limit / _GB:.3g} GB. {fix}"
        )
