"""The page of a decoding."""

from collections.abc import Iterator

from mindprint import plots
from mindprint.analyses.results import KNOWN_EVENTS, NEW_EVENTS, RELABELLED_EVENTS, Decoding
from mindprint.evaluate.metric_names import METRIC_NAMES
from mindprint.evaluate.window_tests import metric_of
from mindprint.report.drawing import drawn
from mindprint.report.page import Answer, Item, Page, Table, Text, section
from mindprint.report.pages import scores as shown
from mindprint.report.pages.common import finish_page
from mindprint.report.pages.explanations import (
    carriers,
    explanation_sections,
    explanation_sentence,
)
from mindprint.report.pages.findings import anatomy_sentences
from mindprint.report.pages.people import people_section
from mindprint.report.pages.sources import comparison_table
from mindprint.report.pages.wording import (
    LEAK_HEADLINE,
    change,
    cohort_words,
    first,
    joined,
    number,
    p_is,
    pick,
    scheme_words,
)

_SCHEMES = {KNOWN_EVENTS: ", on known events", NEW_EVENTS: ", on new events"}
_TIME_LOCKED = (
    "Time-locked ISFC compares each window with a reference cut at its true event, which gives "
    "the event away even in pure noise. Only the gain over the control is evidence."
)


def page(result: Decoding) -> Page:
    settings = result.settings
    states = result.target.classes
    charted = "accuracy" if states else _metric(result)
    chance = 1 / len(states) if states else 0
    sections = [
        *section("Scores", _scores(result, charted), comparison_table(result)),
        *section("Over time", _course(result)),
        *section(
            "Known events",
            shown.behaviour(result, result.target.name),
            _relabelled(result),
            shown.learning_chart(result, charted),
        ),
        *section(
            "Scores by event and group",
            shown.group_charts(result, charted, chance, _SCHEMES),
            Table(result.events, "The events, in seconds.", "events.tsv"),
        ),
        *explanation_sections(result),
        *people_section(result, result.explanations),
    ]
    subtitle = (
        f"{cohort_words(result)} · {len(result.events)} events in {result.window.length_s:g} s "
        f"windows · {result.scored[0].model}"
    )
    headline = _headline(result) if states else _number_headline(result)
    opening = Page(
        f"Decoding {joined(states or [result.target.name])}",
        subtitle,
        LEAK_HEADLINE.format(settings.leak) if settings.leak else headline,
        [] if settings.leak else _answers(result),
        sections,
        carriers=carriers(result),
    )
    return finish_page(opening, result, None, {"Analysis": _methods(result)})


def _scores(result: Decoding, metric: str) -> Iterator[Item]:
    if result.settings.isfc_reference == "time-locked" and "isfc" in result.recipes[0].features:
        yield Text(_TIME_LOCKED, is_warning=True)
    schemes = [scheme for scheme in _SCHEMES if (result.scores["scheme"] == scheme).any()]
    for scheme in schemes:
        caption = f"{METRIC_NAMES[metric]} in new people{_SCHEMES[scheme]}, with 95% intervals."
        name = f"scores_{scheme}"
        yield drawn(plots.scores, result, caption, name=name, metric=metric, scheme=scheme)
    for scheme in schemes:
        caption = f"New people{_SCHEMES[scheme]}. Shifted series are the control."
        yield shown.score_grid(pick(result.scores, scheme=scheme), caption)


def _metric(result: Decoding) -> str:
    return metric_of(result.scored[0].held)


def _score(result: Decoding, scheme: str = KNOWN_EVENTS, **wanted: object) -> str:
    metric = _metric(result)
    return number(first(result.scores, metric=metric, scheme=scheme, **wanted)["value"], metric)


def _against_control(result: Decoding, scheme: str) -> str:
    control = _score(result, scheme, model=result.scored[1].model)
    score = shown.main_score(result.scores, _metric(result), scheme=scheme)
    return f"{score}, against {control} for series shifted in time"


def _is_recognised(result: Decoding) -> bool:
    return result.answer("above_chance") == result.answer("beyond_control") == "yes"


def _why_not_new(result: Decoding) -> str:
    return "was not tested" if result.answer("new_events") == "untested" else "could not be shown"


def _headline(result: Decoding) -> str:
    chance = f"Chance is {1 / len(result.target.classes or ()):.0%}."
    if result.answer("new_events") == "yes":
        return (
            "The states can be decoded: in new people on new events, balanced accuracy is "
            f"{_against_control(result, NEW_EVENTS)}. On events that the model knows it is "
            f"{_score(result)}. {chance}"
        )
    if _is_recognised(result):
        return (
            "The model recognises events that it knows, at a balanced accuracy of "
            f"{_score(result)}. That it decodes the states, on events that it has not seen, "
            f"{_why_not_new(result)}. {chance}"
        )
    return (
        "There is no evidence of decoding: balanced accuracy is "
        f"{_against_control(result, KNOWN_EVENTS)}. {chance}"
    )


