"""Tables, tasks and borrowed models as the sources of a stack."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import mindprint
from mindprint import Cohort, InputError
from mindprint.cli.main import main
from mindprint.report.pages.choice import page_of
from mindprint.saving.model_files import write_model
from mindprint.studies.runner import run_study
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

FAST = {"cv": "kfold:3", **QUICK}
BASE = small(120, effect=0.05, age_gap=0)
COHORT = with_tables(BASE, anatomy=measures(BASE))


def renamed(cohort, prefix):
    table = cohort.participants.rename(index=lambda name: prefix + name)
    tables = {
        name: own.rename(index=lambda one: prefix + one) for name, own in cohort.tables.items()
    }
    return replace(cohort, participants=table, tables=tables)


@pytest.fixture(scope="module")
def lender():
    cohort = renamed(small(300, effect=0.05, age_gap=0, seed=7), "large-")
    return cohort, mindprint.predict(cohort, target="group", **FAST).model


@pytest.fixture(scope="module")
def stacked():
    return mindprint.predict(COHORT, target="group", cv="kfold:3", permutations=49)


def test_the_stack_beats_each_source_which_is_scored_as_it_would_be_alone(stacked):
    alone = {
        name: score(stacked, "auc", model=f"{name} alone") for name in stacked.sources["source"]
    }
    assert score(stacked, "auc") > max(alone.values()) + 0.02
    assert alone["connectivity"] == pytest.approx(
        score(mindprint.predict(BASE, target="group", **FAST), "auc")
    )
    assert stacked.answer("above_chance") == "yes"
    gain = stacked.comparisons.query("model == 'ridge' and versus == 'connectivity alone'").iloc[0]
    assert stacked.sources.set_index("source")["adds"]["anatomy"] == gain["difference"]
    metric = gain["metric"]
    expected = score(stacked, metric) - score(stacked, metric, model="connectivity alone")
    assert gain["difference"] == pytest.approx(expected)


def test_columns_and_sources_are_explained(stacked):
    ranked = stacked.attributions.query("parcellation == 'anatomy'")
    assert set(ranked["region_a"][:2]) == {"m0", "m1"}
    assert (ranked["p_value"][:2] < 0.05).all()
    shares = stacked.source_fingerprints.set_index("participant_id")
    columns = stacked.column_fingerprints.set_index("participant_id").sum(axis=1)
    regions = stacked.fingerprints.set_index("participant_id").select_dtypes("number").sum(axis=1)
    assert columns.corr(shares["anatomy"]) > 0.97
    assert regions.corr(shares["connectivity"]) > 0.97
    held = main_predictions(stacked)
    left = np.log(held["score"] / (1 - held["score"])) - shares.sum(axis=1)
    assert left.groupby(held["fold"]).std().max() < 1e-6


def test_the_first_screen_says_what_each_source_adds(stacked, tmp_path):
    page = mindprint.save(stacked, tmp_path / "out").read_text()
    assert "Does anatomy add to connectivity?" in page
    assert "Breiman" in (tmp_path / "out" / "methods.md").read_text()


@pytest.mark.parametrize("target", ["group", "skewed", "site"])
def test_each_shuffle_is_a_complete_refit_of_the_stack(target, monkeypatch):
    cohort = with_tables(small(48), anatomy=measures(small(48)).iloc[8:])
    cohort = with_columns(cohort, skewed=np.exp(cohort.numbers("severity") / 5))
    settings = {"cv": "kfold:3", "permutations": 6, "explain": "none", "site": "none"}
    at_once = mindprint.predict(cohort, target=target, **settings).scored[0].held
    monkeypatch.setattr("mindprint.pipeline.stack.Stack.refits_shuffles_cheaply", False)
    one_by_one = mindprint.predict(cohort, target=target, **settings).scored[0].held
    np.testing.assert_allclose(at_once.null_outputs, one_by_one.null_outputs, rtol=2e-3, atol=2e-4)


@pytest.mark.parametrize("model", ["ridge", "svm", "forest:n_estimators=20"])
def test_having_a_source_tells_nothing(model):
    null = small(200, effect=0, age_gap=0)
    is_patient = (null.column("group") == "patient").to_numpy()
    has = np.random.default_rng(0).random(200) < np.where(is_patient, 0.9, 0.15)
    cohort = with_tables(null, anatomy=measures(null, effect=0)[has])
    result = mindprint.predict(cohort, target="group", model=model, **FAST)
    assert len(main_predictions(result)) == 200
    assert score(result, "auc") < 0.6
    assert (result.ledger["code"] == "lacks_source").sum() == (~has).sum()


def test_gaps_in_a_column_tell_nothing():
    null = small(200, effect=0, age_gap=0)
    is_patient = (null.column("group") == "patient").to_numpy()[:, None]
    is_blank = np.random.default_rng(0).random((200, 12)) < np.where(is_patient, 0.4, 0.1)
    cohort = with_tables(
        replace(null, parcellations=()), sheet=measures(null, effect=0).mask(is_blank)
    )
    result = mindprint.predict(cohort, target="group", model="forest:n_estimators=30,svm", **FAST)
    assert (
        result.scores.query("role in ('main', 'comparison') and metric == 'auc'")["value"].max()
        < 0.62
    )


@pytest.mark.parametrize(
    "scheme", [{"cv": "loo"}, {"cv": "shuffle:3:0.3"}, {"hold_out": "site"}], ids=str
)
def test_a_source_may_be_absent_from_either_side_of_a_fold(scheme):
    cohort = small(36)
    table = measures(cohort)[cohort.column("site") == "site3"]
    result = mindprint.predict(
        with_tables(cohort, sheet=table), target="group", permutations=9, **scheme
    )
    assert result.scores.query("role == 'main'")["value"].notna().all()
    assert result.cohort.ledger.has("source_not_fitted") == ("hold_out" in scheme)


@pytest.mark.parametrize(("model", "member"), [("mlp", "MLP"), ("stgcnn", "KernelRidge")])
def test_a_network_takes_a_table_unless_it_reads_matrices(model, member):
    cohort = COHORT.take(np.arange(40))
    split = {"train": "site != 'site1'", "test": "site == 'site1'", "covariates": "none"}
    result = mindprint.predict(cohort, target="group", model=f"{model}:epochs=2", **split, **QUICK)
    assert type(result.model.pipeline.members[1].model).__name__ == f"{member}Classifier"


def test_a_decoder_is_compared_with_another():
    cohort, events = mindprint.simulate_film(16, 12, n_events=6)
    result = mindprint.decode(cohort, events, relabellings=0, explain="none", cv="kfold:2")
    row = result.comparisons.query("metric == 'accuracy'").iloc[0]
    ours, theirs = (
        score(result, model=row[side], scheme=row["scheme"]) for side in ("model", "versus")
    )
    assert row["difference"] == pytest.approx(ours - theirs)


def test_people_may_lack_either_task_or_the_table(tmp_path):
    cohort = with_two_tasks(COHORT, lacking=(range(10), range(5, 30)))
    cohort = with_tables(cohort, anatomy=measures(BASE).iloc[:100])
    result = mindprint.predict(cohort, target="group", cv="kfold:3", permutations=19)
    assert result.sources["people"].tolist() == [110, 95, 100]
    assert len(main_predictions(result)) == 120
    assert "without anatomy" in set(result.scores["model"])
    mindprint.save(result, tmp_path / "out")
    applied = mindprint.apply(mindprint.load_model(tmp_path / "out"), renamed(cohort, "x"))
    assert (applied.ledger["code"] == "trained_on").sum() == 120
    with pytest.raises(InputError, match="--task rest,film"):
        other = tuple(replace(one, task=one.task[0]) for one in cohort.parcellations)
        mindprint.apply(result.model, replace(cohort, parcellations=other))
    assert len(mindprint.compare(cohort, by="group", permutations=0).cohort) == 90


@pytest.mark.parametrize(
    ("has_scans", "settings"),
    [
        (False, {}),
        (True, {"target": "severity", "harmonise": "combat", "band": "0.01,0.1"}),
        (True, {"target": "severity", "bins": 3, "adjust": True, "learning_curve": True}),
        (False, {"model": "logistic,cpm", "explain": "lime"}),
        (False, {"target": "age", "model": "elastic-net"}),
    ],
    ids=str,
)
def test_a_stack_is_saved_and_validated_in_new_people(settings, has_scans, tmp_path):
    new = small(60, effect=0.05, age_gap=0, seed=1)
    cohorts = [COHORT.take(np.arange(60)), with_tables(new, other=measures(new, 1).iloc[:, ::-1])]
    old, new = (one if has_scans else replace(one, parcellations=()) for one in cohorts)
    result = mindprint.predict(
        old, **{"target": "group", "cv": "kfold:3", "permutations": 0} | settings
    )
    write_model(result.model, tmp_path / "out")
    loaded = mindprint.load_model(tmp_path / "out")
    before, after = (mindprint.apply(one, new, permutations=19) for one in (result.model, loaded))
    pd.testing.assert_frame_equal(before.predictions, after.predictions)
    assert len(after.scored[0].held.rows) == 60
    assert len(after.column_fingerprints) == 60
    assert not mindprint.apply(loaded, renamed(old, "x")).scored
    with pytest.raises(InputError, match="no --table has its columns m0"):
        mindprint.apply(loaded, with_tables(new, other=new.tables["other"].drop(columns="m0")))


def _copies():
    rng = np.random.default_rng(0)
    is_patient = (BASE.column("group") == "patient").to_numpy()
    age = BASE.numbers("age")
    part = rng.normal(size=120) * age.std()
    return [
        ("group", {"GROUP": rng.normal(size=120)}),
        ("group", {"x": is_patient * 1.0}),
        ("group", {"x": np.where(is_patient, "ASD", "TD")}),
        ("group", {"x": np.where(is_patient, rng.choice([1, 4], 120), 2)}),
        ("group", {"x": is_patient ^ (np.arange(120) < 4)}),
        ("group", {"x": is_patient * 30 + rng.gamma(2, 4, 120)}),
        ("group", {"x": np.where(is_patient, rng.normal(size=120), np.nan)}),
        ("age", {"x": 12 * age + rng.normal(0, 10, 120)}),
        ("age", {"x": np.exp(-age)}),
        ("age", {"x": np.where(np.arange(120) < 40, age, np.nan)}),
        ("age", {"x": part, "y": age - part}),
        ("age", {"x": np.where(np.arange(120) % 12, part, np.nan), "y": age - part}),
        ("age", {"x": age > np.median(age)}),
        ("group", {"x": np.where(is_patient | (np.arange(120) % 3 == 0), part, -9999)}),
    ]


@pytest.mark.parametrize(("target", "columns"), _copies())
def test_a_table_that_gives_the_target_away_is_refused(target, columns):
    cohort = with_tables(BASE, sheet=measures(BASE).assign(**columns))
    with pytest.raises(InputError, match=r"table sheet cannot be used.*\b(x|GROUP)\b"):
        mindprint.predict(cohort, target=target, **FAST)


def test_a_table_that_gives_away_a_class_or_a_matching_target_is_refused():
    age = BASE.numbers("age")
    three = np.array(list("abc"))[np.arange(120) % 3]
    people = with_columns(BASE, three=three)
    for column, settings in (
        ((age > np.median(age)) ^ (np.arange(120) < 2), {"target": "age", "bins": 2}),
        (three == "b", {"target": "three"}),
        (BASE.numbers("severity"), {"target": "group,sev*"}),
    ):
        with pytest.raises(InputError, match="table sheet cannot be used"):
            cohort = with_tables(people, sheet=measures(BASE).assign(x=column))
            mindprint.predict(cohort, **settings, **FAST)


def test_choosing_regions_keeps_those_who_lack_a_task(tmp_path):
    regions = tmp_path / "regions.tsv"
    regions.write_text("label\n" + "\n".join("2345678"))
    cohort = with_two_tasks(COHORT, lacking=((0, 1), (1, 2, 3)))
    result = mindprint.predict(cohort, target="group", regions=regions, **FAST)
    assert result.sources["people"].tolist() == [118, 117, 120]
    with pytest.raises(InputError, match="no DATA"):
        mindprint.predict(replace(COHORT, parcellations=()), target="group", regions=regions)


def test_a_code_for_a_missing_measure_is_a_gap():
    gappy = measures(BASE).mask(np.random.default_rng(0).random((120, 12)) < 0.03)
    blank, coded = (
        mindprint.predict(with_tables(BASE, sheet=table), target="group", **FAST)
        for table in (gappy, gappy.fillna(-9999))
    )
    pd.testing.assert_frame_equal(blank.predictions, coded.predictions)
    assert coded.cohort.ledger.has("missing_code")


def test_ids_sites_and_covariates_are_no_features():
    extra = {"Site_ID": np.arange(120) % 3, "eid": np.arange(120), "years": BASE.numbers("age")}
    extra["record"] = 5000 + np.arange(120)
    extra["months"] = (12 * BASE.numbers("age")).round()
    extra["magnet"] = BASE.column("site").map({"site1": 3, "site2": 1.5, "site3": 7})
    extra["xy"] = 1 * (BASE.column("sex") == "M")
    table = measures(BASE).assign(**extra, hand=["L", "R"] * 60, flat=1.0)
    result = mindprint.predict(with_tables(BASE, sheet=table), target="group", **FAST)
    assert result.model.sources[1].columns == tuple(measures(BASE))
    assert "Site_ID, eid, years" in " ".join(result.cohort.ledger.cautions())


def test_one_row_under_two_ids_stays_on_one_side():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 40)).repeat(2, axis=0))
    people = pd.DataFrame({"y": np.random.default_rng(1).normal(size=30).repeat(2)})
    result = mindprint.predict(
        Cohort.from_arrays(None, people, tables={"t": table}), target="y", **FAST
    )
    assert score(result, "r") < 0.4
    assert (result.ledger["code"] == "same_person").sum() == 30


def test_borrowing_helps_a_small_study_even_from_another_target(lender):
    large, same_target = lender
    other_target = mindprint.predict(large, target="severity", **FAST).model
    study = small(60, effect=0.05, age_gap=0, seed=20)
    for model in (same_target, other_target):
        result = mindprint.predict(study, target="group", borrow=model, **FAST)
        assert score(result, "auc") > score(result, "auc", model="connectivity alone") + 0.03


def test_a_lenders_people_are_not_tested_with_it(lender):
    large, model = lender
    known = renamed(large.take(np.arange(40)), "x")
    with pytest.raises(InputError, match="trained on these people"):
        mindprint.predict(known, target="group", borrow=model, **FAST)
    runs = [own[0].values for one in (known, BASE) for own in one.parcellations[0].runs]
    table = pd.concat([known.participants, BASE.participants])
    mixed = Cohort.from_arrays(runs, table, regions=BASE.parcellations[0].regions)
    result = mindprint.predict(mixed, target="group", borrow=model, **FAST)
    lent = result.predictions.query("model == 'borrowed group alone'")
    assert set(lent["participant_id"]) <= set(BASE.ids)
    assert len(lent) > 0.9 * len(BASE)
    assert (
        result.source_fingerprints.set_index("participant_id")
        .loc[known.ids]
        .iloc[:, 1]
        .isna()
        .all()
    )


def test_the_twins_of_training_people_are_not_tested_though_where_hides_those():
    family = np.concatenate([np.tile(np.arange(30), 2), np.arange(30, 90)])
    cohort = with_columns(BASE, family_id=family, row=np.arange(120))
    model = mindprint.predict(cohort, target="group", where="row < 30", **FAST).model
    applied = mindprint.apply(model, cohort, where="row >= 30", **QUICK).predictions
    borrowed = mindprint.predict(cohort, target="group", where="row >= 30", borrow=model, **FAST)
    lent = borrowed.predictions.query("model == 'borrowed group alone'")
    for tested in (applied[applied["scored"]], lent):
        assert set(tested["participant_id"]) <= set(BASE.ids[60:])
        assert len(tested) > 50


def test_a_borrower_is_told_of_ids_that_its_lender_had():
    model = mindprint.predict(small(120, seed=4), target="group", **FAST).model
    result = mindprint.predict(BASE, target="group", borrow=model, **FAST)
    assert "ids were also in" in " ".join(result.cohort.ledger.cautions())


def test_a_borrower_is_saved_whole_and_knows_its_lenders_people(lender, tmp_path):
    large, _ = lender
    cleaned = mindprint.predict(large, target="group", adjust=True, band="0.01,0.2", **FAST)
    write_model(cleaned.model, tmp_path / "large")
    with pytest.raises(InputError, match="would write age into its outputs"):
        mindprint.predict(BASE, target="age", borrow=cleaned.model, **FAST)
    regions = tmp_path / "regions.tsv"
    regions.write_text("label\n" + "\n".join("2345678"))
    result = mindprint.predict(
        BASE, target="group", borrow=tmp_path / "large", regions=regions, **FAST
    )
    lent = result.predictions.query("model == 'borrowed large alone'").set_index("participant_id")
    direct = mindprint.apply(cleaned.model, BASE).predictions.set_index("participant_id")
    np.testing.assert_allclose(lent["score"][direct.index], direct["score"], atol=1e-5)
    write_model(result.model, tmp_path / "small")
    shutil.rmtree(tmp_path / "large")
    loaded = mindprint.load_model(tmp_path / "small")
    new = small(40, seed=3)
    pd.testing.assert_frame_equal(
        *(mindprint.apply(one, new).predictions for one in (result.model, loaded))
    )
    assert not mindprint.apply(loaded, renamed(large.take(np.arange(30)), "x")).scored
    with pytest.raises(InputError, match="trained on these people"):
        mindprint.predict(large.take(np.arange(30)), target="group", borrow=loaded, **FAST)
    (tmp_path / "small" / "signatures.safetensors").unlink()
    assert list(mindprint.load_model(tmp_path / "small").all_signatures()) == [None, None]
    with pytest.raises(InputError, match="--unsigned-lenders"):
        mindprint.predict(new, target="group", borrow=tmp_path / "small", **FAST)
    trusted = mindprint.predict(
        new, target="group", borrow=tmp_path / "small", unsigned_lenders=True, **FAST
    )
    assert trusted.cohort.ledger.has("training_people_unchecked")


@pytest.fixture
def folder(tmp_path):
    """Two tasks, which some lack, and tables as FreeSurfer writes them."""
    cohort = small(40)
    (tmp_path / "series").mkdir()
    (tmp_path / "freesurfer").mkdir()
    ids = [f"sub-{50001 + row:07d}" for row in range(40)]
    for row, (run,) in enumerate(cohort.parcellations[0].runs):
        for task, part, first in (("rest", slice(60), 2), ("film", slice(60, None), 5)):
            if row >= first:
                np.save(tmp_path / "series" / f"{ids[row]}_task-{task}.npy", run.values[part])
    cohort.participants.set_axis(pd.Index(ids, name="participant_id")).to_csv(
        tmp_path / "participants.tsv", sep="\t"
    )
    table = measures(cohort).set_axis([f"UM_1_{name[4:]}" for name in ids]).iloc[:-1]
    for heading, own in (
        ("lh.aparc.area", table.iloc[:, :6]),
        ("Measure:volume", table.iloc[:, 5:]),
    ):
        own.rename_axis(heading).to_csv(tmp_path / "freesurfer" / f"{heading[:2]}.txt", sep="\t")
    return tmp_path


def test_the_command_line_takes_tables_and_tasks(folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    common = "--table freesurfer --participants participants.tsv"
    quick = f"{common} --target group --cv kfold:3 --permutations 0 --explain none"
    assert main(f"predict series --task rest,film {quick} --out all".split()) == 0
    sources = pd.read_csv("all/sources.tsv", sep="\t")
    assert sources["people"].tolist() == [38, 35, 39]
    assert sources["columns"].tolist() == [66, 66, 12]
    assert main(f"apply all --task film,rest series {common} --out applied".split()) == 0
    assert len(pd.read_csv("applied/predictions.tsv", sep="\t")) == 40
    assert main(f"apply all --task rest series {common} --out applied".split()) == 2
    assert "Pass --task rest,film" in capsys.readouterr().err
    assert main(f"predict {quick} --out table".split()) == 0
    assert main(["apply", "table", "--table", "freesurfer", "--out", "applied"]) == 0
    assert main(f"inspect {common}".split()) == 0
    assert "freesurfer: 39 rows of 12 columns" in capsys.readouterr().out
    assert main(f"predict series --task rest,nback {quick} --out all".split()) == 2


def test_a_study_file_takes_tables_and_lenders(folder, lender):
    _, model = lender
    write_model(replace(model, target="other"), folder / "large")
    (folder / "study.toml").write_text(
        """
        data.series = "series"
        data.task = "rest"
        data.tables = "freesurfer"
        data.participants = "participants.tsv"
        defaults = {target = "group", cv = "kfold:3", permutations = 0, explain = "none"}
        analysis.all = {kind = "predict", borrow = "large"}
        analysis.anatomy = {kind = "predict", series = []}
        analysis.scans = {kind = "predict", tables = []}
        """
    )
    assert not run_study(folder / "study.toml", folder / "out").failures
    results = folder / "out" / "analyses"
    assert pd.read_csv(results / "all" / "sources.tsv", sep="\t")["kind"].tolist() == [
        "scans",
        "table",
        "borrowed",
    ]
    assert not (results / "scans" / "sources.tsv").exists()
    shutil.rmtree(folder / "large")
    write_model(model, folder / "large")
    assert run_study(folder / "study.toml", folder / "out").computed == ["all"]


def test_a_table_is_not_called_brain_data(stacked):
    page = page_of(stacked)
    assert page.headline.startswith("The brain data and the measures in anatomy predict group")
    assert "The brain data and the measures in anatomy added to" in page.methods
    alone = page_of(mindprint.predict(replace(COHORT, parcellations=()), target="group", **FAST))
    assert "What the measures in anatomy added" in alone.methods
    assert "brain data" not in alone.methods
