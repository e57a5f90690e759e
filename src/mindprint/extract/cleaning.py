"""Detrending, filtering and confound regression that leave every volume in its place.

The steps and their order are those of nilearn.signal.clean, which drops censored volumes instead
(so that a trend bends at each gap) and takes longer to import than a run takes to extract.
"""

import numpy as np

from mindprint.cohort.screening import MIN_VOLUMES
from mindprint.errors import InputError
from mindprint.extract.confounds import Nuisance
from mindprint.extract.settings import ExtractSettings
from mindprint.runtime.filtering import band_pass


def clean(
    series: np.ndarray, nuisance: Nuisance, tr_s: float | None, settings: ExtractSettings
) -> np.ndarray:
    """The cleaned (time, region) series. Censored rows and missing regions are NaN."""
    if settings.band and tr_s is None:
        raise InputError("--band needs the repetition time, and no sidecar gives it. Add --tr.")
    times = np.flatnonzero(nuisance.kept)
    present = ~np.isnan(series[times]).any(axis=0)
    freedom = len(times) - len(nuisance.names)
    if settings.band and tr_s:
        low_hz, high_hz = settings.band
        passed = min(2 * high_hz * tr_s, 1) - 2 * low_hz * tr_s
        freedom = min(len(times), round(passed * len(series))) - len(nuisance.names)
    if freedom < MIN_VOLUMES:
        removed = "confounds and the filter" if settings.band else "confounds"
        raise InputError(
            f"{len(times)} of {len(series)} volumes are uncensored, and {len(nuisance.names)} "
            f"{removed} leave {max(freedom, 0)} degrees of freedom; {MIN_VOLUMES} are needed. "
            "Choose lighter denoising."
        )
    # Signals and confounds take the same steps, or regression would bring back what was removed.
    both = np.hstack([series[:, present], nuisance.regressors])
    both[~nuisance.kept] = np.nan
    if settings.band and tr_s:
        both = band_pass(both, low_hz, high_hz, tr_s, detrend=settings.detrend, bridge_degree=3)
    elif settings.detrend:
        both[times] = _detrended(both[times], times)
    signals, confounds = np.split(both[times], [present.sum()], axis=1)
    if nuisance.names:
        confounds = _standardised(confounds)
        centred = signals - signals.mean(axis=0)
        signals = signals - confounds @ np.linalg.lstsq(confounds, centred, rcond=1e-12)[0]
    cleaned = np.full(series.shape, np.nan)
    cleaned[np.ix_(times, present)] = _standardised(signals) if settings.standardise else signals
    return cleaned


def _standardised(values: np.ndarray) -> np.ndarray:
    spread = values.std(axis=0, ddof=1)
    flat = spread <= 1e-12 * np.abs(values).max(axis=0)
    return (values - values.mean(axis=0)) / np.where(flat, np.inf, spread)


def _detrended(values: np.ndarray, times: np.ndarray) -> np.ndarray:
    line = np.vander(times - times.mean(), 2)
    return values - line @ np.linalg.lstsq(line, values)[0]
