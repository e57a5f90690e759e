import hashlib
import json

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from mindprint.errors import InputError
from mindprint.read.cohort import load
from mindprint.read.ids import match_ids
from tests.read.folders import reasons, scans, write


def joined(tmp_path, *texts, ids=("sub-01", "sub-02", "sub-03"), **options):
    tables = [write(tmp_path / f"table{n}.csv", text) for n, text in enumerate(texts)]
    return load([scans(tmp_path / "data", ids)], tables, **options)


@pytest.mark.parametrize(
    "text",
    [
        "participant_id,age\nsub-03,9\nsub-01,7\nsub-02,8\n",
        "age,Subject ID\n9,3\n7,1\n8,2\n",
        "Proband,age\nSUB-003,9\nsub_1,7\n 02 ,8\n",
        ",id,age\n1,3.0,9\n2,1.0,7\n3,2.0,8\n",
        ",Code,age\n1,03,9\n2,01,7\n3,02,8\n",
        "Exported,today\nid,age\n,years\n3,9\n1,7\n2,8\n1,7\nTotal,24\n",
    ],
)
def test_rows_find_their_scans_under_any_spelling(tmp_path, text):
    ages = joined(tmp_path, text).column("age")
    assert ages.to_dict() == {"sub-01": 7, "sub-02": 8, "sub-03": 9}


def test_the_unmatched_on_both_sides_are_in_the_ledger(tmp_path):
    cohort = joined(tmp_path, "id,age\n1,7\n2,8\n44,9\n")
    assert list(cohort.ids) == ["sub-01", "sub-02"]
    assert "has no scan 44" in reasons(cohort)
    assert "no row in the participants table sub-03" in reasons(cohort)
    table = tmp_path / "table0.csv"
    assert cohort.sources[str(table)] == hashlib.sha256(table.read_bytes()).hexdigest()
    assert len(cohort.sources) == 4


def test_loose_matches_must_be_one_to_one():
    assert match_ids(["sub-1", "sub-01"], ["01", "1"], "t") == {"sub-1": "1", "sub-01": "01"}
    assert match_ids(["Pitt_0050003"], ["sub-0050003"], "t") == {"Pitt_0050003": "sub-0050003"}
    assert match_ids(["patient01"], ["control01"], "t") == {}
    assert match_ids(["sub-1_11"], ["11_1"], "t") == {}
    for wanted in (["sub-01", "sub-001"], ["patient1", "control1"]):
        with pytest.raises(InputError, match="cannot tell"):
            match_ids(wanted, ["1"], "t")


def test_tables_are_joined_side_by_side_or_end_to_end(tmp_path):
    cohort = joined(tmp_path, "id,sex\n1,F\n2,M\n", "subject,Sex,iq\n3,M,99\n2,male,101\n")
    assert cohort.column("sex").tolist() == ["F", "M", "M"]
    np.testing.assert_equal(cohort.column("iq").to_numpy(), [np.nan, 101, 99])


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["id,age\n101,1\n102,2\n103,3\n"], "No id .* matches a scan"),
        (["id,subject,age\n1,3,7\n2,2,8\n3,1,9\n"], "--id-column"),
    ],
)
def test_doubtful_joins_are_refused(tmp_path, texts, message):
    with pytest.raises(InputError, match=message):
        joined(tmp_path, *texts)


def test_the_id_column_can_be_named(tmp_path):
    text = "id,subject,age\n1,3,7\n2,2,8\n3,1,9\n"
    assert joined(tmp_path, text, id_column="Subject").column("age").tolist() == [9, 8, 7]
    with pytest.raises(InputError, match="Did you mean 'subject'"):
        joined(tmp_path, text, id_column="subjct")


