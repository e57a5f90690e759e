"""Which scans are of one person, whatever ids they carry."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import DisjointSet
from scipy.special import ndtr

from mindprint.cohort import Cohort
from mindprint.samples.likeness import LEAST_COLUMNS, LEAST_SCANS, MOST_SCANS, Likeness, Pairs
from mindprint.samples.telling import connections, time_courses, with_regional_traits

SAME_PERSON = "same_person"
LOOKALIKE = "maybe_same_person"

_FEW_EDGES = 500

# How many pairs of strangers may be expected to score as high as a match that stands alone.
_LIKELY_BY_CHANCE = 0.01
_SURE_BY_CHANCE = 0.001
# Relatives, and real scans that share an artefact, reach a z of about 7 and a cosine of 0.5.
_SURE_Z = 8.0
_SURE_COSINE = 0.6
# Such pairs, per scan, that pass a z of 5.7 in ABIDE and Partly Cloudy. They thin out as z ** -5,
# and on fewer edges than these they are lost in the noise.
_KINDRED_RATE = 0.02
_KINDRED_Z = 5.7
_KINDRED_EDGES = 5000
# If this share of the scans have a match, the study repeats scans, and weak matches are real too.
_REPEATING_SHARE = 0.25
_REPEATING_Z = (2.0, 5.0)
# The mean z that joins a scan to a person who has several already.
_JOINING_Z = 3.0
# More scans than this are one person's only if enough other people have about as many.
_FEW_SCANS = 4
_ENOUGH_PEOPLE = 7

Groups = list[list[int]]


@dataclass(frozen=True)
class Repeats:
    """Groups of rows that are surely one person, and groups that are likely to be."""

    sure: Groups
    likely: Groups


def recognise(cohort: Cohort, sites: np.ndarray | None = None) -> Cohort:
    """The cohort with its `duplicates` and `lookalikes`, and a ledger row for each link."""
    if len(cohort) < LEAST_SCANS:
        return cohort
    edges = connections(cohort)
    repeats = _repeats_in(edges, sites)
    if LEAST_COLUMNS <= edges.shape[1] < _FEW_EDGES:
        # A scanner can make strangers alike in these, so they are never grounds for being sure.
        repeats = replace(
            repeats, likely=find_repeats(with_regional_traits(cohort, edges), sites).likely
        )
    copies = _repeats_in(time_courses(cohort), sites)
    ids = cohort.ids
    ledger = cohort.ledger.copy()
    duplicates = list(cohort.duplicates)
    known = DisjointSet(range(len(ids)))
    for rows in pd.Series(ids).groupby(cohort.units()).indices.values():
        for row in rows:
            known.merge(rows[0], row)
    # Two people whose visits are known already are not one on weak evidence.
    likely = [rows for rows in repeats.likely if _repeaters_among(rows, known) < 2]
    for first, row in _new_links(known, copies.sure + repeats.sure):
        reason = f"the same person as {ids[first]}, by their scans; the two count as one unit"
        ledger.add("noted", reason, code=SAME_PERSON, participant_id=ids[row])
        duplicates.append((ids[first], ids[row]))
    for first, row in _new_links(known, likely):
        reason = f"may be the same person as {ids[first]}, by their scans; they count as one unit"
        ledger.add("noted", reason, code=LOOKALIKE, participant_id=ids[row])
    lookalikes = tuple(tuple(ids[rows]) for rows in likely)
    return replace(cohort, ledger=ledger, duplicates=tuple(duplicates), lookalikes=lookalikes)


def _repeaters_among(rows: list[int], known: DisjointSet) -> int:
    return len({known[row] for row in rows if known.subset_size(row) > 1})


def _new_links(known: DisjointSet, groups: Groups) -> list[tuple[int, int]]:
    return [(first, row) for first, *others in groups for row in others if known.merge(first, row)]


def _repeats_in(X: np.ndarray, sites: np.ndarray | None) -> Repeats:
    can_tell = X.shape[1] >= LEAST_COLUMNS and X.any()
    return find_repeats(X, sites) if can_tell else Repeats([], [])


def find_repeats(X: np.ndarray, sites: np.ndarray | None = None) -> Repeats:
    """Group the rows of `X` (scan, edge) by person. Rows with no match are in no group."""
    n = len(X)
    likeness = Likeness(X, sites)
    pairs = likeness.close_pairs(np.arange(n), np.arange(n))
    chance = _Chance(pairs.z, n * (n - 1) / 2, n, X.shape[1])
    is_likely = chance.are_likely()
    is_sure = (chance.by_noise <= _SURE_BY_CHANCE) & (
        (pairs.z >= _SURE_Z) | (pairs.cosine >= _SURE_COSINE)
    )
    joining_z = _JOINING_Z
    plausible = pairs.take(_discoveries(chance.in_all, 0.5))
    if len(np.union1d(plausible.first, plausible.second)) >= _REPEATING_SHARE * n:
        half_typical = np.median(plausible.z) / 2
        joining_z = float(np.clip(half_typical, *_REPEATING_Z))
        is_likely = pairs.z >= joining_z
        is_sure |= (
            _discoveries(chance.by_noise, 0.05)
            & _discoveries(chance.in_all, 0.2)
            & (pairs.z >= half_typical)
        )
    sure = pairs.take(is_sure)
    return Repeats(
        sure=_people(likeness, sure, sure.z.min(initial=_SURE_Z)),
        likely=_people(likeness, pairs.take(is_likely), joining_z),
    )


def find_known(new: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Which rows of `new` (scan, column) are likely to be of a person in `known`."""
    if new.shape[1] < LEAST_COLUMNS or not new.any():
        return np.zeros(len(new), dtype=bool)
    rows = np.arange(len(new))
    pairs = Likeness(np.vstack([new, known])).close_pairs(rows, len(new) + np.arange(len(known)))
    best = pairs.take(~pd.Series(pairs.first).duplicated().to_numpy())
    n_pairs = len(new) * len(known)
    chance = _Chance(best.z, n_pairs, 2 * n_pairs / (len(new) + len(known)), new.shape[1])
    is_likely = chance.are_likely()
    if is_likely.sum() >= _REPEATING_SHARE * len(new):
        # If the typical match only just counts, as many more lie just below it.
        is_likely |= best.z >= max(np.median(best.z[is_likely]) - 2, _REPEATING_Z[0])
    return np.isin(rows, best.first[is_likely])


