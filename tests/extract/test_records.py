"""What the pipeline before `extract` recorded, and what `extract` records for the next command."""

import inspect
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mindprint import extract_series, load
from mindprint.cli.main import main
from mindprint.errors import InputError
from mindprint.extract.settings import ExtractSettings
from tests.extract.simulated_fmriprep import (
    SPACE,
    save_image,
    simulate_bold,
    simulate_confounds,
    write_run,
)
from tests.read.folders import first_run, reasons, write

RELEASED = Path(__file__).parent / "written-by-0.1.0"


def clean_image(folder, stem, volumes, sidecar):
    rng = np.random.default_rng(0)
    values = simulate_bold(rng, simulate_confounds(rng, 50))
    save_image(values[..., volumes], folder / f"{stem}.nii")
    write(folder / f"{stem}.json", json.dumps({"RepetitionTime": 2, **sidecar}))


@pytest.mark.parametrize("band", [(), (0.01, 0.2)])
def test_xcp_ds_outliers_are_censored_whether_removed_or_interpolated(tmp_path, band):
    flagged = np.isin(np.arange(50), [7, 8, 30])
    found = []
    for mode, volumes in (("linc", ~flagged), ("abcd", slice(None))):
        folder = tmp_path / mode
        clean_image(folder, f"sub-1_task-film_space-{SPACE}_desc-denoised_bold", volumes, {})
        save_image(
            np.ones((4, 4, 4)), folder / f"sub-1_task-film_space-{SPACE}_stat-reho_boldmap.nii"
        )
        column = pd.DataFrame({"framewise_displacement": flagged.astype(int)})
        write(folder / "sub-1_task-film_outliers.tsv", column)
        write(folder / "sub-1_task-film_motion.tsv", 0 * column + 0.2)
        extract_series(folder, tmp_path / f"{mode}-out", regions="tom-6", band=band)
        cohort = load(tmp_path / f"{mode}-out")
        assert cohort.column("mean_fd").item() == pytest.approx(0.2)
        np.testing.assert_equal(first_run(cohort).kept_volumes, ~flagged)
        found.append(first_run(cohort).values)
    np.testing.assert_equal(*found)


@pytest.mark.parametrize(
    ("sidecar", "start_s", "keeps_clock"),
    [
        ({"DummyScans": 5, "ScanStart": 10.9}, 10.9, True),
        ({"DummyScans": 5}, 10, True),
        ({"NumberOfVolumesDiscardedByMotionScrubbing": 5}, 0, False),
    ],
)
def test_volumes_cut_before_extraction_reach_the_cohort(
    extracting, tmp_path, sidecar, start_s, keeps_clock
):
    clean_image(tmp_path / "fmriprep", "sub-1_task-film_setting-a_bold", slice(5, None), sidecar)
    extracting()
    run = first_run(load(tmp_path / "out"))
    assert (run.start_s, run.keeps_clock) == (start_s, keeps_clock)


def test_basic_takes_the_combined_masks_components_and_their_cosines(run, extracting, tmp_path):
    masks = {f"a_comp_cor_{n:02}": {"Mask": "combined" if n > 1 else "CSF"} for n in range(8)}
    write(run.confounds.with_suffix(".json"), json.dumps(masks))
    extracting(denoise="basic")
    sidecar = json.loads(next((tmp_path / "out").rglob("*_timeseries.json")).read_text())
    assert sidecar["ConfoundRegressors"][-8:] == [*list(masks)[2:], "cosine00", "cosine01"]
    shutil.rmtree(tmp_path / "out")
    run.confounds.with_suffix(".json").unlink()
    assert "which come from the combined mask" in extracting(denoise="basic").failures[0]


def test_a_failed_rerun_leaves_no_stale_series_in_use(run, extracting, tmp_path):
    write_run(tmp_path / "fmriprep", "sub-02_task-rest", volumes=45)
    extracting(["tom-pain-12", "tom-6"])
    image = run.bold.read_bytes()
    run.bold.write_bytes(image[:5000])
    assert len(extracting("tom-6").failures) == 1
    for atlas in ("tom6", "tompain12"):
        cohort = load(tmp_path / "out", atlas=atlas)
        assert list(cohort.ids) == ["sub-02"]
        assert "extraction failed" in reasons(cohort)
    run.bold.write_bytes(image)
    assert not extracting("tom-6").failures
    assert "extraction failed" not in reasons(load(tmp_path / "out", atlas="tom6"))


