"""Jobs too large for the machine are refused before they start."""

from mindprint.errors import InputError
from mindprint.runtime.allocation import GB, memory_limit_bytes, own_share

MAX_PEOPLE = 100_000
MAX_REGIONS = 2_000
MAX_PERMUTATIONS = 100_000
# A longer repetition time is almost surely in milliseconds.
MAX_TR_S = 30


def require_memory(needed_bytes: float, job: str, fix: str) -> None:
    limit = memory_limit_bytes()
    if needed_bytes > limit:
        if limit >= own_share().memory_bytes:
            fix += " That limit is one worker's share, so fewer workers would each have more."
        raise InputError(
            f"{job} would need about {needed_bytes / GB:.3g} GB of memory, and the limit here is "
            f"{limit / GB:.3g} GB. {fix}"
        )
