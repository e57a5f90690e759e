"""With no optional flag, ordinary cohorts get the right verdict, and the first screen says why."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, r2_score, roc_auc_score

import mindprint
from mindprint.analyses.registry import ANALYSES
from mindprint.cohort.roles import Roles
from mindprint.datasets.simulate import AGE_EDGES
from mindprint.samples.people import measure_people
from mindprint.samples.samples import SampleInfo, Samples
from tests.cohorts import edges_of, main_predictions, planted, score, small, with_columns

QUICK = {"explain": "none", "permutations": 99}
LABELS = np.array(["TC", "ASD"])


def cohort_of(drivers, seed=0, volumes=120, **columns):
    """Each column of `drivers` strengthens its own connections."""
    rng = np.random.default_rng(seed)
    drivers = np.column_stack(drivers).astype(float)
    series = rng.normal(size=(len(drivers), volumes, 12))
    for number, driver in enumerate(drivers.T):
        own = slice(6 * number, 6 * number + 6)
        series[..., own][..., 1::2] += driver[:, None, None] * series[..., own][..., ::2]
    return mindprint.Cohort.from_arrays(series, pd.DataFrame(columns))


def first_screen(result):
    return ANALYSES[result.analysis].page(result).summary()


def verdict(result, question="above_chance"):
    return result.verdicts.set_index("question").loc[question]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_a_site_that_nobody_named_earns_nothing(rng):
    site = np.repeat([1, 2], 50)
    y = 1 * (rng.random(100) < np.where(site == 1, 0.2, 0.8))
    result = mindprint.predict(
        cohort_of([0.3 * site], Centre=site, dx=LABELS[y]), target="dx", **QUICK
    )
    assert list(result.verdicts["answer"]) == ["no", "no"]
    assert score(result, "auc") > 0.7
    assert "recognising the Centre would do as well" in first_screen(result)
    assert "The positive class is ASD. Sites: the 2 values of Centre." in first_screen(result)


def test_a_site_that_is_the_diagnosis_leaves_the_question_untested():
    y = np.repeat([0, 1], 20)
    result = mindprint.predict(cohort_of([0.3 * y], site=y, dx=LABELS[y]), target="dx", **QUICK)
    assert list(result.verdicts["answer"]) == ["untested", "untested"]
    assert "cannot be told" in first_screen(result)


def test_the_verdict_is_about_the_score_within_site_and_every_score_can_be_recomputed(rng):
    site = np.repeat([0, 1], 80)
    y = 1 * (rng.random(160) < np.where(site, 0.8, 0.2))
    cohort = cohort_of([0.3 * site, 0.08 * y], site=site, dx=LABELS[y], age=rng.normal(size=160))
    result = mindprint.predict(cohort, target="dx", **QUICK)
    for model, rows in result.predictions.groupby("model"):
        assert sorted(rows["participant_id"]) == sorted(cohort.ids)
        rows = rows.assign(y=rows["truth"] == "ASD")
        sites = [own for _, own in rows.groupby("site")]
        within = np.average(
            [roc_auc_score(own["y"], own["score"]) for own in sites],
            weights=[own["y"].var(ddof=0) * len(own) for own in sites],
        )
        assert score(result, "auc_within_site", model=model) == pytest.approx(within)
        pooled = roc_auc_score(rows["y"], rows["score"])
        assert score(result, "auc", model=model) == pytest.approx(pooled)
        accuracy = accuracy_score(rows["truth"], rows["prediction"])
        assert score(result, model=model) == pytest.approx(accuracy)
    assert verdict(result)["answer"] == "yes"
    assert verdict(result)["effect"] == pytest.approx(score(result, "auc_within_site") - 0.5)
    assert score(result, "auc") > score(result, "auc_within_site") + 0.05


@pytest.mark.parametrize(
    ("column", "metric"), [("site", "r_within_site"), ("wave", "r_within_fold")]
)
def test_held_out_groups_whose_means_differ_do_not_hide_an_effect(rng, column, metric):
    group = np.repeat(np.arange(3), 40)
    trait = rng.normal(size=120)
    cohort = cohort_of([0.15 * trait], y=trait + 3 * group, **{column: group})
    result = mindprint.predict(cohort, target="y", hold_out=column, **QUICK)
    assert (verdict(result)["answer"], verdict(result)["metric"]) == ("yes", metric)
    assert verdict(result)["effect"] > 0.4 > 0 > score(result, "r")


def test_families_at_many_sites_leave_shuffles_their_freedom(rng):
    family = np.repeat(np.arange(48), rng.integers(1, 5, 48))
    y = rng.integers(2, size=48)[family]
    cohort = cohort_of([0.12 * y], dx=LABELS[y], family=family, site=(np.arange(48) % 8)[family])
    result = mindprint.predict(cohort, target="dx", **QUICK)
    assert verdict(result)["p_value"] == 0.01
    assert (main_predictions(result)["fold"][cohort.ids].groupby(family).nunique() == 1).all()


def test_a_code_for_a_missing_target_does_not_hide_an_effect(rng):
    trait = rng.normal(size=60)
    iq = np.where(np.arange(60) < 3, 999, (100 + 15 * trait).round())
    result = mindprint.predict(cohort_of([0.1 * trait], iq=iq), target="iq", **QUICK)
    assert (len(result.cohort), result.answer("above_chance")) == (57, "yes")
    assert "999 is read as a code for a missing value" in " ".join(result.ledger["reason"])


def test_diagnoses_coded_as_numbers_are_classes():
    dx = np.arange(60) % 3 + 1
    result = mindprint.predict(cohort_of([0.3 * (dx == 2)], dx=dx), target="dx", **QUICK)
    assert (verdict(result)["answer"], verdict(result)["metric"]) == ("yes", "auc")


def test_a_small_cohorts_score_hardly_depends_on_the_seed():
    y = np.arange(80) % 2
    cohort = cohort_of([0.07 * y], dx=LABELS[y])

    def spread(**settings):
        quick = {"explain": "none", "permutations": 0}
        results = (
            mindprint.predict(cohort, target="dx", seed=s, **quick, **settings) for s in range(6)
        )
        return np.std([score(result, "auc") for result in results])

    assert spread() < 0.6 * spread(cv="kfold:5")


def test_edges_that_follow_only_a_covariate_do_not_pass():
    cohort = small(180, age_gap=12)
    names = cohort.parcellations[0].regions.names
    of_age = {(names[first], names[second]) for first, second in AGE_EDGES}

    def passing(**settings):
        result = mindprint.predict(
            cohort, target="group", cv="kfold:3", permutations=199, **settings
        )
        return edges_of(result.attributions.dropna().query("p_value <= 0.05"))

    assert passing(covariates="none") >= of_age
    assert passing() == planted(cohort)


@pytest.mark.parametrize("cleaning", [{"adjust": True}, {"adjust": True, "harmonise": "combat"}])
def test_adjusting_writes_no_covariate_into_filled_regions(rng, cleaning):
    y = np.arange(120) % 2
    cohort = cohort_of(
        [0 * y], dx=LABELS[y], age=rng.normal(size=120) + 2 * y, site=np.arange(120) // 60
    )
    cohort = cohort.map_runs(
        lambda i, run: replace(run, values=run.values * (np.arange(12) >= (i % 3 == 0)))
    ).screened()
    model = mindprint.predict(cohort, target="dx", model="tree", **cleaning, **QUICK).model
    only_gaps = cohort.take(np.arange(0, 120, 3))
    info = SampleInfo.of(only_gaps, Roles(site="site", covariates=("age",)))
    cleaned = model.pipeline.cleaned(Samples(*measure_people(only_gaps, model.measures), info))
    assert np.ptp(cleaned[:, :11], axis=0).max() == 0


def test_the_audit_names_a_nuisance_that_explains_the_result_but_not_a_symptom(rng):
    coil = rng.integers(2, size=150)
    y = 1 * (rng.random(150) < np.where(coil, 0.85, 0.15))
    columns = {
        "coil": coil,
        "panss_total": 10 * y + rng.normal(size=150),
        "x": rng.normal(size=150),
    }
    result = mindprint.predict(
        cohort_of([0.3 * coil], dx=LABELS[y], **columns), target="dx", **QUICK
    )
    audit = result.confounds.set_index("column")
    assert result.answer("above_chance") == "yes"
    assert audit["explains"].to_dict() == {"coil": True, "panss_total": True, "x": False}
    assert "could be explained by coil:" in first_screen(result)


def test_the_audit_sees_what_the_scans_show(rng):
    y = np.arange(80) % 2
    series = [rng.normal(size=(30 if own else 200, 12)) for own in y]
    cohort = mindprint.Cohort.from_arrays(series, pd.DataFrame({"dx": LABELS[y]}))
    result = mindprint.predict(cohort, target="dx", model="svm", **QUICK)
    assert "could be explained by scan length" in first_screen(result)


def test_much_motion_in_the_edges_is_on_the_first_screen(rng):
    motion = rng.gamma(2, 0.2, 60)
    series = rng.normal(size=(60, 100, 12)) + motion[:, None, None] * rng.normal(size=(60, 100, 1))
    table = pd.DataFrame({"meanFD": motion, "y": rng.normal(size=60)})
    result = mindprint.predict(mindprint.Cohort.from_arrays(series, table), target="y", **QUICK)
    assert "QC-FC" in first_screen(result)
    assert "QC-FC" not in first_screen(mindprint.predict(small(60), target="age", **QUICK))


def test_with_a_training_group_the_saved_model_is_the_one_that_was_tested():
    cohort = with_columns(small(60), part=np.arange(60) % 2)
    result = mindprint.predict(cohort, target="age", train="part == 0", test="part == 1", **QUICK)
    applied = mindprint.apply(result.model, cohort, where="part == 1", **QUICK)
    np.testing.assert_allclose(
        applied.predictions["score"], main_predictions(result)["score"], rtol=1e-5
    )
    assert score(applied, "r") == pytest.approx(score(result, "r"), abs=1e-5)


@pytest.mark.parametrize(("features", "name"), [((), "ridge"), ("fc", "ridge:features=root")])
def test_the_ridge_beside_another_model_is_the_default_one(features, name):
    cohort = small(40)
    quick = {"target": "age", "cv": "kfold:3", **QUICK}
    beside = mindprint.predict(cohort, model="tree", features=features, **quick)
    assert score(beside, "r", model=name) == pytest.approx(
        score(mindprint.predict(cohort, **quick), "r"), abs=1e-5
    )


@pytest.fixture(scope="module")
def trained():
    return {
        target: mindprint.predict(small(80), target=target, **QUICK).model
        for target in ("group", "severity")
    }


def test_validations_of_a_rare_class_drawn_by_chance_have_even_p_values(trained, rng):
    patients = small(120, seed=1).where("group == 'patient'")
    quick = {"covariates": "none", "site": "none", **QUICK}
    p_values = []
    for _ in range(30):
        labels = np.where(rng.permutation(60) < 5, "patient", "control")
        result = mindprint.apply(trained["group"], with_columns(patients, group=labels), **quick)
        p_values.append(verdict(result)["p_value"])
    assert 0.35 < np.mean(p_values) < 0.65
    assert "permutations" in verdict(result)["test"]


def test_labels_that_match_no_class_are_said_to(trained):
    cohort = with_columns(small(20, seed=1), group=np.arange(20) % 2 + 1)
    result = mindprint.apply(trained["group"], cohort, **QUICK)
    assert result.answer("above_chance") == "untested"
    assert "do not match the model's classes, control and patient" in first_screen(result)


def test_predictions_that_are_far_off_get_no_bare_yes(trained):
    cohort = small(60, seed=1)
    result = mindprint.apply(
        trained["severity"], with_columns(cohort, severity=cohort.column("severity") + 15), **QUICK
    )
    rows = result.predictions
    assert score(result, "r2") == pytest.approx(r2_score(rows["truth"], rows["prediction"]))
    assert (result.answer("above_chance"), result.answer("beats_guessing")) == ("yes", "no")
    assert "not shown to beat guessing" in first_screen(result).splitlines()[0]


@pytest.mark.parametrize(("share", "answer"), [(0.85, "no"), (1, "untested")])
def test_a_saved_model_does_not_beat_guessing_by_recognising_the_site(rng, share, answer):
    site = np.repeat([0, 1], 40)
    trained = mindprint.predict(cohort_of([0.5 * site], dx=LABELS[site]), target="dx", **QUICK)
    y = np.where(rng.random(80) < share, site, 1 - site)
    ids = [f"new{number}" for number in range(80)]
    new = cohort_of([0.5 * site], seed=1, participant_id=ids, site=site, dx=LABELS[y])
    result = mindprint.apply(trained.model, new, **QUICK)
    assert score(result, "accuracy") > 0.75
    assert result.answer("beats_guessing") == answer
    assert "may be recognising the site" in first_screen(result)


def test_a_class_of_two_people_does_not_hide_what_tells_the_others_apart():
    y = np.arange(42) % 2
    labels = [*LABELS[y[:40]], "Disenrolled", "Disenrolled"]
    result = mindprint.predict(cohort_of([0.3 * y], dx=labels), target="dx", **QUICK)
    assert (len(result.cohort), result.answer("above_chance")) == (40, "yes")
    assert "dx is Disenrolled in under 5 people" in first_screen(result)


def test_too_few_people_for_the_covariates_is_untested_and_not_no(rng):
    y = np.arange(6) % 2
    columns = {"age": rng.random(6), "sex": [0, 0, 0, 1, 1, 1], "mean_fd": rng.random(6)}
    result = mindprint.predict(cohort_of([y], dx=LABELS[y], **columns), target="dx", **QUICK)
    assert result.answer("beyond_covariates") == "untested"


def test_patients_who_are_only_much_older_earn_nothing(rng):
    y = np.arange(100) % 2
    age = rng.normal(size=100) + 4 * y
    cohort = cohort_of([0.1 * age], dx=LABELS[y], age=age)
    assert list(mindprint.predict(cohort, target="dx", **QUICK).verdicts["answer"]) == ["yes", "no"]
    assert mindprint.compare(cohort, by="dx", permutations=99).answer("groups_differ") == "no"


def test_open_and_closed_eyes_are_not_subtypes():
    eyes = np.arange(60) % 2
    options = {"permutations": 19, "max_k": 2}
    assert mindprint.subtype(cohort_of([eyes], x=eyes), **options).answer("subtypes_exist") == "yes"
    result = mindprint.subtype(cohort_of([eyes], EYE_STATUS_AT_SCAN=eyes + 1), **options)
    assert result.answer("subtypes_exist") == "no"
    assert "allowed for as sites are: EYE_STATUS_AT_SCAN" in first_screen(result)


def test_compare_names_a_setting_of_the_scan_that_differs_between_the_groups():
    y = np.arange(40) % 2

    def screen(tr):
        cohort = cohort_of([0.4 * y], dx=LABELS[y], TR=tr)
        return first_screen(mindprint.compare(cohort, by="dx", permutations=99))

    assert "the scans differ with dx in TR" in screen(2 + y)
    assert "the scans differ" not in screen(2 + np.arange(40) // 20)


def test_one_kind_of_caution_does_not_crowd_out_another():
    y = np.arange(46) % 2
    site = np.maximum(np.arange(46) - 39, 0)
    cohort = cohort_of([0.3 * y], dx=LABELS[y], site=site)
    screen = first_screen(mindprint.predict(cohort, target="dx", **QUICK))
    assert screen.count("has one person") == 1
    assert "5 more under More cautions" in screen


@pytest.mark.parametrize("kind", ["those who have an age", "controls"])
def test_gaps_in_a_covariate_that_was_found_do_not_cost_the_tests_of_edges(rng, kind):
    y = np.arange(40) % 2
    has_age = np.arange(40) < 20
    lacks_motion = y == 0 if kind == "controls" else has_age
    age = np.where(has_age, rng.random(40), np.nan)
    motion = np.where(lacks_motion, np.nan, rng.random(40))
    cohort = cohort_of([0.6 * y], dx=LABELS[y], age=age, mean_fd=motion)
    result = mindprint.predict(cohort, target="dx", permutations=99)
    assert result.roles.covariates == ("age",)
    assert result.answer("beyond_covariates") == "yes"
    assert result.attributions["p_value"].min() <= 0.05


def test_a_gain_over_covariates_that_are_below_chance_is_called_overstated():
    y = np.arange(20) % 2
    cohort = cohort_of([0.6 * y], dx=LABELS[y], sex=np.arange(20) // 10)
    result = mindprint.predict(cohort, target="dx", cv="loo", **QUICK)
    assert verdict(result, "beyond_covariates")["effect"] > 0.5
    assert "overstates the change" in first_screen(result)
