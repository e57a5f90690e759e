"""The strict reader of text that a program wrote: a first line, then nothing but numbers."""

import struct
from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from pydantic_core import from_json

from mindprint.read.series.decimals import read_decimals

# Small enough for the processor's cache, and for one odd cell to slow only its own block.
_BLOCK_BYTES = 2**17


def split_clean_text(data: bytes) -> tuple[list[str], np.ndarray] | None:
    """The first line's cells and the numbers under it; None where the text needs more care."""
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n")
    first = data[: data.find(b"\n") + 1].removesuffix(b"\n")
    separator = next((mark for mark in (b"\t", b",") if mark in first), None)
    cells = _cells(first, separator)
    # A comma beside another separator is a decimal mark.
    if not cells or (separator != b"," and b"," in data):
        return None
    parts = []
    for block in _blocks(data, len(first) + 1):
        part = read_decimals(block, separator or b" ", len(cells))
        if part is None:
            part = _read_as_json(block, separator, len(cells), first.endswith(separator or b"\n"))
        if part is None:
            return None
        parts.append(part)
    return (list(cells), np.concatenate(parts)) if parts else None


# A cohort's files share one header, so it is worked out once.
@lru_cache(maxsize=8)
def _cells(first: bytes, separator: bytes | None) -> tuple[str, ...]:
    """None of them if the line is a comment, or needs more care."""
    if not first.isascii() or any(mark in first for mark in (b'"', b";", b"\r", b"\0")):
        return ()
    cells = first.removesuffix(separator or b"").split(separator)
    if separator is None and first.startswith(b"#") and any(cell[:1] != b"#" for cell in cells):
        return ()
    return tuple(cell.strip().decode() for cell in cells)


def _blocks(data: bytes, start: int) -> Iterator[bytes]:
    """Whole lines, without the last one's newline or any blanks at the end of the text."""
    end = len(data.rstrip())
    while start < end:
        stop = data.find(b"\n", start + _BLOCK_BYTES, end)
        stop = end if stop < 0 else stop
        yield data[start:stop]
        start = stop + 1


def _read_as_json(
    block: bytes, separator: bytes | None, columns: int, ends_in_separator: bool
) -> np.ndarray | None:
    """A row of numbers is nearly a JSON array, whose strict grammar lets nothing doubtful pass."""
    # These letters rule out true, false and null.
    if b"u" in block or b"l" in block:
        return None
    if b"n" in block:
        block = block.replace(b"n/a", b"NaN").replace(b"nan", b"NaN")
    if separator is None:
        lines = [b",".join(line.split()) for line in block.split(b"\n")]
    else:
        lines = block.translate(bytes.maketrans(separator, b",")).split(b"\n")
    if ends_in_separator:
        lines = [line.rstrip().removesuffix(b",") for line in lines]
    row = struct.Struct(f"{columns}d")
    try:
        packed = b"".join([row.pack(*from_json(b"[%b]" % line)) for line in lines])
    except (ValueError, OverflowError, struct.error):
        return None
    return np.frombuffer(packed).reshape(len(lines), columns)
