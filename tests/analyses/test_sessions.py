"""A sample for each visit, or for the change between two."""

import json

import numpy as np
import pandas as pd
import pytest

import mindprint
from benchmarks.calibration.repeats import longitudinal, write_visits
from mindprint.analyses.inputs import prepare, with_roles
from mindprint.analyses.settings import PredictSettings
from mindprint.cli.main import main
from mindprint.cohort.sessions import in_order
from mindprint.samples.measures import FisherZ
from mindprint.samples.people import measure_people
from tests.cohorts import QUICK, score, small, with_columns

FAST = {"cv": "kfold:3", "permutations": 99, "explain": "none"}
TABLE, SCANS = longitudinal(np.random.default_rng(0), 40, effect=0.5)


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    return mindprint.load(*write_visits(tmp_path_factory.mktemp("visits"), TABLE, SCANS))


def loaded(folder, table, rows=slice(None)):
    data, path = write_visits(folder, TABLE.iloc[rows], SCANS[rows])
    table.to_csv(path, sep="\t", index=False)
    return mindprint.load(data, path)


def prepared(cohort, sessions, target="symptoms", **settings):
    settings = PredictSettings(target=target, sessions=sessions, **settings)
    return with_roles(prepare(cohort, settings), settings, [target])


def of_visit(name, visit):
    return TABLE[name].to_numpy()[visit - 1 :: 2]


@pytest.mark.parametrize(
    "labels",
    ["1 2 10", "pre post", "baseline 6m 1y", "V01 V02 V11", "test retest", "bl fu1 fu2", "A B"],
)
def test_sessions_are_put_in_order(labels):
    assert in_order(labels.split()[::-1]) == labels.split()


def test_each_visit_has_its_own_scan_and_row_and_a_persons_visits_share_a_fold(cohort):
    result = mindprint.predict(cohort, target="symptoms", sessions="each", **FAST)
    rows = result.predictions.query("model == 'ridge'").sort_values(["participant_id", "session"])
    assert rows["session"].tolist() == ["1", "2"] * 40
    np.testing.assert_allclose(rows["truth"], TABLE["symptoms"])
    assert rows.groupby("participant_id")["fold"].nunique().max() == 1
    assert result.answer("above_chance") == "yes"
    assert {"age", "session"} <= set(result.roles.covariates)
    assert not result.ledger["code"].str.contains("same_person").any()


def test_a_change_subtracts_features_and_the_target_and_allows_for_the_baseline(cohort):
    changed, roles = prepared(cohort, "change")
    z = np.array([np.arctanh(np.corrcoef(scan.T)[np.triu_indices(12, 1)]) for scan in SCANS])
    np.testing.assert_allclose(measure_people(changed, [FisherZ()])[0], z[1::2] - z[::2], atol=1e-5)
    difference = of_visit("symptoms", 2) - of_visit("symptoms", 1)
    np.testing.assert_allclose(changed.numbers("symptoms"), difference)
    np.testing.assert_allclose(changed.numbers("baseline symptoms"), of_visit("symptoms", 1))
    np.testing.assert_allclose(changed.numbers("age"), of_visit("age", 1))
    assert {"baseline symptoms", "change in age", "age"} <= set(roles.covariates)
    assert any("later value minus the earlier" in one for one in changed.ledger.cautions())


def test_a_class_that_changes_is_the_later_one_and_a_constant_is_itself(tmp_path):
    state = np.where((np.arange(80) % 2 == 1) & (np.arange(80) < 30), "ill", "well")
    once = TABLE["symptoms"].where(TABLE["session_id"] == "ses-1")
    cohort = loaded(tmp_path, TABLE.assign(state=state, once=once))
    assert prepared(cohort, "change", "state")[0].column("state").tolist() == list(state[1::2])
    np.testing.assert_allclose(prepared(cohort, "change", "once")[0].numbers("once"), once[::2])
    each, _ = prepared(cohort, "each", "once")
    np.testing.assert_allclose(each.numbers("once"), once[::2].repeat(2))
    assert each.ledger.has("carried_value")


def test_a_missing_visit_or_code_is_never_taken_for_a_change(tmp_path):
    table = TABLE.assign(symptoms=TABLE["symptoms"].mask(TABLE.index == 3, 999)).drop(index=5)
    cohort = loaded(tmp_path, table, slice(1, None))
    changed, _ = prepared(cohort, "change")
    assert list(changed.ids) == list(of_visit("participant_id", 1)[3:])
    assert len(prepared(cohort, "each")[0]) == 77


