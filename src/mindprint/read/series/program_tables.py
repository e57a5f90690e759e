"""Tables that a pipeline wrote, such as confounds and motion: tabs, a header, and n/a."""

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from mindprint.errors import InputError
from mindprint.read.files import Reading, opening_as

# XCP-D adds its configuration's hash to every heading.
HASH_ENDING = r"_hash-[\w+]+$"


@dataclass(frozen=True, eq=False)
class ProgramTable:
    """The cells as text, indexed by line number."""

    path: Path
    cells: pd.DataFrame

    def numbers(self, name: str) -> np.ndarray:
        """A column as floats, in which -999 is a value and no code."""
        column = self.cells[name]
        values = pd.to_numeric(column, errors="coerce").to_numpy(dtype=float)
        for line in column.index[column.notna() & ~np.isfinite(values)]:
            raise InputError(f"{self.path}, line {line}: {name} is '{column[line]}', not a number.")
        return values


def read_program_table(path: Path, reading: Reading, header: str | None = None) -> ProgramTable:
    """`header` names the one column of a file that has no header."""
    content = io.BytesIO(reading.content(path))
    with opening_as("a table with tabs", path):
        cells = pd.read_csv(content, sep="\t", header=None, dtype=str, encoding="utf-8-sig")
        cells.index += 1
        if header:
            return ProgramTable(path, cells.set_axis([header], axis="columns"))
    names = cells.iloc[0].fillna("").str.replace(HASH_ENDING, "", regex=True).str.strip("# ")
    cells = cells.iloc[1:].set_axis(names.tolist(), axis="columns")
    return ProgramTable(path, cells.loc[:, ~cells.columns.duplicated()])
