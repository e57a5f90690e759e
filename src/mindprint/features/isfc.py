"""Inter-subject correlation, and its form between regions (ISFC; Simony et al. 2016)."""

from typing import Literal, Self

import numpy as np
from sklearn.base import BaseEstimator

from mindprint.errors import InputError
from mindprint.features.layout import edge_ends, to_edges
from mindprint.runtime.arrays import pieces

MIN_CONTRIBUTORS = 2
_CACHED_CELLS = 32


def cross_correlation(own: np.ndarray, reference: np.ndarray, centre: bool = True) -> np.ndarray:
    """Symmetrised correlations, diagonal included, between two (..., time, region) arrays.

    Only volumes present in both count. A region missing from one side takes the other
    direction's value alone, and is NaN where neither direction exists.
    """
    own, reference, gappy = _unit_pair(own, reference, centre)
    products = own.swapaxes(-1, -2) @ reference
    size = products.shape[-1]
    first, second = edge_ends(size, True)
    flat = products.reshape(*products.shape[:-2], -1)
    one = np.take(flat, first * size + second, axis=-1)
    other = np.take(flat, second * size + first, axis=-1)
    if gappy:
        one, other = np.where(np.isnan(one), other, one), np.where(np.isnan(other), one, other)
    one += other
    one *= 0.5
    return np.asarray(one)


