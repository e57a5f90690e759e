"""Numbers and settings as a reader would say them, and the rows that they are taken from."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from mindprint.analyses.flow import NOT_SCORED
from mindprint.analyses.results import Application, ManyTargets, Prediction, Result
from mindprint.report.headings import MISSING

_SHARES = ("accuracy", "balanced_accuracy", "precision", "recall", "specificity")
LEAK_HEADLINE = (
    "This analysis breaks a rule of evidence on purpose ({}). Its scores show what the leak "
    "does, and are not results."
)


def number(value: float, metric: str) -> str:
    if np.isnan(value):
        return MISSING
    if metric in _SHARES:
        return f"{value:.1%}"
    return f"{value:.3g}" if metric == "mae" else f"{value:z.3f}"


def with_interval(row: Any, label: str = "") -> str:
    """From a row of scores: "70.4% (66.3% to 74.2%)"."""
    value, low, high = (number(row[name], row["metric"]) for name in ("value", "ci_low", "ci_high"))
    return value if low == high else f"{value} ({label}{low} to {high})"


def interval_cell(row: Any) -> str:
    """For a table, where the interval has a line of its own."""
    return with_interval(row).replace(" (", "\n(")


def change(row: Any, column: str = "effect") -> str:
    """From a row with a gain and its interval: "+0.212 (95% interval +0.143 to +0.274)"."""
    is_share = row["metric"] in _SHARES
    value, low, high = (
        f"{100 * row[name]:+.1f}" if is_share else f"{row[name]:+.3f}"
        for name in (column, "ci_low", "ci_high")
    )
    return f"{value}{' points' if is_share else ''} (95% interval {low} to {high})"


def p_is(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.3f}"


def joined(words: Iterable[object]) -> str:
    *first, last = [str(word) for word in words] or [""]
    return f"{', '.join(first)} and {last}" if first else last


def counted(count: int, noun: str) -> str:
    plural = "people" if noun == "person" else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"


def scheme_words(scheme: str) -> str:
    kind, _, rest = ("kfold:5" if scheme == "auto" else scheme).partition(":")
    count, _, second = rest.partition(":")
    if kind == "shuffle":
        return f"{count} random splits, each testing {float(second):.0%} of the people"
    if kind == "kfold" and second:
        return f"{count}-fold cross-validation, with predictions averaged over {second} repeats"
    return {
        "kfold": f"{rest}-fold cross-validation",
        "loo": "leave-one-out cross-validation",
        "hold-out": f"cross-validation that leaves out each {rest} in turn",
        "train-test": "one split into training and test people",
    }[kind]


def people_words(result: Result) -> str:
    names = result.cohort.names()
    people = counted(names["participant_id"].nunique(), "person")
    return f"{len(names):,} visits of {people}" if "session" in names else people


def cohort_words(result: Result) -> str:
    parts = joined(result.cohort.contents())
    *_, before, last = result.flow.itertuples()
    scored = f", {last.people:,} of them scored" if before.step == NOT_SCORED else ""
    return f"{people_words(result)}{scored} · {parts}"


def predictor_words(result: Result[Any]) -> str:
    """What the model was given, as a plural. A table need not be about the brain."""
    if isinstance(result, ManyTargets):
        return predictor_words(next(iter(result.by_target.values())))
    sources = result.stacked if isinstance(result, Prediction) else ()
    if isinstance(result, Application):
        sources = result.applied.sources
    tables = [source.name for source in sources if source.kind == "table"]
    if not tables:
        return "the brain data"
    measures = f"the measures in {joined(tables)}"
    return measures if len(tables) == len(sources) else f"the brain data and {measures}"


def caution_words(reason: str) -> str:
    return f"Note that {reason}."


def capitalised(words: str) -> str:
    """Unlike `str.capitalize`, this leaves the names in them alone."""
    return words[0].upper() + words[1:]


def lowered(sentence: str) -> str:
    return sentence[0].lower() + sentence[1:]


def is_leak(result: Result[Any]) -> bool:
    return any(one.role == "leak" for one in result.scored)


def pick(table: pd.DataFrame, **wanted: object) -> pd.DataFrame:
    """The rows whose columns have these values."""
    return table[np.all([table[name] == value for name, value in wanted.items()], axis=0)]


def first(table: pd.DataFrame, **wanted: object) -> Any:
    return pick(table, **wanted).iloc[0]


def varying(table: pd.DataFrame, *columns: str) -> list[str]:
    """Those of the columns that tell the rows apart."""
    return [name for name in columns if table[name].nunique() > 1]
