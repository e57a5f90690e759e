import numpy as np
import pandas as pd
import pytest

import mindprint
from tests.cohorts import from_edges


def test_contrast_puts_the_patients_factor_in_the_specific_space_and_site_in_the_shared():
    rng, group, site = np.random.default_rng(0), np.arange(300) % 2, np.arange(300) // 2 % 3
    factor = rng.normal(size=300)
    z = 0.05 * rng.normal(size=(300, 66)) + 0.12 * rng.normal(size=(3, 66))[site]
    z += 0.07 * rng.normal(size=(300, 3)) @ rng.normal(size=(3, 66)) + 0.07 * np.outer(
        group * factor, rng.normal(size=66)
    )
    cohort = from_edges(z, group=group, site=site, factor=np.where(group, factor, np.nan))
    result = mindprint.contrast(
        cohort, target="group", positive=1, site="site", folds=2, permutations=99
    )
    tau = result.rsa.pivot_table("tau", "trait", "space")
    assert tau.loc["factor", "specific"] > tau.loc["factor", ["plain", "shared"]].max() + 0.05
    assert tau.loc["site", "shared"] > tau.loc["site", "specific"] + 0.1
    assert result.rsa.query("trait == 'factor' and space == 'specific'")["q_value"].iloc[0] < 0.05
    assert len(result.latents) == 300


def test_a_site_that_carries_the_label_is_found_and_earns_nothing():
    rng = np.random.default_rng(0)
    site = np.arange(60) % 2
    group = np.where(rng.random(60) < np.where(site, 0.85, 0.15), "patient", "control")
    z = 0.05 * rng.normal(size=(60, 15)) + 0.3 * rng.normal(size=(2, 15))[site]
    result = mindprint.contrast(
        from_edges(z, dx=group, scanner=site + 1), target="dx", positive="patient", folds=2
    )
    assert result.roles.site == "scanner"
    answers = result.verdicts[["answer", "metric"]].to_numpy().tolist()
    assert answers == [["no", "auc_within_site"]] * 2


@pytest.mark.parametrize(("of_age", "adds"), [(1, "no"), (0, "yes")])
def test_latents_that_only_show_age_add_nothing_to_it(of_age, adds):
    rng = np.random.default_rng(0)
    y = np.arange(80) % 2
    age = rng.normal(size=80) + 2 * y
    driver = age if of_age else 4 * y
    z = 0.05 * rng.normal(size=(80, 15)) + 0.1 * driver[:, None] * rng.normal(size=15)
    result = mindprint.contrast(
        from_edges(z, dx=y, age=age), target="dx", positive="1", folds=2, permutations=99
    )
    assert list(result.verdicts["answer"]) == ["yes", adds]


@pytest.mark.parametrize(("mirrored", "expected"), [("dx", "yes"), ("age", "no")])
def test_contrast_goes_beyond_age_only_if_the_brain_follows_the_diagnosis(mirrored, expected):
    rng = np.random.default_rng(0)
    is_patient = np.arange(80) % 2
    age = 30 + 8 * is_patient + rng.normal(0, 5, 80)
    coupling = is_patient if mirrored == "dx" else (age - 30) / 8
    series = rng.normal(size=(80, 120, 8))
    series[:, :, 1::2] += 0.3 * coupling[:, None, None] * series[:, :, ::2]
    table = pd.DataFrame({"dx": np.where(is_patient, "patient", "control"), "age": age})
    cohort = mindprint.Cohort.from_arrays(series, table)
    result = mindprint.contrast(cohort, target="dx", positive="patient")
    assert result.answer("above_chance") == "yes"
    assert result.answer("beyond_covariates") == expected


def test_a_large_group_is_related_to_its_traits_by_a_random_part(monkeypatch):
    monkeypatch.setattr("mindprint.analyses.contrast.MOST_RELATED", 12)
    cohort = mindprint.simulate_cohort(40, 12)
    result = mindprint.contrast(cohort, target="group", positive="patient", folds=2, permutations=9)
    assert set(result.rsa["n"]) == {12}
    assert result.cohort.ledger.has("some_related")
    assert len(result.latents) == 40
