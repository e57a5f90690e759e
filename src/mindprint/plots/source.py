"""The tables that figures are drawn from: those of a result, or of the folder it was saved in."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from mindprint.analyses.results import Result
from mindprint.datasets.anatomy import region_rows
from mindprint.errors import InputError, choose
from mindprint.runtime.tsv import read_tsv

ResultOrFolder: TypeAlias = Result[Any] | str | Path
Where: TypeAlias = Mapping[str, str | None] | None


def has_table(result: ResultOrFolder, name: str) -> bool:
    if isinstance(result, Result):
        return name in result.tables
    return (Path(result) / f"{name}.tsv").is_file()


def table_of(result: ResultOrFolder, name: str) -> pd.DataFrame:
    if not has_table(result, name):
        what = f"This {result.analysis} result" if isinstance(result, Result) else str(result)
        raise InputError(f"{what} has no {name}.tsv, which this figure is drawn from.")
    if isinstance(result, Result):
        return result.tables[name]
    return read_tsv(Path(result) / f"{name}.tsv")


def part_of(table: pd.DataFrame, keys: Sequence[str], where: Where = None) -> pd.DataFrame:
    """The rows with the values in `where` and, for each other one of `keys`, its first value."""
    where = {key: value for key, value in (where or {}).items() if value is not None}
    for key, value in where.items():
        values = table[choose("column", key, table.columns)].astype(str)
        table = table[values == choose(key, str(value), values.unique())]
    for key in keys:
        if key in table and key not in where and len(table):
            table = table[table[key] == table[key].iloc[0]]
    return table


def readable(anatomy: pd.DataFrame, table: pd.DataFrame, column: str) -> np.ndarray:
    """The names to show, followed by their parcellation where there are several."""
    rows = region_rows(anatomy, table, column)
    names = np.where(rows >= 0, anatomy["anatomy"].to_numpy()[rows], table[column].to_numpy())
    if table["parcellation"].nunique() > 1:
        return np.asarray(names + " [" + table["parcellation"].to_numpy(object) + "]")
    return names
