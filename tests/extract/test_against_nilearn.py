import nibabel
import numpy as np
import pytest
from nilearn import signal
from nilearn.interfaces.fmriprep import load_confounds_strategy
from nilearn.maskers import NiftiLabelsMasker, NiftiMapsMasker, NiftiSpheresMasker
from scipy.interpolate import make_interp_spline

from mindprint.extract.confounds import read_nuisance
from mindprint.extract.settings import ExtractSettings
from tests.extract.simulated_fmriprep import AFFINE, SPHERES, TR_S, XYZ_MM, save_image

pytestmark = pytest.mark.filterwarnings("ignore")
STEADY = slice(2, None)


def spheres(run, **options):
    masker = NiftiSpheresMasker(
        SPHERES.xyz_mm, options.pop("radius", 10), run.mask, allow_overlap=True, **options
    )
    return masker.fit_transform(run.bold).astype(float)


@pytest.mark.parametrize(("radius", "fwhm"), [(10, None), (1, None), (14, 9)])
def test_spheres(run, extracting, written, radius, fwhm):
    extracting(denoise="none", radius=radius, smooth=fwhm)
    expected = spheres(run, radius=radius, smoothing_fwhm=fwhm)
    assert tuple(written().columns) == SPHERES.names
    np.testing.assert_allclose(written()[STEADY], expected[STEADY], atol=2e-3)


def test_labels_on_another_grid_and_maps_in_the_same_pass(run, extracting, written, tmp_path):
    blocks = np.random.default_rng(0).integers(0, 9, (8, 10, 6)).astype(np.int16) * 10
    flipped = np.array([[-13.0, 0, 0, 46], [0, 13, 0, -67], [0, 0, 13, -15], [0, 0, 0, 1]])
    labels = save_image(blocks, tmp_path / "blocks.nii.gz", flipped)
    distances = np.linalg.norm(XYZ_MM[..., None, :] - SPHERES.xyz_mm[:5], axis=-1)
    maps = save_image(np.maximum(1 - distances / 40, 0), tmp_path / "maps.nii.gz", AFFINE)
    extracting([labels, maps], denoise="none")
    assert list(written("blocks").columns) == [str(10 * n) for n in range(1, 9)]
    for name, masker in (
        ("blocks", NiftiLabelsMasker(labels, mask_img=run.mask)),
        ("maps", NiftiMapsMasker(maps, mask_img=run.mask)),
    ):
        expected = masker.fit_transform(run.bold)
        np.testing.assert_allclose(written(name)[STEADY], expected[STEADY], atol=5e-3)


def test_scaled_big_endian_integers(run, extracting, written):
    values = nibabel.load(run.bold).get_fdata()
    header = nibabel.Nifti1Header(endianness=">")
    header.set_data_dtype(np.int16)
    run.bold.unlink()
    nibabel.Nifti1Image(values, AFFINE, header).to_filename(packed := f"{run.bold}.gz")
    assert nibabel.load(packed).dataobj.inter != 0
    extracting(denoise="none")
    expected = NiftiSpheresMasker(SPHERES.xyz_mm, 10, run.mask).fit_transform(packed)
    np.testing.assert_allclose(written()[STEADY], expected[STEADY], atol=2e-3)


@pytest.mark.parametrize(
    ("preset", "options"),
    [
        ("simple", {}),
        ("simple", {"global_signal": True, "detrend": True}),
        ("scrubbing", {"standardise": True}),
        ("compcor", {}),
    ],
)
def test_presets(run, extracting, written, preset, options):
    extracting(denoise=preset, **options)
    packed = f"{run.bold}.gz"
    nibabel.load(run.bold).to_filename(packed)
    extra = {"global_signal": "basic"} if options.get("global_signal") else {}
    confounds, kept = load_confounds_strategy(packed, preset, **extra)
    expected = signal.clean(
        spheres(run),
        confounds=confounds,
        sample_mask=kept,
        detrend=options.get("detrend", False),
        standardize="zscore_sample" if options.get("standardise") else None,
    )
    series = written().dropna()
    assert series.index.tolist() == kept.tolist()
    np.testing.assert_allclose(series, expected, atol=2e-3)


@pytest.mark.parametrize("band", [(0.01, 0.1), (0, 0.12)])
def test_band_pass_bridges_gaps_and_filters_the_confounds_too(run, extracting, written, band):
    settings = {"denoise": "basic", "band": band, "detrend": True, "fd_threshold": 0.5}
    extracting(**settings)
    nuisance = read_nuisance(run.confounds, run.bold, 80, ExtractSettings(regions="x", **settings))
    both, kept = np.hstack([spheres(run), nuisance.regressors]), np.flatnonzero(nuisance.kept)
    assert sorted(set(range(80)) - set(kept)) == [0, 1, 40, 43]
    bridged = make_interp_spline(kept, both[kept])(np.arange(2, 80))
    options = {"standardize": None, "t_r": TR_S}
    cuts = {"high_pass": band[0]} if band[0] else {"butterworth__padlen": 21}
    filtered = signal.clean(bridged, low_pass=band[1], **cuts, **options)[kept - 2]
    expected = signal.clean(filtered[:, :12], confounds=filtered[:, 12:], detrend=False, **options)
    np.testing.assert_allclose(written().dropna(), expected, atol=2e-3)


@pytest.mark.parametrize(
    ("name", "preset"),
    [
        (name, preset)
        for name in ("test-v21_desc-confounds_timeseries", "test_desc-confounds_regressors")
        for preset in ("simple", "scrubbing", "compcor")
    ],
)
def test_real_confounds_of_two_generations(real_data, tmp_path, name, preset):
    for extension in (".tsv", ".json"):
        link = tmp_path / f"sub-1_task-a_desc-{name.split('desc-')[1]}{extension}"
        link.symlink_to(real_data / "formats" / "fmriprep" / f"{name}{extension}")
    image = tmp_path / "sub-1_task-a_space-MNI152NLin2009cAsym_desc-preproc_bold.nii.gz"
    image.touch()
    expected, kept = load_confounds_strategy(str(image), preset, demean=False)
    settings = ExtractSettings(regions="tom-6", denoise=preset)
    nuisance = read_nuisance(link.with_suffix(".tsv"), image, 30, settings)
    assert sorted(nuisance.names) == sorted(expected.columns)
    np.testing.assert_allclose(nuisance.regressors, expected[list(nuisance.names)])
    assert np.flatnonzero(nuisance.kept).tolist() == list(range(30) if kept is None else kept)
