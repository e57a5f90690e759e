"""Permutation p-values of many tests, each as fine as its q-value needs.

A test stops once enough shuffles have done as well as the real labels (Besag and Clifford 1991),
which leaves its p-value valid. Most shuffles then go to the few tests that could be discoveries.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from mindprint.runtime.limits import MAX_PERMUTATIONS

_ENOUGH_AS_HIGH = 10
# How many steps of the p-value should lie below the threshold that it has to pass.
_STEPS = 5
_GROWTH = 5
_MOST_AT_ONCE = 2000


class Tally(NamedTuple):
    as_high: int
    shuffles: int

    @classmethod
    def of(cls, p_value: float, shuffles: int) -> "Tally":
        return cls(round(p_value * (shuffles + 1)) - 1, shuffles)

    @property
    def p_value(self) -> float:
        return (self.as_high + 1) / (self.shuffles + 1)


class Batch(NamedTuple):
    """More shuffles for one test. No two of its batches have the same `start`."""

    name: str
    start: int
    shuffles: int


def refined(
    tallies: Mapping[str, Tally],
    n_tests: int,
    level: float,
    p_values_of: Callable[[Sequence[Batch]], Iterable[float]],
) -> dict[str, Tally]:
    """`tallies` are those of the `n_tests` for which more shuffles can be had."""
    found = dict(tallies)
    while running := [name for name, one in found.items() if one.as_high < _ENOUGH_AS_HIGH]:
        # Benjamini and Hochberg's threshold, should all of these be discoveries.
        threshold = level * len(running) / n_tests
        needed = min(round(_STEPS / threshold), MAX_PERMUTATIONS)
        batches = [one for name in running for one in _batches(name, found[name].shuffles, needed)]
        if not batches:
            break
        for batch, p_value in zip(batches, p_values_of(batches), strict=True):
            before = found[batch.name]
            more = Tally.of(p_value, batch.shuffles)
            found[batch.name] = Tally(
                before.as_high + more.as_high, before.shuffles + more.shuffles
            )
    return found


def _batches(name: str, done: int, needed: int) -> list[Batch]:
    end = min(needed, _GROWTH * done)
    starts = range(done, end, _MOST_AT_ONCE)
    return [Batch(name, start, min(_MOST_AT_ONCE, end - start)) for start in starts]
