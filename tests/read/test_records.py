"""What a pipeline recorded of its volumes and of the head's motion."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from mindprint import load
from tests.read.folders import cells, first_run, reasons, series, write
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


@pytest.mark.parametrize("is_interpolated", [True, False])
def test_xcp_d_censors_by_its_denoising_column(tmp_path, is_interpolated):
    moved = np.isin(np.arange(30), [4, 7])
    between = np.isin(np.arange(30), [5, 6])
    flags = {
        "framewise_displacement": moved,
        "censor_between": between,
        "denoising": moved | between,
    }
    write(tmp_path / "sub-1_task-rest_outliers.tsv", pd.DataFrame(flags).astype(int))
    values = series(0) if is_interpolated else series(0)[~flags["denoising"]]
    write(tmp_path / "sub-1_task-rest_atlas-X_stat-mean_timeseries.tsv", pd.DataFrame(values))
    assert np.flatnonzero(~first_run(load(tmp_path)).kept_volumes).tolist() == [4, 5, 6, 7]


def test_xcp_ds_dummy_scans_are_mentioned_when_it_censored_nothing(tmp_path):
    stem = "sub-1_task-rest_atlas-X_stat-mean_timeseries"
    write(tmp_path / f"{stem}.tsv", pd.DataFrame(series(0)))
    write(tmp_path / f"{stem}.json", '{"SamplingFrequency": "TR"}')
    assert "does not record dummy scans" in reasons(load(tmp_path))


def test_xcp_d_hashes_the_rows_of_a_matrix_too(tmp_path):
    names = [f"{name}_hash-ab+cd" for name in "abcd"]
    r = pd.DataFrame(series(0), columns=names).corr().rename_axis("Node_hash-ab+cd")
    r.to_csv(tmp_path / "sub-1_hash-ab+cd_atlas-X_stat-pearsoncorrelation_relmat.tsv", sep="\t")
    assert load(tmp_path).parcellations[0].regions.labels == tuple("abcd")


def test_c_pacs_nilearn_matrices_are_said_to_be_shrunk(tmp_path):
    name = "sub-1_task-rest_atlas-AAL_desc-PearsonNilearn_correlations.tsv"
    write(tmp_path / name, np.corrcoef(series(0).T))
    assert "C-PAC's matrices are shrunk" in reasons(load(tmp_path))


def conn_file(values, **others):
    return {"names": cells(*"abcd"), "data": cells(*values.T[:, :, None]), **others}


def test_a_conn_condition_alone_keeps_each_sessions_clock(tmp_path):
    values = series(0, 90)
    numbers = np.r_[np.zeros(35), np.arange(6, 31), np.arange(1, 31)][:, None]
    weights = cells(*[1.0 * (numbers > 0)] * 3, numbers, numbers)
    variables = conn_file(values, conditionweights=weights, crop=0)
    savemat(tmp_path / "ROI_Subject001_Condition001.mat", variables)
    first, second = load(tmp_path).parcellations[0].runs[0]
    assert np.flatnonzero(~first.kept_volumes).tolist() == [0, 1, 2, 3, 4]
    assert first.values[5:] == pytest.approx(values[35:60], abs=1e-5)
    assert second.values == pytest.approx(values[60:], abs=1e-5)


def test_conn_never_crops_the_whole_series(tmp_path):
    variables = conn_file(series(0), data_sessions=np.ones((30, 1)), crop=1)
    savemat(tmp_path / "ROI_Subject001_Condition000.mat", variables)
    assert clocks(load(tmp_path)) == [True]


def test_conns_matrices_lose_the_sources_that_are_not_regions(tmp_path):
    names = ["Grey Matter", "a", "b", "MotionMask", "c", "pulse"]
    r = np.corrcoef(np.random.default_rng(0).normal(size=(6, 30)))
    z = np.arctanh(r - np.diag([np.nan] * 6))
    xyz = cells(*[np.ones((1, 3))] * 5, np.full((1, 3), np.nan))
    variables = {"Z": z, "names": cells(*names), "xyz": xyz}
    savemat(tmp_path / "resultsROI_Subject001_Condition001.mat", variables)
    cohort = load(tmp_path)
    assert cohort.parcellations[0].regions.labels == tuple("abc")
    assert first_run(cohort).values[1, 2] == pytest.approx(r[2, 4], abs=1e-5)


def test_ids_with_an_underscore_keep_their_own_motion(tmp_path):
    for number in (1, 2, 3):
        write(tmp_path / f"sub-NYU_0{number}_timeseries.npy", series(number))
        moved = pd.DataFrame({"framewise_displacement": [number / 10] * 30})
        write(tmp_path / f"sub-NYU_0{number}_motion.tsv", moved)
    assert load(tmp_path).participants["mean_fd"].tolist() == [0.1, 0.2, 0.3]


@pytest.mark.parametrize("name", ["P0{}_rest", "task-rest_id-0{}_series"])
def test_files_of_any_name_take_their_own_sidecar_over_the_general_one(tmp_path, name):
    for number in (1, 2, 3):
        write(tmp_path / "site" / f"{name.format(number)}.npy", series(number))
        write(tmp_path / "site" / f"{name.format(number)}.json", f'{{"RepetitionTime": {number}}}')
    write(tmp_path / "task-rest_series.json", '{"RepetitionTime": 9}')
    assert [runs[0].tr_s for runs in load(tmp_path).parcellations[0].runs] == [1, 2, 3]
