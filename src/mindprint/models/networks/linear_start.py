"""The best linear autoencoder, from which the convolutional ones start.

A linear variational autoencoder's optimum is probabilistic principal component analysis (Tipping
and Bishop 1999). From random weights, a network needs far more people and steps than a cohort
gives to find even that. Arrays here are centred (row, feature), and the decoder's noise has a
variance of one half, at which the negative log likelihood is the summed squared error.
"""

from dataclasses import dataclass, replace
from math import ceil
from typing import Self

import numpy as np
from scipy.linalg import orth
from sklearn.utils.extmath import randomized_svd

NOISE_VARIANCE = 0.5
MOST_ROWS = 2000  # that a start is worked out from
_LEAST_NOISE = 0.02  # of the first singular value, for data that have no noise
_ALTERNATIONS = 3


def principal_axes(X: np.ndarray, count: int) -> np.ndarray:
    """(feature, count) leading axes. Any beyond the number of rows or features are zero."""
    # The seed only sets how closely the weakest axes are found.
    axes = randomized_svd(X, min(count, *X.shape), n_iter=3, random_state=0)[2].T
    return np.pad(axes, ((0, 0), (0, count - axes.shape[1])))


def noise_gain(X: np.ndarray) -> float:
    """The factor that makes the decoder's noise as large as any axis of mere noise in X.

    A latent is then in use only where there is more than noise to hold. The threshold is Gavish and
    Donoho's (2014), from the median singular value.
    """
    X = X[:: ceil(len(X) / MOST_ROWS), X.any(axis=0)]
    if not X.size:
        return 1.0
    values = np.linalg.svd(X, compute_uv=False)
    aspect = min(X.shape) / max(X.shape)
    threshold = np.polyval([0.56, -0.95, 1.82, 1.43], aspect) * np.median(values)
    return float(np.sqrt(NOISE_VARIANCE * len(X)) / max(threshold, _LEAST_NOISE * values[0]))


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
        return cls.along(principal_axes(X, count), X, noise)

    @classmethod
    def along(cls, axes: np.ndarray, X: np.ndarray, noise: float) -> Self:
        # An axis that varies less than the noise would be switched off for good, so none starts so.
        return cls(axes, np.maximum(np.square(X @ axes).mean(axis=0), 1.01 * noise), noise)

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
        axes = _specific_axes(unshared[is_target], shared.axes, specific_noise)
        specific = _Components.along(axes, unshared[is_target], specific_noise).space(unshared)
        specific = replace(specific, loadings=shared.stretch(specific.loadings, +1))
        unspecific = X - specific.means @ specific.loadings
        shared = _Components.of(np.where(is_target[:, None], unspecific, X), latents, noise)
    return shared.space(unspecific), specific


def _specific_axes(X: np.ndarray, shared_axes: np.ndarray, noise: float) -> np.ndarray:
    """Those that vary more than the noise, and then spare ones that repeat no shared axis."""
    count = shared_axes.shape[1]
    axes = principal_axes(X, count)
    used = axes[:, np.square(X @ axes).mean(axis=0) > noise]
    taken = orth(np.hstack([shared_axes, used]))
    spare = principal_axes(X - X @ taken @ taken.T, count)
    return np.hstack([used, spare])[:, :count]


def least_squares(X: np.ndarray, targets: np.ndarray, shrinkage: float) -> np.ndarray:
    """(feature, target) weights. The penalty is `shrinkage` times a typical eigenvalue."""
    X = X.astype(np.float64)
    penalty = shrinkage * np.square(X).sum() / max(X.shape) or 1.0
    if len(X) < X.shape[1]:
        return np.asarray(X.T @ np.linalg.solve(X @ X.T + penalty * np.eye(len(X)), targets))
    return np.linalg.solve(X.T @ X + penalty * np.eye(X.shape[1]), X.T @ targets)
