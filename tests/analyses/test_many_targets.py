"""Several targets in one command."""

import json

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.multitest import multipletests

import mindprint
from benchmarks.calibration import targets as calibration
from mindprint import InputError
from mindprint.cli.main import main
from mindprint.runtime.tsv import read_tsv
from tests.cohorts import QUICK, small, with_columns

FAST = {"cv": "kfold:3", "permutations": 19, "explain": "none"}


def with_noise(cohort, count=7):
    values = np.random.default_rng(0).normal(size=(count, len(cohort)))
    values[0, ::4] = np.nan
    return with_columns(cohort, **{f"noise_{k}": column for k, column in enumerate(values)})


COHORT = with_noise(small(90, effect=0.4))


@pytest.fixture(scope="module")
def many():
    return mindprint.predict(COHORT, target="group,noise_*", cv="kfold:3", permutations=19)


@pytest.fixture(scope="module")
def folder(many, tmp_path_factory):
    return mindprint.save(many, tmp_path_factory.mktemp("many") / "out").parent


@pytest.mark.parametrize("more", [{}, {"features": "fc", "hold_out": "site"}], ids=str)
def test_each_target_gets_what_it_would_alone(more):
    # Wide enough for the dual form, and with a dead region whose edges each fold fills in.
    cohort = with_noise(mindprint.simulate_cohort(60, 16), 2)
    cohort.parcellations[0].runs[3][0].values[:, 2] = np.nan
    settings = {"permutations": 99, "explain": "none"} | (more or {"cv": "kfold:3"})
    together = mindprint.predict(cohort, target=["noise_0", "group", "age"], **settings)
    assert together.targets["n"].tolist() == [45, 60, 60]
    for name, part in together.by_target.items():
        alone = mindprint.predict(cohort, target=name, **settings)
        pd.testing.assert_frame_equal(part.predictions, alone.predictions, atol=1e-3)
        pd.testing.assert_frame_equal(part.permutations, alone.permutations, atol=0.02)
        assert part.roles == alone.roles


def test_given_folds_are_factorised_once_for_all_targets(monkeypatch):
    sizes = []
    eigh = np.linalg.eigh
    monkeypatch.setattr(np.linalg, "eigh", lambda a: sizes.append(len(a)) or eigh(a))
    cohort = with_columns(COHORT, part=np.arange(90) % 2)
    mindprint.predict(cohort, target="noise_[1-6]", hold_out="part", covariates="none", **QUICK)
    assert sizes.count(45) == 2


def test_a_lone_discovery_gets_the_shuffles_that_its_q_value_needs(many):
    table = many.targets.set_index("target")
    assert table.index[table["answer"] == "yes"].tolist() == ["group"]
    assert table.loc["group", "added_answer"] == "yes"
    assert table.loc["group", "permutations"] > 8 / 0.05 > table["permutations"].median()
    for prefix in ("", "added_"):
        expected = multipletests(table[f"{prefix}p_value"], method="fdr_bh")[1]
        np.testing.assert_allclose(table[f"{prefix}q_value"], expected)


def test_a_target_that_passes_only_alone_does_not_pass_on_its_own_page():
    noise = np.random.default_rng(3).normal(size=90)
    weak = with_columns(COHORT, weak=(COHORT.column("group") == "patient") + 1.1 * noise)
    result = mindprint.predict(weak, target="weak,noise_*", **FAST)
    row = result.targets.iloc[0]
    assert row["p_value"] <= 0.05 < row["q_value"]
    assert result.by_target["weak"].answer("above_chance") == "no"
    assert result.model["weak"].above_chance == result.answer("above_chance") == "no"


def test_a_model_that_is_not_refitted_takes_many_targets_and_bins_only_the_numbers():
    result = mindprint.predict(
        COHORT, target="group,noise_1", model="lda", cv="kfold:3", explain="none", bins=2
    )
    assert result.targets["answer"].tolist() == ["yes", "no"]


