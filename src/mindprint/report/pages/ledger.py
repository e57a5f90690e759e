"""The ledger in brief, for the page and the terminal."""

from collections import Counter

import pandas as pd

from mindprint.cohort import Ledger
from mindprint.report.page import Section, Table, Text, section
from mindprint.samples.recognition import LOOKALIKE, SAME_PERSON

_MOST_LINES = 8
_MOST_REASONS = 4
_SAID_ELSEWHERE = ("region_stand_in", SAME_PERSON, LOOKALIKE)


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
    """For the terminal. Mere notes come last, so that they crowd out no change to the data."""
    lines = []
    entries = [one for one in ledger.entries if not one.caution and one.code not in _SAID_ELSEWHERE]
    counts = _counts(Ledger(entries))
    notes_last = counts.sort_values("action", key=lambda action: action == "noted", kind="stable")
    for row in notes_last.itertuples():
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
    caption = (
        "All that was left out or filled in, counting people who left at a later step. ledger.tsv "
        "names each case."
    )
    return section("Ledger", Table(counts, caption, "ledger.tsv"))


def repeat_counts(ledger: Ledger) -> dict[str, int]:
    """The "sure" and the "possible" matches of one person under different ids, if any."""
    counts = Counter(entry.code for entry in set(ledger.entries))
    kinds = {"sure": counts[SAME_PERSON], "possible": counts[LOOKALIKE]}
    return {kind: count for kind, count in kinds.items() if count}
