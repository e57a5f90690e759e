"""Noticing rows whose cells have slipped into the next column."""

from itertools import pairwise

import pandas as pd

from mindprint.cohort.columns import looks_numeric, stray_words
from mindprint.cohort.rows import Doubts
from mindprint.read.tables.values import Typed


def shifted_rows(typed: Typed, owners: pd.Series) -> Doubts:
    """A shifted row puts a word among numbers, right beside the column that it came from."""
    table = typed.table
    texts = [name for name in table if not pd.api.types.is_numeric_dtype(table[name])]
    strays = {name: stray_words(table[name]) for name in texts}
    doubts: Doubts = {}
    for position, pair in enumerate(pairwise(table)):
        for name, beside in (pair, pair[::-1]):
            if not strays.get(name) or strays.get(beside, True):
                continue
            words = set(table[beside].dropna())
            for line in table.index[table[name].isin(strays[name])]:
                word = table.at[line, name]
                other = table.at[line, beside]
                displaced = word in words if pd.isna(other) else looks_numeric(other)
                if not displaced or looks_numeric(word):
                    continue
                message = (
                    f"{typed.path}, line {line}: the row looks shifted, with '{word}' under "
                    f"{name}. Put each value in its own column."
                )
                # A lost cell moves all the later ones, and leaves the last one empty.
                lost_a_cell = pd.isna(table.at[line, table.columns[-1]])
                for doubted in table.columns[position:] if lost_a_cell else pair:
                    doubts.setdefault(doubted, {})[owners[line]] = message
    return doubts