def test_the_jobs_of_an_array_share_one_folder_and_one_report(tmp_path):
    files = [write_run(tmp_path / "in", f"sub-{n}_task-rest", seed=n, volumes=45) for n in range(4)]
    files[1].confounds.unlink()

    def job(label):
        return extract_series(
            tmp_path / "in", tmp_path / "out", regions="tom-6", participant_label=label
        )

    with ThreadPoolExecutor(3) as pool:
        assert [len(done.failures) for done in pool.map(job, "012")] == [0, 1, 0]
    assert job("3").runs["participant_id"].tolist() == ["sub-3"]
    runs = pd.read_csv(tmp_path / "out" / "runs.tsv", sep="\t")
    assert runs["status"].tolist() == ["done", "failed", "done", "done"]
    assert len(pd.read_csv(tmp_path / "out" / "coverage.tsv", sep="\t")) == 3 * 6
    assert "3 of 4 runs were extracted" in (tmp_path / "out" / "report.html").read_text()
    assert "no confounds file" in (tmp_path / "out" / "ledger.tsv").read_text()


def test_the_flags_of_bids_apps_are_accepted(tmp_path):
    for name in ("sub-1_ses-a", "sub-1_ses-b", "sub-1_ses-c", "sub-2_ses-a"):
        write_run(tmp_path / "in", f"{name}_task-rest", volumes=45)
    folders = [str(tmp_path / "in"), str(tmp_path / "out"), "participant"]
    flags = ["--regions", "tom-6", "--participant_label", "1", "--session-label", "a", "c", "d"]
    assert main(["extract", *folders, *flags]) == 0
    runs = pd.read_csv(tmp_path / "out" / "runs.tsv", sep="\t")
    assert (runs["participant_id"] + runs["run"].str[:5]).tolist() == ["sub-1ses-a", "sub-1ses-c"]


def test_the_functions_defaults_are_the_settings():
    parameters = inspect.signature(extract_series).parameters
    for name, field in ExtractSettings.model_fields.items():
        assert field.is_required() or parameters[name].default == field.default


def test_series_that_the_first_release_wrote_open_whole():
    cohort = load(RELEASED)
    (parcellation,) = cohort.parcellations
    listed = pd.read_csv(RELEASED / "atlas-tom6_regions.tsv", sep="\t", dtype={"label": str})
    pd.testing.assert_frame_equal(parcellation.regions.table(), listed, check_dtype=False)
    runs = [run for own in parcellation.runs for run in own]
    assert [run.name for run in runs] == ["ses-a_run-1", "ses-a_run-2", ""]
    for run, path in zip(runs, sorted(RELEASED.rglob("*_timeseries.tsv")), strict=True):
        np.testing.assert_allclose(run.values, pd.read_csv(path, sep="\t"), rtol=1e-6)
        assert (run.tr_s, run.start_s, run.keeps_clock) == (2, 0.96, True)
        assert np.flatnonzero(~run.kept_volumes).tolist() == [0, 1, 10, 13]
    sidecar = json.loads(path.with_suffix(".json").read_text())
    assert cohort.column("mean_fd")["sub-02"] == pytest.approx(sidecar["MeanFramewiseDisplacement"])


def test_new_series_join_the_first_releases_if_made_alike(tmp_path):
    out = shutil.copytree(RELEASED, tmp_path / "out")
    write_run(tmp_path / "in", "sub-03_task-rest", seed=9, volumes=20)
    extract_series(tmp_path / "in", out, regions="tom-6", denoise="none", fd_threshold=0.5)
    assert len(load(out)) == 3
    assert len(pd.read_csv(out / "runs.tsv", sep="\t")) == 4
    extract_series(tmp_path / "in", out, regions="tom-6", denoise="none")
    with pytest.raises(InputError, match="different settings"):
        load(out)
    assert "cannot be analysed together" in (out / "report.html").read_text()
