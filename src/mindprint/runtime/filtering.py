"""The band-pass filter of `extract` and of every analysis: that of nilearn.signal.clean."""

from functools import cache

import numpy as np

_ORDER = 5


def band_pass(
    series: np.ndarray,
    low_hz: float,
    high_hz: float,
    tr_s: float,
    *,
    detrend: bool = False,
    bridge_degree: int = 1,
) -> np.ndarray:
    """Zero-phase Butterworth filter of (time, region). What is NaN stays NaN.

    Censored volumes inside the run are bridged for the filter's sake: by straight lines, on which
    saved models depend, or with `bridge_degree=3` by nilearn's cubic spline. The run's ends are
    never extrapolated. `detrend` first removes a line from the bridged series. A cut-off of zero,
    or at or above the Nyquist frequency, has nothing to remove and is not applied.
    """
    from scipy import signal
    from scipy.interpolate import make_interp_spline

    missing = np.isnan(series)
    kept = np.flatnonzero(~missing.all(axis=1))
    span = np.arange(kept[0], kept[-1] + 1)
    values = np.nan_to_num(series[kept]).astype(float)
    if len(kept) < len(span):
        values = make_interp_spline(kept, values, bridge_degree)(span)
    if detrend:
        values = signal.detrend(values, axis=0)
    if (sections := _sections(low_hz, high_hz, tr_s)) is not None:
        # With one cut-off, this is 3 volumes more than nilearn pads. Saved models depend on it.
        padding = min(3 * (2 * len(sections) + 1), len(span) - 1)
        values = signal.sosfiltfilt(sections, values, axis=0, padlen=padding)
    filtered = series.copy()
    filtered[span] = values
    filtered[missing] = np.nan
    return filtered


@cache
def _sections(low_hz: float, high_hz: float, tr_s: float) -> np.ndarray | None:
    from scipy.signal import butter

    cuts = {"highpass": low_hz, "lowpass": high_hz}
    cuts = {kind: hz for kind, hz in cuts.items() if 0 < hz < 0.5 / tr_s}
    if not cuts:
        return None
    kind, hz = ("bandpass", (low_hz, high_hz)) if len(cuts) == 2 else cuts.popitem()
    return np.asarray(butter(_ORDER, hz, kind, fs=1 / tr_s, output="sos"))
