from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import mindprint
from benchmarks.calibration import decode as calibration
from mindprint import InputError
from mindprint.analyses.inputs import load_events
from mindprint.cohort.roles import Roles
from mindprint.evaluate.event_design import EventDesign
from mindprint.evaluate.event_splits import new_event_folds
from mindprint.evaluate.event_timing import Timing
from mindprint.evaluate.leaks import as_white_noise
from mindprint.evaluate.splits import Fold
from mindprint.samples.samples import SampleInfo
from mindprint.samples.window_measures import WindowSeries
from mindprint.samples.window_plan import WindowSpec
from mindprint.samples.windows import Windows
from tests.cohorts import score

COHORT, EVENTS = mindprint.simulate_film(40, 12, n_events=10)
KNOWN_ONLY = {"new_events": False, "relabellings": 0, "explain": "none", "cv": "kfold:3"}
MODELS = [
    "template",
    "ridge",
    "svm",
    "mvpa",
    "forest:n_estimators=20",
    "mlp:epochs=8",
    "stgcnn:epochs=8",
    "lstm:epochs=8",
    "cnn:epochs=8",
]
FEATURES = ["whitened", "activity", "fc", "isfc", "statistics"]


def windows_of(cohort, table, lag=4.0, window=None):
    events = load_events(table, cohort, None)
    spec = WindowSpec.of(cohort, events, lag, window)
    return Windows.of(cohort, events, spec, SampleInfo.of(cohort, Roles()))


def test_real_states_are_decoded_in_new_events_and_the_control_is_at_chance():
    result = mindprint.decode(COHORT, EVENTS, by="stage", positive="social")
    assert result.verdicts["answer"].tolist() == ["yes"] * 3
    assert score(result, role="control") == pytest.approx(0.5, abs=0.09)
    assert set(result.group_scores["by"]) == {"event", "stage"}
    assert set(result.region_importance.nlargest(4, "importance").index) == {0, 1, 2, 3}
    during = np.interp(
        EVENTS["onset"] + 5, result.time_course["time"], result.time_course["p_social"]
    )
    assert ((during > 0.5) == (EVENTS["trial_type"] == "social")).all()


def test_arbitrary_states_are_recognised_but_not_decoded():
    result = mindprint.decode(*mindprint.simulate_film(40, 12, effect=0, n_events=10))
    assert result.answer("beyond_control") == "yes"
    assert score(result, scheme="relabelled_events") == pytest.approx(score(result), abs=0.06)
    assert sum(calibration.one_film(0, seed)["new_events"] for seed in range(10)) <= 1


@pytest.mark.parametrize("feature", FEATURES)
def test_no_model_decodes_white_noise(feature):
    models = [name for name in MODELS if not name.startswith("stgcnn") or feature in ("fc", "isfc")]
    result = mindprint.decode(
        as_white_noise(COHORT, 0), EVENTS, model=models, features=feature, **KNOWN_ONLY
    )
    assert result.scores.query("metric == 'accuracy' and role != 'control'")["value"].max() < 0.59


def test_white_noise_earns_a_yes_no_more_often_than_it_should():
    found = [calibration.one_noise_film("isfc", seed) for seed in range(15)]
    assert sum(one["above_chance"] for one in found) <= 2


def test_the_time_locked_protocol_decodes_white_noise_and_gets_no_credit():
    noise = as_white_noise(mindprint.simulate_film(100, 12, n_events=10)[0], 0)
    result = mindprint.decode(
        noise,
        EVENTS,
        model="svm",
        features="isfc",
        isfc_reference="time-locked",
        relabellings=0,
        explain="none",
    )
    assert min(score(result), score(result, role="control")) > 0.65
    assert result.verdicts["answer"].tolist() == ["no", "no", "untested"]
    assert result.model is None