def _unit_pair(
    own: np.ndarray, reference: np.ndarray, centre: bool
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Both at unit length over the volumes that they share, and whether either has gaps."""
    own, reference = np.broadcast_arrays(own, reference)
    gappy = bool(np.isnan(own.sum() + reference.sum()))
    shared = ~(np.isnan(own).all(axis=-1) | np.isnan(reference).all(axis=-1)) if gappy else None
    return _unit(own, shared, centre), _unit(reference, shared, centre), gappy


def _unit(series: np.ndarray, shared: np.ndarray | None, centre: bool) -> np.ndarray:
    """Columns of unit length over the shared volumes; an empty column becomes NaN."""
    with np.errstate(invalid="ignore", divide="ignore"):
        if shared is None:
            series = series - series.mean(axis=-2, keepdims=True) if centre else series
        else:
            seen = shared[..., None] & ~np.isnan(series)
            series = np.where(seen, series, 0)
            if centre:
                counts = np.maximum(seen.sum(axis=-2, keepdims=True), 1).astype(series.dtype)
                series = np.where(seen, series - series.sum(axis=-2, keepdims=True) / counts, 0)
        return np.asarray(
            series / np.sqrt(np.einsum("...tr,...tr->...r", series, series))[..., None, :]
        )


class ISFC(BaseEstimator):
    """Correlate each sample's regions with the mean series of the training people.

    X is (sample, time x region), and may hold NaN. The output is the upper triangle, diagonal
    included, of each symmetrised matrix. `fit_transform` leaves a sample's own group (its person
    or family) out of its reference.

    Parameters
    ----------
    n_regions : int
    n_events : int
        Above one, samples are windows, and the keyword `event` numbers them from 0.
    reference : {"time-locked", "blind"}
        "blind" compares a window with every event's reference, without re-centring it, and gives
        (sample, event x edge); an event absent from training gives zeros. "time-locked" compares
        it with its own event's reference only. With several events that prints the event on the
        features: it is kept to show that leak.

    Attributes
    ----------
    sums_, counts_ : ndarray of shape (event, time, region)
        The training series' sum, and how many samples went into it.
    least_contributors_ : int
        A volume of the reference that rests on fewer samples is not used.

    Examples
    --------
    >>> import numpy as np
    >>> from mindprint import ISFC
    >>> rng = np.random.default_rng(0)
    >>> series = rng.normal(size=(10, 200, 2))
    >>> series[:, :, 0] += 3 * rng.normal(size=200)  # Everyone's first region follows the film.
    >>> edges = ISFC(n_regions=2).fit_transform(series.reshape(10, -1))
    >>> (edges.mean(axis=0) > 0.5).tolist()
    [True, False, False]
    """

    fit_info = ("groups", "event", "unshifted")
    transform_info = ("event",)

    def __init__(
        self,
        n_regions: int,
        n_events: int = 1,
        reference: Literal["blind", "time-locked"] = "time-locked",
    ) -> None:
        self.n_regions = n_regions
        self.n_events = n_events
        self.reference = reference

    def fit(self, X: np.ndarray, y: object = None) -> Self:
        _require_contributors(len(X))
        self._learn(self._series(X), np.zeros(len(X), dtype=int))
        return self

    def fit_transform(
        self,
        X: np.ndarray,
        y: object = None,
        *,
        groups: np.ndarray | None = None,
        event: np.ndarray | None = None,
        unshifted: np.ndarray | None = None,
    ) -> np.ndarray:
        """References are made of `unshifted`, where that is given, in place of X."""
        own = self._series(X)
        groups = np.arange(len(X)) if groups is None else np.unique(groups, return_inverse=True)[1]
        event = np.zeros(len(X), dtype=int) if event is None else event
        _require_contributors(groups.max())
        values, seen = self._learn(own if unshifted is None else self._series(unshifted), event)
        slots = groups * self.n_events + event
        n_slots = (groups.max() + 1) * self.n_events
        shape = (-1, self.n_events, *own.shape[1:])
        left_out = (_sum_by(part, slots, n_slots).reshape(shape) for part in (values, seen))
        return self._correlate(own, event, groups, *left_out)

    def transform(self, X: np.ndarray, *, event: np.ndarray | None = None) -> np.ndarray:
        """For samples of people who were not trained on."""
        nobody = np.zeros(len(X), dtype=int)
        nothing = np.zeros((1, self.n_events, 1, 1), dtype=self.sums_.dtype)
        return self._correlate(
            self._series(X), nobody if event is None else event, nobody, nothing, nothing
        )

    def _series(self, X: np.ndarray) -> np.ndarray:
        return np.asarray(X).reshape(len(X), -1, self.n_regions)

    def _learn(self, series: np.ndarray, event: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        missing = np.isnan(series)
        values = np.where(missing, 0, series) if missing.any() else series
        seen = (~missing).astype(series.dtype)
        self.least_contributors_ = MIN_CONTRIBUTORS
        self.counts_ = _sum_by(seen, event, self.n_events)
        # Too few people make no reference, and their sum would be one person's series.
        is_shared = self.counts_ >= self.least_contributors_
        self.sums_ = np.where(is_shared, _sum_by(values, event, self.n_events), 0)
        return values, seen

    def _correlate(
        self,
        own: np.ndarray,
        event: np.ndarray,
        groups: np.ndarray,
        sums: np.ndarray,
        counts: np.ndarray,
    ) -> np.ndarray:
        """`sums` and `counts`, (group, event, time, region), are what each group must not see."""
        blind = self.reference == "blind"
        channels = self.n_events if blind else 1
        output = np.empty((len(own), channels, self._n_outputs()), dtype=own.dtype)
        cells = _CACHED_CELLS * channels * self.n_regions * (self.n_regions + own.shape[1])
        for rows in pieces(len(own), cells):
            events = np.arange(self.n_events)[None] if blind else event[rows, None]
            others = self.counts_[events] - counts[groups[rows, None], events]
            reference = self.sums_[events] - sums[groups[rows, None], events]
            others[others < self.least_contributors_] = np.nan
            reference /= others
            output[rows] = self._pair(own[rows, None], reference, centre=not blind)
        if blind:
            output[:, ~self.counts_.any(axis=(1, 2))] = 0
        return output.reshape(len(own), -1)

    def _n_outputs(self) -> int:
        return len(edge_ends(self.n_regions, True)[0])

    def _pair(self, own: np.ndarray, reference: np.ndarray, centre: bool) -> np.ndarray:
        return cross_correlation(own, reference, centre)


class ISC(ISFC):
    """Correlate each region with its own mean series in the training people: ISFC's diagonal.

    X is (sample, time x region), and may hold NaN. The output is (sample, region).
    `fit_transform` leaves a sample's own group out of its reference, so its values depend on each
    other, and a t-test of their mean is too liberal. For a named reference group, `fit` on that
    group and `transform` the others.

    Parameters
    ----------
    n_regions : int
    n_events : int
    reference : {"time-locked", "blind"}
        As for `ISFC`.

    Examples
    --------
    >>> import numpy as np
    >>> from mindprint import ISC
    >>> rng = np.random.default_rng(0)
    >>> series = rng.normal(size=(10, 200, 2))
    >>> series[:, :, 0] += 3 * rng.normal(size=200)  # Everyone's first region follows the film.
    >>> adults, children = np.split(series.reshape(10, -1), 2)
    >>> (ISC(n_regions=2).fit(adults).transform(children).mean(axis=0) > 0.5).tolist()
    [True, False]
    """

    def _n_outputs(self) -> int:
        return self.n_regions

    def _pair(self, own: np.ndarray, reference: np.ndarray, centre: bool) -> np.ndarray:
        own, reference, _ = _unit_pair(own, reference, centre)
        return np.asarray(np.einsum("...tr,...tr->...r", own, reference))


def against(
    correlator: ISFC, X: np.ndarray, groups: np.ndarray, reference: np.ndarray | None
) -> np.ndarray:
    """Against the `reference` people or, with none, against the other groups of X."""
    if reference is None:
        return correlator.fit_transform(X, groups=groups)
    return correlator.fit(reference).transform(X)


def isc_by_region_and_network(
    X: np.ndarray, networks: np.ndarray, groups: np.ndarray, reference: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The ISC of each region, then that of each network's mean series; and the networks' names."""
    names, codes = np.unique(networks, return_inverse=True)
    members = np.eye(len(names), dtype=X.dtype)[codes]

    def with_networks(flat: np.ndarray) -> np.ndarray:
        series = flat.reshape(len(flat), -1, len(networks))
        counts = ~np.isnan(series) @ members
        means = np.nan_to_num(series) @ members / np.where(counts > 0, counts, np.nan)
        return np.concatenate([series, means], axis=2).reshape(len(flat), -1)

    fixed = None if reference is None else with_networks(reference)
    return against(ISC(len(networks) + len(names)), with_networks(X), groups, fixed), names


