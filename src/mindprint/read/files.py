"""Getting a file's bytes and text, with a record of what was read."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from mindprint.cohort import Ledger
from mindprint.errors import InputError

MAX_TABLE_BYTES = 256 * 2**20
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252"]


@dataclass
class Reading:
    """What a reader has seen so far: each file's SHA-256, and the ledger."""

    ledger: Ledger = field(default_factory=Ledger)
    sources: dict[str, str] = field(default_factory=dict)

    def content(self, path: Path, limit_bytes: int = MAX_TABLE_BYTES) -> bytes:
        try:
            check_size(path, path.stat().st_size, limit_bytes)
            with path.open("rb") as file:
                # A pipe has no size until it is read.
                data = file.read() if file.seekable() else file.read(limit_bytes + 1)
        except OSError as error:
            raise InputError(f"Cannot open {path}: {error.strerror}. Check the path.") from None
        check_size(path, len(data), limit_bytes)
        if not data or data.isspace():
            raise InputError(f"{path} is empty. Recreate it, or move it away.")
        if data.startswith((b"version https://git-lfs", b"/annex/objects/")):
            raise InputError(f"{path} is only a Git LFS or git-annex pointer. Get its content.")
        self.sources[str(path)] = hashlib.sha256(data).hexdigest()
        return data


def check_size(path: Path, size_bytes: int, limit_bytes: int) -> None:
    if size_bytes > limit_bytes:
        raise InputError(
            f"{path} holds {size_bytes / 2**20:,.0f} MB; the limit for such a file is "
            f"{limit_bytes / 2**20:,.0f} MB. Check that it is the right file, or split it."
        )


def decode(data: bytes, path: Path) -> str:
    from charset_normalizer import from_bytes

    best = from_bytes(data, cp_isolation=_ENCODINGS, threshold=10).best()
    if best is None or "\0" in (text := str(best)):
        raise InputError(f"{path} is not a text file. Save it as UTF-8 text, or check its name.")
    return text.lstrip("\ufeff")


@contextmanager
def opening_as(kind: str, path: Path) -> Iterator[None]:
    """Turn whatever a format's library raises on a damaged file into a message."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(
            f"{path} cannot be read as {kind} ({cause}). It may be cut short or misnamed; "
            "recreate it."
        ) from None
