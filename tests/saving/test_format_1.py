"""Models saved by release 0.1.0 predict what they did then. See format-1/write_planted.py."""

import json
import re
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from safetensors import numpy as safetensors

import mindprint
from mindprint.saving.format_1 import upgrade
from mindprint.saving.model_files import write_model
from mindprint.saving.skops_data import describe_estimators

RELEASED = Path(__file__).parent / "format-1"
TOLERANCE = 1e-5
with ZipFile(RELEASED / "planted.zip") as archive:
    INDEXES = {
        Path(name).parent.name: archive.read(name).decode()
        for name in sorted(archive.namelist())
        if name.endswith("model.json")
    }
SAVED_CLASSES = """
    Adjust AlignedEigenvectors Block BoostedClassifier BoostedRegressor Branch CNNClassifier CPM
    Clock ComBat ContrastiveVAE CovariateDesign Ensemble FillMissing GraphClassifier ISFC
    LSTMClassifier MLPClassifier MLPRegressor Pipeline RadialClassifier RadialRegressor Regions
    RelevantStatistics Rescale RidgeClassifier RidgeRegressor Signatures TangentSpace
    TemplateDecoder Timeline TrainedModel Tuned VAE VAEClassifier
"""
MODEL_NAMES = """
    ridge template cpm cpm-positive cpm-negative logistic lda qda knn svm mvpa tree forest xgboost
    mlp mlp-two-input ensemble stgcnn vae lstm cnn
"""


def people_for(planted, name):
    scans = ["film"] if name.startswith("film") else ["rest"]
    if name == "two-parcellations":
        scans.append("coarse")
    data = planted / "data"
    return mindprint.load([data / f"{scan}.npy" for scan in scans], data / f"{scans[0]}.tsv")


def applied(planted, name, model=None, events=None):
    model = model or mindprint.load_model(planted / "models" / name)
    return mindprint.apply(model, people_for(planted, name), events, tr=2, explain="none")


def expected(planted, name, file="expected.tsv"):
    return pd.read_csv(planted / "models" / name / file, sep="\t")


def assert_same(found, wanted):
    pd.testing.assert_frame_equal(
        found[wanted.columns], wanted, check_dtype=False, rtol=TOLERANCE, atol=TOLERANCE
    )


@pytest.mark.parametrize("name", INDEXES)
def test_a_model_predicts_what_it_did(planted, name):
    wanted = expected(planted, name)
    assert wanted["score"].std() > 100 * TOLERANCE
    assert_same(applied(planted, name).predictions, wanted)


def test_a_decoder_predicts_what_it_did_for_new_events(planted):
    found = applied(planted, "film-template", events=planted / "data" / "new-events.tsv")
    assert_same(found.predictions, expected(planted, "film-template", "expected-new-events.tsv"))


@pytest.mark.parametrize("name", ["ridge-classes", "statistics", "film-template"])
def test_a_model_still_recognises_its_training_people(planted, name):
    ledger = applied(planted, name).ledger
    recognised = ledger["participant_id"][ledger["reason"].str.contains("training set")]
    assert set(recognised) == set(people_for(planted, name).ids[:3])


@pytest.mark.parametrize(
    ("name", "part"),
    [
        ("combat", "cleaning"),
        ("adjust", "cleaning"),
        ("combat-adjust-tangent", "cleaning"),
        ("tangent", "steps"),
        ("two-parcellations", "steps"),
    ],
)
def test_losing_a_step_would_be_noticed(planted, name, part):
    model = mindprint.load_model(planted / "models" / name)
    branches = tuple(replace(branch, **{part: ()}) for branch in model.pipeline.branches)
    broken = replace(model, pipeline=replace(model.pipeline, branches=branches))
    found = applied(planted, name, broken).predictions["score"]
    assert np.abs(found - expected(planted, name)["score"]).max() > 1000 * TOLERANCE


def test_losing_the_band_would_be_noticed(planted):
    broken = replace(mindprint.load_model(planted / "models" / "band"), band=())
    found = applied(planted, "band", broken).predictions["score"]
    assert np.abs(found - expected(planted, "band")["score"]).max() > 1000 * TOLERANCE


def test_the_fixtures_cover_every_class_model_and_measure_of_the_release():
    classes = {name for text in INDEXES.values() for name in re.findall(r'"object": "(\w+)', text)}
    assert classes == set(SAVED_CLASSES.split())
    assert len(classes) == 35
    kinds, of_people, of_windows = set(), set(), set()
    for text in INDEXES.values():
        state = json.loads(text)["model"]["state"]["dict"]
        kinds.add(state["name"].partition(":")[0].lower())
        (of_windows if state["clock"] else of_people).update(state["measures"]["tuple"])
    assert kinds >= set(MODEL_NAMES.split())
    assert of_people == {"root", "fc", "partial", "logeuclid", "series", "statistics"}
    assert of_windows == {"whitened", "series", "activity", "fc", "statistics"}


@pytest.mark.parametrize("folder", sorted(RELEASED.glob("noise/*/")), ids=lambda path: path.name)
def test_a_model_of_noise_predicts_what_it_did(folder):
    cohort = mindprint.load(folder.parent / "series.npy", folder.parent / "participants.tsv")
    found = mindprint.apply(mindprint.load_model(folder), cohort, tr=2, explain="none")
    wanted = pd.read_csv(folder / "expected.tsv", sep="\t")
    np.testing.assert_allclose(found.predictions["score"], wanted["score"], rtol=TOLERANCE)


@pytest.mark.parametrize("name", INDEXES)
def test_a_model_predicts_the_same_once_saved_in_the_current_format(planted, name, tmp_path):
    write_model(mindprint.load_model(planted / "models" / name), tmp_path / "model")
    assert (tmp_path / "model" / "estimators.skops").exists() == name.startswith("own-")
    found = applied(planted, name, mindprint.load_model(tmp_path)).predictions
    assert_same(found, expected(planted, name))


def test_built_in_models_open_without_loading_scikit_learns_objects(planted, monkeypatch):
    def incompatible(*arguments, **options):
        raise AttributeError("no such class in this release")

    monkeypatch.setattr("skops.io.loads", incompatible)
    for name in (
        "logistic",
        "lda",
        "qda",
        "mvpa",
        "knn-classes",
        "tree-numbers",
        "ensemble-classes",
    ):
        assert_same(applied(planted, name).predictions, expected(planted, name))
    with pytest.raises(mindprint.InputError, match="Install the releases that it was trained with"):
        mindprint.load_model(planted / "models" / "own-classifier")


def test_upgrading_changes_none_of_its_arguments(planted):
    folder = planted / "models" / "ensemble-classes"
    tree = json.loads(INDEXES[folder.name])["model"]
    arrays = safetensors.load_file(folder / "arrays.safetensors")
    keys = list(arrays)
    upgrade(tree, arrays, describe_estimators((folder / "estimators.skops").read_bytes()))
    assert tree == json.loads(INDEXES[folder.name])["model"]
    assert list(arrays) == keys
