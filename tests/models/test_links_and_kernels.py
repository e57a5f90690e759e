"""The link for skewed targets, the radial kernel, the combiner, and the two sparse models."""

import numpy as np
import pytest
from scipy.optimize import nnls
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import ElasticNet
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import KernelCenterer

from mindprint.features.scaling import Standardise
from mindprint.models.combiner import Combiner
from mindprint.models.cpm import CPMClassifier
from mindprint.models.elastic_net import ElasticNetClassifier, ElasticNetRegressor
from mindprint.models.kernel_ridge import KernelRidgeClassifier, KernelRidgeRegressor
from mindprint.models.link import Link, as_outputs
from mindprint.models.outputs import model_outputs
from mindprint.models.ridge import LinkedRidge, RidgeClassifier, RidgeRegressor
from mindprint.models.training_set import Nulls, TrainingSet

RNG = np.random.default_rng(0)
X = RNG.normal(size=(400, 6))
NOISE = RNG.normal(size=400)
SKEWED = np.exp(0.6 * X[:, 0] + 0.15 * NOISE)
CURVED = X[:, 0] ** 2 - X[:, 1] ** 2 + 0.3 * NOISE
TRAIN = np.arange(200)


def error(model, y):
    return np.abs(model.fit(X[:200], y[:200]).predict(X[200:]) - y[200:]).mean()


@pytest.mark.parametrize("y", [SKEWED, -SKEWED, np.maximum(SKEWED, 2), 1e-9 * SKEWED, NOISE])
def test_a_link_rises_everywhere_and_can_be_undone(y):
    link = Link.for_targets(y[None, :, None])
    values = y.mean() + y.std() * np.linspace(-30, 30, 500)[None, :, None]
    assert (np.diff(link.forward(values), axis=1) > 0).all()
    np.testing.assert_allclose(link.inverse(link.forward(values)), values, atol=1e-9 * y.std())


@pytest.mark.parametrize("sign", [1, -1])
def test_a_link_helps_a_target_that_is_curved_in_the_features(sign):
    assert error(LinkedRidge(), sign * SKEWED) < 0.7 * error(RidgeRegressor(), sign * SKEWED)
    assert error(LinkedRidge(link="none"), SKEWED) == error(RidgeRegressor(), SKEWED)


def test_no_link_is_taken_where_the_target_is_symmetric_or_its_skew_is_linear():
    assert error(LinkedRidge(), X[:, 0] + NOISE) == error(RidgeRegressor(), X[:, 0] + NOISE)
    assert not LinkedRidge().fit(SKEWED[:, None], SKEWED + 0.1 * NOISE).link_.bend.any()


def test_the_radial_kernel_is_taken_only_where_it_helps_and_equals_scikit_learns():
    assert KernelRidgeRegressor(LinkedRidge()).fit(X, X[:, 0] + 0.1 * NOISE).vectors_ is None
    model = KernelRidgeRegressor(LinkedRidge(link="none")).fit(X[:200], CURVED[:200])
    kernel = rbf_kernel(X, X[:200], model.gamma_)
    kernel = KernelCenterer().fit(kernel[:200]).transform(kernel)
    peer = KernelRidge(model.best_.penalty_ * np.trace(kernel) / 200, kernel="precomputed")
    mean = CURVED[:200].mean()
    expected = peer.fit(kernel[:200], CURVED[:200] - mean).predict(kernel[200:]) + mean
    np.testing.assert_allclose(model.predict(X[200:]), expected, atol=1e-6)
    step = 1e-5 * np.eye(6)
    slopes = (model.predict(X[0] + step) - model.predict(X[0] - step)) / 2e-5
    np.testing.assert_allclose(model.logit_gradients(X[:1], np.ones((1, 1)))[0], slopes, atol=1e-4)


def test_a_table_model_cannot_learn_who_has_gaps():
    y = np.arange(400) % 2
    gappy = np.where((y[:, None] == 1) & (np.arange(6) < 4), np.nan, X)
    model = KernelRidgeClassifier(RidgeClassifier()).fit(gappy[:200], y[:200])
    assert model.score(gappy[200:], y[200:]) < 0.6


