"""Tables that describe regions: a regions.tsv, a list of labels, or sphere centres."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from mindprint.cohort import Regions
from mindprint.cohort.columns import find_column
from mindprint.errors import InputError
from mindprint.read.files import Reading
from mindprint.read.tables.cells import read_cells
from mindprint.read.tables.values import interpret

_LABELS = ("index", "label", "id", "roi", "number")
_NAMES = ("name", "region", "label", "roi")


def read_region_table(path: Path, reading: Reading) -> tuple[Regions, pd.DataFrame]:
    """The regions, and the table with the columns that it has of label, name and radius_mm."""
    cells = read_cells(path, reading, "|".join((*_LABELS, *_NAMES, "x")))
    label = find_column(cells, *_LABELS)
    name = find_column(cells.drop(columns=label or []), *_NAMES)
    axes = [find_column(cells, axis, f"mni_{axis}", f"{axis}_mm", f"{axis}_mni") for axis in "xyz"]
    if not (label or name or all(axes)):
        raise InputError(
            f"{path} has the columns {', '.join(cells.columns)}. A table of regions needs a "
            "header with label or name, or x, y and z."
        )
    if label and name:
        background = cells[name].str.fullmatch("(?i)background|unknown|none|\\?+|")
        cells = cells[~(background & (cells[label] == "0"))]
    typed = interpret(cells, path, reading.ledger, [column for column in (label, name) if column])
    table = typed.table
    given = pd.DataFrame(index=table.index)
    for key, column in (("label", label), ("name", name)):
        if column:
            given[key] = table[column].map(tidy_label, na_action="ignore")
    if radius := find_column(cells, "radius_mm", "radius"):
        given["radius_mm"] = typed.numbers(radius)
    counted = pd.Series([str(n + 1) for n in range(len(table))], index=table.index)
    labels = given.get("label", given.get("name", counted))
    for line in labels.index[labels.isna() | labels.duplicated()]:
        raise InputError(f"{path}, line {line}: each region needs a label of its own.")
    xyz_mm = None
    if all(axes):
        xyz_mm = np.column_stack([typed.numbers(str(axis)) for axis in axes])
        if np.isnan(xyz_mm).any():
            reason = f"{path.name} lacks some coordinates, so none are used"
            reading.ledger.add("noted", reason, code="no_coordinates")
            xyz_mm = None
    network = find_column(cells, "network", "network_label")
    networks = tuple(cells[network].where(table[network].notna(), "other")) if network else None
    names = distinct_names(given.get("name", labels).fillna(labels).tolist(), labels.tolist())
    return Regions(tuple(labels), names, xyz_mm, networks), given


def tidy_label(label: str) -> str:
    """One spelling for a label number: "007" and "7.0" are "7"."""
    number = re.fullmatch(r"([0-9]+)(\.0*)?", label)
    return (number[1].lstrip("0") or "0") if number else label.removeprefix("'")


def distinct_names(names: Sequence[str], labels: Sequence[str]) -> tuple[str, ...]:
    """Atlases reuse names; adding the label tells such regions apart."""
    uses = Counter(names)
    return tuple(n if uses[n] == 1 else f"{n} ({k})" for n, k in zip(names, labels, strict=True))
