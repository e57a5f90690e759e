"""The clock that whole-run ISFC lines people up on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mindprint.cohort import Cohort, Run
from mindprint.errors import InputError, listing
from mindprint.features.connectivity import standardise


@dataclass(frozen=True, eq=False)
class RunGrid:
    """`volumes` has each run's length, by the run's name."""

    volumes: dict[str, int]
    tr_s: float | None

    @classmethod
    def of(cls, *cohorts: Cohort) -> "RunGrid":
        parcellations = [one for cohort in cohorts for one in cohort.parcellations]
        runs = [run for one in parcellations for own in one.runs for run in own]
        volumes: dict[str, int] = {}
        for run in runs:
            volumes[run.name] = max(volumes.get(run.name, 0), _offset(run) + len(run.values))
        return cls(dict(sorted(volumes.items())), runs[0].tr_s)

    def series(self, runs: Sequence[Run]) -> np.ndarray:
        """A person's standardised runs end to end, with NaN for what they lack."""
        n_regions = runs[0].values.shape[1]
        parts = {
            name: np.full((length, n_regions), np.nan, np.float32)
            for name, length in self.volumes.items()
        }
        for run in runs:
            name = run.name if len(parts) > 1 or len(runs) > 1 else next(iter(parts))
            other_tr = run.tr_s and self.tr_s and abs(run.tr_s / self.tr_s - 1) > 0.01
            if name not in parts or other_tr:
                raise InputError(
                    "ISFC needs everyone to have seen the same thing at the same times: runs "
                    f"{listing(map(repr, parts))} at a TR of {self.tr_s} s. Found '{run.name}' "
                    f"at {run.tr_s} s."
                )
            place = parts[name][_offset(run) :][: len(run.values)]
            place[:] = standardise(run.values)[: len(place)]
        return np.concatenate(list(parts.values()))


def _offset(run: Run) -> int:
    """Whole volumes cut from the start; less than one is a slice-timing reference."""
    return max(int(run.start_s / run.tr_s + 1e-6), 0) if run.tr_s else 0
