import numpy as np
import pandas as pd
import pytest
from scipy.stats import pearsonr
from sklearn import metrics as peer
from sklearn.metrics import roc_auc_score

from mindprint.evaluate import scoring
from mindprint.evaluate.held_out import HeldOut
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


def test_the_auc_of_many_resamples_equals_scikit_learns():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=(1, 300))
    outputs = rng.integers(20, size=(1, 300, 2)).astype(float)
    counts = rng.integers(3, size=(100, 300)).astype(float)
    expected = [peer.roc_auc_score(truth[0], outputs[0, :, 1], sample_weight=c) for c in counts[:5]]
    np.testing.assert_allclose(METRICS["auc"](truth, outputs, counts)[:5], expected)


def test_many_shuffled_truths_of_one_set_of_predictions_each_get_their_own_auc():
    truths = RNG.integers(2, size=(1000, 300))
    score = RNG.random(300)
    found = METRICS["auc"](truths, np.column_stack([1 - score, score])[None], np.ones((1, 300)))
    np.testing.assert_allclose(found[::100], [roc_auc_score(y, score) for y in truths[::100]])


def test_a_score_below_chance_is_reported_as_it_is():
    y = RNG.normal(size=30)
    means = ((y.sum() - y) / 29)[:, None]
    held = HeldOut("number", np.arange(30), np.arange(30), y, means)
    assert scoring.point(held, "r") == pytest.approx(-1)


def test_scores_within_site_equal_their_definitions():
    site = np.repeat(["a", "b", "c", "d"], [10, 30, 50, 4]).astype(object)
    truth = np.where(site == "d", 1, RNG.integers(2, size=94))
    score = RNG.random(94).round(1) / 2 + (site == "b") / 2
    outputs = np.column_stack([1 - score, score])
    held = HeldOut("classes", np.arange(94), np.zeros(94), truth, outputs, site=site)
    parts = [(truth[site == name], score[site == name]) for name in "abc"]
    weights = [y.sum() * (1 - y).sum() / len(y) for y, _ in parts]
    expected = np.average([roc_auc_score(*part) for part in parts], weights=weights)
    assert scoring.point(held, "auc_within_site") == pytest.approx(expected)
    table = pd.DataFrame({"y": truth + 5.0 * (site == "b"), "score": score})
    centred = table - table.groupby(site).transform("mean")
    held = HeldOut("number", held.rows, held.fold, table["y"].to_numpy(), score[:, None], site=site)
    assert scoring.point(held, "r_within_site") == pytest.approx(pearsonr(*centred.T.values)[0])


def test_a_flawless_small_sample_is_not_certain():
    truth = np.arange(12) % 2
    held = HeldOut("classes", np.arange(12), np.zeros(12), truth, np.eye(2)[truth])
    assert scoring.estimate(held, "accuracy", scoring.resample(held.rows, False, 0)).ci_low < 0.8


def test_recall_is_as_uncertain_as_its_class_is_small():
    truth = 1 * (np.arange(125) < 5)
    held = HeldOut("classes", np.arange(125), np.zeros(125), truth, np.eye(2)[truth])
    assert scoring.estimate(
        held, "recall", scoring.resample(held.rows, False, 0)
    ).ci_low == pytest.approx(0.566, abs=0.01)


def test_each_of_many_shuffled_truths_gets_its_own_auc():
    rng = np.random.default_rng(0)
    truths = rng.integers(2, size=(300, 100))
    outputs = rng.random((1, 100, 2))
    found = METRICS["auc"](truths, outputs, np.ones((1, 100)))
    assert found.shape == (300,)
    expected = [roc_auc_score(truth, outputs[0, :, 1]) for truth in truths[:5]]
    np.testing.assert_allclose(found[:5], expected)
