"""The table and forest plots that the page of many targets shares with a study's."""

import pandas as pd

from mindprint import plots
from mindprint.evaluate.metric_names import METRIC_NAMES
from mindprint.evaluate.metrics import plain_metric
from mindprint.plots.forests import MOST_ROWS
from mindprint.report.drawing import drawn
from mindprint.report.page import Figure, Table
from mindprint.report.pages.wording import interval_cell

_TITLES = {
    "metric": "Score",
    "value": "Held out",
    "answer": "Beats chance",
    "added_value": "Added to the covariates",
    "added_q_value": "q of that",
    "added_answer": "Adds to them",
}


def forests(table: pd.DataFrame) -> list[Figure]:
    """For each kind of score: against chance, and then beyond the covariates."""
    figures = []
    for metric, rows in table.dropna(subset="value").groupby(
        table["metric"].map(plain_metric, na_action="ignore"), sort=False
    ):
        name = METRIC_NAMES[str(metric)]
        key = "with 95% intervals. Blue passes at a false discovery rate of 5%."
        if len(rows) > MOST_ROWS:
            key += f" These are the {MOST_ROWS} of {len(rows)} with the least q-values."
        caption = f"Held-out {name}, {key}"
        figures.append(drawn(plots.targets, table, caption, name=f"forest_{metric}", metric=metric))
        if rows["added_value"].notna().any():
            caption = f"The {name} that is added to that of the covariates, {key}"
            caption += " Its test is more sensitive than the interval, which may include zero."
            options = {"metric": metric, "added": True}
            figures.append(drawn(plots.targets, table, caption, name=f"added_{metric}", **options))
    return figures


def discovery_table(table: pd.DataFrame, links: list[str], caption: str) -> Table:
    """`links` has each row's own report."""
    added = table.filter(like="added_").rename(columns=lambda name: name.removeprefix("added_"))
    shown = table.assign(
        metric=table["metric"].map(METRIC_NAMES),
        value=[interval_cell(row) for _, row in table.iterrows()],
        added_value=[interval_cell(row) for _, row in added.assign(metric="gain").iterrows()],
        link=links,
    )
    names = [table.columns[0], "n", "metric", "value", "p_value", "q_value", "answer"]
    if table["added_value"].notna().any():
        names += ["added_value", "added_q_value", "added_answer"]
    rows = shown[[name for name in (*names, "link") if name in shown]]
    return Table(rows, caption, most=len(rows), link="link", titles=_TITLES)
