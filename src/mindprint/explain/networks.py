"""How connectivity within and between networks follows the target, given the covariates."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from mindprint.datasets.anatomy import region_rows
from mindprint.datasets.yeo import UNASSIGNED, in_order
from mindprint.evaluate.targets import Target
from mindprint.explain.feature_index import FeatureIndex
from mindprint.explain.significance import confound_basis, share_reaching, shuffled_residuals
from mindprint.features.scaling import centred_on, column_means
from mindprint.runtime.arrays import pieces
from mindprint.samples.samples import SampleInfo

# A shift of all connectivity moves some pairs of networks more than others. A pair stands out
# only if it moves by more than this many times what three quarters of the pairs move by.
GLOBAL_MARGIN = 1.5
_GLOBAL_QUANTILE = 0.25
HIGHER = "higher "
_PIECES_AT_ONCE = 4

# From samples' numbers to a copy of their (sample, column) features.
FeaturesOf = Callable[[np.ndarray], np.ndarray]


class NetworkIndex:
    """The two networks of each feature column, as places in `names`; -1 for an unassigned end."""

    def __init__(self, features: FeatureIndex, anatomy: pd.DataFrame) -> None:
        rows = region_rows(anatomy, features.regions, "name")
        networks = anatomy["network"].reindex(rows)
        self.names = in_order(networks[networks != UNASSIGNED].dropna())
        self.of_region = pd.Index(self.names).get_indexer(networks)
        ends = self.of_region[[features.column_first, features.column_second]]
        self.first = ends.min(axis=0)
        self.second = ends.max(axis=0)
        self.is_edge = features.column_first != features.column_second

    def pairs(self, among: np.ndarray) -> dict[tuple[int, int], np.ndarray]:
        """The columns of each pair of networks, out of those marked in `among`."""
        columns = np.flatnonzero(among)
        codes = (self.first[columns] + 1) * (len(self.names) + 1) + self.second[columns]
        groups = (columns[own] for own in pd.Series(codes).groupby(codes).indices.values())
        return {(int(self.first[own[0]]), int(self.second[own[0]])): own for own in groups}


def has_networks(anatomy: pd.DataFrame) -> bool:
    return anatomy["network"][anatomy["network"] != UNASSIGNED].nunique() > 1


@dataclass(frozen=True, eq=False)
class Outcomes:
    """What a connection can be stronger with: a higher target, or each class; `names` say so.

    `residuals` (order, outcome, sample) are what the confounds leave of each, and then shuffles
    of that. They are those of the `known` samples, which have every confound.
    """

    names: np.ndarray
    residuals: np.ndarray
    known: np.ndarray
    basis: np.ndarray

    @classmethod
    def of(cls, target: Target, info: SampleInfo, permutations: int, seed: int) -> "Outcomes":
        columns = target.columns(target.labels(np.arange(len(info.person))))
        # "The autism group" reads well; "the 1 group" or "the F group" needs the column's name.
        names = [
            name if len(name) > 3 and name[0].isalpha() else f"{target.name} {name}"
            for name in target.classes or [f"{HIGHER}{target.name}"]
        ]
        known, basis = confound_basis(info)
        return cls(
            np.array(names[-columns.shape[1] :], dtype=object),
            shuffled_residuals(columns, info, permutations, seed)[..., known],
            known,
            basis,
        )


class _Centred:
    """The features of the known samples, read a share of the samples at a time, and twice over.

    `lengths` are those of what the confounds leave of each column; a constant's is infinite.
    """

    def __init__(self, features_of: FeaturesOf, width: int, outcomes: Outcomes) -> None:
        count = len(list(pieces(len(outcomes.known), width // _PIECES_AT_ONCE)))
        # Interleaved, so that the first share's mean is the cohort's, near enough to fill gaps.
        self._shares = [slice(start, None, count) for start in range(count)]
        self._read = lambda share: features_of(outcomes.known[share])
        first = self._read(self._shares[0])
        self._mean = column_means(first)
        self._first = centred_on(first, self._mean, out=first)
        squares = np.zeros(width)
        loadings = np.zeros((outcomes.basis.shape[1], width))
        for share, part in self:
            squares += np.einsum("nc,nc->c", part, part, dtype=float)
            loadings += outcomes.basis[share].T.astype(part.dtype) @ part
        left = squares - np.einsum("bc,bc->c", loadings, loadings)
        self.lengths = np.sqrt(np.where(left > 1e-5 * squares + 1e-10, left, np.inf))

    def __iter__(self) -> Iterator[tuple[slice, np.ndarray]]:
        yield self._shares[0], self._first
        for share in self._shares[1:]:
            part = self._read(share)
            yield share, centred_on(part, self._mean, out=part)


def network_patterns(
    connectivity_of: FeaturesOf, networks: NetworkIndex, outcomes: Outcomes
) -> pd.DataFrame:
    """networks.tsv.

    `pattern` is the mean, over a pair's edges, of their partial correlation with the target, so
    it does not grow with the pair's size. `p_nonzero` tests it against zero. `p_value` is the
    larger of that and of the test that it stands out from a global shift. Both are corrected over
    pairs and outcomes by the maximum statistic, with residuals shuffled (Freedman and Lane 1983).
    With several outcomes, each pair lists the one that it follows most closely.
    """
    pairs = networks.pairs(networks.is_edge & (networks.first >= 0))
    sizes = np.array([len(columns) for columns in pairs.values()])
    places = (np.concatenate(list(pairs.values())), np.repeat(np.arange(len(pairs)), sizes))
    width = len(networks.first)
    centred = _Centred(connectivity_of, width, outcomes)
    weights = np.repeat(1 / sizes, sizes) / centred.lengths[places[0]]
    averaging = sparse.csr_array((weights.astype(np.float32), places), shape=(width, len(pairs)))
    means = np.empty((len(outcomes.known), len(pairs)), np.float32)
    for share, part in centred:
        means[share] = part @ averaging
    means -= outcomes.basis @ (outcomes.basis.T @ means)
    patterns = (outcomes.residuals @ means).astype(float)
    # With its own standard error, a pattern is tested rightly even if one group is the noisier.
    errors = np.sqrt(outcomes.residuals**2 @ means**2)
    p_nonzero, p_value = _p_values(patterns, patterns / np.maximum(errors, 1e-12))
    best = np.abs(patterns[0]).argmax(axis=0), np.arange(len(pairs))
    table = pd.DataFrame(np.array(networks.names)[list(pairs)], columns=["network_a", "network_b"])
    return table.assign(
        edges=sizes,
        pattern=patterns[0][best],
        p_value=p_value[best],
        p_nonzero=p_nonzero[best],
        outcome=outcomes.names[best[0]],
    )


def edge_patterns(
    X: np.ndarray,
    features: FeatureIndex,
    outcomes: Outcomes,
    p_values: pd.Series,
) -> pd.DataFrame:
    """edges.tsv: each edge's partial correlation with the target, the largest first.

    `p_values` are those of the index's edges. An edge with several columns gets their mean.
    """
    centred = _Centred(X.__getitem__, X.shape[1], outcomes)
    products = sum(outcomes.residuals[0][:, share] @ part for share, part in centred)
    patterns = features.by_item(products / centred.lengths) / np.bincount(features.column_item)
    best = np.abs(patterns).argmax(axis=0)
    table = features.item_names().assign(
        pattern=patterns[best, np.arange(len(best))],
        outcome=outcomes.names[best],
    )
    edges = table[features.is_edge].assign(p_value=p_values.to_numpy())
    return edges.sort_values("pattern", key=np.abs, ascending=False, ignore_index=True)


def _p_values(patterns: np.ndarray, t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From (order, outcome, pair) patterns and their t, the real order first."""
    if len(patterns) == 1:
        return np.full_like(patterns[0], np.nan), np.full_like(patterns[0], np.nan)
    signed = np.stack([patterns, -patterns], axis=1)
    shift = np.quantile(signed, _GLOBAL_QUANTILE, axis=-1, keepdims=True)
    is_positive = patterns[0] > 0
    nonzero = np.where(is_positive, *_corrected(np.stack([t, -t], axis=1)))
    standing_out = np.where(is_positive, *_corrected(signed - GLOBAL_MARGIN * shift))
    return nonzero, np.maximum(nonzero, standing_out)


def _corrected(statistics: np.ndarray) -> np.ndarray:
    """The share of orders whose largest standardised statistic reaches each real one."""
    scores = (statistics - statistics.mean(axis=0)) / np.maximum(statistics.std(axis=0), 1e-12)
    return share_reaching(scores[0], scores.reshape(len(scores), -1).max(axis=1))
