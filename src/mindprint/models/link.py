"""A monotone change of scale, on which a skewed number is easier to predict."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

_LEAST_SKEW = 0.5
_MOST_SKEW = 4.0
# The link stretches its short tail by at most this factor.
_MOST_STRETCH = 4.0


@dataclass(frozen=True, eq=False)
class Link:
    """y -> centre + log(1 + bend * (y - centre)) / bend, and straight outside `low` to `high`.

    Its slope is 1 at the centre, so it keeps the target's units there. Each field is
    (problem, 1, 1), and maps values that are (problem, row, 1). A bend of 0 changes nothing.
    """

    centre: np.ndarray
    bend: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def for_targets(cls, y: np.ndarray) -> "Link":
        """The bend that takes out the skew of each problem's targets, if they have enough."""
        centre = np.median(y, axis=1, keepdims=True)
        low = y.min(axis=1, keepdims=True)
        high = y.max(axis=1, keepdims=True)
        spread = np.maximum(y.std(axis=1, keepdims=True), 1e-100)
        scores = (y - y.mean(axis=1, keepdims=True)) / spread
        skew = (scores * scores * scores).mean(axis=1, keepdims=True)
        # A log-normal's skew is about three times its bend, in standard deviations.
        size = np.minimum(np.abs(skew), _MOST_SKEW) / 3 / spread
        short_tail = np.maximum(np.where(skew > 0, centre - low, high - centre), 1e-100)
        size = np.minimum(size, (1 - 1 / _MOST_STRETCH) / short_tail)
        return cls(centre, np.where(np.abs(skew) > _LEAST_SKEW, np.sign(skew) * size, 0), low, high)

    @classmethod
    def identity(cls, n_problems: int) -> "Link":
        return cls(*np.zeros((4, n_problems, 1, 1)))

    def only_for(self, problems: np.ndarray) -> "Link":
        """Straight for the other problems."""
        return Link(self.centre, self.bend * problems[:, None, None], self.low, self.high)

    def first(self) -> "Link":
        return Link(self.centre[:1], self.bend[:1], self.low[:1], self.high[:1])

    def forward(self, y: np.ndarray) -> np.ndarray:
        if not self.bend.any():
            return y
        inside = np.clip(y, self.low, self.high)
        turn = self.bend * (inside - self.centre)
        bent = self.centre + np.log1p(turn) / self._divisor + (y - inside) / (1 + turn)
        return np.where(self.bend == 0, y, bent)

    def inverse(self, linked: np.ndarray) -> np.ndarray:
        if not self.bend.any():
            return linked
        inside = np.clip(linked, self.forward(self.low), self.forward(self.high))
        turn = np.expm1(self.bend * (inside - self.centre))
        y = self.centre + turn / self._divisor + (linked - inside) * (1 + turn)
        return np.where(self.bend == 0, linked, y)

    def lowers_error(self, y: np.ndarray, plain: np.ndarray, linked: np.ndarray) -> np.ndarray:
        """Per problem, whether predictions made on this scale beat those made on the plain one."""
        return np.asarray(squared_error(self.inverse(linked), y) < squared_error(plain, y))

    @property
    def _divisor(self) -> np.ndarray:
        return np.where(self.bend == 0, 1, self.bend)


def as_outputs(logits: np.ndarray, link: Link | None) -> np.ndarray:
    """(problem, row, output): numbers on their own scale or, with no link, class probabilities."""
    return np.asarray(softmax(logits, axis=-1) if link is None else link.inverse(logits))


def squared_error(outputs: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """(problem, row, output) -> (problem,)."""
    return np.asarray(((outputs - truth) ** 2).sum(axis=(1, 2)))
