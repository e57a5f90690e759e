"""What pipelines write beside a series or an image: its clock, lost volumes, and head motion."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mindprint.cohort.columns import find_column
from mindprint.errors import InputError
from mindprint.read.bids import Neighbours, ending_in, read_json
from mindprint.read.files import Reading
from mindprint.read.series.program_tables import read_program_table
from mindprint.runtime.limits import MAX_TR_S

FD = "framewise_displacement"
# The first that has the displacements is used.
_MOTION_FILES = (
    r"_motion\.tsv",
    r"(desc-FDPower_motion|framewise-displacement-power)\.1D",
    r"_quality\.tsv",
)
# giga_connectome's and HALFpipe's counts of the volumes that they cut from the start.
_LEADING_VOLUMES = ("NumberOfVolumesDiscardedByNonsteadyStatesDetector", "DummyScans")
_GIGA_STRATEGY = re.compile(r"desc-[^_]*(simple|scrubbing|acompcor50|icaaroma)", re.IGNORECASE)


@dataclass(frozen=True)
class Companions:
    """The files that describe a run. Later sidecars override earlier ones."""

    sidecars: tuple[Path, ...] = ()
    outliers: Path | None = None
    motion: tuple[Path, ...] = ()

    @classmethod
    def of(cls, path: Path, near: Neighbours, is_matrix: bool = False) -> "Companions":
        # XCP-D keeps the TR with the denoised image; others keep motion only with the series.
        beside = r"denoised_bold\.json|timeseries\.json" if is_matrix else r"denoised_bold\.json"
        is_image = ".nii" in path.name and not re.search(r"\.(ptseries|pconn)\.", path.name)
        others = near.companions(path)
        sidecars = ([] if is_image else ending_in(others, beside)) + near.sidecars(path)
        outliers = ending_in(others, r"_outliers\.tsv")
        motion = ending_in(others, *_MOTION_FILES)
        return cls(tuple(dict.fromkeys(sidecars)), next(iter(outliers), None), tuple(motion))

    @property
    def files(self) -> list[Path]:
        return [*self.sidecars, *filter(None, [self.outliers]), *self.motion]


@dataclass(frozen=True, eq=False)
class Record:
    """What is known of the run in `path`.

    `flagged` marks XCP-D's outliers, and `acquired` is the length of the record of motion.
    """

    path: Path
    sidecar: dict[str, Any]
    mean_fd: float | None
    flagged: np.ndarray | None
    acquired: int

    @property
    def tr_s(self) -> float | None:
        return _repetition_time(self.sidecar, self.path)

    @property
    def is_xcp_d(self) -> bool:
        """It lists outliers only if it censors, which its linc mode does not by default."""
        return self.flagged is not None or self.sidecar.get("SamplingFrequency") == "TR"

    @property
    def may_be_shortened(self) -> bool:
        """Up to 0.5, giga_connectome removes volumes and says nothing; DPABI's B is scrubbing."""
        is_bare = self.sidecar.keys() == {"SamplingFrequency"}
        is_giga = is_bare and _GIGA_STRATEGY.search(self.path.name)
        return bool(is_giga or re.fullmatch(r"ROISignals_Fun\w+B\w*", self.path.parent.name))

    def start_s(self, tr_s: float | None, in_header: float = 0.0) -> float:
        """When the first stored volume was acquired."""
        if (start_s := self._number("ScanStart")) is not None:
            return start_s
        start_s = self._number("StartTime")
        return (in_header if start_s is None else start_s) + self._leading * (tr_s or 0)

    def keeps_clock(self, volumes: int, tr_s: float | None) -> bool:
        """False where volumes were removed, and nothing says which."""
        is_scrubbed = (
            self._number("NumberOfVolumesDiscardedByMotionScrubbing")
            or self.sidecar.get("VolumeTimesKnown") is False
            or (self.may_be_shortened and "scrubbing" in self.path.name.casefold())
            or (self.flagged is None and volumes + self._leading < self.acquired)
        )
        has_no_start = self._leading and not tr_s and self._number("ScanStart") is None
        return not (is_scrubbed or has_no_start)

    def on_its_clock(self, values: np.ndarray) -> np.ndarray:
        """With a row of NaN for each outlier, which XCP-D either removes or interpolates."""
        if self.flagged is None:
            return values
        kept = ~self.flagged
        if len(values) not in (len(kept), kept.sum()):
            raise InputError(
                f"{self.path} has {len(values)} volumes, but its outliers.tsv lists {len(kept)}, "
                f"of which {kept.sum()} are kept. Use the two files of one XCP-D run."
            )
        restored = np.full((len(kept), *values.shape[1:]), np.nan, dtype=values.dtype)
        restored[kept] = values[kept] if len(values) == len(kept) else values
        return restored

    @property
    def _leading(self) -> float:
        return sum(self._number(key) or 0 for key in _LEADING_VOLUMES)

    def _number(self, key: str) -> float | None:
        return _number_in(self.sidecar, key, self.path)


def read_record(path: Path, companions: Companions, reading: Reading) -> Record:
    sidecar = {k: v for file in companions.sidecars for k, v in read_json(file, reading).items()}
    means = [_number_in(sidecar, key, path) for key in ("MeanFramewiseDisplacement", "FDMean")]
    acquired = 0
    for file in companions.motion:
        table = read_program_table(file, reading, FD if file.suffix == ".1D" else None)
        if name := find_column(table.cells, FD, "Framewise displacement power"):
            means.append(run_displacement(table.numbers(name)))
            acquired = len(table.cells)
            break
        if "meanFD" in table.cells:
            means += [float(mean) for mean in table.numbers("meanFD")[:1] if np.isfinite(mean)]
    flagged = None
    if companions.outliers:
        table = read_program_table(companions.outliers, reading)
        # Later versions censor for other reasons too, and join all the reasons in "denoising".
        if not (name := find_column(table.cells, "denoising", FD)):
            raise InputError(f"{table.path} lacks XCP-D's column {FD}. Move the file away.")
        flagged = table.numbers(name) > 0
    mean_fd = next((mean for mean in means if mean is not None), None)
    return Record(path, sidecar, mean_fd, flagged, acquired)


def run_displacement(moved_mm: np.ndarray) -> float | None:
    """The mean over a run's volumes, of which the first has nothing to have moved from."""
    return float(np.nanmean(moved_mm[1:])) if np.isfinite(moved_mm[1:]).any() else None


def _number_in(sidecar: Mapping[str, Any], key: str, path: Path) -> float | None:
    """A sidecar's number; None where it is absent or null."""
    value = sidecar.get(key)
    if value is None or value == "n/a" or value != value:
        return None
    if type(value) not in (int, float) or abs(value) > 1e9 or not math.isfinite(value):
        raise InputError(f"The sidecar of {path} gives {key} as {value!r}. Write a plain number.")
    return float(value)


def _repetition_time(sidecar: Mapping[str, Any], path: Path) -> float | None:
    tr_s = _number_in(sidecar, "RepetitionTime", path)
    # XCP-D writes the word "TR" as its sampling frequency.
    if tr_s is None and sidecar.get("SamplingFrequency") != "TR":
        rate_hz = _number_in(sidecar, "SamplingFrequency", path)
        tr_s = rate_hz and 1 / rate_hz
    if tr_s is not None and not 0 < tr_s <= MAX_TR_S:
        raise InputError(f"The sidecar of {path} gives a TR of {tr_s:g}. Give it in seconds.")
    return tr_s
