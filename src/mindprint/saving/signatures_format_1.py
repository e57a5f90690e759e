"""The signatures that release 0.1.0 saved. They are read, and never made."""

from dataclasses import dataclass

import numpy as np

from mindprint.cohort import Cohort
from mindprint.runtime.arrays import pieces
from mindprint.samples.samples import Samples
from mindprint.saving.signatures import hashed

_LEAST_COLUMNS = 10
_SAME_SCAN = 0.98
_SAME_PERSON = 0.5
_SHARED_COHORT = 0.25


@dataclass(frozen=True, eq=False)
class FeatureSignatures:
    """For each training sample, a hash of its id and the signs of random sums of its features."""

    mean: np.ndarray
    scale: np.ndarray
    directions: np.ndarray
    signs: np.ndarray
    ids: np.ndarray

    def trained_on(self, cohort: Cohort, samples: Samples) -> np.ndarray:
        """Which samples are of a training person.

        That is a near-identical scan under any id, or a similar one under the same id. Cohorts
        reuse ids, so an id alone counts only once many of the shared ids prove to be the same
        people.
        """
        X = samples.X
        ids = hashed(samples.info.person)
        has_id = np.isin(ids, self.ids)
        if len(self.mean) < _LEAST_COLUMNS:
            return has_id
        part = _some_columns(X, len(self.mean))
        signs = _signs((part - self.mean) / self.scale, self.directions)
        known = _plus_minus(self.signs)
        likeness = np.empty(len(X))
        nearest = np.empty(len(X), dtype=int)
        for rows in pieces(len(X), len(known)):
            agreement = signs[rows] @ known.T / known.shape[1]
            likeness[rows] = np.sin(np.pi / 2 * agreement.max(axis=1))
            nearest[rows] = agreement.argmax(axis=1)
        is_self = self.ids[nearest] == ids
        is_same_cohort = is_self.sum() >= max(3, _SHARED_COHORT * has_id.sum())
        return np.asarray(
            (likeness > _SAME_SCAN)
            | (is_self & (likeness > _SAME_PERSON))
            | (has_id & is_same_cohort)
        )


def _some_columns(X: np.ndarray, most: int) -> np.ndarray:
    return X[:, np.unique(np.linspace(0, X.shape[1] - 1, most).astype(int))]


def _plus_minus(bits: np.ndarray) -> np.ndarray:
    return np.unpackbits(bits, axis=1).astype(np.float32) * 2 - 1


def _signs(scores: np.ndarray, directions: np.ndarray) -> np.ndarray:
    return np.where(np.nan_to_num(scores) @ _plus_minus(directions) > 0, 1, -1).astype(np.float32)
