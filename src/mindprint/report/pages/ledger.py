"""The ledger in brief, for the page and the terminal."""

import pandas as pd

from mindprint.cohort import Ledger
from mindprint.report.page import Section, Table, Text, section

_MOST_LINES = 8
_MOST_REASONS = 4


def _counts(ledger: Ledger) -> pd.DataFrame:
    """A row for each kind of case. One reason stands for a kind that has many."""
    rows = []
    for (action, code), kind in ledger.table().groupby(["action", "code"], sort=False):
        reasons = kind.groupby("reason", sort=False)
        if reasons.ngroups > _MOST_REASONS:
            cases = [(f"for example, {kind['reason'].iloc[0]}", kind)]
        else:
            cases = list(reasons)
        rows += [
            (action, reason, len(own), own["participant_id"].nunique(), code)
            for reason, own in cases
        ]
    return pd.DataFrame(rows, columns=["action", "reason", "rows", "people", "code"])


def ledger_lines(ledger: Ledger) -> list[str]:
    """For the terminal."""
    lines = []
    counts = _counts(Ledger([entry for entry in ledger.entries if not entry.caution]))
    for row in counts.query("code != 'region_stand_in'").itertuples():
        people = f" (in {row.people} people)" if row.people > 1 else ""
        lines.append(f"{row.action.capitalize()}: {row.reason}{people}")
    if len(lines) > _MOST_LINES:
        return [*lines[:_MOST_LINES], "The rest is in ledger.tsv."]
    return lines


def ledger_section(ledger: Ledger) -> list[Section]:
    counts = _counts(ledger).drop(columns="code")
    if counts.empty:
        return section("Ledger", Text("Nothing was left out or filled in."))
    counts["people"] = counts["people"].astype("Int64").mask(counts["people"] == 0)
    return section(
        "Ledger",
        Table(
            counts, "All that was left out or filled in. ledger.tsv names each case.", "ledger.tsv"
        ),
    )
