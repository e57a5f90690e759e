from dataclasses import replace

import numpy as np
import pytest

import mindprint
from mindprint import InputError
from tests.cohorts import QUICK, score, small, with_columns

TRAINING, NEW = small(100, effect=0.3), small(40, effect=0.3, seed=1, n_sites=4)
SETTINGS = {
    "site": "site",
    "covariates": "age",
    "harmonise": "combat",
    "features": "tangent",
    "band": (0.01, 0.2),
}
MODEL = mindprint.predict(TRAINING, target="group", **SETTINGS, **QUICK).model


def with_regions(cohort, columns):
    return replace(cohort, parcellations=(cohort.parcellations[0].take_regions(columns),))


def test_new_people_with_labels_give_an_external_validation():
    result = mindprint.apply(MODEL, NEW)
    assert score(result, "auc") > 0.85
    assert result.answer("above_chance") == "yes"
    assert result.ledger["reason"].str.contains("site4 was not seen").any()
    assert result.fingerprints.shape == (40, 3 + 12)


def test_a_prediction_depends_on_neither_the_batch_nor_the_order_of_regions():
    expected = mindprint.apply(MODEL, NEW).predictions["score"]
    alone = mindprint.apply(MODEL, NEW.take(np.array([5]))).predictions["score"]
    np.testing.assert_allclose(alone, expected[5], atol=1e-5)
    reordered = mindprint.apply(MODEL, with_regions(NEW, np.arange(12)[::-1])).predictions["score"]
    np.testing.assert_allclose(reordered, expected, atol=1e-5)


def test_a_site_numbered_like_a_gap_is_harmonised_whatever_its_column_is_called():
    def scores(codes):
        training, new = (
            with_columns(one, loc=one.column("site").map(codes), site=None)
            for one in (TRAINING, small(30, effect=0.3, seed=1))
        )
        settings = {"site": "loc", "harmonise": "combat", "cv": "kfold:2", **QUICK}
        model = mindprint.predict(training, target="group", **settings).model
        return mindprint.apply(model, new, explain="none").predictions["score"]

    expected = scores({"site1": 1, "site2": 2, "site3": 3})
    np.testing.assert_allclose(scores({"site1": 1, "site2": 2, "site3": 99}), expected, atol=1e-6)


def test_people_who_were_trained_on_do_not_validate():
    result = mindprint.apply(MODEL, TRAINING)
    assert len(result.predictions) == 100
    assert "scores" not in result.tables


def test_a_missing_region_is_refused():
    with pytest.raises(InputError, match=r"Parietal2_R|12"):
        mindprint.apply(MODEL, with_regions(NEW, np.arange(11)))


def test_a_decoder_works_on_its_own_events_and_on_others():
    cohort, events = mindprint.simulate_film(50, 12)
    model = mindprint.decode(
        cohort, events, where="age < 22", new_events=False, relabellings=0, explain="none"
    ).model
    assert score(mindprint.apply(model, cohort, where="age >= 22")) > 0.9
    other = mindprint.apply(model, *mindprint.simulate_film(20, 12, n_events=14, seed=1))
    assert score(other) > 0.85
    assert other.ledger["reason"].str.contains("not the events trained on").any()


@pytest.mark.parametrize("kept", [slice(1, None), slice(0, 60)])
def test_training_people_are_recognised_in_another_cut_of_their_scans(kept):
    recut = TRAINING.map_runs(lambda _, run: replace(run, values=run.values[kept]))
    assert "scores" not in mindprint.apply(MODEL, recut, explain="none").tables


def test_another_cohort_that_reuses_the_ids_still_validates():
    result = mindprint.apply(MODEL, small(100, effect=0.3, seed=2), explain="none")
    assert result.scored[0].resamples.n_units >= 97


def test_recognising_the_site_earns_nothing_in_an_external_validation_either():
    cohort = small(240, effect=0, age_gap=0, site_effect=0.5)
    chances = np.where(cohort.column("site") == "site1", 0.9, 0.1)
    cohort = with_columns(cohort, group=1 * (np.random.default_rng(0).random(240) < chances))
    model = mindprint.predict(cohort, target="group", site="site", where="age < 28", **QUICK).model
    result = mindprint.apply(model, cohort, where="age >= 28", explain="none")
    assert score(result, "auc") > 0.7
    assert result.answer("above_chance") == "no"


def test_a_decoder_on_new_events_is_tested_over_events():
    quick = {"new_events": False, "relabellings": 0, "explain": "none"}
    model = mindprint.decode(*mindprint.simulate_film(30, 12, effect=0), **quick).model
    films = (
        mindprint.simulate_film(30, 12, effect=0, n_events=14, seed=seed) for seed in range(1, 16)
    )
    assert (
        sum(
            mindprint.apply(model, *film, explain="none").answer("above_chance") == "yes"
            for film in films
        )
        <= 2
    )
