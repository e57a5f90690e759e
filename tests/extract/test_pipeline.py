import gzip
import shutil
import struct

import nibabel
import numpy as np
import pandas as pd
import pytest

from mindprint.errors import InputError
from mindprint.extract.pipeline import extract
from mindprint.extract.settings import ExtractSettings
from mindprint.read.cohort import load
from mindprint.runtime.workers import workers
from tests.extract.simulated_fmriprep import (
    PLANTED_EDGES,
    SPACE,
    SPHERES,
    save_image,
    write_fmriprep,
    write_run,
)
from tests.read.folders import first_run, reasons, write


def edit_confounds(run, change):
    table = change(pd.read_csv(run.confounds, sep="\t"))
    write(run.confounds, table)


def test_the_planted_edges_reach_the_cohort_on_two_workers(extracting, tmp_path):
    _, table = write_fmriprep(tmp_path, people=10)
    with workers(2):
        assert not extracting().failures
    cohort = load([tmp_path / "out"], [table])
    run = first_run(cohort)
    assert (run.tr_s, run.start_s, run.kept_volumes[:3].tolist()) == (2, 0.96, [False, False, True])
    assert cohort.parcellations[0].regions.networks == SPHERES.networks
    r = np.array([np.corrcoef(runs[0].values[2:].T) for runs in cohort.parcellations[0].runs])
    patient = (cohort.column("group") == "patient").to_numpy()
    difference = np.triu(r[patient].mean(axis=0) - r[~patient].mean(axis=0))
    largest = np.argwhere(difference >= np.sort(difference, axis=None)[-2])
    assert {tuple(SPHERES.names[i] for i in edge) for edge in largest} == set(PLANTED_EDGES)


def test_mean_motion_skips_the_first_volume(run, extracting, tmp_path):
    moved = pd.read_csv(run.confounds, sep="\t")["framewise_displacement"]
    edit_confounds(run, lambda table: table.fillna({"framewise_displacement": 0}))
    extracting()
    assert load([tmp_path / "out"]).column("mean_fd").item() == pytest.approx(moved.mean())


def test_a_rerun_does_only_what_is_missing_or_changed(run, extracting, tmp_path):
    write_run(tmp_path / "fmriprep", "sub-02_ses-a_task-rest_dir-AP_run-01", seed=1)
    first = extracting()
    series = sorted((tmp_path / "out").rglob("*_timeseries.tsv"))
    assert series[1].relative_to(tmp_path / "out").as_posix() == (
        "sub-02/ses-a/func/sub-02_ses-a_task-rest_dir-AP_run-01_atlas-tompain12_timeseries.tsv"
    )
    stamp = series[0].stat().st_mtime_ns
    series[1].unlink()
    again = extracting()
    assert again.runs["status"].tolist() == ["up to date", "done"]
    pd.testing.assert_frame_equal(again.coverage, first.coverage)
    assert set(extracting(["tom-pain-12", "tom-6"]).runs["status"]) == {"done"}
    assert series[0].stat().st_mtime_ns == stamp
    edit_confounds(run, lambda table: table.assign(extra=1))
    assert extracting().runs["status"].tolist() == ["done", "up to date"]
    assert extracting(radius=12, participant_label="2").runs["status"].tolist() == ["done"]
    with pytest.raises(InputError, match="different settings"):
        load([tmp_path / "out"], atlas="tom-pain-12")


def test_other_peoples_files_are_never_replaced(run, extracting, tmp_path):
    for out in (tmp_path / "fmriprep", tmp_path / "fmriprep" / "series"):
        with pytest.raises(InputError, match="outside the input"):
            extract(tmp_path / "fmriprep", out, ExtractSettings(regions="tom-6"))
    description = write(tmp_path / "out" / "dataset_description.json", '{"Name": "theirs"}')
    with pytest.raises(InputError, match="not written by mindprint"):
        extracting()
    description.unlink()
    name = "sub-01/func/sub-01_task-rest_atlas-tompain12_timeseries.tsv"
    theirs = write(tmp_path / "out" / name, "theirs")
    assert "not written by mindprint" in extracting().failures[0]
    assert theirs.read_text() == "theirs"


def rewrite(change, extension=""):
    def damage(run):
        content = change(run.bold.read_bytes())
        run.bold.unlink()
        run.bold.with_name(run.bold.name + extension).write_bytes(content)

    return damage


def gap(table):
    table.loc[9, "csf"] = np.nan
    return table


