"""Scores on a page, for predictions and decodings alike."""

from collections.abc import Sequence

import pandas as pd

from mindprint import plots
from mindprint.analyses.results import Result
from mindprint.evaluate.metric_names import METRIC_NAMES
from mindprint.evaluate.metrics import CHANCE_LEVELS, plain_metric
from mindprint.evaluate.tables import CHANCE_MODEL
from mindprint.evaluate.targets import class_meanings
from mindprint.report.drawing import drawn
from mindprint.report.page import Answer, Figure, Item, Table
from mindprint.report.pages.wording import (
    change,
    first,
    interval_cell,
    joined,
    number,
    p_is,
    pick,
    predictor_words,
    with_interval,
)

_WITH_INTERVALS = ("accuracy", "auc", "r", "r2", "mae")
_MOST_GROUPS_DRAWN = 40
_NOTABLY_BELOW_CHANCE = 0.05


def score_grid(scores: pd.DataFrame, caption: str) -> Table:
    """A row per model, and a column per metric."""
    cells = [
        interval_cell(row)
        if plain_metric(row["metric"]) in _WITH_INTERVALS
        else number(row["value"], row["metric"])
        for _, row in scores.iterrows()
    ]
    grid = scores.assign(cell=cells).pivot_table(
        "cell", ["model", "role"], "metric", aggfunc="first", sort=False
    )
    within = [name for name in grid if name != plain_metric(name)]
    ordered = [name for name in (*within, *_WITH_INTERVALS, *METRIC_NAMES) if name in grid]
    return Table(
        grid[list(dict.fromkeys(ordered))].rename(columns=METRIC_NAMES).reset_index(), caption
    )


def behaviour(result: Result, target: str) -> list[Item]:
    if not plots.predictions.has_classes(result):
        caption = "Each held-out prediction against the truth; the dotted line is a perfect one."
        return [drawn(plots.scatter, result, caption, target=target)]
    caption = (
        "Held-out predictions. Dotted lines show chance or, for calibration, probabilities that "
        "mean what they say."
    )
    counts = "Held-out predictions, shaded by their share of each true class."
    return [drawn(plots.curves, result, caption), drawn(plots.confusion, result, counts)]


def group_charts(
    result: Result, metric: str, chance: float | None, words: dict[str, str] | None = None
) -> list[Item]:
    """A chart for each grouping and scheme. `words` name the schemes."""
    items: list[Item] = []
    groupings = pick(result.group_scores, metric=metric).groupby(["by", "scheme"], sort=False)
    events_first = sorted(groupings, key=lambda item: item[0][0] != "event")
    for count, ((by, scheme), rows) in enumerate(events_first, 1):
        on = (words or {}).get(scheme, "")
        caption = f"{METRIC_NAMES[metric]} by {by}{on}, with 95% intervals."
        if len(rows) > _MOST_GROUPS_DRAWN:
            listed = rows[["group", "n", "value", "ci_low", "ci_high"]]
            items.append(Table(listed, caption, "group_scores.tsv"))
        else:
            options = {"by": by, "scheme": scheme, "metric": metric, "chance": chance}
            items.append(
                drawn(plots.group_scores, result, caption, name=f"groups_{count}", **options)
            )
    return items


def learning_chart(result: Result, metric: str) -> Figure | None:
    if "learning_curve" not in result.tables:
        return None
    rows = pick(result.learning_curve, metric=metric)
    half, whole = (number(rows["value"].iloc[place], metric) for place in (1, -1))
    caption = (
        f"What more people buy: doubling the training set took the score from {half} to {whole}."
    )
    return drawn(plots.learning_curve, result, caption, metric=metric)


def main_score(scores: pd.DataFrame, metric: str, **wanted: object) -> str:
    return with_interval(first(scores, metric=metric, **wanted), "95% interval ")


def figure_words(scores: pd.DataFrame, metric: str) -> str:
    """The main model's result, for a headline: the verdict's quantity, and then the pooled ones."""
    plain = plain_metric(metric)
    words = f"held-out {METRIC_NAMES[metric]} is {main_score(scores, metric)}"
    beside = []
    if metric != plain:
        beside.append(f"{METRIC_NAMES[plain]} is {_value(scores, plain)}")
    if plain == "auc":
        guessing = _value(scores, "accuracy", model=CHANCE_MODEL)
        beside.append(
            f"accuracy is {main_score(scores, 'accuracy')} against {guessing} for guessing the "
            "commonest class"
        )
    else:
        beside.append(f"R² is {_value(scores, 'r2')}")
    return f"{words}{', and ' if metric == plain else '. Pooled over everyone, '}{joined(beside)}"


def _value(scores: pd.DataFrame, metric: str, **wanted: object) -> str:
    return number(first(scores, metric=metric, **wanted)["value"], metric)


def chance_answer(result: Result, question: str = "Is it better than chance?") -> Answer:
    verdict = first(result.verdicts, question="above_chance")
    metric = verdict["metric"]
    if pd.isna(verdict["effect"]):
        return Answer(question, "untested", f"{verdict['test'].capitalize()}.")
    test = f"; {p_is(verdict['p_value'])}, by {verdict['test']}"
    if verdict["answer"] == "untested":
        test = ". The test was skipped"
    reason = (
        f"{METRIC_NAMES[metric]} is {main_score(result.scores, metric)}, where chance is "
        f"{_value(result.scores, metric, model=CHANCE_MODEL)}{test}."
    )
    return Answer(question, verdict["answer"], reason)


def covariates_answer(result: Result) -> Answer:
    verdict = first(result.verdicts, question="beyond_covariates")
    confounds = joined(result.roles.confounds)
    data = predictor_words(result)
    question = f"Do {data} add to {confounds or 'the covariates'}?"
    if verdict["answer"] == "untested":
        reason = "These people are too few, or too alike, to tell."
        if not confounds:
            reason = (
                "None were found or named. Age, site or head motion could explain a result; pass "
                "--covariates and --site to find out."
            )
        return Answer(question, "untested", reason)
    metric = verdict["metric"]
    reason = (
        f"{METRIC_NAMES[metric]} is {_value(result.scores, metric, model='covariates')} without "
        f"{data} and {_value(result.scores, metric, role='combined')} with them. The "
        f"change is {change(verdict)}; {p_is(verdict['p_value'])}, by {verdict['test']}."
    )
    if verdict["answer"] == "yes" and verdict["ci_low"] <= 0:
        reason += " That test is more sensitive than the interval; the gain may be very small."
    alone = first(result.scores, metric=metric, model="covariates")["value"]
    if alone < CHANCE_LEVELS[plain_metric(metric)] - _NOTABLY_BELOW_CHANCE:
        reason += " The covariates alone are below chance, which overstates the change."
    return Answer(question, verdict["answer"], reason)


def positive_words(result: Result, target: str, classes: Sequence[str] | None) -> str:
    if classes is None or len(classes) != 2:
        return ""
    meaning = class_meanings(target, classes, result.cohort.levels).get(classes[1])
    return f"The positive class is {classes[1]}{f' ({meaning})' if meaning else ''}."
