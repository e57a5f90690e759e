"""What can be measured in one person's whole scans. A measure's fields are its constants."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mindprint.cohort import Cohort, Parcellation, Run
from mindprint.cohort.timing import require_clock, require_series
from mindprint.errors import InputError
from mindprint.features import connectivity
from mindprint.features.layout import Block
from mindprint.features.node_statistics import STATISTICS, node_statistics
from mindprint.samples.run_grid import RunGrid


class PersonScans:
    """One person's runs in one parcellation."""

    def __init__(self, runs: Sequence[Run], grid: RunGrid | None = None) -> None:
        self.runs = runs
        self.grid = grid
        self._correlation: np.ndarray | None = None

    @property
    def correlation(self) -> np.ndarray:
        # Python 3.11's cached_property would make the threads wait for each other.
        if self._correlation is None:
            self._correlation = connectivity.correlation(self.runs)
        return self._correlation


class Measure(ABC):
    name: ClassVar[str]

    @abstractmethod
    def block(self, cohort: Cohort, parcellation: Parcellation, grid: RunGrid | None) -> Block:
        """What the measure's columns are. Scans that cannot give it are refused."""

    @abstractmethod
    def compute(self, scans: PersonScans) -> np.ndarray:
        """An array that flattens to the block's columns."""


def person_measures(measures: Iterable[object]) -> tuple[Measure, ...]:
    """Those of a recipe or a model that are of whole scans."""
    return tuple(one for one in measures if isinstance(one, Measure))


class _Edges(Measure):
    def block(self, cohort: Cohort, parcellation: Parcellation, grid: RunGrid | None) -> Block:
        if len(parcellation.regions) < 2:
            raise InputError(
                f"Connectivity needs two or more regions; {parcellation.name} has one."
            )
        return Block(self.name, parcellation.name, len(parcellation.regions))


@dataclass(frozen=True)
class SquareRoot(_Edges):
    name = "root"

    def compute(self, scans: PersonScans) -> np.ndarray:
        first, *others = scans.runs
        if not others and len(first.values) < first.values.shape[1]:
            return connectivity.root_of_series(first.values)
        return connectivity.square_root(scans.correlation)


@dataclass(frozen=True)
class FisherZ(_Edges):
    name = "fc"

    def compute(self, scans: PersonScans) -> np.ndarray:
        return connectivity.fisher_z(scans.correlation)


@dataclass(frozen=True)
class LogEuclidean(_Edges):
    name = "logeuclid"
    shrinkage: float = connectivity.LOG_SHRINKAGE

    def compute(self, scans: PersonScans) -> np.ndarray:
        return connectivity.log_euclidean(scans.correlation, self.shrinkage)


@dataclass(frozen=True)
class PartialCorrelation(_Edges):
    name = "partial"
    shrinkage: float = connectivity.PARTIAL_SHRINKAGE

    def compute(self, scans: PersonScans) -> np.ndarray:
        return connectivity.partial_z(scans.correlation, self.shrinkage)


@dataclass(frozen=True)
class WholeSeries(Measure):
    name = "series"

    def block(self, cohort: Cohort, parcellation: Parcellation, grid: RunGrid | None) -> Block:
        assert grid is not None
        require_clock(cohort, "ISFC", needs_tr=False)
        volumes = sum(grid.volumes.values())
        return Block(self.name, parcellation.name, len(parcellation.regions), "region", volumes)

    def compute(self, scans: PersonScans) -> np.ndarray:
        assert scans.grid is not None
        return scans.grid.series(scans.runs)


@dataclass(frozen=True)
class RegionStatistics(Measure):
    name = "statistics"
    statistics: tuple[str, ...] = STATISTICS

    def block(self, cohort: Cohort, parcellation: Parcellation, grid: RunGrid | None) -> Block:
        require_series(cohort, "Computing statistics of regions")
        size = len(parcellation.regions)
        return Block(self.name, parcellation.name, size, "region", len(self.statistics))

    def compute(self, scans: PersonScans) -> np.ndarray:
        runs = (connectivity.standardise(run.values[run.kept_volumes]) for run in scans.runs)
        everything = np.mean([node_statistics(series) for series in runs], axis=0)
        return np.asarray(everything[[STATISTICS.index(name) for name in self.statistics]])
