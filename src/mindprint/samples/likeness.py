"""How far two scans' likeness stands out from what each has in common with other people's."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import cholesky, solve_triangular
from scipy.special import ndtri

from mindprint.features.scaling import centred_on, column_means
from mindprint.runtime.arrays import pieces
from mindprint.runtime.randomness import Stream, generator

# A scan that is like more than this many others shows a site or a group, not a person.
MOST_SCANS = 12
# Fewer scans give nothing to stand out from, and on fewer columns strangers agree by chance.
LEAST_SCANS = 6
LEAST_COLUMNS = 28

# The whitening's penalty, as a share of the mean eigenvalue.
_SHRINKAGE = 0.5
# A larger cohort is compared on this many edges, and screened for neighbours on fewer.
WIDEST = 4096
_SCREENING_EDGES = 1024
_SHORTLIST = 48
_BACKGROUND_SCANS = 1024
_SMALL_SITE = range(3, 3 * MOST_SCANS)
_LEAST_Z = 1.5


@dataclass(frozen=True, eq=False)
class Pairs:
    """Pairs of rows, the most alike first. `z` is about standard normal between strangers."""

    first: np.ndarray
    second: np.ndarray
    z: np.ndarray
    cosine: np.ndarray

    def take(self, kept: np.ndarray) -> "Pairs":
        return Pairs(self.first[kept], self.second[kept], self.z[kept], self.cosine[kept])


class Likeness:
    """The cosines between the rows of `X` (scan, edge), once what many rows share is damped.

    Each cosine becomes a robust z among its row's, and a pair has the lesser of its two. Time
    grows with the square of the rows, and memory with their number.
    """

    def __init__(self, X: np.ndarray, sites: np.ndarray | None = None) -> None:
        self._points = _whitened(_deviations(X))
        n = len(X)
        # The spread of the cosines between rows of pure noise.
        self._least_spread = _SHRINKAGE / (1 + _SHRINKAGE) / np.sqrt(X.shape[1])
        self._site = np.full(n, -1) if sites is None else pd.factorize(sites)[0]
        self._site_level = self._site_levels()
        # Until a row is surveyed, it sets no limit on a pair's z.
        self._centre = np.full(n, -np.inf)
        self._spread = np.ones(n)

    def close_pairs(self, rows: np.ndarray, others: np.ndarray) -> Pairs:
        """The pairs of `rows` and their nearest `others`, who are all or none of them."""
        neighbours = self._survey(rows, others)
        first = np.repeat(rows, neighbours.shape[1])
        second = neighbours.ravel()
        cosine = self._cosines(rows, neighbours).ravel()
        is_close = self._one_sided_z(first, second, cosine) > _LEAST_Z
        unsurveyed = np.setdiff1d(second[is_close], rows)
        if len(unsurveyed) and len(rows) >= MOST_SCANS:
            self._survey(unsurveyed, rows)
        ends = np.sort(np.column_stack([first, second])[is_close], axis=1)
        ends, unique = np.unique(ends, axis=0, return_index=True)
        cosine = cosine[is_close][unique]
        pairs = Pairs(ends[:, 0], ends[:, 1], self._z(ends[:, 0], ends[:, 1], cosine), cosine)
        return pairs.take(np.argsort(-pairs.z, kind="stable"))

    def mean_z(self, these: list[int], those: list[int]) -> float:
        """Between two sets of the rows that `close_pairs` was given."""
        cosines = self._points[these] @ self._points[those].T
        return float(self._z(np.array(these)[:, None], np.array(those)[None], cosines).mean())

    def _z(self, first: np.ndarray, second: np.ndarray, cosine: np.ndarray) -> np.ndarray:
        return np.minimum(
            self._one_sided_z(first, second, cosine), self._one_sided_z(second, first, cosine)
        )

    def _one_sided_z(self, rows: np.ndarray, others: np.ndarray, cosine: np.ndarray) -> np.ndarray:
        excess = self._scores(rows, others, cosine) - self._centre[rows]
        return np.asarray(excess / self._spread[rows])

    def _scores(self, rows: np.ndarray, others: np.ndarray, cosine: np.ndarray) -> np.ndarray:
        shared = np.where(self._site[rows] == self._site[others], self._site_level[rows], 0)
        return np.asarray(_normalised(cosine) - shared)

    def _cosines(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """(row, its others)."""
        points = self._points
        found = [points[own] @ points[row] for row, own in zip(rows, others, strict=True)]
        return np.reshape(found, others.shape)

    def _survey(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Set these rows' centres and spreads among `others`, and return their nearest."""
        points = self._points
        screen = points if len(points) <= WIDEST else points[:, :_SCREENING_EDGES]
        screened = screen[others].T
        background = others[:: -(-len(others) // _BACKGROUND_SCANS)]
        background_points = points[background].T
        listed = min(_SHORTLIST, len(others))
        rank = min(MOST_SCANS - 1, len(others) // 3)
        # Where the neighbour of that rank would lie, if all were strangers.
        expected = max(-ndtri((rank + 0.6) / len(others)), 0.5)
        neighbours = np.empty((len(rows), rank), dtype=int)
        for piece in pieces(len(rows), len(others) // 4 + _BACKGROUND_SCANS):
            own = rows[piece, None]
            rough = screen[rows[piece]] @ screened
            shortlist = np.array([others[np.argpartition(row, -listed)[-listed:]] for row in rough])
            near = self._scores(own, shortlist, self._cosines(rows[piece], shortlist))
            near[shortlist == own] = -np.inf
            order = np.argsort(-near, axis=1)
            neighbours[piece] = np.take_along_axis(shortlist, order[:, :rank], axis=1)
            usual = self._scores(own, background[None], points[rows[piece]] @ background_points)
            centre = np.median(usual, axis=1)
            bulk = 1.4826 * np.median(np.abs(usual - centre[:, None]), axis=1)
            tail = (near[np.arange(len(own)), order[:, rank]] - centre) / expected
            self._centre[rows[piece]] = centre
            self._spread[rows[piece]] = np.maximum(bulk, tail)
        # One row's spread is a noisy estimate, and a low one would invent a match.
        least = max(np.median(self._spread[rows]), self._least_spread)
        self._spread[rows] = np.maximum(self._spread[rows], least)
        return neighbours

    def _site_levels(self) -> np.ndarray:
        """For each row, how alike its site's scans are, if the site could pass for a person."""
        levels = np.zeros(len(self._site))
        for site, members in pd.Series(self._site).groupby(self._site).indices.items():
            if site != -1 and len(members) in _SMALL_SITE:
                cosines = self._points[members] @ self._points[members].T
                between = cosines[np.triu_indices(len(members), 1)]
                levels[members] = max(float(np.median(_normalised(between))), 0)
        return levels


def _normalised(cosine: np.ndarray) -> np.ndarray:
    """Between random directions this has normal tails, even in few dimensions."""
    return np.asarray(np.sign(cosine) * np.sqrt(-np.log1p(-np.minimum(cosine**2, 1 - 1e-6))))


def _deviations(X: np.ndarray) -> np.ndarray:
    """Unit rows of differences from the mean; a missing edge differs by nothing."""
    n, width = X.shape
    columns = np.arange(width)
    if n > WIDEST:
        columns = generator(0, Stream.RECOGNITION).permutation(width)[:WIDEST]
    deviations = np.empty((n, len(columns)), dtype=np.float32)
    for rows in pieces(n, width):
        deviations[rows] = X[rows] if n <= WIDEST else X[rows][:, columns]
    return _make_unit(centred_on(deviations, column_means(deviations), out=deviations))


def _whitened(X: np.ndarray) -> np.ndarray:
    """Unit rows, with the directions that many rows share shrunk. `X` is overwritten."""
    n, width = X.shape
    penalty = _SHRINKAGE * max(1, n / width)
    if n < width:
        values, vectors = np.linalg.eigh(X @ X.T)
        values = np.maximum(values, 0)
        return _make_unit(vectors * np.sqrt(values / (values + penalty)))
    factor = cholesky(X.T @ X + penalty * np.eye(width, dtype=np.float32), lower=True)
    for rows in pieces(n, width):
        X[rows] = solve_triangular(factor, X[rows].T, lower=True, check_finite=False).T
    return _make_unit(X)


def _make_unit(X: np.ndarray) -> np.ndarray:
    X /= np.maximum(np.sqrt(np.einsum("ij,ij->i", X, X)), 1e-12)[:, None]
    return X
