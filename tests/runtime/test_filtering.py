import numpy as np
import pytest
from nilearn import signal

from mindprint.runtime.filtering import band_pass

SERIES = np.random.default_rng(0).normal(size=(80, 6))


@pytest.mark.parametrize(
    ("band", "applied"),
    [((0.01, 0.1), (0.01, 0.1)), ((0, 0.1), (None, 0.1)), ((0.01, 0.3), (0.01, None))],
)
def test_the_filter_equals_nilearns(band, applied):
    high_pass, low_pass = applied
    padding = None if high_pass and low_pass else 21
    expected = signal.butterworth(SERIES.copy(), 0.5, low_pass, high_pass, padlen=padding)
    np.testing.assert_allclose(band_pass(SERIES, *band, 2.0), expected, atol=1e-8)


@pytest.mark.parametrize("detrend", [False, True])
def test_gaps_are_bridged_as_nilearn_does_and_stay_censored(detrend):
    kept = np.delete(np.arange(80), [20, 40, 41])
    expected = signal.clean(
        SERIES.copy(),
        sample_mask=kept,
        detrend=detrend,
        standardize=None,
        t_r=2.0,
        high_pass=0.01,
        low_pass=0.1,
        extrapolate=False,
    )
    censored = np.full((82, 7), np.nan)
    censored[kept + 2, :6] = SERIES[kept]
    filtered = band_pass(censored, 0.01, 0.1, 2.0, detrend=detrend, bridge_degree=3)
    np.testing.assert_allclose(filtered[kept + 2, :6], expected, atol=1e-8)
    np.testing.assert_equal(np.isnan(filtered), np.isnan(censored))


def test_analyses_bridge_gaps_by_straight_lines_as_saved_models_expect():
    gap = np.arange(20, 26)
    bridged = SERIES.copy()
    bridged[gap] = np.linspace(SERIES[19], SERIES[26], 8)[1:-1]
    censored = SERIES.copy()
    censored[gap] = np.nan
    expected = band_pass(bridged, 0.01, 0.1, 2.0)
    expected[gap] = np.nan
    np.testing.assert_allclose(band_pass(censored, 0.01, 0.1, 2.0), expected, atol=1e-10)
