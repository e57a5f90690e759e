"""Which columns a list of names and patterns asks to have predicted."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

import pandas as pd

from mindprint.cohort.columns import find_column
from mindprint.errors import InputError, choose, listing
from mindprint.runtime.folder_names import folder_names

MAX_TARGETS = 1000


def sole_target(table: pd.DataFrame, asked: str | Sequence[str]) -> str | None:
    """The name, unless several or a pattern were given."""
    first, *others = _items(table, asked)
    return None if others or _is_pattern(table, first) else first


def listed_targets(table: pd.DataFrame, asked: str | Sequence[str]) -> dict[str, bool]:
    """Each column, with whether it was named outright."""
    found: dict[str, bool] = {}
    for item in _items(table, asked):
        if not _is_pattern(table, item):
            name = item if item in table else find_column(table, item)
            found[name or choose("participants column", item, table.columns)] = True
            continue
        matching = [name for name in table if fnmatchcase(str(name).casefold(), item.casefold())]
        if not matching:
            raise InputError(f"No column matches '{item}'. There are: {listing(table, 30)}.")
        found |= {str(name): found.get(str(name), False) for name in matching}
    if len(found) > MAX_TARGETS:
        raise InputError(f"--target comes to {len(found):,} columns; the limit is {MAX_TARGETS:,}.")
    return found


def target_places(targets: Iterable[str]) -> dict[str, str]:
    """Each target's own folder, within that of the result."""
    return {target: f"targets/{name}" for target, name in folder_names(targets).items()}


def _items(table: pd.DataFrame, asked: str | Sequence[str]) -> list[str]:
    items = [asked] if isinstance(asked, str) else list(asked)
    if len(items) == 1 and items[0] not in table:
        items = [part.strip() for part in items[0].split(",") if part.strip()]
    if not items:
        raise InputError("--target is empty. Name a column of the participants table.")
    return items


def _is_pattern(table: pd.DataFrame, item: str) -> bool:
    """A column's own name is never a pattern or a list, whatever marks it holds."""
    return item not in table and re.search(r"[*?]|\[.+]", item) is not None
