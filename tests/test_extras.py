"""What is installed by default is enough for the default commands, and the rest asks for more."""

import ast
import json
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

import mindprint
from mindprint.runtime import extras
from mindprint.samples.measures import PersonScans
from tests.cohorts import small

ROOT = Path(__file__).parents[1]


def test_without_torch_and_xgboost_only_what_needs_them_is_refused(tmp_path):
    released = ROOT / "tests" / "saving" / "format-1" / "noise"
    command = [sys.executable, "-m", "tests.without_extras", tmp_path, released]
    subprocess.run(command, check=True, cwd=ROOT)
    outcomes = json.loads((tmp_path / "outcomes.json").read_text())
    ran = [
        "help",
        "predict, save and apply",
        "decode",
        "compare",
        "subtype",
        "classic models",
        "tangent",
    ]
    assert {name: outcomes.pop(name) for name in ran} == dict.fromkeys(ran, "ran")
    for name, message in outcomes.items():
        extra = "boosting" if "xgboost" in name else "networks"
        assert f'pip install ".[{extra}]"' in message, name
        assert "damaged" not in message


@pytest.mark.parametrize(
    "settings",
    [
        {"model": "ridge,ensemble"},
        {"model": "ridge,knn:features=latents"},
        {"device": "cuda"},
        {"features": "tangent", "explain": "ig"},
    ],
)
def test_a_missing_extra_is_refused_before_anything_is_measured(settings, monkeypatch):
    monkeypatch.setattr(extras, "has_extra", lambda extra: False)
    monkeypatch.setattr(PersonScans, "correlation", property(lambda _: pytest.fail("measured")))
    with pytest.raises(mindprint.InputError, match="pip install"):
        mindprint.predict(small(30), target="group", **settings)


def test_every_library_that_is_imported_is_declared():
    def plain(requirement):
        return re.match(r"[\w-]+", requirement)[0].lower().replace("_", "-")

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    optional = project["optional-dependencies"]
    del optional["dev"]
    declared = {
        plain(one) for group in (project["dependencies"], *optional.values()) for one in group
    }
    imported = set()
    for path in (ROOT / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                imported.update(alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.partition(".")[0])
    providers = packages_distributions()
    libraries = imported - sys.stdlib_module_names - {"mindprint"}
    assert len(libraries) > 10
    assert {name for name in libraries if not declared & set(map(plain, providers[name]))} == set()
