"""Holding out events as well as people, and giving events arbitrary states."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from mindprint.cohort import Ledger
from mindprint.errors import listing
from mindprint.evaluate.splits import Fold
from mindprint.runtime.randomness import Stream, generator
from mindprint.samples.windows import Windows

_MOST_ROUNDS = 5
_MOST_ATTEMPTS = 50


def new_event_folds(
    people: Sequence[Fold], windows: Windows, y: np.ndarray, gap_s: float, ledger: Ledger
) -> tuple[Fold, ...]:
    """Each fold of people, once per round of held-out events.

    A round holds out one event of each state or, where a state has over five, a run of
    neighbouring ones. Folds of people pair the events up differently, and each window is tested
    once. Training windows within `gap_s` of a held-out event are left out.
    """
    states = windows.per_event(y)
    event = windows.event
    counts = np.bincount(states)
    if counts.min() < 2:
        note_new_events(ledger, "the test on new events needs two or more events of each state")
        return ()
    if not windows.events.names_stimuli:
        reason = (
            "the test on new events needs to know which stimulus is which, as people had their "
            "own orders; add a stim_file column"
        )
        note_new_events(ledger, reason)
        return ()
    n_rounds = min(int(counts.max()), _MOST_ROUNDS)
    rank = pd.Series(states).groupby(states).cumcount().to_numpy()
    rounds = rank * n_rounds // counts[states]
    # Rotating long runs of events against each other would put most of the scan in a gap.
    turn = states * (counts.max() <= _MOST_ROUNDS)
    later, earlier = _neighbours(windows, gap_s)
    folds, skipped = [], set[str]()
    for number, fold in enumerate(people):
        for held in range(n_rounds):
            is_held = ((rounds + number * turn) % n_rounds == held)[event]
            is_near = np.bincount(later[is_held[earlier]], minlength=len(event)) > 0
            train, test = (
                fold.train[~(is_held | is_near)[fold.train]],
                fold.test[is_held[fold.test]],
            )
            if len(test) and len(np.unique(y[train])) == len(counts):
                folds.append(Fold(f"{fold.name}.{held + 1}", train, test))
            else:
                skipped |= {windows.event_names[number] for number in event[test]}
    if skipped:
        reason = (
            f"the test on new events skipped {listing(sorted(skipped))} in some or all folds, as "
            f"a --gap of {gap_s:g} s around them leaves a state untrained"
        )
        note_new_events(ledger, reason)
    tested = np.concatenate([y[fold.test] for fold in folds]) if folds else np.array([])
    return tuple(folds) if len(np.unique(tested)) == len(counts) else ()


def note_new_events(ledger: Ledger, reason: str) -> None:
    ledger.add("left out", reason, code="new_events_limited", caution=True)


def _neighbours(windows: Windows, gap_s: float) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of windows in one run that overlap, or lie closer than the gap, in both orders."""
    plan = windows.plan
    onset = plan["onset"].to_numpy(float)
    end = onset + np.fmax(plan["duration"].to_numpy(float), windows.spec.length_s)
    pairs = []
    for rows in plan.groupby(["person", "run"]).indices.values():
        apart = np.maximum(onset[rows, None] - end[rows], onset[rows] - end[rows, None])
        pairs.append(rows[np.argwhere(apart < gap_s)])
    first, second = np.concatenate(pairs).T
    return first, second


def relabellings(states: np.ndarray, count: int, seed: int) -> list[np.ndarray]:
    """Up to `count` other ways to divide the events into states of the same sizes."""
    rng = generator(seed, Stream.RELABELLINGS)
    seen, found = {pd.factorize(states)[0].tobytes()}, list[np.ndarray]()
    for _ in range(_MOST_ATTEMPTS * count):
        dealt = rng.permutation(states)
        division = pd.factorize(dealt)[0].tobytes()
        if division not in seen and len(found) < count:
            seen.add(division)
            found.append(dealt)
    return found
