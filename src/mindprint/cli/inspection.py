"""A cohort described for the terminal."""

import pandas as pd

from mindprint.cohort import Cohort
from mindprint.cohort.columns import as_label
from mindprint.errors import InputError, listing

_MOST_VALUES = 6
_MOST_COLUMNS = 400


def describe(cohort: Cohort) -> str:
    lines = [
        f"{len(cohort)} {'person' if len(cohort) == 1 else 'people'}: {listing(cohort.ids, 4)}"
    ]
    for parcellation in cohort.parcellations:
        runs = [run for own in parcellation.runs for run in own]
        regions = parcellation.regions
        lengths = [len(run.values) for run in runs if not run.is_matrix]
        trs = sorted({f"{run.tr_s:g} s" if run.tr_s else "unknown" for run in runs})
        span = " to ".join(map(str, sorted({min(lengths, default=0), max(lengths, default=0)})))
        kind = f"series of {span} volumes, TR {listing(trs, 8)}" if lengths else "matrices"
        places = "with" if regions.xyz_mm is not None else "without"
        lines += [
            f"\n{parcellation.name}: {len(runs)} {kind}",
            f"  {len(regions)} regions, {places} coordinates: {listing(regions.names, 4)}",
        ]
    for name, whole in cohort.tables.items():
        people = cohort.names()["participant_id"]
        rows = whole.index.get_level_values(0).isin([*cohort.ids, *people])
        table = whole[rows].dropna(how="all")
        lines.append(
            f"\n{name}: {len(table)} rows of {table.shape[1]} columns: {listing(table, 4)}"
        )
    columns = list(cohort.participants)
    lines += ["\nColumns:" if columns else "\nNo participants table."]
    lines += [f"  {name}: {_values(cohort, str(name))}" for name in columns[:_MOST_COLUMNS]]
    ledger = cohort.ledger.table()
    lines += ["\nLedger:" if len(ledger) else "\nNothing was left out."]
    for (action, reason), rows in ledger.groupby(["action", "reason"], sort=False):
        people = rows["participant_id"].dropna().unique()
        about = people if len(people) else rows["region"].dropna().unique()
        cases = f" ({len(about)}: {listing(about, 4)})" if len(about) else ""
        lines.append(f"  {action}: {reason}{cases}")
    return "\n".join(lines)


def _values(cohort: Cohort, name: str) -> str:
    try:
        column = cohort.column(name)
    except InputError as doubt:
        return f"cannot be used. {doubt}"
    missing = f"; {column.isna().sum()} missing" if column.isna().any() else ""
    if pd.api.types.is_numeric_dtype(column) and column.nunique() > _MOST_VALUES:
        return (
            f"numbers from {column.min():g} to {column.max():g}, mean {column.mean():.4g}{missing}"
        )
    counts = (f"{as_label(value)} ({count})" for value, count in column.value_counts().items())
    return (listing(counts, _MOST_VALUES) or "empty") + missing
