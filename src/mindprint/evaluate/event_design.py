"""What counts as one event, when events are held out and are the sample of a test."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mindprint.cohort import Ledger
from mindprint.errors import listing
from mindprint.evaluate.event_numbers import halves
from mindprint.evaluate.event_timing import Timing, follows_time, shared_moments
from mindprint.evaluate.stimuli import alike_in_scans, joined, stimulus_columns
from mindprint.evaluate.targets import Target
from mindprint.evaluate.verdicts import Verdict
from mindprint.features.layout import column_slices
from mindprint.samples.samples import Samples
from mindprint.samples.windows import Windows


class Untestable(Exception):
    """New events cannot be tested in this design; the message says why."""


@dataclass(frozen=True, eq=False)
class EventDesign:
    """Windows that share a stimulus or a moment are one event. Events are numbered in time.

    `groupings` has each window's event. Where stimuli move about in a fixed order of states,
    joining the two would leave one event per state, so there are two groupings, and a new event is
    new in both. Only windows that are `known` to show a certain stimulus take part. The `states`
    of a numeric target are its low and high values.
    """

    groupings: tuple[np.ndarray, ...]
    states: np.ndarray
    known: np.ndarray
    timing: Timing

    def table(self, windows: Windows) -> pd.DataFrame:
        """The table `event_groups`: each window's event, as the test counts them."""
        groups = {"group": self.groupings[0] + 1, "moment_group": self.groupings[-1] + 1}
        return windows.names().assign(**groups)[self.known]


def event_design(
    windows: Windows, target: Target, whitened: Samples, learn_from: np.ndarray
) -> EventDesign:
    """Repeats that no column names are sought in the `whitened` series of rows `learn_from`."""
    ledger = windows.cohort.ledger
    states = _states(windows, target)
    stimuli, known = _named_stimuli(windows, target)
    stimuli = _with_repeats(stimuli, states, whitened, learn_from[known[learn_from]], windows)
    _require_two_each(stimuli[known], states[known], "has only one stimulus")
    moments = shared_moments(windows.plan, states)
    groupings = [stimuli]
    if moments is not None:
        _require_two_each(
            moments, states, "comes in a single block, so it cannot be told from time or the run"
        )
        both = joined([stimuli, moments])
        fewest = min(len(np.unique(stimuli)), len(np.unique(moments)))
        groupings = [both] if 2 * (both.max() + 1) > fewest else [stimuli, moments]
        if len(np.unique(moments)) < len(np.unique(stimuli)):
            reason = "the states come in blocks, and a block counts as one new event"
            ledger.add("noted", reason, code="events_in_blocks")
    timing = Timing.of(windows.plan, moments)
    if words := follows_time(timing, states):
        raise Untestable(f"the states follow {words} too closely to be told from it")
    return EventDesign(tuple(_in_time(own, windows) for own in groupings), states, known, timing)


def untested(why: Untestable, ledger: Ledger) -> Verdict:
    reason = f"new events could not be tested, as {why}"
    ledger.add("left out", reason, code="new_events_untested")
    return Verdict("new_events", test=str(why))


def timing_of(windows: Windows, target: Target) -> Timing:
    return Timing.of(windows.plan, shared_moments(windows.plan, _states(windows, target)))


def has_own_numbers(windows: Windows, target: Target) -> bool:
    """Whether people differ both in their events' times and in the numbers that go with them."""
    if target.classes or windows.events.is_shared:
        return False
    return bool(pd.Series(target.values).groupby(windows.event).nunique().max() > 1)


def _states(windows: Windows, target: Target) -> np.ndarray:
    return target.values if target.classes else halves(windows, target.values)


def _named_stimuli(windows: Windows, target: Target) -> tuple[np.ndarray, np.ndarray]:
    """Each window's stimulus, and whether the events table tells it."""
    details = windows.details().drop(columns=target.name, errors="ignore")
    columns = stimulus_columns(details, target.values)
    names = list(columns.values())
    if windows.events.names_stimuli and not has_own_numbers(windows, target):
        # An event may be only a place in a shared order, which people fill with other stimuli.
        event = windows.event
        n_shown = pd.DataFrame(columns, index=event).groupby(level=0).transform("nunique")
        names.append(np.where((n_shown > 1).any(axis=1), -1, event))
    if not names:
        raise Untestable(
            "people had their own sequences of events, and no column says which stimulus is "
            "which; add a stim_file column"
        )
    known = np.max(names, axis=0) >= 0
    ledger = windows.cohort.ledger
    if not known.all():
        reason = f"{(~known).sum()} windows of no named stimulus, from the test on new events"
        ledger.add("left out", reason, code="unnamed_stimulus", caution=True)
    stimuli = joined(names)
    if columns and stimuli.max() + 1 < windows.plan["event"].nunique():
        reason = f"events with the same {listing(columns)} count as one new event"
        ledger.add("noted", reason, code="stimulus_columns")
    return stimuli, known


def _with_repeats(
    stimuli: np.ndarray, states: np.ndarray, whitened: Samples, rows: np.ndarray, windows: Windows
) -> np.ndarray:
    """A repeat may show in a window's mean pattern, or in its course."""
    courses = np.nan_to_num(whitened.X[rows], copy=False)
    shape = (len(rows), windows.spec.n_volumes, -1)
    parts = (courses[:, columns].reshape(shape) for columns in column_slices(whitened.layout))
    groupings = [stimuli]
    for X in (np.hstack([part.mean(axis=1) for part in parts]), courses):
        alike = alike_in_scans(X, stimuli[rows], states[rows])
        groupings.append(np.pad(alike, (0, len(stimuli)), constant_values=-1)[stimuli])
    repeats = joined(groupings)
    merged = pd.Series(stimuli).groupby(repeats).transform("nunique") > 1
    if merged.any():
        sets = windows.plan["event"][merged].groupby(repeats[merged]).unique().map(" = ".join)
        reason = f"events with like responses may be repeats, and count as one: {listing(sets, 4)}"
        windows.cohort.ledger.add("noted", reason, code="repeated_stimuli")
    return repeats


def _require_two_each(groups: np.ndarray, states: np.ndarray, fault: str) -> None:
    counts = pd.Series(groups).groupby(states).nunique()
    if len(counts) < 2 or counts.min() < 2:
        raise Untestable(f"a state {fault}")


def _in_time(groups: np.ndarray, windows: Windows) -> np.ndarray:
    first = pd.Series(windows.event).groupby(groups).transform("min")
    return np.asarray(first.to_frame().groupby([first, groups]).ngroup())
