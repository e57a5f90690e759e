import numpy as np
import pandas as pd
import pytest

from mindprint.cohort.columns import stray_words
from mindprint.errors import InputError
from mindprint.read import files
from mindprint.read.files import Reading
from mindprint.read.tables.values import read_table
from tests.read.folders import reasons, write

CLEAN = "id,age,site\na1,7.5,Zürich\na2,8.25,Köln\na3,,Zürich\na4,-2.5,Zürich\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8"),
        (CLEAN, "utf-8-sig"),
        (CLEAN, "cp1252"),
        (CLEAN.replace(",", "\t").replace("\n", "\r\n"), "utf-16"),
        (CLEAN.replace("\n", "\r"), "utf-8"),
        (SEMICOLONS, "cp1252"),
        ("sep=;\n" + SEMICOLONS, "utf-8"),
        ("Study export\n\n" + CLEAN + "\nExported by the clinic\n", "utf-8"),
        ("Study export,,\n,,\n" + CLEAN + ",,\n", "utf-8"),
        ("# a comment, with commas, in it\n" + CLEAN, "utf-8"),
        (CLEAN.replace(",", " , "), "utf-8"),
        (CLEAN.replace("\n", ",\n"), "utf-8"),
        (CLEAN.replace(",,", ",N/A,").replace("-", "−"), "utf-8"),
        (CLEAN.replace(",,", ",-9999,"), "utf-8"),
        (CLEAN.replace(",,", ",-999.0,"), "utf-8"),
        (CLEAN.replace(",,", ",NA,").replace(",", "  "), "utf-8"),
        (CLEAN.replace("Zürich", "zu\u0308rich ", 1), "utf-8"),
        (CLEAN.replace("7.5", '"7,5"'), "utf-8"),
        (CLEAN.replace("a3", "id,age,site\na3"), "utf-8"),
    ],
)
def test_a_table_reads_alike_however_it_was_saved(tmp_path, text, encoding):
    table = read_table(write(tmp_path / "table.csv", text, encoding))
    assert table["id"].tolist() == ["a1", "a2", "a3", "a4"]
    np.testing.assert_equal(table["age"].to_numpy(), [7.5, 8.25, np.nan, -2.5])
    assert table["site"].tolist() == ["Zürich", "Köln", "Zürich", "Zürich"]
    assert len(table.columns) == 3


def test_a_workbook_with_a_cover_sheet_and_a_title(tmp_path):
    with pd.ExcelWriter(tmp_path / "table.xlsx") as book:
        pd.DataFrame({"Read me": ["wave 2"]}).to_excel(book, sheet_name="cover", index=False)
        people = pd.DataFrame({"id": [1, 2], "age": [7.5, None], "sex": ["F", "M"]})
        people.to_excel(book, sheet_name="people", index=False, startrow=2, startcol=1)
        book.sheets["people"]["A1"] = "Cohort"
    table = read_table(tmp_path / "table.xlsx").reset_index(drop=True)
    pd.testing.assert_frame_equal(table, people)


def test_r_row_numbers_do_not_shift_the_columns(tmp_path):
    table = read_table(write(tmp_path / "t.txt", '"id" "age"\n"1" "a" 7\n"2" "b" 8\n'))
    assert table[["id", "age"]].to_numpy().tolist() == [["a", 7], ["b", 8]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("8.25", "8,25"), "line 3: found 4 cells"),
        (CLEAN.replace(",,", ","), "line 4: found 2 cells"),
        (CLEAN.replace("Köln", '"Köln'), "line 3: a quotation mark"),
        ("id,age\n", "no rows"),
        (" \n", "is empty"),
        ("\0\1\2\3\0\0\0\xff" * 9, "not a text file"),
        ("version https://git-lfs.github.com/spec/v1\n", "pointer"),
    ],
)
def test_a_broken_table_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_table(write(tmp_path / "table.csv", text))


def test_an_oversized_table_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(files.MAX_TABLE_BYTES + 2**20)
    with pytest.raises(InputError, match="limit"):
        read_table(tmp_path / "huge.csv")


def test_codes_and_respellings_reach_the_ledger(tmp_path):
    reading = Reading()
    text = "iq,group,drug\n-9999,ASD,none\n100,asd,none\nunknown,ASD,x\n"
    table = read_table(write(tmp_path / "t.csv", text), reading=reading)
    assert table["iq"].isna().tolist() == [True, False, True]
    assert table["drug"].tolist() == ["none", "none", "x"]
    assert "2 cells of -9999, unknown" in reasons(reading)
    assert "'asd' is read as 'ASD'" in reasons(reading)


@pytest.mark.parametrize(
    ("other", "expected"), [("0.5", [1234, 2500]), ("0,5", [1.234, 2.5]), ("5", ["1,234", "2,500"])]
)
def test_a_comma_before_three_digits_is_read_by_the_rest_of_the_table(tmp_path, other, expected):
    table = read_table(write(tmp_path / "t.csv", f"a;b\n1,234;{other}\n2,500;{other}\n"))
    assert table["a"].tolist() == expected
    assert bool(stray_words(table["a"])) == (other == "5")


def test_stray_words_are_found_only_among_numbers(tmp_path):
    table = read_table(write(tmp_path / "t.csv", "age,group\n7.5,4yo\n89+,4yo\n9,5\n8,adult\n"))
    assert stray_words(table["age"]) == ["89+"]
    assert stray_words(table["age"][table["age"] != "89+"])
    assert stray_words(table["group"]) == stray_words(pd.Series(["1", "2", "1"])) == []


@pytest.mark.parametrize("other", ["1,2", "1,3", "x,y", "12", "0.5"])
def test_one_columns_commas_never_change_anothers_numbers(tmp_path, other):
    text = f"age\truns\n12.345\t{other}\n7.250\t2\n"
    assert read_table(write(tmp_path / "t.tsv", text))["age"].tolist() == [12.345, 7.25]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("M male M F Female F", "M M M F F F"),
        ("male m male F", "male male male F"),
        ("y Yes Yes n no no", "Yes Yes Yes no no no"),
        ("n no none", "n no none"),
        ("m mild male", "m mild male"),
    ],
)
def test_an_initial_is_the_word_beside_it_if_no_other_could_be_meant(tmp_path, cells, expected):
    path = write(tmp_path / "t.tsv", pd.DataFrame({"id": 1, "answer": cells.split()}))
    assert read_table(path)["answer"].tolist() == expected.split()


def test_matlabs_empty_value_is_missing(tmp_path):
    table = read_table(write(tmp_path / "t.csv", "id,score\na,[]\nb,12\n"))
    np.testing.assert_equal(table["score"].to_numpy(), [np.nan, 12])


def test_spaces_may_group_thousands(tmp_path):
    table = read_table(write(tmp_path / "t.csv", "id;tiv\na;1\u00a0279,8\nb;980,5\n"))
    assert table["tiv"].tolist() == [1279.8, 980.5]
