"""analyses.tsv: a study's analyses side by side, as many targets are."""

from collections.abc import Iterable

import pandas as pd

from mindprint.evaluate.discoveries import FINDING, finding, with_discoveries
from mindprint.evaluate.target_lists import target_places
from mindprint.studies.finished import Finished


def analysis_table(finished: Iterable[Finished]) -> pd.DataFrame:
    """A row for each analysis that is scored against chance, or for each of its many targets."""
    rows = []
    for one in finished:
        targets = one.table("targets")
        if len(targets):
            places = target_places(targets["target"])
            rows += [
                {"analysis": f"{one.analysis.title}: {row['target']}", **row[list(FINDING)]}
                | {"report": f"{one.analysis.place}/{places[row['target']]}/report.html"}
                for _, row in targets.iterrows()
            ]
        else:
            found = finding({name: one.table(name) for name in ("scores", "verdicts")})
            rows.append({"analysis": one.analysis.title, **found, "report": one.report})
    table = pd.DataFrame(rows, columns=["analysis", *FINDING, "report"]).dropna(subset="value")
    return with_discoveries(table.reset_index(drop=True)) if len(table) else pd.DataFrame()
