import numpy as np
import pytest
from scipy.stats import pearsonr
from sklearn import metrics as peer

from mindprint.evaluate import scoring
from mindprint.evaluate.engine import HeldOut
from mindprint.evaluate.metrics import METRICS

RNG = np.random.default_rng(0)


def peers(k):
    average = "binary" if k == 2 else "macro"
    return {
        "accuracy": lambda y, p: peer.accuracy_score(y, p.argmax(1)),
        "balanced_accuracy": lambda y, p: peer.balanced_accuracy_score(y, p.argmax(1)),
        "precision": lambda y, p: peer.precision_score(y, p.argmax(1), average=average),
        "recall": lambda y, p: peer.recall_score(y, p.argmax(1), average=average),
        "specificity": lambda y, p: np.mean(
            [peer.recall_score(y != c, p.argmax(1) != c) for c in range(k == 2, k)]
        ),
        "f1": lambda y, p: peer.f1_score(y, p.argmax(1), average=average),
        "auc": lambda y, p: peer.roc_auc_score(y, p[:, 1] if k == 2 else p, multi_class="ovr"),
        "brier": lambda y, p: sum(peer.brier_score_loss(y == c, p[:, c]) for c in range(k == 2, k)),
    }


NUMBERS = {
    "r": lambda y, p: pearsonr(y, p[:, 0]).statistic,
    "r2": lambda y, p: peer.r2_score(y, p[:, 0]),
    "mae": lambda y, p: peer.mean_absolute_error(y, p[:, 0]),
}


@pytest.mark.parametrize("k", [1, 2, 3])
def test_metrics_equal_scikit_learns_with_ties_weights_and_batches(k):
    truth, counts = RNG.integers(max(k, 5 * (k == 1)), size=(2, 60)), RNG.integers(3, size=(2, 60))
    outputs = RNG.integers(1, 5, size=(2, 60, k)).astype(float)
    outputs /= outputs.sum(axis=2, keepdims=True) if k > 1 else 1
    for name, expected in (NUMBERS if k == 1 else peers(k)).items():
        shuffles = METRICS[name](truth, outputs, np.ones((1, 60)))
        np.testing.assert_allclose(shuffles, list(map(expected, truth, outputs)), err_msg=name)
        drawn = [expected(truth[0].repeat(c), outputs[0].repeat(c, axis=0)) for c in counts]
        np.testing.assert_allclose(
            METRICS[name](truth[:1], outputs[:1], counts * 1.0), drawn, err_msg=name
        )


def left_out_in_turn(y, outputs):
    means = ((y.sum() - y) / (len(y) - 1))[:, None]
    return HeldOut(
        "number",
        np.arange(len(y)),
        np.arange(len(y)),
        y,
        means if outputs is None else outputs,
        means,
    )


def test_predicting_each_folds_mean_is_not_negatively_correlated():
    held = left_out_in_turn(RNG.normal(size=30), None)
    assert pearsonr(held.truth, held.outputs[:, 0]).statistic == pytest.approx(-1)
    assert scoring.point(held, "r") == 0


def test_removing_the_folds_mean_never_lifts_a_score_above_chance():
    y = RNG.normal(size=30)
    assert scoring.point(left_out_in_turn(y, -1e-6 * y[:, None]), "r") == 0


def test_a_flawless_small_sample_is_not_certain():
    truth = np.arange(12) % 2
    held = HeldOut(
        "classes", np.arange(12), np.zeros(12), truth, np.eye(2)[truth], np.full((12, 2), 0.5)
    )
    assert scoring.estimate(held, "accuracy", scoring.resample(held.rows, False, 0)).ci_low < 0.8


def test_recall_is_as_uncertain_as_its_class_is_small():
    truth = 1 * (np.arange(125) < 5)
    held = HeldOut(
        "classes", np.arange(125), np.zeros(125), truth, np.eye(2)[truth], np.full((125, 2), 0.5)
    )
    assert scoring.estimate(
        held, "recall", scoring.resample(held.rows, False, 0)
    ).ci_low == pytest.approx(0.566, abs=0.01)
