import json

import numpy as np
import pandas as pd
import pytest

from mindprint.cohort import Regions
from mindprint.errors import InputError
from mindprint.read.alignment import align_regions
from mindprint.read.cohort import load
from tests.read.folders import first_run, reasons, run_names, scans, series, write


def fill(folder, *names):
    for seed, name in enumerate(names):
        write(folder / name, series(seed))
    return folder


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (
            ["sub-a/ses-2/sub-a_run-10.npy", "sub-a/ses-2/sub-a_run-2.npy", "sub-b/sub-b.npy"],
            {"sub-a": ["ses-2_run-2", "ses-2_run-10"], "sub-b": [""]},
        ),
        (["sub-a/ts.npy", "sub-b/ts.npy"], {"sub-a": [""], "sub-b": [""]}),
        (["1001/rest/aal116.txt", "1002/rest/aal116.txt"], {"1001": [""], "1002": [""]}),
        (["P01_run1_aal.txt", "P01_run2_aal.txt"], {"P01": ["run-1", "run-2"]}),
        (["asd/s1.npy", "td/s2.npy", "notes.txt", "._s1.npy"], {"s1": [""], "s2": [""]}),
        (["sub-NYU_01.npy", "sub-NYU_02.npy"], {"sub-NYU_01": [""], "sub-NYU_02": [""]}),
        (
            ["sub-a_run-1_timeseries.tsv", "sub-a_run-2_timeseries.tsv", "sub-a_timeseries.tsv"],
            {"sub-a": ["run-1", "run-2"]},
        ),
    ],
)
def test_names_give_people_and_runs(tmp_path, names, expected):
    assert run_names(load([fill(tmp_path, *names)])) == expected


@pytest.mark.parametrize(
    ("names", "message", "answer"),
    [
        (["A_1_rois_cc200.1D", "A_1_rois_ho.1D"], "cc200, ho.*--atlas", {"atlas": "ho"}),
        (["sub-1_atlas-A.tsv", "sub-1_seg-B.tsv"], "A, B.*--atlas", {"atlas": "b"}),
        (["sub-1_task-a.npy", "sub-1_task-b.npy"], "a, b.*--task", {"task": "b"}),
        (["sub-1_desc-x.npy", "sub-1_desc-y.npy"], "desc-x, desc-y.*--select", {"select": "c-y"}),
        (["gsr/sub-1.npy", "plain/sub-1.npy"], "two files.*--select", {"select": "plain/*.npy"}),
    ],
)
def test_a_mixed_folder_lists_the_choices(tmp_path, names, message, answer):
    with pytest.raises(InputError, match=message):
        load([fill(tmp_path, *names)])
    np.testing.assert_equal(first_run(load([tmp_path], **answer)).values, series(1))


def test_two_atlases_of_one_folder_are_two_parcellations(tmp_path):
    cohort = load([fill(tmp_path / "a", "sub-1_atlas-A.tsv", "sub-1_atlas-B.tsv")], atlas="B,A")
    assert [p.name for p in cohort.parcellations] == ["B", "A"]
    np.testing.assert_equal(first_run(cohort).values, series(1))
    with pytest.raises(InputError, match="nothing for --atlas B"):
        load([scans(tmp_path / "b")], atlas="B,A")


def test_missing_and_empty_folders(tmp_path):
    with pytest.raises(InputError, match="Cannot open"):
        load([tmp_path / "absent"])
    with pytest.raises(InputError, match="mindprint extract"):
        load([write(tmp_path / "sub-01_bold.nii.gz", "x").parent])


def test_parcellations_share_people_and_have_distinct_names(tmp_path):
    folders = [scans(tmp_path / "a" / "ts"), scans(tmp_path / "b" / "ts", ["3", "2", "4"])]
    cohort = load(folders)
    assert [p.name for p in cohort.parcellations] == ["a-ts", "b-ts"]
    assert list(cohort.ids) == ["sub-02", "sub-03"]
    np.testing.assert_equal(cohort.parcellations[1].runs[1][0].values, series(0))
    assert reasons(cohort).count("no scan in another parcellation") == 2