@dataclass(frozen=True, eq=False)
class _Chance:
    """How many pairs of strangers would reach each of `z`, which falls from the highest."""

    z: np.ndarray
    n_pairs: float
    n_scans: float
    n_edges: int

    @property
    def by_noise(self) -> np.ndarray:
        return np.asarray(self.n_pairs * ndtr(-self.z))

    @property
    def in_all(self) -> np.ndarray:
        """With relatives and shared artefacts, which give real scans a longer tail."""
        rate = _KINDRED_RATE * min(1, self.n_edges / _KINDRED_EDGES)
        return self.by_noise + self.n_scans * rate * (_KINDRED_Z / np.maximum(self.z, 1)) ** 5

    def are_likely(self) -> np.ndarray:
        return (self.by_noise <= _LIKELY_BY_CHANCE) | _discoveries(self.in_all, 0.25)


def _discoveries(by_chance: np.ndarray, false_share: float) -> np.ndarray:
    """Benjamini and Hochberg's step-up rule, with one false match more than is expected."""
    found = np.arange(1, len(by_chance) + 1)
    return found <= found[by_chance + 1 <= false_share * found].max(initial=0)


def _people(likeness: Likeness, pairs: Pairs, joining_z: float) -> Groups:
    """Join the best pairs first. Two groups join only if they match as wholes, so none chain."""
    group_of: dict[int, list[int]] = {}
    for first, second in zip(pairs.first.tolist(), pairs.second.tolist(), strict=True):
        these = group_of.get(first, [first])
        those = group_of.get(second, [second])
        size = len(these) + len(those)
        if these is those or size > MOST_SCANS:
            continue
        if size == 2 or likeness.mean_z(these, those) >= joining_z:
            joined = sorted(these + those)
            group_of |= dict.fromkeys(joined, joined)
    groups = sorted(group for row, group in group_of.items() if row == group[0])
    # One tight cluster among single scans is a rare subtype or a scanner, not a person.
    sizes = sorted(map(len, groups), reverse=True)
    usual = sizes[_ENOUGH_PEOPLE - 1] if len(sizes) >= _ENOUGH_PEOPLE else 0
    return [group for group in groups if len(group) <= max(_FEW_SCANS, 2 * usual)]
