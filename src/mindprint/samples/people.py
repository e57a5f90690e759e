"""One row of features per person, each row from that person's scans alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mindprint.analyses.preparation import require_clock, require_series
from mindprint.cohort import Cohort, Parcellation, Run
from mindprint.errors import InputError, listing
from mindprint.features import connectivity
from mindprint.features.layout import Block, Layout, column_slices
from mindprint.runtime.arrays import allocate
from mindprint.runtime.caching import cached
from mindprint.runtime.workers import on_threads


@dataclass(frozen=True, eq=False)
class Timeline:
    """The clock that whole-run ISFC lines people up on: each run's name and number of volumes."""

    volumes: dict[str, int]
    tr_s: float | None

    @classmethod
    def of(cls, *cohorts: Cohort) -> "Timeline":
        volumes: dict[str, int] = {}
        runs = [
            run for cohort in cohorts for p in cohort.parcellations for own in p.runs for run in own
        ]
        for run in runs:
            volumes[run.name] = max(volumes.get(run.name, 0), _offset(run) + len(run.values))
        return cls(dict(sorted(volumes.items())), runs[0].tr_s)

    def series(self, runs: Sequence[Run]) -> np.ndarray:
        """A person's standardised runs end to end, with NaN for what they lack."""
        parts = {
            name: np.full((n, runs[0].values.shape[1]), np.nan, np.float32)
            for name, n in self.volumes.items()
        }
        for run in runs:
            name = run.name if len(parts) > 1 or len(runs) > 1 else next(iter(parts))
            if name not in parts or (
                run.tr_s and self.tr_s and abs(run.tr_s / self.tr_s - 1) > 0.01
            ):
                raise InputError(
                    "ISFC needs everyone to have seen the same thing at the same times: runs "
                    f"{listing(map(repr, parts))} at a TR of {self.tr_s} s. Found '{run.name}' "
                    f"at {run.tr_s} s."
                )
            place = parts[name][_offset(run) :][: len(run.values)]
            place[:] = connectivity.standardise(run.values)[: len(place)]
        return np.concatenate(list(parts.values()))


def measure_people(
    cohort: Cohort, measures: Sequence[str], timeline: Timeline | None = None
) -> tuple[np.ndarray, Layout]:
    """Blocks run over the measures and, within each, over the parcellations."""
    if "series" in measures:
        require_clock(cohort, "ISFC", needs_tr=False)
    elif "statistics" in measures:
        require_series(cohort, "Computing statistics of regions")
    layout = tuple(_block(name, p, timeline) for name in measures for p in cohort.parcellations)

    def compute() -> np.ndarray:
        X = allocate(len(cohort), sum(block.width for block in layout))
        places = dict(
            zip(((b.feature, b.parcellation) for b in layout), column_slices(layout), strict=True)
        )

        def fill(person: int) -> None:
            for parcellation in cohort.parcellations:
                runs = parcellation.runs[person]
                r = connectivity.correlation(runs) if connectivity.KINDS.keys() & measures else None
                for name in measures:
                    X[person, places[name, parcellation.name]] = _measure(
                        name, runs, r, timeline
                    ).ravel()

        on_threads(fill, range(len(cohort)), "Measuring connectivity")
        return X

    return cached((layout, timeline, *(p.runs for p in cohort.parcellations)), compute), layout


def _block(name: str, parcellation: Parcellation, timeline: Timeline | None) -> Block:
    size = len(parcellation.regions)
    if name in connectivity.KINDS:
        if size < 2:
            raise InputError(
                f"Connectivity needs two or more regions; {parcellation.name} has one."
            )
        return Block(name, parcellation.name, size)
    if name == "series":
        assert timeline is not None
        return Block(name, parcellation.name, size, "region", sum(timeline.volumes.values()))
    from mindprint.features.node_statistics import STATISTICS

    return Block(name, parcellation.name, size, "region", len(STATISTICS))


def _measure(
    name: str, runs: Sequence[Run], r: np.ndarray | None, timeline: Timeline | None
) -> np.ndarray:
    if name in connectivity.KINDS:
        assert r is not None
        return connectivity.KINDS[name](r)
    if name == "series":
        assert timeline is not None
        return timeline.series(runs)
    from mindprint.features.node_statistics import node_statistics

    scores = (connectivity.standardise(run.values[run.kept_volumes]) for run in runs)
    return np.asarray(np.mean([node_statistics(series) for series in scores], axis=0))


def _offset(run: Run) -> int:
    """Whole volumes cut from the start; less than one is a slice-timing reference."""
    return max(int(run.start_s / run.tr_s + 1e-6), 0) if run.tr_s else 0