def rival_confounds(run):
    shutil.copy(run.confounds, str(run.confounds).replace("timeseries", "regressors"))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (rewrite(lambda data: data[: len(data) // 2]), "ends in volume 40 of 80"),
        (rewrite(lambda data: gzip.compress(data, 1)[:-9999], ".gz"), "cut short"),
        (rewrite(lambda data: gzip.compress(data, 1)[:-8] + bytes(8), ".gz"), "cut short"),
        (rewrite(lambda data: b""), "cannot be read"),
        (rewrite(lambda data: b"<html>Not found</html>" * 99), "cannot be read"),
        (rewrite(lambda data: data[:42] + struct.pack("<3h", *[30000] * 3) + data[48:]), "claims"),
        (lambda run: shutil.copy(run.mask, run.bold), "not a run"),
        (lambda run: save_image(np.ones((4, 4, 4, 80)), run.bold), "No region has signal"),
        (
            lambda run: edit_confounds(run, lambda t: t[1:]),
            "has 79 rows, but sub-01_task-rest_space",
        ),
        (lambda run: edit_confounds(run, gap), "line 11: csf has no value"),
        (lambda run: edit_confounds(run, lambda t: t.drop(columns="csf")), "no column csf"),
        (lambda run: edit_confounds(run, lambda t: t.assign(csf=np.inf)), "line 2: csf is 'inf'"),
        (lambda run: run.confounds.unlink(), "no confounds file"),
        (rival_confounds, "Several confounds files"),
        (lambda run: run.sidecar.write_text("{"), "JSON"),
    ],
)
def test_a_bad_run_is_named_and_the_others_go_on(run, extracting, tmp_path, damage, message):
    write_run(tmp_path / "fmriprep", "sub-02_task-rest", volumes=45)
    damage(run)
    extraction = extracting()
    assert extraction.runs["status"].tolist() == ["failed", "done"]
    assert extraction.failures[0].startswith("sub-01 task-rest: ")
    assert message in extraction.failures[0]
    assert list(load([tmp_path / "out"]).ids) == ["sub-02"]


def test_too_little_left_to_correlate_fails_the_run(run, extracting):
    assert "degrees of freedom" in extracting(fd_threshold=0.1).failures[0]
    assert "the filter leave 0 degrees" in extracting(band=(0.3, 0.4)).failures[0]
    with pytest.raises(InputError, match="CompCor"):
        extracting(denoise="compcor", band=(0.01, 0.1))


def test_the_sidecars_tr_wins_and_none_is_invented(run, extracting):
    save_image(nibabel.load(run.bold).get_fdata().copy(), run.bold, tr_s=1)
    extraction = extracting()
    assert extraction.runs["tr_s"].item() == 2
    assert "header gives a TR of 1 s" in reasons(extraction)
    run.sidecar.unlink()
    assert extracting().runs["tr_s"].isna().all()
    assert "Add --tr" in extracting(band=(0.01, 0.1)).failures[0]
    assert extracting(tr=0.8).runs["tr_s"].item() == 0.8


@pytest.mark.parametrize("space", ["MNIPediatricAsym_cohort-2", "MNIInfant", "T1w", ""])
def test_adult_coordinates_are_refused_in_other_spaces(extracting, tmp_path, space):
    write_run(tmp_path / "fmriprep", space=space, volumes=45)
    name = space.split("_")[0] or "native"
    with pytest.raises(InputError, match=f"are in {name} space"):
        extracting(regions_space=name)
    assert not extracting(write(tmp_path / "own.tsv", SPHERES.table()), regions_space=name).failures


def test_several_templates_are_a_question(run, extracting, tmp_path):
    write_run(tmp_path / "fmriprep", space="T1w")
    write_run(tmp_path / "fmriprep", "sub-01_task-rest_echo-1")
    assert extracting().runs["file"].tolist() == [str(run.bold)]
    other = write_run(tmp_path / "fmriprep", space="MNI152NLin6Asym_res-2")
    with pytest.raises(
        InputError, match=f"{SPACE}, MNI152NLin6Asym:res-2. Choose one with --space"
    ):
        extracting()
    assert extracting(space="MNI152NLin6Asym:res-2").runs["file"].tolist() == [str(other.bold)]
    with pytest.raises(InputError, match="no images of 07"):
        extracting(participant_label=["01", "07"])


def test_the_first_naming_generation_gives_the_same_series(run, extracting, written, tmp_path):
    extracting(denoise="scrubbing")
    expected = written()
    shutil.rmtree(tmp_path / "out")
    old = {f"trans_{axis}": axis.upper() for axis in "xyz"} | {
        "csf": "CSF",
        "std_dvars": "stdDVARS",
    }
    table = pd.read_csv(run.confounds, sep="\t").filter(regex="^(?!.*(derivative|power))")
    table = table.rename(columns=lambda name: old.get(name, name.title().replace("_", "")))
    write(run.confounds.with_name("sub-01_task-rest_bold_confounds.tsv"), table)
    run.confounds.unlink()
    run.bold.rename(run.bold.with_name(f"sub-01_task-rest_bold_space-{SPACE}_preproc.nii"))
    run.mask.rename(run.bold.with_name(f"sub-01_task-rest_bold_space-{SPACE}_brainmask.nii"))
    assert "no brain mask" not in reasons(extracting(denoise="scrubbing"))
    np.testing.assert_allclose(written(), expected, atol=1e-3)


def test_a_plain_folder_of_clean_images(extracting, tmp_path):
    (tmp_path / "fmriprep").mkdir()
    for seed, name in enumerate(("Pitt_0050003", "MaxMun_a_0051318")):
        files = write_run(tmp_path / "scratch", seed=seed, volumes=20)
        files.bold.rename(tmp_path / "fmriprep" / f"{name}_func_preproc.nii")
    assert "taken to be denoised" in reasons(extracting())
    table = write(tmp_path / "t.csv", "SUB_ID,DX_GROUP\n50003,1\n51318,2\n")
    groups = load([tmp_path / "out"], [table]).column("DX_GROUP")
    assert groups.to_dict() == {"sub-MaxMuna0051318": 2, "sub-Pitt0050003": 1}


def test_real_images_that_miss_the_brain_fail_by_name(real_data, tmp_path):
    for image in (real_data / "formats" / "nifti").iterdir():
        settings = ExtractSettings(regions="tom-pain-12", select=image.name)
        (failure,) = extract(image.parent, tmp_path, settings).failures
        assert image.name in failure
        assert "regions' space" in failure or "where its voxels lie" in failure


def test_aroma_reads_its_own_images(run, extracting):
    with pytest.raises(InputError, match="no ICA-AROMA images"):
        extracting(denoise="aroma")
    cleaned = shutil.copy(run.bold, str(run.bold).replace("preproc", "smoothAROMAnonaggr"))
    extraction = extracting(denoise="aroma")
    assert extraction.runs[["file", "confounds"]].to_numpy().tolist() == [[cleaned, 4]]
    assert "no brain mask" not in reasons(extraction)
    assert extracting().runs["file"].tolist() == [str(run.bold)]
