"""Study files written for release 0.1.0 are read whole."""

import tomllib
from pathlib import Path

import pytest

from mindprint.studies.study_file import read_study

STUDIES = Path(__file__).parent / "format-1" / "studies"


def as_items(value):
    """A study file may give a list as a list, as one item, or as text with commas."""
    if isinstance(value, str):
        return value.split(",")
    return list(value) if isinstance(value, list | tuple) else [value]


def assert_kept(written, read):
    for key, value in written.items():
        assert as_items(read[key]) == as_items(value), key


def variants(analyses):
    for name, table in analyses.items():
        common = {key: value for key, value in table.items() if key != "each"}
        if "each" not in table:
            yield name, common
        for label, changes in table.get("each", {}).items():
            yield f"{name}-{label}", common | changes


@pytest.mark.parametrize("name", ["documented", "every-key"])
def test_every_key_of_a_study_file_is_read(name):
    path = STUDIES / f"{name}.toml"
    written = tomllib.loads(path.read_text())
    study = read_study(path)
    assert (study.title, list(study.notes)) == (written["title"], written["notes"])
    assert_kept(written["data"], dict(study.data))
    for analysis, (name, table) in zip(study.analyses, variants(written["analysis"]), strict=True):
        assert analysis.name == name
        given = {key: value for key, value in table.items() if value != ""}
        assert_kept(given, dict(analysis.heading) | analysis.settings)
    for claim, table in zip(study.claims, written["claim"], strict=True):
        assert_kept(table, dict(claim))


def test_defaults_reach_the_analyses_that_have_them_unless_switched_off():
    analyses = {one.name: one for one in read_study(STUDIES / "every-key.toml").analyses}
    assert analyses["predict"].settings["covariates"] == "age,sex"
    assert analyses["subtype"].settings["tr"] == {"default": 2.0, "site == 'site2'": 2.5}
    assert analyses["decode"].heading.events == "events.tsv"
    assert analyses["decode"].settings["seed"] == 3
    assert analyses["age-bands"].settings["covariates"] == "none"
