"""Class probabilities from least-squares scores, in closed form for many problems at once."""

import numpy as np
from scipy.special import erfcx

from mindprint.runtime.arrays import small_pieces


def _one_hot(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """(problem, row) -> (row, problem, class)."""
    return np.stack([label == labels for label in classes]).T


def indicators(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The centred (row, problem, column) to regress. Two classes mirror each other: one serves."""
    columns = _one_hot(labels, classes[-1:] if len(classes) == 2 else classes)
    return np.subtract(columns, columns.mean(axis=0), order="C")


def per_class(scores: np.ndarray) -> np.ndarray:
    """From the columns that were regressed to one for each class."""
    return np.concatenate([-scores, scores], axis=-1) if scores.shape[-1] == 1 else scores


def logit_map(
    held_out: np.ndarray, labels: np.ndarray, classes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Slopes (problem, class, class) and offsets (problem, class) from scores to logits.

    `held_out` are the held-out scores of the `indicators` of (problem, row) `labels`.
    """
    maps = []
    for some in small_pieces(len(labels), labels.shape[1] * len(classes)):
        scores = per_class(held_out[:, some]) if len(classes) == 2 else held_out[:, some]
        maps.append(_discriminant(scores, _one_hot(labels[some], classes)))
    slopes, offsets = zip(*maps, strict=True)
    return np.concatenate(slopes), np.concatenate(offsets)


def _discriminant(held_out: np.ndarray, one_hot: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Linear discriminant analysis of the scores, along the axes in which they follow the classes.

    Each axis's gain stays positive: held-out scores of a useless model lean the wrong way, and
    reversing them would turn that artefact into accuracy.
    """
    n, _, n_classes = one_hot.shape
    prior = np.maximum(one_hot.mean(axis=0, dtype=float), 0.1 / n)
    root = np.sqrt(prior)[:, None, :]
    scores = held_out.swapaxes(0, 1) / root
    truth = (one_hot.swapaxes(0, 1) - prior[:, None, :]) / root
    agreement = scores.swapaxes(1, 2) @ truth / n
    # Scores add up to zero, so one direction is empty; pushed below the rest, it can be dropped.
    empty = root.swapaxes(1, 2) @ root * (1 + np.abs(agreement).sum(axis=(1, 2), keepdims=True))
    gains, axes = np.linalg.eigh((agreement + agreement.swapaxes(1, 2)) / 2 - empty)
    gains = gains[:, None, 1:]
    axes = axes[..., 1:]
    energy = ((scores @ axes) ** 2).mean(axis=1, keepdims=True)
    gains = given_positive(gains, np.sqrt(energy / n))
    centres = gains * (((np.eye(n_classes) - prior[:, None, :]) / root) @ axes)
    # A perfect split of n samples is evidence of odds near n to 1, not of certainty.
    variance = np.maximum(energy - gains**2, gains**2 / (2 * np.log(n + 1)))
    weighted = np.divide(centres, variance, out=np.zeros_like(centres), where=variance > 1e-24)
    slopes = axes / root.swapaxes(1, 2) @ weighted.swapaxes(1, 2)
    return slopes, np.log(prior) - (weighted * centres).sum(axis=2) / 2


def given_positive(estimate: np.ndarray, error: np.ndarray) -> np.ndarray:
    """What to expect of a quantity that is known to be positive: a truncated normal's mean."""
    z = estimate / np.maximum(error, 1e-300)
    return np.asarray(estimate + error * np.sqrt(2 / np.pi) / erfcx(-z / np.sqrt(2)))
