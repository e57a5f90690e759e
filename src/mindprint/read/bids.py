"""BIDS file names, and finding the files that belong with a given one."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from mindprint.cohort.columns import bare_value
from mindprint.errors import InputError
from mindprint.read.files import Reading, opening_as

# The entities that tell one person's acquisitions of one task apart, in the specification's order.
RUN_KEYS = ("ses", "acq", "ce", "rec", "dir", "run")
_SOURCE_KEYS = ("sub", "task", *RUN_KEYS)
MAX_FILES = 2_000_000
_COMPANION = re.compile(r"\.json$|(_motion|_outliers|_quality|-power|[cC]onfounds\w*)\.(tsv|1D)$")
# Folders of a pipeline's by-products.
_NOT_DATA = {"__MACOSX", "sourcedata", "code", "logs", "log", "figures", "atlases", "nipype"}

# A name's entities as (key, value) pairs.
_Pairs = frozenset[tuple[str, str]]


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


def rest_of_id(stem: str) -> str:
    """The "_012" of sub-NYU_012, an id that breaks BIDS' rule against underscores; or ""."""
    found = re.search(r"sub-[^_]+(_\d+)(?=_|$)", stem)
    return found[1] if found else ""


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
    return _pairs(general, general) <= _pairs(specific, specific)


def _pairs(found: Mapping[str, str], keys: Iterable[str]) -> _Pairs:
    """Those of these keys that the name has. Run 01 is run 1."""
    return frozenset(
        (key, bare_value(found[key], key) if key == "run" else found[key])
        for key in keys
        if key in found and key != "suffix"
    )


def walk(folder: Path, skipped: Collection[str] = _NOT_DATA) -> list[Path]:
    """The files under a folder, in order, without hidden ones or those in `skipped` folders."""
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
        folders[:] = sorted(f for f in folders if f[0] != "." and f not in skipped)
        files += [here / name for name in sorted(names) if not name.startswith((".", "~$"))]
        if len(files) > MAX_FILES:
            raise InputError(f"{folder} holds over {MAX_FILES:,} files. Name a folder inside it.")
    return files


class Neighbours:
    """Looks up a file's sidecars and companions among known files, without touching the disk."""

    def __init__(self, files: Iterable[Path]) -> None:
        self._by_acquisition: dict[tuple[Path, _Pairs, str], list[Path]] = defaultdict(list)
        # By folder and suffix, then by which entities the names have, then by their values.
        self._sidecars: dict[tuple[str, str], dict[tuple[str, ...], dict[_Pairs, list[Path]]]] = {}
        for path in files:
            if not _COMPANION.search(path.name):
                continue
            found = entities(path.name)
            if "sub" in found:
                source = _pairs(found, _SOURCE_KEYS)
                self._by_acquisition[path.parent, source, rest_of_id(path.stem)].append(path)
            if path.suffix == ".json":
                forms = self._sidecars.setdefault((str(path.parent), found["suffix"]), {})
                forms.setdefault(tuple(found), {}).setdefault(_pairs(found, found), []).append(path)

    def companions(self, path: Path) -> list[Path]:
        """Files in the same folder, from the same acquisition."""
        own = entities(path.name)
        acquisition = path.parent, _pairs(own, _SOURCE_KEYS)
        return [
            other
            for rest in dict.fromkeys((rest_of_id(split_name(path.name)[0]), ""))
            for other in self._by_acquisition.get((*acquisition, rest), ())
            # XCP-D marks each of several configurations with a hash.
            if entities(other.name).get("hash") in (None, own.get("hash"))
        ]

    def sidecars(self, path: Path) -> list[Path]:
        """The JSON files that describe a file, from the most general to its own."""
        if not self._sidecars:
            return []
        own = entities(path.name)
        found = []
        for folder in reversed(path.parents):
            forms = self._sidecars.get((str(folder), own["suffix"]), {})
            for keys in sorted(forms, key=lambda keys: ("sub" in keys, len(keys))):
                found += forms[keys].get(_pairs(own, keys), [])
        return found


def ending_in(paths: Sequence[Path], *endings: str) -> list[Path]:
    """The files whose names end like one of these patterns, in the order of the patterns."""
    return [path for ending in endings for path in paths if re.search(f"({ending})$", path.name)]


def read_json(path: Path, reading: Reading) -> dict[str, Any]:
    with opening_as("a JSON object", path):
        return {**json.loads(reading.content(path))}
