"""A column in doubt stops only an analysis that uses it."""

import pandas as pd
import pytest

import mindprint
from tests.read.folders import scans, write

IDS = [f"sub-{n:02}" for n in range(24)]


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    folder = tmp_path_factory.mktemp("doubts")
    table = pd.DataFrame({"participant_id": IDS, "group": ["patient", "control"] * 12})
    table = table.assign(item1="X", item2="45", volume=[f"1,{200 + n}" for n in range(24)])
    table.loc[3, ["item1", "item2"]] = ["2", "X"]
    visits = pd.DataFrame({"id": IDS * 2, "visit": [1] * 24 + [2] * 24, "mood": range(48)})
    visits["age"] = visits["mean_fd"] = visits["visit"] / 10
    visits.loc[30:, "mood"] = None
    tables = [write(folder / "people.tsv", table), write(folder / "visits.tsv", visits)]
    return mindprint.load(scans(folder / "data", IDS), tables)


@pytest.mark.parametrize(
    ("analysis", "settings"),
    [
        ("predict", {"target": "group", "cv": "kfold:2", "permutations": 0, "explain": "none"}),
        ("compare", {"by": "group", "permutations": 20}),
        ("subtype", {"permutations": 20}),
    ],
)
def test_unused_columns_in_doubt_stop_nothing(cohort, tmp_path, analysis, settings):
    assert {"item1", "item2", "volume", "mood"} <= cohort.doubts.keys()
    result = getattr(mindprint, analysis)(cohort, covariates="none", **settings)
    mindprint.save(result, tmp_path)
    assert len(result.cohort) == 24


def test_a_target_in_doubt_is_refused(cohort):
    with pytest.raises(mindprint.InputError, match="pick one with --where"):
        mindprint.predict(cohort, target="mood")


def test_a_covariate_in_doubt_is_not_quietly_left_out(cohort):
    with pytest.raises(mindprint.InputError, match=r"age is 0\.1, 0\.2"):
        mindprint.predict(cohort, target="group")
