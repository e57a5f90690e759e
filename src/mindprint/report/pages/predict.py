"""The page of a prediction."""

import numpy as np
import pandas as pd

from mindprint.analyses.results import Prediction
from mindprint.evaluate.metrics import CHANCE_LEVELS
from mindprint.evaluate.scoring import main_metric, null_scores
from mindprint.report.figures import charts
from mindprint.report.page import Answer, Item, Page, Table, Text, section
from mindprint.report.pages import scores as shown
from mindprint.report.pages.common import cleaning_sentences, finish_page
from mindprint.report.pages.explanations import (
    explanation_sections,
    explanation_sentence,
    people_section,
)
from mindprint.report.pages.wording import (
    METRIC_NAMES,
    change,
    cohort_words,
    first,
    joined,
    number,
    p_is,
    scheme_words,
)

LEAK_HEADLINE = (
    "This analysis breaks a rule of evidence on purpose ({}). Its scores show what the leak "
    "does, and are not results."
)


def page(result: Prediction) -> Page:
    settings, main, target = result.settings, result.scored[0], result.target
    metric, classes = main_metric(main.held), target.classes
    names = (
        None
        if classes is None
        else np.array(classes, dtype=object)[target.labels(np.arange(len(result.cohort)))]
    )
    positive = f" The positive class is {classes[1]}." if classes and len(classes) == 2 else ""
    second = "accuracy" if classes else "r2"
    sections = [
        *section(
            "Scores",
            shown.score_chart(
                "scores",
                result.scores,
                metric,
                f"{METRIC_NAMES[metric]} in held-out people, with 95% intervals.",
            ),
            shown.score_chart(
                "scores_2", result.scores, second, f"{METRIC_NAMES[second]} on the same folds."
            ),
            shown.score_grid(
                result.scores,
                f"All models share the same folds. scores.tsv has every interval.{positive}",
            ),
        ),
        *section(
            "The main model",
            shown.behaviour(main, classes),
            _null(result, metric),
            shown.learning_chart(result, metric),
        ),
        *section("Scores by group", shown.group_charts(result, metric, CHANCE_LEVELS[metric])),
        *explanation_sections(result, result.explanations, names),
        *section("Selections", _selections(result)),
        *people_section(result, result.explanations),
    ]
    headline = LEAK_HEADLINE.format(settings.leak) if settings.leak else _headline(result)
    answers = (
        [] if settings.leak else [shown.chance_answer(result), _covariates_answer(result, metric)]
    )
    subtitle = f"{cohort_words(result)} · {main.model} · {scheme_words(main.scheme)}"
    groups = None if names is None else pd.Series(names, result.cohort.participants.index)
    return finish_page(
        Page(f"Predicting {target.name}", subtitle, headline, answers, sections),
        result,
        groups,
        _methods(result),
    )


def _covariates(result: Prediction) -> str:
    return joined(result.roles.confounds)


def _headline(result: Prediction) -> str:
    name, scores = result.target.name, result.scores
    metric = main_metric(result.scored[0].held)
    figure, claim = shown.figure_words(scores, metric), f"The brain data predict {name}"
    if (
        metric == "auc"
        and first(scores, metric="accuracy")["ci_low"]
        <= first(scores, model="chance", metric="accuracy")["value"]
    ):
        claim = (
            f"The brain data carry a signal about {name}, if not one that is shown to beat guessing"
        )
    if result.answer("above_chance") == "untested":
        return f"Not tested against chance. For {name}, {figure}."
    if result.answer("above_chance") == "no":
        site = result.settings.site
        if site and first(scores, metric=metric)["ci_low"] > CHANCE_LEVELS[metric]:
            return (
                f"These brain data seem to predict {name}, but recognising the {site} would do "
                f"as well: {figure}."
            )
        return f"There is no evidence that these brain data predict {name}: {figure}."
    if result.answer("beyond_covariates") == "no":
        return f"{claim}: {figure}. They add nothing that can be shown to {_covariates(result)}."
    return f"{claim}: {figure}."


def _covariates_answer(result: Prediction, metric: str) -> Answer:
    verdict = first(result.verdicts, question="beyond_covariates")
    if verdict["answer"] == "untested":
        reason = (
            "None were named. Age, site or head motion could explain a result; pass "
            "--covariates and --site to find out."
        )
        return Answer("Do the brain data add to the covariates?", "untested", reason)
    alone, both = (
        number(first(result.scores, metric=metric, **which)["value"], metric)
        for which in ({"model": "covariates"}, {"role": "combined"})
    )
    reason = (
        f"{METRIC_NAMES[metric]} is {alone} without the brain data and {both} with them, a "
        f"change of {change(verdict)}; {p_is(verdict['p_value'])}."
    )
    return Answer(f"Do the brain data add to {_covariates(result)}?", verdict["answer"], reason)


def _null(result: Prediction, metric: str) -> Item | None:
    held = result.scored[0].held
    if held.null_outputs is None:
        return None
    values = pd.Series(null_scores(held, metric), name=METRIC_NAMES[metric])
    caption = f"The whole procedure, refitted on {len(values):,} shuffles of the target."
    return charts.histogram(
        "permutations", values, caption, first(result.scores, metric=metric)["value"]
    )


def _selections(result: Prediction) -> list[Item]:
    items: list[Item] = []
    if "dominant_regions" in result.tables:
        rows = result.dominant_regions.sort_values("share_of_folds", ascending=False)
        items.append(
            Table(
                rows,
                "The share of folds whose training people chose each region as dominant.",
                "dominant_regions.tsv",
            )
        )
    if "selected_edges" in result.tables and result.answer("above_chance") == "no":
        items.append(
            Text(
                "CPM does no better than chance, so its edges are not presented. "
                "selected_edges.tsv lists them."
            )
        )
    elif "selected_edges" in result.tables:
        rows = result.selected_edges.query("positive + negative > 0")
        items.append(
            Table(
                rows,
                "The share of folds in which CPM put each edge in its positive or negative "
                "network.",
                "selected_edges.tsv",
                30,
            )
        )
    return items


def _methods(result: Prediction) -> list[str]:
    settings, (main, *others), scheme = result.settings, result.recipes, result.scored[0].scheme
    tests = dict(
        zip(result.verdicts["question"], result.verdicts["test"].fillna("skipped"), strict=True)
    )
    chance = tests.get("above_chance", "skipped")
    cuts = (
        "at each training set's quantiles"
        if result.target.by_quantile
        else f"at {joined(settings.bins)}"
    )
    return [
        f"The target, {result.target.name}, was predicted by {main.words}, and scored by "
        f"{scheme_words(scheme)}.",
        f"It was cut into {len(result.target.classes or ())} classes {cuts}."
        if settings.bins
        else "",
        f"The same folds served {joined(recipe.words for recipe in others)}." if others else "",
        f"Only the {settings.dominant} regions most important in each training set were kept."
        if settings.dominant
        else "",
        cleaning_sentences(settings, result.roles, "fitted in each training set"),
        "Everything that learns from more than one person was fitted on the training side only."
        * (not settings.leak),
        "Intervals are from 1,000 bootstrap samples of people, widened for the dependence "
        "between folds.",
        f"The score was tested against {chance}, each a complete refit."
        if "permutations" in chance
        else "",
        f"The score was tested by {chance}." if "covariance" in chance else "",
        (
            f"What the brain data add to {_covariates(result)} was tested by the generalised "
            "covariance measure (Shah and Peters 2020) of the held-out predictions, on splines "
            "of the covariates."
        )
        * (tests.get("beyond_covariates", "skipped") != "skipped"),
        explanation_sentence(result.explanations),
    ]