def _number_headline(result: Decoding) -> str:
    name = result.target.name
    if result.answer("new_events") == "yes":
        return (
            f"{name} can be decoded: in new people on new events, the mean within-person r is "
            f"{_against_control(result, NEW_EVENTS)}."
        )
    figure = f"the mean within-person r is {_against_control(result, KNOWN_EVENTS)}"
    if _is_recognised(result):
        return (
            f"Predictions follow {name} in new people: {figure}. That they do so for stimuli that "
            f"the model has not seen {_why_not_new(result)}."
        )
    if result.answer("above_chance") == "untested":
        return f"Decoding {name} cannot be told from a drift in time: {figure}."
    return f"There is no evidence that {name} can be decoded: {figure}."


def _answers(result: Decoding) -> list[Answer]:
    name = METRIC_NAMES[_metric(result)]
    known = f"{name} is {shown.main_score(result.scores, _metric(result))}"
    above = _answer(result, "above_chance", known)
    if "relabellings" in result.tables:
        above += f" Arbitrary labels on the same events score {_score(result, RELABELLED_EVENTS)}."
    shifted = f"Series shifted in time score {_score(result, role='control')}"
    unseen = "Only events that the model has not seen can show this."
    if result.answer("new_events") != "untested":
        unseen = _answer(result, "new_events", f"{name} is {_against_control(result, NEW_EVENTS)}")
    elif result.settings.new_events:
        unseen = _answer(result, "new_events", "")
    opening = "Are known events recognised?"
    if not result.target.classes:
        opening = f"Do predictions follow {result.target.name} within people?"
    beyond = _answer(result, "beyond_control", shifted)
    return [
        Answer(opening, result.answer("above_chance"), above),
        Answer("Is that more than the control?", result.answer("beyond_control"), beyond),
        Answer("Does it hold for new events?", result.answer("new_events"), unseen),
    ]


def _answer(result: Decoding, question: str, scores: str) -> str:
    verdict = first(result.verdicts, question=question)
    if verdict["answer"] == "untested":
        return f"It cannot be tested here, as {verdict['test']}."
    gain = "" if question == "above_chance" else f". The gain is {change(verdict)}"
    return f"{scores}{gain}; {p_is(verdict['p_value'])}, by {verdict['test']}."


def _course(result: Decoding) -> Item | None:
    if "time_course" not in result.tables:
        return None
    course = result.time_course
    caption = (
        f"The decoder for new events, on every window of {course['people'].iloc[0]} people from "
        "the first fold. It is less sure than that for known events. Shaded spans are the "
        "events, which it was trained on in other people."
    )
    return drawn(plots.time_course, result, caption)


def _relabelled(result: Decoding) -> Item | None:
    if "relabellings" not in result.tables:
        return None
    caption = (
        "The same model with the states dealt to the events at random. If these score as well, "
        "the model recognises events, not states."
    )
    return drawn(plots.relabellings, result, caption)


def _methods(result: Decoding) -> Iterator[str]:
    settings = result.settings
    window = result.window
    main, *others = result.recipes
    scheme = settings.cv
    if settings.train:
        scheme = "train-test"
    elif settings.hold_out:
        scheme = f"hold-out:{settings.hold_out}"
    decoded = "States were" if result.target.classes else f"Each event's {result.target.name} was"
    yield (
        f"Each run was standardised, and a window of {window.length_s:g} s was cut "
        f"{window.lag_s:g} s after each of {len(result.events)} events' onsets."
    )
    yield (
        f"{decoded} decoded by {main.words}, and scored by {scheme_words(scheme)}, with all of "
        "a person's windows on one side."
    )
    if not result.target.classes:
        yield "The score is the mean of each person's r between predicted and true values."
    if others:
        yield f"The same folds served {joined(recipe.words for recipe in others)}."
    if any("isfc" in recipe.features for recipe in result.recipes):
        yield f"ISFC references came from training people, and were {settings.isfc_reference}."
    if settings.dominant:
        yield f"Only the {settings.dominant} regions most important in each training set were kept."
    yield (
        "As a control, the analysis was repeated with each run rotated in time by its own random "
        "amount."
    )
    if result.answer("above_chance") != "untested":
        yield (
            "The tests against chance and against that control were one-sided, and treated people "
            "as the sample, as did the bootstrap for their 95% intervals."
        )
    if result.answer("new_events") != "untested":
        yield (
            "To test new events, events were held out along with the people, and training events "
            f"within {settings.gap:g} s of them were left out. Repeats of a stimulus, and the "
            "events of a block, counted as one. That test and its interval treat events as the "
            "sample, and a positive result had to hold given their time."
        )
    yield anatomy_sentences(result)
    yield explanation_sentence(result.explanations)
