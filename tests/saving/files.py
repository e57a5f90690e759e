"""Saving a small model, and tampering with its files while keeping their checksums right."""

import hashlib
import json

from safetensors import numpy as safetensors

import mindprint
from mindprint.saving.model_files import write_model
from tests.cohorts import QUICK, small


def save(folder, cohort=None, **settings):
    settings = {"target": "group", "cv": "kfold:2", **QUICK, **settings}
    model = mindprint.predict(cohort or small(40), **settings).model
    write_model(model, folder / "model")
    return folder / "model"


def parts(tree):
    """Every typed part of a stored tree."""
    if isinstance(tree, dict) and "type" in tree:
        yield tree
    if isinstance(tree, dict | list):
        for item in tree.values() if isinstance(tree, dict) else tree:
            yield from parts(item)


def tamper(folder, tag, change):
    """`change` gets the fields of the first part with that tag, and all the arrays."""
    index = json.loads((folder / "model.json").read_text())
    arrays = safetensors.load_file(folder / "arrays.safetensors")
    arrays = {key: array.copy() for key, array in arrays.items()}
    change(next(part for part in parts(index["model"]) if part["type"] == tag)["fields"], arrays)
    content = safetensors.save(arrays)
    (folder / "arrays.safetensors").write_bytes(content)
    index["sha256"]["arrays.safetensors"] = hashlib.sha256(content).hexdigest()
    index["sha256"]["model.json"] = hashlib.sha256(json.dumps(index["model"]).encode()).hexdigest()
    (folder / "model.json").write_text(json.dumps(index))
