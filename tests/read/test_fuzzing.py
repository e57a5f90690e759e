"""Whatever the damage, a reader gives a message or leaves the undamaged values as they were."""

import io
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.io import savemat

from mindprint.cohort import Cohort, Ledger
from mindprint.errors import InputError
from mindprint.read.cohort import load
from mindprint.read.events import read_events
from mindprint.read.files import Reading
from mindprint.read.series.clean_text import split_clean_text
from mindprint.read.series.stored import StoredFile
from mindprint.read.series.text import read_text
from mindprint.read.tables.regions import read_region_table
from tests.read.folders import first_run, scans, series

PIECES = [*'\t,;\n\r"#- .e0', "", "n/a", "1e999", "9" * 30, "é", "²", "\0", "\ufeff", "[", "true"]
EDITS = st.lists(
    st.tuples(st.integers(0, 400), st.integers(0, 30), st.sampled_from(PIECES)), max_size=5
)
VALUES = series(0, 14, 3).astype(float).round(2)
SERIES = "a,b,c\n" + "".join(f"{a},{b},{c}\n" for a, b, c in VALUES)
COHORT = Cohort.from_arrays([series(0)])
PEOPLE = [f"sub-{n:02}" for n in range(1, 9)]


def read_series(path):
    return first_run(load([path])).values.astype(float).round(2).tolist()


def read_ages(path):
    cohort = load([path.parent / "d"], [path])
    return list(zip(cohort.ids, cohort.numbers("age"), strict=True))


def read_onsets(path):
    return read_events(path, COHORT).table[["onset", "state"]].to_numpy().tolist()


def read_centres(path):
    regions = read_region_table(path, Reading())[0]
    if regions.xyz_mm is None:
        raise InputError("no centres")
    return list(zip(regions.names, regions.xyz_mm[:, 0], strict=True))


# A file's text, its reader, and what each line under the header should be read as.
CASES = {
    "series": (SERIES, read_series, VALUES.tolist()),
    "participants": (
        "id,age,sex\n" + "".join(f"{n},{n}.5,F\n" for n in range(1, 9)),
        read_ages,
        [(f"sub-{n:02}", n + 0.5) for n in range(1, 9)],
    ),
    "events": (
        "onset,duration,trial_type\n" + "".join(f"{n}.5,2,s{n % 2}\n" for n in range(8)),
        read_onsets,
        [[n + 0.5, f"s{n % 2}"] for n in range(8)],
    ),
    "regions": (
        "label,name,x,y,z\n" + "".join(f"{n},r{n},{n}.5,0,1\n" for n in range(1, 9)),
        read_centres,
        [(f"r{n}", n + 0.5) for n in range(1, 9)],
    ),
}


def edited(content, edits):
    for start, length, piece in edits:
        start %= len(content) + 1
        content = content[:start] + piece.encode() + content[start + length**2 // 40 :]
    return content


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return scans(tmp_path_factory.mktemp("fuzz") / "d", PEOPLE).parent


@pytest.mark.parametrize("case", CASES)
@given(edits=EDITS, line=st.integers(1, 8))
@example(edits=[], line=1)
def test_damage_to_one_line_is_refused_or_leaves_the_others_right(folder, case, edits, line):
    text, read, rows = CASES[case]
    lines = text.encode().split(b"\n")
    lines[line] = edited(lines[line], edits)
    (folder / "sub-1.csv").write_bytes(b"\n".join(lines))
    try:
        found = read(folder / "sub-1.csv")
    except InputError:
        assert b"\n".join(lines) != text.encode()
        return
    others = rows[: line - 1] + rows[line:]
    assert [row for row in found if row in others] == others


@pytest.mark.parametrize("case", CASES)
@given(edits=EDITS)
def test_damage_anywhere_never_raises_another_error(folder, case, edits):
    text, read, rows = CASES[case]
    content = edited(text.encode(), edits)
    (folder / "sub-1.csv").write_bytes(content)
    try:
        found = read(folder / "sub-1.csv")
    except InputError:
        assert content != text.encode()
    else:
        assert found == rows or content != text.encode()


@pytest.mark.filterwarnings("ignore:Reading `.npy`")
@given(position=st.integers(0, 127), byte=st.integers(0, 255))
@example(position=100, byte=ord(" "))
def test_a_damaged_array_header_is_refused_or_changes_no_number(folder, position, byte):
    whole = (folder / "d/sub-01_timeseries.npy").read_bytes()
    content = bytearray(whole)
    content[position] = byte
    (folder / "sub-1.npy").write_bytes(content)
    try:
        values = first_run(load([folder / "sub-1.npy"], input="series")).values
    except InputError:
        assert content != whole
        return
    # A header that is still valid may describe other numbers, and then NumPy reads those too.
    np.testing.assert_equal(values, np.load(folder / "sub-1.npy").astype(np.float32))


def test_a_mat_file_that_crashes_its_parser_is_named_and_the_next_is_read(tmp_path):
    path = tmp_path / "sub-01.mat"
    savemat(path, {"ROISignals": series(0).astype(float)})
    whole = path.read_bytes()
    # This byte is the type of the array's numbers, which SciPy looks up unchecked.
    for content in (whole[:192] + b"\x9c" + whole[193:], whole[:300], b"not a MAT-file" * 20):
        path.write_bytes(content)
        with pytest.raises(InputError, match=r"sub-01\.mat cannot be read as a MAT-file"):
            load([path])
    path.write_bytes(whole)
    np.testing.assert_equal(first_run(load([path])).values, series(0))


@given(
    values=arrays(float, (6, 3), elements=st.floats(-1e9, 1e9) | st.just(np.nan)),
    separator=st.sampled_from(["\t", ",", "  "]),
    style=st.sampled_from(["%.18e", "%g", "%12.6f"]),
    newline=st.sampled_from(["\n", "\r\n"]),
)
def test_the_strict_reader_equals_loadtxt(values, separator, style, newline):
    text = io.BytesIO()
    np.savetxt(text, values, style, separator, newline)
    expected = np.loadtxt(text.getvalue().splitlines(), delimiter=separator.strip(" ") or None)
    np.testing.assert_equal(split_clean_text(text.getvalue())[1], expected[1:])


@given(edits=EDITS)
def test_the_strict_reader_equals_the_tolerant_one(edits):
    def outcome(content):
        with suppress(InputError):
            return read_text(StoredFile(Path("x"), content, Ledger()))[0].values

    head, body = SERIES.encode().split(b"\n", 1)
    content = head + b"\n" + edited(body, edits)
    # A blank first line is enough to leave the strict reader.
    np.testing.assert_equal(outcome(content), outcome(b"\n" + content))
