"""The default decoder: noise-whitened matching of a window against group templates."""

from typing import Self

import numpy as np
from scipy.special import logsumexp

from mindprint.features.connectivity import matrix_function
from mindprint.models.base import ClassifierFromLogits, GapTolerant

SHRINKAGES = (0.2, 0.5, 0.8)
_TEMPERATURES = np.geomspace(0.01, 3, 18)
_TEMPORAL_SHRINKAGE = 0.1


class TemplateDecoder(ClassifierFromLogits, GapTolerant):
    """Decode a state from a (sample, time x region) window of centred series; NaN counts as 0.

    `n_regions` has each parcellation's size, whose blocks of X follow one another; None makes every
    column a region. With `known_events`, each event's template is its mean window over the training
    people, pulled toward its state's as far as its noise warrants, and a state's probability sums
    over its events. Otherwise the template is the state's mean pattern, averaged over the window
    and over events: what a new event of that state can be expected to share.

    Distances are whitened over regions (and, for known events, over time). The whitening's
    shrinkage and the probabilities' temperature are chosen by leaving out training people, for
    known events, or training events, for new ones. Either way the decoder is linear up to the sum
    over events: template logits are X @ templates_.T + offsets_, of the states `states_`.
    """

    fit_info = ("event",)
    templates_: np.ndarray

    def __init__(self, n_regions: tuple[int, ...] | None = None, known_events: bool = True) -> None:
        self.n_regions = n_regions
        self.known_events = known_events

    def fit(self, X: np.ndarray, y: np.ndarray, event: np.ndarray | None = None) -> Self:
        training = self._training_set(X, y, None)
        X, y = training.X, training.y
        self.classes_, states = np.unique(y, return_inverse=True)
        events = states if event is None else event * len(self.classes_) + states
        _, first, events, counts = np.unique(
            events, return_index=True, return_inverse=True, return_counts=True
        )
        order = self._time_major(X.shape[1])
        windows = np.nan_to_num(X[:, order.ravel()]).reshape(len(X), *order.shape)
        fit = self._fit_events if self.known_events else self._fit_states
        fit(windows, events, states[first], counts)
        self.templates_ = self.templates_[:, np.argsort(order.ravel())]
        return self

    def _time_major(self, width: int) -> np.ndarray:
        """X's column for each (time, region), with the parcellations' regions side by side."""
        sizes = np.array(self.n_regions or [width])
        n_volumes = width // sizes.sum()
        blocks = np.split(np.arange(width), np.cumsum(sizes * n_volumes)[:-1])
        return np.hstack([block.reshape(n_volumes, -1) for block in blocks])

    def logits(self, X: np.ndarray) -> np.ndarray:
        """(sample, state)."""
        X = self._checked(X)
        return _by_state(np.nan_to_num(X) @ self.templates_.T + self.offsets_, self.states_)

    def logit_gradients(self, X: np.ndarray, contrast: np.ndarray) -> np.ndarray:
        """The gradient of each sample's logits, summed with its row of `contrast`."""
        matches = X @ self.templates_.T + self.offsets_
        shares = np.exp(matches - _by_state(matches, self.states_)[:, self.states_])
        return np.asarray((shares * contrast[:, self.states_]) @ self.templates_)

    def _fit_events(
        self, windows: np.ndarray, events: np.ndarray, states: np.ndarray, counts: np.ndarray
    ) -> None:
        n, n_volumes, _ = windows.shape
        means = _means(windows, events, counts)
        residuals = _or_all(windows - means[events], windows)
        values, axes = _noise_axes(residuals.reshape(-1, windows.shape[2]))
        turned, means, residuals = (
            part.reshape(-1, part.shape[2]) @ axes for part in (windows, means, residuals)
        )
        turned, means = turned.reshape(n, -1), means.reshape(len(counts), n_volumes, -1)
        timing = _temporal_precision((residuals / np.sqrt(values + 1)).reshape(n, n_volumes, -1))
        members = np.eye(len(self.classes_))[states] * counts[:, None]
        pooling = (members / members.sum(axis=0)).T[states]
        trust = _trust(means, pooling, counts, residuals)
        mixing = trust[:, None] * np.eye(len(counts)) + (1 - trust[:, None]) * pooling
        templates = np.tensordot(mixing, means, axes=1)
        # A training window's share in each template, which is taken out when scoring that window.
        share = np.minimum((mixing / counts).T[events], 0.99)
        prior = np.log(counts / n)
        candidates = []
        for shrinkage in SHRINKAGES:
            precision = 1 / ((1 - shrinkage) * values + shrinkage)
            weights = (timing @ templates * precision).reshape(len(counts), -1)
            sizes = np.einsum("ef,ef->e", weights, templates.reshape(len(counts), -1))
            shaped = turned.reshape(n, n_volumes, -1)
            own = np.einsum("ntr,ntr->n", timing.astype(turned.dtype) @ shaped * precision, shaped)[
                :, None
            ]
            matches = turned @ weights.T
            distances = (own - 2 * matches + sizes) / (1 - share) ** 2
            loss, temperature = _best_temperature(-distances / 2, prior, states, states[events])
            candidates.append(
                (loss, shrinkage, temperature * weights, prior - temperature * sizes / 2)
            )
        _, self.shrinkage_, weights, self.offsets_ = min(candidates, key=lambda c: c[0])
        self.templates_ = (weights.reshape(-1, len(values)) @ axes.T).reshape(len(counts), -1)
        self.states_ = states

    def _fit_states(
        self, windows: np.ndarray, events: np.ndarray, states: np.ndarray, counts: np.ndarray
    ) -> None:
        patterns = windows.mean(axis=1)
        means = _means(patterns, events, counts)
        values, axes = _noise_axes(_or_all(patterns - means[events], patterns))
        patterns, means = patterns @ axes, means @ axes
        self.states_ = np.arange(len(self.classes_))
        members = np.eye(len(self.classes_))[states]
        sizes = members.sum(axis=0)
        templates = members.T @ means / sizes[:, None]
        # Each event against templates made without it; an event alone in its state stays in.
        pull = members / np.maximum(sizes - 1, 1) * (sizes > 1)
        without = templates + pull[:, :, None] * (templates - means[:, None])
        candidates = []
        for shrinkage in SHRINKAGES:
            precision = 1 / ((1 - shrinkage) * values + shrinkage)
            scores = np.einsum("nr,nkr->nk", patterns * precision, without[events])
            scores -= (without**2 @ precision)[events] / 2
            loss, temperature = _best_temperature(scores, 0.0, self.states_, states[events])
            candidates.append((loss, shrinkage, temperature * precision))
        _, self.shrinkage_, precision = min(candidates, key=lambda c: c[0])
        self.templates_ = (
            np.tile(templates * precision @ axes.T, windows.shape[1]) / windows.shape[1]
        )
        self.offsets_ = -(templates**2 @ precision) / 2


