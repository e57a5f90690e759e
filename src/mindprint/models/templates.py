"""The default decoder of states: noise-whitened matching of a window against group templates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import logsumexp
from sklearn.base import clone

from mindprint.models.base import ClassifierFromLogits, GapTolerant
from mindprint.models.training_set import TrainingSet
from mindprint.models.window_noise import (
    as_columns,
    as_windows,
    noise_axes,
    temporal_covariance,
    without_gaps,
)

SHRINKAGES = (0.2, 0.5, 0.8)
_TEMPERATURES = np.geomspace(0.01, 3, 18, dtype=np.float32)
# The noise and two settings are known well enough from so many volumes, or matches of windows.
_ENOUGH_VOLUMES = 8000
_ENOUGH_VOLUMES_PER_REGION = 20
_ENOUGH_MATCHES = 100_000
_LEAST_TUNING_WINDOWS = 200
_GOLDEN_RATIO = (5**0.5 - 1) / 2


@dataclass(eq=False)
class _Windows:
    """What folds share: `courses` (sample, time, region), and their means over time."""

    X: np.ndarray
    n_regions: tuple[int, ...] | None

    @cached_property
    def courses(self) -> np.ndarray:
        return as_windows(self.X, self.n_regions)

    @cached_property
    def patterns(self) -> np.ndarray:
        return np.asarray(self.courses.mean(axis=1))


@dataclass(frozen=True, eq=False)
class _Events:
    """The training `rows`, the event `of_row`, and each event's state and number of rows."""

    rows: np.ndarray
    of_row: np.ndarray
    states: np.ndarray
    counts: np.ndarray

    def means(self, values: np.ndarray) -> np.ndarray:
        shares = (1 / self.counts[self.of_row]).astype(values.dtype)
        shape = (len(self.counts), len(values))
        averaging = sparse.csr_array((shares, (self.of_row, self.rows)), shape=shape)
        return np.asarray(averaging @ values.reshape(len(values), -1)).reshape(
            -1, *values.shape[1:]
        )

    def sample(self, count: int) -> "_Events":
        """At most `count` rows, spread evenly without keeping step with any order of events."""
        kept = np.sort(np.argsort(np.arange(len(self.rows)) * _GOLDEN_RATIO % 1)[:count])
        return replace(self, rows=self.rows[kept], of_row=self.of_row[kept])


