"""People who are in a cohort twice, under ids that do not say so."""

from dataclasses import replace
from functools import partial
from operator import attrgetter

import numpy as np
import pandas as pd
import pytest

import mindprint
from benchmarks.calibration import repeats
from benchmarks.calibration.repeats import cohort_of, reprocessed, simulated
from mindprint.analyses.inputs import prepare
from mindprint.analyses.registry import ANALYSES
from mindprint.analyses.settings import InspectSettings
from mindprint.evaluate.schemes import Splitting
from mindprint.features import connectivity
from mindprint.samples import likeness
from mindprint.samples.recognition import find_repeats
from tests.cohorts import QUICK, main_predictions, small, with_columns

LISTS = ("connections.bits", "time_courses.bits", "ids", "digests")


def people_of(count, visits, regions=30, shift=0, seed=0):
    return simulated(np.random.default_rng(seed), count, visits, regions, shift)


def labelled(people, prefix="scan"):
    return cohort_of(people, np.arange(len(people)) % 2, prefix)


def recognised(cohort, **settings):
    return prepare(cohort, InspectSettings(**settings))


def owners(people):
    return np.repeat(np.arange(len(people)), [len(own) for own in people])


@pytest.mark.parametrize(("count", "visits"), [(40, 2), (6, 2), (20, 3), (10, 8)])
def test_each_persons_visits_become_one_unit(count, visits):
    people = people_of(count, visits, regions=50)
    cohort = recognised(labelled(people))
    np.testing.assert_array_equal(cohort.units(), owners(people))
    assert cohort.ledger.table()["code"].str.endswith("same_person").sum() == count * (visits - 1)


def test_a_few_scans_through_another_pipeline_join_their_originals_and_not_each_other():
    people = people_of(80, 1, regions=16)
    for own in people[:8]:
        own.append(reprocessed(own[0] + np.random.default_rng(1).normal(size=(150, 1))))
    np.testing.assert_array_equal(recognised(labelled(people)).units(), owners(people))


def test_matrices_with_missing_regions_are_recognised():
    people = people_of(20, 2)
    matrices = connectivity.pearson(np.array(people).reshape(40, 150, 30))
    matrices[::3, 4] = matrices[::3, :, 4] = np.nan
    cohort = recognised(mindprint.Cohort.from_arrays(matrices, matrices=True))
    np.testing.assert_array_equal(cohort.units(), owners(people))


def test_all_regions_serve_recognition_though_few_are_analysed(tmp_path):
    people = people_of(20, 2)
    (tmp_path / "few.tsv").write_text("label\n1\n2\n3\n4\n")
    cohort = recognised(labelled(people), regions=tmp_path / "few.tsv")
    np.testing.assert_array_equal(cohort.units(), owners(people))


@pytest.mark.parametrize("sizes", [[60, 60], [15] * 4, [20] * 8, [90, 10], [100]], ids=str)
def test_strong_groups_are_not_taken_for_people(sizes):
    shifts = np.random.default_rng(1).normal(0, 0.4, (len(sizes), 4, 50))
    cohort = recognised(labelled(people_of(sum(sizes), 1, 50, np.repeat(shifts, sizes, axis=0))))
    assert len(set(cohort.units(sure=True))) == len(cohort)
    assert len(set(cohort.units())) >= 0.95 * len(cohort)


def test_small_sites_are_not_taken_for_people_but_repeats_within_them_are_found():
    site = np.arange(120) // 6
    people = people_of(120, 2, 50, np.random.default_rng(1).normal(0, 0.3, (20, 4, 50))[site])
    people = [own if row % 30 == 0 else own[:1] for row, own in enumerate(people)]
    cohort = recognised(with_columns(labelled(people), site=site[owners(people)]))
    np.testing.assert_array_equal(cohort.units(), owners(people))


def test_regions_that_are_loud_in_one_person_help_where_regions_are_few():
    short = np.array(people_of(40, 2, regions=10))[:, :, :50]
    loudness = np.random.default_rng(0).lognormal(0, 0.5, (40, 1, 1, 10))
    plain, loud = (recognised(labelled(list(own))).units() for own in (short, short * loudness))
    assert np.mean(plain[::2] == plain[1::2]) < 0.7 < np.mean(loud[::2] == loud[1::2])


def test_subtype_keeps_one_of_a_sure_pair():
    people = people_of(40, 2, regions=80)
    cohort = labelled([people[0], *(own[:1] for own in people[1:])])
    result = mindprint.subtype(cohort, max_k=2, permutations=9)
    assert set(cohort.ids) - set(result.subtypes["participant_id"]) == {"scan-1"}


def test_people_who_watch_one_film_stay_apart():
    cohort, _ = mindprint.simulate_film(40, 24, effect=2)
    assert len(set(recognised(cohort).units())) == 40


def test_a_large_cohort_is_screened_on_some_edges_and_gives_the_same_people(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 900)).astype(np.float32)
    X[300:320] += X[:20]
    monkeypatch.setattr(likeness, "WIDEST", 400)
    monkeypatch.setattr(likeness, "_SCREENING_EDGES", 100)
    monkeypatch.setattr(likeness, "_BACKGROUND_SCANS", 200)
    assert find_repeats(X).sure == [[row, row + 300] for row in range(20)]


