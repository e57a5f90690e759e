import numpy as np
import pytest
from scipy.special import softmax
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.metrics import log_loss

from mindprint.features import node_embeddings
from mindprint.models.networks import training, validation, whitening
from mindprint.models.networks.graph import GraphClassifier
from mindprint.models.networks.mlp import MLPClassifier
from mindprint.models.training_set import TrainingSet


def folds(*sizes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(max(sizes), 10)).astype(np.float32)
    y = (X[:, 0] + rng.normal(size=len(X)) > 0).astype(int)
    return [TrainingSet(X, np.arange(n), y[:n], np.arange(n) // 2) for n in sizes]


@pytest.mark.parametrize(("n_groups", "n_models"), [(60, 4), (200, 3), (400, 1)])
def test_validation_takes_whole_groups_from_every_class(n_groups, n_models):
    groups = np.random.default_rng(0).permutation(np.repeat(np.arange(n_groups), 3))
    y = (groups < n_groups // 5).astype(int)
    shares = validation.inner_shares(y, groups, np.random.default_rng(0))
    assert len(shares) == n_models
    assert len(shares[0].trained) >= 7 / 8 * len(y)
    held_out = np.concatenate([share.held_out for share in shares])
    assert len(set(held_out)) == len(held_out)
    for share in shares[-2:]:
        assert not set(groups[share.held_out]) & set(groups[share.trained])
        assert y[share.held_out].mean() == pytest.approx(0.2, abs=0.01)


def test_batches_hold_the_classes_in_their_shares_and_cover_every_row():
    y = np.random.default_rng(0).permutation(np.arange(96) < 24)
    batches = training.balanced_batches(np.arange(96), y, 16, np.random.default_rng(0))
    first, second = (np.array([next(batches) for _ in range(6)]) for _ in range(2))
    assert y[first].sum(1).tolist() == [4] * 6
    assert sorted(first.ravel()) == list(range(96))
    assert set(first[0]) != set(second[0])


def test_calibration_undoes_overconfidence_and_never_reverses():
    rng = np.random.default_rng(0)
    y = (rng.random(4000) < 0.3).astype(int)
    evidence = np.outer(rng.normal(y - 0.5), [-0.5, 0.5])
    prior = np.log([0.7, 0.3])
    found = validation.calibrate_classes(prior + 4 * evidence, y)
    assert found.slope == pytest.approx(0.25, abs=0.03)
    assert found.loss == pytest.approx(log_loss(y, softmax(prior + evidence, 1)), abs=0.002)
    assert 0 < validation.calibrate_classes(prior - evidence, y).slope < 0.03


@pytest.mark.parametrize("shape", [(50, 8), (20, 70)])
def test_the_first_step_in_whitened_coordinates_points_where_ridge_does(shape):
    rng = np.random.default_rng(0)
    X = rng.normal(size=shape) + 2 * rng.normal(size=(shape[0], 1))
    X -= X.mean(0)
    y = rng.normal(size=(len(X), 1))
    found, coordinates = whitening.Whitening.of(X)
    step = found.on_columns(coordinates.T @ y, X)
    ridge = Ridge(4 * X.var(0).sum()).fit(X, y).coef_.ravel()
    np.testing.assert_allclose(X @ step, coordinates @ coordinates.T @ y, rtol=1e-3)
    assert np.corrcoef(step[:, 0], ridge)[0, 1] > 0.99999


def test_data_too_large_to_whiten_are_still_learnt(monkeypatch):
    monkeypatch.setattr(whitening, "_MOST_DECOMPOSED", 5)
    X = np.random.default_rng(0).normal(size=(400, 10))
    y = X[:, 0] > 0
    assert MLPClassifier(units=32).fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.9


def test_the_dense_network_learns_what_no_linear_model_can():
    X = np.random.default_rng(0).normal(size=(800, 4))
    y = X[:, 0] * X[:, 1] > 0
    assert MLPClassifier(units=128).fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.9


def test_each_fold_stops_on_its_own_and_keeps_its_best_epoch(monkeypatch):
    def first_forty(y, *_):
        return [validation.Share(np.arange(40, len(y)), np.arange(40))]

    monkeypatch.setattr(validation, "inner_shares", first_forty)
    sets = folds(200, 330, 260)
    model = MLPClassifier(units=32, batch_size=8)
    stacked = list(model.fit_together(sets))
    assert len({fitted.n_epochs_ for fitted in stacked}) > 1
    for one, fitted in zip(sets, stacked, strict=True):
        (alone,) = model.fit_together([one])
        np.testing.assert_allclose(fitted.validation_losses_, alone.validation_losses_, atol=1e-3)
        assert fitted.n_epochs_ <= fitted.validation_losses_.argmin() + 1 + model.patience
        kept = log_loss(one.y[:40], fitted.predict_proba(one.X[:40]))
        assert kept == pytest.approx(fitted.validation_losses_.min(), abs=1e-5)


def test_stacks_split_by_memory_and_by_shape_without_changing_a_result(monkeypatch):
    sets, sizes, run = folds(60, 62, 64, 12), [], training._Stack.run
    monkeypatch.setattr(training._Stack, "run", lambda s: (sizes.append(len(s.jobs)), run(s)))
    model = MLPClassifier(units=8, epochs=2)
    together = [fitted.logits(sets[0].X) for fitted in model.fit_together(sets)]
    monkeypatch.setitem(training.STACK_BYTES, "cpu", 1)
    apart = [fitted.logits(sets[0].X) for fitted in model.fit_together(sets)]
    assert sizes == [3, 1, 1, 1, 1, 1]
    np.testing.assert_allclose(together, apart, atol=1e-5)


def test_without_patience_or_enough_groups_every_epoch_runs():
    (one,) = folds(40)
    model = MLPClassifier(units=8, epochs=4)
    for fitted in (
        clone(model).set_params(patience=None).fit(one.X, one.y),
        model.fit(one.X, one.y, groups=np.arange(40) % 5),
    ):
        assert (fitted.n_epochs_, len(fitted.validation_losses_)) == (4, 0)


def test_folds_that_share_their_rows_are_embedded_once(monkeypatch):
    counts, walklets = [], node_embeddings.walklets
    monkeypatch.setattr(
        node_embeddings,
        "walklets",
        lambda g, **sizes: counts.append(len(g)) or walklets(g, **sizes),
    )
    list(GraphClassifier(embedding="walklets", epochs=1).fit_together(folds(30, 50, 40)))
    assert counts == [50]
