"""A cohort's windows with their states, ready to be measured."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mindprint.analyses.settings import WindowSettings
from mindprint.analyses.targets import class_target
from mindprint.catalogue.features import Options
from mindprint.cohort import Cohort, Events
from mindprint.evaluate.target import Target
from mindprint.read.events import events_from_table, read_events
from mindprint.samples.samples import Samples, Side, take_side
from mindprint.samples.windows import (
    Clock,
    choose_states,
    find_clock,
    measure_windows,
    plan_windows,
)


@dataclass(frozen=True, eq=False)
class LabelledWindows:
    """`plan` has a row per window; `side["event"]` is its event's position in `event_names`."""

    cohort: Cohort
    events: Events
    clock: Clock
    plan: pd.DataFrame
    event_names: tuple[str, ...]
    side: Side
    target: Target

    def samples(self, measures: tuple[str, ...], shift_seed: int | None = None) -> Samples:
        return Samples(
            *measure_windows(self.cohort, self.plan, self.clock, measures, shift_seed), self.side
        )

    def options(self, seed: int) -> Options:
        classes = len(self.target.classes or ())
        return Options(classes, seed, n_events=len(self.event_names), isfc_reference="blind")

    def who(self) -> pd.DataFrame:
        return window_names(self.cohort, self.plan)

    def event_states(self) -> np.ndarray:
        return np.asarray(self.target.values[np.unique(self.side["event"], return_index=True)[1]])

    def events_table(self) -> pd.DataFrame:
        summary = {
            "state": "first",
            "run": "first",
            "onset": "median",
            "duration": "median",
            "person": "nunique",
        }
        return (
            self.plan.groupby("event", sort=False)
            .agg(summary)
            .rename(columns={"person": "people"})
            .reset_index()
        )


def window_names(cohort: Cohort, plan: pd.DataFrame) -> pd.DataFrame:
    names = pd.DataFrame({"participant_id": cohort.ids[plan["person"]], "event": plan["event"]})
    return names.assign(run=plan["run"]) if plan["run"].nunique() > 1 else names


def load_events(events: Any, cohort: Cohort, state_column: str | None) -> Events:
    """From a path or a DataFrame."""
    if isinstance(events, pd.DataFrame):
        return events_from_table(events, cohort, state_column=state_column)
    read = read_events(Path(events), cohort, state_column=state_column)
    cohort.sources.update(read.sources)
    return read


def labelled_windows(
    cohort: Cohort, events: Any, settings: WindowSettings, people: Side, positive: str | None = None
) -> LabelledWindows:
    chosen = choose_states(
        cohort, load_events(events, cohort, settings.state_column), settings.states
    )
    clock = find_clock(cohort, chosen, settings)
    plan = plan_windows(cohort, chosen, clock)
    names = tuple(
        plan.groupby("event")
        .agg({"run": "first", "onset": "median"})
        .sort_values(["run", "onset"])
        .index
    )
    side = take_side(people, plan["person"].to_numpy()) | {
        "event": pd.Index(names).get_indexer(plan["event"])
    }
    return LabelledWindows(
        cohort, chosen, clock, plan, names, side, class_target("state", plan["state"], positive)
    )