def test_windows_keep_the_clock_across_censoring_and_a_late_start():
    def ramp(_, run):
        values = np.tile(np.arange(3, len(run.values), dtype="f4")[:, None], 12)
        values[[0, 10]] = np.nan
        return replace(run, values=values, start_s=6.0)

    cohort = COHORT.map_runs(ramp)
    kept = cohort.parcellations[0].runs[0][0].values[:, 0]
    first = windows_of(cohort, EVENTS).samples([WindowSeries()]).X[0].reshape(5, 12)[:, 0]
    np.testing.assert_allclose(
        first * np.nanstd(kept) + np.nanmean(kept), [12, np.nan, 14, 15, 16], atol=1e-3
    )


def test_held_out_events_and_their_neighbours_are_never_trained_on():
    events = EVENTS.assign(onset=[20, 32, 60, 90, 120, 150, 180, 210, 240, 254.0])
    windows = windows_of(COHORT.with_own_ledger(), events)
    person, onset = windows.plan["person"].to_numpy(), windows.plan["onset"].to_numpy()
    people = [
        Fold(str(k), np.flatnonzero(person % 5 != k), np.flatnonzero(person % 5 == k))
        for k in range(5)
    ]
    states = 1 * (windows.plan["state"] == "social").to_numpy()
    design = EventDesign(
        (windows.event,), states, np.ones(400, bool), Timing.of(windows.plan, None)
    )
    folds = new_event_folds(people, windows, design, 6.0)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(400))
    assert len({frozenset(onset[fold.test]) for fold in folds}) == 25
    for fold in folds:
        assert np.abs(onset[fold.train, None] - onset[fold.test]).min() >= 16


def test_three_states_with_each_persons_own_timing():
    rng, rows, series = np.random.default_rng(0), [], []
    for person in range(15):
        own = rng.normal(size=(330, 6))
        for place, stimulus in enumerate(rng.permutation(24)):
            state = stimulus % 4
            own[13 * place + 2 : 13 * place + 6, state] += 2
            rows.append((str(person + 1), 26 * place, 8, "abcd"[state], stimulus))
        series.append(own)
    events = pd.DataFrame(
        rows, columns=["participant_id", "onset", "duration", "trial_type", "stim_file"]
    )
    cohort, settings = (
        mindprint.Cohort.from_arrays(series, tr_s=2),
        {"states": "a,b,c", "relabellings": 0},
    )
    # Without their names, held-out stimuli could be among those trained on.
    assert (
        mindprint.decode(cohort, events.drop(columns="stim_file"), **settings).answer("new_events")
        == "untested"
    )
    result = mindprint.decode(cohort, events, **settings)
    assert {"p_a", "p_b", "p_c"} < set(result.predictions)
    assert score(result, scheme="new_events") > 0.85
    assert result.answer("new_events") == "yes"


@pytest.mark.parametrize(
    ("events", "settings", "message"),
    [
        (EVENTS.assign(onset=EVENTS["onset"] * 1000), {}, "past the end of every scan"),
        (EVENTS, {"states": "social"}, "needs from 2"),
        (EVENTS, {"states": "social,physics"}, "Did you mean 'physical'"),
        (EVENTS, {"window": 2, "features": "fc"}, "3 or more volumes"),
        (EVENTS, {"window": 10000}, "longer than every scan"),
    ],
)
def test_bad_events_are_explained(events, settings, message):
    with pytest.raises(InputError, match=message):
        mindprint.decode(COHORT, events, **settings)


def test_partly_cloudy(real_data):
    folder = real_data / "pixar"
    cohort = mindprint.load([folder / "aal116", folder / "basc064"])
    result = mindprint.decode(cohort, folder / "events.tsv", tr=2, relabellings=0, explain="none")
    assert score(result) >= 0.935
    assert score(result, scheme="new_events") >= 0.75
    assert score(result, role="control") < 0.55
    graph = mindprint.decode(
        mindprint.load(folder / "aal116"),
        folder / "events.tsv",
        tr=2,
        regions="tom-pain-12",
        model="stgcnn",
        **KNOWN_ONLY,
    )
    assert score(graph) >= 0.65
