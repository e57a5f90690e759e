"""What someone who has a model's files, and knows who took part, can learn about them."""

import hashlib

import numpy as np
import pytest
from safetensors import numpy as safetensors

import mindprint
from mindprint.features.isfc import ISFC
from mindprint.saving.model_files import write_model
from tests.cohorts import small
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


def test_the_isfc_reference_keeps_no_volume_that_only_one_person_has():
    series = np.random.default_rng(0).normal(size=(4, 10, 3))
    series[1:, 8:] = np.nan
    sums = ISFC(3).fit(series.reshape(4, -1)).sums_[0]
    assert sums[:8].all()
    assert not sums[8:].any()
