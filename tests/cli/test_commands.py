import json
import subprocess
import sys

import pandas as pd
import pytest

from mindprint.cli.main import main
from mindprint.cli.parsing import COMMANDS
from mindprint.studies.demo import write_cohort
from tests.cohorts import edges_of, small
from tests.extract.simulated_fmriprep import PLANTED_EDGES, write_fmriprep


def run(*words):
    return main(list(map(str, words)))


def table(path):
    return pd.read_csv(path, sep="\t", dtype={"region_a": str, "region_b": str})


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    write_cohort(small(50, effect=0.3), folder)
    return [folder / "series", "--participants", folder / "participants.tsv"]


def test_predict_writes_the_files_of_the_contract(data, tmp_path, capsys):
    assert (
        run(
            "predict",
            *data,
            "--target",
            "group",
            "--covariates",
            "age",
            "--covariates",
            "sex",
            "--out",
            tmp_path,
        )
        == 0
    )
    assert "The brain data predict group" in capsys.readouterr().out
    columns = {
        "verdicts": "question answer effect ci_low ci_high p_value",
        "scores": "model role scheme metric value ci_low ci_high p_value",
        "predictions": "participant_id model scheme fold truth prediction score",
        "attributions": "model method region_a region_b importance stability p_value",
    }
    for name, expected in columns.items():
        assert " ".join(table(tmp_path / f"{name}.tsv")).startswith(expected)
    record = json.loads((tmp_path / "run.json").read_text())
    assert (record["settings"]["covariates"], len(record["inputs"])) == (["age", "sex"], 52)
    assert "## References" in (tmp_path / "methods.md").read_text()
    assert {path.stem for path in tmp_path.glob("figures/*.svg")} == {
        path.stem for path in tmp_path.glob("figures/*.tsv")
    }
    assert run("apply", tmp_path, data[0], "--out", tmp_path / "applied") == 2
    assert run("apply", tmp_path / "model", data[0], "--out", tmp_path) == 2
    assert run("apply", tmp_path / "model", data[0], "--out", tmp_path / "applied") == 0
    assert list(table(tmp_path / "applied" / "predictions.tsv")) == [
        "participant_id",
        "prediction",
        "score",
    ]


def test_bad_input_gives_a_message_and_leaves_nothing(data, tmp_path, capsys):
    assert run("predict", *data, "--target", "grup", "--out", tmp_path / "out") == 2
    assert capsys.readouterr().err.startswith("mindprint: There is no participants column 'grup'.")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, capsys):
    with pytest.raises(SystemExit):
        run(command, "--help")
    assert f"usage: mindprint {command}" in capsys.readouterr().out


def test_help_imports_nothing_heavy():
    script = (
        "import sys; from mindprint.cli.main import main\ntry: main(['predict', "
        "'--help'])\nfinally: print(*sys.modules)"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True
    ).stdout.split()
    assert "mindprint.cli.arguments" in loaded
    assert not {"numpy", "pandas", "torch", "matplotlib"} & set(loaded)


def test_inspect_reads_abide_as_distributed(real_data, capsys):
    folder = real_data / "formats" / "abide_pcp"
    assert (
        run(
            "inspect",
            folder,
            "--atlas",
            "cc200",
            "--participants",
            folder / "Phenotypic_V1_0b_preprocessed1.csv",
        )
        == 0
    )
    shown = capsys.readouterr().out
    assert shown.startswith("4 people")
    assert "constant or empty region" in shown


def test_images_go_through_extract_and_predict_to_the_planted_edges(tmp_path, capsys):
    images, participants = write_fmriprep(tmp_path / "fmriprep")
    assert (
        run("extract", images, tmp_path / "series", "participant", "--regions", "tom-pain-12") == 0
    )
    assert (
        run(
            "predict",
            tmp_path / "series",
            "--participants",
            participants,
            "--target",
            "group",
            "--covariates",
            "mean_fd",
            "--out",
            tmp_path / "out",
        )
        == 0
    )
    top = table(tmp_path / "out" / "attributions.tsv").head(len(PLANTED_EDGES))
    assert set(map(frozenset, edges_of(top))) == set(map(frozenset, PLANTED_EDGES))
    assert "QC-FC" in (tmp_path / "out" / "report.html").read_text("utf-8")
    broken = next(images.rglob("*preproc_bold.nii*"))
    broken.write_bytes(broken.read_bytes()[:500])
    assert (
        run("extract", images, tmp_path / "series", "participant", "--regions", "tom-pain-12") == 1
    )
    assert "23 up to date, 1 failed" in capsys.readouterr().out
    assert broken.name in (tmp_path / "series" / "report.html").read_text("utf-8")
