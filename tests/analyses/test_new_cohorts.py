"""`apply` on a cohort with other labels, other groups or another scanner."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.stats import t

import mindprint
from benchmarks.calibration.targets import ageing, cohort_of
from mindprint import InputError
from mindprint.evaluate.differences import between
from tests.cohorts import QUICK, score, with_columns

AGE_MODEL = mindprint.predict(ageing(0, 300), target="age", cv="kfold:3", **QUICK).model


def diagnosed(seed, levels, scanner=0.0, people=150):
    """Each label's brains lie at its level, on the axis along which autism lies at 1."""
    rng = np.random.default_rng(seed)
    labels = np.resize(list(levels), people)
    edges = rng.normal(0, 0.1, (people, 45))
    edges[:, :10] += 0.08 * (pd.Series(labels).map(levels).to_numpy()[:, None] + scanner)
    table = pd.DataFrame({"diagnosis": labels, "order": np.arange(people)})
    return cohort_of(table.set_axis([f"{seed}-{k}" for k in range(people)]), edges)


KNOWN = {"control": 0, "autism": 1}
MODEL = mindprint.predict(diagnosed(0, KNOWN), target="diagnosis", cv="kfold:3", **QUICK).model


def test_labels_that_match_no_class_are_offered_a_relabelling(tmp_path):
    new = diagnosed(1, {"TD": 0, "ASD": 1})
    html = mindprint.save(mindprint.apply(MODEL, new, **QUICK), tmp_path).read_text()
    assert "--relabel LABEL=CLASS" in html
    for relabel in ("asd=autism,TD=control", {"ASD": "autism", "TD": "Control"}):
        assert score(mindprint.apply(MODEL, new, relabel=relabel, **QUICK), "auc") > 0.9


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"relabel": "autism"}, "LABEL=CLASS"),
        ({"relabel": "autism=ill"}, "no class of the model 'ill'"),
        ({"relabel": "ASD=autism"}, "no diagnosis label 'ASD'"),
        ({"relabel": "autism=autism,autism=control"}, "both"),
        ({"target": "diagnosis,order"}, "one column"),
        ({"adapt": "order < 0"}, "sets aside 0 of"),
        ({"adapt": "order >= 0"}, "sets aside 150 of"),
    ],
)
def test_mistaken_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        mindprint.apply(MODEL, diagnosed(1, KNOWN), **settings, **QUICK)


def test_a_group_that_the_model_never_saw_is_placed_against_its_classes(tmp_path):
    result = mindprint.apply(MODEL, diagnosed(1, KNOWN | {"ADHD": 0}), **QUICK)
    rows = result.score_differences.set_index("versus")
    assert rows.loc["autism", "ci_high"] < -0.3
    assert rows.loc["control", "ci_low"] < 0 < rows.loc["control", "ci_high"]
    assert result.predictions["scored"].sum() == 100
    assert "which the model never saw" in mindprint.save(result, tmp_path).read_text()


def test_an_unseen_group_needs_only_controls_beside_it_but_not_a_site_of_its_own():
    new = diagnosed(1, {"control": 0, "ADHD": 0.6})
    assert mindprint.apply(MODEL, new, **QUICK).answer("unseen_differ") == "yes"
    apart = with_columns(new, site=new.column("diagnosis"))
    assert mindprint.apply(MODEL, apart, **QUICK).answer("unseen_differ") == "untested"


def test_the_gap_does_not_follow_age_and_finds_brains_that_are_older(tmp_path):
    result = mindprint.apply(AGE_MODEL, ageing(1, 600), by="group", **QUICK)
    r = result.predictions[["truth", "gap", "uncorrected_gap"]].corr()["truth"]
    assert abs(r["gap"]) < 0.1 < 0.4 < -r["uncorrected_gap"]
    assert result.answer("groups_differ") == "no"
    older = mindprint.apply(AGE_MODEL, ageing(1, 300, 10), by="group", covariates="age", **QUICK)
    row = older.score_differences.iloc[0]
    assert (row["group"], older.answer("groups_differ")) == ("patient", "yes")
    assert row["ci_low"] < 10 * AGE_MODEL.typical[1, 0] < row["ci_high"]
    assert set(older.group_scores["group"]) == {"patient", "control"}
    assert "Does the gap differ by group?" in mindprint.save(older, tmp_path).read_text()


