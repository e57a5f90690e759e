"""Rows of short decimals, such as -12.345678, parsed all at once and correctly rounded."""

import re

import numpy as np

_WHOLE_DIGITS = 7
_DECIMALS = 8
_WINDOW = _WHOLE_DIGITS + 1 + _DECIMALS
_SHORT = re.compile(rb"-?\d{1,7}\.\d{1,8}[^\de]")
# By the digits before and after the point: the bytes of the window around it that hold them.
_MASKS = np.array(
    [
        (b"\xff" * whole + b"\0").rjust(_WHOLE_DIGITS + 1, b"\0") + b"\xff" * decimals
        for whole in range(_WHOLE_DIGITS + 1)
        for decimals in range(_DECIMALS + 1)
    ],
    dtype=f"S{_WINDOW}",
)


def read_decimals(lines: bytes, separator: bytes, columns: int) -> np.ndarray | None:
    """(row, column); None unless every cell has 1 to 7 digits, a point, and 1 to 8 digits.

    `lines` has no newline at its end.
    """
    if not _SHORT.match(lines):
        return None
    text = b"".join([b"0" * _WINDOW, b"\n", lines, b"\n", b"0" * _WINDOW])
    codes = np.frombuffer(text, np.uint8)
    marks = np.flatnonzero((codes <= ord(".")) & (codes != ord("-")))
    row = separator.join([b"."] * columns) + b"\n"
    if codes.take(marks[1:]).tobytes() != row * (len(marks) // len(row)):
        return None
    starts = marks[:-1:2] + 1
    points = marks[1::2]
    is_negative = codes.take(starts) == ord("-")
    whole = points - starts - is_negative
    decimals = marks[2::2] - points - 1
    if not (_is_within(whole, _WHOLE_DIGITS) and _is_within(decimals, _DECIMALS)):
        return None
    windows = np.ndarray(len(text) - _WINDOW, f"V{_WINDOW}", text, strides=(1,))
    digits = windows[points - _WHOLE_DIGITS].view(np.uint8)
    digits -= ord("0")
    digits &= _MASKS.take(whole * (_DECIMALS + 1) + decimals).view(np.uint8)
    if digits.max() > 9:
        return None
    # The point counts as a last digit of 0 in the first eight.
    tenfold_whole, fraction = _in_eights(digits).reshape(-1, 2).T
    # Both sides of the division are exact, so it rounds only once.
    values = (tenfold_whole * 10 ** (_DECIMALS - 1) + fraction) / 10**_DECIMALS
    values *= 1 - 2 * is_negative.view(np.int8)
    return np.asarray(values.reshape(-1, columns))


def _is_within(counts: np.ndarray, most: int) -> bool:
    return bool(counts.min() >= 1 and counts.max() <= most)


def _in_eights(digits: np.ndarray) -> np.ndarray:
    """Each eight digits as a number, in place. One multiplication joins two neighbouring parts."""
    for size in (1, 2, 4):
        pairs = digits.view(f"<u{2 * size}")
        pairs *= 1 + (10**size << 8 * size)
        pairs >>= 8 * size
    return digits.view("<i8")
