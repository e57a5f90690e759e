"""The page of a decoding."""

from mindprint import plots
from mindprint.analyses.results import KNOWN_EVENTS, NEW_EVENTS, RELABELLED_EVENTS, Decoding
from mindprint.analyses.settings import DecodeSettings
from mindprint.evaluate.window_tests import METRIC
from mindprint.report.drawing import drawn
from mindprint.report.page import Answer, Item, Page, Table, Text, section
from mindprint.report.pages import scores as shown
from mindprint.report.pages.common import finish_page
from mindprint.report.pages.explanations import (
    carriers,
    explanation_sections,
    explanation_sentence,
    people_section,
)
from mindprint.report.pages.predict import LEAK_HEADLINE
from mindprint.report.pages.sources import comparison_table
from mindprint.report.pages.wording import (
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


def page(result: Decoding) -> Page:
    settings, states = result.settings, result.target.classes or ()
    is_locked = settings.isfc_reference == "time-locked" and "isfc" in result.recipes[0].features
    caution = (
        "Time-locked ISFC compares each window with a reference cut at its true event, which "
        "gives the event away even in pure noise. Only the gain over the control is evidence."
    )
    sections = [
        *section(
            "Scores",
            Text(caution, True) if is_locked else None,
            [
                drawn(
                    plots.scores,
                    result,
                    f"Accuracy in new people{words}, with 95% intervals.",
                    name=f"scores_{s}",
                    metric="accuracy",
                    scheme=s,
                )
                for s, words in _present(result)
            ],
            [
                shown.score_grid(
                    pick(result.scores, scheme=s),
                    f"New people{words}. Shifted series are the control.",
                )
                for s, words in _present(result)
            ],
            comparison_table(result),
        ),
        *section("Over time", _course(result)),
        *section(
            "Known events",
            shown.behaviour(result),
            _relabelled(result),
            shown.learning_chart(result, "accuracy"),
        ),
        *section(
            "Scores by event and group",
            shown.group_charts(result, "accuracy", 1 / len(states), _SCHEMES),
            Table(result.events, "The events, in seconds.", "events.tsv"),
        ),
        *explanation_sections(result),
        *people_section(result, result.explanations),
    ]
    subtitle = (
        f"{cohort_words(result)} · {len(result.events)} events in {result.window.length_s:g} s "
        f"windows · {result.scored[0].model}"
    )
    headline = LEAK_HEADLINE.format(settings.leak) if settings.leak else _headline(result)
    opening = Page(
        f"Decoding {joined(states)}",
        subtitle,
        headline,
        [] if settings.leak else _answers(result),
        sections,
        carriers=carriers(result),
    )
    return finish_page(opening, result, None, _methods(result, settings))


def _present(result: Decoding) -> list[tuple[str, str]]:
    return [
        (scheme, words)
        for scheme, words in _SCHEMES.items()
        if (result.scores["scheme"] == scheme).any()
    ]


def _accuracy(result: Decoding, **wanted: object) -> str:
    return number(first(result.scores, metric=METRIC, **wanted)["value"], METRIC)


def _headline(result: Decoding) -> str:
    known, chance = (
        _accuracy(result, scheme=KNOWN_EVENTS),
        f"Chance is {1 / len(result.target.classes or ()):.0%}.",
    )
    if result.answer("new_events") == "yes":
        new = shown.main_score(result.scores, METRIC, scheme=NEW_EVENTS)
        control = _accuracy(result, scheme=NEW_EVENTS, role="control")
        return (
            f"The states can be decoded: balanced accuracy is {new} in new people on new events, "
            f"against {control} for series shifted in time. On events that the model knows it is "
            f"{known}. {chance}"
        )
    if result.answer("above_chance") == result.answer("beyond_control") == "yes":
        rest = (
            "was not tested" if result.answer("new_events") == "untested" else "could not be shown"
        )
        return (
            f"The model recognises events that it knows, at a balanced accuracy of {known}. That "
            f"it decodes the states, on events that it has not seen, {rest}. {chance}"
        )
    return (
        f"There is no evidence of decoding: balanced accuracy is {known}, against "
        f"{_accuracy(result, role='control')} for series shifted in time. {chance}"
    )


def _answers(result: Decoding) -> list[Answer]:
    chance, control, new = (
        first(result.verdicts, question=q) for q in ("above_chance", "beyond_control", "new_events")
    )
    known = (
        f"Balanced accuracy is {shown.main_score(result.scores, METRIC)}; "
        f"{p_is(chance['p_value'])}."
    )
    if "relabellings" in result.tables:
        arbitrary = _accuracy(result, scheme=RELABELLED_EVENTS)
        known += f" Arbitrary labels on the same events score {arbitrary}."
    shifted = (
        f"Series shifted in time score {_accuracy(result, role='control')}. The gain is "
        f"{change(control)}; {p_is(control['p_value'])}."
    )
    unseen = "Only events that the model has not seen can show this."
    if new["answer"] != "untested":
        unseen = (
            f"Balanced accuracy is {_accuracy(result, scheme=NEW_EVENTS)}, and the control's "
            f"{_accuracy(result, scheme=NEW_EVENTS, role='control')}. The gain is {change(new)}; "
            f"{p_is(new['p_value'])}, by {new['test']}."
        )
    elif result.settings.new_events:
        unseen = f"It cannot be tested here, as {new['test']}."
    return [
        Answer("Are known events recognised?", chance["answer"], known),
        Answer("Is that more than the control?", control["answer"], shifted),
        Answer("Does it hold for new events?", new["answer"], unseen),
    ]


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


def _methods(result: Decoding, settings: DecodeSettings) -> list[str]:
    clock, (main, *others) = result.window, result.recipes
    scheme = (
        "train-test"
        if settings.train
        else f"hold-out:{settings.hold_out}"
        if settings.hold_out
        else settings.cv
    )
    return [
        f"Each run was standardised, and a window of {clock.length_s:g} s was cut "
        f"{clock.lag_s:g} s after each of {len(result.events)} events' onsets.",
        f"States were decoded by {main.words}, and scored by {scheme_words(scheme)}, with all of "
        "a person's windows on one side.",
        f"The same folds served {joined(recipe.words for recipe in others)}." if others else "",
        f"ISFC references came from training people, and were {settings.isfc_reference}."
        if any("isfc" in recipe.features for recipe in result.recipes)
        else "",
        "As a control, the analysis was repeated with each run rotated in time by its own "
        "random amount.",
        (
            "To test new events, events of each state were held out along with the people, and "
            f"training events within {settings.gap:g} s of them were left out. Repeats of a "
            "stimulus, and the events of a block, counted as one. That test and its interval treat "
            "events as the sample, and a positive result had to hold given their time."
            if result.answer("new_events") != "untested"
            else ""
        ),
        explanation_sentence(result.explanations),
    ]
