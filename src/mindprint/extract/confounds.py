"""fMRIPrep's confounds, of any generation, as regressors and a list of volumes to censor."""

import re
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from mindprint.cohort.columns import plain_name
from mindprint.errors import InputError
from mindprint.extract.settings import ExtractSettings
from mindprint.read.bids import read_json
from mindprint.read.files import Reading
from mindprint.read.series.program_tables import read_program_table
from mindprint.read.series.records import FD, Record, run_displacement

_MOTION = tuple(f"{kind}_{axis}" for kind in ("trans", "rot") for axis in "xyz")
_TISSUE = ("csf", "white_matter")
_SCRUB_FD_MM = 0.5
_SCRUB_STD_DVARS = 1.5
_SHORTEST_STRETCH = 5
_BASIC_COMPONENTS = 6


def _expanded(names: tuple[str, ...]) -> tuple[str, ...]:
    endings = ("", "_derivative1", "_power2", "_derivative1_power2")
    return tuple(name + ending for name in names for ending in endings)


# All but "basic" are nilearn's strategies. "compcor" and "basic" add aCompCor components, and
# all but "none" the cosine columns.
PRESETS = {
    "simple": _expanded(_MOTION) + _TISSUE,
    "scrubbing": _expanded(_MOTION + _TISSUE),
    "compcor": _expanded(_MOTION),
    "aroma": _TISSUE,
    "basic": (*_MOTION, FD, *_TISSUE),
    "none": (),
}


@dataclass(frozen=True, eq=False)
class Nuisance:
    """`regressors` is (time, name); `kept` marks the volumes that are not censored."""

    names: tuple[str, ...]
    regressors: np.ndarray
    kept: np.ndarray
    mean_fd: float | None = None

    def with_record(self, record: Record) -> "Nuisance":
        """For an image that a pipeline has shortened, or in which it has flagged volumes."""
        kept = record.on_its_clock(self.kept.astype(float)) == 1
        mean_fd = record.mean_fd if self.mean_fd is None else self.mean_fd
        return Nuisance(self.names, record.on_its_clock(self.regressors), kept, mean_fd)


def read_nuisance(
    path: Path | None, image: Path, length: int, settings: ExtractSettings
) -> Nuisance:
    names = list(PRESETS[settings.denoise])
    if settings.global_signal:
        names.append("global_signal")
    names += settings.confounds
    if path is None:
        if names or settings.fd_threshold:
            raise InputError(
                f"{image.name} has no confounds file beside it. Add it or, if the image is "
                "already clean, use --denoise none without other confounds or censoring."
            )
        return Nuisance((), np.empty((length, 0)), np.ones(length, dtype=bool))
    table = _Confounds(path)
    if len(table.cells) != length:
        raise InputError(
            f"{path.name} has {len(table.cells)} rows, but {image.name} has {length} volumes. "
            "Use the two files of one fMRIPrep run."
        )
    if settings.denoise == "compcor":
        names += _anatomical_components(table)
    elif settings.denoise == "basic":
        names += _anatomical_components(table, _BASIC_COMPONENTS)
    if settings.denoise != "none" and not any(settings.band[:1]):
        names += table.family("cosine")
    names = list(dict.fromkeys(names))
    regressors = np.array([table.regressor(name) for name in names]).reshape(-1, length).T
    mean_fd = run_displacement(table.column(FD)) if plain_name(FD) in table.spelling else None
    return Nuisance(tuple(names), regressors, ~_censored(table, settings), mean_fd)


class _Confounds:
    """Columns by their present names. Early versions wrote "RotX" for rot_x, and X for trans_x."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.table = read_program_table(path, Reading())
        self.cells = self.table.cells
        self.spelling = {
            re.sub("^([xyz])$", r"trans\1", plain_name(c)): c for c in self.cells.columns
        }

    def family(self, prefix: str) -> list[str]:
        return [
            c for key, c in self.spelling.items() if re.fullmatch(plain_name(prefix) + r"\d+", key)
        ]

    def column(self, name: str) -> np.ndarray:
        if spelt := self.spelling.get(plain_name(name)):
            return self.table.numbers(spelt)
        # Early versions have no expansions.
        if name.endswith("_power2"):
            return self.column(name.removesuffix("_power2")) ** 2
        if name.endswith("_derivative1"):
            return np.diff(self.column(name.removesuffix("_derivative1")), prepend=np.nan)
        raise InputError(
            f"{self.path.name} has no column {name}. Choose a --denoise that does not need it."
        )

    def regressor(self, name: str) -> np.ndarray:
        """Differences have no first value, which takes the second. A later gap is an error."""
        values = self.column(name).copy()
        for row in np.flatnonzero(np.isnan(values[1:])):
            raise InputError(
                f"{self.path.name}, line {self.cells.index[row + 1]}: {name} has no value. Only "
                "the first row may be n/a; rerun fMRIPrep, or choose another --denoise."
            )
        if np.isnan(values[0]):
            values[0] = values[1]
        return values


def _anatomical_components(table: _Confounds, most: int | None = None) -> list[str]:
    """The first aCompCor components of the combined mask.

    Only the sidecar tells them from those of CSF and white matter, which follow them up to fMRIPrep
    20.1 and precede them in 20.2. From 21, those have names of their own.
    """
    path = table.path
    names = table.family("a_comp_cor")
    sidecar = path.with_suffix(".json")
    is_sure = len(names) <= _BASIC_COMPONENTS or bool(table.family("c_comp_cor"))
    if sidecar.exists():
        described = read_json(sidecar, Reading())
        masks = {k: v.get("Mask") for k, v in described.items() if isinstance(v, dict)}
        names = [name for name in names if masks.get(name) == "combined"]
    come_first = most is not None and not path.stem.endswith("timeseries")
    if not names or not (sidecar.exists() or is_sure or come_first):
        raise InputError(
            f"{path.name} needs aCompCor columns, and {sidecar.name} to say which come from the "
            "combined mask. Add the file, or choose another --denoise."
        )
    return names[:most]


def _censored(table: _Confounds, settings: ExtractSettings) -> np.ndarray:
    scrubbing = settings.denoise == "scrubbing"
    censored = np.zeros(len(table.cells), dtype=bool)
    if limit_mm := settings.fd_threshold or (_SCRUB_FD_MM if scrubbing else None):
        censored[1:] = table.regressor(FD)[1:] > limit_mm
    if scrubbing:
        censored[1:] |= table.regressor("std_dvars")[1:] > _SCRUB_STD_DVARS
        bounds = np.r_[-1, np.flatnonzero(censored), len(censored)]
        for before, after in pairwise(bounds):
            censored[before + 1 : after] = after - before - 1 < _SHORTEST_STRETCH
    for name in table.family("non_steady_state_outlier"):
        censored |= table.column(name) > 0
    return censored
