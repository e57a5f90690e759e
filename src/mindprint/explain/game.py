"""One prediction as a game: players are switched between a sample's values and a baseline."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mindprint.runtime.arrays import pieces


@dataclass(frozen=True, eq=False)
class Game:
    """`logits` maps (row, column) to (row, output), and `contrast` (sample, output) sums those.

    A column keeps the sample's value only while both its players, `first` and `second`, are in.
    """

    logits: Callable[[np.ndarray], np.ndarray]
    X: np.ndarray
    baseline: np.ndarray
    contrast: np.ndarray
    first: np.ndarray
    second: np.ndarray

    @property
    def n_players(self) -> int:
        return int(max(self.first.max(), self.second.max())) + 1

    def gap(self) -> np.ndarray:
        """Each sample's output minus the baseline's: what its attributions must add up to."""
        return np.asarray(
            ((self.logits(self.X) - self.logits(self.baseline[None])) * self.contrast).sum(axis=1)
        )

    def worth(self, sample: int, coalitions: np.ndarray) -> np.ndarray:
        """The output for each row of the boolean (coalition, player) array."""
        one_each = np.array_equal(self.first, self.second)
        departure = self.X[sample] - self.baseline
        values = []
        for rows in pieces(len(coalitions), self.X.shape[1]):
            present = np.take(coalitions[rows], self.first, axis=1)
            if not one_each:
                present &= np.take(coalitions[rows], self.second, axis=1)
            mixed = present * departure
            mixed += self.baseline
            values.append(self.logits(mixed) @ self.contrast[sample])
        return np.concatenate(values)


def contrasts(logits: np.ndarray) -> np.ndarray:
    """What is explained: a number itself, or the positive class's log odds.

    With more classes, it is the predicted class's logit against the mean of all.
    """
    n, k = logits.shape
    if k <= 2:
        return np.tile([-1.0, 1.0][-k:], (n, 1))
    return np.asarray(np.eye(k)[logits.argmax(axis=1)] - 1 / k)
