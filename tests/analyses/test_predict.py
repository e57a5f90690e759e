import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB

import mindprint
from mindprint import InputError
from mindprint.catalogue.models import MODELS
from tests.cohorts import QUICK, edges_of, main_predictions, planted, score, small, with_columns

COHORT = small(100, effect=0.3)
LARGER = small(200, effect=0.4)
FOR_PEOPLE = {name: model for name, model in MODELS.items() if model.of_people}


@pytest.mark.parametrize(
    ("name", "target"),
    [(name, "group") for name, model in FOR_PEOPLE.items() if model.classifier]
    + [
        (name, "severity")
        for name, model in FOR_PEOPLE.items()
        if model.regressor and name != "cpm-negative"
    ],
)
def test_every_model_learns_a_planted_effect_and_survives_saving(name, target, tmp_path):
    from mindprint.saving.model_files import write_model

    result = mindprint.predict(LARGER, target=target, model=name, cv="shuffle:1:0.25", **QUICK)
    assert score(result, "auc" if target == "group" else "r") > 0.7
    assert "ridge" in set(result.scores["model"])
    write_model(result.model, tmp_path / "model")
    kept, loaded = (
        mindprint.apply(model, small(8, seed=1), explain="none")
        for model in (result.model, mindprint.load_model(tmp_path))
    )
    np.testing.assert_array_equal(kept.predictions["score"], loaded.predictions["score"])


@pytest.mark.parametrize(
    "name",
    [
        "qda",
        "knn",
        "lda",
        "logistic",
        "svm",
        "xgboost:rounds=10",
        "forest:n_estimators=10",
        "mlp:epochs=2",
    ],
)
def test_classic_models_take_19900_features(name):
    rng = np.random.default_rng(0)
    series = rng.normal(size=(24, 30, 200)) + (np.arange(24) % 2)[:, None, None] * rng.normal(
        size=(24, 30, 1)
    )
    cohort = with_columns(mindprint.Cohort.from_arrays(series), group=np.arange(24) % 2)
    assert (
        score(
            mindprint.predict(cohort, target="group", model=name, cv="shuffle:1:0.3", **QUICK),
            "auc",
        )
        > 0.8
    )


@pytest.mark.parametrize(
    ("settings", "n_folds", "n_rows"),
    [({"cv": "loo"}, 100, 100), ({"cv": "shuffle:4:0.25"}, 4, 100), ({"hold_out": "site"}, 3, 100)],
)
def test_schemes(settings, n_folds, n_rows):
    result = mindprint.predict(COHORT, target="group", permutations=19, **settings)
    rows = main_predictions(result)
    assert (rows["fold"].nunique(), len(rows)) == (n_folds, n_rows)
    assert result.answer("above_chance") == "yes"
    assert score(result, "auc", model="chance") == 0.5


def test_the_positive_class_decides_scores_and_recall():
    patient, control = (
        mindprint.predict(COHORT, target="group", positive=name, **QUICK)
        for name in ("Patient", "control")
    )
    assert main_predictions(patient).query("truth == 'patient'")["score"].mean() > 0.8
    assert main_predictions(control).query("truth == 'patient'")["score"].mean() < 0.2
    assert score(patient, "recall") == pytest.approx(
        (main_predictions(patient).query("truth == 'patient'")["score"] > 0.5).mean()
    )


def test_more_classes_get_a_probability_each_and_cut_points_are_the_training_sets():
    result = mindprint.predict(COHORT, target="severity", bins=4, **QUICK)
    rows = main_predictions(result)
    np.testing.assert_allclose(
        rows[["p_low", "p_moderate", "p_high", "p_very high"]].sum(axis=1), 1
    )
    severity = COHORT.column("severity")
    cut = severity[rows.index[rows["fold"] != "1"]].quantile(0.25)
    tested = rows[rows["fold"] == "1"]
    assert ((tested["truth"] == "low") == (severity[tested.index] <= cut)).all()
    fixed = main_predictions(mindprint.predict(COHORT, target="severity", bins="13.0", **QUICK))
    assert ((fixed["truth"] == "high") == (severity[fixed.index] > 13)).all()


def test_cpm_names_its_edges_and_scores_its_three_networks():
    result = mindprint.predict(
        COHORT, target="severity", model="cpm", covariates="age", permutations=99
    )
    assert planted(COHORT) <= edges_of(result.selected_edges.query("positive == 1"))
    assert {"cpm-positive", "cpm-negative"} < set(result.scores["model"])
    assert result.verdicts["p_value"][0] == 0.01


def test_contrastive_features_predict_a_real_difference_and_not_shuffled_labels():
    settings = {"target": "group", "features": "contrastive", "cv": "kfold:2", **QUICK}
    cohort = small(160, effect=0.3)
    shuffled = with_columns(
        cohort, group=np.random.default_rng(0).permutation(cohort.column("group"))
    )
    assert score(mindprint.predict(cohort, **settings), "auc") > 0.8
    assert score(mindprint.predict(shuffled, **settings), "auc") < 0.62


def test_a_named_group_can_be_the_isfc_reference():
    cohort, _ = mindprint.simulate_film(30, 12)
    result = mindprint.predict(
        cohort, target="age", features="isfc", isfc_group="stage == 'adult'", **QUICK
    )
    assert set(result.cohort.column("stage")) == {"child"}
    assert (
        result.model.pipeline.branches[0].reference.counts_.max()
        == (cohort.column("stage") == "adult").sum()
    )


