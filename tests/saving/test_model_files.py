import json

import pytest
from sklearn.naive_bayes import GaussianNB

import mindprint
from mindprint import InputError
from mindprint.saving.model_files import write_model
from tests.cohorts import QUICK, small


@pytest.fixture
def saved(tmp_path):
    write_model(mindprint.predict(small(30), target="group", **QUICK).model, tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize("name", ["model.json", "arrays.safetensors"])
@pytest.mark.parametrize("damage", ["cut", "flip", "gone"])
def test_a_damaged_model_is_refused(saved, name, damage):
    content = bytearray((saved / name).read_bytes())
    content[len(content) // 2] ^= 1
    (saved / name).write_bytes(content if damage == "flip" else content[:100])
    if damage == "gone":
        (saved / name).unlink()
    with pytest.raises(InputError, match=r"damaged|no saved model"):
        mindprint.load_model(saved)


def test_a_newer_format_asks_for_an_upgrade(saved):
    (saved / "model.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match="Upgrade mindprint"):
        mindprint.load_model(saved)


def test_a_tree_that_points_outside_itself_is_refused(tmp_path):
    model = mindprint.predict(small(40), target="group", model="tree", **QUICK).model
    model.pipeline.model.left_[0] = 10**6
    write_model(model, tmp_path / "model")
    with pytest.raises(InputError, match="points outside"):
        mindprint.load_model(tmp_path)


class Homemade(GaussianNB):
    pass


def test_an_estimator_that_would_need_its_code_is_not_saved(tmp_path):
    mindprint.save(
        mindprint.predict(small(30), target="group", model=Homemade(), **QUICK), tmp_path
    )
    assert not (tmp_path / "model").exists()
    assert "would run code" in (tmp_path / "ledger.tsv").read_text()
