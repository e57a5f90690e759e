"""What a pipeline recorded of its volumes and of the head's motion."""

import json

import numpy as np
import pandas as pd
import pytest

from mindprint import load
from tests.read.folders import first_run, series, write
from tests.read.layouts import ptseries


def clocks(cohort):
    return [runs[0].keeps_clock for runs in cohort.parcellations[0].runs]


@pytest.mark.parametrize(
    ("strategy", "lengths", "kept"),
    [("7Scrubbing.5", (30, 30), False), ("7Simple", (30, 28), False), ("7Simple", (30, 30), True)],
)
def test_giga_connectome_0_5_removes_volumes_without_a_record(tmp_path, strategy, lengths, kept):
    for person, length in enumerate(lengths):
        stem = f"sub-{person}_task-film_atlas-MIST"
        write(
            tmp_path / f"{stem}_desc-{strategy}_timeseries.tsv",
            pd.DataFrame(series(person, length)),
        )
        write(tmp_path / f"{stem}_timeseries.json", '{"SamplingFrequency": 0.5}')
    assert clocks(load(tmp_path)) == [kept, kept]


@pytest.mark.parametrize(
    ("sidecar", "start_s"),
    [
        ({}, 10),
        ({"StartTime": 0.4}, 0.4),
        ({"StartTime": 0, "DummyScans": 5}, 4),
        ({"DummyScans": 5, "ScanStart": 4.4}, 4.4),
    ],
)
def test_the_start_comes_from_the_sidecar_or_else_the_cifti_header(tmp_path, sidecar, start_s):
    ptseries(tmp_path / "sub-1_timeseries.ptseries.nii", series(0), "abcd", start_s=10)
    write(tmp_path / "sub-1_timeseries.json", json.dumps(sidecar))
    assert first_run(load(tmp_path)).start_s == pytest.approx(start_s)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("desc-FDPower_motion.1D", "0\n" + "0.25\n" * 29),
        ("framewise-displacement-power.1D", "0\n" + "0.25\n" * 29),
        (
            "motion.tsv",
            "Framewise displacement Jenkinson\tFramewise displacement power\n" + "0.1\t0.25\n" * 30,
        ),
    ],
)
def test_c_pacs_motion_gives_the_mean_and_shows_removed_volumes(tmp_path, name, text):
    for person, length in enumerate((30, 24)):
        stem = f"sub-{person}_ses-1_task-rest"
        write(tmp_path / f"{stem}_atlas-AAL_desc-Mean_timeseries.1D", series(person, length))
        write(tmp_path / f"{stem}_desc-movementParameters_motion.tsv", np.zeros((30, 6)))
        write(tmp_path / f"{stem}_{name}", text)
    cohort = load(tmp_path)
    assert cohort.column("mean_fd").tolist() == [0.25, 0.25]
    assert clocks(cohort) == [True, False]


def test_each_of_xcp_ds_hashes_has_its_own_outliers(tmp_path):
    for volume, mark in enumerate(("_hash-aa", "_hash-bb")):
        frame = pd.DataFrame(series(0), columns=[*"abcd"]).add_suffix(mark)
        write(tmp_path / f"sub-1_task-rest{mark}_atlas-X_timeseries.tsv", frame)
        flagged = {f"framewise_displacement{mark}": (np.arange(30) == volume).astype(int)}
        write(tmp_path / f"sub-1_task-rest{mark}_outliers.tsv", pd.DataFrame(flagged))
    assert np.flatnonzero(~first_run(load(tmp_path, select="hash-bb")).kept_volumes).tolist() == [1]
