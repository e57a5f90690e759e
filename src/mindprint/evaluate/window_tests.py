"""The verdicts of a decoding: over people for known events, over events for new ones."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from mindprint.evaluate import scoring
from mindprint.evaluate.association import mean_above_zero_p
from mindprint.evaluate.event_design import (
    EventDesign,
    Untestable,
    event_design,
    has_own_numbers,
    timing_of,
    untested,
)
from mindprint.evaluate.event_numbers import within_person, z_scores
from mindprint.evaluate.event_timing import Timing, explained_by_time
from mindprint.evaluate.held_out import HeldOut
from mindprint.evaluate.scoring import Estimate, Resamples
from mindprint.evaluate.stimuli import LEAST_EVENTS, usual_state
from mindprint.evaluate.targets import Target
from mindprint.evaluate.verdicts import Verdict, decide
from mindprint.runtime.randomness import Stream, generator
from mindprint.samples.window_measures import WhitenedSeries
from mindprint.samples.windows import Windows

_TIME_EXPLAINS = "the target follows {}, which could explain the score"


def metric_of(held: HeldOut) -> str:
    """The quantity that every verdict on these predictions is about."""
    return "balanced_accuracy" if held.is_classes else scoring.main_metric(held)


def recognition_verdict(
    held: HeldOut,
    control: HeldOut | None,
    units: np.ndarray,
    resamples: Resamples,
    timing: Timing | None = None,
) -> Verdict:
    """`above_chance` on known events or, given the control, `beyond_control`.

    With a `timing`, a yes stands only if the time of the events does not account for it.
    """
    codes = np.unique(units[held.rows], return_inverse=True)[1]
    parts, effect = _gain(held, control, resamples)
    p_value = mean_above_zero_p(np.bincount(codes, parts), resamples.crossed)
    question = "above_chance" if control is None else "beyond_control"
    test = "a test over people"
    verdict = decide(
        question, effect, p_value, metric_of(held), test, _parts_above_chance(held).sum() > 0
    )
    if verdict.answer != "yes" or timing is None:
        return verdict
    words = explained_by_time(timing, held, codes, resamples.crossed)
    return Verdict(question, test=_TIME_EXPLAINS.format(words)) if words else verdict


def new_events_verdict(
    held: HeldOut, control: HeldOut | None, design: EventDesign, resamples: Resamples
) -> Verdict:
    """A sign-flip score test of each event's gain over the control or, with none, over chance.

    Its variance is taken about zero, and doubled where each event also trains the others' models.
    So however many people agree, under six cross-validated events could never give a yes.
    A yes stands only if the time of the events does not account for it.
    """
    groupings = [np.unique(own[held.rows], return_inverse=True)[1] for own in design.groupings]
    count = min(events.max() + 1 for events in groupings)
    if count < LEAST_EVENTS:
        raise Untestable(
            f"there are {count} separate stimuli or blocks, and the test needs {LEAST_EVENTS}"
        )
    parts, effect = _gain(held, control, resamples)
    p_value = max(_sign_flip_p(np.bincount(own, parts), resamples.crossed) for own in groupings)
    test = f"a test over {count} events"
    verdict = decide(
        "new_events", effect, p_value, metric_of(held), test, _parts_above_chance(held).sum() > 0
    )
    if verdict.answer == "yes":
        for events in groupings:
            if words := explained_by_time(design.timing, held, events, resamples.crossed):
                raise Untestable(_TIME_EXPLAINS.format(words))
    return verdict


def external_verdict(
    held: HeldOut, windows: Windows, target: Target, are_new_events: bool, seed: int
) -> tuple[HeldOut, Resamples, Verdict]:
    """`above_chance` of a saved decoder, with the predictions and resamples that it rests on.

    `windows` and `target` are those of `held.rows`. New events are the sample, unless they are
    each person's own trials with their own numbers.
    """
    rows = np.arange(len(held.rows))
    units = windows.info.groups
    own = within_person(replace(held, rows=rows), windows.info.person)
    resamples = scoring.resample(units, False, seed)
    if not are_new_events or has_own_numbers(windows, target):
        timing = None if target.classes else timing_of(windows, target)
        verdict = recognition_verdict(own, None, units, resamples, timing)
    else:
        try:
            design = event_design(windows, target, windows.samples([WhitenedSeries()]), rows)
            own = own.take(design.known)
            resamples = replace(event_resamples(units, design, own.rows, seed), crossed=False)
            verdict = new_events_verdict(own, None, design, resamples)
        except Untestable as why:
            verdict = untested(why, windows.cohort.ledger)
    tested = replace(own, rows=held.rows[own.rows])
    return tested, resamples, verdict._replace(question="above_chance")


def _sign_flip_p(gains: np.ndarray, crossed: bool) -> float:
    error = np.sqrt((2 if crossed else 1) * (gains**2).sum())
    return float(ndtr(-gains.sum() / max(error, 1e-12)))


def event_resamples(
    units: np.ndarray, design: EventDesign, rows: np.ndarray, seed: int
) -> Resamples:
    """Draw people, and independently the events of each state, for the predictions of `rows`."""
    rng = generator(seed, Stream.EVENT_BOOTSTRAP)
    weights = scoring.unit_weights(units[rows], rng)
    counts = [len(np.unique(units[rows]))]
    for grouping in design.groupings:
        events = grouping[rows]
        usual = usual_state(events, design.states[rows])[events]
        for state in np.unique(usual):
            weights[:, usual == state] *= scoring.unit_weights(events[usual == state], rng)
        counts.append(len(np.unique(events)))
    return Resamples(weights, min(counts), crossed=True)


def _gain(
    held: HeldOut, control: HeldOut | None, resamples: Resamples
) -> tuple[np.ndarray, Estimate]:
    """The gain over the control or, with none, over chance: each prediction's part, and in all."""
    if control is None:
        return _parts_above_chance(held), scoring.above_chance(held, metric_of(held), resamples)
    parts = _parts_above_chance(held) - _parts_above_chance(control)
    return parts, scoring.gain(held, control, metric_of(held), resamples)


def _parts_above_chance(held: HeldOut) -> np.ndarray:
    """Each prediction's part in the score above chance; guessing earns zero on average."""
    if held.is_classes:
        k = held.outputs.shape[1]
        is_right = held.outputs.argmax(axis=1) == held.truth
        counts = np.bincount(held.truth)
        return np.asarray((is_right - 1 / k) / counts[held.truth] / np.count_nonzero(counts))
    person = held.strata
    truth = z_scores(held.truth, person)
    products = truth * z_scores(held.outputs[:, 0], person)
    n_people = np.count_nonzero(np.bincount(person, truth**2))
    return np.asarray(products / np.bincount(person)[person] / n_people)
