import numpy as np
import pandas as pd
import pytest

import mindprint
from mindprint.analyses.decode import decoding_scores
from mindprint.analyses.predict import prediction_scores
from mindprint.analyses.settings import DecodeSettings, PredictSettings
from mindprint.studies.demo import write_cohort
from mindprint.studies.planting import plant_in_people
from mindprint.studies.study_file import read_study

STUDY = """
[data]
series = "series"
participants = "participants.tsv"
[analysis.null]
{analysis}
features = "fc"
cv = "kfold:2"
explain = "none"
planted = {size}
[[claim]]
claim = "The network finds it"
analysis = "null"
published = 0.9
[[claim]]
claim = "So does ridge"
analysis = "null"
model = "ridge"
"""
PREDICT = """kind = "predict"
target = "sex"
permutations = 0
where = "participant_id != 'sub-01'"
tr = { default = 2, "participant_id == 'sub-01'" = 3 }
model = "mlp:units=64,lda,ridge,ridge:features=root"
"""
DECODE = """kind = "decode"
events = "events.tsv"
tr = 2
new_events = false
relabellings = 0
model = "mlp:units=64,lda,ridge"
"""


@pytest.mark.parametrize(
    ("analysis", "size"), [(PREDICT, 1.0), (DECODE, 3.0)], ids=["people", "events"]
)
def test_a_network_that_finds_nothing_is_shown_to_find_a_planted_effect(tmp_path, analysis, size):
    if analysis == PREDICT:
        cohort = mindprint.simulate_cohort(60, 12, n_sites=1)
    else:
        cohort, events = mindprint.simulate_film(20, 12, n_events=4, effect=0)
        events.to_csv(tmp_path / "events.tsv", sep="\t", index=False)
    write_cohort(cohort, tmp_path)
    (tmp_path / "study.toml").write_text(STUDY.format(analysis=analysis, size=size))
    outcome = mindprint.run_study(tmp_path / "study.toml", tmp_path / "out")
    assert (outcome.computed, outcome.failures) == (["null", "null-planted"], [])
    network, ridge = (row for _, row in outcome.claims.iterrows())
    scores = pd.read_csv(tmp_path / "out" / "scores.tsv", sep="\t", keep_default_na=False)
    accuracy = scores.query("metric == 'accuracy'").groupby("model")["value"].first().astype(float)
    assert set(scores["analysis"]) == {"null"}
    assert network["simple"] == pytest.approx(accuracy[["lda", "ridge"]].max())
    assert network["measured"] < 0.7
    assert min(network["planted"], network["planted_simple"]) > 0.85
    assert np.isnan(ridge[["simple", "planted"]].astype(float)).all()
    assert "have their chance" in outcome.report.read_text()


def test_planting_needs_a_claim_about_a_network(tmp_path):
    text = STUDY.format(analysis=PREDICT.replace("mlp:units=64,", ""), size=1)
    (tmp_path / "study.toml").write_text(text)
    with pytest.raises(mindprint.InputError, match="needs a claim on a network"):
        read_study(tmp_path / "study.toml")


def test_planting_refuses_a_number_per_event(tmp_path):
    text = STUDY.format(analysis=DECODE + 'target = "rating"', size=1)
    (tmp_path / "study.toml").write_text(text)
    with pytest.raises(mindprint.InputError, match="one target, of classes"):
        read_study(tmp_path / "study.toml")


def test_three_classes_get_three_different_effects_in_six_regions():
    series = np.random.default_rng(0).normal(size=(3, 100, 6))
    people = pd.DataFrame({"participant_id": list("123"), "group": list("abc")})
    cohort = mindprint.Cohort.from_arrays(series, people)
    planted = plant_in_people(cohort, PredictSettings(target="group"), 1.0)
    pairs = zip(cohort.parcellations[0].runs, planted.parcellations[0].runs, strict=True)
    changed = {tuple((new.values != old.values).any(axis=0)) for (old,), (new,) in pairs}
    assert [sum(regions) for regions in changed] == [3, 3, 3]


def test_scores_alone_are_those_of_the_whole_analysis():
    cohort = mindprint.simulate_cohort(60, 12)
    asked = {"target": "group", "model": "lda", "permutations": 0, "explain": "none"}
    audience, events = mindprint.simulate_film(20, 12, n_events=4, effect=0.1)
    brief = {"new_events": False, "relabellings": 0, "explain": "none"}
    for alone, whole in (
        (prediction_scores(cohort, PredictSettings(**asked)), mindprint.predict(cohort, **asked)),
        (
            decoding_scores(audience, events, DecodeSettings(**brief)),
            mindprint.decode(audience, events, **brief),
        ),
    ):
        own = whole.scores.query("role in ('main', 'comparison')")
        np.testing.assert_allclose(alone["value"], own["value"])


def test_a_number_is_planted_by_its_bins():
    cohort = mindprint.simulate_cohort(60, 12, effect=0)
    with pytest.raises(mindprint.InputError, match="age is a number"):
        plant_in_people(cohort, PredictSettings(target="age"), 1.0)
    settings = PredictSettings(target="age", bins=2)
    scores = prediction_scores(plant_in_people(cohort, settings, 1.0), settings)
    assert scores.query("metric == 'accuracy'")["value"].item() > 0.85
