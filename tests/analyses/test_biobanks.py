"""What a large cohort switches on, at small sizes: the results must stay the same."""

import mmap
import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import mindprint
from mindprint import InputError
from mindprint.evaluate import audit
from mindprint.evaluate.splits import named_scheme
from mindprint.features.covariates import design_matrix
from mindprint.models import ridge_solver
from mindprint.models.svm import RadialClassifier
from mindprint.runtime import arrays, shelving

COHORT = mindprint.simulate_cohort(60, 16)
SERIES = [run.values.copy() for (run,) in COHORT.parcellations[0].runs]
SERIES[3][:, 2] = 0
SERIES[4][7] = np.nan
QUICK = {"target": "group", "permutations": 19, "cv": "kfold:3"}


def is_on_disk(array):
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, memoryview) and isinstance(array.obj, mmap.mmap)


def runs_of(cohort):
    return [run for own in cohort.parcellations[0].runs for run in own]


@pytest.fixture(params=["series", "region-by-time", "z"])
def stored(request, tmp_path):
    if request.param == "z":
        series = [run.values for run in runs_of(COHORT)]
        z = np.arctanh([np.corrcoef(one.T) - np.eye(16) for one in series])
        np.save(data := tmp_path / "stack.npy", z)
    else:
        (data := tmp_path / "series").mkdir()
        for person, one in zip(COHORT.ids, SERIES, strict=True):
            np.save(data / f"{person}.npy", one if request.param == "series" else one.T)
    COHORT.participants.to_csv(table := tmp_path / "people.tsv", sep="\t")
    return lambda: mindprint.load(data, table, input=request.param)


def test_shelved_scans_are_the_same_scans(stored, monkeypatch):
    held = stored()
    monkeypatch.setattr(shelving, "_MOST_HELD_BYTES", 0)
    monkeypatch.setattr(shelving, "_FILE_BYTES", 40_000)
    shelved = stored()
    assert not any(is_on_disk(run.values) for run in runs_of(held))
    for ours, theirs in zip(runs_of(shelved), runs_of(held), strict=True):
        assert is_on_disk(ours.values)
        np.testing.assert_array_equal(ours.values, theirs.values)
    narrowed = shelved.parcellations[0].take_regions([0, 1, 5])
    assert all(is_on_disk(run.values) for (run,) in narrowed.runs)
    ours, theirs = (mindprint.predict(one, **QUICK).predictions for one in (shelved, held))
    pd.testing.assert_frame_equal(ours, theirs)


def test_without_room_on_disk_scans_stay_in_memory_until_that_is_full(monkeypatch):
    monkeypatch.setattr(shelving, "_MOST_HELD_BYTES", 0)
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=0))
    monkeypatch.setenv("MINDPRINT_MEMORY_GB", "0.001")
    shelf = shelving.Shelf()
    assert shelf.put(SERIES[0]) is SERIES[0]
    with pytest.raises(InputError, match="Point TMPDIR at a larger disk"):
        shelf.put(np.ones(10**5))


def test_a_held_scan_does_not_keep_its_whole_stack():
    stack = np.ones((3, 4, 4))
    assert not np.shares_memory(shelving.Shelf().put(stack[0]), stack)


def test_working_in_pieces_changes_no_table(monkeypatch):
    whole = mindprint.predict(COHORT, **QUICK)
    monkeypatch.setattr(arrays, "_PIECE_CELLS", 800)
    cut = mindprint.predict(COHORT, **QUICK)
    for name in ("scores", "predictions", "networks", "edges", "attributions", "fingerprints"):
        pd.testing.assert_frame_equal(cut.tables[name], whole.tables[name], atol=1e-4)


def test_with_more_people_than_edges_an_effect_is_found_and_noise_is_not(monkeypatch):
    monkeypatch.setattr(ridge_solver, "LARGE", 50)
    monkeypatch.setattr(ridge_solver, "_LEAST_PROBES", 64)
    monkeypatch.setattr(ridge_solver, "_PROBES_PER_MEMBER", 16)
    cohort = mindprint.simulate_cohort(240, 16)
    noise = np.random.default_rng(0).normal(size=240)
    cohort.participants["noise"] = noise
    settings = QUICK | {"permutations": 99, "explain": "none"}
    for target, answer in (("group", "yes"), ("noise", "no")):
        result = mindprint.predict(cohort, **settings | {"target": target})
        assert list(result.verdicts["answer"]) == [answer] * 2


def test_thousands_of_whole_numbers_are_amounts_and_of_words_are_ids(monkeypatch):
    rng = np.random.default_rng(0)
    days = pd.DataFrame({"age_in_days": rng.integers(1000, size=9000)})
    assert design_matrix(days, flexible=True).shape[1] < 10
    monkeypatch.setattr(audit, "_MOST_CATEGORIES", 9)
    cohort = mindprint.simulate_cohort(60, 12)
    cohort.participants["postcode"] = [f"P{number % 10}" for number in range(60)]
    audited = mindprint.predict(cohort, **QUICK, explain="none").confounds["column"]
    assert "age" in set(audited)
    assert "postcode" not in set(audited)


def test_what_needs_a_value_for_each_pair_of_people_is_refused_at_once(monkeypatch):
    monkeypatch.setenv("MINDPRINT_MEMORY_GB", "16")
    people = np.arange(100_000)
    with pytest.raises(InputError, match="100,000 folds of 100,000 samples would need"):
        named_scheme("loo", people, 0 * people, None, 0)
    with pytest.raises(InputError, match="support vector machine of 100,000"):
        RadialClassifier().fit(np.zeros((100_000, 2)), people % 2)


@pytest.mark.parametrize(
    ("analysis", "settings"), [(mindprint.compare, {"by": "group"}), (mindprint.subtype, {})]
)
def test_what_copies_the_edges_is_refused_where_the_copies_would_not_fit(
    analysis, settings, monkeypatch
):
    monkeypatch.setenv("MINDPRINT_MEMORY_GB", "0.00015")
    with pytest.raises(InputError, match="scans on 120 edges would need about"):
        analysis(COHORT, **settings)


def test_the_shuffles_of_many_classes_count_toward_the_memory(monkeypatch):
    cohort = mindprint.simulate_cohort(60, 12)
    cohort.participants["kind"] = list("abcdef") * 10
    monkeypatch.setenv("MINDPRINT_MEMORY_GB", "0.0002")
    mindprint.predict(cohort, **QUICK, explain="none")
    with pytest.raises(InputError, match="Predicting 60 people from 66 edges would need"):
        mindprint.predict(cohort, **QUICK | {"target": "kind"}, explain="none")