def test_regions_align_by_label_and_mismatches_are_reported(tmp_path):
    frames = [pd.DataFrame(series(n, 30 + n, 6), columns=[*"abcdez"]) for n in range(2)]
    write(tmp_path / "sub-0.tsv", frames[0])
    write(tmp_path / "sub-1.tsv", frames[1][[*"edba"]])
    write(tmp_path / "regions.tsv", pd.DataFrame({"label": [*"ABCDEF"], "name": [*"abcdef"]}))
    cohort = load([tmp_path])
    assert cohort.parcellations[0].regions.names == (*"abcde",)
    expected = frames[1][[*"abcde"]].assign(c=np.nan)
    np.testing.assert_equal(first_run(cohort, 1).values, expected.to_numpy(np.float32))
    for words in ("not in regions.tsv", "but in no file", "kept sub-1", "30 to 31 volumes"):
        assert words in reasons(cohort)


def test_a_smaller_atlas_is_not_taken_for_part_of_a_larger(tmp_path):
    for seed, count in enumerate((8, 8, 4)):
        columns = [f"#{label + 1}" for label in range(count)]
        write(tmp_path / f"sub-{seed}.1D", pd.DataFrame(series(seed, 30, count), columns=columns))
    with pytest.raises(InputError, match=r"sub-2.1D has 4 regions .* one atlas"):
        load([tmp_path])


def test_a_header_of_positions_is_not_taken_for_labels(tmp_path):
    write(tmp_path / "sub-1.tsv", pd.DataFrame(series(0)))
    write(tmp_path / "regions.tsv", "index\tname\n0\tBackground\n1\ta\n2\tb\n3\tc\n4\td\n")
    cohort = load([tmp_path])
    assert cohort.parcellations[0].regions.names == (*"abcd",)
    np.testing.assert_equal(first_run(cohort).values, series(0))


def test_unlabelled_columns_must_agree_in_number(tmp_path):
    for seed, regions in enumerate((20, 20, 19, 18)):
        write(tmp_path / f"sub-{seed}.npy", series(seed, 30, regions))
    with pytest.raises(InputError, match="--input"):
        load([tmp_path])
    with pytest.raises(InputError, match=r"sub-\d.npy has 1\d unlabelled columns"):
        load([tmp_path], input="series")


def test_transposed_series_are_recognised_or_asked_about(tmp_path):
    for seed in range(3):
        write(tmp_path / "varied" / f"sub-{seed}.npy", series(seed, 30 + 10 * seed).T)
        write(tmp_path / "equal" / f"sub-{seed}.npy", series(seed).T)
    with pytest.raises(InputError, match="--input region-by-time"):
        load([tmp_path / "equal"])
    cohorts = [load([tmp_path / "varied"])]
    cohorts.append(load([tmp_path / "equal"], input="region-by-time"))
    write(tmp_path / "equal" / "regions.tsv", "label\n1\n2\n3\n4\n")
    cohorts += [load([tmp_path / "equal"]), load([tmp_path / "equal" / "sub-0.npy"])]
    for cohort in cohorts:
        np.testing.assert_equal(first_run(cohort).values, series(0))


def matrices(folder, change):
    r = [np.corrcoef((series(n, 30, 9) + 3 * series(n + 9, 30, 1)).T) for n in range(3)]
    for person, matrix in enumerate(r):
        with np.errstate(divide="ignore"):
            write(folder / f"sub-{person}.npy", change(matrix.round(12)))
    return r


@pytest.mark.parametrize(
    "change",
    [
        np.copy,
        np.tril,
        np.arctanh,
        lambda r: np.arctanh(r - np.eye(9)),
        lambda r: np.arctanh(np.triu(r, 1)),
    ],
)
def test_matrices_of_r_or_z_become_r(tmp_path, change):
    r = matrices(tmp_path, change)
    run = first_run(load([tmp_path]))
    assert run.is_matrix
    np.testing.assert_allclose(run.values, r[0], atol=1e-6)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda r: r - np.eye(9), "--input r or --input z"),
        (lambda r: r * np.outer(np.arange(1, 10), np.arange(1, 10)), "covariances"),
        (lambda r: r - np.tril(r, -1) / 2, "not a symmetric"),
        (lambda r: np.where(r == r[0, 1], np.nan, r), "lacks single connections"),
    ],
)
def test_doubtful_matrices_are_refused(tmp_path, change, message):
    matrices(tmp_path, change)
    with pytest.raises(InputError, match=message):
        load([tmp_path])


