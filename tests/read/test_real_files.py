"""Files as real tools wrote them, against independent readers and their documented facts."""

import nibabel
import numpy as np
import pandas as pd
import pytest

from mindprint.cohort import Ledger
from mindprint.errors import InputError
from mindprint.read.cohort import load
from mindprint.read.events import read_events
from mindprint.read.region_choice import select_regions
from mindprint.read.series.formats import FORMATS
from mindprint.read.series.stored import StoredFile
from mindprint.read.tables.values import read_table
from tests.read.folders import first_run, reasons, write


@pytest.fixture
def formats(real_data):
    return real_data / "formats"


def test_abide_as_distributed(formats):
    folder = formats / "abide_pcp"
    with pytest.raises(InputError, match=r"cc200, ho. Choose one with --atlas"):
        load([folder])
    cohort = load([folder], list(folder.glob("*.csv")), atlas="cc200")
    assert cohort.column("SITE_ID").tolist() == ["CALTECH", "MAX_MUN", "OHSU", "PITT"]
    assert cohort.column("DX_GROUP")["Pitt_0050003"] == 1
    assert np.isnan(first_run(cohort).values).all(axis=0).sum() == 12
    expected = np.loadtxt(folder / "Pitt_0050003_rois_cc200.1D", dtype=np.float32)
    np.testing.assert_equal(first_run(cohort, 3).values, expected)
    assert load([folder], atlas="ho").parcellations[0].regions.labels[:2] == ("10", "11")


@pytest.mark.parametrize(("folder", "encoding"), [("abide_pcp", "utf-8"), ("abide2", "cp1252")])
def test_phenotype_tables_equal_pandas(formats, folder, encoding):
    path = next((formats / folder).glob("*.csv"))
    expected = pd.read_csv(path, encoding=encoding, na_values=[-9999]).rename(columns=str.strip)
    table = read_table(path)
    assert table.shape == expected.shape
    for name in expected.select_dtypes("number").columns[2:]:
        np.testing.assert_allclose(table[name], expected[name], err_msg=name)


@pytest.mark.parametrize(
    ("folder", "pattern", "options", "shape"),
    [
        ("xcp_d", "*relmat.tsv", {"index_col": 0}, (19, 19)),
        ("giga_connectome", "*_timeseries.tsv", {}, (180, 100)),
        ("halfpipe", "*.tsv", {}, (168, 434)),
        ("dparsf", "*.txt", {"header": None, "usecols": range(116)}, (235, 116)),
    ],
)
def test_other_pipelines_equal_pandas(formats, folder, pattern, options, shape):
    values = first_run(load([formats / folder])).values
    assert values.shape == shape
    expected = pd.read_csv(next((formats / folder).rglob(pattern)), sep="\t", **options)
    np.testing.assert_allclose(values, expected, rtol=1e-6)


def test_giga_connectome_sidecars(formats):
    cohort = load([formats / "giga_connectome"])
    run = first_run(cohort)
    assert (run.tr_s, run.start_s, cohort.column("mean_fd").item()) == (2, 10, 0.03)
    assert "shrunk" in reasons(load([formats / "giga_connectome"], input="r"))


def test_xcp_d_outliers(formats, tmp_path):
    outliers = formats / "xcp_d" / "sub-01_task-rest_outliers.tsv"
    (tmp_path / outliers.name).symlink_to(outliers)
    values = np.random.default_rng(0).normal(size=(343, 3))
    write(
        tmp_path / "sub-01_task-rest_seg-X_timeseries.tsv", pd.DataFrame(values, columns=[*"abc"])
    )
    assert (~first_run(load([tmp_path])).kept_volumes).sum() == 17


def test_cifti_and_bids_tables(formats):
    path = next((formats / "cifti").glob("*.ptseries.nii"))
    (stored,) = FORMATS[".ptseries.nii"](StoredFile(path, path.read_bytes(), Ledger()))
    np.testing.assert_equal(stored.values, nibabel.load(path).get_fdata(dtype=np.float32))
    assert len(stored.labels) == 54
    assert read_table(formats / "bids" / "ds000248_participants.tsv").columns[0] == "participant_id"
    events = read_events(next(formats.glob("bids/*events.tsv")), load([formats / "dparsf"]))
    counts = events.table["state"].value_counts().to_dict()
    assert counts == {"FAMOUS": 31, "SCRAMBLED": 32, "UNFAMILIAR": 30}


def test_the_nearest_cc200_parcels_are_those_that_overlap_most(real_data):
    cohort = load([real_data / "abide" / "cc200" / "sub-0050003_timeseries.npy"])
    choices = ("tom-dmn-16", real_data / "abide" / "tom16_in_cc200.tsv")
    near, overlapping = (select_regions(cohort, c).parcellations[0].regions for c in choices)
    assert (near.labels, near.names) == (overlapping.labels, overlapping.names)


@pytest.mark.parametrize(("source", "volumes"), [("pixar/aal116", 168), ("abide/cc200", 78)])
def test_orientation_of_equal_lengths_is_never_misread(real_data, tmp_path, source, volumes):
    for path in sorted((real_data / source).glob("*.npy"))[:30]:
        write(tmp_path / "upright" / path.name, np.load(path)[:volumes])
        write(tmp_path / "turned" / path.name, np.load(path)[:volumes].T)
    assert len(first_run(load([tmp_path / "upright"])).values) == volumes
    with pytest.raises(InputError, match="--input region-by-time"):
        load([tmp_path / "turned"])
