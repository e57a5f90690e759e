"""The one way that tables are written, and results' tables read back."""

import re
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

_CELLS_AT_ONCE = 1_000_000
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NEEDS_QUOTES = re.compile(r'[\t\r\n"]')
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_TEXT_COLUMNS = (
    "participant_id session event run state model claim trait parcellation label name region "
    "region_a region_b anatomy anatomy_a anatomy_b side structure network network_a network_b "
    "outcome by group group_a group_b truth prediction target analysis versus"
)


def write_tsv(table: pd.DataFrame, path: Path, digits: int = 6) -> None:
    """Write BIDS-style: UTF-8, tabs, `n/a` for missing, and no index."""
    step = _CELLS_AT_ONCE // max(table.shape[1], 1) + 1
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write("\t".join(map(_field, table.columns)) + "\n")
        # One format for a whole row is several times as fast as DataFrame.to_csv.
        for start in range(0, len(table), step):
            part = table.iloc[start : start + step]
            columns = [_format_and_cells(column, digits) for _, column in part.items()]
            line = "\t".join(form for form, _ in columns) + "\n"
            rows = zip(*(cells for _, cells in columns), strict=True)
            file.write("".join(map(line.__mod__, rows)))


def read_tsv(path: Path) -> pd.DataFrame:
    """A result's table as `write_tsv` was given it. True and predicted values stay text."""
    kinds = dict.fromkeys(_TEXT_COLUMNS.split(), str)
    table = pd.read_csv(path, sep="\t", na_values="n/a", keep_default_na=False, dtype=kinds)
    escaped = re.compile(rf"^'(?={_FORMULA.pattern})")
    for name in table.select_dtypes(exclude=["number", "bool"]):
        if table[name].astype(str).str.startswith("'").any():
            table[name] = table[name].replace(escaped, "", regex=True)
    return table.rename(columns=lambda name: escaped.sub("", name))


def _format_and_cells(column: pd.Series, digits: int) -> tuple[str, list[object]]:
    number = f"%.{digits}g"
    is_float = pd.api.types.is_float_dtype(column)
    present = pd.notna(column.array)
    if is_float and present.all():
        return number, column.tolist()
    write = number.__mod__ if is_float else lru_cache(maxsize=None, typed=True)(_field)
    cells = np.full(len(column), "n/a", dtype=object)
    cells[present] = np.fromiter(map(write, column.astype(object).to_numpy()[present]), object)
    return "%s", cells.tolist()


def _field(cell: object) -> str:
    """With an apostrophe before text that a spreadsheet would run as a formula."""
    text = str(cell)
    if isinstance(cell, str) and _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
