"""FSL's three-column files: onset, duration and weight, without a header, one file to a state."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from mindprint.errors import InputError, listing
from mindprint.read.bids import entities
from mindprint.read.files import Reading
from mindprint.read.ids import unpadded
from mindprint.read.series.free_names import without_runs
from mindprint.read.series.naming import name_files
from mindprint.read.tables.numbers import read_numbers

_THREE_NUMBERS = re.compile(rb"\s*([-+.0-9eE]+[ \t,]+){2}[-+.0-9eE]+[ \t]*(\r|\n|$)")
_KEYS = ["participant_id", "ses", "run", "dir"]


def has_three_columns(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(_THREE_NUMBERS.match(file.read(200).removeprefix(b"\xef\xbb\xbf")))


def three_column_rows(
    paths: Sequence[Path], root: Path, people: Sequence[str], tasks: set[str], reading: Reading
) -> pd.DataFrame:
    """Rows like those of `event_rows`. A file's path says whose they are, and of which run.

    `tasks` are those that the scans' names give.
    """
    owners = _owners(paths, root, people)
    described = {path: _describe(path, root, *owners.get(path, ("", ""))) for path in paths}
    if tasks and any(about["task"] in tasks for about in described.values()):
        described = {p: about for p, about in described.items() if about["task"] in ("", *tasks)}
    personal = any(about["participant_id"] for about in described.values())
    parts = []
    seen: dict[tuple[str, ...], Path] = {}
    for path, about in described.items():
        name = path.relative_to(root)
        if personal and not about["participant_id"] and re.search(r"\d", str(name)):
            reading.ledger.add("left out", f"{name} is of nobody with a scan", code="no_scan")
            continue
        first = seen.setdefault(tuple(about[key] for key in (*_KEYS, "state")), path)
        if first != path:
            raise InputError(
                f"{listing([first, path])} both give the state {about['state']} for the same "
                "scans. Name each after its person and run, as in sub-01_run-1_face.txt, and keep "
                "one task to a folder."
            )
        onsets, durations, weights = read_numbers(reading.content(path), path).values.T
        if not ((durations >= 0) & (abs(onsets) < 1e9)).all():
            raise InputError(f"{path} needs an onset and a duration on each line, in seconds.")
        if len(set(weights) - {0}) > 1:
            reason = f"{name}: the weights in the third column are not used"
            reading.ledger.add("noted", reason, code="event_weights")
        # FSL's users write "0 0 0" for a state that did not occur.
        rows = pd.DataFrame({"onset": onsets, "duration": durations})[weights != 0]
        parts.append(rows.assign(event="", details=[()] * len(rows), **about))
    return pd.concat(parts, ignore_index=True)


def _owners(
    paths: Sequence[Path], root: Path, people: Sequence[str]
) -> dict[Path, tuple[str, str]]:
    """Each file's person and the word that names them: a folder, or the name's first or last."""
    known = {unpadded(person): person for person in people}
    places: dict[int, dict[Path, str]] = {}
    for path in paths:
        folders = path.relative_to(root).parts[:-1]
        words = without_runs([], path.stem)[2].split("_")
        for place, word in enumerate([words[0], words[-1], *folders]):
            if unpadded(word) in known:
                places.setdefault(place, {})[path] = word
    owners = {}
    for words_of in places.values():
        # The 1 in 1_back or cond_1 is a person only if that place names everyone, or most people
        # in several files.
        count = len(set(words_of.values()))
        are_people = count == len(people) or len(people) / 2 < count < len(words_of)
        for path, word in words_of.items():
            if are_people or not re.fullmatch(r"\d{1,3}", word):
                owners[path] = (known[unpadded(word)], word)
    return owners


def _describe(path: Path, root: Path, person: str, word: str) -> dict[str, str]:
    folders = path.relative_to(root).parts[:-1]
    runs, kept_folders, stem = without_runs(folders, path.stem)
    # HCP names the task, run and direction in a folder, as it does the scan.
    scan = next((f"{name}.txt" for name in folders if re.match("[rt]fMRI_", name)), path.name)
    found = runs | name_files([path.with_name(scan)], root)[0].entities
    if not person and "sub" in found:
        person = f"sub-{found['sub']}"
    if word not in folders:
        stem = re.sub(rf"^{re.escape(word)}(_|$)|_{re.escape(word)}$", "", stem, count=1)
    named = entities(f"{stem}.txt")
    label = next((named[key] for key in ("ev", "cond", "condition", "desc") if key in named), "")
    # A file that is named only after its person lies in the folder of its state.
    folder = next(filter(None, reversed(kept_folders)), root.name)
    state = label or named["suffix"] or stem or folder
    about = {key: found.get(key, "") for key in (*_KEYS, "task")}
    return about | {"participant_id": person, "state": state}
