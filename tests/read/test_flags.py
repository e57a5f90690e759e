"""The reading flags, from the command line to the reader."""

import inspect

import pandas as pd

import mindprint
from mindprint.analyses.settings import ReadSettings
from mindprint.cli.main import main
from tests.read.folders import series, write


def test_every_reading_flag_is_a_keyword_of_load():
    keywords = inspect.signature(mindprint.load).parameters
    for name, field in ReadSettings.model_fields.items():
        assert keywords[name].default == field.default


def test_apply_turns_a_lone_scan_to_fit_its_model(tmp_path):
    table = pd.DataFrame({"group": ["patient", "control"] * 10})
    cohort = mindprint.Cohort.from_arrays([series(n + 1, 40, 30) for n in range(20)], table)
    result = mindprint.predict(cohort, target="group", cv="kfold:2", permutations=0, explain="none")
    mindprint.save(result, tmp_path / "model")
    scores = []
    for name, values in (("upright", series(0, 20, 30)), ("turned", series(0, 20, 30).T)):
        scan = write(tmp_path / name / "sub-1.npy", values)
        out = tmp_path / f"{name}-out"
        command = ["apply", tmp_path / "model", scan, "--explain", "none", "--out", out]
        assert main(list(map(str, command))) == 0
        scores.append(pd.read_csv(out / "predictions.tsv", sep="\t")["score"].item())
    assert scores[0] == scores[1]
