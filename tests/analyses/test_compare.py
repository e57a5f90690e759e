import numpy as np
import pandas as pd
import pytest
from scipy import stats

import mindprint
from mindprint import InputError
from mindprint.report.pages.compare import page
from tests.cohorts import edges_of, from_edges, planted, small, with_columns


def test_compare_finds_the_planted_edges_once_age_is_accounted_for():
    cohort = small(200, age_gap=12)
    plain, adjusted = (
        mindprint.compare(cohort, by="group", site="site", fdr=0.01, permutations=99, **more)
        for more in ({"covariates": "none"}, {"age_bands": "20-30"})
    )
    assert edges_of(plain.edge_tests.query("direction == 'hyper'")) > planted(cohort)
    assert edges_of(
        adjusted.edge_tests.query("direction == 'hyper' and subset == 'all'")
    ) == planted(cohort)
    assert adjusted.answer("groups_differ") == "yes"
    in_band = cohort.matching("20 <= age < 31").sum()
    assert (
        adjusted.group_tests.query("subset == 'ages 20-30'")[["n_a", "n_b"]].sum(axis=None)
        == in_band
    )
    assert len(adjusted.network_tests.query("subset == 'all'")) == 10


def test_isfc_tests_stay_valid_where_naive_ones_on_leave_one_out_values_do_not():
    rng = np.random.default_rng(0)
    series = rng.normal(size=(60, 80, 30))
    series[:, :, :10] += rng.normal(size=(80, 10))
    cohort = with_columns(mindprint.Cohort.from_arrays(series), group=np.arange(60) % 2)
    result = mindprint.compare(cohort, by="group", features="isfc", permutations=99)
    means = result.group_means.astype({"region_a": int, "region_b": int})
    null = means.query("region_b > 10")
    assert (null["p_value"] < 0.05).mean() < 0.07
    assert means.query("region_a == region_b <= 10")["significant"].all()
    assert (result.edge_tests["p_value"] < 0.05).mean() < 0.09
    values = mindprint.ISFC(30).fit_transform(series.reshape(60, -1))[
        :, null.index[null.index < 465]
    ]
    assert (np.abs(values.mean(axis=0)) > 2 * values.std(axis=0) / np.sqrt(60)).mean() > 0.2


def test_compare_per_event_and_with_three_groups():
    cohort, events = mindprint.simulate_film(24, 12, n_events=4)
    result = mindprint.compare(
        with_columns(cohort, third=np.arange(24) % 3), events, by="third", permutations=19
    )
    assert result.group_tests.groupby("subset").size().tolist() == [3] * 5


def test_groups_confounded_with_site_are_refused():
    cohort = small(40)
    with pytest.raises(InputError, match="cannot be told"):
        mindprint.compare(
            with_columns(cohort, site=cohort.column("group")), by="group", site="site"
        )


def test_a_small_group_with_shorter_scans_does_not_differ():
    table = pd.DataFrame({"dx": np.repeat(["control", "patient"], [45, 15])})
    p_values = []
    for rng in np.random.default_rng(0).spawn(3):
        scans = [rng.normal(size=(200 if person < 45 else 60, 30)) for person in range(60)]
        result = mindprint.compare(mindprint.Cohort.from_arrays(scans, table), by="dx")
        p_values.append([result.verdicts["p_value"][0], result.components["p_value"].min()])
        assert (result.edge_tests["p_value"] < 0.05).mean() < 0.08
    assert np.median(p_values, axis=0).min() > 0.1


@pytest.mark.parametrize(
    ("column", "settings"),
    [("scanner", {}), ("scanner", {"covariates": "scanner"}), ("place", {"covariates": "place"})],
)
def test_numbers_that_code_scanners_are_categories(column, settings):
    rng = np.random.default_rng(0)
    scanner = np.arange(120) % 3
    group = rng.random(120) < np.where(scanner == 1, 0.8, 0.2)
    z = 0.1 * rng.normal(size=(120, 66)) + 0.1 * rng.normal(size=(3, 66))[scanner]
    cohort = from_edges(z, group=1 * group, **{column: scanner + 1})
    assert mindprint.compare(cohort, by="group", **settings).answer("groups_differ") == "no"
    blind = mindprint.compare(cohort, by="group", site="none", covariates="none")
    assert blind.answer("groups_differ") == "yes"


@pytest.mark.parametrize("unknown", [0, 0.3])
def test_a_curved_effect_of_age_is_allowed_for_even_where_age_is_unknown(unknown):
    rng = np.random.default_rng(0)
    age = rng.uniform(-1.7, 1.7, 300)
    group = rng.logistic(size=300) < 2 * (age**2 - 1)
    z = 0.1 * rng.normal(size=(300, 66)) + 0.06 * np.outer(age**2, rng.normal(size=66))
    recorded = np.where(rng.random(300) < unknown, np.nan, 40 + 10 * age)
    result = mindprint.compare(from_edges(z, group=1 * group, age=recorded), by="group")
    assert result.answer("groups_differ") == "no"
    assert len(result.cohort) == 300


