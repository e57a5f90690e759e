import io

import nibabel
import numpy as np
import pandas as pd
import pytest
from nibabel import cifti2
from scipy.io import savemat

from mindprint.errors import InputError
from mindprint.read.cohort import load
from tests.read.folders import cells, first_run, reasons, series, write

VALUES = series(0).astype(float).round(5)
NAMES = ("PCC", "LTPJ", "RTPJ", "MPFC")
NUMBERS = ("1", "2", "3", "4")
FRAME = pd.DataFrame(VALUES, columns=NAMES)
BARE = FRAME.to_csv(index=False, header=False)


def savetxt(**options):
    text = io.StringIO()
    np.savetxt(text, VALUES, **options)
    return text.getvalue()


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        (FRAME.to_csv(index=False), NAMES),
        (FRAME.to_csv(), NAMES),
        (FRAME.to_csv(sep=";", decimal=",", index=False), NAMES),
        (FRAME.to_csv(sep="\t", decimal=",", index=False, lineterminator="\r\n"), NAMES),
        (FRAME.to_csv(sep=" ", index_label=False, quoting=1), NAMES),
        (FRAME.set_axis(np.arange(30) * 0.72).to_csv(index_label="seconds"), NAMES),
        (FRAME.T.to_csv(), NAMES),
        (FRAME.T.to_csv(header=False), NAMES),
        ("My export\n\n" + ",".join(NAMES) + "\nau,au,au,au\n" + BARE, NAMES),
        ("\ufeff" + BARE, NUMBERS),
        (BARE.replace("\n", ",\n"), NUMBERS),
        (BARE.replace(",", "\t").replace(".", ","), NUMBERS),
        (pd.DataFrame(VALUES).to_csv(), NUMBERS),
        ("0,1,2,3\n" + BARE, NUMBERS),
        ("V1,V2,V3,V4\n" + BARE, NUMBERS),
        ("2001,2002,2101,2102\n" + BARE, ("2001", "2002", "2101", "2102")),
        ("#File,Sub-brick\n#Mean_1  ,Mean_2  ,Mean_5  ,Mean_9\n" + BARE, ("1", "2", "5", "9")),
        (savetxt(), NUMBERS),
        (savetxt(fmt="%12.5f", header=" ".join(NAMES)), NAMES),
        (savetxt(header="made by a script of ours on Tuesday"), NUMBERS),
    ],
)
def test_text_series_read_alike_however_they_were_saved(tmp_path, text, labels):
    cohort = load([write(tmp_path / "sub-01.csv", text)])
    np.testing.assert_allclose(first_run(cohort).values, VALUES, atol=1e-6)
    assert cohort.parcellations[0].regions.labels == labels


@pytest.mark.parametrize("missing", ["", "n/a", "nan", "0"])
def test_censored_volumes_keep_their_place(tmp_path, missing):
    censored = FRAME.copy()
    censored.iloc[[0, 7]] = np.nan
    path = write(tmp_path / "sub-01.csv", censored.to_csv(index=False, na_rep=missing))
    cohort = load([path])
    np.testing.assert_allclose(first_run(cohort).values, censored, atol=1e-6)
    assert "2 censored" in reasons(cohort)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BARE + "1.5,2.5\n", "line 31: found 2 values"),
        (BARE + "1.5,2.5,oops,1\n", "line 31: 'oops' is not a number"),
        (BARE + "1.5,true,1,1\n", "line 31: 'true'"),
        (BARE + "1.5,1_0,1,1\n", "line 31: '1_0'"),
        ("a,b,c,d\n#DIV/0!,1.5,2.5,1\n" + BARE, "line 2: '#DIV/0!'"),
        ("T,b,c,d\n#DIV/0!,1.5,2.5,1\n" + BARE, "line 2: '#DIV/0!'"),
        (BARE + "1.5,2.5,inf,1\n", "infinite value"),
        (BARE + "1.5,2.5,1e300,1\n", "infinite value"),
        ("a,b,a,d\n" + BARE, "label of its own"),
        ("a,b,c,d\n", "no rows of numbers"),
        ("", "is empty"),
    ],
)
def test_broken_text_is_refused_with_its_line(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load([write(tmp_path / "sub-01.csv", text)])


def test_broken_arrays_are_refused(tmp_path):
    path = write(tmp_path / "sub-01.npy", VALUES)
    whole = path.read_bytes()
    enormous = whole.replace(b"(30, 4), }" + b" " * 14, b"(3000000000, 40000000), }"[:24])
    for content in (whole[:-9], enormous, BARE.encode()):
        path.write_bytes(content)
        with pytest.raises(InputError, match=r"sub-01\.npy cannot be read as a NumPy array"):
            load([path])
    for array, message in (
        (np.array([[{}, {}]], dtype=object), "pickled"),
        (VALUES[0], r"shape \(4,\)"),
        (VALUES * 1j, "complex"),
    ):
        with pytest.raises(InputError, match=message):
            load([write(path, array)])


STACK = np.array([series(seed) for seed in range(3)])


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("all.npy", lambda path: np.save(path, STACK)),
        ("all.npy", lambda path: np.save(path, np.moveaxis(STACK, 0, 2))),
        ("all.mat", lambda path: savemat(path, {"ts": np.moveaxis(STACK, 0, 2)})),
        ("all.npz", lambda path: np.savez(path, ts=STACK[::-1], ids=["b2", "a1", "c3"])),
        ("all.npz", lambda path: np.savez(path, a1=STACK[1], b2=STACK[2], c3=STACK[0])),
    ],
)
def test_a_stack_is_matched_by_its_ids_or_by_row_order(tmp_path, name, save):
    save(tmp_path / name)
    cohort = load([tmp_path / name], [write(tmp_path / "t.csv", "id,n\nc3,0\na1,1\nb2,2\n")])
    assert list(cohort.ids) == ["a1", "b2", "c3"]
    for person, row in enumerate(cohort.column("n")):
        np.testing.assert_equal(first_run(cohort, person).values, STACK[row])


