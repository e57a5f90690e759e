"""What the numbers are is decided by the numbers, and asked where they do not show it."""

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from mindprint import load
from mindprint.errors import InputError
from tests.read.folders import first_run, reasons, series, write

MIXING = np.eye(30) + 0.25 * np.random.default_rng(99).normal(size=(30, 30))


def correlations(count, regions=8, strength=1.0):
    mixing = np.eye(regions) + strength * (MIXING - np.eye(30))[:regions, :regions]
    return np.array([np.corrcoef((series(n, 300, regions) @ mixing).T) for n in range(count)])


def fill(folder, arrays, name="sub-{}.npy"):
    for person, values in enumerate(arrays):
        write(folder / name.format(person), values)
    return folder


@pytest.mark.parametrize("word", ["noFisher", "nonFisherZ", "fisherz", "z"])
def test_a_diagonal_of_one_outranks_the_name(tmp_path, word):
    r = correlations(3)
    folder = fill(tmp_path, r, f"sub-{{}}_desc-{word}_matrix.npy")
    np.testing.assert_allclose(first_run(load(folder)).values, r[0], atol=1e-6)


def test_a_name_counts_where_the_numbers_cannot_tell(tmp_path):
    z = np.arctanh(correlations(3, strength=0.3) - np.eye(8))
    cohort = load(fill(tmp_path / "a", z, "sub-{}_desc-FisherZ_matrix.npy"))
    np.testing.assert_allclose(first_run(cohort).values[0, 1:], np.tanh(z[0, 0, 1:]), atol=1e-6)
    with pytest.raises(InputError, match="--input r or --input z"):
        load(fill(tmp_path / "b", z, "sub-{}_desc-noFisher_matrix.npy"))


def test_z_statistics_are_not_taken_for_fisher_z(tmp_path):
    z = np.arctanh(correlations(3) - np.eye(8))
    folder = fill(tmp_path, 12 * z)
    with pytest.raises(InputError, match="--input z-statistic"):
        load(folder)
    r = first_run(load(folder, input="z-statistic")).values
    np.testing.assert_allclose(np.arctanh(r[0, 1:]), z[0, 0, 1:] * 12 / 20, atol=1e-5)


@pytest.mark.parametrize("first", ["T", "TR", "Time", "vol", "Frame"])
def test_a_region_may_have_the_name_of_a_column_of_times(tmp_path, first):
    frame = pd.DataFrame(series(0), columns=[first, "F", "P", "O"])
    cohort = load(write(tmp_path / "sub-1.tsv", frame))
    assert cohort.parcellations[0].regions.names == tuple(frame)
    frame[first] = np.delete(np.arange(32), [5, 6])
    cohort = load(write(tmp_path / "sub-1.tsv", frame))
    assert cohort.parcellations[0].regions.names == ("F", "P", "O")
    assert not first_run(cohort).keeps_clock


@pytest.mark.parametrize(("people", "shape"), [(1, (20, 30)), (5, (20, 30)), (5, (11, 30))])
def test_a_few_transposed_scans_are_asked_about_or_fitted_to_a_model(tmp_path, people, shape):
    upright = [series(n, *shape) @ MIXING for n in range(people)]
    folder = fill(tmp_path, [values.T for values in upright])
    with pytest.raises(InputError, match="--input region-by-time"):
        load(folder)
    cohort = load(folder, region_counts=[30])
    np.testing.assert_allclose(first_run(cohort).values, upright[0], atol=1e-5)


def test_a_few_wide_scans_show_their_regions_by_what_they_share(tmp_path):
    upright = [series(n, 25, 30) @ MIXING for n in range(4)]
    np.testing.assert_allclose(
        first_run(load(fill(tmp_path, upright))).values, upright[0], atol=1e-5
    )


def test_directed_matrices_are_averaged_and_never_series(tmp_path):
    directed = np.random.default_rng(0).uniform(-0.9, 0.9, size=(3, 12, 12)) * (1 - np.eye(12))
    folder = fill(tmp_path, directed)
    with pytest.raises(InputError, match="--input r or --input z"):
        load(folder)
    cohort = load(folder, input="r")
    expected = (directed[0] + directed[0].T) / 2 + np.eye(12)
    np.testing.assert_allclose(first_run(cohort).values, expected, atol=1e-6)
    assert "two directions are averaged" in cohort.ledger.cautions()[0]


@pytest.mark.parametrize(
    ("triangle", "indices"), [("upper", np.triu_indices(8, 1)), ("lower", np.tril_indices(8, -1))]
)
def test_the_order_of_bare_edges_is_asked_unless_only_one_is_possible(tmp_path, triangle, indices):
    weak = correlations(40, strength=0.2)
    folder = fill(tmp_path / "weak", weak[:, *indices])
    with pytest.raises(InputError, match="--triangle upper"):
        load(folder)
    np.testing.assert_allclose(
        first_run(load(folder, triangle=triangle)).values, weak[0], atol=1e-6
    )
    strong = correlations(40, strength=4)
    cohort = load(fill(tmp_path / "strong", strong[:, *indices]))
    np.testing.assert_allclose(first_run(cohort).values, strong[0], atol=1e-6)
    assert f"the {triangle} triangle" in reasons(cohort)


def test_a_table_of_other_measures_is_not_taken_for_edges_or_a_series(tmp_path):
    table = pd.DataFrame(series(0, 12, 7)).add_prefix("thickness")
    table.insert(0, "participant_id", [f"sub-{n}" for n in range(12)])
    with pytest.raises(InputError, match="a row per person and 7 columns"):
        load(write(tmp_path / "measures.tsv", table))


def test_a_choice_of_variable_is_asked_and_works(tmp_path):
    savemat(tmp_path / "sub-1.mat", {"raw": series(0), "clean": {"ts": series(1)}})
    with pytest.raises(InputError, match=r"raw, clean\.ts\. Choose one with --variable"):
        load(tmp_path)
    np.testing.assert_equal(first_run(load(tmp_path, variable="clean.ts")).values, series(1))


@pytest.mark.parametrize("shape", [(30, 0), (0, 4), (0,), (3, 30, 0), (), (2, 2, 30, 4)])
def test_an_array_of_no_use_is_refused(tmp_path, shape):
    np.save(tmp_path / "sub-1.npy", np.zeros(shape))
    np.savez(tmp_path / "all.npz", ts=np.zeros(shape))
    savemat(tmp_path / "all.mat", {"ts": np.zeros(shape)})
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match=path.name):
            load(path)