def test_one_wild_value_neither_squeezes_a_column_nor_sways_a_prediction():
    wild = X.copy()
    wild[0, 0] = 1e6
    scores = Standardise().fit_transform(wild)
    assert scores[0, 0] == 4
    assert scores[1:, 0].std() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (LinkedRidge(), SKEWED),
        (KernelRidgeRegressor(LinkedRidge()), SKEWED + np.abs(CURVED)),
        (KernelRidgeClassifier(RidgeClassifier()), np.digitize(CURVED, [-0.5, 0.5])),
        (CPMClassifier(p_threshold=0.2), 1 * (X[:, 0] > NOISE)),
        (CPMClassifier(p_threshold=0.2), np.digitize(X[:, 0] + NOISE, [-1, 1])),
    ],
)
def test_each_shuffle_is_a_complete_refit(model, y):
    rng = np.random.default_rng(1)
    shuffled = np.array([y[:200], *(rng.permutation(y[:200]) for _ in range(8))])
    work = [TrainingSet(X, TRAIN, y[:200], TRAIN)], [Nulls(shuffled, X[200:])]
    if isinstance(model, CPMClassifier | LinkedRidge):
        ((_, outputs),) = model.fit_nulls(*work)
    else:
        ((_, refits),) = model.fit_held_out(*work)
        outputs = as_outputs(refits.test, refits.link)[1:]
    for labels, found in zip(shuffled, outputs, strict=True):
        expected = model_outputs(clone(model).fit(X[:200], labels), X[200:])
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_the_elastic_net_equals_scikit_learns_and_keeps_the_planted_columns():
    wide = np.hstack([X, RNG.normal(size=(400, 60))]) * np.linspace(1, 9, 66)
    y = X[:, 0] - X[:, 3] + NOISE
    model = ElasticNetRegressor().fit(wide, y)
    scores = (wide - wide.mean(axis=0)) / wide.std(axis=0)
    peer = ElasticNet(model.alpha_, l1_ratio=0.5).fit(scores, y / y.std())
    np.testing.assert_allclose(model.predict(wide), peer.predict(scores) * y.std(), atol=0.02)
    assert set(np.argsort(-np.abs(model.coef_[0]))[:2]) == {0, 3}
    assert (model.coef_ == 0).mean() > 0.5


@pytest.mark.parametrize("model", [ElasticNetClassifier(), CPMClassifier()])
@pytest.mark.parametrize("cuts", [[0], [-1, 1]])
def test_sparse_classifiers_learn_and_are_not_sure_of_noise(model, cuts):
    y = np.digitize(X[:, 0] - X[:, 1] + 0.3 * NOISE, cuts)
    assert model.fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.8
    noise = np.random.default_rng(2).normal(size=(400, 500))
    assert model.fit(noise[:200], y[:200]).predict_proba(noise[200:]).max(axis=1).mean() < 0.65


def test_the_combiner_is_non_negative_least_squares_on_the_sources_that_a_person_has():
    y = X[:, 0] + 0.5 * X[:, 1] - X[:, 2] + NOISE
    sources = X[:, :3] + 0.5 * X[:, 3:4]
    combiner = Combiner.of_numbers(sources[None, ..., None], y[None])
    centred = sources - sources.mean(axis=0)
    for present in ([True, True, True], [False, True, True]):
        expected = centred[:, present] @ nnls(centred[:, present], y - y.mean())[0] + y.mean()
        found = combiner.logits(np.where(present, sources, np.nan)[None, ..., None])
        np.testing.assert_allclose(found[0, :, 0], expected, atol=1e-5)


def test_the_combiner_of_two_classes_is_discriminant_analysis():
    y = 1 * (X[:, 0] + X[:, 1] + NOISE > 1)
    sources = np.stack([-X[:, :2], X[:, :2]], axis=-1)[None]
    found = as_outputs(Combiner.of_classes(sources, y[None]).logits(sources), None)[0]
    expected = LinearDiscriminantAnalysis(solver="lsqr").fit(X[:, :2], y).predict_proba(X[:, :2])
    np.testing.assert_allclose(found, expected, atol=1e-5)
