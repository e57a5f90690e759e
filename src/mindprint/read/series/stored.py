"""What a format's reader returns: one person's scans, or a stack of people."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from mindprint.cohort import Ledger
from mindprint.errors import InputError
from mindprint.read.files import MAX_TABLE_BYTES
from mindprint.runtime.allocation import memory_limit_bytes

_MAX_ARRAY_BYTES = 16 * 2**30
# More than an analysis takes, so that --regions can choose among them.
MAX_STORED_REGIONS = 5_000


@dataclass(eq=False)
class StoredScan:
    """One scan's float32 numbers, with all that its file says of them.

    `values` has two axes, or one for a row of edges. `labels` name the columns. `oriented` says
    that time is in rows, and `is_matrix` that both axes are regions. `z_scale` says that the
    values are Fisher z, times that number. `entities` tell apart the scans of one file.
    `possible_ids` are lists in the file that would be ids, if it turns out to hold many people.
    """

    values: np.ndarray
    labels: tuple[str, ...] | None = None
    oriented: bool = False
    is_matrix: bool = False
    z_scale: float | None = None
    entities: dict[str, str] = field(default_factory=dict)
    tr_s: float | None = None
    start_s: float = 0.0
    keeps_clock: bool = True
    xyz_mm: np.ndarray | None = None
    possible_ids: Sequence[Sequence[str]] = ()


@dataclass(frozen=True, eq=False)
class StackedScans:
    """Several people in one file, and their ids if it has them.

    An array does not say which axis is people, so `splits` has each way to cut it, the likeliest
    first. A split is a list of people, and a person a list of scans. `possible_ids` are lists that
    the file does not call ids, such as a first column without a heading.
    """

    splits: list[list[list[StoredScan]]]
    people: Sequence[str] | None = None
    possible_ids: Sequence[Sequence[str]] = ()


@dataclass(frozen=True)
class StoredFile:
    """A file to read. `variable` is the user's choice among several arrays in it."""

    path: Path
    data: bytes
    ledger: Ledger
    variable: str | None = None


Content = list[StoredScan] | StackedScans


def array_limit_bytes() -> int:
    """The most that one file may hold. It is in memory twice while it is read."""
    return min(_MAX_ARRAY_BYTES, max(memory_limit_bytes() // 2, MAX_TABLE_BYTES))


def as_float32(values: np.ndarray, path: Path) -> np.ndarray:
    if values.dtype.kind not in "fiu" or values.ndim not in (1, 2, 3) or not values.size:
        raise InputError(
            f"{path} holds {values.dtype} values of shape {values.shape}. Expected real numbers, "
            "as volumes x regions, a square matrix or a row of edges, for one person or stacked "
            "for several."
        )
    with np.errstate(over="ignore", invalid="ignore"):
        return values.astype(np.float32, order="C")
