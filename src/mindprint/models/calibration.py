"""Class probabilities from least-squares scores, in closed form for many problems at once."""

import numpy as np
from scipy.special import erfcx


def logit_map(held_out: np.ndarray, one_hot: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Slopes (problem, class, class) and offsets (problem, class) from scores to logits.

    Both inputs are (row, problem, class); scores are centred and held out. This is linear
    discriminant analysis of the scores, along the axes in which they follow the classes. Each
    axis's gain stays positive: held-out scores of a useless model lean the wrong way, and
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
    gains = _given_positive(gains, np.sqrt(energy / n))
    centres = gains * (((np.eye(n_classes) - prior[:, None, :]) / root) @ axes)
    # A perfect split of n samples is evidence of odds near n to 1, not of certainty.
    variance = np.maximum(energy - gains**2, gains**2 / (2 * np.log(n + 1)))
    weighted = np.divide(centres, variance, out=np.zeros_like(centres), where=variance > 1e-24)
    slopes = axes / root.swapaxes(1, 2) @ weighted.swapaxes(1, 2)
    return slopes, np.log(prior) - (weighted * centres).sum(axis=2) / 2


def _given_positive(estimate: np.ndarray, error: np.ndarray) -> np.ndarray:
    """What to expect of a quantity that is known to be positive: a truncated normal's mean."""
    z = estimate / np.maximum(error, 1e-300)
    return np.asarray(estimate + error * np.sqrt(2 / np.pi) / erfcx(-z / np.sqrt(2)))
