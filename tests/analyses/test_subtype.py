import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import mindprint
from mindprint.report.pages.subtype import page
from mindprint.stats import axes, clusters
from tests.cohorts import from_edges

QUICK = {"permutations": 19, "max_k": 4}


@pytest.mark.parametrize("how", [{}, {"features": "vae"}, {"method": "kmeans"}], ids=str)
def test_three_planted_subtypes_come_back_as_three(how):
    rng = np.random.default_rng(0)
    kind = np.arange(200) % 4
    z = 0.1 * rng.normal(size=(200, 66)) + 0.06 * rng.normal(size=(4, 66))[kind]
    columns = {"symptom": kind + rng.normal(size=200), "noise": rng.normal(size=200)}
    cohort = from_edges(z, kind=kind, **columns)
    result = mindprint.subtype(cohort, controls="kind == 3", traits=list(columns), **QUICK, **how)
    assert result.answer("subtypes_exist") == "yes"
    assert adjusted_rand_score(kind[kind < 3], result.subtypes["subtype"]) > 0.9
    assert (result.subtype_traits["q_value"] < 0.05).tolist() == [True, False]
    assert result.cluster_evidence.query("chosen")["stability"].iloc[0] > 0.9


def test_subtypes_are_found_beside_a_gradient_in_the_global_signal_that_blinds_k_means():
    rng = np.random.default_rng(0)
    kind = np.arange(150) % 3
    series = rng.normal(size=(150, 200, 16))
    series += rng.gamma(8, 0.1, (150, 1, 1)) * rng.normal(size=(150, 200, 1))
    members = np.arange(16) // 5 == kind[:, None, None]
    series += 0.9 * members * rng.normal(size=(150, 200, 1))
    cohort = mindprint.Cohort.from_arrays(series)
    result = mindprint.subtype(cohort, **QUICK)
    assert adjusted_rand_score(kind, result.subtypes["subtype"]) > 0.95
    assert page(result).headline == "These 150 people fall into 3 subtypes."
    assert mindprint.subtype(cohort, method="kmeans", **QUICK).answer("subtypes_exist") == "no"


def test_subtypes_are_found_across_larger_site_effects_and_despite_outliers():
    rng = np.random.default_rng(0)
    kind = np.arange(120) % 2
    site = np.arange(120) % 3
    z = 0.05 * rng.normal(size=(120, 66)) + 0.04 * rng.normal(size=(2, 66))[kind]
    z += 0.2 * rng.normal(size=(3, 66))[site]
    z[:4] += 0.5 * rng.normal(size=(4, 66))
    result = mindprint.subtype(from_edges(z, site=site), **QUICK)
    assert adjusted_rand_score(kind[4:], result.subtypes["subtype"][4:]) > 0.95


@pytest.mark.parametrize("method", ["auto", "kmeans"])
@pytest.mark.parametrize("shape", ["normal", "uniform", "exponential", "laplace"])
def test_one_graded_population_comes_back_as_one(shape, method):
    rng = np.random.default_rng(0)
    z = 0.1 * rng.normal(size=(240, 66)) + 0.2 * getattr(rng, shape)(size=(240, 1))
    forced = mindprint.subtype(from_edges(z), k=3, method=method, **QUICK)
    assert forced.subtypes["subtype"].nunique() == 3
    assert forced.answer("subtypes_exist") == "no"
    assert forced.verdicts["p_value"].iloc[0] > 0.05


KIND = np.arange(120) % 2
JITTER = np.random.default_rng(1).random(120)


@pytest.mark.parametrize("method", ["auto", "kmeans"])
@pytest.mark.parametrize(
    ("columns", "settings"),
    [
        ({"site": KIND}, {}),
        ({"place": KIND}, {"site": "place"}),
        ({"place": np.array(["A", "B"])[KIND]}, {"covariates": "place"}),
        ({"sex": np.array(["F", "M"])[KIND]}, {}),
        ({"age": np.where(JITTER < 0.2, np.nan, 10 + 20 * KIND + 4 * JITTER)}, {}),
        ({"mean_fd": 0.1 + 0.2 * (KIND + JITTER)}, {}),
    ],
)
def test_groups_that_the_table_explains_are_not_subtypes(columns, settings, method):
    rng = np.random.default_rng(0)
    z = 0.1 * rng.normal(size=(120, 66)) + 0.1 * rng.normal(size=(2, 66))[KIND]
    result = mindprint.subtype(from_edges(z, **columns), method=method, **QUICK, **settings)
    assert result.answer("subtypes_exist") == "no"
    assert set(result.subtypes["subtype"]) == {1}


def test_sites_that_only_the_scans_lengths_tell_are_not_subtypes_unless_that_is_switched_off():
    rng = np.random.default_rng(0)
    mixing = np.eye(8) + 0.3 * rng.normal(size=(2, 8, 8))
    scans = [rng.normal(size=(120 + 30 * site, 8)) @ mixing[site] for site in KIND]
    cohort = mindprint.Cohort.from_arrays(scans)
    assert mindprint.subtype(cohort, **QUICK).answer("subtypes_exist") == "no"
    assert mindprint.subtype(cohort, site="none", **QUICK).answer("subtypes_exist") == "yes"


def test_people_without_a_diagnosis_are_not_patients():
    group = np.repeat([None, "control", "patient"], [10, 10, 40])
    cohort = from_edges(0.1 * np.random.default_rng(0).normal(size=(60, 15)), group=group)
    result = mindprint.subtype(cohort, controls="group == 'control'", **QUICK)
    assert len(result.subtypes) == 40


def test_abides_controls_have_no_subtypes(real_data):
    cohort = mindprint.load(real_data / "abide/ho", real_data / "abide/participants.tsv")
    result = mindprint.subtype(
        cohort, where="diagnosis == 'control'", regions="tom-dmn-16", **QUICK
    )
    assert result.answer("subtypes_exist") == "no"


@pytest.mark.parametrize(
    ("name", "settings"), [("subtype", QUICK), ("compare", {"by": "group", "permutations": 600})]
)
def test_workers_do_not_change_the_results(name, settings):
    cohort = mindprint.simulate_cohort(40, 12)
    results = []
    for jobs in (1, 2):
        clusters._clouds.cache_clear()
        results.append(getattr(mindprint, name)(cohort, jobs=jobs, **settings))
    for table, alone in results[0].tables.items():
        pd.testing.assert_frame_equal(alone, results[1].tables[table])


def test_identical_scans_are_refused():
    with pytest.raises(mindprint.InputError, match="does not vary"):
        axes.principal_coordinates(np.ones((20, 15)), np.ones(20, dtype=bool))
