"""Ids in a stack's own file outrank the order of the table, whatever they are called."""

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from mindprint import load
from mindprint.errors import InputError
from tests.read.folders import cells, first_run, series, write

MATRICES = np.array([np.corrcoef(series(seed, regions=5).T) for seed in range(6)])
UPPER = np.triu_indices(5, 1)
EDGES = np.array([matrix[UPPER] for matrix in MATRICES])
CODES = [f"P{number}" for number in range(6)]
HEADERS = {
    "numbers": list(range(10)),
    "R": [f"V{number + 1}" for number in range(10)],
    "pairs": [f"{'abcde'[row]}-{'abcde'[column]}" for row, column in zip(*UPPER, strict=True)],
    "none": False,
}


def reversed_table(folder, ids):
    return write(folder / "people.tsv", pd.DataFrame({"id": ids, "place": range(6)})[::-1])


def assert_own_edges(cohort):
    assert len(cohort) == 6
    for row, place in enumerate(cohort.column("place")):
        np.testing.assert_allclose(first_run(cohort, row).values[UPPER], EDGES[place], atol=1e-5)


@pytest.mark.parametrize("header", HEADERS)
@pytest.mark.parametrize("ids", [CODES, list(range(101, 107)), [4, 1, 6, 2, 5, 3]])
def test_a_first_column_without_a_heading(tmp_path, ids, header):
    pd.DataFrame(EDGES, index=ids).to_csv(tmp_path / "e.csv", header=HEADERS[header])
    people = reversed_table(tmp_path, ids)
    assert_own_edges(load(tmp_path / "e.csv", people, input="r", triangle="upper"))
    alone = load(tmp_path / "e.csv", input="r", triangle="upper")
    assert sorted(alone.ids) == sorted(map(str, ids))


@pytest.mark.parametrize("header", HEADERS)
def test_row_numbers_that_may_be_ids_are_a_question_only_where_it_matters(tmp_path, header):
    pd.DataFrame(EDGES, index=range(1, 7)).to_csv(tmp_path / "e.csv", header=HEADERS[header])
    with pytest.raises(InputError, match="in another order"):
        load(tmp_path / "e.csv", reversed_table(tmp_path, range(1, 7)), input="r", triangle="upper")
    for ids in (range(1, 7), CODES):
        people = write(tmp_path / "t.tsv", pd.DataFrame({"id": ids, "place": range(6)}))
        assert_own_edges(load(tmp_path / "e.csv", people, input="r", triangle="upper"))


def test_numbered_edges_are_taken_by_number_from_among_other_columns(tmp_path):
    edges = pd.DataFrame(EDGES, columns=HEADERS["R"]).sort_index(axis="columns")
    path = write(tmp_path / "e.tsv", edges.assign(subject=CODES, age=9.5))
    assert_own_edges(load(path, reversed_table(tmp_path, CODES), input="r", triangle="upper"))


@pytest.mark.parametrize(
    "variables",
    [
        {"fc": np.dstack(MATRICES), "all_subs": cells(*CODES)},
        {"fc": np.dstack(MATRICES), "names": cells(*CODES)},
        {"fc": np.dstack(MATRICES), "files": cells(*(f"{code}_ts.txt" for code in CODES))},
        {"roi": {"id": np.arange(6)}, "study": {"fc": np.dstack(MATRICES), "id": cells(*CODES)}},
        {"data": np.vstack([cells(*row) for row in zip(CODES, MATRICES, strict=True)])},
        {"data": {code: {"fc": matrix} for code, matrix in zip(CODES, MATRICES, strict=True)}},
    ],
)
def test_matlabs_lists_of_people(tmp_path, variables):
    savemat(tmp_path / "all.mat", variables)
    assert_own_edges(load(tmp_path / "all.mat", reversed_table(tmp_path, CODES)))


@pytest.mark.parametrize("name", ["subjectIDs.txt", "elsewhere/order.txt"])
def test_a_bare_list_of_ids_gives_the_order_wherever_it_is_given(tmp_path, name):
    ids = list(range(100206, 100212))
    z = 20 * np.arctanh(MATRICES * (1 - np.eye(5)))
    path = write(tmp_path / "netmats/d5/netmats1.txt", z.reshape(6, -1))
    order = write(tmp_path / name, "\n".join(map(str, ids)))
    given = [] if name == "subjectIDs.txt" else [order]
    assert_own_edges(load(path, [reversed_table(tmp_path, ids), *given]))


@pytest.mark.parametrize("axes", [(0, 1, 2), (1, 2, 0)])
def test_as_many_regions_as_people(tmp_path, axes):
    mixing = np.eye(12) + series(99, 12, 12) / 2
    people = np.array([series(seed, 60, 12) @ mixing for seed in range(12)])
    savemat(tmp_path / "all.mat", {"ts": people.transpose(axes), "ids": np.arange(11, 23)})
    np.testing.assert_allclose(first_run(load(tmp_path / "all.mat"), 3).values, people[3], 1e-5)


@pytest.mark.parametrize("name", ["Sub", "SID"])
def test_a_region_may_be_called_like_a_column_of_ids(tmp_path, name):
    values = series(0, regions=7)
    path = write(
        tmp_path / "sub-01_timeseries.tsv", pd.DataFrame(values, columns=[name, *"abcdef"])
    )
    np.testing.assert_allclose(first_run(load(path)).values, values, 1e-5)


@pytest.mark.parametrize("word", ["notFisherZ", "beforeFisher", "fisherz-false"])
def test_a_name_that_denies_fishers_z_does_not_say_z(tmp_path, word):
    path = write(tmp_path / f"sub-01_{word}.npy", MATRICES[0] - np.eye(5))
    with pytest.raises(InputError, match="--input r or --input z"):
        load(path)
