"""The page of a saved model's predictions for new people."""

import numpy as np

from mindprint import plots
from mindprint.analyses.results import Application
from mindprint.evaluate.metric_names import METRIC_NAMES
from mindprint.evaluate.scoring import main_metric
from mindprint.evaluate.tables import group_r
from mindprint.evaluate.verdicts import LEVEL
from mindprint.report.drawing import drawn
from mindprint.report.manuscript.prediction import scoring_sentences
from mindprint.report.page import Answer, Item, Page, Text, section
from mindprint.report.pages import scores as shown
from mindprint.report.pages.audit import audit_cautions, audit_section
from mindprint.report.pages.common import finish_page
from mindprint.report.pages.explanations import (
    METHOD_NAMES,
    carriers,
    explanation_sentence,
)
from mindprint.report.pages.new_groups import group_answers, group_sentences, groups_section
from mindprint.report.pages.people import people_section
from mindprint.report.pages.wording import change, cohort_words, first, joined, p_is, people_words


def page(result: Application) -> Page:
    model = result.applied
    sections = []
    if result.scored:
        grid = shown.score_grid(result.scores, "Chance is the commonest class, or the mean.")
        figures = (
            [] if result.is_brief else [*shown.behaviour(result, model.target), *_by_group(result)]
        )
        sections = [*section("External validation", grid, figures), *audit_section(result)]
    sections += groups_section(result)
    cautions = audit_cautions(result)
    explanations = result.explanations
    if model.above_chance == "no":
        explanations = []
        cautions.append(
            "This model did no better than chance in its own cross-validation. Its predictions "
            "mean nothing."
        )
    sections += section("One person's fingerprint", _fingerprint(result) if explanations else None)
    positive = shown.positive_words(result, model.target, model.classes)
    opening = Page(
        f"Applying a model of {model.target}",
        f"{cohort_words(result)} · {model.name}",
        _headline(result),
        [*(_answers(result) if result.scored else []), *group_answers(result)],
        [*sections, *people_section(result, explanations)],
        basis=f"{positive} {_adapting(result)}".strip(),
        cautions=cautions,
        carriers=carriers(result) if explanations and result.scored else "",
    )
    return finish_page(opening, result, None, _methods(result))


def _methods(result: Application) -> dict[str, list[str]]:
    model = result.applied
    sentences = [
        f"A {model.name} model of {model.target}, trained beforehand [say on whom], was applied to "
        "each person separately, without refitting."
    ]
    if model.window is not None:
        sentences.append(
            f"It decoded a window of {model.window.length_s:g} s, cut {model.window.lag_s:g} s "
            "after each event's onset."
        )
    if result.scored and model.knows_its_people:
        sentences.append("Anyone recognised as one of its training people was not scored.")
    is_of_people = bool(result.scored) and model.window is None
    return {
        "Model": [*sentences, _adapting(result), explanation_sentence(result.explanations)],
        "Statistics": [
            *(scoring_sentences(result) if is_of_people else ()),
            *group_sentences(result),
        ],
    }


def _by_group(result: Application) -> list[Item]:
    if "group_scores" not in result.tables:
        return []
    metric = group_r(result.scored[0].held) if result.applied.classes is None else "auc"
    return shown.group_charts(result, metric, None)


def _adapting(result: Application) -> str:
    if not result.cohort.ledger.has("site_adapted"):
        return ""
    is_blind = result.cohort.ledger.has("adapted_without_truth")
    like = "" if is_blind else f" of the same {result.applied.target}"
    return (
        "The model was recalibrated: each site's scores were shifted until those of the people "
        f"set aside ({result.settings.adapt}) matched those of training people{like}. Neither "
        "they nor their relatives were scored."
    )


def _headline(result: Application) -> str:
    if not result.scored:
        predicted = f"{result.applied.target} was predicted for {people_words(result)}."
        return f"{predicted} {_why_unscored(result)}"
    metric = main_metric(result.scored[0].held)
    if np.isnan(first(result.scores, metric=metric)["value"]):
        return (
            f"It cannot be told whether the model predicts {result.applied.target} in these "
            f"people: it does not vary within {result.roles.site}, so recognising that would do "
            "as well."
        )
    figure = shown.figure_words(result.scores, metric)
    if result.answer("above_chance") == "no":
        return f"In people new to the model, it is not shown to do better than chance: {figure}."
    if result.answer("above_chance") == "yes" and result.answer("beats_guessing") == "no":
        return (
            "In people new to the model, it ranks them better than chance, but its predictions as "
            f"they stand are not shown to beat guessing: {figure}."
        )
    return f"In people new to the model, {figure}."


def _why_unscored(result: Application) -> str:
    ledger = result.cohort.ledger
    if ledger.has("unknown_class"):
        classes = joined(result.applied.classes or ())
        if result.predictions["truth"].notna().any():
            return f"It could not be validated, since their labels match only one of {classes}."
        return (
            f"They could not be scored, because their labels do not match the model's classes, "
            f"{classes}. Say which is which with --relabel LABEL=CLASS."
        )
    if ledger.has("trained_on"):
        return "Those whom the model was trained on cannot validate it."
    if "truth" in result.predictions:
        return "Their true values do not vary, so the predictions could not be scored."
    return "No true values were at hand to score the predictions."


def _answers(result: Application) -> list[Answer]:
    if result.applied.window is not None:
        return [shown.chance_answer(result)]
    verdict = first(result.verdicts, question="beats_guessing")
    metric = verdict["metric"]
    reason = (
        f"{METRIC_NAMES[metric]} is {shown.main_score(result.scores, metric)}. The gain over "
        f"guessing is {change(verdict)}; {p_is(verdict['p_value'])}."
    )
    if verdict["answer"] != "yes" and verdict["effect"] > 0 and verdict["p_value"] <= LEVEL:
        cause = f"recognising the {result.roles.site}" if result.scored[0].held.within else "luck"
        reason += f" But it is not shown to rank people rightly, so that may be {cause}."
    return [
        shown.chance_answer(result, "Does it rank people better than chance?"),
        Answer("Do its predictions beat guessing?", verdict["answer"], reason),
        shown.covariates_answer(result),
    ]


def _fingerprint(result: Application) -> list[Item]:
    found = result.explanations[0]
    people = result.fingerprints["participant_id"][: len(found.rows)]
    person = result.settings.person or people.iloc[0]
    own = np.flatnonzero(people.str.casefold() == person.casefold())
    if not len(own):
        return [
            Text(
                f"{person} was not among the people explained. Apply the model to that person "
                "alone."
            )
        ]
    classes = result.applied.classes
    toward = "a higher prediction"
    if classes is not None:
        toward = classes[1] if len(classes) == 2 else "the predicted class"
    about = (
        f"{person}, {result.fingerprints['event'].iloc[own[0]]}"
        if "event" in result.fingerprints
        else person
    )
    caption = (
        f"{about}, by {METHOD_NAMES[found.method]}. Orange pushes toward {toward}, and blue away "
        "from it."
    )
    where = {"participant_id": people.iloc[own[0]]}
    items: list[Item] = [drawn(plots.fingerprint, result, caption, where=where)]
    if result.anatomy["x"].notna().any():
        items.append(drawn(plots.glass_brain, result, caption, name="brain", where=where))
    return items
