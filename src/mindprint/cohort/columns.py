"""Columns of a participants table: finding them by name, and reading them as numbers or labels."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from mindprint.errors import InputError, listing

NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")
_WITH_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}([.,])[0-9]{3}(\1[0-9]{3})*([.,][0-9]*)?")
_MOST_CODES = 30


def plain_name(name: object) -> str:
    """A column's name without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", str(name)).casefold()


def find_column(table: pd.DataFrame, *names: str) -> str | None:
    """The table's spelling of the first of `names` that it has."""
    spelt = {plain_name(column): str(column) for column in reversed(table.columns)}
    return next((spelt[plain_name(name)] for name in names if plain_name(name) in spelt), None)


def session_column(table: pd.DataFrame) -> str | None:
    return find_column(table, "session_id", "session", "ses")


def counts_up(texts: Sequence[str]) -> bool:
    """Whether the texts run 1, 2, 3 or 0, 1, 2, and so say nothing but their place."""
    return any(all(text == str(n) for n, text in enumerate(texts, first)) for first in (0, 1))


def as_label(value: object) -> str:
    """A table's value as text; whole numbers lose the ".0" that missing values gave them."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def as_labels(column: pd.Series) -> pd.Series:
    """A column as category names, whatever its type."""
    codes, values = pd.factorize(column)
    labels = np.array([*map(as_label, values.tolist()), np.nan], dtype=object)
    return pd.Series(labels[codes], column.index, name=column.name, dtype=object)


def as_variable(column: pd.Series) -> pd.Series:
    """A column to analyse. One stray word must not turn its numbers into categories."""
    if words := stray_words(column):
        people = column.index[column.isin(words)]
        raise InputError(
            f"{column.name} holds numbers, but also {listing(map(repr, words), 5)} (for "
            f"{listing(people, 5)}). Write a number there, or n/a."
        )
    if pd.api.types.is_numeric_dtype(column) and np.isinf(column.astype(float)).any():
        people = column.index[np.isinf(column)]
        raise InputError(f"{column.name} is infinite for {listing(people, 5)}.")
    return column


def as_numbers(column: pd.Series) -> np.ndarray:
    if not pd.api.types.is_numeric_dtype(as_variable(column)):
        raise InputError(
            f"{column.name} must hold numbers, but holds {listing(column.dropna().unique(), 5)}."
        )
    return column.to_numpy(dtype=float)


def stray_words(column: pd.Series) -> list[str]:
    """The cells that keep a column of mostly numbers from being numeric."""
    if pd.api.types.is_numeric_dtype(column):
        return []
    cells = [str(cell) for cell in column.dropna()]
    if sum(map(looks_numeric, cells)) <= len(cells) / 2:
        return []
    distinct = list(dict.fromkeys(cells))
    strays = [cell for cell in distinct if not NUMBER.fullmatch(cell)]
    # Measurements stay text after the person with the stray word has been left out.
    are_codes = len(distinct) <= _MOST_CODES and all(map(str.isdigit, distinct))
    return strays or ([] if are_codes else distinct)


def looks_numeric(cell: str) -> bool:
    """Whether text is a number, with either decimal mark and any thousands marks."""
    return bool(NUMBER.fullmatch(cell.replace(",", ".")) or _WITH_THOUSANDS.fullmatch(cell))


def bare_value(value: str, key: str) -> str:
    """An entity's value without its case, punctuation, padding or `key-` prefix."""
    value = re.sub(rf"^({key}|session)([-_ ]|(?=\d))|(?<=\d)\.0+$", "", value.casefold())
    return re.sub(r"[\W_]", "", value).lstrip("0")