def test_null_studies_seldom_make_a_discovery():
    found = pd.DataFrame([calibration.study(0, seed, 40) for seed in range(4)]).mean()
    assert found["false discovery rate"] <= 0.25
    assert abs(found["null score less chance"]) < 0.08


def test_a_target_is_never_its_own_covariate_or_site():
    result = mindprint.predict(
        COHORT, target="age,site,group", covariates="age", site="site", **FAST
    )
    assert result.targets["covariates"].tolist() == ["site", "age", "age,site"]


def test_a_matching_column_that_cannot_be_a_target_gets_a_ledger_row():
    cohort = with_columns(COHORT, noise_same=1.0, noise_none=np.nan, noise_id=COHORT.ids)
    result = mindprint.predict(cohort, target="NOISE_[1sni]*", **FAST)
    assert result.targets["target"].tolist() == ["noise_1"]
    assert (result.ledger["code"] == "not_a_target").sum() == 3
    with pytest.raises(InputError, match=r"Target noise_same: .*nothing to predict"):
        mindprint.predict(cohort, target="noise_1,noise_same", **FAST)
    with pytest.raises(InputError, match="None of these columns"):
        mindprint.predict(cohort, target="noise_[sn]*", **FAST)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"target": "nois*x"}, "No column matches"),
        ({"target": "age,grop"}, "Did you mean 'group'"),
        ({"target": " , "}, "is empty"),
        ({"target": "age,group", "positive": "ill"}, "No target has two classes"),
    ],
)
def test_a_mistaken_list_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        mindprint.predict(COHORT, **settings)


def test_motion_is_cautioned_against_once():
    rng = np.random.default_rng(0)
    motion = rng.uniform(0.1, 1, 40)
    scans = [rng.normal(size=(80, 8)) + 2 * fd * rng.normal(size=(80, 1)) for fd in motion]
    table = pd.DataFrame({"mean_fd": motion, "a": rng.normal(size=40), "b": rng.normal(size=40)})
    table.loc[::4, "b"] = np.nan
    result = mindprint.predict(
        mindprint.Cohort.from_arrays(scans, table), target="a,b", cv="kfold:3", permutations=0
    )
    assert sum("QC-FC" in reason for reason in result.cohort.ledger.cautions()) == 1


def test_a_name_with_a_comma_or_a_star_is_one_target():
    cohort = with_columns(COHORT, **{"iq, full*": COHORT.column("noise_1")})
    assert mindprint.predict(cohort, target="iq, full*", **FAST).model.target == "iq, full*"


def test_positive_is_for_the_targets_that_have_that_class():
    result = mindprint.predict(COHORT, target="group,age,sex", positive="control", **FAST)
    assert result.model["group"].classes[1] == "control"


def test_the_page_leads_to_each_target_and_discoveries_get_their_attributions(many, folder):
    html = (folder / "report.html").read_text()
    for name in many.by_target:
        assert f"targets/{name}/report.html" in html
        assert len(read_tsv(folder / "targets" / name / "predictions.tsv"))
    assert [path.parent.name for path in folder.rglob("attributions.tsv")] == ["group"]
    assert "carry it?</p><p>For group, " in html
    assert len(mindprint.plots.targets(folder, metric="r").numbers) == 7
    assert (
        "predict 1 of 8 targets: group" in json.loads((folder / "run.json").read_text())["summary"]
    )


def test_the_saved_models_are_applied_together_or_one_by_one(many, folder, tmp_path):
    new = with_noise(small(60, effect=0.4, seed=1), 6)
    models = mindprint.load_model(folder)
    result = mindprint.apply(models, new, by="group", permutations=19, explain="none")
    answers = result.targets.set_index("target")["answer"]
    assert answers[["group", "noise_1", "noise_6"]].tolist() == ["yes", "no", "untested"]
    assert set(result.score_differences["target"]) == set(answers.index) - {"group"}
    expected = mindprint.apply(many.model["group"], new).predictions["score"]
    one = mindprint.apply(models, new, target="group")
    for found in (result.by_target["group"], one):
        np.testing.assert_allclose(found.predictions["score"], expected, atol=1e-6)
    assert "models predict 1 of 7" in mindprint.save(result, tmp_path / "out").read_text()
    again = mindprint.apply(models, COHORT, target="noise_[01]", explain="none")
    assert again.targets["n"].tolist() == [0, 0]


