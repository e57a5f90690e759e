import numpy as np
import pytest
from scipy.linalg import fractional_matrix_power, logm, orthogonal_procrustes, sqrtm

from mindprint import AlignedEigenvectors, Connectivity, TangentSpace
from mindprint.cohort import Run
from mindprint.features import connectivity
from mindprint.features.layout import to_edges
from mindprint.features.windows import shift

SERIES = np.random.default_rng(0).normal(size=(9, 80, 6)) + np.random.default_rng(1).normal(
    size=(9, 80, 1)
)
R = np.array([np.corrcoef(series.T) for series in SERIES])
HALFWAY = (R + np.eye(6)) / 2


def partial(r):
    precision = np.linalg.inv(0.9 * r + 0.1 * np.eye(6))
    scale = np.sqrt(np.diag(precision))
    return np.arctanh(to_edges(-precision / np.outer(scale, scale)))


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("fc", np.arctanh(to_edges(R[0]))),
        ("root", to_edges(sqrtm(R[0]))),
        ("logeuclid", to_edges(logm(HALFWAY[0]))),
        ("partial", partial(R[0])),
    ],
)
def test_kinds_equal_their_definitions_and_skip_a_constant_region(kind, expected):
    np.testing.assert_allclose(Connectivity(kind).fit_transform(SERIES[:1])[0], expected, atol=1e-8)
    edges = Connectivity(kind).transform([np.column_stack([np.ones(80), SERIES[0]])])[0]
    assert np.isnan(edges[:6]).all()
    np.testing.assert_allclose(edges[6:], expected, atol=1e-7)


def test_censored_volumes_are_skipped_and_runs_weigh_by_length():
    censored = SERIES[0].copy()
    censored[20:] = np.nan
    expected = 0.2 * np.corrcoef(SERIES[0, :20].T) + 0.8 * R[1]
    np.testing.assert_allclose(connectivity.correlation([Run(censored), Run(SERIES[1])]), expected)


def test_tangent_space_is_the_logarithm_about_the_training_mean():
    z = np.arctanh(to_edges(R))
    whitener = fractional_matrix_power(HALFWAY[:8].mean(axis=0), -0.5)
    expected = to_edges(logm(whitener @ HALFWAY[8] @ whitener))
    np.testing.assert_allclose(TangentSpace().fit(z[:8]).transform(z[8:])[0], expected, atol=1e-8)


def test_eigenvectors_are_rotated_onto_the_template():
    z = np.arctanh(to_edges(R))
    fitted = AlignedEigenvectors().fit(z[:8])
    values, vectors = np.linalg.eigh(R[8])
    loadings = vectors[:, -2:] * np.sqrt(values[-2:])
    expected = loadings @ orthogonal_procrustes(loadings, fitted.template_)[0]
    np.testing.assert_allclose(fitted.transform(z[8:])[0], expected.T.ravel(), atol=1e-8)


@pytest.mark.parametrize("fraction", [0, 0.5, 0.999])
def test_a_shift_is_never_small(fraction):
    moved = shift(np.arange(100.0)[:, None], fraction, 10)
    assert 10 <= moved[0, 0] <= 90


def test_the_root_from_volumes_equals_the_root_from_regions():
    series = np.random.default_rng(0).normal(size=(20, 45)).astype(np.float32) + 1000
    series[3] = series[:, 7] = np.nan
    expected = connectivity.square_root(connectivity.pearson(series))
    np.testing.assert_allclose(connectivity.root_of_series(series), expected, atol=1e-6)
    assert np.isnan(expected).sum() == 44