def test_a_session_picks_its_files_and_its_rows(tmp_path):
    ids = ("sub-01_ses-1", "sub-01_ses-2")
    cohort = joined(tmp_path, "id,session,age\n1,1,7\n1,2,9\n", ids=ids, session="ses-02")
    assert cohort.column("age").tolist() == [9]
    assert [run.name for run in cohort.parcellations[0].runs[0]] == ["ses-2"]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["id,y,age\n1,1,7\n2,2,8\n1,1,9\n3,3,8\n"], "sub-01 has several .* age is 7, 9"),
        (["id,y,age\n1,1,7\n2,2,8\n3,3,9\n", "id,age\n1,8\n"], "table0.csv, table1.csv"),
        (["id,y,age,site\n1,1,7,a\n2,2,8,a\n3,3,a,\n"], "line 4: the row looks shifted"),
        (["id,y,age,site\n1,1,7,a\n2,2,8,a\n3,3,b,9\n"], "line 4: the row looks shifted"),
        (["id,y,age,age\n1,1,7,2\n2,2,8,2\n3,3,9,2\n"], r"Choose from: y, age \(column 3\)"),
        (["id;y;age;fd\n1;1;1.250;0,5\n2;2;980;0,2\n3;3;7;1\n"], "line 2: age is '1.250'"),
        (["id;y;age\n1;1;1,250\n2;2;980\n3;3;7\n"], "line 2: age is '1,250'"),
    ],
)
def test_a_doubtful_column_is_refused_only_when_it_is_used(tmp_path, texts, message):
    cohort = joined(tmp_path, *texts)
    assert cohort.column("y").tolist() == [1, 2, 3]
    with pytest.raises(InputError, match=message):
        cohort.column("age")


def visits(column, values=("4", "5"), people=(1, 2, 3)):
    """Person p's score at the v-th visit is 10 p + v."""
    rows = [f"sub-0{p},{value},{10 * p + v}" for p in people for v, value in enumerate(values)]
    return "\n".join([f"BIDS_ID,{column},score", *rows])


@pytest.mark.parametrize("column", ["timepoint", "session_id", "Messzeitpunkt"])
def test_where_picks_a_row_per_person_whatever_the_column_is_called(tmp_path, column):
    cohort = joined(tmp_path, visits(column), "id,sex\n1,F\n2,M\n3,F\n")
    with pytest.raises(InputError, match="pick one with --where"):
        cohort.column("score")
    assert cohort.where(f"{column} == 5").column("score").tolist() == [11, 21, 31]
    chosen = cohort.where(f"{column} == 4 and sex == 'F'")
    assert chosen.column("score").to_dict() == {"sub-01": 10, "sub-03": 30}
    assert cohort.where("sex == 'M'").where(f"{column} == 5").column("score").tolist() == [21]


def test_what_was_entered_once_holds_for_every_visit(tmp_path):
    text = "id,visit,sex,score\n1,1,F,5\n1,2,,6\n2,1,M,7\n2,2,,8\n3,1,F,9\n"
    cohort = joined(tmp_path, text)
    with pytest.raises(InputError, match="several different rows"):
        cohort.where("sex == 'F'").column("score")
    later = cohort.where("visit == 2")
    assert later.participants[["sex", "score"]].to_numpy().tolist() == [["F", 6], ["M", 8]]


SESSIONS = [f"sub-0{person}_ses-{session}" for person in "123" for session in "12"]


@pytest.mark.parametrize(
    ("column", "values"),
    [("session_id", ("ses-1", "ses-2")), ("Visit", ("1", "2")), ("when", ("ses-01", "ses-02"))],
)
def test_scans_take_the_rows_of_their_own_session_unless_where_says_otherwise(
    tmp_path, column, values
):
    cohort = joined(tmp_path, visits(column, values), ids=SESSIONS, session="2")
    assert cohort.column("score").tolist() == [11, 21, 31]
    first = values[0] if column == "Visit" else repr(values[0])
    assert cohort.where(f"{column} == {first}").column("score").tolist() == [10, 20, 30]


def test_a_session_without_a_row_borrows_no_other(tmp_path):
    with pytest.raises(
        InputError, match="rows of session_id ses-1, and the scans are of session 2"
    ):
        joined(tmp_path, visits("session_id", ["ses-1"]), ids=SESSIONS, session="2")
    text = "id,session,score\n1,1,10\n1,2,11\n2,1,20\n3,2,31\n"
    for folder, options in (
        ("a", {"ids": SESSIONS, "session": "2"}),
        ("b", {"ids": SESSIONS[1::2]}),
    ):
        cohort = joined(tmp_path / folder, text, **options)
        np.testing.assert_equal(cohort.column("score").to_numpy(), [11, np.nan, 31])
        assert "for the session of their scans sub-02" in reasons(cohort)


