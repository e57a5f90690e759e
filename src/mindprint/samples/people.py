"""One row of features per person, each row from that person's scans alone."""

from collections.abc import Sequence

import numpy as np

from mindprint.cohort import Cohort
from mindprint.features.layout import Layout, block_columns
from mindprint.runtime.arrays import allocate
from mindprint.runtime.caching import cached
from mindprint.runtime.workers import on_threads
from mindprint.samples.measures import Measure, Scans
from mindprint.samples.run_grid import RunGrid


def measure_people(
    cohort: Cohort, measures: Sequence[Measure], grid: RunGrid | None = None
) -> tuple[np.ndarray, Layout]:
    """Blocks run over the measures and, within each, over the parcellations."""
    parcellations = cohort.parcellations
    layout = tuple(
        measure.block(cohort, parcellation, grid)
        for measure in measures
        for parcellation in parcellations
    )
    columns = block_columns(layout)

    def compute() -> np.ndarray:
        X = allocate(len(cohort), sum(block.width for block in layout))

        def fill(person: int) -> None:
            for parcellation in parcellations:
                scans = Scans(parcellation.runs[person], grid)
                for measure in measures:
                    place = columns[measure.name, parcellation.name]
                    X[person, place] = measure.compute(scans).ravel()

        on_threads(fill, range(len(cohort)), "Measuring connectivity")
        return X

    runs = tuple(parcellation.runs for parcellation in parcellations)
    return cached((tuple(measures), layout, grid, runs), compute), layout
