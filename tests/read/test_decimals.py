import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mindprint.read.series.clean_text import split_clean_text
from mindprint.read.series.decimals import read_decimals

CELLS = st.from_regex(r"-?[0-9]{1,7}\.[0-9]{1,8}", fullmatch=True)


@given(cells=st.lists(CELLS, min_size=6, max_size=6), separator=st.sampled_from("\t, "))
def test_short_decimals_equal_pythons_floats_to_the_bit(cells, separator):
    text = f"{separator.join(cells[:3])}\n{separator.join(cells[3:])}"
    values = read_decimals(text.encode(), separator.encode(), 3)
    assert values.tobytes() == np.array(list(map(float, cells))).tobytes()


@pytest.mark.parametrize(
    "cell",
    [
        *("", "1", "1.", ".5", "-.5", "--1.5", "1-1.5", "1.5-", "+1.5", "1.5e3", "1.2.3", "1/2.5"),
        *("12345678.5", "1.123456789", "1.5 ", "1,5", "1.5\t2.5", "1.5\n", "nan", "1.:", "1.é"),
    ],
)
def test_any_other_cell_is_left_to_the_careful_readers(cell):
    for text in (f"1.5\t{cell}\n3.5\t4.5", f"1.5\t2.5\n3.5\t{cell}"):
        assert read_decimals(text.encode(), b"\t", 2) is None


def test_a_long_file_with_a_few_odd_cells_equals_loadtxt():
    values = np.random.default_rng(0).normal(0, 20, (300, 200)).round(6)
    values[100, 7] = 5.8e-05
    values[299, 199] = np.nan
    text = "".join("\t".join(map(str, row)) + "\r\n" for row in values.tolist())
    expected = np.loadtxt(io.StringIO(text))
    np.testing.assert_equal(split_clean_text(text.encode())[1], expected[1:])