def test_root_features_are_computed_once(monkeypatch):
    calls = []
    root = connectivity.square_root
    monkeypatch.setattr(connectivity, "square_root", lambda r: calls.append(1) or root(r))
    cohort = small(40)
    cohort = with_columns(cohort, age=cohort.column("age").mask(np.arange(40) < 3))
    mindprint.predict(cohort, target="age", **QUICK)
    assert len(calls) == 40


def test_repeats_share_a_fold_earn_no_yes_and_are_on_the_first_screen():
    people = people_of(30, 2)
    result = mindprint.predict(labelled(people), target="label", explain="none", permutations=99)
    assert result.answer("above_chance") == "no"
    assert (
        main_predictions(result)["fold"][result.cohort.ids].groupby(owners(people)).nunique().max()
        == 1
    )
    assert "different ids: 30 sure" in ANALYSES["predict"].page(result).summary()


def test_given_folds_test_everyone_and_train_without_sure_matches_only():
    people = people_of(40, 2, regions=80)
    people = [own if row < 2 else own[:1] for row, own in enumerate(people)]
    cohort = with_columns(labelled(people), part=np.arange(42) % 3)
    possible = replace(cohort, lookalikes=(("scan-10", "scan-11", "scan-13"),))
    units = Splitting("auto", hold_out="part").people(possible).units()
    assert units[10] == units[13] != units[11]
    result = mindprint.predict(cohort, target="label", hold_out="part", **QUICK)
    assert len(main_predictions(result)) == 42
    kept_apart = result.ledger.query("code == 'kept_apart'")["participant_id"]
    assert sorted(kept_apart) == ["scan-0", "scan-1", "scan-2", "scan-3"]


def test_mistaken_links_do_not_chain_families():
    cohort = with_columns(small(12), family=np.arange(12) // 2)
    chain = tuple(zip(cohort.ids[1:-1:2], cohort.ids[2::2], strict=True))
    cohort = replace(cohort, lookalikes=chain)
    assert np.bincount(cohort.units("family")).max() == 4
    assert np.bincount(cohort.units("family", sure=True)).max() == 2


@pytest.mark.parametrize(("regions", "visit", "change"), [(40, 1, np.asarray), (8, 0, reprocessed)])
def test_apply_keeps_training_people_out_under_new_ids(regions, visit, change, tmp_path):
    people = people_of(100, 2, regions)
    trained = mindprint.predict(labelled([own[:1] for own in people[:50]]), target="label", **QUICK)
    mindprint.save(trained, tmp_path / "out")
    scanner = np.eye(regions) + np.random.default_rng(1).normal(0, 0.05, (regions, regions))
    new = labelled([[change(own[visit] @ scanner)] for own in people[40:]], "new")
    result = mindprint.apply(mindprint.load_model(tmp_path / "out"), new, explain="none")
    left_out = set(result.ledger.query("code == 'trained_on'")["participant_id"])
    assert left_out >= set(new.ids[:10])
    assert len(left_out) <= 12


def test_apply_knows_an_exact_copy_on_few_regions_and_trusts_no_reused_id():
    people = people_of(60, 1, regions=6)
    model = mindprint.predict(labelled(people[:30]), target="label", **QUICK).model
    result = mindprint.apply(model, labelled(people[28:]), explain="none")
    assert list(result.ledger.query("code == 'trained_on'")["participant_id"]) == [
        "scan-0",
        "scan-1",
    ]
    assert "ids_reused" in set(result.ledger["code"])


def test_one_region_is_too_few_to_recognise_but_not_to_analyse():
    cohort = labelled(people_of(20, 1, regions=1))
    model = mindprint.predict(cohort, target="label", features="statistics", **QUICK).model
    assert "scores" not in mindprint.apply(model, cohort, explain="none").tables


def test_signatures_are_the_same_whoever_has_which_id():
    cohort = labelled(people_of(30, 1))
    swapped = mindprint.Cohort.from_arrays(
        [run.values for (run,) in cohort.parcellations[0].runs[::-1]], cohort.participants
    )
    one, other = (
        mindprint.predict(own, target="label", **QUICK).model.signatures
        for own in (cohort, swapped)
    )
    for lists in (attrgetter(name) for name in LISTS):
        np.testing.assert_array_equal(lists(one), lists(other))


def test_all_37_psychosis_pairs_are_found_and_nobody_else(real_data):
    files = sorted((real_data / "psychosis/series").glob("sub-*.npy"))
    cohort = recognised(mindprint.Cohort.from_arrays(map(np.load, files)))
    person = pd.factorize(np.array([file.name[:7] for file in files]))[0]
    np.testing.assert_array_equal(cohort.units(sure=True), person)
    np.testing.assert_array_equal(cohort.units(), person)


def test_halves_of_real_scans_with_made_up_labels_earn_no_yes(real_data):
    found = [repeats.predicted(partial(repeats.halves, regions=100), seed) for seed in range(3)]
    assert found == [{"above_chance": False, "people_joined": 1}] * 3


def test_a_model_of_24_regions_knows_nearly_every_rescan():
    draw = partial(simulated, people=50, visits=2, regions=24)
    found = pd.DataFrame([repeats.applied(draw, seed) for seed in range(6)]).mean()
    assert found["caught"] > 0.98
    assert found["strangers_lost"] < 0.05
