"""The rules of evidence, checked from outside."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import mindprint
from benchmarks.calibration import predict as calibration
from benchmarks.calibration import repeats
from mindprint import InputError
from mindprint.saving.trained import ModelSet, models_in
from tests.cohorts import (
    QUICK,
    main_predictions,
    measures,
    score,
    small,
    with_columns,
    with_tables,
    with_two_tasks,
)

COHORT = with_columns(small(60), part=np.arange(60) // 20)
COHORT = with_columns(COHORT, skewed=np.exp(COHORT.numbers("severity") / 5))
SPLIT = {"target": "group", "train": "part > 0", "test": "part == 0", **QUICK}
SETTINGS = [
    {},
    {"features": "tangent", "site": "site", "covariates": "age,sex", "harmonise": "combat"},
    {"features": "fc,eigenvectors", "covariates": "age", "adjust": True},
    {"features": "isfc", "model": "svm"},
    {"features": "statistics,fc", "model": "stgcnn:epochs=3"},
    {"features": "contrastive", "encode": "eigenvectors"},
    {"model": "mlp:epochs=3", "dominant": 6, "covariates": "age"},
    {"target": "severity", "bins": 2, "model": "xgboost:rounds=5"},
    {"target": "severity", "model": "cpm", "covariates": "age"},
    {"model": "cpm:p_threshold=0.2,elastic-net"},
    {"target": "skewed"},
]
SOURCES = [
    ("table", {"harmonise": "combat"}),
    ("table", {"target": "skewed", "adjust": True}),
    ("table", {"model": "svm"}),
    ("table alone", {"target": "skewed"}),
    ("tasks", {"features": "tangent"}),
    ("group", {}),
    ("age", {"target": "severity", "bins": 2}),
    ("group,age", {}),
]


def with_another_test_side(cohort):
    """Everyone tested has another target, and all of them but the first have other data."""
    rng, table = np.random.default_rng(0), cohort.participants
    tested = table["part"] == 0
    flipped = table["group"].mask(
        tested, table["group"].map({"patient": "control", "control": "patient"})
    )
    raised = {name: table[name] + 50 * tested for name in ("severity", "skewed")}
    tables = {name: own.copy() for name, own in cohort.tables.items()}
    for own in tables.values():
        own.iloc[1:20] *= rng.normal(size=own.iloc[1:20].shape)
        own.iloc[1:5] = np.nan
    changed = with_tables(with_columns(cohort, group=flipped, **raised), **tables)
    return changed.map_runs(
        lambda i, run: (
            replace(run, values=rng.normal(size=run.values.shape).astype("f4"))
            if 0 < i < 20
            else run
        )
    )


def assert_no_leak(cohort, settings):
    before, after = (
        mindprint.predict(one, **SPLIT | settings).predictions
        for one in (cohort, with_another_test_side(cohort))
    )
    both = before.merge(after, on=["participant_id", "model"])
    own = both["participant_id"] == cohort.ids[0]
    assert own.sum() == before["model"].nunique()
    np.testing.assert_allclose(both["score_y"][own], both["score_x"][own], atol=1e-5)
    assert not np.allclose(both["score_y"][~own], both["score_x"][~own], atol=1e-5)


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_a_prediction_ignores_the_test_labels_and_the_other_test_scans(settings):
    assert_no_leak(COHORT, settings)


@pytest.mark.parametrize(("source", "settings"), SOURCES, ids=str)
def test_a_stack_ignores_the_test_labels_and_the_other_test_people(source, settings):
    cohort = with_tables(COHORT, anatomy=measures(COHORT).iloc[:55])
    if source == "table alone":
        cohort = replace(cohort, parcellations=())
    elif source == "tasks":
        cohort = with_two_tasks(COHORT, lacking=((3, 30), (4, 40, 41)))
    elif source != "table":
        lender = mindprint.predict(small(40, seed=5), target=source, cv="kfold:2", **QUICK).model
        # Who is taken for one of the lender's people may depend on the whole cohort's scans.
        unsigned = ModelSet(tuple(replace(one, signatures=None) for one in models_in(lender)))
        settings = settings | {"borrow": [unsigned], "unsigned_lenders": True}
        cohort = COHORT
    assert_no_leak(cohort, settings)


@pytest.mark.parametrize("sessions", ["each", "change"])
@pytest.mark.parametrize(
    ("settings", "has_table"),
    [({}, False), ({"adjust": True, "covariates": "age"}, False), ({}, True)],
    ids=str,
)
def test_a_prediction_across_visits_ignores_the_test_targets_and_other_scans(
    sessions, settings, has_table, tmp_path_factory
):
    rng = np.random.default_rng(0)
    table, scans = repeats.longitudinal(rng, 30, effect=0.5)
    table["part"] = np.arange(60) // 20
    # A baseline is a covariate, known before the outcome, so --adjust may use it.
    is_outcome = (table["session_id"] == "ses-2") | (sessions == "each")
    changed = table.assign(symptoms=table["symptoms"] + 5 * (is_outcome & (table["part"] == 0)))
    replaced = np.concatenate([scans[:2], rng.normal(size=scans[2:20].shape), scans[20:]])

    def loaded(table, scans):
        folder = tmp_path_factory.mktemp("visits")
        sheet = table[["participant_id", "session_id"]].assign(
            first=(scans[:, :20, 0] * scans[:, :20, 3]).mean(axis=1), second=scans[:, 0, 7]
        )
        sheet.to_csv(folder / "sheet.tsv", sep="\t", index=False)
        tables = [folder / "sheet.tsv"] if has_table else []
        return mindprint.load(*repeats.write_visits(folder, table, scans), tables=tables)

    before, after = (
        mindprint.predict(
            loaded(*data),
            **SPLIT | settings | {"target": "symptoms", "sessions": sessions},
        ).predictions.query("model == 'ridge'")
        for data in ((table, scans), (changed, replaced))
    )
    own = before["participant_id"] == "sub-000"
    assert own.sum() == (2 if sessions == "each" else 1)
    np.testing.assert_allclose(after["score"][own], before["score"][own], atol=1e-5)
    assert not np.allclose(after["score"][~own], before["score"][~own], atol=1e-5)


def test_shuffled_labels_score_at_chance_with_uniform_p_values():
    rng, cohort = np.random.default_rng(0), small(60)
    labels = [rng.permutation(cohort.column("group")) for _ in range(60)]
    results = [
        mindprint.predict(
            with_columns(cohort, group=y),
            target="group",
            cv="kfold:5",
            site="none",
            covariates="none",
            permutations=49,
            explain="none",
        )
        for y in labels
    ]
    assert np.mean([score(result) for result in results]) == pytest.approx(0.5, abs=0.03)
    assert 0.45 < np.mean([score(result, "auc") for result in results]) < 0.52
    assert (
        stats.kstest([result.verdicts["p_value"][0] - 0.01 for result in results], "uniform").pvalue
        > 0.05
    )


@pytest.mark.parametrize(
    ("scenario", "question"),
    [
        ("brain mirrors site", "above_chance"),
        ("brain mirrors family", "above_chance"),
        ("brain mirrors age, curved", "beyond_covariates"),
        ("brain mirrors age, which a third lack", "beyond_covariates"),
        ("brain mirrors motion", "beyond_covariates"),
    ],
)
def test_a_brain_that_only_mirrors_a_confound_has_no_smaller_p_values_than_chance(
    scenario, question
):
    def p_value(seed):
        cohort = calibration.simulate(calibration.NULLS[scenario], np.random.default_rng(seed), 120)
        quick = {"cv": "kfold:3", "permutations": 39, "explain": "none"}
        result = mindprint.predict(cohort, target="target", **quick)
        return result.verdicts.set_index("question")["p_value"][question]

    p_values = np.array([p_value(seed) for seed in range(12)])
    assert stats.combine_pvalues(p_values).pvalue > 0.05


def test_a_planted_effect_earns_both_verdicts():
    result = mindprint.predict(small(160), target="group", site="site", covariates="age")
    assert result.verdicts["answer"].tolist() == ["yes", "yes"]


def test_duplicate_scans_stay_on_one_side():
    series = np.random.default_rng(0).normal(size=(30, 40, 12)).repeat(2, axis=0)
    table = COHORT.participants.assign(group=np.arange(60) // 2 % 2)
    result = mindprint.predict(mindprint.Cohort.from_arrays(series, table), target="group", **QUICK)
    folds = main_predictions(result)["fold"].sort_index().to_numpy()
    assert (folds[::2] == folds[1::2]).all()
    assert score(result) < 0.75
    assert result.ledger["reason"].str.contains("duplicate").sum() == 30


@pytest.mark.parametrize("cleaning", [{"harmonise": "combat"}, {"adjust": True}])
def test_the_target_or_a_near_copy_never_touches_the_features(cleaning):
    code = (COHORT.column("group") == "patient") * np.random.default_rng(0).integers(1, 4, 60)
    for covariate, message in (("code", "nearly a copy"), ("GROUP", "is the target")):
        with pytest.raises(InputError, match=message):
            mindprint.predict(
                with_columns(COHORT, code=code),
                target="group",
                site="site",
                covariates=covariate,
                **cleaning,
            )


@pytest.mark.parametrize("leak", ["selection", "column:group"])
def test_a_named_leak_inflates_noise_and_yields_no_verdict_or_model(leak):
    result = mindprint.predict(
        mindprint.simulate_cohort(60, 40, effect=0, age_gap=0), target="group", leak=leak
    )
    assert score(result) > 0.7
    assert set(result.scores["role"]) == {"leak"}
    assert result.verdicts.empty
    assert result.model is None


def test_covariates_that_add_up_to_the_target_are_refused_together():
    a, b = np.random.default_rng(0).normal(size=(2, 60))
    with pytest.raises(InputError, match=r"\(a, b\) are nearly a copy"):
        mindprint.predict(
            with_columns(COHORT, a=a, b=b, total=a + b),
            target="total",
            site="site",
            covariates="a,b",
            harmonise="combat",
        )


def test_chance_is_the_commonest_class_even_when_one_person_is_left_out():
    result = mindprint.predict(small(40, effect=0), target="group", cv="loo", **QUICK)
    assert (
        score(result, model="chance") == score(result, "balanced_accuracy", model="chance") == 0.5
    )


def test_scanners_coded_as_numbers_are_accounted_for():
    cohort, rng = (
        small(240, effect=0, age_gap=0, n_sites=15, site_effect=0.5),
        np.random.default_rng(0),
    )
    scanner = cohort.column("site").str[4:].astype(int)
    cohort = with_columns(
        cohort, scanner=scanner, group=1 * (rng.random(240) < np.where(scanner % 2, 0.85, 0.15))
    )
    result = mindprint.predict(
        cohort, target="group", site="none", covariates="scanner", permutations=99, explain="none"
    )
    assert result.verdicts["answer"].tolist() == ["yes", "no"]


def test_holding_out_single_families_leaves_shuffles_to_make():
    cohort = small(40, effect=0.4)
    family = cohort.column("group") + (cohort.participants.groupby("group").cumcount() // 2).astype(
        str
    )
    result = mindprint.predict(
        with_columns(cohort, family=family),
        target="group",
        family="family",
        hold_out="family",
        permutations=39,
    )
    assert result.answer("above_chance") == "yes"


def with_other_test_people(cohort, **columns):
    """People 1 to 19 get other scans."""
    rng = np.random.default_rng(0)
    return with_columns(cohort, **columns).map_runs(
        lambda i, run: (
            replace(run, values=rng.normal(size=run.values.shape).astype("f4"))
            if 0 < i < 20
            else run
        )
    )


def test_among_many_targets_a_prediction_ignores_the_test_side_and_the_other_targets():
    table = COHORT.participants
    tested = table["part"] == 0
    gappy = table["severity"].mask(np.arange(60) % 7 == 3)
    others = {f"other_{k}": np.roll(table["age"], k + 1) for k in range(5)}
    cohort = with_columns(COHORT, severity=gappy, **others)
    changed = with_other_test_people(
        cohort,
        group=table["group"].mask(tested, table["group"].to_numpy()[::-1]),
        severity=gappy + 50 * tested,
        **{name: values[::-1] for name, values in others.items()},
    )
    settings = SPLIT | {"target": "group,severity,other_*", "permutations": 9}
    before, after = (mindprint.predict(one, **settings).by_target for one in (cohort, changed))
    for name in ("group", "severity"):
        first, second = (main_predictions(parts[name])["score"] for parts in (before, after))
        assert second.iloc[0] == pytest.approx(first.iloc[0], abs=1e-4)
        assert not np.allclose(first, second, atol=1e-4)


@pytest.mark.parametrize("target", ["group", "age"])
def test_an_adapted_prediction_rests_only_on_its_scan_and_the_people_set_aside(target):
    model = mindprint.predict(small(60, seed=1), target=target, cv="kfold:3", **QUICK).model
    values = COHORT.column(target)
    changed = with_other_test_people(
        COHORT, **{target: values.mask(COHORT.column("part") == 0, values.to_numpy()[::-1])}
    )
    plain, before, after = (
        mindprint.apply(model, cohort, adapt=adapt, **QUICK).predictions["score"][0]
        for cohort, adapt in ((COHORT, None), (COHORT, "part > 0"), (changed, "part > 0"))
    )
    assert after == pytest.approx(before, abs=1e-6)
    assert plain != pytest.approx(before, abs=1e-6)
