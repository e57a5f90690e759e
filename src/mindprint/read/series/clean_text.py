"""The strict reader of text that a program wrote: a first line, then nothing but numbers."""

import struct

import numpy as np
from pydantic_core import from_json


def split_clean_text(data: bytes) -> tuple[list[str], np.ndarray] | None:
    """The first line's cells and the numbers under it; None where the text needs more care.

    A row of numbers is nearly a JSON array. A JSON parser reads it three times as fast as
    numpy.loadtxt, and its strict grammar lets nothing doubtful through.
    """
    first, _, body = data.partition(b"\n")
    first = first.removesuffix(b"\r")
    separator = next((mark for mark in (b"\t", b",") if mark in first), None)
    odd_heading = not first.isascii() or any(mark in first for mark in (b'"', b";", b"\r", b"\0"))
    # "u" and "l" rule out true, false and null; a comma beside another separator is a decimal mark.
    if odd_heading or b"u" in body or b"l" in body or (separator != b"," and b"," in data):
        return None
    cells = [
        cell.strip().decode() for cell in first.removesuffix(separator or b"").split(separator)
    ]
    if separator is None and first.startswith(b"#") and not all(c[0] == "#" for c in cells):
        return None
    if b"n" in body:
        body = body.replace(b"n/a", b"NaN").replace(b"nan", b"NaN")
    if separator is None:
        lines = [b",".join(line.split()) for line in body.rstrip().split(b"\n")]
    else:
        lines = body.translate(bytes.maketrans(separator, b",")).rstrip().split(b"\n")
    if first.endswith(separator or b"\n"):
        lines = [line.rstrip().removesuffix(b",") for line in lines]
    row = struct.Struct(f"{len(cells)}d")
    try:
        packed = b"".join([row.pack(*from_json(b"[%b]" % line)) for line in lines])
    except (ValueError, OverflowError, struct.error):
        return None
    return (cells, np.frombuffer(packed).reshape(len(lines), -1)) if cells else None