def _require_contributors(count: int) -> None:
    if count < MIN_CONTRIBUTORS:
        raise InputError(
            f"ISFC needs {MIN_CONTRIBUTORS} or more other people as a reference; found {count}."
        )


def _sum_by(values: np.ndarray, labels: np.ndarray, n_labels: int) -> np.ndarray:
    if np.array_equal(labels, np.arange(n_labels)):
        return values
    from scipy.sparse import csr_array

    ones = np.ones(len(labels), dtype=values.dtype)
    members = csr_array((ones, (labels, np.arange(len(labels)))), shape=(n_labels, len(labels)))
    return np.asarray(members @ values.reshape(len(values), -1)).reshape(
        n_labels, *values.shape[1:]
    )


def mean_pairwise(series: np.ndarray) -> np.ndarray:
    """Each person's mean ISFC with every other single person: (person, time, region) -> edges.

    Unlike leave-one-out values, these are a U-statistic's terms, whose joint error is known.
    """
    units = _unit(series, ~np.isnan(series).all(axis=-1), centre=True)
    present = ~np.isnan(units).all(axis=1, keepdims=True)
    units = np.nan_to_num(units)
    others = (units.sum(axis=0) - units) / np.maximum(present.sum(axis=0) - present, 1).astype(
        units.dtype
    )
    products = np.where(present.swapaxes(1, 2) & present, units.swapaxes(1, 2) @ others, np.nan)
    return to_edges(products + products.swapaxes(1, 2), diagonal=True) / 2
