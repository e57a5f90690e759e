"""Sources: what a stack fits a model to each. A person may lack any of them, but not all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from mindprint.cohort import Cohort, Ledger, Regions
from mindprint.errors import InputError, listing
from mindprint.features.layout import Block
from mindprint.samples.measures import Measure
from mindprint.samples.people import measure_people
from mindprint.samples.run_grid import RunGrid
from mindprint.samples.samples import SampleInfo, Samples

CONNECTIVITY = "connectivity"
LENT = ("borrowed", "prediction")


@dataclass(frozen=True)
class Source:
    """One task's scans in some `parcellations`, or some `columns` of the cohort's table `name`.

    A lender's outputs are such a table. They are a `prediction` if they are of this very target.
    """

    name: str
    kind: Literal["scans", "table", "borrowed", "prediction"]
    parcellations: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()

    def people(self, cohort: Cohort) -> np.ndarray:
        """The rows of the people who have it."""
        if self.kind == "scans":
            return np.flatnonzero(cohort.has_scans(self.parcellations))
        return np.flatnonzero(~np.isnan(self.values(cohort)).all(axis=1))

    def own(self, cohort: Cohort) -> Cohort:
        """Those people, with no other scans. The ledger is shared."""
        kept = tuple(one for one in cohort.parcellations if one.name in self.parcellations)
        return replace(cohort, parcellations=kept).take(self.people(cohort))

    def values(self, cohort: Cohort) -> np.ndarray:
        """(person, column) of a table."""
        return cohort.table(self.name)[list(self.columns)].to_numpy(np.float32)

    def regions(self, parcellations: Mapping[str, Regions]) -> dict[str, Regions]:
        """What explanations call its parts. A table's columns stand where regions would."""
        if self.kind == "scans":
            return {name: parcellations[name] for name in self.parcellations}
        return {self.name: Regions(self.columns, self.columns)}

    def measure(
        self, cohort: Cohort, info: SampleInfo, measures: Sequence[Measure], grid: RunGrid | None
    ) -> Samples:
        """A sample for each person who has it."""
        rows = self.people(cohort)
        if self.kind == "scans":
            return Samples(*measure_people(self.own(cohort), measures, grid), info.take(rows))
        block = Block(self.kind, self.name, len(self.columns), "region")
        return Samples(self.values(cohort)[rows], (block,), info.take(rows))


@dataclass(frozen=True, eq=False)
class SourceSamples(Samples):
    """`X` (sample, source) is each sample's row in each of the `parts`, or -1 if it has none."""

    parts: tuple[Samples, ...] = ()

    def take(self, rows: np.ndarray) -> "SourceSamples":
        return replace(self, X=self.X[rows], info=self.info.take(rows))

    def within(self, source: int, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which of these rows have the source, and the rows of those in its part."""
        places = self.X[rows, source]
        return places >= 0, places[places >= 0]

    def note_gaps(self, ledger: Ledger) -> None:
        for part in self.parts:
            part.note_gaps(ledger)


def measure_sources(
    sources: Sequence[Source],
    cohort: Cohort,
    info: SampleInfo,
    measures: Sequence[Measure],
    grid: RunGrid | None,
) -> Samples:
    """`SourceSamples` or, with no sources, the plain samples of the cohort's scans."""
    if not sources:
        return Samples(*measure_people(cohort, measures, grid), info)
    places = np.full((len(cohort), len(sources)), -1)
    for position, source in enumerate(sources):
        rows = source.people(cohort)
        places[rows, position] = np.arange(len(rows))
    parts = tuple(source.measure(cohort, info, measures, grid) for source in sources)
    return SourceSamples(places, (), info, parts)


def scan_sources(cohort: Cohort) -> list[Source]:
    """One for each task."""
    return [Source(task or CONNECTIVITY, "scans", names) for task, names in cohort.tasks.items()]


def with_a_source(cohort: Cohort, sources: Sequence[Source]) -> Cohort:
    """The people who have any of the sources, with a ledger row for each one that they lack."""
    names = [source.name for source in sources]
    if len(set(names)) < len(names):
        raise InputError(f"Two sources have one name, among {listing(names)}. Rename one.")
    has = np.zeros((len(cohort), len(sources)), dtype=bool)
    for position, source in enumerate(sources):
        has[source.people(cohort), position] = True
    kept = cohort.keep(has.any(axis=1), f"has none of {listing(names)}", "no_source")
    for row, position in np.argwhere(~has[has.any(axis=1)]):
        reason = f"has no {names[position]}, and is predicted from the other sources"
        kept.ledger.add("noted", reason, code="lacks_source", participant_id=kept.ids[row])
    return kept
