import re

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from nibabel import cifti2

from mindprint import InputError, plots
from mindprint.cli.main import main

AFFINE = np.array([[3, 0, 0, -90], [0, 3, 0, -126], [0, 0, 3, -72], [0, 0, 0, 1.0]])


def label_image(anatomy, path, labels=None):
    """A voxel at the centre of each region."""
    places = nib.affines.apply_affine(np.linalg.inv(AFFINE), anatomy[["x", "y", "z"]].to_numpy())
    voxels = tuple(places.round().astype(int).T)
    image = np.zeros((61, 73, 61), np.int16)
    image[voxels] = np.arange(len(anatomy)) + 1 if labels is None else labels
    nib.Nifti1Image(image, AFFINE).to_filename(path)
    return voxels


def width_mm(pdf):
    return float(re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", pdf.read_bytes())[1]) * 25.4 / 72


def test_export_writes_figures_at_a_journals_widths_with_their_maps(on_schaefer, saved, tmp_path):
    label_image(on_schaefer.anatomy, tmp_path / "atlas.nii.gz")
    out = tmp_path / "out"
    command = ["export", str(saved), "--out", str(out), "--figures", "chord,brain"]
    assert main([*command, "--atlas-image", str(tmp_path / "atlas.nii.gz")]) == 0
    assert [round(width_mm(out / f"{name}.pdf")) for name in ("chord", "brain")] == [89, 183]
    assert b"/Type3" not in (out / "chord.pdf").read_bytes()
    assert ">Somatomotor<" in (out / "chord.svg").read_text("utf-8")
    maps = {f"{kind}.{end}" for kind in ("pattern", "importance") for end in ("nii.gz", "node")}
    assert maps < {path.name for path in out.iterdir()}
    assert main([*command, "--width", "one-and-a-half", "--format", "pdf"]) == 0
    assert round(width_mm(out / "chord.pdf")) == round(width_mm(out / "brain.pdf")) == 120
    assert not (out / "chord.svg").exists()


def test_export_refuses_what_is_no_result_and_never_replaces_one(saved, tmp_path, capsys):
    for arguments, message in (
        ([tmp_path, "--out", tmp_path / "out"], "no readable run.json"),
        ([saved, "--out", tmp_path, "--figures", "cord"], "Did you mean 'chord'"),
        ([saved, "--out", saved], "is the folder of a result"),
    ):
        assert main(["export", *map(str, arguments)]) == 2
        assert message in capsys.readouterr().err
    assert (saved / "report.html").exists()


def test_a_nifti_map_holds_each_regions_value_in_its_parcel(on_schaefer, tmp_path):
    # Other numbers in the same order fit too, as AAL's codes fit columns that are only counted.
    for labels in (None, 2001 + 10 * np.arange(100)):
        voxels = label_image(on_schaefer.anatomy, tmp_path / "atlas.nii", labels)
        path = plots.write_map(
            on_schaefer, tmp_path / "atlas.nii", tmp_path / "map", values="importance"
        )
        image = nib.load(path)
        expected = on_schaefer.region_importance["importance"]
        np.testing.assert_allclose(image.get_fdata()[voxels], expected, rtol=1e-6)
        np.testing.assert_array_equal(image.affine, AFFINE)
        assert np.count_nonzero(image.get_fdata()) == 100


def test_a_cifti_map_lies_on_the_atlass_vertices(on_schaefer, tmp_path):
    labels = np.random.default_rng(0).permutation(303) % 101
    table = {number: (f"area {number}", (0, 0, 0, 1)) for number in range(101)}
    vertices = cifti2.BrainModelAxis.from_mask(np.ones(303, bool), "CortexLeft")
    axes = (cifti2.LabelAxis(["parcels"], table), vertices)
    cifti2.Cifti2Image(labels[None].astype(np.float32), axes).to_filename(tmp_path / "a.dlabel.nii")
    path = plots.write_map(on_schaefer, tmp_path / "a.dlabel.nii", tmp_path / "map")
    edges = on_schaefer.edges
    own = edges["pattern"][(edges["region_a"] == "4") | (edges["region_b"] == "4")]
    image = nib.load(path)
    assert path.name == "map.dscalar.nii"
    assert image.header.get_axis(1) == vertices
    np.testing.assert_allclose(image.get_fdata()[0, labels == 4], own.mean(), rtol=1e-5)


def test_another_atlas_is_refused(on_schaefer, tmp_path):
    anatomy = on_schaefer.anatomy
    label_image(anatomy[:90], tmp_path / "fewer.nii")
    label_image(anatomy[::-1], tmp_path / "reordered.nii")
    (tmp_path / "text.nii").write_text("no image")
    for name, message in (
        ("fewer", "has 90 parcels"),
        ("reordered", "mm from the result's regions"),
        ("text", "cannot be read"),
        ("absent", "cannot be read"),
    ):
        with pytest.raises(InputError, match=message):
            plots.write_map(on_schaefer, tmp_path / f"{name}.nii", tmp_path / "map")


def test_brainnets_files_have_six_columns_and_the_edges_that_pass(on_schaefer, tmp_path):
    node, edge = plots.write_brainnet(on_schaefer, tmp_path / "brain")
    nodes = pd.read_csv(node, sep=r"\s+", header=None)
    assert nodes.shape == (100, 6)
    np.testing.assert_allclose(nodes[[0, 1, 2]], on_schaefer.anatomy[["x", "y", "z"]])
    assert set(nodes[3]) == set(range(1, 8))
    matrix = np.loadtxt(edge)
    assert np.argwhere(matrix).tolist() == [[3, 60], [60, 3]]
    assert matrix[3, 60] == pytest.approx(on_schaefer.edges["pattern"][0], rel=1e-5)
