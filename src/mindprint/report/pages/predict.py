"""The page of a prediction."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mindprint import plots
from mindprint.analyses.results import Prediction
from mindprint.evaluate.metric_names import METRIC_NAMES
from mindprint.evaluate.metrics import CHANCE_LEVELS, plain_metric
from mindprint.evaluate.scoring import chance_level, main_metric, null_scores
from mindprint.evaluate.tables import CHANCE_MODEL
from mindprint.report.drawing import drawn
from mindprint.report.manuscript.prediction import prediction_methods
from mindprint.report.page import Answer, Item, Page, Section, Table, Text, section
from mindprint.report.pages import scores as shown
from mindprint.report.pages.audit import audit_cautions, audit_section
from mindprint.report.pages.common import finish_page
from mindprint.report.pages.explanations import (
    carriers,
    explanation_sections,
)
from mindprint.report.pages.people import people_section
from mindprint.report.pages.sources import (
    column_sentences,
    comparison_table,
    source_answers,
    source_section,
)
from mindprint.report.pages.wording import (
    LEAK_HEADLINE,
    capitalised,
    cohort_words,
    first,
    joined,
    number,
    predictor_words,
    scheme_words,
)

_NOTABLE_BIAS = 0.03
_MOST_EDGES = 20
_MOST_SELECTED = 30


def page(result: Prediction) -> Page:
    settings = result.settings
    main = result.scored[0]
    target = result.target
    sections = _brief_sections(result) if result.is_brief else _sections(result)
    opening = Page(
        f"Predicting {target.name}",
        f"{cohort_words(result)} · {main.model} · {scheme_words(main.scheme)}",
        LEAK_HEADLINE.format(settings.leak) if settings.leak else _headline(result),
        [] if settings.leak else _answers(result),
        sections,
        basis=shown.positive_words(result, target.name, target.classes),
        cautions=audit_cautions(result),
        carriers="" if result.is_brief else _carriers(result),
    )
    return finish_page(opening, result, _classes(result), prediction_methods(result))


def _carriers(result: Prediction) -> str:
    return f"{carriers(result)} {column_sentences(result)}".strip()


def _classes(result: Prediction) -> pd.Series | None:
    """Each person's, by name."""
    target = result.target
    if target.classes is None:
        return None
    numbers = target.labels(np.arange(len(result.cohort)))
    return pd.Series(np.array(target.classes, dtype=object)[numbers])


def _sections(result: Prediction) -> list[Section]:
    metric = main_metric(result.scored[0].held)
    plain = plain_metric(metric)
    second = "accuracy" if result.target.classes else "r2"
    main_caption = f"{METRIC_NAMES[metric]} in held-out people, with 95% intervals."
    second_caption = f"{METRIC_NAMES[second]} on the same folds."
    grid_caption = "All models share the same folds. scores.tsv has every interval."
    return [
        *section(
            "Scores",
            drawn(plots.scores, result, main_caption, metric=metric),
            drawn(plots.scores, result, second_caption, name="scores_2", metric=second),
            shown.score_grid(result.scores, grid_caption),
            comparison_table(result),
        ),
        *source_section(result),
        *section(
            "The main model",
            shown.behaviour(result, result.target.name),
            _null(result),
            shown.learning_chart(result, metric),
        ),
        *section("Scores by group", shown.group_charts(result, plain, CHANCE_LEVELS[plain])),
        *audit_section(result),
        *explanation_sections(result),
        *section("Selections", _dominant_regions(result), _selected_edges(result)),
        *people_section(result, result.explanations),
    ]


def _brief_sections(result: Prediction) -> list[Section]:
    """For one of many targets. Tables cost far less than figures."""
    grid = shown.score_grid(result.scores, "predictions.tsv has each person's prediction.")
    edges = None
    if "weights" in result.tables:
        rows = result.weights.sort_values("pattern", key=abs, ascending=False)
        names = ["anatomy_a", "anatomy_b", "output", "pattern", "weight"]
        caption = (
            "Those that go most with the model's output (Haufe's pattern). They are not tested: "
            "give this target alone for that, and for its figures and attributions."
        )
        edges = Table(rows.filter(names), caption, "weights.tsv", _MOST_EDGES)
    return [
        *section("Scores", grid, comparison_table(result)),
        *audit_section(result),
        *section("Connections", edges),
    ]


def _headline(result: Prediction) -> str:
    name = result.target.name
    data = predictor_words(result)
    scores = result.scores
    metric = main_metric(result.scored[0].held)
    plain = plain_metric(metric)
    if np.isnan(first(scores, metric=metric)["value"]):
        return (
            f"It cannot be told whether {data} predict {name}: it does not vary within "
            f"{result.roles.site or 'a fold'}, so recognising that would do as well."
        )
    figure = shown.figure_words(scores, metric)
    if result.answer("above_chance") == "untested":
        return f"Not tested against chance. For {name}, {figure}."
    if result.answer("above_chance") == "no":
        if result.roles.site and first(scores, metric=plain)["ci_low"] > CHANCE_LEVELS[plain]:
            return (
                f"{capitalised(data)} seem to predict {name}, but recognising the "
                f"{result.roles.site} would do as well: {figure}."
            )
        return f"There is no evidence that {data} predict {name}: {figure}."
    claim = f"{data} predict {name}"
    if result.answer("beyond_covariates") == "no":
        claim += f", but add nothing that can be shown to {joined(result.roles.confounds)}"
    elif not _beats_guessing(scores, plain):
        claim = f"{data} carry a signal about {name}, if not one that is shown to beat guessing"
    return f"{capitalised(claim)}: {figure}."


def _beats_guessing(scores: pd.DataFrame, metric: str) -> bool:
    if metric == "r":
        return bool(first(scores, metric="r2")["value"] > 0)
    guessing = first(scores, model=CHANCE_MODEL, metric="accuracy")["value"]
    return bool(first(scores, metric="accuracy")["ci_low"] > guessing)


def _answers(result: Prediction) -> list[Answer]:
    chance = shown.chance_answer(result)
    held = result.scored[0].held
    metric = main_metric(held)
    if held.null_outputs is not None and chance.verdict != "untested":
        null_mean = float(np.nanmean(null_scores(held, metric)))
        if abs(null_mean - chance_level(held, metric)) > _NOTABLE_BIAS:
            reason = (
                f"{chance.reason} With these folds, shuffles average {number(null_mean, metric)}."
            )
            chance = replace(chance, reason=reason)
    return [chance, shown.covariates_answer(result), *source_answers(result)]


def _null(result: Prediction) -> Item | None:
    if "permutations" not in result.tables or result.answer("above_chance") == "untested":
        return None
    count = result.permutations["value"].count()
    caption = f"The whole procedure, refitted on {count:,} shuffles of the target."
    return drawn(plots.permutations, result, caption)


def _dominant_regions(result: Prediction) -> Table | None:
    if "dominant_regions" not in result.tables:
        return None
    rows = result.dominant_regions.sort_values("share_of_folds", ascending=False)
    caption = "The share of folds whose training people chose each region as dominant."
    return Table(rows, caption, "dominant_regions.tsv")


def _selected_edges(result: Prediction) -> Item | None:
    if "selected_edges" not in result.tables:
        return None
    if result.answer("above_chance") == "no":
        return Text(
            "CPM does no better than chance, so its edges are not presented. "
            "selected_edges.tsv lists them."
        )
    rows = result.selected_edges.query("positive + negative > 0")
    caption = "The share of folds in which CPM put each edge in its positive or negative network."
    return Table(rows, caption, "selected_edges.tsv", _MOST_SELECTED)
