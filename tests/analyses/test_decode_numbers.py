"""`decode --target`: a number per event, scored within person."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import mindprint
from benchmarks.calibration import decode as designs
from mindprint import InputError
from mindprint.models.trial_regression import TrialRegressor
from tests.cohorts import with_columns

QUICK = {"target": "rating", "explain": "none", "cv": "kfold:3"}
COHORT, EVENTS = designs.rated(np.random.default_rng(0), effect=0.3)


def own_r(predictions):
    return predictions.groupby("participant_id")[["truth", "prediction"]].apply(
        lambda own: own["truth"].corr(own["prediction"])
    )


def main_score(result, **wanted):
    rows = result.scores.query("metric == 'r_within_person'")
    return rows[np.all([rows[name] == value for name, value in wanted.items()], axis=0)].iloc[0]


def test_the_verdicts_are_about_the_mean_of_each_persons_r(tmp_path):
    result = mindprint.decode(COHORT, EVENTS, target="Rating", family="none", learning_curve=True)
    real, control = (
        own_r(result.predictions.query("model == @name"))
        for name in ("template", "template (shifted)")
    )
    above, beyond, new = result.verdicts.itertuples()
    assert real.mean() > 0.7
    assert (above.answer, beyond.answer, new.answer) == ("yes", "yes", "untested")
    assert above.effect == pytest.approx(real.mean())
    assert main_score(result, role="main")["value"] == pytest.approx(real.mean())
    assert beyond.effect == pytest.approx(real.mean() - control.mean())
    gains = (real - control)[result.cohort.ids].groupby(result.cohort.units()).sum()
    expected = stats.t.sf(gains.mean() / gains.sem() / np.sqrt(2), len(gains) - 1)
    assert beyond.p_value == pytest.approx(expected)
    mindprint.save(result, tmp_path / "out")
    page = (tmp_path / "out" / "report.html").read_text()
    assert f"mean within-person r is {real.mean():.3f}" in page


def test_people_who_differ_only_in_their_mean_earn_nothing():
    rng = np.random.default_rng(1)
    cohort, events = designs.rated(rng)
    louder = cohort.map_runs(lambda i, run: replace(run, values=run.values * (1 + i)))
    result = mindprint.decode(louder, events, **QUICK)
    assert result.answer("above_chance") == "no"
    assert abs(main_score(result, role="main")["value"]) < 0.2


def test_a_number_that_follows_a_drift_is_untested_unless_it_adds_to_it():
    rng = np.random.default_rng(0)
    result = mindprint.decode(*designs.rated(rng, drift=0.5), **QUICK)
    assert main_score(result, role="main")["ci_low"] > 0
    assert set(result.verdicts["answer"]) == {"untested"}
    assert "the time in the run" in result.verdicts["test"][0]
    result = mindprint.decode(*designs.rated(rng, effect=0.3, drift=0.5), **QUICK)
    assert result.answer("above_chance") == "yes"


def test_numbers_of_shared_clips_are_tested_on_new_clips():
    rng = np.random.default_rng(0)
    arbitrary = mindprint.decode(*designs.rated_clips(rng), **QUICK)
    assert arbitrary.verdicts["answer"].tolist() == ["yes", "yes", "no"]
    rating = rng.normal(size=16)
    patterns = np.outer(rating, rng.normal(size=12)) + rng.normal(0, 0.3, (16, 12))
    signal = np.pad(designs.evoked(patterns), ((0, 4), (0, 0)))
    events = designs.events_of(np.zeros(16, int), rating=rating)
    real = mindprint.decode(designs.watching(rng, [signal] * 12), events, **QUICK)
    assert real.answer("new_events") == "yes"


def test_a_saved_model_predicts_new_people_with_or_without_their_ratings(tmp_path):
    questions = EVENTS.assign(trial_type="question", onset=EVENTS["onset"] + 9, rating=np.nan)
    events = pd.concat([EVENTS, questions])
    cohort = with_columns(COHORT, is_new=np.arange(15) >= 9)
    split = {"train": "is_new == False", "test": "is_new == True", "cv": "auto"}
    trained = mindprint.decode(cohort, events, **QUICK | split)
    mindprint.save(trained, tmp_path / "out")
    model = mindprint.load_model(tmp_path / "out")
    new = cohort.where("is_new == True")
    applied = mindprint.apply(model, new, events)
    mindprint.save(applied, tmp_path / "applied")
    held_out = trained.predictions.query("model == 'template'")
    np.testing.assert_allclose(applied.predictions["prediction"], held_out["prediction"], atol=1e-4)
    assert applied.answer("above_chance") == "yes"
    assert applied.verdicts["effect"][0] == pytest.approx(own_r(applied.predictions).mean())
    renamed = mindprint.apply(model, new, events.rename(columns={"rating": "vas"}), target="vas")
    assert renamed.verdicts.equals(applied.verdicts)
    blind = mindprint.apply(model, new, events.drop(columns="rating"), explain="none")
    np.testing.assert_array_equal(blind.predictions["score"], applied.predictions["score"])


def test_a_prediction_ignores_the_test_values_and_the_other_test_scans():
    rng = np.random.default_rng(0)
    cohort = with_columns(COHORT, part=np.arange(15) // 4)
    noisy = cohort.map_runs(
        lambda i, run: replace(run, values=rng.permutation(run.values)) if 0 < i < 4 else run
    )
    others = EVENTS["rating"].mask(EVENTS["participant_id"] <= 4, rng.normal(size=len(EVENTS)))
    others = others.mask((EVENTS["participant_id"] == 1) & (EVENTS.index == 15))
    split = QUICK | {"train": "part > 0", "test": "part == 0", "cv": "auto"}
    before, after = (
        mindprint.decode(*data, **split).predictions.set_index(["participant_id", "model", "event"])
        for data in ((cohort, EVENTS), (noisy, EVENTS.assign(rating=others)))
    )
    change = (after["score"] - before["score"][after.index]).abs()
    assert len(after) == len(before) - 4
    assert change["1"].max() < 1e-5 < change["2"].max()


def test_gaps_and_constant_ratings_are_left_out_with_a_ledger_row():
    rating = EVENTS["rating"].mask(EVENTS["participant_id"] == 2, 5).mask(EVENTS.index == 3)
    result = mindprint.decode(COHORT, EVENTS.assign(rating=rating), **QUICK)
    assert len(result.predictions.query("model == 'template'")) == 14 * 15
    counts = result.ledger["code"].value_counts()
    assert (counts["constant_target"], counts["event_without_value"]) == (1, 15)


def test_folds_are_dealt_among_the_people_who_can_be_scored():
    rating = EVENTS["rating"].mask(EVENTS["participant_id"] > 6, 5)
    result = mindprint.decode(COHORT, EVENTS.assign(rating=rating), **QUICK, family="none")
    assert result.predictions.groupby("fold")["participant_id"].nunique().tolist() == [2, 2, 2]


def test_a_group_is_scored_within_its_people_and_an_event_is_not_scored(tmp_path):
    cohort = with_columns(COHORT, half=np.where(np.arange(15) < 8, "first", "second"))
    result = mindprint.decode(cohort, EVENTS, **QUICK, by="half")
    groups = result.group_scores.query("metric != 'mae'")
    assert groups[["by", "metric"]].drop_duplicates().to_numpy().tolist() == [
        ["half", "r_within_person"]
    ]
    each = own_r(result.predictions.query("model == 'template'"))[cohort.ids]
    np.testing.assert_allclose(groups["value"], [each.iloc[:8].mean(), each.iloc[8:].mean()])
    mindprint.save(result, tmp_path / "out")
    assert (tmp_path / "out" / "figures" / "groups_1.svg").exists()


def test_a_number_per_run_is_refused_with_a_way_to_decode_it(real_data):
    events = pd.read_csv(real_data / "pain" / "events.tsv", sep="\t").query("trial_type == 'heat'")
    cohort = mindprint.load(real_data / "pain" / "mist122").take(np.arange(4))
    arguments = (cohort, events.assign(rating=events["run"]))
    with pytest.raises(InputError, match=r"only between runs.*--model ridge --features series"):
        mindprint.decode(*arguments, tr=2, **QUICK)
    result = mindprint.decode(*arguments, tr=2, model="ridge", features="series", **QUICK)
    assert result.predictions["prediction"].std() > 0


@pytest.mark.parametrize(
    ("events", "settings", "message"),
    [
        (EVENTS, {"target": "ratng"}, "Did you mean 'rating'"),
        (EVENTS.drop(columns="rating"), {}, "has no others"),
        (EVENTS.assign(rating="high"), {}, "--state-column rating"),
        (EVENTS.assign(rating=EVENTS["participant_id"]), {}, "use predict"),
        (EVENTS, {"positive": "A"}, "--positive names a state"),
        (EVENTS, {"model": "logistic"}, "does not predict a numeric target"),
    ],
)
def test_a_bad_target_is_explained(events, settings, message):
    with pytest.raises(InputError, match=message):
        mindprint.decode(COHORT, events, **QUICK | settings)


def test_a_late_response_is_found_and_scaled_despite_mislabelled_runs():
    rng = np.random.default_rng(0)
    y = rng.normal(size=1200)
    response = np.outer([0, 0, 0, 0.5, 1, 0.5], rng.normal(0, 0.4, 10)).ravel()
    X = np.outer(y, response) + rng.normal(size=(1200, 60))
    runs = np.arange(600) // 20
    labels = np.where(runs % 3, y[:600], rng.normal(size=600))
    model = TrialRegressor(n_regions=(10,)).fit(X[:600], labels, runs)
    assert np.corrcoef(model.coef_[0], response)[0, 1] > 0.93
    best = np.corrcoef(X[600:] @ response, y[600:])[0, 1] ** 2
    assert model.score(X[600:], y[600:]) > 0.8 * best


def test_pain_ratings(real_data):
    folder = real_data / "pain"
    cohort = mindprint.load(folder / "mist122")
    result = mindprint.decode(
        cohort, folder / "events.tsv", tr=2, states="heat", target="rating", explain="none"
    )
    assert own_r(result.predictions.query("model == 'template'")).mean() >= 0.25
    assert result.verdicts["answer"].tolist() == ["yes", "yes", "untested"]
