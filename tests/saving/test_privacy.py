"""What someone who has a model's files, and knows who took part, can learn about them."""

import hashlib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from safetensors import numpy as safetensors

import mindprint
from mindprint.features.isfc import ISFC
from mindprint.models.kernel_ridge import KernelRidgeClassifier
from mindprint.saving.model_files import write_model
from mindprint.saving.signatures import hashed
from tests.cohorts import measures, small, with_columns, with_tables
from tests.saving.files import save

COHORT = small(100, effect=0.4)
IS_PATIENT = (COHORT.participants["group"] == "patient").to_numpy()


def best_guess(folder, is_patient):
    """The share of diagnoses that the best column of any array gives, if row i is person i."""
    arrays = [
        a for file in folder.glob("*.safetensors") for a in safetensors.load_file(file).values()
    ]
    best = 0.5
    for array in arrays:
        if array.shape[:1] == is_patient.shape:
            columns = array.reshape(len(array), -1).astype(float)
            right = ((columns > columns.mean(axis=0)) == is_patient[:, None]).mean(axis=0)
            best = max(best, right.max(), 1 - right.min())
    return best


def test_the_attack_reads_the_diagnoses_from_a_model_of_format_1(planted):
    is_patient = np.random.default_rng(0).permutation(73)[:60] % 2 == 1
    assert best_guess(planted / "models" / "ridge-classes", is_patient) > 0.85


# So weak a penalty makes every person a support vector.
@pytest.mark.parametrize("model", ["ridge", "knn", "svm:C=0.01", "logistic", "qda", "tree"])
def test_no_stored_rows_are_in_the_order_of_the_people(model, tmp_path):
    assert best_guess(save(tmp_path, COHORT, model=model), IS_PATIENT) < 0.7


@pytest.mark.parametrize("settings", [{}, {"features": "tangent", "site": "site", "adjust": True}])
def test_only_the_signatures_have_a_row_per_person(settings, tmp_path):
    arrays = safetensors.load_file(save(tmp_path, COHORT, **settings) / "arrays.safetensors")
    assert not any(len(COHORT) in array.shape for array in arrays.values())


def test_no_id_is_left_once_the_signatures_are_deleted(tmp_path):
    cohort, events = mindprint.simulate_film(12, 6, n_events=6)
    decoded = mindprint.decode(cohort, events, relabellings=0, new_events=False, explain="none")
    write_model(decoded.model, tmp_path / "decoder")
    for folder, ids in ((save(tmp_path, COHORT), COHORT.ids), (tmp_path / "decoder", cohort.ids)):
        (folder / "signatures.safetensors").unlink()
        content = b"".join(file.read_bytes() for file in folder.iterdir())
        for person in map(str.encode, ids):
            assert person not in content
            assert hashlib.sha256(person).digest()[:8] not in content


def id_lists(folder):
    """For each stored list that has hashes of ids, who is in it."""
    arrays = [
        a for file in folder.rglob("*.safetensors") for a in safetensors.load_file(file).values()
    ]
    found = [np.isin(hashed(COHORT.ids), array) for array in arrays if array.dtype == np.int64]
    return np.array([is_listed for is_listed in found if is_listed.any()])


def test_the_ids_of_many_targets_do_not_tell_who_has_a_symptom_score(tmp_path):
    cohort = with_columns(COHORT, ados=np.where(IS_PATIENT, COHORT.numbers("severity"), np.nan))
    lists = id_lists(save(tmp_path, cohort, target="group,ados"))
    assert lists.shape == (2, 100)
    assert lists.all()


def test_the_ids_of_a_stack_do_not_tell_who_has_a_source(tmp_path):
    cohort = with_tables(COHORT, clinic=measures(COHORT)[IS_PATIENT])
    lists = id_lists(save(tmp_path, cohort, target="age"))
    assert lists.shape == (2, 100)
    assert lists.all()


def with_small_table(cohort, seed):
    values = np.random.default_rng(seed).integers(0, 4, (len(cohort), 2))
    return with_tables(cohort, items=pd.DataFrame(values * 1.0, cohort.ids, ["a", "b"]))


def test_no_digest_ties_a_guessable_row_to_an_id(tmp_path):
    cohort = with_small_table(COHORT, 0)
    table = cohort.tables["items"]
    dealt = with_tables(COHORT, items=table.set_axis(table.index[::-1]))
    first, second = (
        mindprint.load_model(save(tmp_path / name, one)).signatures.parts[1]
        for name, one in (("first", cohort), ("second", dealt))
    )
    np.testing.assert_array_equal(first.digests, second.digests)


def test_a_small_table_finds_its_people_but_does_not_overrule_their_scans(tmp_path):
    cohort = with_small_table(COHORT, 0)
    unscanned = replace(cohort, parcellations=())
    strangers = with_small_table(small(100, effect=0.4, seed=1), 1)
    for name, trained, new, count in (
        ("a", unscanned, unscanned, 0),
        ("b", cohort, strangers, 100),
    ):
        model = mindprint.load_model(save(tmp_path / name, trained))
        applied = mindprint.apply(model, new, permutations=0, explain="none")
        assert applied.predictions["scored"].sum() == count


def test_equal_rows_of_a_kernel_are_not_in_the_order_of_the_people():
    X = np.repeat([[0.0, 0], [0, 1], [1, 0], [1, 1]], 25, axis=0)
    y = (X[:, 0] != X[:, 1]) ^ (np.arange(100) % 5 == 0)
    order = np.random.default_rng(0).permutation(100)
    first, second = (
        KernelRidgeClassifier(mindprint.RidgeClassifier()).fit(X[rows], y[rows].astype(int))
        for rows in (np.arange(100), order)
    )
    assert first.vectors_ is not None
    np.testing.assert_allclose(first.best_.coef_, second.best_.coef_, atol=1e-6)


def test_the_isfc_reference_keeps_no_volume_that_only_one_person_has():
    series = np.random.default_rng(0).normal(size=(4, 10, 3))
    series[1:, 8:] = np.nan
    sums = ISFC(3).fit(series.reshape(4, -1)).sums_[0]
    assert sums[:8].all()
    assert not sums[8:].any()
