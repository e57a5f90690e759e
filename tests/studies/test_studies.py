import pandas as pd
import pytest

import mindprint
from mindprint import InputError
from mindprint.studies import runner
from mindprint.studies.demo import write_cohort
from mindprint.studies.planning import plan_jobs
from mindprint.studies.study_file import BUILT_IN, read_study
from tests.cohorts import planted, small
from tests.report.test_browser import open_in_chromium

COHORT = small(90, effect=0.25)
STUDY = f"""
format = 1
title = "A small study"
[data]
series = "series"
participants = "participants.tsv"
[defaults]
site = "site"
permutations = 39
[analysis.main]
kind = "predict"
each.group = {{ target = "group", figures = "scores" }}
each.sex = {{ target = "sex", explain = "none" }}
[analysis.groups]
kind = "compare"
by = "group"
full = true
[analysis.leak]
kind = "predict"
target = "sex"
leak = "column:sex"
explain = "none"
instead_of = "main-sex"
[[claim]]
claim = "A fair figure"
published = 0.85
analysis = "main-group"
[[claim]]
claim = "Too good to be true"
published = 1.01
analysis = "main-group"
[[claim]]
claim = "Nothing there"
published = 0.9
analysis = "main-sex"
[[claim]]
claim = "The planted regions"
analysis = "main-group"
regions = {sorted({end for edge in planted(COHORT) for end in edge})}
[[claim]]
claim = "Groups differ"
analysis = "groups"
question = "groups_differ"
[[claim]]
claim = "One edge is stronger"
analysis = "groups"
table = "edge_tests"
row = {{ region_a = "Frontal1_L", region_b = "Occipital1_R" }}
column = "difference"
"""


@pytest.fixture
def study(tmp_path):
    write_cohort(COHORT, tmp_path)
    (tmp_path / "study.toml").write_text(STUDY)
    return tmp_path / "study.toml"


def test_a_study_judges_claims_and_recomputes_only_what_changed(study, tmp_path):
    out = tmp_path / "out"
    first = mindprint.run_study(study, out)
    assert first.computed == ["main-group", "main-sex", "leak"]
    assert first.claims["verdict"].tolist() == [
        "reproduced",
        "lower than published",
        "no better than baseline",
        "supported",
        "not run",
        "not run",
    ]
    assert (
        pd.read_csv(out / "scores.tsv", sep="\t")
        .query("role == 'leak' and metric == 'accuracy'")["value"]
        .max()
        > 0.95
    )
    assert not (out / "analyses" / "leak" / "model").exists()
    assert open_in_chromium(first.report, tmp_path)["names"][0] == "A fair figure"
    assert '<figure class="wide">\n    <img alt="AUC' not in first.report.read_text("utf-8")
    assert mindprint.run_study(study, out).computed == []
    study.write_text(STUDY.replace('target = "sex", explain', 'target = "sex", seed = 1, explain'))
    (out / "analyses" / "leak" / "scores.tsv").unlink()
    again = mindprint.run_study(study, out, full=True)
    assert again.computed == ["main-sex", "groups", "leak"]
    assert again.claims["verdict"].tolist()[-2:] == ["supported"] * 2
    table = tmp_path / "participants.tsv"
    table.write_text(table.read_text().replace("\tF\t", "\tM\t", 1))
    assert mindprint.run_study(study, out, only="*-sex").computed == ["main-sex"]


def test_swapping_two_peoples_files_is_a_change(study, tmp_path):
    mindprint.run_study(study, tmp_path / "out", only="leak")
    first, second = sorted((tmp_path / "series").glob("*.npy"))[:2]
    contents = first.read_bytes(), second.read_bytes()
    first.write_bytes(contents[1])
    second.write_bytes(contents[0])
    assert mindprint.run_study(study, tmp_path / "out", only="leak").computed == ["leak"]


def test_one_failure_does_not_stop_the_rest(study, tmp_path):
    study.write_text(STUDY.replace('target = "group",', 'target = "group", cv = "kfold:900",'))
    outcome = mindprint.run_study(study, tmp_path / "out", only="main-*")
    assert outcome.computed == ["main-sex"]
    assert "main-group failed: 900 folds" in outcome.failures[0]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("permutations = 39", "permutatons = 39", r"\[defaults\].*Did you mean 'permutations'"),
        (
            'by = "group"',
            'by = "group"\ncovariats = "age"',
            r"analysis.groups.*Did you mean 'covariates'",
        ),
        ('leak = "column:sex"', 'model = "rigde"', "Did you mean 'ridge'"),
        ('target = "sex"\n', 'target = "sexx"\n', r"analysis.leak.*Did you mean 'sex'"),
        ('analysis = "main-sex"', 'analysis = "leak"', "claim 3.*leaks on purpose"),
        ("[analysis.groups]", '[analysis."../up"]', "becomes a folder"),
        ("format = 1", "format = 2", "Upgrade mindprint"),
        ("[data]", "[data", "not valid TOML"),
    ],
)
def test_mistakes_are_found_before_any_work(study, tmp_path, old, new, message):
    study.write_text(STUDY.replace(old, new))
    with pytest.raises(InputError, match=message):
        mindprint.run_study(study, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_studies_are_valid_study_files(name):
    assert len(read_study(name).claims) >= 12


@pytest.mark.parametrize(
    ("name", "folder", "only"),
    [
        ("movie", "pixar", "table6-isfc-whole-brain-forms,false-belief-groups-*"),
        ("autism", "abide", "cpm-social,groups"),
    ],
)
def test_built_in_studies_run_on_the_public_data(real_data, tmp_path, name, folder, only):
    outcome = mindprint.run_study(name, tmp_path, data=real_data / folder, only=only)
    assert (len(outcome.computed), outcome.failures) == (2, [])
    assert (outcome.claims["verdict"] != "not run").sum() >= 2


def test_a_tr_rule_may_name_a_person_whom_the_analysis_leaves_out():
    cohort = mindprint.simulate_cohort(60, 12)
    control = cohort.where("group == 'control'").ids[0]
    rules = {"default": 2.0, f"participant_id == '{control}'": 2.0}
    result = mindprint.predict(
        cohort, target="age", where="group == 'patient'", tr=rules, permutations=0, explain="none"
    )
    assert result.predictions["participant_id"].nunique() == 30


@pytest.mark.parametrize(("memory_gb", "expected"), [("64", 3), ("7", 2), ("1", 1)])
def test_analyses_get_a_core_each_as_far_as_memory_allows(study, monkeypatch, memory_gb, expected):
    monkeypatch.setattr(runner, "usable_cores", lambda: 3)
    monkeypatch.setenv("MINDPRINT_MEMORY_GB", memory_gb)
    plan = read_study(study)
    jobs = plan_jobs(plan, plan.analyses, study.parent, {})
    assert runner._fitting_workers(jobs) == expected
    assert runner._fitting_workers(jobs[:1]) == 1
