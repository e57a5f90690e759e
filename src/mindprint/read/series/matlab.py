"""MATLAB files of every version: arrays, cell arrays and structs, or CONN's own."""

import math
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from mindprint.read.files import check_size, opening_as
from mindprint.read.series import conn
from mindprint.read.series.arrays import from_variables
from mindprint.read.series.stored import Content, StoredFile, array_limit_bytes
from mindprint.runtime.isolation import isolated


def read_mat(file: StoredFile) -> Content:
    with opening_as("a MAT-file", file.path):
        variables = read_variables(file.path, skipped=conn.UNUSED_VARIABLES)
        if {"Z", "names"} <= variables.keys():
            return conn.matrices(variables, file)
        if conn.holds_series(variables):
            whole = conn.whole_series_path(file.path)
            if whole != file.path and whole.exists():
                variables |= read_variables(whole, only=["data_sessions"])
            return conn.series(variables, file)
        return from_variables(dict(_fields(variables)), file)


def read_variables(
    path: Path, only: Collection[str] = (), skipped: Collection[str] = ()
) -> dict[str, Any]:
    """Structs are dictionaries and cell arrays are lists; axes of length 1 are gone."""
    import pymatreader

    with opening_as("a MAT-file", path):
        listed = isolated(pymatreader.whosmat, path.absolute())
        wanted = [own for own in listed if (own[0] in only if only else own[0] not in skipped)]
        check_size(path, 4 * sum(math.prod(shape) for _, shape, _ in wanted), array_limit_bytes())
        names = [name for name, _, _ in wanted if not name.startswith(("#", "__"))]
        loaded = isolated(pymatreader.read_mat, path.absolute(), names) if names else {}
        variables = {name: loaded[name] for name in names}
    for name, shape, kind in wanted:
        # A table of cells comes from version 7.3 as one list, column after column.
        if kind == "cell" and min(shape) > 1 and len(variables[name]) == math.prod(shape):
            variables[name] = [variables[name][row :: shape[0]] for row in range(shape[0])]
    return variables


def _fields(struct: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each variable, and each field of a struct under a name such as "data.fc"."""
    for name, value in struct.items():
        if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            value = {field: [item.get(field, []) for item in value] for field in value[0]}
        if isinstance(value, dict):
            yield from _fields(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
