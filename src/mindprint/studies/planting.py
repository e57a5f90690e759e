"""The same scans with a known effect added, to show what a model can find in data of their size."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mindprint.analyses.decode import decoding_scores
from mindprint.analyses.inputs import load_events, prepare
from mindprint.analyses.predict import prediction_scores
from mindprint.analyses.settings import DecodeSettings, PredictSettings
from mindprint.cohort import Cohort, Events, Run
from mindprint.errors import InputError
from mindprint.evaluate.targets import find_target
from mindprint.runtime.randomness import Stream, generator
from mindprint.studies.planning import Job

_REGIONS_PER_CLASS = 3
# The scans are prepared first, so that the effect lies in what the model sees, and only once.
_PREPARED = {"where": None, "tr": None, "regions": None, "band": ()}


def planted_scores(job: Job) -> pd.DataFrame:
    """The scores of the job's models, on its scans with its `planted` effect added."""
    size = job.analysis.heading.planted or 0
    arguments = dict(job.arguments)
    path = arguments.pop("events", None)
    if path is None:
        predicting = PredictSettings(**arguments)
        cohort = plant_in_people(prepare(job.cohort, predicting), predicting, size)
        return prediction_scores(cohort, predicting.model_copy(update=_PREPARED))
    decoding = DecodeSettings(**arguments)
    cohort = prepare(job.cohort, decoding)
    events = load_events(path, cohort, decoding.state_column, decoding.states)
    cohort = plant_in_events(cohort, events, decoding, size)
    return decoding_scores(cohort, path, decoding.model_copy(update=_PREPARED))


def plant_in_people(cohort: Cohort, settings: PredictSettings, size: float) -> Cohort:
    """Each class of the target gets its signal throughout its people's scans."""
    name = str(settings.target)
    cohort = cohort.complete([name])
    target = find_target(cohort, name, settings.positive, settings.classes, settings.bins)
    classes = target.classes
    if classes is None:
        raise InputError(
            f"An effect is planted in classes, and {name} is a number. Give bins, or no planted."
        )
    codes = target.labels(np.arange(len(cohort)))

    def planted(person: int, run: Run) -> Run:
        own = np.full(len(run.values), codes[person])
        return _planted(run, own, len(classes), size, settings.seed)

    return cohort.map_runs(planted)


def plant_in_events(
    cohort: Cohort, events: Events, settings: DecodeSettings, size: float
) -> Cohort:
    """Each state gets its signal during its events."""
    state_codes, states = pd.factorize(events.table["state"], sort=True)
    table = events.table.assign(code=state_codes)

    def planted(person: int, run: Run) -> Run:
        is_own = table["participant_id"].isin(["", cohort.ids[person]])
        own = table[is_own & table["run"].isin(["", run.name])]
        times_s = run.start_s - settings.lag + (run.tr_s or 0) * np.arange(len(run.values))
        codes = np.full(len(run.values), -1)
        for onset, duration, code in zip(own["onset"], own["duration"], own["code"], strict=True):
            codes[(onset <= times_s) & (times_s < onset + duration)] = code
        return _planted(run, codes, len(states), size, settings.seed)

    return cohort.map_runs(planted)


def _planted(run: Run, codes: np.ndarray, n_classes: int, size: float, seed: int) -> Run:
    """Add a signal of `size` standard deviations to three regions of each volume's class.

    The signal is the same in those regions and in everyone, so it raises both their connectivity
    and their inter-subject correlation. A code of -1 adds nothing.
    """
    if run.is_matrix:
        raise InputError("An effect is planted in time series, and these data are matrices.")
    n_volumes, n_regions = run.values.shape
    signal = generator(seed, Stream.PLANTED_SIGNAL).standard_normal((n_volumes, 1))
    # Where regions are few, the classes' sets overlap, so that no two are the same.
    step = int(np.clip(n_regions // n_classes, 1, _REGIONS_PER_CLASS))
    place = (np.arange(n_regions) - step * codes[:, None]) % n_regions
    carries = (place < _REGIONS_PER_CLASS) & (codes[:, None] >= 0)
    spread = run.values[run.kept_volumes].std(axis=0)
    added = np.where(carries, size * spread * signal, 0)
    return replace(run, values=run.values + added.astype(run.values.dtype))
