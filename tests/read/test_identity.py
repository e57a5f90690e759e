"""Whose a scan is, is read or asked, and never guessed."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from mindprint import load
from mindprint.errors import InputError
from tests.read.folders import cells, first_run, run_names, scans, series, write


def conn_folder(folder, count):
    folder.mkdir()
    for place in range(1, count + 1):
        variables = {"names": cells(*"abcd"), "data": cells(*series(place).T[:, :, None])}
        savemat(folder / f"ROI_Subject{place:03}_Condition000.mat", variables)
    return folder


def table(path, ids, **columns):
    return write(path, pd.DataFrame({"participant_id": ids, "row_of": ids, **columns}))


@pytest.mark.parametrize(
    "ids", [["sub-1", "sub-2", "sub-3", "sub-4"], ["1", "2", "4"], ["a7", "b8", "c9"]]
)
def test_conns_numbers_are_not_taken_for_other_ids(tmp_path, ids):
    with pytest.raises(InputError, match="Add a column conn_subject"):
        load(conn_folder(tmp_path / "conn", 3), table(tmp_path / "t.tsv", ids))


def test_a_column_of_conns_numbers_links_them_to_every_table(tmp_path):
    ids = ["sub-1", "sub-2", "sub-3", "sub-4"]
    linking = table(tmp_path / "t.tsv", ids, conn_subject=["2", "1", "n/a", "3"])
    scores = write(tmp_path / "s.csv", "id,score\n1,10\n2,20\n3,30\n4,40\n")
    cohort = load(conn_folder(tmp_path / "conn", 4), [scores, linking])
    assert cohort.column("score").to_dict() == {"sub-1": 10, "sub-2": 20, "sub-4": 40}
    for person, place in enumerate((2, 1, 3)):
        np.testing.assert_equal(first_run(cohort, person).values, series(place))


def test_conns_numbers_match_the_same_numbers_with_a_caution(tmp_path):
    cohort = load(conn_folder(tmp_path / "conn", 3), table(tmp_path / "t.tsv", [3, 1, 2]))
    assert cohort.column("row_of").to_dict() == {"Subject001": 1, "Subject002": 2, "Subject003": 3}
    assert "imported in that order" in cohort.ledger.cautions()[0]


def stack(path, first, regions=4, count=3):
    return write(path, np.array([series(first + n, 30, regions) for n in range(count)]))


def test_places_in_one_data_are_not_matched_to_ids_in_another(tmp_path):
    folder = scans(tmp_path / "named")
    for placed in (stack(tmp_path / "all.npy", 0), conn_folder(tmp_path / "conn", 3)):
        with pytest.raises(InputError, match="only by their place"):
            load([folder, placed])


def test_stacks_on_one_table_are_parcellations_only_if_their_regions_differ(tmp_path):
    people = table(tmp_path / "t.tsv", ["a1", "a2", "a3"])
    first = stack(tmp_path / "first.npy", 0)
    assert (
        len(load([first, stack(tmp_path / "finer.npy", 0, regions=6)], people).parcellations) == 2
    )
    second = stack(tmp_path / "second.npy", 3)
    for tables in ([people], []):
        with pytest.raises(InputError, match="may be two sites"):
            load([first, second], tables)
    assert len(load([first, second], [people, people]).parcellations) == 2


def test_sites_stacks_are_pooled_each_with_its_table(tmp_path):
    stacks = [stack(tmp_path / "NYU_ts.npy", 0), stack(tmp_path / "Yale_ts.npy", 3, count=2)]
    tables = [table(tmp_path / "Yale.tsv", ["y2", "y1"]), table(tmp_path / "NYU.tsv", [1, 2, 3])]
    for data in (stacks, tmp_path):
        cohort = load(data, tables)
        assert cohort.column("site").str[:-3].tolist() == ["NYU"] * 3 + ["Yale"] * 2
        np.testing.assert_equal(first_run(cohort, 3).values, series(4))
    with pytest.raises(InputError, match="several stacks"):
        load(tmp_path, tables[0], select="_ts")


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["{}_REST1_LR.npy", "{}_REST2_RL.npy"], ["dir-LR_run-1", "dir-RL_run-2"]),
        (["{}_rest_scan1.npy", "{}_rest_scan2.npy"], ["run-1", "run-2"]),
        (["{}-rest-01.npy", "{}-rest-02.npy"], ["run-1", "run-2"]),
        (
            ["{}/session_1/rest_1/ts.npy", "{}/session_1/rest_2/ts.npy"],
            ["ses-1_run-1", "ses-1_run-2"],
        ),
        (["{}_20190101.npy", "{}_20200315.npy"], ["ses-20190101", "ses-20200315"]),
        (["{}/2019-01-01/ts.npy", "{}/2020-03-15/ts.npy"], ["ses-20190101", "ses-20200315"]),
        (["ROISignals_{}_run1.npy", "ROISignals_{}_run2.npy"], ["run-1", "run-2"]),
        (["{}_rest_1_rois_aal.npy", "{}_rest_2_rois_aal.npy"], ["run-1", "run-2"]),
        (["{}_V1_MR/MNINonLinear/rfMRI_REST1_AP.npy"], ["ses-V1_dir-AP_run-1"]),
        (["{}/visit1/ts.npy", "{}/visit2/ts.npy"], ["ses-1", "ses-2"]),
        (["{}/rest1/glasser360.npy", "{}/rest2/glasser360.npy"], ["run-1", "run-2"]),
    ],
)
def test_runs_are_not_people_even_without_a_table(tmp_path, names, expected):
    people = ["100206", "100307", "100408"]
    for seed, name in enumerate(name.format(person) for person in people for name in names):
        write(tmp_path / name, series(seed))
    assert run_names(load(tmp_path)) == dict.fromkeys(people, expected)


def test_the_table_settles_whether_a_word_is_part_of_the_id(tmp_path):
    ids = ["01_patient", "01_control", "02_patient", "02_control"]
    folder = scans(tmp_path / "data", ids)
    assert sorted(load(folder, table(tmp_path / "t.tsv", ids)).ids) == sorted(ids)
    with pytest.raises(InputError, match=r"control, patient\. Choose one with --select"):
        load(folder)


@pytest.mark.parametrize(
    "kinds",
    [
        ["sub-{}_timeseries", "sub-{}_desc-gsr_timeseries"],
        ["sub-{}_desc-36P_timeseries", "sub-{}_desc-36Pscrub_timeseries"],
        ["sub-{}_reg-a_desc-x", "sub-{}_reg-a_desc-y", "sub-{}_desc-x", "sub-{}_reg-b_desc-y"],
        ["sub-{}_desc-denoiseSimple_timeseries", "sub-{}_desc-denoiseSimple+gsr_timeseries"],
        ["P{}", "P{}_gsr", "P{}_nogsr"],
        ["P{}_rest_aal", "P{}_nback_aal", "P{}_rest_glasser"],
        ["sfnwmrda00{}_session_1_rest_1_aal_TCs", "snwmrda00{}_session_1_rest_1_aal_TCs"],
    ],
)
def test_each_choice_that_a_message_offers_picks_one_kind(tmp_path, kinds):
    for seed, kind in enumerate(kinds):
        for person in (1, 2, 3):
            write(tmp_path / f"{kind.format(10 + person)}.npy", series(10 * person + seed))
    with pytest.raises(InputError) as refusal:
        load(tmp_path)
    choices = re.search(r"kinds of file: (.*)\. Choose", str(refusal.value))[1].split(", ")
    picked = [first_run(load(tmp_path, select=choice)).values[0, 0] for choice in choices]
    assert sorted(picked) == sorted(series(10 + seed)[0, 0] for seed in range(len(kinds)))


def test_a_stacks_row_numbers_are_not_looked_up_in_another_table(tmp_path):
    path = stack(tmp_path / "all.npy", 0)
    scores = write(tmp_path / "scores.csv", "id,score\nP1,10\nP2,20\nP3,30\n")
    with pytest.raises(InputError, match="has no ids to find in the other tables"):
        load(path, [write(tmp_path / "order.csv", "age,sex\n9,F\n8,M\n7,F\n"), scores])
    cohort = load(path, [write(tmp_path / "order.csv", "Code,age\nP3,9\nP1,8\nP2,7\n"), scores])
    assert cohort.participants.loc["P3"].tolist() == [9, 30]
    np.testing.assert_equal(first_run(cohort, 2).values, series(0))


def test_a_digit_after_the_id_is_a_run_or_a_person_as_the_table_or_the_user_says(tmp_path):
    heads = ["sub-F1", "sub-F2", "sub-F3"]
    whole = [f"{head}_{digit}" for head in heads for digit in (1, 2)]
    for seed, name in enumerate(whole):
        write(tmp_path / "data" / f"{name}.npy", series(seed))
    as_runs = {head: ["run-1", "run-2"] for head in heads}
    assert run_names(load(tmp_path / "data", table(tmp_path / "t.tsv", heads))) == as_runs
    assert list(load(tmp_path / "data", table(tmp_path / "t.tsv", whole)).ids) == whole
    with pytest.raises(InputError, match="people or runs") as refusal:
        load(tmp_path / "data")
    for_runs, for_people = re.findall(r'--names "(.*?)"', str(refusal.value))
    assert run_names(load(tmp_path / "data", names=for_runs)) == as_runs
    assert list(load(tmp_path / "data", names=for_people).ids) == whole


def test_ids_that_end_in_a_date_stay_whole_if_the_table_has_them_so(tmp_path):
    ids = ["S1_20190101", "S1_20190102", "S2_20190101"]
    assert list(load(scans(tmp_path / "data", ids), table(tmp_path / "t.tsv", ids)).ids) == ids


@pytest.mark.parametrize("column", ["Visit_Num", "tp", "scan_session"])
def test_a_session_takes_only_its_own_row(tmp_path, column):
    folder = scans(tmp_path / "data", [f"sub-{n}_ses-{s}" for n in (1, 2) for s in (1, 2)])
    people = write(tmp_path / "t.csv", f"id,{column},y\n1,1,11\n1,2,12\n2,1,21\n")
    np.testing.assert_equal(load(folder, people, session="2").column("y").tolist(), [12, np.nan])


def test_a_column_of_bids_sessions_is_known_by_its_values(tmp_path):
    folder = scans(tmp_path / "data", [f"sub-{n}_ses-{s}" for n in (1, 2) for s in (1, 2)])
    people = write(tmp_path / "t.csv", "id,when,y\n1,ses-1,11\n2,ses-1,21\n")
    with pytest.raises(InputError, match="rows of when ses-1"):
        load(folder, people, session="2")


def test_dpabis_sessions_are_found_from_inside_its_folder(tmp_path, monkeypatch):
    for seed, results in enumerate(("Results", "S2_Results")):
        write(tmp_path / results / "ROISignals_FunImgARW/ROISignals_Sub1.txt", series(seed))
    monkeypatch.chdir(tmp_path)
    np.testing.assert_allclose(first_run(load(".", session="2")).values, series(1))


def test_a_run_numbered_like_its_person_is_kept(tmp_path):
    for seed, name in enumerate(f"{person}/{run}.npy" for person in "12345" for run in "12"):
        write(tmp_path / name, series(seed))
    assert run_names(load(tmp_path)) == {person: ["run-1", "run-2"] for person in "12345"}


def test_a_scans_number_is_not_taken_for_the_id(tmp_path):
    people = table(tmp_path / "t.tsv", [1, 2, 3, 4])
    for person in (1, 2, 3, 4):
        write(tmp_path / "marked" / f"{5 - person}_subj{person}.npy", series(person))
        write(tmp_path / "bare" / f"{5 - person}_{person}.npy", series(person))
    with pytest.raises(InputError, match="Say which is the id"):
        load(tmp_path / "bare", people)
    for folder, names in (("marked", None), ("bare", "*_{participant}")):
        cohort = load(tmp_path / folder, people, names=names)
        for row, person in enumerate(cohort.column("row_of")):
            np.testing.assert_equal(first_run(cohort, row).values, series(int(person)))


def test_files_from_0_are_not_matched_to_rows_from_1(tmp_path):
    folder = scans(tmp_path / "data", [f"subject_{number}" for number in range(4)])
    with pytest.raises(InputError, match="neighbour's row"):
        load(folder, table(tmp_path / "t.tsv", [1, 2, 3, 4]))
    assert len(load(folder, table(tmp_path / "t.tsv", [1, 2, 3]))) == 3


def test_a_file_in_another_persons_folder_is_refused(tmp_path):
    write(tmp_path / "sub-01/func/sub-01_run-1_timeseries.npy", series(0))
    write(tmp_path / "sub-01/func/sub-02_run-2_timeseries.npy", series(1))
    with pytest.raises(InputError, match="lies in the folder of sub-01"):
        load(tmp_path)


def test_a_databases_numbers_do_not_outrank_a_column_that_spells_the_ids(tmp_path):
    folder = scans(tmp_path / "data")
    people = write(tmp_path / "t.csv", "record_id,mri,age\n1,sub-03,30\n2,sub-01,10\n3,sub-02,20\n")
    with pytest.raises(InputError, match="both record_id and mri"):
        load(folder, people)
    assert load(folder, people, id_column="mri").column("age").tolist() == [10, 20, 30]


def test_a_score_is_not_conns_numbering(tmp_path):
    people = table(tmp_path / "t.tsv", ["a7", "b8", "c9"], conn_score=[2, 3, 1])
    with pytest.raises(InputError, match="Add a column conn_subject"):
        load(conn_folder(tmp_path / "conn", 3), people)


def test_a_stacks_table_may_be_named_after_its_folder(tmp_path):
    stacks = [stack(tmp_path / "NYU/ts.npy", 0), stack(tmp_path / "Yale/ts.npy", 3)]
    tables = [table(tmp_path / "Yale.tsv", [4, 5, 6]), table(tmp_path / "NYU.tsv", [1, 2, 3])]
    cohort = load(stacks, tables)
    for row in range(6):
        np.testing.assert_equal(first_run(cohort, row).values, series(row))


def test_two_sites_with_equal_tables_are_not_the_same_people(tmp_path):
    stacks = [stack(tmp_path / "A/ts.npy", 0), stack(tmp_path / "B/ts.npy", 3)]
    tables = [write(tmp_path / site / "labels.csv", "dx\n0\n1\n1\n") for site in "AB"]
    with pytest.raises(InputError, match="may be two sites"):
        load(stacks, tables)
