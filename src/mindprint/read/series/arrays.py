"""From an array, or a file's named variables, to scans."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mindprint.cohort.columns import as_label, looks_numeric, plain_name
from mindprint.errors import InputError, choose, listing
from mindprint.read.ids import ID_HEADING
from mindprint.read.series.content import is_square_matrix
from mindprint.read.series.stored import Content, StackedScans, StoredFile, StoredScan, as_float32

_IDS = re.compile(rf"({ID_HEADING})(s|list|names?)?")
_LABELS = re.compile(r"(roi|region|node)?(labels|names)|regions|rois")


def from_array(scan: StoredScan, path: Path, people: Sequence[str] | None = None) -> Content:
    """One scan or, with three axes or with several ids, a stack."""
    values = scan.values
    if values.ndim < 3 and len(people or ()) < 2:
        return StackedScans([[[scan]]], people) if people else [scan]
    # NumPy users put people first; MATLAB users and BrainIAK put them last.
    axes = [2, 0, 1] if path.suffix.lower() == ".mat" else [0, 2, 1]
    cuts = [np.moveaxis(values, axis, 0) for axis in (axes if values.ndim == 3 else [0, -1])]
    cuts = [cut for cut in cuts if is_square_matrix(cut[0])][:1] or cuts
    # A list called `names` may be as long as the axis of people.
    labels = [scan.labels if len(scan.labels or ()) in cut.shape[1:] else None for cut in cuts]
    splits = [
        [[StoredScan(own, names)] for own in cut] for cut, names in zip(cuts, labels, strict=True)
    ]
    return StackedScans(splits, people, scan.possible_ids)


def from_variables(variables: Mapping[str, Any], file: StoredFile) -> Content:
    """The scans among arrays and lists of arrays, with any ids and labels beside them."""
    candidates = [name for name, value in variables.items() if _holds_scans(value)]
    parts = zip(*(name.split(".") for name in candidates), strict=False)
    ids = next((list(own) for own in parts if len(set(own)) == len(candidates)), [])
    if file.variable is None and _are_people(ids, [variables[name] for name in candidates]):
        return StackedScans([[[_scan(variables[name], file.path)] for name in candidates]], ids)
    name = _chosen(candidates, variables, file)
    for other in candidates:
        if other != name:
            reason = f"the variable {other}; {name} is read"
            file.ledger.add("left out", reason, code="other_variable")
    lists = _lists(variables, name)
    labels = _first(lists, _LABELS)
    people = _first(lists, _IDS)
    # Whole numbers could be anything, such as an order or a score.
    possible = [
        texts
        for key, texts in lists.items()
        if re.search("(?i)sub(?!net)|(?<!roi_)(?<!node_)id$", key)
        or not all(map(looks_numeric, texts))
    ]
    if isinstance(variables[name], np.ndarray):
        scan = replace(_scan(variables[name], file.path, labels), possible_ids=possible)
        return from_array(scan, file.path, people)
    rows = [row if isinstance(row, list) else [row] for row in variables[name]]
    if all(row and isinstance(row[0], str) for row in rows):
        possible.append(tuple(row[0] for row in rows))
        rows = [row[1:] for row in rows]
    # A cell array of people x runs, or of runs x people. An empty cell is a missing scan.
    tables = [rows]
    if len({len(row) for row in rows}) == 1:
        tables.append([list(column) for column in zip(*rows, strict=True)])
    tables.sort(key=len, reverse=True)
    splits = [[_runs(row, file.path, labels) for row in table] for table in tables]
    return StackedScans(splits, people, possible)


def _scan(values: np.ndarray, path: Path, labels: tuple[str, ...] | None = None) -> StoredScan:
    # A stack's `labels` are often the people's classes.
    are_regions = labels and len(set(labels)) == len(labels) and len(labels) in values.shape
    return StoredScan(as_float32(values, path), labels if are_regions else None)


def _runs(cells: Sequence[Any], path: Path, labels: tuple[str, ...] | None) -> list[StoredScan]:
    scans = {n: _scan(np.asarray(c), path, labels) for n, c in enumerate(cells, 1) if np.size(c)}
    return [
        replace(scan, entities={"run": str(number)}) if len(cells) > 1 else scan
        for number, scan in scans.items()
    ]


def _holds_scans(value: object) -> bool:
    if isinstance(value, list):
        return any(map(_holds_scans, value))
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "fiu":
        return False
    return sum(size > 1 for size in value.shape) >= 2


def _are_people(names: list[str], values: list[Any]) -> bool:
    """Whether the arrays are named by id, and not arr_0 or netmats1 and netmats2."""
    numbered = all(re.search(r"\d", name) and not re.match(r"arr_\d", name) for name in names)
    ordinals = len(names) < 5 and all(re.fullmatch(r"[A-Za-z_]{2,}\d", name) for name in names)
    flat = all(isinstance(value, np.ndarray) and value.ndim == 2 for value in values)
    return len(names) > 1 and numbered and flat and not ordinals


def _chosen(candidates: list[str], variables: Mapping[str, Any], file: StoredFile) -> str:
    if file.variable:
        return choose(f"array in {file.path.name} called", file.variable, candidates)
    stacks = [n for n in candidates if isinstance(variables[n], list) or variables[n].ndim > 2]
    vectors = [
        name
        for name, value in variables.items()
        if isinstance(value, np.ndarray) and value.dtype.kind == "f" and value.size > 2
    ]
    found = stacks or candidates or vectors
    if len(found) > 1:
        raise InputError(f"{file.path} holds {listing(found)}. Choose one with --variable.")
    if not found:
        raise InputError(
            f"{file.path} holds no array of scans among {listing(variables) or 'its variables'}. "
            "Save the series or matrices as a numeric array, or as a cell array of them."
        )
    return found[0]


def _lists(variables: Mapping[str, Any], chosen: str) -> dict[str, tuple[str, ...]]:
    """The lists of words or numbers, first those in the struct of the `chosen` array."""
    struct = chosen.rpartition(".")[0]
    lists = {}
    for name in sorted(variables, key=lambda name: name.rpartition(".")[0] != struct):
        value = variables[name]
        if name == chosen or _holds_scans(value):
            continue
        items = value if isinstance(value, list) else np.ravel(value).tolist()
        if all(isinstance(item, str | bytes | int | float) for item in items):
            texts = (item.decode() if isinstance(item, bytes) else item for item in items)
            lists[name] = tuple(as_label(text).strip() for text in texts)
    return lists


def _first(lists: dict[str, tuple[str, ...]], pattern: re.Pattern[str]) -> tuple[str, ...] | None:
    named = (key for key in lists if pattern.fullmatch(plain_name(key.rpartition(".")[2])))
    return lists.get(next(named, ""))
