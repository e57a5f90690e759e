"""What every network promises."""

import ast
import json
import re
from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.base import clone, is_classifier
from sklearn.utils.estimator_checks import check_estimator

from mindprint.errors import InputError
from mindprint.features.layout import Block, edge_ends
from mindprint.models.networks.contrastive import ContrastiveVAE
from mindprint.models.networks.graph import GraphClassifier
from mindprint.models.networks.mlp import MLPClassifier, MLPRegressor
from mindprint.models.networks.sequence import CNNClassifier, LSTMClassifier
from mindprint.models.networks.vae import VAE, VAEClassifier
from mindprint.models.training_set import TrainingSet

EDGES = Block("fc", "atlas", 7)
CHANNELS = Block("isfc", "atlas", 7, "edge+diagonal", 2)
SERIES = Block("series", "atlas", 7, "region", 4)
SMALL = {"filters": (8, 16), "latents": 8}
NETWORKS = {
    "mlp": MLPClassifier(layout=(EDGES,), units=64),
    "two-input": MLPClassifier(layout=(SERIES,), units=64, two_input=True),
    "chebyshev": GraphClassifier(layout=(EDGES,)),
    "node2vec": GraphClassifier(layout=(SERIES, CHANNELS), layers=2, embedding="node2vec", q=2),
    "walklets": GraphClassifier(layout=(EDGES,), layers=1, embedding="walklets"),
    "gcn": GraphClassifier(layout=(EDGES,), form="gcn", layers=2, epochs=12),
    "vae-2d": VAEClassifier(layout=(EDGES,), decoder_filters=(16, 8), epochs=25, **SMALL),
    "vae-1d": VAEClassifier(layout=(CHANNELS,), convolution="1d", epochs=25, **SMALL),
    "lstm-series": LSTMClassifier(layout=(SERIES,), epochs=20),
    "lstm-matrices": LSTMClassifier(layout=(CHANNELS,), epochs=20),
    "cnn-series": CNNClassifier(layout=(SERIES,)),
    "cnn-matrices": CNNClassifier(layout=(CHANNELS,)),
    "regressor": MLPRegressor(layout=(EDGES,), units=64),
    "vae": VAE(layout=(EDGES,), max_regions=4, **SMALL),
    "contrastive": ContrastiveVAE(layout=(replace(SERIES, channels=2),), **SMALL),
}
CLASSIFIERS = [name for name, model in NETWORKS.items() if is_classifier(model)]
every_network = pytest.mark.parametrize("name", NETWORKS)


def planted(model, n_rows, n_classes=2):
    rng = np.random.default_rng(0)
    width = sum(block.width for block in model.layout)
    y = np.arange(n_rows) % n_classes
    X = rng.normal(size=(n_rows, width)) + rng.normal(size=(n_classes, width))[y]
    return (0.2 * X + 0.3).astype(np.float32), y


def brief(name, **changes):
    return clone(NETWORKS[name]).set_params(**{"epochs": 2} | changes)


def outputs(model, X):
    return model.logits(X) if hasattr(model, "logits") else model.transform(X)


