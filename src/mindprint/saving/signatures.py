"""Recognising the people whom a model was trained on, so that none of them can validate it."""

import hashlib
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mindprint.cohort import Cohort, Ledger
from mindprint.features.scaling import column_means
from mindprint.runtime.caching import cached_across_targets
from mindprint.runtime.randomness import Stream, generator
from mindprint.samples.likeness import WIDEST
from mindprint.samples.recognition import find_known
from mindprint.samples.samples import Samples
from mindprint.samples.telling import connections, time_courses

IDS_REUSED = "ids_reused"
# One bit for two columns, within these bounds.
_LEAST_BITS = 512
_MOST_BITS = 16384
_DIGESTED_EDGES = 32
# With fewer edges, strangers can share a digest, and only the ids are left.
_LEAST_EDGES = 10
_LEAST_TO_CENTRE = 5
_SHARED_COHORT = 0.25


@dataclass(frozen=True, eq=False)
class Signs:
    """For each pair of `columns`, a bit per person: which of the two is further above its `mean`.

    They give the angle between two people's rows, but not the rows.
    """

    columns: np.ndarray
    mean: np.ndarray
    bits: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray, rows: np.ndarray) -> "Signs":
        order = generator(0, Stream.RECOGNITION).permutation(X.shape[1])
        n_pairs = min(X.shape[1] // 2, _MOST_BITS if len(rows) <= WIDEST else WIDEST)
        columns = order[: 2 * n_pairs].reshape(2, n_pairs)
        mean = column_means(X)[columns]
        bits = np.array([np.packbits(_contrasts(X[row], columns, mean) > 0) for row in rows])
        return cls(columns, mean, np.array(sorted(bits, key=np.ndarray.tobytes)))

    def matches(self, X: np.ndarray) -> np.ndarray:
        # A new cohort's own mean takes with it what its pipeline or scanner does to everyone.
        mean = column_means(X)[self.columns] if len(X) >= _LEAST_TO_CENTRE else self.mean
        used = np.s_[:, : WIDEST if len(X) > WIDEST else None]
        new = np.array([_contrasts(row, self.columns[used], mean[used]) for row in X], np.float32)
        new /= np.maximum(np.abs(new).sum(axis=1, keepdims=True), 1e-12) / max(new.shape[1], 1)
        known = np.unpackbits(self.bits, axis=1, count=new.shape[1]).astype(np.float32) * 2 - 1
        return find_known(np.tanh(new, out=new), known)


@dataclass(frozen=True, eq=False)
class Signatures:
    """Sorted lists of the training people. No entry can be tied to one in another list.

    `ids` are hashes of their ids, and `digests` of some of their edges.
    """

    connections: Signs
    time_courses: Signs
    ids: np.ndarray
    digests: np.ndarray

    @classmethod
    def of(cls, cohort: Cohort, people: np.ndarray) -> "Signatures":
        """`people` are the ids of those in the cohort who were trained on."""
        rows = np.flatnonzero(cohort.participants.index.isin(people))

        def compute() -> "Signatures":
            X = connections(cohort)
            return cls(
                Signs.of(X, rows),
                Signs.of(time_courses(cohort), rows),
                np.unique(hashed(cohort.names()["participant_id"][rows])),
                np.unique(_digests(X)[rows]),
            )

        return cached_across_targets("signatures", (_scans(cohort), rows.tobytes()), compute)

    def trained_on(self, cohort: Cohort, samples: Samples) -> np.ndarray:
        """Which of the cohort's `samples` are of a training person.

        That is anyone whose scan matches, under any id. Cohorts reuse ids, so an id alone counts
        only once many of the shared ids prove to be the same people.
        """
        has_id = np.isin(hashed(cohort.names()["participant_id"]), self.ids)
        X = connections(cohort)
        is_copy = np.isin(_digests(X), self.digests) if X.shape[1] >= _LEAST_EDGES else has_id

        def alike() -> np.ndarray:
            courses = time_courses(cohort)
            return np.asarray(self.connections.matches(X) | self.time_courses.matches(courses))

        key = (_scans(cohort), self.connections.bits.tobytes(), self.time_courses.bits.tobytes())
        found = with_known_ids(
            is_copy | cached_across_targets("alike", key, alike), has_id, cohort.ledger
        )
        return pd.Series(found, index=cohort.ids)[samples.info.person].to_numpy()


def with_known_ids(found: np.ndarray, has_id: np.ndarray, ledger: Ledger) -> np.ndarray:
    """Those `found` by their data, and all who have a training id if many of those were found."""
    if (found & has_id).sum() >= max(3, _SHARED_COHORT * has_id.sum()):
        found = found | has_id
    if unmatched := (has_id & ~found).sum():
        reason = (
            f"{unmatched} ids were also in the saved model's training set. Their data do not "
            "match, so they count as new people; if they are not, the scores are too high"
        )
        ledger.add("noted", reason, code=IDS_REUSED, caution=True)
    return found


def hashed(texts: Iterable[object]) -> np.ndarray:
    digests = b"".join(hashlib.sha256(str(text).encode()).digest()[:8] for text in texts)
    return np.frombuffer(digests, dtype="<i8")


def _scans(cohort: Cohort) -> Hashable:
    return tuple(parcellation.runs for parcellation in cohort.parcellations)


def _contrasts(row: np.ndarray, columns: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Differences between paired columns, and then their sums if there are too few pairs."""
    first, second = departures = row.take(columns) - mean
    departures[np.isnan(departures)] = 0
    return np.concatenate([first - second, first + second])[: max(len(first), _LEAST_BITS)]


def _digests(X: np.ndarray) -> np.ndarray:
    some = X[:, :: X.shape[1] // _DIGESTED_EDGES + 1]
    return hashed(np.rint(1000 * np.nan_to_num(some)).astype(int).tolist())
