"""The verdicts of a decoding: over people for known events, over events for new ones."""

import numpy as np
from scipy.special import ndtr

from mindprint.evaluate import scoring
from mindprint.evaluate.association import mean_above_zero_p
from mindprint.evaluate.event_design import EventDesign, Untestable
from mindprint.evaluate.event_timing import explained_by_time
from mindprint.evaluate.held_out import HeldOut
from mindprint.evaluate.scoring import Estimate, Resamples
from mindprint.evaluate.stimuli import LEAST_EVENTS, usual_state
from mindprint.evaluate.verdicts import Verdict, decide
from mindprint.runtime.randomness import Stream, generator

METRIC = "balanced_accuracy"


def recognition_verdict(
    held: HeldOut, units: np.ndarray, resamples: Resamples, control: HeldOut | None = None
) -> Verdict:
    """`above_chance` on known events or, given the control, `beyond_control`."""
    codes = np.unique(units[held.rows], return_inverse=True)[1]
    merit, effect = _gain(held, control, resamples)
    p_value = mean_above_zero_p(np.bincount(codes, merit), resamples.crossed)
    if control is None:
        return decide("above_chance", effect, p_value, METRIC, "a test over people")
    test = "a test over people, paired with the control"
    return decide("beyond_control", effect, p_value, METRIC, test, _merit(held).sum() > 0)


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
    merit, effect = _gain(held, control, resamples)
    p_value = max(_sign_flip_p(np.bincount(own, merit), resamples.crossed) for own in groupings)
    test = f"a test over {count} events"
    verdict = decide("new_events", effect, p_value, METRIC, test, _merit(held).sum() > 0)
    if verdict.answer == "yes":
        for events in groupings:
            if words := explained_by_time(design.timing, held, events, resamples.crossed):
                raise Untestable(f"the states follow {words}, which could explain the score")
    return verdict


def _sign_flip_p(gains: np.ndarray, crossed: bool) -> float:
    error = np.sqrt((2 if crossed else 1) * (gains**2).sum())
    return float(ndtr(-gains.sum() / max(error, 1e-12)))


def event_resamples(
    units: np.ndarray, design: EventDesign, rows: np.ndarray, states: np.ndarray, seed: int
) -> Resamples:
    """Draw people, and independently the events of each state, for the predictions of `rows`."""
    rng = generator(seed, Stream.EVENT_BOOTSTRAP)
    weights = scoring.unit_weights(units[rows], rng)
    counts = [len(np.unique(units[rows]))]
    for grouping in design.groupings:
        events = grouping[rows]
        usual = usual_state(events, states[rows])[events]
        for state in np.unique(usual):
            weights[:, usual == state] *= scoring.unit_weights(events[usual == state], rng)
        counts.append(len(np.unique(events)))
    return Resamples(weights, min(counts), crossed=True)


def _gain(
    held: HeldOut, control: HeldOut | None, resamples: Resamples
) -> tuple[np.ndarray, Estimate]:
    """The gain over the control or, with none, over chance: each prediction's part, and in all."""
    if control is None:
        return _merit(held), scoring.above_chance(held, METRIC, resamples)
    return _merit(held) - _merit(control), scoring.gain(held, control, METRIC, resamples)


def _merit(held: HeldOut) -> np.ndarray:
    """Each prediction's part in balanced accuracy above chance; guessing earns zero on average."""
    called, k = held.outputs.argmax(axis=1), held.outputs.shape[1]
    return np.asarray(((called == held.truth) - 1 / k) / np.bincount(held.truth)[held.truth] / k)
