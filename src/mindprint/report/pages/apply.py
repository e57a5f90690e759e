"""The page of a saved model's predictions for new people."""

import numpy as np
import pandas as pd

from mindprint.analyses.results import Application
from mindprint.evaluate.scoring import main_metric
from mindprint.report.figures import charts
from mindprint.report.figures.glass_brain import glass_brain
from mindprint.report.page import Item, Page, Text, section
from mindprint.report.pages import scores as shown
from mindprint.report.pages.common import finish_page
from mindprint.report.pages.explanations import METHOD_NAMES, people_section
from mindprint.report.pages.wording import cohort_words

_TOP_REGIONS, _TOP_EDGES = 16, 20


def page(result: Application) -> Page:
    model, sections, answers = result.applied, [], []
    headline = (
        f"{model.target} was predicted for {len(result.cohort):,} people. No true values were at "
        "hand to score the predictions."
    )
    if result.cohort.ledger.has("trained_on"):
        headline = (
            f"{model.target} was predicted for {len(result.cohort):,} people. Those whom the "
            "model was trained on cannot validate it."
        )
    if result.scored:
        main = result.scored[0]
        metric = main_metric(main.held)
        answers = [shown.chance_answer(result)]
        headline = f"In people new to the model, {shown.figure_words(result.scores, metric)}."
        grid = shown.score_grid(
            result.scores, "Chance is the commonest class, or the training mean."
        )
        sections = section("External validation", grid, shown.behaviour(main, model.classes))
    is_useless = model.above_chance == "no"
    caution = Text(
        "This model did no better than chance in its own cross-validation. Its predictions mean "
        "nothing.",
        True,
    )
    explanations = [] if is_useless else result.explanations
    sections = [
        *section(
            "The model",
            caution if is_useless else None,
        ),
        *sections,
        *section("One person's fingerprint", _fingerprint(result) if explanations else None),
        *people_section(result, explanations),
    ]
    opening = Page(
        f"Applying a model of {model.target}",
        f"{cohort_words(result)} · {model.name}",
        headline,
        answers,
        sections,
    )
    return finish_page(
        opening,
        result,
        None,
        [f"A saved {model.name} model was applied to each person separately, without refitting."],
    )


def _fingerprint(result: Application) -> list[Item]:
    (found,), people = result.explanations, result.fingerprints["participant_id"]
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
    toward = (
        "a higher prediction"
        if classes is None
        else classes[1]
        if len(classes) == 2
        else "the predicted class"
    )
    values = pd.Series(
        found.regions[own[0]],
        pd.Index(found.feature_index.region_titles(), name="name"),
        name="attribution",
    )
    about = (
        f"{person}, {result.fingerprints['event'].iloc[own[0]]}"
        if "event" in result.fingerprints
        else person
    )
    caption = (
        f"{about}, by {METHOD_NAMES[found.method]}. Orange pushes toward {toward}, and blue away "
        "from it."
    )
    items: list[Item] = [
        charts.bars(
            "fingerprint", values[values.abs().nlargest(_TOP_REGIONS).index], "Attribution", caption
        )
    ]
    regions, edges = found.feature_index.regions.assign(size=values.abs().to_numpy()), None
    if found.edges is not None and found.edge_table is not None:
        edges = found.edge_table[["region_a", "region_b", "first", "second"]].assign(
            value=found.edges[own[0]]
        )
        edges = edges.loc[edges["value"].abs().nlargest(_TOP_EDGES).index]
    if "x" in regions and regions["x"].notna().all():
        items.append(glass_brain("brain", regions, edges, caption))
    return items
