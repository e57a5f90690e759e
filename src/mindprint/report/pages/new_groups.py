"""On the page of an applied model: how its outputs differ between groups of the new people."""

from typing import Any

import pandas as pd

from mindprint import plots
from mindprint.analyses.results import Application
from mindprint.report.drawing import drawn
from mindprint.report.page import Answer, Item, Section, Table, section
from mindprint.report.pages.wording import joined, p_is, pick

_MOST_SAID = 2
_MOST_DRAWN = 6
_TITLES = {"n_versus": "People in that", "d": "In standard deviations"}


def group_answers(result: Application) -> list[Answer]:
    if "score_differences" not in result.tables:
        return []
    answers = []
    for question, rows in result.score_differences.groupby("question", sort=False):
        outcomes = joined(_outcome(result, name) for name in rows["outcome"].unique())
        asked = f"Does the {outcomes} differ by {joined(rows['by'].unique())}?"
        if question == "unseen_differ":
            groups = joined(rows["group"].unique())
            asked = f"Does {groups}, which the model never saw, differ from its classes?"
        tested = rows.dropna(subset="p_value").sort_values("p_value")
        reason = " ".join(_said(result, row) for _, row in tested.head(_MOST_SAID).iterrows())
        if len(tested) > 1:
            reason += f" The answer allows for {len(tested)} comparisons."
        untested = "A group has under five new people, or the site and covariates give it away."
        answers.append(Answer(asked, result.answer(str(question)), reason or untested))
    return answers


def _outcome(result: Application, name: str) -> str:
    classes = result.applied.classes
    if classes is None:
        return name.replace("_", " ")
    return f"probability of {classes[1] if name == 'score' else name.removeprefix('p_')}"


def _said(result: Application, row: Any) -> str:
    size = f"{row['difference']:+.3g} (95% interval {row['ci_low']:+.3g} to {row['ci_high']:+.3g})"
    where = f"for each unit of {row['by']}"
    if pd.notna(row["versus"]):
        where = f"in {row['group']} against {row['versus']}"
    return f"The {_outcome(result, row['outcome'])} is {size} {where}; {p_is(row['p_value'])}."


def groups_section(result: Application) -> list[Section]:
    items: list[Item] = []
    if "score_means" in result.tables and not result.is_brief:
        drawable = result.score_means[["by", "outcome"]].drop_duplicates().head(_MOST_DRAWN)
        for number, (by, outcome) in enumerate(drawable.itertuples(index=False), 1):
            caption = (
                f"The mean {_outcome(result, outcome)} by {by}, with 95% intervals, before "
                "allowing for the covariates."
            )
            options = {"name": f"means_{number}", "by": by, "outcome": outcome}
            items.append(drawn(plots.score_means, result, caption, **options))
    if "score_differences" in result.tables:
        rows = result.score_differences.drop(columns="question")
        items.append(
            Table(rows, " ".join(group_sentences(result)), "score_differences.tsv", titles=_TITLES)
        )
    return section("Groups", items)


def group_sentences(result: Application) -> list[str]:
    sentences = []
    if "gap" in result.predictions:
        sentences.append(
            "The gap is the prediction less the one that is typical of that true value, by a line "
            "fitted to the held-out predictions of the training cohort."
        )
    if "score_differences" in result.tables:
        given = list(result.roles.confounds)
        is_by = len(pick(result.score_differences, question="groups_differ")) > 0
        if is_by and "truth" in result.predictions:
            given.append(f"the true {result.applied.target}")
        sentences.append(
            f"Groups were compared by least squares{', given ' + joined(given) if given else ''}, "
            "with errors from leaving out each person or family."
        )
    return sentences
