import nibabel
import numpy as np
import pandas as pd
import pytest
from nibabel import cifti2

from mindprint.errors import InputError
from mindprint.extract.averaging import average_regions
from mindprint.extract.images import open_image
from mindprint.extract.region_sources import load_sources
from mindprint.read.cohort import load
from mindprint.read.files import Reading
from tests.extract.simulated_fmriprep import BRAIN, SHAPE, SPHERES, XYZ_MM, save_image
from tests.read.folders import first_run, reasons, write

DISTANCE_MM = np.linalg.norm(XYZ_MM[..., None, :] - SPHERES.xyz_mm, axis=-1)


def test_a_sphere_outside_the_mask_is_missing_and_named(run, extracting, written):
    save_image((BRAIN & (DISTANCE_MM[..., 0] > 10)).astype(np.uint8), run.mask)
    extraction = extracting()
    assert written().isna().all().tolist() == [True] + [False] * 11
    assert extraction.coverage.set_index("region").loc["PCC", "coverage"] == 0
    assert "missing sub-01 tompain12 task-rest PCC" in reasons(extraction)


def test_only_finite_varying_voxels_are_averaged(run, extracting, written):
    values = nibabel.load(run.bold).get_fdata(dtype=np.float32).copy()
    first, second, third, *others = map(tuple, np.argwhere(DISTANCE_MM[..., 0] <= 10))
    values[first], values[second][50], values[third] = np.nan, np.inf, 7
    values[others[0]][0] = 0
    save_image(values, run.bold)
    coverage = extracting(denoise="none").coverage.iloc[0]
    expected = np.mean([values[voxel] for voxel in others], axis=0)
    np.testing.assert_allclose(written()["PCC"][2:], expected[2:], atol=1e-3)
    assert coverage["voxels"] == len(others)
    assert coverage["coverage"] == pytest.approx(len(others) / (len(others) + 3), abs=1e-4)


def test_tiny_overlapping_and_cut_off_spheres(run, extracting, tmp_path):
    mask = BRAIN.copy()
    mask[8, 11, 6] = False
    save_image(mask.astype(np.uint8), run.mask)
    table = "name,x,y,z,radius\ntiny,-3,-4,12,1\na,20,4,12,\nb,28,4,12,\nedge,-4,-4,70,12\n"
    coverage = extracting(write(tmp_path / "own.csv", table)).coverage.set_index("region")
    assert coverage.loc["tiny", ["voxels", "coverage"]].tolist() == [1, 1]
    assert coverage["shared_voxels"].tolist() == [0, 2, 2, 0]
    assert 0.3 < coverage.loc["edge", "coverage"] < 0.7


def test_a_label_lost_in_resampling_keeps_its_column(run, extracting, tmp_path):
    labels = np.zeros((40, 40, 40), dtype=np.int16)
    labels[:16], labels[24:], labels[18, 2, 2] = 3, 9, 5
    atlas = save_image(
        labels, tmp_path / "tiny.nii.gz", nibabel.affines.from_matvec(np.eye(3), [-20] * 3)
    )
    write(tmp_path / "tiny.tsv", "index\tname\n3\tleft\n5\tspeck\n9\tright\n11\tabsent\n")
    assert "not in the image None tiny None 11" in reasons(extracting(atlas))
    cohort = load([tmp_path / "out"])
    regions = cohort.parcellations[0].regions
    assert (regions.labels, regions.names) == (("3", "5", "9"), ("left", "speck", "right"))
    assert np.isnan(first_run(cohort).values[5]).tolist() == [False, True, False]
    np.testing.assert_equal(regions.xyz_mm[1], [-2, -18, -18])


def test_cifti_is_matched_by_vertex(extracting, written, tmp_path):
    def cortex(vertices):
        return cifti2.BrainModelAxis.from_surface(np.array(vertices), 8, "CortexLeft")

    values = np.random.default_rng(0).normal(size=(20, 5)).astype(np.float32)
    values[:, 4] = 0
    (tmp_path / "fmriprep").mkdir()
    series = nibabel.Cifti2Image(values, (cifti2.SeriesAxis(0, 0.8, 20), cortex([1, 2, 4, 5, 6])))
    series.to_filename(tmp_path / "fmriprep" / "sub-1_space-fsLR_den-91k_bold.dtseries.nii")
    names = {key: (name, (0, 0, 0, 1)) for key, name in enumerate(("???", "front", "back"))}
    axes = (cifti2.LabelAxis(["map"], [names]), cortex(range(8)))
    atlas = nibabel.Cifti2Image(np.array([[0, 2, 2, 2, 1, 1, 1, 0.0]]), axes)
    atlas.to_filename(tmp_path / "lobes.dlabel.nii")
    extraction = extracting(tmp_path / "lobes.dlabel.nii")
    expected = pd.DataFrame({"front": values[:, 2:4].mean(1), "back": values[:, :2].mean(1)})
    pd.testing.assert_frame_equal(written(), expected, check_dtype=False, atol=1e-6)
    np.testing.assert_allclose(extraction.coverage["coverage"], 2 / 3, atol=1e-4)
    assert extraction.runs["tr_s"].item() == 0.8


def test_a_real_dtseries_gives_workbenchs_ptseries(real_data):
    dense, parcels, atlas = (
        next((real_data / "formats" / "cifti").glob(f"*.{kind}.nii"))
        for kind in ("dtseries", "ptseries", "dlabel")
    )
    (source,), image = load_sources([str(atlas)], 10, None, Reading()), open_image(dense)
    weights = source.shape.on(image.header.get_axis(1), None)
    ours = average_regions(image, dense, [weights], None, None, 0)[0].series
    expected = nibabel.load(parcels)
    columns = [source.regions.names.index(name) for name in expected.header.get_axis(1).name]
    np.testing.assert_allclose(ours[:, columns], expected.get_fdata(), rtol=1e-5)


def test_real_label_images(real_data):
    giga = next((real_data / "formats" / "giga_connectome").rglob("*dseg.nii.gz"))
    choices = [str(giga), str(real_data / "atlases" / "ho.nii.gz")]
    schaefer, harvard_oxford = load_sources(choices, 10, None, Reading())
    expected = pd.read_csv(real_data / "abide" / "ho" / "regions.tsv", sep="\t")
    assert len(schaefer.regions) == 100
    assert harvard_oxford.regions.labels == tuple(expected["label"].astype(str))
    np.testing.assert_allclose(harvard_oxford.regions.xyz_mm, expected[[*"xyz"]], atol=0.11)


def test_unusable_regions_are_refused(run, extracting, tmp_path):
    for regions, message in (
        ("tom-pain", "Did you mean 'tom-pain-12'"),
        (tmp_path / "absent.nii.gz", "no file"),
        (write(tmp_path / "labels.csv", "label\n1\n2\n"), "needs x, y and z"),
        (write(tmp_path / "flat.csv", "x,y,z,radius\n1,2,3,0\n"), "radius"),
        (save_image(np.full(SHAPE, 0.4), tmp_path / "map.nii"), "not a label image"),
        (write(tmp_path / "text.nii.gz", "x,y,z"), "cannot be read"),
    ):
        with pytest.raises(InputError, match=message):
            extracting(regions)
    assert not (tmp_path / "out").exists()
