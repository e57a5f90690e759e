"""A person's scans in one parcellation."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mindprint.cohort.regions import Regions
from mindprint.runtime.shelving import Shelf

# A scan for each person, or None.
Arrays = Iterable[np.ndarray | None]


@dataclass(frozen=True, eq=False)
class Run:
    """One scan: a float32 (time, region) series or, with `is_matrix`, a matrix of Pearson r.

    A missing region is a column of NaN. A censored volume is a row of NaN, so that row `i` was
    always acquired at `start_s + i * tr_s`. Where a pipeline removed volumes and did not say
    which, `keeps_clock` is False. `name` tells a person's runs apart ("ses-1_run-2", or "").
    `mean_fd` is its mean framewise displacement in mm, where the pipeline recorded that.
    """

    values: np.ndarray
    name: str = ""
    tr_s: float | None = None
    start_s: float = 0.0
    keeps_clock: bool = True
    is_matrix: bool = False
    mean_fd: float | None = None

    @property
    def kept_volumes(self) -> np.ndarray:
        """Which rows were not censored."""
        return np.asarray(~np.isnan(self.values).all(axis=1))

    def take_regions(self, columns: Sequence[int] | np.ndarray) -> "Run":
        values = self.values[:, columns]
        return replace(self, values=values[columns] if self.is_matrix else values)

    def shelved(self, shelf: Shelf, source: "Run") -> "Run":
        """With its values on the shelf, unless they are still those of its `source`."""
        if self.values is source.values:
            return self
        return replace(self, values=shelf.put(self.values))


def mean_displacement(runs: Sequence[Run]) -> float:
    """Over the runs that have one, by their length; NaN if none has."""
    known = [run for run in runs if run.mean_fd is not None]
    if not known:
        return np.nan
    total = sum((run.mean_fd or 0) * len(run.values) for run in known)
    return round(total / sum(len(run.values) for run in known), 9)


@dataclass(frozen=True, eq=False)
class Parcellation:
    """Everyone's runs on one list of regions; `runs[i]` belongs to the cohort's i-th person.

    In a cohort of several sources, a person may have none, and `task` names one of several tasks.
    """

    name: str
    regions: Regions
    runs: tuple[tuple[Run, ...], ...]
    task: str = ""

    @classmethod
    def from_arrays(
        cls,
        arrays: Arrays,
        name: str,
        task: str,
        regions: Regions | None,
        tr_s: float | None,
        matrices: bool,
    ) -> "Parcellation":
        runs = tuple(
            ()
            if one is None
            else (Run(np.asarray(one, np.float32), tr_s=tr_s, is_matrix=matrices),)
            for one in arrays
        )
        width = next((own[0].values.shape[-1] for own in runs if own), 0)
        return cls(
            f"{name}_{task}" if task else name, regions or Regions.numbered(width), runs, task
        )

    def take(self, people: Sequence[int] | np.ndarray) -> "Parcellation":
        return replace(self, runs=tuple(self.runs[person] for person in people))

    def map_runs(self, change: Callable[[int, Run], Run]) -> "Parcellation":
        """Replace each run by `change(person's position, run)`."""
        shelf = Shelf()
        runs = tuple(
            tuple(change(person, run).shelved(shelf, run) for run in own)
            for person, own in enumerate(self.runs)
        )
        return replace(self, runs=runs)

    def take_regions(self, columns: Sequence[int] | np.ndarray) -> "Parcellation":
        narrowed = self.map_runs(lambda _, run: run.take_regions(columns))
        return replace(narrowed, regions=self.regions.take(columns))