def test_pooled_visits_have_their_mean_age_and_can_be_identified(tmp_path):
    site = np.where(np.arange(80) < 41, "A", "B")
    cohort = loaded(tmp_path, TABLE.assign(site=site, dx=np.arange(80) // 2 % 2))
    pooled, roles = prepared(cohort, "pool", "dx")
    np.testing.assert_allclose(pooled.numbers("age"), (of_visit("age", 1) + of_visit("age", 2)) / 2)
    assert pooled.column(roles.site).tolist()[19:22] == ["A", "A+B", "B"]
    assert mindprint.identify(cohort).answer("above_chance") == "yes"
    assert "age" in mindprint.predict(cohort, target="dx", **FAST).roles.covariates


def test_where_picks_visits(cohort, tmp_path):
    each, _ = prepared(cohort, "each", where="session_id == 'ses-2'")
    np.testing.assert_allclose(each.numbers("symptoms"), of_visit("symptoms", 2))
    later = TABLE[::2].assign(session_id="ses-3", symptoms=np.arange(40.0))
    cohort = loaded(tmp_path, pd.concat([TABLE, later]))
    changed, _ = prepared(cohort, "change", where="session_id == 'ses-3'")
    np.testing.assert_allclose(changed.numbers("symptoms"), np.arange(40))


def test_motion_in_sidecars_is_each_visits_own(tmp_path):
    data, table = write_visits(tmp_path, TABLE, SCANS)
    motion = np.random.default_rng(0).uniform(0.05, 0.3, 80).round(3)
    for file, value in zip(sorted(data.glob("*.npy")), motion, strict=True):
        file.with_suffix(".json").write_text(json.dumps({"MeanFramewiseDisplacement": value}))
    changed, roles = prepared(mindprint.load(data, table), "change")
    np.testing.assert_allclose(changed.numbers("change in mean_fd"), np.diff(motion)[::2])
    assert "change in mean_fd" in roles.covariates


@pytest.mark.parametrize(("sessions", "n_rows"), [("each", 60), ("change", 30)])
def test_a_saved_model_treats_new_visits_as_it_did_its_own(cohort, sessions, n_rows, tmp_path):
    trained = mindprint.predict(cohort, target="symptoms", sessions=sessions, cv="kfold:3")
    mindprint.save(trained, tmp_path / "trained")
    model = mindprint.load_model(tmp_path / "trained")
    table, scans = longitudinal(np.random.default_rng(1), 30, effect=0.5)
    result = mindprint.apply(model, mindprint.load(*write_visits(tmp_path, table, scans)))
    mindprint.save(result, tmp_path / "applied")
    assert len(result.predictions) == n_rows
    assert ("session" in result.predictions) == (sessions == "each")
    assert score(result, "r") > 0.6
    assert "scores" not in mindprint.apply(model, cohort, explain="none").tables


def test_a_model_of_visits_serves_single_scans_but_one_of_change_does_not(cohort):
    each, change = (
        mindprint.predict(cohort, target="symptoms", sessions=mode, cv="kfold:3", **QUICK).model
        for mode in ("each", "change")
    )
    single = mindprint.Cohort.from_arrays(SCANS[:3] + 1)
    assert len(mindprint.apply(each, single).predictions) == 3
    with pytest.raises(mindprint.InputError, match="whose names give the visit"):
        mindprint.apply(change, single)
    with pytest.raises(mindprint.InputError, match="trained with --sessions change"):
        mindprint.apply(change, cohort, sessions="pool")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "use them all with --sessions"),
        ({"sessions": "change", "features": "tangent"}, "cannot subtract the features tangent"),
    ],
)
def test_what_cannot_be_done_is_explained(cohort, settings, message):
    with pytest.raises(mindprint.InputError, match=message):
        mindprint.predict(cohort, target="symptoms", **settings)
    with pytest.raises(mindprint.InputError, match="whose names give the visit"):
        mindprint.predict(small(20), target="group", sessions="each")


def with_sheet(folder, sheet):
    sheet.to_csv(folder / "sheet.tsv", sep="\t")
    return mindprint.load(*write_visits(folder, TABLE, SCANS), tables=folder / "sheet.tsv")


