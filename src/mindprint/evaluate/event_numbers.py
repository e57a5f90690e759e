"""A number per event as the target of a decoding, which is scored within each person."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mindprint.cohort import Events
from mindprint.cohort.columns import as_numbers, find_column, stray_words
from mindprint.errors import InputError, choose, listing
from mindprint.evaluate.held_out import HeldOut
from mindprint.samples.windows import Windows

_LEAST_WINDOWS = 3


def number_column(events: Events, name: str) -> str:
    """The events table's spelling of a column, which must hold numbers."""
    details = events.details
    if details.columns.empty:
        raise InputError(f"--target {name} is a column of the events table, which has no others.")
    name = find_column(details, name) or choose("column of the events called", name, details)
    if not pd.api.types.is_numeric_dtype(details[name]):
        found = stray_words(details[name]) or details[name].dropna().unique()
        raise InputError(
            f"--target takes a number per event, but {name} holds {listing(map(repr, found), 5)}. "
            f"Write numbers or n/a there, or decode its values as states: --state-column {name}."
        )
    return name


def states_with_numbers(events: Events, column: str) -> list[str]:
    filled = events.details[column].dropna().index.get_level_values(-1)
    states = events.table["state"].drop_duplicates()
    if not (found := states[states.str.casefold().isin(filled)].tolist()):
        raise InputError(f"No event of the states {listing(states)} has a value for {column}.")
    return found


def scorable_numbers(windows: Windows, name: str) -> np.ndarray:
    """Each window's value; NaN where it has none, or the person's are too alike to correlate."""
    person = windows.info.person
    values = as_numbers(windows.details()[name].set_axis(person))
    own = pd.Series(values).groupby(person)
    varies = (own.transform("count") >= _LEAST_WINDOWS) & (own.transform("nunique") > 1)
    ledger = windows.cohort.ledger
    for who in pd.unique(person[~varies]):
        reason = f"{name} is the same in all their events, or they have under {_LEAST_WINDOWS}"
        ledger.add("left out", reason, code="constant_target", participant_id=who)
    is_missing = np.isnan(values)
    for who, event in zip(person[is_missing], windows.plan["event"][is_missing], strict=True):
        reason = f"{event} has no value for {name}"
        ledger.add("left out", reason, code="event_without_value", participant_id=who)
    return np.where(varies, values, np.nan)


def require_change_within_runs(windows: Windows, values: np.ndarray, name: str) -> None:
    """For features that are each window's departure from its run's mean window."""
    if pd.Series(values).groupby(windows.info.run).nunique().max() == 1:
        raise InputError(
            f"{name} differs only between runs, and the decoder compares the events within a run. "
            "To compare runs, pass --model ridge --features series."
        )


def within_person(held: HeldOut, person: np.ndarray) -> HeldOut:
    """Predicted numbers, to be scored within each sample's `person`. States stay pooled."""
    return held if held.is_classes else replace(held, person=person[held.rows])


def z_scores(values: np.ndarray, person: np.ndarray) -> np.ndarray:
    """Within each person; 0 where theirs do not vary."""
    own = pd.Series(values).groupby(person)
    spread = own.transform("std", ddof=0).to_numpy()
    centred = values - own.transform("mean").to_numpy()
    return np.divide(centred, spread, out=np.zeros(len(values)), where=spread > 0)


def halves(windows: Windows, values: np.ndarray) -> np.ndarray:
    """Low (0) and high (1) windows, which stand in for states in the design of new events."""
    scores = pd.Series(z_scores(values, windows.person))
    if windows.events.is_shared:
        scores = scores.groupby(windows.event).transform("mean")
    return np.asarray(scores > 0, dtype=int)
