import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.utils.estimator_checks import parametrize_with_checks

from mindprint import CPM, RidgeClassifier, RidgeRegressor, TemplateDecoder
from mindprint.features.scaling import FillMissing, Rescale
from mindprint.models import ridge_solver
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