def _means(values: np.ndarray, labels: np.ndarray, counts: np.ndarray) -> np.ndarray:
    averaging = (labels == np.arange(len(counts))[:, None]) / counts[:, None]
    return np.asarray(np.tensordot(averaging.astype(values.dtype), values, axes=1))


def _or_all(residuals: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Events seen once each leave no residuals; then all variation stands in for the noise."""
    return residuals if residuals.any() else values


def _noise_axes(residuals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Principal variances, scaled to a mean of 1, and axes, scaled to match."""
    values, axes = np.linalg.eigh(residuals.T @ residuals / len(residuals))
    level = max(float(values.mean()), 1e-12)
    return np.maximum(values, 0) / level, axes / level**0.5


def _temporal_precision(residuals: np.ndarray) -> np.ndarray:
    covariance = (residuals @ residuals.swapaxes(1, 2)).sum(axis=0)
    covariance /= max(float(np.trace(covariance)) / len(covariance), 1e-12)
    return matrix_function(
        covariance, lambda v: 1 / ((1 - _TEMPORAL_SHRINKAGE) * v + _TEMPORAL_SHRINKAGE)
    )


def _trust(
    means: np.ndarray, pooling: np.ndarray, counts: np.ndarray, residuals: np.ndarray
) -> np.ndarray:
    """The share of each event's departure from its state that is signal rather than noise."""
    departures = ((means - np.tensordot(pooling, means, axes=1)) ** 2).mean(axis=(1, 2))
    noise = (
        float((residuals**2).mean()) * counts.sum() / max(counts.sum() - len(counts), 1) / counts
    )
    signal = max(float((departures / np.maximum(1 - np.diag(pooling), 1e-6) - noise).mean()), 0)
    return np.asarray(signal / (signal + noise + 1e-12))


def _by_state(logits: np.ndarray, states: np.ndarray) -> np.ndarray:
    if len(states) == states.max() + 1:
        return np.asarray(logits[..., np.argsort(states)])
    return np.stack(
        [logsumexp(logits[..., states == k], axis=-1) for k in range(states.max() + 1)], axis=-1
    )


def _best_temperature(
    scores: np.ndarray, prior: np.ndarray | float, states: np.ndarray, truth: np.ndarray
) -> tuple[float, float]:
    """The least log loss of the true states over temperatures, and that temperature."""
    scores = (scores - scores.max(axis=1, keepdims=True)).astype(np.float32)
    tempered = _TEMPERATURES.astype(np.float32)[:, None, None] * scores.T + np.reshape(
        prior, (-1, 1)
    ).astype(np.float32)
    odds = np.exp(np.maximum(tempered, -60))
    right = (odds * (states[:, None] == truth)).sum(axis=1) / odds.sum(axis=1)
    losses = -np.log(right).mean(axis=1)
    return float(losses.min()), float(_TEMPERATURES[losses.argmin()])
