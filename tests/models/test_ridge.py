import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.utils.estimator_checks import parametrize_with_checks

from mindprint import CPM, RidgeClassifier, RidgeRegressor, TemplateDecoder
from mindprint.features.scaling import FillMissing, Rescale
from mindprint.models import ridge_solver, shared_columns
from mindprint.models.training_set import Nulls, TrainingSet
from mindprint.runtime import arrays


def problem(n, p, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) + 2
    return X, X[:, :3].sum(axis=1) + rng.normal(size=n)


def alpha_of(model, X):
    return model.penalty_ * X.var(axis=0).sum()


@pytest.fixture(params=["narrow", "wide", "large"])
def data(request, monkeypatch):
    if request.param == "large":
        monkeypatch.setattr(ridge_solver, "LARGE", 10)
    return problem(40, 6 if request.param == "narrow" else 90)


def test_equals_scikit_learn_with_gaps_filled_by_the_training_mean(data):
    X, y = data
    X[[3, 35], [1, 2]] = np.nan
    model = RidgeRegressor().fit(X[:30], y[:30])
    filled = np.where(np.isnan(X), np.nanmean(X[:30], axis=0), X)
    expected = Ridge(alpha_of(model, filled[:30])).fit(filled[:30], y[:30]).predict(filled[30:])
    np.testing.assert_allclose(model.predict(X[30:]), expected, atol=1e-8)


@pytest.mark.parametrize("groups", [np.arange(40)[::-1], np.arange(40) % 14, np.arange(40) % 3])
def test_held_out_outputs_equal_real_refits_without_the_group(data, groups):
    X, y = data
    model = RidgeRegressor().fit(X, y, groups)
    out = groups == groups[5]
    refit = Ridge(alpha_of(model, X)).fit(X[~out], y[~out]).predict(X[out])
    np.testing.assert_allclose(
        model.held_out_[out, 0] - y.mean(), refit - y[~out].mean(), atol=1e-4
    )


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_each_shuffle_is_a_complete_refit(data, n_classes):
    X, y = data
    X[[3, 35], [1, 2]] = np.nan
    y = y.argsort().argsort() % n_classes if n_classes else y
    model, rows = RidgeClassifier() if n_classes else RidgeRegressor(), np.arange(30)
    shuffled = np.random.default_rng(0).permuted(np.tile(y[:30], (3, 1)), axis=1)
    ((_, outputs),) = model.fit_nulls(
        [TrainingSet(X, rows, y[:30], rows)], [Nulls(shuffled, X[30:])]
    )
    for labels, found in zip(shuffled, outputs, strict=True):
        model.fit(X[:30], labels)
        expected = model.predict_proba(X[30:]) if n_classes else model.logits(X[30:])
        np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("shares", [(0.5, 0.5), (0.8, 0.2), (0.6, 0.3, 0.1)])
def test_probabilities_mean_what_they_say(shares):
    rng = np.random.default_rng(0)
    y = rng.choice(len(shares), 6400, p=shares)
    X = rng.normal(size=(6400, 500)) + 0.11 * rng.normal(size=(len(shares), 500))[y]
    probabilities = RidgeClassifier().fit(X[:400], y[:400]).predict_proba(X[400:])
    for part in np.array_split(np.argsort(probabilities[:, 0]), 5):
        assert probabilities[part, 0].mean() == pytest.approx(np.mean(y[400:][part] == 0), abs=0.07)


def test_features_mapped_from_disk_give_the_same_fit(monkeypatch):
    X, y = problem(40, 300)
    X[3, 1] = np.nan
    monkeypatch.setenv("MINDPRINT_MEMORY_GB", "0.00001")
    monkeypatch.setattr(arrays, "_PIECE_CELLS", 200)
    mapped, rows = arrays.allocate(*X.shape), np.arange(40)
    mapped[:] = X
    assert not mapped.flags.owndata
    (streamed,) = RidgeRegressor().fit_together([TrainingSet(mapped, rows, y, rows)])
    np.testing.assert_allclose(
        streamed.predict(X), RidgeRegressor().fit(X, y).predict(X), atol=1e-2
    )


def test_the_gpu_agrees_with_the_processor(monkeypatch):
    if not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("needs a GPU")
    monkeypatch.setattr(ridge_solver, "LARGE", 10)
    monkeypatch.setattr("mindprint.models.algebra._WORTH_A_GPU", 0)
    X, y = problem(200, 500)
    on_gpu, on_cpu = (
        RidgeRegressor(device=device).fit(X, y).predict(X) for device in ("cuda", "cpu")
    )
    np.testing.assert_allclose(on_gpu, on_cpu, atol=1e-6)


