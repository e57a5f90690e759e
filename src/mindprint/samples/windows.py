"""One row of features per person and event, each from that person's scans alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mindprint.analyses.preparation import require_clock
from mindprint.analyses.settings import WindowSettings
from mindprint.cohort import Cohort, Events, Run
from mindprint.errors import InputError, choose, listing
from mindprint.features import windows
from mindprint.features.connectivity import pearson, standardise
from mindprint.features.layout import Block, Layout, column_slices, to_edges
from mindprint.runtime.arrays import allocate
from mindprint.runtime.randomness import Stream, generator
from mindprint.runtime.workers import on_threads

_LEAST_SHIFT_S = 20.0
_LEAST_VOLUMES_TO_CORRELATE = 3


@dataclass(frozen=True)
class Clock:
    """A window is `n_volumes` samples, `step_s` apart, from `lag_s` after an event's onset."""

    lag_s: float
    step_s: float
    n_volumes: int

    @property
    def length_s(self) -> float:
        return self.n_volumes * self.step_s

    def volumes(self, run: Run, onsets: np.ndarray) -> np.ndarray:
        return windows.volumes_at(run, onsets + self.lag_s, self.n_volumes, self.step_s)


def choose_states(cohort: Cohort, events: Events, states: Sequence[str]) -> Events:
    """The events of the wanted states; what reading them left out joins the cohort's ledger."""
    cohort.ledger.entries.extend(events.ledger.entries)
    present = events.table["state"].unique()
    wanted = [choose("state", state, present) for state in states] or present
    for state in sorted(set(present) - set(wanted)):
        cohort.ledger.add("left out", f"events of the state {state}, which was not asked for")
    return replace(events, table=events.table[events.table["state"].isin(wanted)])


def find_clock(cohort: Cohort, events: Events, settings: WindowSettings) -> Clock:
    require_clock(cohort, "Cutting windows at events")
    step_s = float(
        np.median([run.tr_s or 0 for runs in cohort.parcellations[0].runs for run in runs])
    )
    length_s = settings.window or float(np.nan_to_num(events.table["duration"].median()))
    return Clock(settings.lag, step_s, max(1, int(length_s / step_s + 0.5)))


def plan_windows(cohort: Cohort, events: Events, clock: Clock) -> pd.DataFrame:
    """The usable windows: `person` (a position), `run`, `event`, `state`, `onset`, `duration`."""
    if clock.n_volumes > max(
        len(run.values) for runs in cohort.parcellations[0].runs for run in runs
    ):
        raise InputError(
            f"A window of {clock.length_s:g} s is longer than every scan; it is in seconds."
        )
    tables, begun = [], set()
    for position, person in enumerate(cohort.ids):
        for run in cohort.parcellations[0].runs[position]:
            own = events.of(person, run.name)
            usable, fitted = np.ones(len(own), dtype=bool), np.ones(len(own), dtype=bool)
            for parcellation in cohort.parcellations:
                twin = _run_named(parcellation.runs[position], run.name, person)
                rows = clock.volumes(twin, own["onset"].to_numpy(float))
                fitted &= (rows[:, 0] >= 0) & (rows[:, -1] < len(twin.values))
                usable &= np.take(twin.kept_volumes, rows, mode="clip").mean(axis=1) > 0.5
            end_s = run.start_s + len(run.values) * (run.tr_s or 0)
            begun |= set(own["event"][own["onset"] < end_s])
            for reason, lost in (
                ("falls outside the scan", ~fitted),
                ("is half or more censored", fitted & ~usable),
            ):
                for event in own["event"][lost]:
                    cohort.ledger.add(
                        "left out",
                        f"the window of {event} {reason}",
                        participant_id=person,
                        run=run.name or None,
                    )
            tables.append(own[usable & fitted].assign(person=position, run=run.name))
    theirs = events.table[events.table["participant_id"].isin(["", *cohort.ids])]
    late = theirs[~theirs["event"].isin(begun)]
    if len(late):
        raise InputError(
            f"Events {listing(late['event'].unique(), 5)} start at up to {late['onset'].max():g} "
            "s, past the end of every scan. Onsets are in seconds; check them and the TR "
            f"({clock.step_s:g} s)."
        )
    plan = pd.concat(tables, ignore_index=True)[
        ["person", "run", "event", "state", "onset", "duration"]
    ]
    if plan.empty:
        raise InputError(
            "No event's window lies inside a scan. Check the onsets, the lag and the TR."
        )
    for person in np.delete(cohort.ids, plan["person"].unique()):
        cohort.ledger.add("left out", "no usable window", participant_id=person)
    return plan


