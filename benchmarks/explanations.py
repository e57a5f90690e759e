"""SHAP, LIME and integrated gradients of a 300-unit network, against their own libraries."""

from collections.abc import Iterator

import numpy as np
import shap
import torch
from captum.attr import IntegratedGradients
from lime.lime_tabular import LimeTabularExplainer

import mindprint
from benchmarks.harness import DATA, Row, timed
from mindprint.explain.game import Game
from mindprint.explain.gradients import gradient_of, integrated_gradients
from mindprint.explain.lime import lime
from mindprint.explain.shapley import exact_shapley, sampled_shapley
from mindprint.features.layout import Block
from mindprint.pipeline.pipeline import Branch, Pipeline

PEOPLE = 20


def run() -> Iterator[Row]:
    yield _shap(14)
    yield _shap(120)
    yield _lime()
    yield _gradients()
    yield from _in_analyses()


def _trained(width: int) -> tuple[mindprint.MLPClassifier, np.ndarray, Game]:
    X = np.random.default_rng(0).normal(size=(600, width)).astype(np.float32)
    model = mindprint.MLPClassifier(epochs=20, patience=None).fit(
        X, X[:, 0] + X[:, 1] * X[:, 2] - X[:, 3] > 0
    )
    players, contrast = np.arange(width), np.tile([-1.0, 1.0], (PEOPLE, 1))
    return model, X, Game(model.logits, X[:PEOPLE], X.mean(axis=0), contrast, players, players)


def _streams(seed: int = 0) -> list[np.random.Generator]:
    return [np.random.default_rng([seed, person]) for person in range(PEOPLE)]


def _error(values: np.ndarray, truth: np.ndarray) -> float:
    return float(np.linalg.norm(values - truth) / np.linalg.norm(truth))


def _shap(width: int) -> Row:
    """The peer runs at its default budget, and mindprint with the fewest orders that match its
    error."""
    model, _, game = _trained(width)
    truth = exact_shapley(game) if width < 20 else sampled_shapley(game, 300, _streams(1))[0]
    peer = shap.KernelExplainer(lambda rows: np.diff(model.logits(rows))[:, 0], game.baseline[None])
    peer_s, theirs = timed(lambda: peer.shap_values(game.X, l1_reg=0, silent=True))
    pairs = 2
    while _error(sampled_shapley(game, pairs, _streams())[0], truth) > _error(theirs, truth):
        pairs = int(np.ceil(1.3 * pairs))
    ours_s, (ours, _) = timed(lambda: sampled_shapley(game, pairs, _streams()), 2)
    against = "exact values" if width < 20 else "600 orders"
    agreement = (
        f"error {_error(ours, truth):.1%} and {_error(theirs, truth):.1%}, against {against}"
    )
    return Row(
        f"SHAP, {PEOPLE} people x {width} features",
        ours_s,
        "shap KernelExplainer",
        peer_s,
        agreement,
    )


def _lime() -> Row:
    model, X, game = _trained(120)
    peer = LimeTabularExplainer(X, random_state=0)
    peer_s, theirs = timed(
        lambda: [
            peer.explain_instance(row, model.predict_proba, num_features=120) for row in game.X
        ]
    )
    ours_s, (ours, _) = timed(lambda: lime(game, 5000, _streams()), 2)
    sizes = np.mean(
        [[abs(weight) for _, weight in sorted(one.as_map()[1])] for one in theirs], axis=0
    )
    shared = set(np.argsort(-sizes)[:4]) & set(np.argsort(-np.abs(ours).mean(axis=0))[:4])
    return Row(
        f"LIME, {PEOPLE} people x 120 features, 5,000 draws",
        ours_s,
        "lime",
        peer_s,
        f"{len(shared)} of the top 4 features shared",
    )


def _gradients() -> Row:
    model, X, game = _trained(120)
    game = Game(
        model.logits, X, game.baseline, np.tile([-1.0, 1.0], (len(X), 1)), game.first, game.second
    )
    block = Block("fc", "", 16)
    gradient = gradient_of(Pipeline((Branch(0, block, block),), model))
    ours_s, ours = timed(lambda: integrated_gradients(game, gradient, (50,)), 3)
    peer = IntegratedGradients(lambda rows: model.torch_logits(rows).diff()[:, 0])
    peer_s, theirs = timed(
        lambda: peer.attribute(torch.tensor(X), torch.tensor(game.baseline[None]), n_steps=50), 3
    )
    return Row(
        "Integrated gradients, 600 people, 50 steps",
        ours_s,
        "captum",
        peer_s,
        f"within {_error(ours, theirs.numpy()):.0e}",
    )


def _in_analyses() -> Iterator[Row]:
    cohort = mindprint.load(DATA / "abide" / "cc200", DATA / "abide" / "participants.tsv")
    (with_s, _), (without_s, _) = (
        timed(
            lambda e=e: mindprint.predict(
                cohort, target="diagnosis", site="site", hold_out="fold", explain=e
            )
        )
        for e in ((), "none")
    )
    yield Row("What the default explanation adds to the CC200 model", with_s - without_s)
    cohort, events = mindprint.load(DATA / "pixar" / "aal116"), DATA / "pixar" / "events.tsv"
    settings = {
        "tr": 2,
        "regions": "tom-pain-12",
        "model": "stgcnn",
        "new_events": False,
        "relabellings": 0,
        "explain": "shap",
    }
    seconds, result = timed(lambda: mindprint.decode(cohort, events, **settings))
    check = result.explanation_checks.iloc[0]
    agreement = f"largest standard error {check['sampling_error']:.1%} of the largest importance"
    yield Row(
        f"The graph model, fitted and explained by SHAP on {check['explained']:,} windows",
        seconds,
        agreement=agreement,
    )