class TemplateDecoder(ClassifierFromLogits, GapTolerant):
    """Decode a state from a window of centred series, by the nearest template. NaN counts as 0.

    Distances are whitened over regions and, for known events, over time. The whitening's shrinkage
    and the probabilities' temperature are chosen by leaving out training windows, for known events,
    or training events, for new ones.

    Parameters
    ----------
    n_regions : tuple of int, optional
        Each parcellation's size. X has a (time x region) block for each, one after another. By
        default every column is a region.
    known_events : bool
        If True, an event's template is its mean window, pulled toward its state's as far as its
        noise warrants, and a state's probability sums over its events. Otherwise a state's
        template is its mean pattern over time and events, which a new event can be expected to
        share, and regions count by how much their response varies from event to event.

    Attributes
    ----------
    templates_, offsets_, states_ : ndarray
        The templates' logits are `X @ templates_.T + offsets_`, and `states_` their states.

    Examples
    --------
    >>> y = np.arange(40) % 2
    >>> X = np.random.default_rng(0).normal(size=(40, 6)) + 3 * y[:, None]
    >>> TemplateDecoder(n_regions=(3,)).fit(X, y).score(X, y) > 0.9
    True
    """

    templates_: np.ndarray

    def __init__(self, n_regions: tuple[int, ...] | None = None, known_events: bool = True) -> None:
        self.n_regions = n_regions
        self.known_events = known_events

    def fit(self, X: np.ndarray, y: np.ndarray, event: np.ndarray | None = None) -> Self:
        """X is (sample, column). `event` numbers each sample's event; by default, its state."""
        training = replace(self._training_set(X, y, None), event=event)
        return self._fit(_Windows(training.X, self.n_regions), training)

    def fit_together(self, sets: Sequence[TrainingSet]) -> Iterator[Self]:
        windows = _Windows(sets[0].X, self.n_regions)
        for training in sets:
            if training.X is not windows.X:
                windows = _Windows(training.X, self.n_regions)
            yield clone(self)._fit(windows, training)

    def logits(self, X: np.ndarray) -> np.ndarray:
        """(sample, state)."""
        return _by_state(self._matches(without_gaps(self._checked(X))), self.states_)

    def logit_gradients(self, X: np.ndarray, contrast: np.ndarray) -> np.ndarray:
        """The gradient of each sample's logits, summed with its row of `contrast`."""
        matches = self._matches(X)
        shares = np.exp(matches - _by_state(matches, self.states_)[:, self.states_])
        return np.asarray((shares * contrast[:, self.states_]).astype(X.dtype) @ self.templates_)

    def _matches(self, X: np.ndarray) -> np.ndarray:
        return np.asarray(X @ self.templates_.T + self.offsets_)

    def _fit(self, windows: _Windows, training: TrainingSet) -> Self:
        self.n_features_in_ = training.X.shape[1]
        self.classes_, states = np.unique(training.y, return_inverse=True)
        names = states if training.event is None else training.event * len(self.classes_) + states
        _, first, of_row, counts = np.unique(
            names, return_index=True, return_inverse=True, return_counts=True
        )
        events = _Events(training.rows, of_row, states[first], counts)
        fit = self._fit_events if self.known_events else self._fit_states
        templates = fit(windows, events).astype(training.X.dtype)
        self.templates_ = as_columns(templates, self.n_regions)
        return self

    def _fit_events(self, windows: _Windows, events: _Events) -> np.ndarray:
        _, n_volumes, n_regions = windows.courses.shape
        counts = events.counts
        states = events.states
        means = events.means(windows.courses)
        some = events.sample(_enough(n_regions) // n_volumes + 1)
        residuals, is_noise = _noise(windows.courses, means, some)
        values, axes = noise_axes(residuals.reshape(-1, n_regions))
        residuals = _turned(residuals, axes)
        means = _turned(means, axes)
        timing = np.linalg.inv(temporal_covariance(residuals / np.sqrt(values + 1)))
        shares = counts / np.bincount(states, counts)[states]
        members = np.eye(len(self.classes_))[states] * shares[:, None]
        pooled = np.tensordot(members.T.astype(means.dtype), means, axes=1)[states]
        trust = _trust(means - pooled, shares, counts, float((residuals**2).mean()))
        templates = pooled + trust[:, None, None].astype(means.dtype) * (means - pooled)

        count = max(_ENOUGH_MATCHES // len(counts), _LEAST_TUNING_WINDOWS)
        tuning = replace(some, rows=np.arange(len(some.rows))).sample(count)
        own_event = tuning.of_row
        tried = residuals[tuning.rows] + (means[own_event] if is_noise else 0)
        # A training window's share in each template, which is taken out when scoring that window.
        share = (states[own_event, None] == states) * (1 - trust) * (shares / counts)
        share[np.arange(len(own_event)), own_event] += (trust / counts)[own_event]
        share = np.minimum(share, 0.99)
        energies = np.einsum("ntr,ntr->nr", timing @ tried, tried)
        prior = np.log(counts / counts.sum())
        candidates = []
        for shrinkage in SHRINKAGES:
            precision = 1 / ((1 - shrinkage) * values + shrinkage)
            weights = timing @ templates * precision
            sizes = np.einsum("etr,etr->e", weights, templates)
            matches = np.tensordot(tried, weights, axes=((1, 2), (1, 2)))
            distances = ((energies @ precision)[:, None] - 2 * matches + sizes) / (1 - share) ** 2
            loss, temperature = _best_temperature(-distances / 2, prior, states, states[own_event])
            offsets = prior - temperature * sizes / 2
            candidates.append((loss, shrinkage, temperature * weights, offsets))
        _, self.shrinkage_, weights, self.offsets_ = min(candidates, key=lambda c: c[0])
        self.states_ = states
        return _turned(weights, axes.T)

    def _fit_states(self, windows: _Windows, events: _Events) -> np.ndarray:
        _, n_volumes, n_regions = windows.courses.shape
        means = events.means(windows.patterns)
        some = events.sample(_enough(n_regions) // 4)
        residuals, _ = _noise(windows.patterns, means, some)
        # A region that no event moves holds no state, and its share of a template is all noise.
        gains = means.std(axis=0)
        gains = (gains + 1e-12) / (gains.mean() + 1e-12)
        values, axes = noise_axes(residuals * gains)
        axes *= gains[:, None]
        patterns = windows.patterns[some.rows] @ axes
        means = means @ axes
        self.states_ = np.arange(len(self.classes_))
        members = np.eye(len(self.classes_), dtype=means.dtype)[events.states]
        sizes = members.sum(axis=0)
        templates = members.T @ means / sizes[:, None]
        # Each event against its state's template made without it, unless it is that state's only.
        pull = ((sizes > 1) / np.maximum(sizes - 1, 1))[events.states, None]
        without = templates[events.states] + pull * (templates[events.states] - means)
        truth = events.states[some.of_row]
        products = patterns * without[some.of_row] - without[some.of_row] ** 2 / 2
        candidates = []
        for shrinkage in SHRINKAGES:
            precision = 1 / ((1 - shrinkage) * values + shrinkage)
            scores = patterns @ (templates * precision).T - templates**2 @ precision / 2
            scores[np.arange(len(truth)), truth] = products @ precision
            loss, temperature = _best_temperature(scores, np.zeros(1), self.states_, truth)
            candidates.append((loss, shrinkage, temperature * precision))
        _, self.shrinkage_, precision = min(candidates, key=lambda c: c[0])
        self.offsets_ = -(templates**2 @ precision) / 2
        return np.repeat((templates * precision @ axes.T)[:, None], n_volumes, axis=1) / n_volumes


def _enough(n_regions: int) -> int:
    return max(_ENOUGH_VOLUMES, _ENOUGH_VOLUMES_PER_REGION * n_regions)


def _noise(values: np.ndarray, means: np.ndarray, events: _Events) -> tuple[np.ndarray, bool]:
    """The rows less their events' means. Events seen once leave none; then the rows stand in."""
    is_noise = bool((events.counts[events.of_row] > 1).any())
    rows = values[events.rows]
    return rows - means[events.of_row] if is_noise else rows, is_noise


def _turned(courses: np.ndarray, axes: np.ndarray) -> np.ndarray:
    return np.asarray(courses.reshape(-1, len(axes)) @ axes).reshape(courses.shape)


def _trust(
    departures: np.ndarray, shares: np.ndarray, counts: np.ndarray, residual_variance: float
) -> np.ndarray:
    """The share of each event's departure from its state that is signal rather than noise."""
    noise = residual_variance * counts.sum() / max(counts.sum() - len(counts), 1) / counts
    sizes = (departures**2).mean(axis=(1, 2)) / np.maximum(1 - shares, 1e-6)
    signal = max(float((sizes - noise).mean()), 0)
    return np.asarray(signal / (signal + noise + 1e-12))


def _by_state(logits: np.ndarray, states: np.ndarray) -> np.ndarray:
    if len(states) == states.max() + 1:
        return np.asarray(logits[..., np.argsort(states)])
    return np.stack(
        [logsumexp(logits[..., states == k], axis=-1) for k in range(states.max() + 1)], axis=-1
    )


def _best_temperature(
    scores: np.ndarray, prior: np.ndarray, states: np.ndarray, truth: np.ndarray
) -> tuple[float, float]:
    """The least log loss of the true states over temperatures, and that temperature."""
    scores = np.ascontiguousarray((scores - scores.max(axis=1, keepdims=True)).T, np.float32)
    tempered = _TEMPERATURES[:, None, None] * scores + prior[:, None].astype(np.float32)
    odds = np.exp(np.maximum(tempered, -60))
    right = (odds * (states[:, None] == truth)).sum(axis=1) / odds.sum(axis=1)
    losses = -np.log(right).mean(axis=1)
    return float(losses.min()), float(_TEMPERATURES[losses.argmin()])
