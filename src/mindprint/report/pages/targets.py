"""The page of many targets, which leads to each one's own."""

from dataclasses import replace
from typing import Any

import pandas as pd

from mindprint.analyses.many_targets import MOST_IN_FULL
from mindprint.analyses.results import ManyTargets, Prediction, Result
from mindprint.errors import listing
from mindprint.evaluate.target_lists import target_places
from mindprint.report.manuscript.prediction import model_sentences
from mindprint.report.page import Answer, Page, Table, Text, section
from mindprint.report.pages.audit import audit_cautions
from mindprint.report.pages.common import finish_page
from mindprint.report.pages.discoveries import discovery_table, forests
from mindprint.report.pages.explanations import carriers
from mindprint.report.pages.wording import (
    cohort_words,
    joined,
    lowered,
    pick,
    predictor_words,
    scheme_words,
)

_MOST_NAMED = 6


def page(result: ManyTargets) -> Page:
    table = result.targets
    links = [f"{place}/report.html" for place in target_places(table["target"]).values()]
    caption = "Each name opens that target's own report. targets.tsv has every number."
    sections = [
        *section(
            "Targets", forests(table), discovery_table(table, links, caption), _detail(result)
        ),
        *section("Differences between groups", _differences(result)),
    ]
    verb = "Predicting" if result.analysis == "predict" else "Applying the models of"
    opening = Page(
        f"{verb} {len(table)} targets",
        cohort_words(result),
        _headline(result),
        [*_answers(result), *_group_answers(result)],
        sections,
        basis="Each target has its own people, and is never its own covariate.",
        cautions=[
            f"For {name}: {caution}"
            for name, part in result.by_target.items()
            if part.answer("beyond_covariates") != "no"
            for caution in audit_cautions(_without(part, table["target"]))
        ],
        carriers=_carriers(result),
    )
    return finish_page(opening, result, None, {"Analysis": _methods(result)})


def _carriers(result: ManyTargets) -> str:
    """For the clearest discovery."""
    found = pick(result.targets, answer="yes").sort_values(
        ["q_value", "value"], ascending=[True, False]
    )
    if result.analysis != "predict" or found.empty:
        return ""
    name = found["target"].iloc[0]
    words = carriers(result.by_target[name])
    others = " The other targets' own reports have more." if len(found) > 1 else ""
    return f"For {name}, {lowered(words)}{others}" if words else ""


def _without(part: Result[Any], targets: pd.Series) -> Result[Any]:
    """Without the audit of the other targets, which rightly follow each other."""
    if "confounds" not in part.tables:
        return part
    kept = part.confounds[~part.confounds["column"].isin(targets)]
    return replace(part, tables=part.tables | {"confounds": kept})


def _named(table: pd.DataFrame, column: str) -> str:
    return listing(table["target"][table[column] == "yes"], _MOST_NAMED)


def _headline(result: ManyTargets) -> str:
    table = result.targets
    tested = table["q_value"].count()
    found = (table["answer"] == "yes").sum()
    if not tested:
        return f"{len(table)} targets were predicted, and none was tested against chance."
    who = predictor_words(result) if result.analysis == "predict" else "the saved models"
    if not found:
        return f"There is no evidence that {who} predict any of the {tested} targets tested."
    words = (
        f"At a false discovery rate of 5%, {who} predict {found} of {tested} targets: "
        f"{_named(table, 'answer')}."
    )
    idle = ((table["answer"] == "yes") & (table["added_answer"] == "no")).sum()
    if idle:
        words += f" For {idle} of them, they add nothing that can be shown to the covariates."
    return words


def _answers(result: ManyTargets) -> list[Answer]:
    table = result.targets
    questions = {
        "": "Is any target predicted better than chance?",
        "added_": f"Do {predictor_words(result)} add to the covariates for any?",
    }
    answers = []
    for prefix, question in questions.items():
        q = table[f"{prefix}q_value"]
        count = (table[f"{prefix}answer"] == "yes").sum()
        if not q.count():
            answers.append(Answer(question, "untested", "Each target's own report says why."))
        elif count:
            verb = "passes" if count == 1 else "pass"
            reason = f"{count} of {q.count()} {verb}: {_named(table, f'{prefix}answer')}."
            answers.append(Answer(question, "yes", reason))
        else:
            reason = f"None of {q.count()} passes, once their number is allowed for."
            answers.append(Answer(question, "no", reason))
    return answers


def _group_answers(result: ManyTargets) -> list[Answer]:
    questions = {
        "groups_differ": "Does any model's gap or score differ between the groups?",
        "unseen_differ": "Does any group that a model never saw differ from its classes?",
    }
    answers = []
    for question, words in questions.items():
        if result.answer(question) != "untested":
            found = pick(result.verdicts, question=question, answer="yes")["target"]
            reason = f"For {listing(found, _MOST_NAMED) or 'none of the targets'}."
            answers.append(Answer(words, result.answer(question), reason))
    return answers


def _detail(result: ManyTargets) -> Text | None:
    if not any(part.is_brief for part in result.by_target.values()):
        return None
    return Text(
        f"Every target has its predictions and scores. Up to {MOST_IN_FULL} of the clearest "
        "discoveries also have figures and attributions. Any target gets them, with the same "
        "scores, when it is given alone as --target."
    )


def _differences(result: ManyTargets) -> Table | None:
    if "score_differences" not in result.tables:
        return None
    rows = result.score_differences.sort_values("p_value")
    return Table(rows, "Given the covariates; q is over all rows.", "score_differences.tsv")


def _methods(result: ManyTargets) -> list[str]:
    table = result.targets
    parts = list(result.by_target.values())
    sentences = [f"The saved models of {len(table)} targets were applied without refitting."]
    if isinstance(parts[0], Prediction):
        schemes = dict.fromkeys(scheme_words(part.scored[0].scheme) for part in parts)
        sentences = [
            *model_sentences(parts[0], f"Each of {len(table)} targets"),
            f"The models were scored by {' or '.join(schemes)}. Every step that learns from more "
            "than one person was fitted on the training set alone.",
        ]
    shuffles = table["permutations"][table["permutations"] > 0]
    if len(shuffles):
        sentences.append(
            f"Each was tested against at least {shuffles.min():,} permutations, and those with "
            f"small p-values against up to {shuffles.max():,} (Besag and Clifford 1991)."
        )
    if table["added_p_value"].count():
        sentences.append(
            f"What {predictor_words(result)} add to the covariates was tested by the generalised "
            "covariance measure (Shah and Peters 2020)."
        )
    if table["q_value"].count():
        sentences.append(
            "The false discovery rate over targets was held at 5% (Benjamini and Hochberg 1995)."
        )
    confounds = dict.fromkeys(name for part in parts for name in part.roles.confounds)
    if confounds:
        sentences.append(f"The sites and covariates were among {joined(confounds)}.")
    return [*sentences, "[Each target's own methods.md has its people, covariates and tests.]"]