def test_follow_ups_that_are_not_the_scans_sessions_are_left_to_where(tmp_path):
    cohort = joined(tmp_path, visits("timepoint"), ids=SESSIONS, session="1")
    assert cohort.where("timepoint == 5").column("score").tolist() == [11, 21, 31]


def workbook(tmp_path, **sheets):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        for title, columns in sheets.items():
            pd.DataFrame(columns).to_excel(book, sheet_name=title, index=False)
    return load([scans(tmp_path / "data")], [tmp_path / "book.xlsx"])


def test_every_sheet_is_read_or_named(tmp_path):
    cohort = workbook(
        tmp_path,
        Codes={"variable": ["age", "iq"], "meaning": ["in years", "WASI"]},
        Patients={"ID": [3], "age": [9], "onset": [4]},
        Controls={"ID": [1, 2], "Age": [7, 8]},
        Tests={"subject": [1, 2, 3], "iq": [90, 100, 110]},
    )
    assert cohort.participants[["age", "iq", "sheet"]].to_numpy().tolist() == [
        [7, 90, "Controls"],
        [8, 100, "Controls"],
        [9, 110, "Patients"],
    ]
    assert "(sheet Codes) has no id" in reasons(cohort)


def test_sheets_of_the_same_people_are_visits(tmp_path):
    cohort = workbook(
        tmp_path, Before={"id": [1, 2], "y": [1, 2]}, After={"id": [1, 2], "y": [3, 4]}
    )
    with pytest.raises(InputError, match="several different rows"):
        cohort.column("y")
    assert cohort.where("sheet == 'After'").column("y").tolist() == [3, 4]


@pytest.mark.parametrize("name", ["t.sav", "t.dta", "t.tsv"])
def test_coded_columns_keep_their_codes_and_gain_labels(tmp_path, name):
    table = pd.DataFrame({"id": [3.0, 1, 2], "dx": [1, 2, 1], "age": [9.25, np.nan, 8]})
    levels = {1: "autism", 2: "control"}
    if name == "t.tsv":
        write(tmp_path / name, table)
        write(tmp_path / "t.json", json.dumps({"dx": {"Levels": levels}, "age": {"Units": "y"}}))
    elif name == "t.dta":
        table.to_stata(tmp_path / name, write_index=False, value_labels={"dx": levels})
    else:
        pyreadstat.write_sav(table, tmp_path / name, variable_value_labels={"dx": levels})
    cohort = load([scans(tmp_path / "data")], [tmp_path / name])
    np.testing.assert_equal(cohort.participants.to_numpy(), [[2, np.nan], [1, 8], [1, 9.25]])
    assert cohort.levels == {"dx": {"1": "autism", "2": "control"}}
    for expression in ("dx == 1", "dx == 'autism'"):
        assert list(cohort.where(expression).ids) == ["sub-02", "sub-03"]


def test_a_damaged_spss_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"t\.sav cannot be read as an SPSS"):
        load([scans(tmp_path / "data")], [write(tmp_path / "t.sav", "$FL2 and no more")])


def test_a_folder_of_measures_is_read_without_its_hidden_folders(tmp_path):
    write(tmp_path / "atlases" / "volumes.csv", "id,volume\n1,10\n2,20\n")
    write(tmp_path / ".ipynb_checkpoints" / "volumes-checkpoint.csv", "id,volume\n1,11\n2,21\n")
    (table,) = load(tables=tmp_path).tables.values()
    assert table.to_dict("list") == {"volume": [10, 20]}


def test_a_folder_of_too_many_tables_is_refused_unread(tmp_path):
    for number in range(1001):
        (tmp_path / f"{number}.csv").touch()
    with pytest.raises(InputError, match="1,001 tables; the limit is 1,000"):
        load(tables=tmp_path)
