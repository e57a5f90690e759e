"""Finding the people who are in a cohort twice."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import mindprint
from benchmarks.harness import DATA, Row, timed
from mindprint.samples.recognition import find_repeats
from mindprint.samples.telling import connections

_PLANTED = 200


def run() -> Iterator[Row]:
    for name in ("abide/cc200", "pixar/aal116"):
        X = connections(mindprint.load(DATA / name))
        seconds, found = timed(partial(find_repeats, X))
        counts = f"{len(found.sure)} sure and {len(found.likely)} likely groups"
        yield Row(f"recognise {name}, given its features", seconds, agreement=counts)
    # Second visits with a cosine of 0.15 to the first, as in the psychosis cohort.
    X = np.random.default_rng(0).standard_normal((20_000, 4950), dtype=np.float32)
    X[-_PLANTED:] += 0.15 * X[:_PLANTED]
    seconds, found = timed(partial(find_repeats, X))
    right = sum(group == [group[0], len(X) - _PLANTED + group[0]] for group in found.likely)
    counts = f"{right} of {_PLANTED} pairs, and {len(found.likely) - right} others"
    yield Row("recognise 20,000 scans of 100 regions", seconds, agreement=counts)
