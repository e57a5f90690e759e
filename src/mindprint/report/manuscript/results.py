"""The results paragraph."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from mindprint.analyses.results import Application, ManyTargets, Prediction, Result
from mindprint.cohort.column_names import column_about
from mindprint.evaluate.metric_names import METRIC_NAMES
from mindprint.evaluate.scoring import main_metric
from mindprint.report.page import Page
from mindprint.report.pages import scores as shown
from mindprint.report.pages.audit import audit_cautions
from mindprint.report.pages.findings import finding_sentences
from mindprint.report.pages.wording import (
    capitalised,
    caution_words,
    change,
    counted,
    first,
    is_leak,
    joined,
    lowered,
    number,
    p_is,
    pick,
    predictor_words,
)

# What a verdict lets one write: for a yes, and for a no.
_CLAIMS = {
    "above_chance": (
        "Performance was above chance",
        "Performance was not shown to be above chance",
    ),
    "beats_guessing": (
        "The predictions were better than guessing",
        "The predictions were not shown to be better than guessing",
    ),
    "beyond_covariates": (
        "{data} added to the covariates",
        "{data} were not shown to add to the covariates",
    ),
    "beyond_control": (
        "Decoding was better than with series shifted in time",
        "Decoding was not shown to be better than with series shifted in time",
    ),
    "new_events": ("It held for new events", "It was not shown to hold for new events"),
    "groups_differ": ("The overall test was significant", "The overall test was not significant"),
    "subtypes_exist": ("There was evidence of subtypes", "There was no evidence of subtypes"),
}
_LATENT_CLAIMS = (
    "The latents told the groups apart",
    "The latents were not shown to tell the groups apart",
)


def result_sentences(result: Result[Any], page: Page) -> Iterator[str]:
    """`page` has the first screen, whose words serve where no others are needed."""
    if is_leak(result):
        yield page.headline
        return
    if not isinstance(result, ManyTargets):
        yield _people(result)
    if isinstance(result, Prediction):
        yield from _of_prediction(result)
    else:
        yield page.headline
        if not isinstance(result, ManyTargets):
            yield from _verdicts(result)
        yield f"As for the connections, {lowered(page.carriers)}" if page.carriers else ""
    yield from audit_cautions(result) if isinstance(result, Prediction) else page.cautions
    yield from map(caution_words, result.cohort.ledger.cautions())


def _people(result: Result[Any]) -> str:
    """Those who were scored, each at their first visit."""
    cohort = result.cohort
    names = cohort.names()["participant_id"]
    scored = result.scored_people()
    rows = (~names.duplicated() & names.isin(names if scored is None else scored)).to_numpy()
    facts = []
    age = column_about(cohort.participants, "age")
    if age and age not in cohort.doubts:
        ages = pd.to_numeric(cohort.column(age)[rows], errors="coerce").dropna()
        if len(ages) > 1:
            facts.append(
                f"{age}: mean {ages.mean():.1f}, SD {ages.std():.1f}, range {ages.min():.1f} to "
                f"{ages.max():.1f}"
            )
    columns = [column_about(cohort.participants, "sex")]
    if isinstance(result, Prediction) and result.target.classes and not result.settings.bins:
        columns.append(result.target.name)
    for name in dict.fromkeys(columns):
        if name and name not in cohort.doubts:
            counts = cohort.labels(name)[rows].value_counts().sort_index()
            meanings = cohort.levels.get(name, {})
            each = (f"{meanings.get(str(key), key)} in {n:,}" for key, n in counts.items())
            facts.append(f"{name}: {joined(each)}")
    about = f" ({'; '.join(facts)})" if facts else ""
    return f"The results are those of {counted(rows.sum(), 'person')}{about}."


def _of_prediction(result: Prediction) -> Iterator[str]:
    scores = result.scores
    main = result.scored[0]
    metric = main_metric(main.held)
    name = result.target.name
    if pd.isna(first(scores, metric=metric)["value"]):
        test = first(result.verdicts, question="above_chance")["test"]
        yield f"The prediction of {name} could not be assessed: {test}."
        return
    yield f"For {name}, {shown.figure_words(scores, metric).replace(' is ', ' was ')}."
    if not main.held.is_classes:
        yield f"The mean absolute error was {shown.main_score(scores, 'mae')}."
    if result.answer("above_chance") == "untested":
        yield "This was not tested against chance."
    yield from _verdicts(result)
    yield from _sources(result)
    yield from _rivals(result, metric)
    yield from finding_sentences(result)


def _verdicts(result: Result[Any]) -> Iterator[str]:
    for _, verdict in result.tables.get("verdicts", pd.DataFrame()).iterrows():
        question = verdict["question"]
        if verdict["answer"] == "untested":
            continue
        if isinstance(result, Application) and question.endswith("_differ"):
            # Its p-value is the least of several, corrected; score_differences.tsv has each.
            groups = "groups that the model had not seen" if "unseen" in question else "groups"
            found = "differed" if verdict["answer"] == "yes" else "were not shown to differ"
            yield f"Scores {found} between {groups} (corrected {p_is(verdict['p_value'])})."
            continue
        yes, no = _CLAIMS[question]
        if (result.analysis, question) == ("contrast", "above_chance"):
            yes, no = _LATENT_CLAIMS
        data = predictor_words(result)
        claim = capitalised((yes if verdict["answer"] == "yes" else no).format(data=data))
        if question == "beyond_covariates":
            metric = verdict["metric"]
            alone = first(result.scores, metric=metric, model="covariates")["value"]
            both = first(result.scores, metric=metric, role="combined")["value"]
            yield (
                f"{claim} ({p_is(verdict['p_value'])}): {METRIC_NAMES[metric]} was "
                f"{number(alone, metric)} from {joined(result.roles.confounds)} alone and "
                f"{number(both, metric)} with {data}, a change of {change(verdict)}."
            )
        else:
            yield f"{claim} ({p_is(verdict['p_value'])})."


def _sources(result: Prediction) -> Iterator[str]:
    if len(result.stacked) < 2:
        return
    for _, row in result.sources.dropna(subset="p_value").iterrows():
        yield (
            f"Adding {row['source']} to the other sources changed {METRIC_NAMES[row['metric']]} by "
            f"{change(row, 'adds')}; {p_is(row['p_value'])}."
        )


def _rivals(result: Prediction, metric: str) -> Iterator[str]:
    if not len(result.tables.get("comparisons", ())):
        return
    rivals = [recipe.name for recipe in result.recipes[1:]]
    rows = pick(result.comparisons, model=result.scored[0].model, metric=metric)
    for _, row in rows[rows["versus"].isin(rivals)].iterrows():
        yield (
            f"Against {row['versus']}, the main model's {METRIC_NAMES[metric]} differed by "
            f"{change(row, 'difference')}; {p_is(row['p_value'])}."
        )