def first_rows(X, y, n_rows):
    return TrainingSet(X, np.arange(n_rows), y[:n_rows], np.arange(n_rows) // 2)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_planted_effect_is_learnt_and_shuffled_labels_are_not(name):
    X, codes = planted(NETWORKS[name], 750, n_classes=3)
    y = np.array(["fail", "mixed", "pass"])[codes]
    shuffled = np.random.default_rng(1).permutation(y)
    real, null = NETWORKS[name].fit_together([first_rows(X, y, 150), first_rows(X, shuffled, 150)])
    assert real.score(X[150:], y[150:]) > 0.85
    assert null.score(X[150:], shuffled[150:]) == pytest.approx(1 / 3, abs=0.06)
    np.testing.assert_allclose(real.predict_proba(X).sum(1), 1)


def test_regression_is_in_the_units_of_each_folds_target():
    X, _ = planted(NETWORKS["regressor"], 600)
    y = 100 + 40 * X[:, :5].sum(1)
    shuffled = np.random.default_rng(1).permutation(y) / 50
    sets = [first_rows(X, y, 300), first_rows(X, shuffled, 300)]
    real, null = NETWORKS["regressor"].fit_together(sets)
    assert real.score(X[300:], y[300:]) > 0.8
    assert null.score(X[300:], shuffled[300:]) == pytest.approx(0, abs=0.06)


@every_network
def test_a_stacked_fold_equals_the_fold_alone_whatever_the_held_out_rows_hold(name):
    model = brief(name, batch_size=16)
    X, y = planted(model, 90)
    poisoned = np.where(np.arange(90)[:, None] < 70, X, np.nan)
    sets = [first_rows(poisoned, y, 30), first_rows(poisoned, y, 70), first_rows(X[::-1], y, 51)]
    for one, stacked in zip(sets, model.fit_together(sets), strict=True):
        alone = clone(model).fit(one.X[one.rows], one.y, groups=one.groups)
        np.testing.assert_allclose(outputs(stacked, X), outputs(alone, X), atol=2e-4)


@every_network
def test_outputs_are_per_row_and_rest_on_plain_fitted_data(name):
    X, y = planted(NETWORKS[name], 40)
    model = brief(name).fit(X, y)
    fitted = {key: value for key, value in vars(model).items() if key.endswith("_")}
    json.dumps(fitted, default=np.ndarray.tolist)
    restored = clone(model)
    vars(restored).update(fitted)
    np.testing.assert_allclose(outputs(restored, X[7:8]), outputs(model, X)[7:8], atol=1e-4)
    assert not np.allclose(outputs(brief(name, random_state=1).fit(X, y), X), outputs(model, X))


@every_network
def test_the_torch_function_has_the_same_values_and_true_gradients(name):
    X, y = planted(NETWORKS[name], 40)
    model = brief(name).fit(X, y)
    function = getattr(model, "torch_logits", None) or model.torch_transform
    np.testing.assert_allclose(function(torch.tensor(X)), outputs(model, X), atol=1e-5)
    rows = torch.tensor(X[:2]).double().requires_grad_()
    if getattr(model, "embedding", None):
        assert torch.autograd.grad(function(rows)[:, 0].sum(), rows)[0].abs().min() > 0
    else:
        assert torch.autograd.gradcheck(function, rows, fast_mode=True)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
@every_network
def test_the_gpu_trains_the_same_model_as_the_cpu(name):
    X, y = planted(NETWORKS[name], 90)
    sets = [first_rows(X, y, 50), first_rows(X, y, 90)]
    cpu, gpu = (brief(name, device=device).fit_together(sets) for device in ("cpu", "cuda"))
    for expected, model in zip(cpu, gpu, strict=True):
        np.testing.assert_allclose(outputs(model, X), outputs(expected, X), atol=2e-3)


@pytest.mark.parametrize("n_regions", [2, 13, 200])
@pytest.mark.parametrize(
    "name", ["mlp", "node2vec", "gcn", "vae-2d", "lstm-matrices", "cnn-matrices", "contrastive"]
)
def test_any_number_of_regions_works_without_a_layout(name, n_regions):
    X = np.random.default_rng(0).normal(size=(6, len(edge_ends(n_regions)[0])))
    X[:, edge_ends(n_regions)[0] == 0] = 0  # a dead region
    assert np.isfinite(outputs(brief(name, layout=None, epochs=1).fit(X, [0, 1] * 3), X)).all()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("network", [MLPClassifier, MLPRegressor])
def test_scikit_learns_checks_pass_where_columns_may_be_anything(network):
    model = network(units=16, layers=1, epochs=8, dropout=0.0, learning_rate=0.02)
    reason = "float32 products round differently in batches of different sizes"
    check_estimator(model, expected_failed_checks={"check_methods_subset_invariance": reason})


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("mlp", {"device": "gpu"}, "no device 'gpu'"),
        ("mlp", {"epochs": 0}, "epochs is 0"),
        ("mlp", {"dropout": 1}, "dropout is 1"),
        ("mlp", {"two_input": True}, "21 columns"),
        ("mlp", {"layout": (SERIES,)}, "28 columns, but X has 21"),
        ("mlp", {"learning_rate": 1e30}, "diverged"),
        ("chebyshev", {"layers": 4}, "1, 2 or 3"),
        ("chebyshev", {"form": "chebychev"}, "Did you mean 'chebyshev'"),
        ("chebyshev", {"layout": (replace(SERIES, channels=3),)}, "one connectivity feature"),
        ("node2vec", {"p": 0}, "above 0"),
        ("node2vec", {"layout": (CHANNELS, SERIES, SERIES)}, "112 columns"),
        ("cnn-series", {"layout": None, "filters": ()}, "filters"),
        ("cnn-matrices", {"layout": (SERIES, SERIES)}, "2 blocks"),
        ("vae-1d", {"layout": None}, "not the upper triangle"),
        ("vae", {"convolution": "3d"}, "2d, 1d"),
        ("contrastive", {"keep": "all"}, "shared, specific"),
    ],
)
def test_bad_settings_are_explained(name, changes, message):
    with pytest.raises(InputError, match=message):
        brief(name, **changes).fit(*planted(NETWORKS[name], 40))


def test_bad_data_and_a_missing_gpu_are_explained(monkeypatch):
    X, y = planted(NETWORKS["mlp"], 20)
    with pytest.raises(InputError, match="one class"):
        brief("vae-2d").fit(X, 0 * y)
    with pytest.raises(InputError, match="NaN"):
        brief("mlp").fit(X * np.nan, y)
    with pytest.raises(InputError, match="3 groups for 20 rows"):
        brief("mlp").fit(X, y, groups=[1, 2, 3])
    with pytest.raises(InputError, match="background"):
        ContrastiveVAE().fit(X, y + 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(InputError, match="finds no GPU"):
        brief("mlp", device="cuda").fit(X, y)


@pytest.mark.parametrize("kind", dict.fromkeys(map(type, NETWORKS.values())))
def test_the_documented_defaults_are_the_real_ones(kind):
    documented = re.findall(r"^ *(\w+) : .*default (.*)$", kind.__doc__, re.MULTILINE)
    stated = {name: ast.literal_eval(value) for name, value in documented}
    assert "patience" in stated
    assert stated.items() <= kind().get_params().items()
