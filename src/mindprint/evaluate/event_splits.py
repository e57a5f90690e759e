"""Holding out events as well as people, and giving events arbitrary states."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from mindprint.errors import listing
from mindprint.evaluate.event_design import EventDesign, Untestable
from mindprint.evaluate.splits import Fold
from mindprint.evaluate.stimuli import usual_state
from mindprint.runtime.randomness import Stream, generator
from mindprint.samples.windows import Windows

_MOST_ROUNDS = 5
_MOST_ATTEMPTS = 50


def new_event_folds(
    people: Sequence[Fold], windows: Windows, design: EventDesign, gap_s: float
) -> tuple[Fold, ...]:
    """Each fold of people, once per round of held-out events.

    A round holds out one event of each state or, where a state has over five, a run of
    neighbouring ones. Folds of people pair the events up differently, and no window is tested
    twice. Training windows within `gap_s` of a held-out event are left out.
    """
    y = design.states
    n_states = y.max() + 1
    known = design.known
    groupings = [np.unique(own[known], return_inverse=True)[1] for own in design.groupings]
    commonest = min(np.bincount(usual_state(events, y[known])).max() for events in groupings)
    n_rounds = min(int(commonest), _MOST_ROUNDS)
    onset, end = _on_one_axis(windows, gap_s)
    folds = []
    skipped: set[str] = set()
    for number, fold in enumerate(people):
        rounds = np.full((len(groupings), len(y)), -1)
        for shift, events in enumerate(groupings):
            own = _rounds(events, y[known], n_rounds, number)
            rounds[shift, known] = (own + number * shift) % n_rounds
        for held in range(n_rounds):
            is_held = rounds == held
            is_free = known & ~_near(onset, end, is_held.any(axis=0), gap_s)
            train = fold.train[is_free[fold.train]]
            test = fold.test[is_held.all(axis=0)[fold.test]]
            if len(test) and len(np.unique(y[train])) == n_states:
                folds.append(Fold(f"{fold.name}.{held + 1}", train, test))
            else:
                skipped |= set(windows.plan["event"].iloc[test])
    why = f"a --gap of {gap_s:g} s around them leaves a state untrained"
    if len({state for fold in folds for state in np.unique(y[fold.test])}) < n_states:
        raise Untestable(f"there are too few events to hold out, or {why}")
    if skipped:
        reason = (
            f"the test on new events skipped {listing(sorted(skipped))} in some folds, as {why}"
        )
        windows.cohort.ledger.add("left out", reason, code="new_events_limited", caution=True)
    return tuple(folds)


def _rounds(events: np.ndarray, y: np.ndarray, n_rounds: int, turn: int) -> np.ndarray:
    """The round in which each window's event is held out."""
    states = usual_state(events, y)
    counts = np.bincount(states)
    rank = pd.Series(states).groupby(states).cumcount().to_numpy()
    rounds = rank * n_rounds // counts[states]
    # Rotating long runs of events against each other would put most of the scan in a gap.
    if counts.max() <= _MOST_ROUNDS:
        rounds += turn * states
    return np.asarray(rounds[events])


def _on_one_axis(windows: Windows, gap_s: float) -> tuple[np.ndarray, np.ndarray]:
    """Where each event, or its window, starts and ends, with the runs laid far apart in a row."""
    plan = windows.plan
    onset = plan["onset"].to_numpy(float)
    end = onset + np.fmax(plan["duration"].to_numpy(float), windows.spec.length_s)
    run = plan.groupby(["person", "run"], sort=False).ngroup().to_numpy()
    offset = run * np.ceil(end.max() - onset.min() + gap_s + 1)
    return onset + offset, end + offset


def _near(onset: np.ndarray, end: np.ndarray, is_held: np.ndarray, gap_s: float) -> np.ndarray:
    """Whether each window is held out, overlaps one that is, or lies closer than the gap."""
    last_end = np.maximum.accumulate(np.where(is_held, end, -np.inf))
    next_onset = np.minimum.accumulate(np.where(is_held, onset, np.inf)[::-1])[::-1]
    return np.asarray(np.minimum(onset - last_end, next_onset - end) < gap_s - 1e-6)


def relabellings(states: np.ndarray, count: int, seed: int) -> list[np.ndarray]:
    """Up to `count` other ways to divide the events into states of the same sizes."""
    rng = generator(seed, Stream.RELABELLINGS)
    seen = {pd.factorize(states)[0].tobytes()}
    found: list[np.ndarray] = []
    for _ in range(_MOST_ATTEMPTS * count):
        shuffled = rng.permutation(states)
        division = pd.factorize(shuffled)[0].tobytes()
        if division not in seen and len(found) < count:
            seen.add(division)
            found.append(shuffled)
    return found