def test_a_users_own_estimator_and_a_learning_curve():
    result = mindprint.predict(
        COHORT, target="group", model=GaussianNB(), learning_curve=True, explain="none"
    )
    assert result.verdicts.loc[0, ["answer", "test"]].tolist() == [
        "yes",
        "1,000 permutations of the tested people's values within site",
    ]
    # Balanced folds differ a little in size, so they do not divide into exact quarters.
    sizes = result.learning_curve.query("metric == 'auc'")["training_people"].tolist()
    assert sizes == pytest.approx([20, 40, 60, 80], abs=1)


def test_gaps_are_in_the_ledger():
    series = [run.values.copy() for (run,) in COHORT.parcellations[0].runs]
    series[3][:, 5] = 0
    table = COHORT.participants.assign(age=COHORT.column("age").mask(np.arange(100) == 7))
    settings = {
        "site": "site",
        "covariates": "age",
        "harmonise": "combat",
        "hold_out": "site",
        "max_fd": 0.25,
    }
    result = mindprint.predict(
        mindprint.Cohort.from_arrays(series, table), target="group", **settings, **QUICK
    )
    reasons = " | ".join(result.ledger["reason"])
    for expected in (
        "constant or empty region",
        "take the training mean",
        "no value for age",
        "ComBat left it unadjusted",
        "mean_fd above 0.25",
    ):
        assert expected in reasons
    assert len(result.motion) == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"target": "gruop"}, "Did you mean 'group'"),
        ({"where": "group == 'patient'"}, "nothing to predict"),
        ({"cv": "kfold:500"}, "500 folds need"),
        ({"cv": "kfold:1"}, "K at least 2"),
        ({"positive": "autism"}, "Choose from: control, patient"),
        ({"hold_out": "group"}, "nobody is left to learn"),
        ({"train": "age > 20", "test": "age > 30"}, "match both"),
        ({"model": "lda", "target": "age"}, "does not predict a numeric target"),
        ({"model": "stgcnn:layer=2"}, "Did you mean 'layers'"),
        ({"model": "cpm:network=pos", "target": "age"}, "positive or negative"),
        ({"model": "logistic:C=-1"}, "cannot be fitted"),
        ({"harmonise": "combat", "site": "none"}, "needs sites"),
        ({"covariate": "age"}, "Did you mean 'covariates'"),
        ({"band": "1,2"}, "hold nothing above"),
        ({"tr": 2000}, "not plausible"),
        ({"target": "age", "bins": 10}, "decimal point"),
    ],
)
def test_bad_settings_are_explained(settings, message):
    with pytest.raises(InputError, match=message):
        mindprint.predict(COHORT, **{"target": "group"} | settings)


def test_a_job_past_the_memory_limit_is_refused_with_an_estimate(monkeypatch):
    monkeypatch.setenv("MINDPRINT_MEMORY_GB", "0.001")
    with pytest.raises(InputError, match=r"would need about [\d.]+ GB"):
        mindprint.predict(COHORT, target="group")


def test_features_that_outgrow_memory_give_the_same_predictions(monkeypatch):
    cohort, settings = (
        mindprint.simulate_cohort(60, 120),
        {"target": "group", "cv": "kfold:10", "permutations": 9},
    )
    expected = mindprint.predict(cohort, **settings)
    monkeypatch.setenv("MINDPRINT_MEMORY_GB", "0.002")
    mapped = mindprint.predict(cohort, **settings)
    np.testing.assert_allclose(
        mapped.predictions["score"], expected.predictions["score"], atol=1e-3
    )
    assert mapped.explanations[0].edges is None
    assert "no_edge_attributions" in set(mapped.ledger["code"])
    ours, theirs = (one.explanations[0].edge_table["importance"] for one in (mapped, expected))
    assert ours.corr(theirs) > 0.8


def test_abide(real_data):
    folder = real_data / "abide"
    cohort = mindprint.load([folder / "cc200", folder / "ho"], folder / "participants.tsv")
    result = mindprint.predict(
        cohort, target="diagnosis", positive="autism", site="site", hold_out="fold", **QUICK
    )
    assert len(main_predictions(result)) == 871
    assert 0.70 <= score(result) < 0.80
    assert score(result, "auc") >= 0.77
    assert (
        score(mindprint.predict(cohort, target="age", model="cpm", features="fc", **QUICK), "r")
        > 0.4
    )


def test_cpm_agrees_with_cccpm_on_the_same_folds(tmp_path):
    pytest.importorskip("cccpm")
    from benchmarks.linear import run_cccpm

    folds = np.arange(100) % 4
    ours = mindprint.predict(
        with_columns(COHORT, fold=folds),
        target="severity",
        model="cpm",
        hold_out="fold",
        site="none",
        covariates="none",
        **QUICK,
    )
    X = mindprint.Connectivity("fc").transform(
        [run.values for (run,) in COHORT.parcellations[0].runs]
    )
    theirs = run_cccpm(X, COHORT.column("severity").to_numpy(), folds, 0, tmp_path)
    np.testing.assert_allclose(main_predictions(ours)["prediction"].sort_index(), theirs, atol=1e-2)
