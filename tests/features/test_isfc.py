import numpy as np
import pytest

from mindprint import ISC, ISFC
from mindprint.features.isfc import mean_pairwise
from mindprint.features.layout import to_edges

RNG = np.random.default_rng(0)
SERIES = RNG.normal(size=(8, 40, 5)) + RNG.normal(size=(40, 5))


def plain(own, reference):
    r = np.corrcoef(own.T, reference.T)[:5, 5:]
    return to_edges((r + r.T) / 2, diagonal=True)


def test_leave_one_out_equals_brainiak():
    peer = pytest.importorskip("brainiak.isc")
    expected = to_edges(peer.isfc(SERIES.transpose(1, 2, 0), vectorize_isfcs=False), diagonal=True)
    np.testing.assert_allclose(ISFC(5).fit_transform(SERIES.reshape(8, -1)), expected, atol=1e-5)


def test_isc_equals_brainiaks_and_with_gaps_the_diagonal_of_isfc():
    gappy = SERIES.copy()
    gappy[0, :7] = gappy[1, :, 2] = np.nan
    diagonal = np.equal(*np.triu_indices(5))
    isc, isfc = (kind(5).fit_transform(gappy.reshape(8, -1)) for kind in (ISC, ISFC))
    np.testing.assert_allclose(isc, isfc[:, diagonal])
    expected = pytest.importorskip("brainiak.isc").isc(SERIES.transpose(1, 2, 0))
    np.testing.assert_allclose(ISC(5).fit_transform(SERIES.reshape(8, -1)), expected, atol=1e-5)


def test_a_new_person_meets_only_the_training_mean_and_a_relative_is_left_out():
    flat = SERIES.reshape(8, -1)
    np.testing.assert_allclose(
        ISFC(5).fit(flat[:6]).transform(flat[6:])[0], plain(SERIES[6], SERIES[:6].mean(axis=0))
    )
    related = ISFC(5).fit_transform(flat, groups=np.arange(8) // 2)
    np.testing.assert_allclose(related[0], plain(SERIES[0], SERIES[2:].mean(axis=0)))


def test_one_persons_gaps_spoil_nobody_else():
    gappy = SERIES.copy()
    gappy[0, :, 2] = gappy[1, :7] = np.nan
    found = ISFC(5).fit_transform(gappy.reshape(8, -1))
    assert np.isfinite(found[1:]).all()
    np.testing.assert_allclose(
        found[1], plain(gappy[1, 7:], np.nanmean(np.delete(gappy, 1, 0), axis=0)[7:])
    )


def test_blind_features_do_not_depend_on_the_windows_event():
    windows, event = SERIES.reshape(32, -1), np.tile(np.arange(4), 8)
    for reference, is_blind in (("blind", True), ("time-locked", False)):
        fitted = ISFC(5, 4, reference)
        fitted.fit_transform(windows, groups=np.repeat(np.arange(8), 4), event=event)
        told, misled = (fitted.transform(windows, event=e) for e in (event, event[::-1]))
        assert np.array_equal(told, misled) == is_blind


def test_pairwise_values_are_means_over_single_partners():
    expected = np.mean([plain(SERIES[0], other) for other in SERIES[1:]], axis=0)
    np.testing.assert_allclose(mean_pairwise(SERIES)[0], expected)
