"""The best linear autoencoder, from which the convolutional ones start.

A linear variational autoencoder's optimum is probabilistic principal component analysis (Tipping
and Bishop 1999). From random weights, a network needs far more people and steps than a cohort
gives to find even that. Arrays here are centred (row, feature), and the decoder's noise has a
variance of one half, at which the negative log likelihood is the summed squared error.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from sklearn.utils.extmath import randomized_svd

NOISE_VARIANCE = 0.5
# Where the latents could hold everything, the noise is still this share of a feature's variance.
_LEAST_NOISE = 0.02
_ALTERNATIONS = 3


def principal_axes(X: np.ndarray, count: int) -> np.ndarray:
    """(feature, count) leading axes. Any beyond the number of rows or features are zero."""
    # The seed only sets how closely the weakest axes are found.
    axes = randomized_svd(X, min(count, *X.shape), n_iter=3, random_state=0)[2].T
    return np.pad(axes, ((0, 0), (0, count - axes.shape[1])))


def noise_gain(X: np.ndarray, latents: int) -> float:
    """The factor that brings what `latents` components leave of X to the decoder's noise."""
    total = float(np.square(X).sum(dtype=np.float64))
    held = float(np.square(X @ principal_axes(X, latents)).sum(dtype=np.float64))
    n_varying = max(1, np.count_nonzero(X.any(axis=0)))
    noise = max((total - held) / max(1, n_varying - latents), _LEAST_NOISE * total / n_varying)
    return float(np.sqrt(NOISE_VARIANCE * len(X) / noise)) if noise else 1.0


@dataclass(frozen=True, eq=False)
class LinearSpace:
    """One latent space: the rows' posterior `means` and `log_variance`, and their `loadings`."""

    means: np.ndarray  # (row, latent)
    log_variance: np.ndarray  # (latent,)
    loadings: np.ndarray  # (latent, feature)


@dataclass(frozen=True, eq=False)
class _Components:
    """Rows as a `variance` along each of some `axes`, and `noise` in every other direction."""

    axes: np.ndarray
    variance: np.ndarray
    noise: float

    @classmethod
    def of(cls, X: np.ndarray, count: int, noise: float) -> Self:
        axes = principal_axes(X, count)
        # An axis that varies less than the noise would be switched off for good, so none starts so.
        return cls(axes, np.maximum(np.square(X @ axes).mean(axis=0), 1.03 * noise), noise)

    def space(self, X: np.ndarray) -> LinearSpace:
        signal = np.sqrt(self.variance - self.noise)
        means = X @ self.axes * (signal / self.variance)
        return LinearSpace(means, np.log(self.noise / self.variance), (self.axes * signal).T)

    def stretch(self, X: np.ndarray, power: float) -> np.ndarray:
        """At a power of -1, the axes are left varying as much as the noise; +1 undoes that."""
        factors = (self.variance / self.noise) ** (power / 2)
        return np.asarray(X + (X @ self.axes * (factors - 1)) @ self.axes.T)


def plain_space(X: np.ndarray, latents: int, noise: float) -> LinearSpace:
    return _Components.of(X, latents, noise).space(X)


def contrastive_spaces(
    X: np.ndarray, is_target: np.ndarray, latents: int, noise: float
) -> tuple[LinearSpace, LinearSpace]:
    """The shared and the specific space, each fitted in turn to what the other leaves.

    The shared space starts as the background's own.
    """
    shared = _Components.of(X[~is_target], latents, noise)
    # Everyone pays the specific latents' divergence, but only the target group gains from them.
    specific_noise = noise / float(is_target.mean())
    for _ in range(_ALTERNATIONS):
        unshared = shared.stretch(X, -1)
        specific = _Components.of(unshared[is_target], latents, specific_noise).space(unshared)
        specific = replace(specific, loadings=shared.stretch(specific.loadings, +1))
        unspecific = X - specific.means @ specific.loadings
        shared = _Components.of(np.where(is_target[:, None], unspecific, X), latents, noise)
    return shared.space(unspecific), specific


def least_squares(X: np.ndarray, targets: np.ndarray, shrinkage: float) -> np.ndarray:
    """(feature, target) weights. The penalty is `shrinkage` times a typical eigenvalue."""
    X = X.astype(np.float64)
    penalty = shrinkage * np.square(X).sum() / max(X.shape) or 1.0
    if len(X) < X.shape[1]:
        return np.asarray(X.T @ np.linalg.solve(X @ X.T + penalty * np.eye(len(X)), targets))
    return np.linalg.solve(X.T @ X + penalty * np.eye(X.shape[1]), X.T @ targets)
