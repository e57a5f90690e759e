import numpy as np
import pytest
from scipy import linalg, stats
from scipy.sparse.csgraph import connected_components

from mindprint.features.layout import edge_ends, to_matrices
from mindprint.stats.edge_tests import Design, mean_test, slope_test
from mindprint.stats.fdr import q_values
from mindprint.stats.network_statistic import components
from mindprint.stats.sign_flips import draw_signs, flip_tests, overall_p_values

PEOPLE = np.arange(60)
NOTHING = np.empty((60, 0))
ENDS = edge_ends(12)


def test_edge_tests_are_welchs_and_skip_people_without_the_edge():
    X = np.random.default_rng(0).normal(size=(60, 8))
    X[:5, 2] = X[7, 4] = np.nan
    group = PEOPLE % 4 == 0
    X[group] *= 2
    expected = stats.ttest_ind(X[group], X[~group], equal_var=False, nan_policy="omit")
    found = slope_test(X, Design(group, NOTHING, PEOPLE))
    np.testing.assert_allclose(found["t"], expected.statistic)
    # Columns with their own gaps have nothing to pool their degrees of freedom with.
    np.testing.assert_allclose(found["p_value"][[2, 4]], expected.pvalue[[2, 4]])
    one_sample = stats.ttest_1samp(X, 0, nan_policy="omit")
    np.testing.assert_allclose(mean_test(X, PEOPLE)["p_value"], one_sample.pvalue)


def test_errors_with_families_and_covariates_are_those_of_a_plain_loop():
    rng = np.random.default_rng(0)
    family = rng.integers(25, size=60)
    y, tested, *nuisance = rng.normal(size=(5, 60))
    design = np.column_stack([tested, np.ones(60), *nuisance])
    weights = np.linalg.pinv(design)[0]
    maker = np.eye(60) - design @ np.linalg.pinv(design)
    parts = []
    for own in (family == one for one in set(family)):
        root = linalg.sqrtm(np.linalg.inv(maker[np.ix_(own, own)]))
        parts.append(weights[own] @ root @ maker[own])
    parts = np.array(parts)
    spread = parts @ parts.T
    found = slope_test(y[:, None], Design(tested, np.column_stack(nuisance), family)).iloc[0]
    assert found["t"] == pytest.approx(weights @ y / np.linalg.norm(parts @ y))
    assert found["freedom"] == pytest.approx(np.trace(spread) ** 2 / (spread**2).sum())


@pytest.mark.parametrize(
    ("few", "noise", "family_size"), [(6, 3, 1), (15, 0.3, 1), (18, 2, 3), (30, 1, 2)]
)
def test_every_test_holds_its_level_with_unequal_noise_covariates_and_families(
    few, noise, family_size
):
    rng = np.random.default_rng(0)
    group = few > PEOPLE
    family = PEOPLE // family_size
    found = []
    for seed in range(150):
        X = rng.normal(size=(60, 66)) + rng.normal(size=(60, 66))[family]
        X[group] *= noise
        design = Design(group, rng.normal(size=(60, 4)) + 0.5 * group[:, None], family)
        tests = slope_test(X + design.nuisance[:, :1], design)
        flipped = flip_tests(
            X + design.nuisance[:, :1], design, draw_signs(60, 39, seed), ENDS, 0.05
        )
        passed = tests["p_value"].to_numpy() < 0.05
        sets = components(tests["t"].to_numpy(), passed, ENDS, flipped.null_sizes)
        any_set = any(one.p_value <= 0.05 for one in sets)
        found.append((passed.mean(), overall_p_values([flipped])[0] <= 0.05, any_set))
    edges, overall, any_set = np.mean(found, axis=0)
    assert edges == pytest.approx(0.05, abs=0.012)
    assert max(overall, any_set) < 0.09


def test_edge_tests_hold_their_false_discovery_rate():
    rng = np.random.default_rng(0)
    group = PEOPLE % 3 == 0
    shares = []
    for _ in range(100):
        z = (rng.normal(size=(60, 66)) + 0.5 * rng.normal(size=(60, 1))) * (1 + group[:, None] / 2)
        z[:, :10] += 1.7 * group[:, None]
        found = (
            q_values(slope_test(z, Design(group, NOTHING, PEOPLE))["p_value"].to_numpy()) <= 0.05
        )
        shares.append((found[10:].sum() / max(found.sum(), 1), found[:10].mean()))
    false_share, power = np.mean(shares, axis=0)
    assert false_share < 0.07
    assert power > 0.7


def test_the_excess_is_unbiased_whoever_is_noisier():
    rng = np.random.default_rng(0)
    group = PEOPLE < 10
    nuisance = rng.normal(size=(60, 8)) + group[:, None]
    X = rng.normal(size=(60, 19900)) * np.where(group, 3, 1)[:, None]
    flipped = flip_tests(
        X, Design(group, nuisance, PEOPLE), draw_signs(60, 99, 0), edge_ends(200), 0.01
    )
    assert abs(flipped.excess) < 3 * flipped.null_excess.std() < 0.002


def test_a_group_of_one_family_cannot_be_tested():
    X = np.random.default_rng(0).normal(size=(60, 3))
    design = Design(PEOPLE < 4, NOTHING, np.maximum(PEOPLE, 3))
    assert slope_test(X, design)["t"].isna().all()


def test_the_network_statistic_finds_the_component_that_a_plain_search_does():
    X = np.random.default_rng(0).normal(size=(60, 66))
    group = PEOPLE % 2 == 1
    X[np.ix_(group, ENDS[1] < 5)] += 1.2
    flipped = flip_tests(X, Design(group, NOTHING, PEOPLE), draw_signs(60, 199, 0), ENDS, 0.01)
    tests = stats.ttest_ind(X[group], X[~group])
    passed = tests.pvalue < 0.01
    largest = components(tests.statistic, passed, ENDS, flipped.null_sizes)[0]
    stronger = passed & (tests.statistic > 0)
    labels = connected_components(to_matrices(stronger * 1.0))[1]
    expected = np.flatnonzero(stronger & (labels[ENDS[0]] == labels[0]))
    assert largest.edges.tolist() == expected.tolist()
    assert (largest.sign, largest.p_value) == (1, 1 / 200)
    assert overall_p_values([flipped])[0] == 1 / 200
