"""One row of features per person, each row from that person's scans alone."""

from collections.abc import Sequence

import numpy as np

from mindprint.cohort import Cohort, Run
from mindprint.cohort.sessions import by_session
from mindprint.features.layout import Layout, block_columns
from mindprint.runtime.arrays import allocate
from mindprint.runtime.caching import cached, cached_across_targets
from mindprint.runtime.workers import on_threads
from mindprint.samples.measures import Measure, PersonScans, SquareRoot
from mindprint.samples.run_grid import RunGrid

_Rows = dict[tuple[Measure, Sequence[Run]], np.ndarray]


def layout_of(cohort: Cohort, measures: Sequence[Measure], grid: RunGrid | None = None) -> Layout:
    """Blocks run over the measures and, within each, over the parcellations."""
    return tuple(
        measure.block(cohort, parcellation, grid)
        for measure in measures
        for parcellation in cohort.parcellations
    )


def measure_people(
    cohort: Cohort, measures: Sequence[Measure], grid: RunGrid | None = None
) -> tuple[np.ndarray, Layout]:
    """The features and their layout. Whatever has been measured already is reused."""
    layout = layout_of(cohort, measures, grid)
    runs = tuple(parcellation.runs for parcellation in cohort.parcellations)

    def compute() -> np.ndarray:
        earlier: _Rows = cached_across_targets("measured", (grid, cohort.is_change), dict)
        return _measure(cohort, measures, grid, earlier)

    return cached((tuple(measures), layout, grid, runs, cohort.is_change), compute), layout


def measure_afresh(cohort: Cohort, measures: Sequence[Measure]) -> np.ndarray:
    """Features that nothing holds on to."""
    return _measure(cohort, measures, None, {})


def _measure(
    cohort: Cohort, measures: Sequence[Measure], grid: RunGrid | None, earlier: _Rows
) -> np.ndarray:
    """Rows are taken from `earlier`, and added to it."""
    layout = layout_of(cohort, measures, grid)
    columns = block_columns(layout)
    X = allocate(len(cohort), sum(block.width for block in layout))
    roots = _known_roots()

    def measured(measure: Measure, scans: PersonScans) -> np.ndarray:
        known = roots.get(scans.runs) if measure == SquareRoot() else None
        return measure.compute(scans).ravel() if known is None else known

    def fill(person: int) -> None:
        for parcellation in cohort.parcellations:
            runs = parcellation.runs[person]
            parts = by_session(runs).values() if cohort.is_change else [runs]
            visits = [PersonScans(own, grid) for own in parts]
            for measure in measures:
                place = columns[measure.name, parcellation.name]
                if (measure, runs) in earlier:
                    X[person, place] = earlier[measure, runs]
                    continue
                values = [measured(measure, scans) for scans in visits]
                X[person, place] = values[1] - values[0] if cohort.is_change else values[0]
                earlier[measure, runs] = X[person, place]

    on_threads(fill, range(len(cohort)), "Measuring connectivity")
    return X


def measure_roots(cohort: Cohort) -> np.ndarray:
    """The `root` features of a cohort with one parcellation.

    They are the default model's too, so `measure_people` reuses them for any of these people.
    """
    X, _ = measure_people(cohort, [SquareRoot()])
    _known_roots().update(zip(cohort.parcellations[0].runs, X, strict=True))
    return X


def _known_roots() -> dict[Sequence[Run], np.ndarray]:
    return cached("roots", dict)
