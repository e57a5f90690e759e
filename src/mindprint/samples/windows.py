"""One row of features per person and event, each from that person's scans alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mindprint.cohort import Cohort, Events
from mindprint.features.connectivity import standardise
from mindprint.features.layout import Layout, block_columns
from mindprint.features.windows import shift
from mindprint.runtime.arrays import allocate
from mindprint.runtime.randomness import Stream, generator
from mindprint.runtime.workers import on_threads
from mindprint.samples.samples import SampleInfo, Samples
from mindprint.samples.window_measures import WindowMeasure
from mindprint.samples.window_plan import WindowSpec, plan_windows, runs_named

_LEAST_SHIFT_S = 20.0


@dataclass(frozen=True, eq=False)
class Windows:
    """A cohort's windows. `plan` has a row each, and `event` its position in `event_names`."""

    cohort: Cohort
    events: Events
    spec: WindowSpec
    plan: pd.DataFrame
    event_names: tuple[str, ...]
    event: np.ndarray
    info: SampleInfo

    @classmethod
    def of(cls, cohort: Cohort, events: Events, spec: WindowSpec, people: SampleInfo) -> "Windows":
        plan = plan_windows(cohort, events, spec)
        # A count in each person's own order names nothing that people share, but the state.
        is_in_place = plan["place"] == plan.groupby("event")["place"].transform("median")
        shared = plan["event" if events.names_stimuli or is_in_place.mean() > 0.8 else "state"]
        times = plan.groupby(shared).agg({"run": "first", "onset": "median"})
        names = times.sort_values(["run", "onset"]).index
        event = names.get_indexer(shared)
        run = plan.groupby(["person", "run"], sort=False).ngroup().to_numpy()
        info = replace(people.take(plan["person"].to_numpy()), event=event, run=run)
        return cls(cohort, events, spec, plan, tuple(names), event, info)

    @property
    def person(self) -> np.ndarray:
        """Each window's person, as a position in the cohort."""
        return self.plan["person"].to_numpy()

    def take(self, rows: np.ndarray) -> "Windows":
        plan = self.plan.iloc[rows].reset_index(drop=True)
        return replace(self, plan=plan, event=self.event[rows], info=self.info.take(rows))

    def samples(self, measures: Sequence[WindowMeasure]) -> Samples:
        (X,), layout = measure_windows(self.cohort, self.plan, self.spec, measures)
        return Samples(X, layout, self.info)

    def with_control(self, measures: Sequence[WindowMeasure], seed: int) -> list[Samples]:
        """The samples, and then the same of series that are shifted in time."""
        both, layout = measure_windows(self.cohort, self.plan, self.spec, measures, seed)
        return [Samples(X, layout, self.info) for X in both]

    def names(self) -> pd.DataFrame:
        """Who and which event each window is, as result tables name them."""
        names = pd.DataFrame({"participant_id": self.info.person, "event": self.plan["event"]})
        return names.assign(run=self.plan["run"]) if self.plan["run"].nunique() > 1 else names

    def details(self) -> pd.DataFrame:
        """The events table's other columns, with a row per window."""
        plan = self.plan
        keys = [self.info.person, plan["run"], plan["onset"], plan["state"].str.casefold()]
        return self.events.details.reindex(pd.MultiIndex.from_arrays(keys)).set_axis(plan.index)

    def per_event(self, values: np.ndarray) -> np.ndarray:
        """Of values that all the windows of an event share, one for each event."""
        return np.asarray(values[np.unique(self.event, return_index=True)[1]])

    def events_table(self) -> pd.DataFrame:
        events = self.plan.groupby("event", sort=False).agg(
            state=("state", "first"),
            run=("run", "first"),
            onset=("onset", "median"),
            duration=("duration", "median"),
            people=("person", "nunique"),
        )
        return events.reset_index()


def measure_windows(
    cohort: Cohort,
    plan: pd.DataFrame,
    spec: WindowSpec,
    measures: Sequence[WindowMeasure],
    shift_seed: int | None = None,
) -> tuple[list[np.ndarray], Layout]:
    """With `shift_seed` there is a second array, of runs each rotated by its own random amount."""
    layout = tuple(
        measure.block(parcellation, spec.n_volumes)
        for measure in measures
        for parcellation in cohort.parcellations
    )
    columns = block_columns(layout)
    width = sum(block.width for block in layout)
    arrays = [allocate(len(plan), width) for _ in range(1 if shift_seed is None else 2)]
    onsets = plan["onset"].to_numpy(float)
    runs = list(plan.groupby(["person", "run"]).indices.items())
    fractions = generator(shift_seed or 0, Stream.TIME_SHIFTS).random(len(runs))
    least_shift = int(max(_LEAST_SHIFT_S, spec.length_s) / spec.step_s)

    def fill(number: int) -> None:
        (position, name), rows = runs[number]
        own = runs_named(cohort, position, name)
        series = [standardise(run.values) for run in own]
        volumes = spec.volumes(own[0], onsets[rows])
        for measure in measures:
            parts = measure.prepare(series)
            for parcellation, part in zip(cohort.parcellations, parts, strict=True):
                place = columns[measure.name, parcellation.name]
                for X, is_control in zip(arrays, (False, True), strict=False):
                    run = shift(part, fractions[number], least_shift) if is_control else part
                    X[rows, place] = measure.compute(run[volumes]).reshape(len(rows), -1)

    on_threads(fill, range(len(runs)), "Cutting windows")
    return arrays, layout
