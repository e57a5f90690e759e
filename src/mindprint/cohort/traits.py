"""The participants' columns that an exploratory analysis relates its findings to."""

from collections.abc import Sequence

import pandas as pd

from mindprint.cohort.cohort import Cohort
from mindprint.cohort.columns import as_labels, plain_name, stray_words

_MOST_TRAITS = 20
_LEAST_KNOWN = 10


def find_traits(cohort: Cohort, named: Sequence[str], site: str | None = None) -> pd.DataFrame:
    """The named columns or, with none, those that vary. Numbers are float, the rest object."""
    table = cohort.participants
    if not named:
        usable = [str(name) for name, column in table.items() if _is_trait(column)]
        usable = [name for name in usable if name not in cohort.doubts]
        named = usable[:_MOST_TRAITS]
        for name in usable[_MOST_TRAITS:]:
            reason = f"the trait {name}: only the first {_MOST_TRAITS} are used unless named"
            cohort.ledger.add("left out", reason, code="too_many_traits")
    site_name = None if site is None else cohort.column(site).name
    traits = {}
    for column in map(cohort.variable, named):
        is_quantity = pd.api.types.is_numeric_dtype(column) and column.name != site_name
        traits[column.name] = column.astype(float) if is_quantity else as_labels(column)
    return pd.DataFrame(traits, index=table.index)


def _is_trait(column: pd.Series) -> bool:
    """Whether a column varies, and is neither an id, free text nor a split."""
    known = column.count()
    most_values = known if pd.api.types.is_numeric_dtype(column) else known / 2
    varies = known >= _LEAST_KNOWN and 1 < column.nunique() <= most_values
    return varies and not stray_words(column) and plain_name(column.name) != "fold"
