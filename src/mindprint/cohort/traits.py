"""The participants' columns that an exploratory analysis relates its findings to."""

from collections.abc import Sequence

import pandas as pd

from mindprint.analyses.preparation import labels, variable
from mindprint.cohort import Cohort
from mindprint.read.tables import stray_words

_MOST_TRAITS = 20
_LEAST_KNOWN = 10


def find_traits(
    cohort: Cohort, named: Sequence[str], categories: Sequence[str | None] = ()
) -> pd.DataFrame:
    """The named columns or, with none, those that vary. Numbers are float, the rest object."""
    table = cohort.participants
    if not named:
        usable = [
            str(name)
            for name, column in table.items()
            if column.count() >= _LEAST_KNOWN
            and 1
            < column.nunique()
            <= column.count() / (1 if pd.api.types.is_numeric_dtype(column) else 2)
            and not stray_words(column)
            and str(name).casefold() != "fold"
        ]
        named = usable[:_MOST_TRAITS]
        for name in usable[_MOST_TRAITS:]:
            cohort.ledger.add(
                "left out", f"the trait {name}: only the first {_MOST_TRAITS} are used unless named"
            )
    as_text = {cohort.column(name).name for name in categories if name}
    columns = [variable(cohort, name) for name in named]
    numeric = [
        c.name for c in columns if pd.api.types.is_numeric_dtype(c) and c.name not in as_text
    ]
    return pd.DataFrame(
        {
            c.name: c.astype(float) if c.name in numeric else labels(cohort, str(c.name))
            for c in columns
        },
        index=table.index,
    )