def test_a_table_with_a_row_per_visit_is_matched_and_subtracted(tmp_path, capsys):
    rng = np.random.default_rng(1)
    names = (TABLE["participant_id"] + "_" + TABLE["session_id"]).rename("Measure:volume")
    sheet = pd.DataFrame(rng.normal(size=(80, 3)), names).add_prefix("m")
    sheet["m0"] += TABLE["symptoms"].to_numpy() / 2
    cohort = with_sheet(tmp_path, sheet.iloc[:0:-1])
    values = sheet.to_numpy()
    values[0] = np.nan
    for sessions, expected in (("each", values), ("change", values[1::2] - values[::2])):
        result = mindprint.predict(cohort, target="symptoms", sessions=sessions, **FAST)
        np.testing.assert_allclose(result.cohort.table("sheet"), expected)
        assert not mindprint.apply(result.model, cohort).predictions["scored"].any()
    with pytest.raises(mindprint.InputError, match="sheet has a row per visit"):
        mindprint.predict(cohort, target="age", **FAST)
    later = mindprint.load(tmp_path / "series", tables=tmp_path / "sheet.tsv", session="2")
    np.testing.assert_allclose(later.table("sheet"), values[1::2])
    with pytest.raises(mindprint.InputError, match="no row of session 3"):
        mindprint.load(tables=tmp_path / "sheet.tsv", session="3")
    assert main(["inspect", str(tmp_path / "series"), "--table", str(tmp_path / "sheet.tsv")]) == 0
    assert "sheet: 79 rows of 3 columns" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("sessions", "message"), [("each", "at session 2"), ("change", "later value of symptoms")]
)
def test_a_table_that_holds_the_target_at_one_visit_is_refused(sessions, message, tmp_path):
    sheet = TABLE[1::2].set_index("participant_id")[["symptoms"]].add_prefix("final_")
    with pytest.raises(mindprint.InputError, match=message):
        mindprint.predict(with_sheet(tmp_path, sheet), target="symptoms", sessions=sessions, **FAST)


def test_a_model_of_change_that_adjusts_for_its_baseline_can_be_borrowed(cohort):
    settings = FAST | {"sessions": "change", "target": "symptoms"}
    lender = mindprint.predict(cohort.take(np.arange(20)), adjust=True, **settings).model
    settings["target"] = "age"
    with pytest.raises(mindprint.InputError, match="would write age"):
        mindprint.predict(cohort.take(np.arange(20, 40)), borrow=lender, **settings)
    other = with_columns(cohort, mood=np.sin(np.arange(40))).take(np.arange(20, 40))
    result = mindprint.predict(other, borrow=lender, **settings | {"target": "mood"})
    assert result.sources["kind"].tolist() == ["scans", "borrowed"]


def test_a_pattern_does_not_match_a_change_a_second_time(cohort):
    result = mindprint.predict(cohort, target="*toms", sessions="change", **FAST)
    assert result.targets["target"].tolist() == ["symptoms"]


def test_a_visit_may_lack_one_of_two_tasks(tmp_path):
    for place, (row, scan) in enumerate(zip(TABLE.itertuples(), SCANS, strict=True)):
        for task, part, lacking in (("rest", scan[:75], (0,)), ("film", scan[75:], (4, 5))):
            if place not in lacking:
                np.save(tmp_path / f"{row.participant_id}_{row.session_id}_task-{task}.npy", part)
    TABLE.to_csv(tmp_path / "participants.tsv", sep="\t", index=False)
    cohort = mindprint.load(tmp_path, tmp_path / "participants.tsv", task="rest,film")
    for sessions, counts in (("each", [79, 78]), ("change", [39, 39])):
        result = mindprint.predict(cohort, target="symptoms", sessions=sessions, **FAST)
        assert result.sources["people"].tolist() == counts


def test_compare_relates_change_to_change(cohort):
    result = mindprint.compare(cohort, by="symptoms", sessions="change", permutations=99)
    assert result.answer("groups_differ") == "yes"
    with pytest.raises(mindprint.InputError, match="cannot subtract the features isfc"):
        mindprint.compare(cohort, by="symptoms", sessions="change", features="isfc")


def test_a_study_mixes_the_modes(tmp_path, capsys):
    write_visits(tmp_path, TABLE, SCANS)
    shared = 'kind = "predict", target = "symptoms", cv = "kfold:3", explain = "none"'
    (tmp_path / "study.toml").write_text(
        'data = {series = "series", participants = "visits.tsv"}\n'
        f'analysis.each = {{{shared}, sessions = "each", by = "session"}}\n'
        f'analysis.change = {{{shared}, sessions = "change"}}\n'
    )
    assert main(["run", str(tmp_path / "study.toml"), "--out", str(tmp_path / "out")]) == 0
    assert "80 visits of 40 people" in (tmp_path / "out/analyses/each/methods.md").read_text()
    assert "second visit minus" in (tmp_path / "out/analyses/change/methods.md").read_text()


@pytest.mark.parametrize(
    ("session", "sessions", "n_people"), [("1", "pool", 45), (None, "change", 36)]
)
def test_the_psychosis_outcomes_run_from_baseline_and_change(
    real_data, session, sessions, n_people
):
    folder = real_data / "psychosis"
    outcomes = folder / "bprs_change_scores.txt"
    cohort = mindprint.load(folder / "series", outcomes, session=session)
    settings = FAST | {"where": "timepoint == 4", "sessions": sessions}
    rows = mindprint.predict(cohort, target="outcome", **settings).predictions
    given = pd.read_csv(outcomes, sep="\t").query("timepoint == 4").set_index("BIDS_ID")["outcome"]
    assert rows["participant_id"].nunique() == n_people
    np.testing.assert_allclose(rows["truth"], given[rows["participant_id"]])
