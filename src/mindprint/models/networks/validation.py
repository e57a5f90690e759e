"""Choosing the epoch and the confidence of a network on people whom it has not been trained on.

A network goes on learning to rank people well after it has become too sure of itself, so its raw
loss would stop it early. Each epoch is therefore judged by the loss that is left once its outputs
have been rescaled, and the best epoch's rescaling becomes part of the output layer.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

_LEAST_GROUPS = 6
_SMALL_ROWS = 400
_LARGE_ROWS = 1000
# A useless network's outputs are damped but never reversed, and a timid one's are at most doubled.
_SLOPES = (0.02, 2.0)


@dataclass(frozen=True, eq=False)
class Share:
    """The rows that one model is trained on, and those on which it is validated."""

    trained: np.ndarray
    held_out: np.ndarray


@dataclass(frozen=True, eq=False)
class Calibration:
    """The mean held-out `loss` of `slope * outputs + offset`."""

    loss: float
    slope: float = 1.0
    offset: np.ndarray | float = 0.0


def whole_share(n_rows: int) -> Share:
    return Share(np.arange(n_rows), np.arange(0))


def inner_shares(y: np.ndarray, groups: np.ndarray, stream: np.random.Generator) -> list[Share]:
    """The share of the model to keep, and then those of its scouts.

    A large cohort can spare an eighth of its groups. In a smaller one the model learns from
    everyone, while scouts, which each hold out other groups, show when to stop. Groups are dealt
    in the order of their mean target, which stratifies any kind of target.
    """
    _, group = np.unique(groups, return_inverse=True)
    means = np.bincount(group, y) / np.bincount(group)
    if len(means) < _LEAST_GROUPS:
        return [whole_share(len(y))]
    rank = np.argsort(np.lexsort((stream.random(len(means)), means)))

    def holding_out(part: int, n_parts: int) -> Share:
        # Counting from the middle keeps a lone part clear of the lowest and highest targets.
        held_out = rank[group] % n_parts == (n_parts // 2 + part) % n_parts
        return Share(np.flatnonzero(~held_out), np.flatnonzero(held_out))

    if len(y) >= _LARGE_ROWS:
        return [holding_out(0, n_parts=8)]
    if len(y) >= _SMALL_ROWS:
        return [whole_share(len(y)), *(holding_out(part, n_parts=5) for part in range(2))]
    return [whole_share(len(y)), *(holding_out(part, n_parts=3) for part in range(3))]


def calibrate_classes(logits: np.ndarray, y: np.ndarray) -> Calibration:
    """By the cross-entropy of (row, class) logits, which are scaled about the classes' shares."""
    counts = np.bincount(y, minlength=logits.shape[1]) + 0.5
    prior = np.log(counts / counts.sum())

    def loss(slope: float) -> float:
        logs = log_softmax(prior + slope * (logits - prior), axis=1)
        return float(-logs[np.arange(len(y)), y].mean())

    best = minimize_scalar(loss, bounds=_SLOPES, options={"xatol": 1e-3})
    return Calibration(float(best.fun), float(best.x), (1 - best.x) * prior)


def calibrate_numbers(outputs: np.ndarray, y: np.ndarray) -> Calibration:
    """By the squared error of (row, 1) predictions of a centred target."""
    predicted = outputs[:, 0]
    slope = float(np.clip(predicted @ y / (predicted @ predicted or 1.0), *_SLOPES))
    return Calibration(float(np.mean((slope * predicted - y) ** 2)), slope)