def test_a_model_without_a_record_of_its_scores_gives_the_same_test_but_cannot_adapt():
    old = replace(AGE_MODEL, typical=None)
    new = ageing(1, 100, 10)
    ours, theirs = (mindprint.apply(one, new, by="group", **QUICK) for one in (old, AGE_MODEL))
    assert "gap" not in ours.predictions
    np.testing.assert_allclose(*(one.score_differences["p_value"] for one in (ours, theirs)))
    with pytest.raises(InputError, match="Train it again"):
        mindprint.apply(old, new, adapt="age < 30")


def test_people_who_were_trained_on_have_no_gap():
    result = mindprint.apply(AGE_MODEL, ageing(0, 300), by="group", **QUICK)
    assert result.predictions["gap"].isna().all()
    assert result.answer("groups_differ") == "untested"


def test_a_gap_can_be_set_against_an_amount():
    new = ageing(1, 200, 10)
    dose = (new.column("group") == "patient") + np.random.default_rng(0).uniform(0, 0.1, 200)
    result = mindprint.apply(AGE_MODEL, with_columns(new, dose=dose), by="dose", **QUICK)
    assert result.score_differences["ci_low"].item() > 0


def test_the_difference_and_its_error_are_those_of_statsmodels():
    rng = np.random.default_rng(0)
    sex = pd.Series(rng.choice(["f", "m"], 60), name="sex")
    labels = pd.Series(rng.choice(["a", "b"], 60, p=[0.3, 0.7]), name="group")
    y = pd.Series(rng.normal(size=60) * (1 + (labels == "a")), name="gap")
    found = between(y, labels, ("a", "b"), sex.to_frame(), np.arange(60))
    design = sm.add_constant(np.column_stack([labels == "a", sex == "f"]).astype(float))
    fit = sm.OLS(y.to_numpy(), design).fit(cov_type="HC3")
    test = fit.t_test([0, 1, 0], use_t=True)
    assert found.difference == pytest.approx(fit.params[1])
    assert found.p_value == pytest.approx(2 * t.sf(abs(test.tvalue.item()), found.n - 1), rel=1e-5)


def test_adapting_from_controls_alone_restores_accuracy_at_a_new_scanner():
    new = diagnosed(1, KNOWN, scanner=1.5, people=200)
    new = with_columns(new, family=np.arange(200) // 2)
    aside = "order < 40 and diagnosis == 'control'"
    result = mindprint.apply(MODEL, new, adapt=aside, **QUICK)
    assert score(mindprint.apply(MODEL, new, **QUICK)) < 0.6 < 0.8 < score(result)
    assert result.predictions["scored"].tolist() == [False] * 40 + [True] * 160
    assert result.scored[0].held.rows.min() == 40


def test_each_site_is_adapted_by_its_own_people_and_a_small_one_is_not():
    new = ageing(1, 200)
    site = np.repeat(["a", "b", "c"], [90, 90, 20])
    age = new.column("age") - 15 * (site != "a")
    new = with_columns(
        new, site=site, age=age, aside=1 * (np.arange(200) % 90 < 30) * (site != "c")
    )
    result = mindprint.apply(AGE_MODEL, new, adapt="aside == 1", **QUICK)
    gaps = result.predictions.groupby("site")["gap"].mean()
    assert gaps[["a", "b"]].abs().max() < 3 < 7 < gaps["c"]
    assert result.ledger.query("code == 'site_not_adapted'")["reason"].str.contains("site c").all()


def test_adapting_without_true_values_assumes_the_training_mix_and_says_so():
    new = diagnosed(1, KNOWN, scanner=1.5)
    blind = replace(new, participants=new.participants[["order"]])
    result = mindprint.apply(MODEL, blind, adapt="order < 50", **QUICK)
    assert (result.predictions["prediction"] == new.column("diagnosis").to_numpy()).mean() > 0.8
    assert result.cohort.ledger.has("adapted_without_truth")