def measure_windows(
    cohort: Cohort,
    plan: pd.DataFrame,
    clock: Clock,
    measures: Sequence[str],
    shift_seed: int | None = None,
) -> tuple[np.ndarray, Layout]:
    """With `shift_seed`, each run is first rotated in time by its own random amount."""
    layout = tuple(
        _block(name, p.name, len(p.regions), clock)
        for name in measures
        for p in cohort.parcellations
    )
    X = allocate(len(plan), sum(block.width for block in layout))
    onsets = plan["onset"].to_numpy(float)
    places = dict(
        zip(((b.feature, b.parcellation) for b in layout), column_slices(layout), strict=True)
    )
    runs = list(plan.groupby(["person", "run"]).indices.items())
    fractions = generator(shift_seed or 0, Stream.TIME_SHIFTS).random(len(runs))

    def fill(number: int) -> None:
        (position, name), rows = runs[number]
        own = [
            _run_named(p.runs[position], name, cohort.ids[position]) for p in cohort.parcellations
        ]
        least = int(max(_LEAST_SHIFT_S, clock.length_s) / clock.step_s)
        series = [standardise(run.values) for run in own]
        if shift_seed is not None:
            series = [windows.shift(part, fractions[number], least) for part in series]
        volumes = clock.volumes(own[0], onsets[rows])
        for measure in measures:
            parts = _whitened(series) if measure == "whitened" else series
            for parcellation, part in zip(cohort.parcellations, parts, strict=True):
                X[rows, places[measure, parcellation.name]] = _MEASURES[measure](
                    part[volumes]
                ).reshape(len(rows), -1)

    on_threads(fill, range(len(runs)), "Cutting windows")
    return X, layout


def _whitened(series: list[np.ndarray]) -> list[np.ndarray]:
    """Parcellations are whitened together, since their regions overlap."""
    length = min(map(len, series))
    together = windows.whiten(np.hstack([part[:length] for part in series]))
    return np.split(together, np.cumsum([part.shape[1] for part in series])[:-1], axis=1)


def _activity(cuts: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(cuts, axis=1) / (~np.isnan(cuts)).sum(axis=1))


def _statistics(cuts: np.ndarray) -> np.ndarray:
    from mindprint.features.node_statistics import node_statistics

    return node_statistics(cuts)


_MEASURES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "series": lambda cuts: cuts,
    "whitened": lambda cuts: cuts,
    "activity": _activity,
    # Fisher's z of a few volumes is all outliers, so windows keep plain r.
    "fc": lambda cuts: to_edges(pearson(cuts)),
    "statistics": _statistics,
}


def _block(name: str, parcellation: str, size: int, clock: Clock) -> Block:
    if name in ("fc", "statistics") and clock.n_volumes < _LEAST_VOLUMES_TO_CORRELATE:
        raise InputError(
            f"The feature {name} needs {_LEAST_VOLUMES_TO_CORRELATE} or more volumes, and a "
            f"window has {clock.n_volumes}. Use a longer --window, or --features activity."
        )
    if name == "fc":
        return Block(name, parcellation, size)
    return Block(
        name,
        parcellation,
        size,
        "region",
        _MEASURES[name](np.eye(clock.n_volumes)[None, :, :1]).size,
    )


def _run_named(runs: Sequence[Run], name: str, person: str) -> Run:
    for run in runs:
        if run.name == name:
            return run
    raise InputError(f"{person} has the run '{name}' in one parcellation, but not in another.")
