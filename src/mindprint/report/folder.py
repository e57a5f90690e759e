"""An output folder that changes all at once, and only in the files that mindprint wrote."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from mindprint.errors import InputError, listing
from mindprint.runtime.signals import uninterrupted

MANIFEST = ".mindprint-files.json"
_LOCK = ".mindprint-lock"
_STAGING = ".mindprint-staging"
_READY = ".mindprint-ready"
# Sealing is mostly waiting for the disk.
_FILES_SEALED_AT_ONCE = 8
# These are what make a result look whole, so they leave first and arrive last.
_MARKERS = ("run.json", "report.html")
_USUAL_NAMES = (
    *_MARKERS,
    "ledger.tsv",
    "methods.md",
    "scores.tsv",
    "predictions.tsv",
    "verdicts.tsv",
)


@contextmanager
def result_folder(out: Path, inputs: Sequence[Path] = ()) -> Iterator[Path]:
    """Lock `out`, and yield a folder to write in. Its files replace the earlier result's.

    Until the block ends well, nothing else in `out` changes. The change itself is a series of
    renames, which the next command on this folder completes if a kill interrupts them.
    """
    _refuse_overlap(out, inputs)
    with ExitStack() as undo:
        with uninterrupted():
            staging = undo.enter_context(_locked(out))
        _install(out)
        _refuse_strangers(out, _USUAL_NAMES)
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir()
        yield staging
        paths = [path for path in staging.rglob("*") if path.is_file()]
        names = [path.relative_to(staging).as_posix() for path in paths]
        with ThreadPoolExecutor(_FILES_SEALED_AT_ONCE) as threads:
            files = dict(zip(names, threads.map(_seal, paths), strict=True))
        _refuse_strangers(out, names)
        (staging / MANIFEST).write_text(json.dumps(files), encoding="utf-8")
        _seal(staging / MANIFEST)
        with uninterrupted():
            staging.rename(out / _READY)
            _install(out)


@contextmanager
def _locked(out: Path) -> Iterator[Path]:
    """Yields the path of the staging folder, and leaves neither it nor the lock behind."""
    is_new = not out.exists()
    out.mkdir(parents=True, exist_ok=True)
    lock = FileLock(out / _LOCK)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"Another mindprint command is writing to {out}. Wait for it, or use another --out."
        ) from None
    try:
        yield out / _STAGING
    finally:
        with uninterrupted():
            shutil.rmtree(out / _STAGING, ignore_errors=True)
            with suppress(OSError):
                (out / _LOCK).unlink()
            lock.release()
            if is_new:
                with suppress(OSError):
                    out.rmdir()


def check_folder(out: Path, inputs: Sequence[Path]) -> None:
    """Refuse now, without a lock, a folder that `result_folder` would refuse after a long job."""
    _refuse_overlap(out, inputs)
    # While another command installs its result, the files and their list disagree.
    if not (out / _LOCK).exists() and not (out / _READY).exists() and not (out / MANIFEST).exists():
        _refuse_strangers(out, _USUAL_NAMES)


def is_whole(out: Path) -> bool:
    """Whether the folder holds a finished result, with every file as it was written."""
    files = _manifest(out)
    unchanged = all(
        (out / name).is_file() and _digest(out / name) == digest for name, digest in files.items()
    )
    return bool(files) and unchanged and not (out / _READY).exists()


def _install(out: Path) -> None:
    """Move a finished result into place. Every step can be repeated after an interruption."""
    ready = out / _READY
    if (ready / MANIFEST).exists():
        for name, digest in sorted(
            _manifest(out).items(), key=lambda item: not item[0].endswith(_MARKERS)
        ):
            _retire(out / name, digest, out)
        (out / MANIFEST).unlink(missing_ok=True)
        for name in sorted(_manifest(ready), key=lambda name: name.endswith(_MARKERS)):
            if (ready / name).exists():
                (out / name).parent.mkdir(parents=True, exist_ok=True)
                (ready / name).replace(out / name)
        (ready / MANIFEST).replace(out / MANIFEST)
    shutil.rmtree(ready, ignore_errors=True)


def _retire(path: Path, digest: str, out: Path) -> None:
    """Remove a file of the earlier result or, if someone has edited it, keep it under a new
    name."""
    if path.is_file() and _digest(path) != digest:
        names = (path.with_name(f"{path.stem}.edited-{number}{path.suffix}") for number in count(1))
        path.rename(next(name for name in names if not name.exists()))
    elif path.is_file():
        path.unlink()
    with suppress(OSError):
        for folder in path.relative_to(out).parents[:-1]:
            (out / folder).rmdir()


def _manifest(folder: Path) -> dict[str, str]:
    try:
        files = dict(json.loads((folder / MANIFEST).read_text(encoding="utf-8")))
    except (OSError, ValueError, TypeError):
        return {}
    return {
        name: digest
        for name, digest in files.items()
        if (folder / name).resolve().is_relative_to(folder.resolve())
    }


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _seal(path: Path) -> str:
    """Force the file to disk, so that a full one shows before the earlier result is gone."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())
    return _digest(path)


def _refuse_strangers(out: Path, names: Sequence[str]) -> None:
    own = _manifest(out)
    blocked = {
        str(above) for name in names for above in Path(name).parents[:-1] if (out / above).is_file()
    }
    strangers = [
        name for name in (*names, *blocked) if name not in own and os.path.lexists(out / name)
    ]
    if strangers:
        raise InputError(
            f"{out} holds {listing(strangers, 5)}, which mindprint did not write and will not "
            "replace. Use another --out."
        )


def _refuse_overlap(out: Path, inputs: Sequence[Path]) -> None:
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file; the output must be a folder.")
    folder = out.resolve()
    own = [(out / name).resolve() for name in _manifest(out)]
    replaced = {place for file in own for place in (file, *file.parents)}
    for path in inputs:
        place = path.resolve()
        if folder.is_relative_to(place):
            raise InputError(f"The output {out} lies in the input {path}. Use a folder outside it.")
        if place in replaced:
            raise InputError(
                f"The input {path} is part of the result in {out}, which would be replaced. Use "
                "another --out."
            )
