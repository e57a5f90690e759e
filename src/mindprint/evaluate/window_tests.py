"""The verdicts of a decoding: over people for known events, over events for new ones."""

import numpy as np
from scipy.special import ndtr

from mindprint.evaluate import scoring
from mindprint.evaluate.association import mean_above_zero_p
from mindprint.evaluate.engine import HeldOut
from mindprint.evaluate.scoring import Resamples
from mindprint.evaluate.verdicts import Verdict, decide
from mindprint.runtime.randomness import Stream, generator

METRIC = "balanced_accuracy"


def recognition_verdicts(
    held: HeldOut, control: HeldOut, units: np.ndarray, resamples: Resamples, features_leak: bool
) -> list[Verdict]:
    """`above_chance` and `beyond_control`. Where features leak the event, the control is chance."""
    codes = np.unique(units[held.rows], return_inverse=True)[1]
    own = _merit(held)
    p_value = mean_above_zero_p(np.bincount(codes, own - _merit(control)), resamples.crossed)
    effect = scoring.gain(held, control, METRIC, resamples)
    beyond = decide(
        "beyond_control", effect, p_value, METRIC, "paired over people, against the control"
    )
    if features_leak:
        return [beyond._replace(question="above_chance"), beyond]
    p_value = mean_above_zero_p(np.bincount(codes, own), resamples.crossed)
    effect = scoring.above_chance(held, METRIC, resamples)
    return [decide("above_chance", effect, p_value, METRIC, "over people"), beyond]


def new_events_verdict(
    held: HeldOut, control: HeldOut | None, events: np.ndarray, resamples: Resamples
) -> Verdict:
    """A sign-flip score test of each event's gain over the control or, with none, over chance.

    Its variance is taken about zero, and doubled where each event also trains the others' models.
    So however many people agree, under six cross-validated events can never give a yes.
    """
    codes = np.unique(events[held.rows], return_inverse=True)[1]
    gains = np.bincount(codes, _merit(held) - (0 if control is None else _merit(control)))
    error = np.sqrt((1 + resamples.crossed) * (gains**2).sum())
    p_value, test = (
        float(ndtr(-gains.sum() / max(error, 1e-12))),
        f"a test over {len(gains)} events",
    )
    if control is None:
        return decide(
            "new_events", scoring.above_chance(held, METRIC, resamples), p_value, METRIC, test
        )
    return decide(
        "new_events", scoring.gain(held, control, METRIC, resamples), p_value, METRIC, test
    )


def event_resamples(
    units: np.ndarray, events: np.ndarray, states: np.ndarray, seed: int
) -> Resamples:
    """Draw people, and independently the events of each state."""
    rng = generator(seed, Stream.EVENT_BOOTSTRAP)
    weights = scoring.unit_weights(units, rng)
    for state in np.unique(states):
        weights[:, states == state] *= scoring.unit_weights(events[states == state], rng)
    return Resamples(weights, min(len(np.unique(events)), len(np.unique(units))), crossed=True)


def _merit(held: HeldOut) -> np.ndarray:
    """Each prediction's part in balanced accuracy above chance; guessing earns zero on average."""
    called, k = held.outputs.argmax(axis=1), held.outputs.shape[1]
    return np.asarray(((called == held.truth) - 1 / k) / np.bincount(held.truth)[held.truth] / k)
