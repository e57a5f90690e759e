import json
import shutil

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.naive_bayes import GaussianNB

import mindprint
from mindprint import InputError
from mindprint.saving.model_files import write_model
from tests.cohorts import QUICK, small
from tests.saving.files import save, tamper

NEW_PEOPLE = small(8, seed=1)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    return save(
        folder, small(40, effect=0.4), site="site", harmonise="combat", features="logeuclid"
    )


@pytest.fixture
def saved(original, tmp_path):
    return shutil.copytree(original, tmp_path / "model")


def scores(folder):
    model = mindprint.load_model(folder)
    return mindprint.apply(model, NEW_PEOPLE, explain="none").predictions["score"]


@pytest.mark.parametrize("name", ["model.json", "arrays.safetensors", "signatures.safetensors"])
@pytest.mark.parametrize("damage", ["cut", "flip"])
def test_a_damaged_file_is_refused(saved, name, damage):
    content = bytearray((saved / name).read_bytes())
    content[len(content) // 2] ^= 1
    (saved / name).write_bytes(content if damage == "flip" else content[:100])
    with pytest.raises(InputError, match="damaged"):
        mindprint.load_model(saved)


@pytest.mark.parametrize("name", ["model.json", "arrays.safetensors"])
def test_a_missing_file_is_refused(saved, name):
    (saved / name).unlink()
    with pytest.raises(InputError, match=r"damaged|no saved model"):
        mindprint.load_model(saved)


def test_a_newer_format_asks_for_an_upgrade(saved):
    (saved / "model.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match="Upgrade mindprint"):
        mindprint.load_model(saved)


def shorten(*names, axis=-1):
    def change(fields, arrays):
        for key in (fields[name]["array"] for name in names):
            arrays[key] = np.delete(arrays[key], 0, axis)
        if len(names) > 1:
            fields["n_features_in_"] -= 1

    return change


@pytest.mark.parametrize(
    ("tag", "change", "message"),
    [
        ("branch", lambda fields, _: fields.pop("cleaning"), "lacks the fields cleaning"),
        ("branch", lambda fields, _: fields.update(tidy=[]), "unknown fields tidy"),
        ("logeuclid", lambda fields, _: fields.clear(), "lacks the fields shrinkage"),
        ("pipeline", lambda fields, _: fields["model"].update(type="os"), "unknown type 'os'"),
        ("pipeline", lambda fields, _: fields.update(model={"call": 1}), "unknown keys"),
        ("branch", lambda fields, _: fields.update(source=3), "does not match the measures"),
        ("combat", shorten("shift_", axis=0), "shift_ of combat has 2 along 'site', not 3"),
        ("combat", shorten("slopes_", "mean_", "shift_", "scale_"), "cleaning step"),
        ("ridge-classifier", shorten("intercept_"), "along 'output'"),
        ("ridge-classifier", shorten("mean_", "coef_"), "66 features"),
        ("trained-model", shorten("baseline"), "baseline"),
    ],
)
def test_fields_that_are_not_the_schemas_are_refused(saved, tag, change, message):
    tamper(saved, tag, change)
    with pytest.raises(InputError, match=message):
        mindprint.load_model(saved)


def test_a_measure_is_computed_with_its_stored_constant(saved):
    before = scores(saved)
    tamper(saved, "logeuclid", lambda fields, _: fields.update(shrinkage=0.1))
    assert np.abs(scores(saved) - before).max() > 0.01


def test_a_step_transforms_with_its_stored_constant(tmp_path):
    folder = save(tmp_path, small(40, effect=0.4), features="tangent")
    before = scores(folder)
    tamper(folder, "tangent", lambda fields, _: fields.update(least_eigenvalue_=1.0))
    assert np.abs(scores(folder) - before).max() > 0.01


def test_a_graph_is_embedded_with_its_stored_constants(tmp_path):
    folder = save(tmp_path, model="stgcnn:embedding=node2vec:epochs=2")
    baseline = mindprint.load_model(folder).baseline[None]
    before = mindprint.load_model(folder).pipeline.logits(baseline)
    tamper(folder, "graph", lambda fields, _: fields.update(window=2))
    assert not np.array_equal(mindprint.load_model(folder).pipeline.logits(baseline), before)


def test_an_attribute_that_the_schema_lacks_is_not_silently_lost(original, tmp_path):
    model = mindprint.load_model(original)
    model.pipeline.model.link_ = "log"
    with pytest.raises(ValueError, match="unknown fields link_"):
        write_model(model, tmp_path / "model")


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("left_", 10**6),
        ("right_", 0),
        ("right_", -1),
        ("column_", 66),
        ("column_", -1),
        ("sizes_", 1),
    ],
)
def test_a_tree_that_points_outside_itself_is_refused(tmp_path, field, value):
    folder = save(tmp_path, model="forest:n_estimators=2")
    tamper(
        folder,
        "forest-classifier",
        lambda fields, arrays: arrays[fields[field]["array"]].put(0, value),
    )
    with pytest.raises(InputError, match=r"points outside|do not add up"):
        mindprint.load_model(folder)


def test_a_users_tree_that_points_outside_itself_is_refused(tmp_path):
    model = mindprint.load_model(save(tmp_path, model=ExtraTreesClassifier(2, random_state=0)))
    model.pipeline.model.fitted_.estimators_[1].tree_.children_left[0] = 10**6
    write_model(model, tmp_path / "broken")
    with pytest.raises(InputError, match="points outside"):
        mindprint.load_model(tmp_path / "broken")


class Homemade(GaussianNB):
    pass


def test_an_estimator_that_would_need_its_code_is_not_saved(tmp_path):
    result = mindprint.predict(small(30), target="group", model=Homemade(), **QUICK)
    mindprint.save(result, tmp_path)
    assert not (tmp_path / "model").exists()
    assert "would run code" in (tmp_path / "ledger.tsv").read_text()


def test_without_its_signatures_a_model_applies_and_says_what_it_could_not_check(saved, tmp_path):
    before = scores(saved)
    (saved / "signatures.safetensors").unlink()
    model = mindprint.load_model(saved)
    assert model.signatures is None
    result = mindprint.apply(model, NEW_PEOPLE, explain="none")
    np.testing.assert_array_equal(result.predictions["score"], before)
    assert result.cohort.ledger.has("training_people_unchecked")
    write_model(model, tmp_path / "again")
    assert mindprint.load_model(tmp_path / "again").signatures is None
