from itertools import permutations

import numpy as np
import pytest
import torch
from sklearn.ensemble import RandomForestClassifier

from mindprint import MLPClassifier, RidgeClassifier, TangentSpace, TemplateDecoder
from mindprint.explain.game import Game
from mindprint.explain.gradients import gradient_of, integrated_gradients
from mindprint.explain.lime import lime
from mindprint.explain.shapley import exact_shapley, sampled_shapley
from mindprint.explain.trees import tree_shapley
from mindprint.features.layout import Block
from mindprint.models.boosting import BoostedClassifier
from mindprint.models.forest import ForestClassifier
from mindprint.pipeline.pipeline import Branch, Pipeline

RNG = np.random.default_rng(0)
X = (0.3 * RNG.normal(size=(200, 6))).astype(np.float32)
Y = 1 * (X[:, 0] + 4 * X[:, 1] * X[:, 2] > 0)
BLOCK, COLUMNS = Block("fc", "", 4), np.arange(6)


def game_of(logits, contrast=(-1.0, 1.0)):
    return Game(logits, X[:3], X.mean(axis=0), np.tile(contrast, (3, 1)), COLUMNS, COLUMNS)


def streams():
    return [np.random.default_rng(seed) for seed in range(3)]


@pytest.fixture(scope="module")
def network():
    return MLPClassifier(units=16, epochs=30, patience=None, learning_rate=0.01).fit(X, Y)


def test_exact_values_equal_the_sum_over_all_orders_when_regions_are_the_players(network):
    game = Game(network.logits, X[:1], X.mean(axis=0), np.array([[-1.0, 1.0]]), *BLOCK.ends())

    def worth(regions):
        present = np.isin(game.first, regions) & np.isin(game.second, regions)
        return np.diff(network.logits(np.where(present, X[0], game.baseline)[None]))[0, 0]

    expected = np.zeros(4)
    for order in permutations(range(4)):
        for place, region in enumerate(order):
            expected[region] += (worth(order[: place + 1]) - worth(order[:place])) / 24
    np.testing.assert_allclose(exact_shapley(game)[0], expected, atol=1e-4)


def test_exact_values_equal_shaps(network):
    shap, game = pytest.importorskip("shap"), game_of(network.logits)
    explainer = shap.KernelExplainer(
        lambda rows: np.diff(network.logits(rows))[:, 0], game.baseline[None]
    )
    np.testing.assert_allclose(
        exact_shapley(game), explainer.shap_values(X[:3], l1_reg=0, silent=True), atol=1e-4
    )


def test_sampled_values_add_up_and_lie_within_their_errors(network):
    game = game_of(network.logits)
    values, errors = sampled_shapley(game, 60, streams())
    np.testing.assert_allclose(values.sum(axis=1), game.gap(), atol=1e-4)
    assert (np.abs(values - exact_shapley(game)) < 4 * errors + 1e-4).all()


@pytest.mark.parametrize("classes", [2, 3])
def test_tree_values_equal_enumeration(classes):
    y, contrast = Y + (classes == 3) * (X[:, 3] > 0), np.eye(classes)[1] - 1 / classes
    forest, boosted = (
        ForestClassifier(RandomForestClassifier(5, random_state=0)).fit(X, y),
        BoostedClassifier(rounds=10).fit(X, y),
    )
    for model, outputs in ((forest, forest.predict_proba), (boosted, boosted.logits)):
        game = game_of(outputs, contrast)
        found = tree_shapley(model.trees().trees, game.X, game.baseline, game.contrast)
        np.testing.assert_allclose(found, exact_shapley(game), atol=1e-5)


def test_lime_is_seeded_and_recovers_a_linear_model():
    model = RidgeClassifier().fit(X, Y)
    game = game_of(model.logits)
    values, fits = lime(game, 300, streams())
    np.testing.assert_allclose(
        values, (X[:3] - game.baseline) * np.diff(model.coef_, axis=0), atol=2e-3
    )
    assert (fits > 0.999).all()
    np.testing.assert_array_equal(values, lime(game, 300, streams())[0])


def test_lime_agrees_with_captums(network):
    captum, game = pytest.importorskip("captum.attr"), game_of(network.logits)
    from captum._utils.models.linear_model import SkLearnRidge

    torch.manual_seed(0)
    peer = captum.Lime(
        lambda rows: network.torch_logits(rows).diff()[:, 0],
        SkLearnRidge(alpha=0.01),
        lambda own, mixed, kept, **_: float(torch.exp(-(1 - kept.float().mean()) / (2 * 0.75**2))),
    )
    expected = peer.attribute(
        torch.tensor(X[:1]),
        torch.tensor(game.baseline[None]),
        n_samples=8000,
        perturbations_per_eval=8000,
    )
    np.testing.assert_allclose(
        lime(game, 8000, streams())[0][:1], expected, atol=0.08 * float(expected.abs().max())
    )


def test_integrated_gradients_equal_captums(network):
    captum, game = pytest.importorskip("captum.attr"), game_of(network.logits)
    peer = captum.IntegratedGradients(lambda rows: network.torch_logits(rows).diff()[:, 0])
    expected = peer.attribute(torch.tensor(X[:3]), torch.tensor(game.baseline[None]), n_steps=50)
    gradient = gradient_of(Pipeline((Branch(0, BLOCK, BLOCK),), network))
    np.testing.assert_allclose(integrated_gradients(game, gradient, (50,)), expected, atol=1e-4)


@pytest.mark.parametrize("kind", ["tangent", "templates"])
def test_gradients_equal_finite_differences(kind):
    steps = (TangentSpace().fit(X),) if kind == "tangent" else ()
    model = (
        RidgeClassifier().fit(steps[0].transform(X), Y)
        if steps
        else TemplateDecoder().fit(X, Y, 1 * (X[:, 1] > 0))
    )
    pipeline, points = (
        Pipeline((Branch(0, BLOCK, BLOCK, steps),), model),
        np.vstack([X[:1], X.mean(axis=0)]).astype(float),
    )
    expected = [
        np.diff(pipeline.logits(points + step) - pipeline.logits(points - step))[:, 0] / 2e-4
        for step in 1e-4 * np.eye(6)
    ]
    found = gradient_of(pipeline)(points, np.tile([-1.0, 1.0], (2, 1)))
    np.testing.assert_allclose(found, np.transpose(expected), rtol=1e-2, atol=1e-3)
