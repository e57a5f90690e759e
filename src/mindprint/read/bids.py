"""BIDS file names, and finding the files that belong with a given one."""

import json
import math
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from mindprint.cohort.columns import bare_value
from mindprint.errors import InputError
from mindprint.read.files import Reading, opening_as
from mindprint.runtime.limits import MAX_TR_S

# The entities that tell one person's acquisitions of one task apart, in the specification's order.
RUN_KEYS = ("ses", "acq", "ce", "rec", "dir", "run")
SOURCE_KEYS = ("sub", "task", *RUN_KEYS)
MAX_FILES = 2_000_000
_COMPANION = re.compile(r"\.json$|(_motion|_outliers|_quality|-power|[cC]onfounds\w*)\.(tsv|1D)$")
_NOT_DATA = {"__MACOSX", "sourcedata", "code", "logs", "log", "figures", "atlases", "nipype"}


def split_name(name: str) -> tuple[str, str]:
    """A file name's stem and lower-case extension, which may be double (".nii.gz")."""
    found = re.search(r"(\.[a-z]+\.nii|\.nii\.gz|\.\w+)$", name, re.IGNORECASE)
    return (name[: found.start()], found[0].lower()) if found else (name, "")


def entities(name: str) -> dict[str, str]:
    """The key-value pairs in a file name, and its remaining words as "suffix"."""
    found = {}
    words = []
    for part in split_name(name)[0].split("_"):
        key, _, value = part.partition("-")
        if value and key.isalpha() and key.islower():
            found[key] = value
        else:
            words.append(part)
    return found | {"suffix": "_".join(words)}


def inherited(folders: Iterable[str]) -> dict[str, str]:
    """The person and session that a file's folders name."""
    pairs = (re.fullmatch("(sub|ses)-([^_.]+)", name) for name in folders)
    return {pair[1]: pair[2] for pair in pairs if pair}


def run_name(found: Mapping[str, str]) -> str:
    return "_".join(f"{key}-{found[key]}" for key in RUN_KEYS if key in found)


def same_value(first: str, second: str, key: str = "") -> bool:
    return bare_value(first, key) == bare_value(second, key)


def applies(general: Mapping[str, str], specific: Mapping[str, str]) -> bool:
    """The inheritance principle: each entity of `general` has the same value in `specific`."""
    return all(
        key in specific
        and (value == specific[key] or (key == "run" and same_value(value, specific[key])))
        for key, value in general.items()
        if key != "suffix"
    )


def walk(folder: Path) -> list[Path]:
    """The files under a folder, in order, without hidden files or a pipeline's by-products."""
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}. Check the path.")

    def refuse(error: OSError) -> None:
        raise InputError(f"Cannot list {error.filename}: {error.strerror}.")

    files: list[Path] = []
    visited = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        here = Path(parent)
        if (real := here.resolve()) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(f for f in folders if f[0] != "." and f not in _NOT_DATA)
        files += [here / name for name in sorted(names) if not name.startswith((".", "~$"))]
        if len(files) > MAX_FILES:
            raise InputError(f"{folder} holds over {MAX_FILES:,} files. Name a folder inside it.")
    return files


class Neighbours:
    """Looks up a file's sidecars and companions among known files, without touching the disk."""

    def __init__(self, files: Iterable[Path]) -> None:
        self._files: dict[tuple[str, str], list[tuple[dict[str, str], Path]]] = defaultdict(list)
        for path in files:
            if _COMPANION.search(path.name):
                found = entities(path.name)
                self._files[str(path.parent), found.get("sub", "")].append((found, path))

    def companions(self, path: Path, ending: str) -> list[Path]:
        """Files in the same folder, from the same acquisition, whose names match `ending`."""
        named = entities(path.name)
        own = _source(named)
        return [
            other
            for found, other in self._files.get((str(path.parent), own.get("sub", "?")), ())
            if re.search(f"({ending})$", other.name)
            and _source(found).keys() == own.keys()
            and applies(_source(found), own)
            # XCP-D marks each of several configurations with a hash.
            and found.get("hash") in (None, named.get("hash"))
        ]

    def sidecars(self, path: Path) -> list[Path]:
        """The JSON files that describe a file, from the most general to its own."""
        if not self._files:
            return []
        own = entities(path.name)
        return [
            other
            for folder in reversed(path.parents)
            for person in dict.fromkeys(("", own.get("sub", "")))
            for found, other in sorted(
                self._files.get((str(folder), person), ()), key=lambda pair: len(pair[0])
            )
            if other.suffix == ".json" and found["suffix"] == own["suffix"] and applies(found, own)
        ]


def _source(found: Mapping[str, str]) -> dict[str, str]:
    return {key: found[key] for key in SOURCE_KEYS if key in found}


def read_json(path: Path, reading: Reading) -> dict[str, Any]:
    with opening_as("a JSON object", path):
        return {**json.loads(reading.content(path))}


def number_in(sidecar: Mapping[str, Any], key: str, path: Path) -> float | None:
    """A sidecar's number; None where it is absent or null."""
    value = sidecar.get(key)
    if value is None or value == "n/a" or value != value:
        return None
    if type(value) not in (int, float) or abs(value) > 1e9 or not math.isfinite(value):
        raise InputError(f"The sidecar of {path} gives {key} as {value!r}. Write a plain number.")
    return float(value)


def repetition_time(sidecar: Mapping[str, Any], path: Path) -> float | None:
    tr_s = number_in(sidecar, "RepetitionTime", path)
    # XCP-D writes the word "TR" as its sampling frequency.
    if tr_s is None and sidecar.get("SamplingFrequency") != "TR":
        rate_hz = number_in(sidecar, "SamplingFrequency", path)
        tr_s = rate_hz and 1 / rate_hz
    if tr_s is not None and not 0 < tr_s <= MAX_TR_S:
        raise InputError(f"The sidecar of {path} gives a TR of {tr_s:g}. Give it in seconds.")
    return tr_s
