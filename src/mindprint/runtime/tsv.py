"""The one way that tables are written, and results' tables read back."""

import csv
import re
from functools import lru_cache
from pathlib import Path

import pandas as pd

_ROWS_AT_ONCE = 20_000
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_TEXT_COLUMNS = (
    "participant_id session event run state model claim trait parcellation label name region "
    "region_a region_b anatomy anatomy_a anatomy_b side structure network network_a network_b "
    "outcome by group group_a group_b truth prediction target analysis versus"
)


def as_text(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return "'" + cell
    return cell


def write_tsv(table: pd.DataFrame, path: Path, digits: int = 6) -> None:
    """Write BIDS-style: UTF-8, tabs, `n/a` for missing, and no index."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        writer.writerow(map(as_text, table.columns))
        # Three times as fast as DataFrame.to_csv, which checks each number for NaN on its own.
        for start in range(0, len(table), _ROWS_AT_ONCE):
            part = table.iloc[start : start + _ROWS_AT_ONCE]
            writer.writerows(
                zip(*(_cells(column, digits) for _, column in part.items()), strict=True)
            )


def read_tsv(path: Path) -> pd.DataFrame:
    """A result's table as `write_tsv` was given it. True and predicted values stay text."""
    kinds = dict.fromkeys(_TEXT_COLUMNS.split(), str)
    table = pd.read_csv(path, sep="\t", na_values="n/a", keep_default_na=False, dtype=kinds)
    escaped = re.compile(rf"^'(?={_FORMULA.pattern})")
    for name in table.select_dtypes(exclude=["number", "bool"]):
        if table[name].astype(str).str.startswith("'").any():
            table[name] = table[name].replace(escaped, "", regex=True)
    return table.rename(columns=lambda name: escaped.sub("", name))


def _cells(column: pd.Series, digits: int) -> list[object]:
    write = (
        f"%.{digits}g".__mod__
        if pd.api.types.is_float_dtype(column)
        else lru_cache(typed=True)(as_text)
    )
    cells: list[object] = ["n/a"] * len(column)
    present = column.notna().to_numpy()
    values: list[object] = list(map(write, column[present].tolist()))
    if present.all():
        return values
    for row, value in zip(present.nonzero()[0], values, strict=True):
        cells[row] = value
    return cells
