"""`decode` takes neither time nor a repeated stimulus for a state, and sees no test label."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import balanced_accuracy_score

import mindprint
from benchmarks.calibration import decode as designs
from tests.cohorts import with_columns

QUICK = {"explain": "none", "relabellings": 0, "cv": "kfold:2"}


def decoded(cohort, events, **settings):
    result = mindprint.decode(cohort, events, **QUICK | settings)
    return result, result.verdicts.set_index("question").loc["new_events"]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(
    ("order", "shape", "reason"),
    [
        ("A" * 10 + "B" * 10, designs.straight, "single block"),
        ("A" * 5 + "B" * 10 + "A" * 5, designs.curved, "single block"),
        ("AAAAABBBBB" * 2, designs.wandering, "4 separate stimuli or blocks"),
    ],
)
def test_states_in_a_few_blocks_are_untested(rng, order, shape, reason):
    result, verdict = decoded(*designs.drifting(order, shape, rng))
    assert result.answer("above_chance") == "yes"
    assert verdict["answer"] == "untested"
    assert reason in verdict["test"]
    assert result.cohort.ledger.has("new_events_untested")


def test_a_score_that_a_drift_explains_gets_no_yes(rng):
    order = "AAABAAABAAABAAAB" + "ABBABAAB" + "ABBBABBBABBBABBB"
    result, verdict = decoded(*designs.drifting(order, designs.straight, rng))
    new = result.scores.query("scheme == 'new_events' and metric == 'balanced_accuracy'")
    assert new["value"].iloc[0] > 0.6
    assert verdict["answer"] == "untested"
    assert "the time in the run" in verdict["test"]
    assert decoded(*designs.drifting(order, designs.straight, rng, 1.5))[1]["answer"] == "yes"


@pytest.mark.parametrize(
    ("sessions", "answer"), [("AAAABBBB", "untested"), ("AB", "untested"), ("ABBAABBA", "yes")]
)
def test_states_that_fill_whole_runs_need_runs_in_a_mixed_order(rng, sessions, answer):
    patterns = rng.normal(size=(2, designs.REGIONS))
    runs = dict(enumerate(designs.order(sessions), start=1))
    names = {run: f"ses-{1 + 2 * (run - 1) // len(runs)}_run-{run}" for run in runs}
    signals = {names[run]: designs.evoked(patterns[[state] * 4]) for run, state in runs.items()}
    series = [
        {name: own + rng.normal(size=own.shape) for name, own in signals.items()} for _ in range(6)
    ]
    events = pd.concat(designs.events_of(np.full(4, y), run=run) for run, y in runs.items())
    assert decoded(designs.with_runs(series), events)[1]["answer"] == answer


def test_a_block_design_is_tested_over_its_blocks(rng):
    _, verdict = decoded(*designs.drifting(designs.BLOCKS, designs.straight, rng, effect=1.0))
    assert (verdict["answer"], verdict["test"]) == ("yes", "a test over 8 events")


@pytest.mark.parametrize(
    "form",
    [
        {},
        {"column": "stim_file", "filled": 0.5},
        {"column": "movie", "size": 0},
        {"column": "code", "size": 0, "shuffled": "clips"},
        {"column": "video", "size": 0, "shuffled": "within states"},
    ],
    ids=str,
)
def test_repeats_are_one_event_and_a_real_state_is_still_found(rng, form):
    result, verdict = decoded(*designs.repeating(rng, effect=2.0, **form))
    assert verdict["answer"] == "yes"
    assert 6 <= result.event_groups["group"].nunique() <= 10
    assert result.event_groups.groupby(["participant_id", "group"]).size().min() >= 3


def test_a_row_of_another_state_without_a_stimulus_hides_no_repeats(rng):
    cohort, events = designs.repeating(rng, column="stim_file", size=0)
    rest = pd.DataFrame({"onset": [0], "duration": 2, "trial_type": "rest"})
    events = pd.concat([events.query("participant_id == 1").drop(columns="participant_id"), rest])
    assert decoded(cohort, events, states="A,B")[1]["test"] == "a test over 10 events"


def test_in_own_orders_only_named_stimuli_are_tested(rng):
    result, _ = decoded(*designs.repeating(rng, column="image", shuffled="clips", filled=0.8))
    tested = result.predictions.query("scheme == 'new_events' and model == 'template'")
    assert result.cohort.ledger.has("unnamed_stimulus")
    assert len(tested) == len(result.event_groups) < 30 * designs.PEOPLE


def test_columns_that_name_no_stimulus_change_nothing(rng):
    cohort, events = mindprint.simulate_film(12, 12)
    others = {"stim_file": "cross.png", "value": events["trial_type"], "rt": rng.random(12)}
    _, verdict = decoded(cohort, events.assign(**others))
    assert (verdict["answer"], verdict["test"]) == ("yes", "a test over 12 events")


def test_a_saved_decoder_takes_no_drift_for_a_state(rng):
    trained, _ = decoded(*designs.drifting("ABBA" * 3, designs.straight, rng, effect=1.0))
    cohort, events = designs.drifting("A" * 10 + "B" * 10, designs.straight, rng)
    applied = mindprint.apply(trained.model, cohort, events, explain="none")
    assert applied.answer("above_chance") == "untested"


def test_every_verdict_can_be_worked_out_from_the_predictions():
    result, _ = decoded(*mindprint.simulate_film(16, 12, effect=0.2, n_events=11))
    table = result.predictions.merge(result.event_groups)
    table["unit"] = table["participant_id"].map(
        dict(zip(result.cohort.ids, result.cohort.units(), strict=True))
    )
    share = table.groupby(["model", "scheme", "truth"])["truth"].transform("size") * 2
    table["merit"] = ((table["truth"] == table["prediction"]) - 0.5) / share
    verdicts = result.verdicts.set_index("question")
    for question, scheme, unit, controlled in (
        ("above_chance", "event_recognition", "unit", False),
        ("beyond_control", "event_recognition", "unit", True),
        ("new_events", "new_events", "group", True),
    ):
        real, control = (
            table[(table["scheme"] == scheme) & (table["model"] == model)]
            for model in ("template", "template (shifted)")
        )
        ours, theirs = (balanced_accuracy_score(t.truth, t.prediction) for t in (real, control))
        gains = real.groupby(unit)["merit"].sum()
        if controlled:
            gains -= control.groupby(unit)["merit"].sum()
        p_value = stats.norm.sf(gains.sum() / np.sqrt(2 * (gains**2).sum()))
        if unit == "unit":
            p_value = stats.t.sf(gains.mean() / gains.sem() / np.sqrt(2), len(gains) - 1)
        verdict = verdicts.loc[question]
        assert verdict["effect"] == pytest.approx(ours - (theirs if controlled else 0.5))
        assert verdict["effect"] == pytest.approx(gains.sum())
        assert verdict["ci_low"] < verdict["effect"] < verdict["ci_high"]
        assert verdict["p_value"] == pytest.approx(p_value)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"features": "isfc", "model": "svm"},
        {"features": "statistics,fc", "model": "ridge"},
        {"model": "ridge", "dominant": 6},
    ],
    ids=str,
)
def test_a_prediction_ignores_the_test_labels_and_the_other_test_scans(rng, settings):
    cohort, shared = mindprint.simulate_film(16, 12, n_events=8)
    cohort = with_columns(cohort, part=np.arange(16) // 4)
    events = pd.concat(shared.assign(participant_id=person) for person in cohort.ids)
    events["stim_file"] = events["trial_type"] + events["onset"].astype(str)
    noisy = cohort.map_runs(
        lambda i, run: (
            replace(run, values=rng.normal(size=run.values.shape).astype("f4"))
            if 0 < i < 4
            else run
        )
    )
    # The test people's events trade states and stimuli, and keep their times.
    relabelled = events.copy()
    is_tested = events["participant_id"].isin(cohort.ids[:4]).to_numpy()
    labels = ["trial_type", "stim_file"]
    relabelled.loc[is_tested, labels] = events[is_tested][labels].to_numpy()[::-1]
    split = {"train": "part > 0", "test": "part == 0", "cv": "auto"} | settings

    def own_and_others(*data, **more):
        table = decoded(*data, **split | more)[0].predictions
        is_own = table["participant_id"] == cohort.ids[0]
        return table["score"][is_own], table["score"][~is_own]

    before = own_and_others(cohort, events)
    after = own_and_others(noisy, events)
    np.testing.assert_allclose(after[0], before[0], atol=1e-5)
    assert not np.allclose(after[1], before[1], atol=1e-5)
    known, _ = own_and_others(noisy, relabelled, new_events=False)
    np.testing.assert_allclose(known, before[0][: len(known)], atol=1e-5)


def test_relatives_stay_together_unless_told_otherwise():
    cohort, events = mindprint.simulate_film(20, 12, n_events=4)
    cohort = with_columns(cohort, family_id=np.arange(20) // 2)

    def folds_per_family(**settings):
        table = decoded(cohort, events, new_events=False, **settings)[0].predictions
        family = cohort.column("family_id")[table["participant_id"]].to_numpy()
        return table.groupby(family)["fold"].nunique().max()

    assert folds_per_family() == 1
    assert folds_per_family(family="none") == 2