def test_a_stack_takes_a_table_without_ids_only_of_its_own_length(tmp_path):
    path = write(tmp_path / "all.npy", np.array([series(seed) for seed in range(12)]))
    table = write(tmp_path / "t.tsv", pd.DataFrame({"n": range(12, 0, -1), "group": "a"}))
    cohort = load([path], [table])
    for person, n in enumerate(cohort.column("n")):
        np.testing.assert_equal(first_run(cohort, person).values, series(12 - n))
    with pytest.raises(InputError, match="lists 2 people"):
        load([path], [write(table, "n,group\n1,a\n2,b\n")])


def test_conn_series_lose_their_nuisance_cells(tmp_path):
    content = {
        "names": cells("Grey Matter", "CSF", *NAMES, "Effect of rest"),
        "data": cells(VALUES[:, :1], VALUES, *VALUES.T[:, :, None], np.ones((30, 1))),
        "xyz": cells(*(np.full(3, n) for n in range(7))),
        "conditionweights": cells(np.ones((30, 1)), np.ones((30, 1))),
    }
    for condition in "01":
        savemat(tmp_path / f"ROI_Subject001_Condition00{condition}.mat", content)
    cohort = load([tmp_path])
    regions = cohort.parcellations[0].regions
    assert (list(cohort.ids), regions.labels) == (["Subject001"], NAMES)
    assert regions.xyz_mm[:, 0].tolist() == [2, 3, 4, 5]
    np.testing.assert_allclose(first_run(cohort).values, VALUES, atol=1e-6)


def test_conn_matrices_become_r(tmp_path):
    r = np.array([np.corrcoef(values.T) for values in STACK])
    z = np.arctanh(np.where(np.eye(4), np.nan, r))
    z = np.moveaxis(np.concatenate([z, np.zeros((3, 4, 1))], axis=2), 0, 2)
    savemat(tmp_path / "resultsROI_Condition001.mat", {"Z": z, "names": cells(*NAMES)})
    cohort = load([tmp_path / "resultsROI_Condition001.mat"])
    np.testing.assert_allclose(first_run(cohort, 2).values, r[2], atol=1e-6)


def test_dpabi_folders_give_each_series_once(tmp_path):
    for seed, person in enumerate(("Sub_001", "Sub_002")):
        write(tmp_path / f"ROISignals_{person}.txt", series(seed, 20, 40))
        savemat(tmp_path / f"ROISignals_{person}.mat", {"ROISignals": series(seed, 20, 40)})
        write(tmp_path / f"ROICorrelation_{person}.txt", np.corrcoef(series(seed, 20, 40).T))
        write(tmp_path / f"ROICorrelation_FisherZ_{person}.txt", np.zeros((40, 40)))
        write(tmp_path / f"ROI_OrderKey_{person}.tsv", "Order\tLabel\n1\tx\n")
    cohort = load([tmp_path])
    assert [len(runs) for runs in cohort.parcellations[0].runs] == [1, 1]
    np.testing.assert_equal(first_run(cohort, 1).values, series(1, 20, 40))
    assert first_run(load([tmp_path], input="r")).is_matrix


def test_cifti_series_and_matrices(tmp_path):
    vertices = cifti2.BrainModelAxis.from_surface(np.arange(4), 4, "CortexLeft")
    parcels = cifti2.ParcelsAxis.from_brain_models(
        [(n, vertices[[i]]) for i, n in enumerate(NAMES)]
    )
    clock = cifti2.SeriesAxis(0, 0.8, 30)
    nibabel.Cifti2Image(VALUES, (clock, parcels)).to_filename(tmp_path / "sub-01.ptseries.nii")
    r = np.corrcoef(VALUES.T)
    nibabel.Cifti2Image(r, (parcels, parcels)).to_filename(tmp_path / "sub-01.pconn.nii")
    cohort = load([tmp_path])
    assert (first_run(cohort).tr_s, cohort.parcellations[0].regions.names) == (0.8, NAMES)
    np.testing.assert_allclose(first_run(cohort).values, VALUES, atol=1e-6)
    np.testing.assert_allclose(first_run(load([tmp_path], input="r")).values, r, atol=1e-6)
