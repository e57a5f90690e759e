"""Where in each run the window of each event lies."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mindprint.cohort import Cohort, Events, Run
from mindprint.cohort.timing import require_clock
from mindprint.errors import InputError, listing
from mindprint.features.windows import volumes_at

_PLAN_COLUMNS = ["person", "run", "event", "state", "onset", "duration", "place"]


@dataclass(frozen=True)
class WindowSpec:
    """A window is `n_volumes` samples, `step_s` apart, from `lag_s` after an event's onset."""

    lag_s: float
    step_s: float
    n_volumes: int

    @classmethod
    def of(
        cls, cohort: Cohort, events: Events, lag_s: float, length_s: float | None, tail_s: float = 0
    ) -> "WindowSpec":
        """At the cohort's median TR. Without a length, it is the median event's and a tail."""
        require_clock(cohort, "Cutting windows at events")
        trs = [run.tr_s or 0 for runs in cohort.parcellations[0].runs for run in runs]
        step_s = float(np.median(trs))
        length_s = length_s or float(np.nan_to_num(events.table["duration"].median())) + tail_s
        return cls(lag_s, step_s, max(1, int(length_s / step_s + 0.5)))

    @property
    def length_s(self) -> float:
        return self.n_volumes * self.step_s

    def volumes(self, run: Run, onsets: np.ndarray) -> np.ndarray:
        return volumes_at(run, onsets + self.lag_s, self.n_volumes, self.step_s)


def plan_windows(cohort: Cohort, events: Events, spec: WindowSpec) -> pd.DataFrame:
    """The usable windows: `person` (a position), `run`, `event`, `state`, `onset`, `duration`.

    `place` counts a run's events, those that are left out included.
    """
    all_runs = cohort.parcellations[0].runs
    if spec.n_volumes > max(len(run.values) for runs in all_runs for run in runs):
        raise InputError(
            f"A window of {spec.length_s:g} s is longer than every scan; it is in seconds."
        )
    tables = []
    begun: set[str] = set()
    for position, (person, runs) in enumerate(zip(cohort.ids, all_runs, strict=True)):
        for run in runs:
            own = events.of(person, run.name)
            end_s = run.start_s + len(run.values) * (run.tr_s or 0)
            begun |= set(own["event"][own["onset"] < end_s])
            usable = _usable(cohort, position, run.name, own, spec)
            own = own.assign(person=position, run=run.name, place=np.arange(len(own)))
            tables.append(own[usable])
    _refuse_late(events, cohort, begun, spec)
    plan = pd.concat(tables, ignore_index=True)[_PLAN_COLUMNS]
    if plan.empty:
        raise InputError(
            "No event's window lies inside a scan. Check the onsets, the lag and the TR."
        )
    for person in np.delete(cohort.ids, plan["person"].unique()):
        cohort.ledger.add("left out", "no usable window", code="no_window", participant_id=person)
    return plan


def runs_named(cohort: Cohort, position: int, name: str) -> Sequence[Run]:
    """One run of one person, in each parcellation."""
    found = [run for one in cohort.parcellations for run in one.runs[position] if run.name == name]
    if len(found) < len(cohort.parcellations):
        raise InputError(
            f"{cohort.ids[position]} has the run '{name}' in one parcellation, but not in another."
        )
    return found


def _usable(
    cohort: Cohort, position: int, run_name: str, events: pd.DataFrame, spec: WindowSpec
) -> np.ndarray:
    inside = np.ones(len(events), dtype=bool)
    uncensored = inside.copy()
    for run in runs_named(cohort, position, run_name):
        rows = spec.volumes(run, events["onset"].to_numpy(float))
        inside &= (rows[:, 0] >= 0) & (rows[:, -1] < len(run.values))
        uncensored &= np.take(run.kept_volumes, rows, mode="clip").mean(axis=1) > 0.5
    for code, fault, lost in (
        ("window_outside", "falls outside the scan", ~inside),
        ("window_censored", "is half or more censored", inside & ~uncensored),
    ):
        for event in events["event"][lost]:
            cohort.ledger.add(
                "left out",
                f"the window of {event} {fault}",
                code=code,
                participant_id=cohort.ids[position],
                run=run_name or None,
            )
    return inside & uncensored


def _refuse_late(events: Events, cohort: Cohort, begun: set[str], spec: WindowSpec) -> None:
    theirs = events.table[events.table["participant_id"].isin(["", *cohort.ids])]
    late = theirs[~theirs["event"].isin(begun)]
    if len(late):
        raise InputError(
            f"Events {listing(late['event'].unique(), 5)} start at up to {late['onset'].max():g} "
            "s, past the end of every scan. Onsets are in seconds; check them and the TR "
            f"({spec.step_s:g} s)."
        )
