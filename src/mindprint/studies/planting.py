"""The same scans with a known effect added, to show what a model can find in data of their size."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mindprint.cohort import Cohort, Events, Run
from mindprint.errors import InputError
from mindprint.runtime.randomness import Stream, generator

_REGIONS_PER_CLASS = 3
_MOST_CLASSES = 10


def plant_in_people(cohort: Cohort, target: str, size: float, seed: int) -> Cohort:
    """Each class of the target gets its signal throughout its people's scans."""
    codes, classes = pd.factorize(cohort.labels(target), sort=True)
    if len(classes) > _MOST_CLASSES:
        raise InputError(
            f"An effect is planted in classes, and {target} has {len(classes)} values. "
            "Leave out planted."
        )
    return cohort.map_runs(
        lambda person, run: _planted(run, np.full(len(run.values), codes[person]), size, seed)
    )


def plant_in_events(cohort: Cohort, events: Events, lag_s: float, size: float, seed: int) -> Cohort:
    """Each state gets its signal during its events."""
    table = events.table.assign(code=pd.factorize(events.table["state"], sort=True)[0])

    def planted(person: int, run: Run) -> Run:
        is_own = table["participant_id"].isin(["", cohort.ids[person]])
        own = table[is_own & table["run"].isin(["", run.name])]
        times_s = run.start_s - lag_s + (run.tr_s or 0) * np.arange(len(run.values))
        codes = np.full(len(run.values), -1)
        for onset, duration, code in zip(own["onset"], own["duration"], own["code"], strict=True):
            codes[(onset <= times_s) & (times_s < onset + duration)] = code
        return _planted(run, codes, size, seed)

    return cohort.map_runs(planted)


def _planted(run: Run, codes: np.ndarray, size: float, seed: int) -> Run:
    """Add a signal of `size` standard deviations to three regions of each volume's class.

    The signal is the same in those regions and in everyone, so it raises both their connectivity
    and their inter-subject correlation. A code of -1 adds nothing.
    """
    if run.is_matrix:
        raise InputError("An effect is planted in time series, and these data are matrices.")
    n_volumes, n_regions = run.values.shape
    signal = generator(seed, Stream.PLANTED_SIGNAL).standard_normal((n_volumes, 1))
    place = (np.arange(n_regions) - _REGIONS_PER_CLASS * codes[:, None]) % n_regions
    carries = (place < _REGIONS_PER_CLASS) & (codes[:, None] >= 0)
    spread = run.values[run.kept_volumes].std(axis=0)
    added = np.where(carries, size * spread * signal, 0)
    return replace(run, values=run.values + added.astype(run.values.dtype))