@pytest.mark.parametrize("removed", [False, True])
def test_xcp_d_outliers_are_censored_on_the_original_clock(tmp_path, removed):
    flagged = np.isin(np.arange(30), [3, 4, 20])
    frame = pd.DataFrame(series(0), columns=[*"abcd"]).assign(d=np.nan)
    stem = "sub-1_task-rest_run-1"
    write(
        tmp_path / f"{stem}_seg-X_stat-mean_timeseries.tsv", frame[~flagged] if removed else frame
    )
    write(tmp_path / f"{stem}_seg-X_stat-coverage_bold.tsv", "Node\tcoverage\na\t1\n")
    write(tmp_path / f"{stem}_desc-denoised_bold.json", '{"RepetitionTime": 0.8}')
    column = "framewise_displacement"
    write(tmp_path / f"{stem}_outliers.tsv", pd.DataFrame({column: flagged.astype(int)}))
    write(tmp_path / f"{stem}_motion.tsv", pd.DataFrame({column: [0] + [0.25] * 29, "x": 0}))
    cohort = load([tmp_path])
    frame[flagged] = np.nan
    np.testing.assert_equal(first_run(cohort).values, frame.to_numpy(np.float32))
    assert (first_run(cohort).tr_s, cohort.column("mean_fd").item()) == (0.8, 0.25)
    write(tmp_path / f"{stem}_outliers.tsv", pd.DataFrame({column: [0] * 31}))
    with pytest.raises(InputError, match="lists 31"):
        load([tmp_path])


def test_sidecars_are_inherited_and_scrubbed_series_lose_their_clock(tmp_path):
    scans(tmp_path / "data", ["sub-1", "sub-2"])
    write(tmp_path / "data" / "timeseries.json", '{"RepetitionTime": 2, "FDMean": 0.1}')
    own = {"NumberOfVolumesDiscardedByMotionScrubbing": 3, "MeanFramewiseDisplacement": 0.3}
    write(tmp_path / "data" / "sub-2_timeseries.json", json.dumps(own))
    cohort = load([tmp_path / "data"])
    assert [(r[0].tr_s, r[0].keeps_clock) for r in cohort.parcellations[0].runs] == [
        (2, True),
        (2, False),
    ]
    assert cohort.column("mean_fd").tolist() == [0.1, 0.3]
    table = write(tmp_path / "t.csv", "id,mean_fd\n1,5\n2,6\n")
    assert load([tmp_path / "data"], [table]).column("mean_fd").tolist() == [5, 6]
    for broken, message in (('{"RepetitionTime": 2000}', "in seconds"), ("[1", "JSON")):
        write(tmp_path / "data" / "timeseries.json", broken)
        with pytest.raises(InputError, match=message):
            load([tmp_path / "data"])


def test_a_rescaled_and_shortened_copy_is_a_duplicate(tmp_path):
    for person, values in enumerate((series(0, 90), series(1, 90), 3 * series(0, 90)[:70] + 9)):
        write(tmp_path / f"sub-{person}.npy", values)
    assert load([tmp_path]).duplicates == (("sub-0", "sub-2"),)


def test_a_model_gets_its_regions_in_its_order(tmp_path):
    write(tmp_path / "sub-1.tsv", pd.DataFrame(series(0), columns=[*"abcd"]))
    parcellation = load([tmp_path]).parcellations[0]
    for wanted in (Regions(("d", "a"), ("D", "A")), Regions(("9", "7"), ("d", "a"))):
        aligned = align_regions(parcellation, wanted)
        np.testing.assert_equal(aligned.runs[0][0].values, series(0)[:, [3, 0]])
    with pytest.raises(InputError, match="lacks 1 of the 2 regions needed: Q"):
        align_regions(parcellation, Regions(("a", "q"), ("A", "Q")))


def test_another_atlas_with_the_same_label_numbers_is_refused(tmp_path):
    parcellation = load([scans(tmp_path)]).parcellations[0]
    with pytest.raises(InputError, match="another atlas"):
        align_regions(parcellation, Regions.numbered(3))


def test_a_kind_of_file_for_each_person_gives_a_short_message(tmp_path):
    for n in range(200):
        write(tmp_path / f"sub-{n}_timeseries.tsv", "unread")
        write(tmp_path / f"sub-{n}_desc-v{n}x_timeseries.tsv", "unread")
    with pytest.raises(InputError, match="several kinds of file") as error:
        load(tmp_path)
    assert len(str(error.value)) < 1000