@parametrize_with_checks(
    [RidgeClassifier(), RidgeRegressor(), CPM(), TemplateDecoder(), FillMissing(), Rescale()]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.fixture
def biobank(monkeypatch):
    """More samples than columns, and more columns than probes; with gaps and outliers."""
    monkeypatch.setattr(ridge_solver, "LARGE", 100)
    monkeypatch.setattr(arrays, "_PIECE_CELLS", 2**15)
    X, y = problem(900, 600)
    X[::50] *= 4
    X[[3, 850], [1, 2]] = np.nan
    return X, y + X[:, 3:40].sum(axis=1)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_biobanks_weights_are_exact_with_a_nuisance_design(biobank, dtype):
    X, y = biobank
    rows, design = np.arange(800), np.c_[np.ones(800), X[:800, 5] + y[:800]]
    sets = [TrainingSet(X.astype(dtype), rows, y[:800], rows, design[:, 1:])]
    (model,) = RidgeRegressor().fit_together(sets)
    filled = np.where(np.isnan(X), np.nanmean(X[:800], axis=0), X)[:800]
    left = filled - design @ np.linalg.lstsq(design, filled)[0]
    expected = Ridge(alpha_of(model, left)).fit(left, y[:800])
    np.testing.assert_allclose(model.coef_[0], expected.coef_, atol=1e-3)


@pytest.mark.parametrize("family_size", [1, 3])
def test_a_biobanks_held_out_outputs_are_near_the_exact_ones_and_do_not_flatter(
    biobank, monkeypatch, family_size
):
    X, y = biobank
    groups = np.arange(900) // family_size
    X, y = X + 2 * X[groups], y + 2 * y[groups]
    probed = RidgeRegressor().fit(X, y, groups)
    monkeypatch.setattr(ridge_solver, "_LEAST_PROBES", 10**6)
    exact = RidgeRegressor().fit(X, y, groups)
    ours, theirs = probed.held_out_[:, 0], exact.held_out_[:, 0]
    assert probed.penalty_ == exact.penalty_
    assert 0.99 < np.corrcoef(ours, theirs)[0, 1] < 1 - 1e-9
    assert np.corrcoef(ours, y)[0, 1] == pytest.approx(np.corrcoef(theirs, y)[0, 1], abs=0.01)


def test_in_a_biobank_a_site_of_one_family_spoils_neither_penalty_nor_held_out_outputs(
    biobank, monkeypatch
):
    X, y = biobank
    rows = np.arange(900)
    sites = np.c_[rows < 2, rows == 2, rows > 500].astype(float)
    single, double = ([TrainingSet(X.astype(kind), rows, y, rows // 2, sites)] for kind in "fd")
    (probed,) = RidgeRegressor().fit_together(single)
    monkeypatch.setattr(ridge_solver, "_LEAST_PROBES", 10**6)
    (exact,) = RidgeRegressor(ridge_solver.PENALTIES_IF_LARGE).fit_together(double)
    assert probed.penalty_ == exact.penalty_
    assert np.corrcoef(probed.held_out_[:, 0], exact.held_out_[:, 0])[0, 1] > 0.99


def test_in_a_biobank_each_shuffle_is_a_complete_refit(biobank):
    X, y = biobank
    y, rows = 1 * (y > np.median(y)), np.arange(800)
    shuffled = np.stack([y[:800][::-1], y[:800]])
    sets, nulls = [TrainingSet(X, rows, y[:800], rows)], [Nulls(shuffled, X, np.arange(800, 900))]
    ((_, outputs),) = RidgeClassifier().fit_nulls(sets, nulls)
    for labels, found in zip(shuffled, outputs, strict=True):
        expected = RidgeClassifier().fit(X[:800], labels).predict_proba(X[800:])
        np.testing.assert_allclose(found, expected, atol=1e-6)


def test_streamed_columns_and_the_shared_gram_matrix_give_the_same_shuffles(monkeypatch):
    X, y = problem(40, 300)
    X[[3, 35], [1, 200]] = np.nan
    rows, shuffled = np.arange(30), y[None, :30][:, ::-1]

    def outputs(nulls):
        sets = [TrainingSet(X, rows, y[:30], rows)]
        return next(RidgeRegressor().fit_nulls(sets, [nulls]))[1]

    expected = outputs(Nulls(shuffled, X[30:]))
    monkeypatch.setattr(shared_columns, "_MOST_COPIED_CELLS", 0)
    monkeypatch.setattr(shared_columns, "_STREAMED_COLUMNS", 64)
    np.testing.assert_allclose(outputs(Nulls(shuffled, X[30:])), expected)
    np.testing.assert_allclose(outputs(Nulls(shuffled, X, np.arange(30, 40))), expected)