def test_a_quantity_gives_each_edges_slope_and_keeps_everyone():
    rng = np.random.default_rng(0)
    age = rng.gamma(4, 3, 80).round(1)
    z = 0.1 * rng.normal(size=(80, 66))
    z[:, :8] += 0.02 * age[:, None]
    result = mindprint.compare(from_edges(z, age=age), by="age")
    tests = result.edge_tests
    assert (len(result.cohort), result.answer("groups_differ")) == (80, "yes")
    np.testing.assert_allclose(tests["difference"], np.polyfit(age, z, 1)[0], atol=1e-6)
    np.testing.assert_allclose(tests["r"], np.corrcoef(age, z.T)[0, 1:], atol=1e-5)
    assert (tests["direction"][:8] == "hyper").all()
    assert page(result).headline.startswith("Connectivity changes with age.")


@pytest.mark.parametrize(
    ("name", "values", "settings", "groups"),
    [
        ("arm_size", [0, 50, 100], {"classes": True}, 3),
        ("third", [1, 2, 3], {}, 3),
        ("third", [1, 2, 3], {"classes": False}, 1),
        ("diagnosis", range(6), {}, 6),
        ("age", [7, 8, 9], {}, 1),
        ("rating", range(10), {}, 1),
    ],
)
def test_few_numbers_are_groups_unless_they_are_amounts(name, values, settings, groups):
    cohort = with_columns(small(60), **{name: np.resize(list(values), 60)})
    result = mindprint.compare(cohort, by=name, permutations=0, **settings)
    assert (len(result.cohort), result.group_means["group"].nunique()) == (60, groups)


def test_a_column_of_mostly_unique_words_is_refused():
    words = ["a"] * 3 + ["b"] * 3 + [f"note {person}" for person in range(24)]
    with pytest.raises(InputError, match="26 groups"):
        mindprint.compare(with_columns(small(30), note=words), by="note")


def test_the_patients_are_the_positive_group_and_the_page_says_so():
    cohort = with_columns(small(30), dx=np.resize(["ASD", "TC"], 30))
    result = mindprint.compare(cohort, by="dx", permutations=0)
    assert set(result.edge_tests["group_a"]) == {"ASD"}
    assert "The positive group is ASD" in page(result).summary()


def test_one_of_many_groups_can_pass_the_correction_for_all_pairs():
    rng = np.random.default_rng(0)
    group = np.arange(240) % 8
    z = 0.1 * rng.normal(size=(240, 15)) + 0.2 * (group == 0)[:, None]
    result = mindprint.compare(from_edges(z, group=group), by="group", permutations=99)
    assert result.verdicts["p_value"].iloc[0] == 0.01


def test_age_in_partly_cloudy_keeps_everyone(real_data):
    cohort = mindprint.load(real_data / "pixar/basc064", real_data / "pixar/participants.tsv")
    result = mindprint.compare(cohort, by="Age", permutations=99)
    assert (len(result.cohort), result.answer("groups_differ")) == (155, "yes")


def film(rng, gains):
    """Six regions in two networks; only the first follows the film, by each person's gain."""
    series = rng.normal(size=(len(gains), 100, 6))
    series[:, :, :3] += gains[:, None, None] * rng.normal(size=(100, 1))
    labels = tuple("abcdef")
    return series, mindprint.Regions(labels, labels, networks=("film",) * 3 + ("idle",) * 3)


def test_isc_with_a_named_group_is_a_plain_correlation_and_follows_age():
    rng = np.random.default_rng(0)
    age = np.concatenate([rng.uniform(3, 12, 40), np.full(10, 25)])
    series, regions = film(rng, age / 12)
    cohort = mindprint.Cohort.from_arrays(series, pd.DataFrame({"age": age}), regions=regions)
    result = mindprint.compare(cohort, by="age", features="isc", isfc_group="age > 18")
    standard = stats.zscore(series, axis=1)
    found = result.isc.pivot_table("isc", "participant_id", "name").loc[cohort.ids[:40]]
    for name, own in (("b", standard[:, :, 1]), ("film", standard[:, :, :3].mean(axis=2))):
        expected = np.corrcoef(own[40:].mean(axis=0), own[:40])[0, 1:]
        np.testing.assert_allclose(found[name], expected, atol=1e-5)
    assert result.network_tests["direction"].tolist() == ["hyper", "none"]
    assert (len(result.cohort), result.answer("groups_differ")) == (40, "yes")
    assert "Inter-subject correlation" in [part.title for part in page(result).sections]


def test_tests_of_leave_one_out_isc_hold_their_level():
    series = np.random.default_rng(0).normal(size=(40, 60, 200))
    cohort = with_columns(mindprint.Cohort.from_arrays(series), group=np.arange(40) % 4 == 0)
    result = mindprint.compare(cohort, by="group", features="isc", permutations=0)
    assert (result.group_means["p_value"] < 0.05).mean() < 0.07
    assert (result.edge_tests["p_value"] < 0.05).mean() < 0.08
    values = result.isc.query("level == 'region'")["isc"].to_numpy().reshape(40, 200)
    assert (stats.ttest_1samp(values, 0).pvalue < 0.05).mean() > 0.12


def test_predict_takes_isc_as_a_feature_and_applies_it():
    rng = np.random.default_rng(0)
    age = rng.uniform(3, 12, 50)
    series, regions = film(rng, age / 12)
    cohort = mindprint.Cohort.from_arrays(series, pd.DataFrame({"age": age}), regions=regions)
    result = mindprint.predict(
        cohort, target="age", features="isc", cv="kfold:3", permutations=39, where="age < 11"
    )
    assert result.answer("above_chance") == "yes"
    applied = mindprint.apply(result.model, cohort, where="age >= 11")
    assert applied.predictions["prediction"].mean() > 9
