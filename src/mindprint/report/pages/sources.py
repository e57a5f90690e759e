"""What each source of a stack adds, and the paired tests between models."""

from typing import Any

import pandas as pd

from mindprint.analyses.results import Result
from mindprint.evaluate.metric_names import METRIC_NAMES
from mindprint.evaluate.verdicts import LEVEL
from mindprint.report.page import Answer, Item, Section, Table, section
from mindprint.report.pages.wording import (
    change,
    joined,
    number,
    p_is,
    pick,
    varying,
    with_interval,
)

_TOP_COLUMNS = 12
_NAMED_COLUMNS = 3


def source_answers(result: Result[Any]) -> list[Answer]:
    """For the first screen: whether each source adds to the others."""
    if "sources" not in result.tables or len(result.sources) == 1:
        return []
    return [_answer(result, row) for _, row in result.sources.iterrows()]


def _answer(result: Result[Any], row: pd.Series) -> Answer:
    others = joined(name for name in result.sources["source"] if name != row["source"])
    question = f"Does {row['source']} add to {others}?"
    if pd.isna(row["p_value"]):
        return Answer(question, "untested", "Too few people could be predicted without it.")
    metric = row["metric"]
    gain = change(row, "adds")
    reason = f"It changes {METRIC_NAMES[metric]} by {gain}; {p_is(row['p_value'])}."
    if pd.notna(row["alone"]):
        among = f", in its {row['people']:,} people," if row["people"] < len(result.cohort) else ""
        reason += f" Alone{among} it gives {number(row['alone'], metric)}."
    is_real = row["adds"] > 0 and row["p_value"] <= LEVEL and result.answer("above_chance") != "no"
    return Answer(question, "yes" if is_real else "no", reason)


def source_section(result: Result[Any]) -> list[Section]:
    if "sources" not in result.tables:
        return []
    sources = result.sources
    alone = sources[["metric", "alone", "alone_low", "alone_high"]]
    alone = alone.set_axis(["metric", "value", "ci_low", "ci_high"], axis=1)
    table = sources[["source", "people", "columns", "weight", "importance"]].assign(
        alone=[with_interval(row) for _, row in alone.iterrows()]
    )
    if sources["adds"].notna().any():
        table["adds"] = [change(row, "adds") for _, row in sources.iterrows()]
        table["p_value"] = sources["p_value"]
    caption = (
        f"Scores are {METRIC_NAMES[sources['metric'].iloc[0]]}, with 95% intervals. A source's "
        "weight is the mean over folds, and its importance is the median size of its share of a "
        "prediction. What it adds is the stack's score minus that of the other sources."
    )
    return section("Sources", Table(table, caption), _column_tables(result))


def _leading_columns(result: Result[Any]) -> dict[str, pd.DataFrame]:
    """By source, the columns that the main model relies on, the most important first."""
    if "column_importance" not in result.tables or result.answer("above_chance") == "no":
        return {}
    rows = result.column_importance
    rows = pick(rows, model=rows["model"].iloc[0]).sort_values("importance", ascending=False)
    rows = rows[rows["importance"] > 0].drop_duplicates(["source", "column"])
    return {str(name): own for name, own in rows.groupby("source", sort=False)}


def _column_tables(result: Result[Any]) -> list[Item]:
    return [
        Table(
            rows[["column", "importance", "stability", "p_value"]].dropna(axis=1, how="all"),
            f"The columns of {name} that the model relies on most. A p-value tests whether the "
            "column by itself follows the target, corrected over the table's columns.",
            "column_importance.tsv",
            _TOP_COLUMNS,
        )
        for name, rows in _leading_columns(result).items()
        if len(rows) > 1
    ]


def column_sentences(result: Result[Any]) -> str:
    """For the first screen, after the regions and connections."""
    return " ".join(
        f"In {name}, the model relies most on {joined(rows['column'].head(_NAMED_COLUMNS))}."
        for name, rows in _leading_columns(result).items()
        if len(rows) > _NAMED_COLUMNS
    )


def comparison_table(result: Result[Any]) -> Table | None:
    if "comparisons" not in result.tables:
        return None
    rows = result.comparisons
    table = rows[["model", "versus", *varying(rows, "scheme")]].assign(
        metric=rows["metric"].map(METRIC_NAMES),
        difference=[change(row, "difference") for _, row in rows.iterrows()],
        p_value=rows["p_value"],
    )
    caption = (
        "Paired tests on the same people and folds: the model's score minus the other's, with its "
        "95% interval. The p-values are two-sided, and not corrected for the number of rows."
    )
    return Table(table, caption, "comparisons.tsv")