def test_the_saved_models_can_be_borrowed(folder):
    new = with_noise(small(60, effect=0.4, seed=1))
    result = mindprint.predict(new, target="group,noise_1", borrow=folder, **FAST)
    assert result.targets["answer"].tolist() == ["yes", "no"]
    assert "borrowed out alone" in set(result.scores["model"])


def test_a_list_of_models_cannot_point_outside_its_folder(folder, tmp_path):
    (tmp_path / "models.json").write_text(json.dumps({"folders": [str(folder / "model/group")]}))
    with pytest.raises(InputError, match="damaged"):
        mindprint.load_model(tmp_path)


def test_jobs_do_not_change_the_answers():
    alone, spread = (
        mindprint.predict(COHORT, target="group,noise_[01]", jobs=jobs, **FAST).targets
        for jobs in (1, 2)
    )
    pd.testing.assert_frame_equal(alone, spread, atol=1e-3)


@pytest.fixture
def data(tmp_path):
    np.save(tmp_path / "scans.npy", [runs[0].values[:80] for runs in COHORT.parcellations[0].runs])
    names = {"noise_1": "../a b", "noise_2": "A/B"}
    COHORT.participants.rename(columns=names).to_csv(tmp_path / "people.tsv", sep="\t")
    return tmp_path


def test_a_repeated_flag_adds_targets_whose_names_stay_inside_the_result(data):
    flags = ["--target", "../a b", "--target", "A/B", "--target", "noise_*", "--explain", "none"]
    flags += ["--participants", str(data / "people.tsv"), "--permutations", "0", "--cv", "kfold:3"]
    assert main(["predict", str(data / "scans.npy"), *flags, "--out", str(data / "out")]) == 0
    assert len(list(data.glob("out/targets/*/report.html"))) == 7
    assert mindprint.load_model(data / "out").targets[:2] == ["../a b", "A/B"]


def test_a_study_sets_its_analyses_and_their_targets_side_by_side(data):
    (data / "study.toml").write_text(
        """
        data = {series = "scans.npy", participants = "people.tsv"}
        defaults = {cv = "kfold:3", permutations = 99, explain = "none"}
        [analysis.noise]
        kind = "predict"
        target = ["noise_3", "noise_4"]
        [analysis.group]
        kind = "predict"
        target = "group"
        each = {all = {}, older = {where = "age > 20"}}
        """
    )
    outcome = mindprint.run_study(data / "study.toml", data / "out")
    table = read_tsv(data / "out" / "analyses.tsv").set_index("analysis")
    assert table["answer"].to_dict() == {
        "noise: noise_3": "no",
        "noise: noise_4": "no",
        "group: all": "yes",
        "group: older": "yes",
    }
    assert all((data / "out" / report).is_file() for report in table["report"])
    assert "Side by side" in outcome.report.read_text()
    assert len(mindprint.plots.targets(data / "out", metric="auc", added=True).numbers) == 2


def test_a_targets_verdict_names_all_its_shuffles(monkeypatch):
    monkeypatch.setattr("mindprint.stats.sequential._STEPS", 40)
    settings = {"cv": "kfold:3", "permutations": 1000, "explain": "none"}
    result = mindprint.predict(COHORT, target="group,noise_1", **settings)
    count = result.targets["permutations"][0]
    assert count > 1000
    assert result.by_target["group"].verdicts["test"][0].startswith(f"{count:,} permutations")
