"""What can be measured in a window of one run. A measure's fields are its constants."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mindprint.cohort import Parcellation
from mindprint.errors import InputError
from mindprint.features.connectivity import pearson
from mindprint.features.layout import Block, to_edges
from mindprint.features.node_statistics import STATISTICS, node_statistics
from mindprint.features.windows import WHITENING_SHRINKAGE, whiten

_LEAST_VOLUMES_TO_CORRELATE = 3


class WindowMeasure(ABC):
    name: ClassVar[str]

    @abstractmethod
    def block(self, parcellation: Parcellation, n_volumes: int) -> Block:
        """What the measure's columns are. Windows that cannot give it are refused."""

    def prepare(self, run: list[np.ndarray]) -> list[np.ndarray]:
        """The run, as (time, region) in each parcellation, before windows are cut from it."""
        return run

    @abstractmethod
    def compute(self, windows: np.ndarray) -> np.ndarray:
        """From (window, time, region), an array whose rows flatten to the block's columns."""

    def _by_region(self, parcellation: Parcellation, channels: int) -> Block:
        return Block(self.name, parcellation.name, len(parcellation.regions), "region", channels)

    def _require_length(self, n_volumes: int) -> None:
        if n_volumes < _LEAST_VOLUMES_TO_CORRELATE:
            raise InputError(
                f"The feature {self.name} needs {_LEAST_VOLUMES_TO_CORRELATE} or more volumes, and "
                f"a window has {n_volumes}. Use a longer --window, or --features activity."
            )


@dataclass(frozen=True)
class WindowSeries(WindowMeasure):
    name = "series"

    def block(self, parcellation: Parcellation, n_volumes: int) -> Block:
        return self._by_region(parcellation, n_volumes)

    def compute(self, windows: np.ndarray) -> np.ndarray:
        return windows


@dataclass(frozen=True)
class WhitenedSeries(WindowSeries):
    name = "whitened"
    shrinkage: float = WHITENING_SHRINKAGE

    def prepare(self, run: list[np.ndarray]) -> list[np.ndarray]:
        """Parcellations are whitened together, since their regions overlap."""
        length = min(map(len, run))
        together = whiten(np.hstack([part[:length] for part in run]), self.shrinkage)
        return np.split(together, np.cumsum([part.shape[1] for part in run])[:-1], axis=1)


@dataclass(frozen=True)
class TrialSeries(WhitenedSeries):
    """How a window departs from the mean of its run's, which holds what every event evokes."""

    name = "trials"
    shrinkage: float = 0.85

    def compute(self, windows: np.ndarray) -> np.ndarray:
        return np.asarray(windows - _mean(windows, axis=0))


@dataclass(frozen=True)
class Activity(WindowMeasure):
    name = "activity"

    def block(self, parcellation: Parcellation, n_volumes: int) -> Block:
        return self._by_region(parcellation, 1)

    def compute(self, windows: np.ndarray) -> np.ndarray:
        return _mean(windows, axis=1)


@dataclass(frozen=True)
class WindowCorrelation(WindowMeasure):
    name = "fc"

    def block(self, parcellation: Parcellation, n_volumes: int) -> Block:
        self._require_length(n_volumes)
        return Block(self.name, parcellation.name, len(parcellation.regions))

    def compute(self, windows: np.ndarray) -> np.ndarray:
        # Fisher's z of a few volumes is all outliers, so windows keep plain r.
        return to_edges(pearson(windows))


@dataclass(frozen=True)
class WindowStatistics(WindowMeasure):
    name = "statistics"
    statistics: tuple[str, ...] = STATISTICS

    def block(self, parcellation: Parcellation, n_volumes: int) -> Block:
        self._require_length(n_volumes)
        return self._by_region(parcellation, len(self.statistics))

    def compute(self, windows: np.ndarray) -> np.ndarray:
        return node_statistics(windows)[:, [STATISTICS.index(name) for name in self.statistics]]


def _mean(windows: np.ndarray, axis: int) -> np.ndarray:
    """Skipping gaps; NaN where there is nothing else."""
    means = windows.mean(axis=axis)
    if not np.isnan(means).any():
        return np.asarray(means)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(windows, axis=axis) / (~np.isnan(windows)).sum(axis=axis))


def window_measures(measures: Iterable[object]) -> tuple[WindowMeasure, ...]:
    """Those of a recipe or a model that are of windows."""
    return tuple(one for one in measures if isinstance(one, WindowMeasure))
