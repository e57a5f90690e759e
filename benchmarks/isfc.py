"""Leave-one-out ISC and ISFC against BrainIAK."""

from collections.abc import Iterator

import numpy as np
from brainiak.isc import isc, isfc

from benchmarks.harness import Row, timed
from mindprint import ISC, ISFC
from mindprint.features.layout import to_edges


def run() -> Iterator[Row]:
    for people, volumes, regions in ((40, 300, 12), (155, 168, 116), (60, 1000, 400)):
        yield from _rows(people, volumes, regions)


def _rows(people: int, volumes: int, regions: int) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(volumes, regions))
    series = (rng.normal(size=(people, volumes, regions)) + shared).astype(np.float32)
    flat = series.reshape(people, -1)
    people_last = series.transpose(1, 2, 0)
    size = f"{people} people x {volumes} volumes x {regions} regions"

    ours_s, ours = timed(lambda: ISFC(regions).fit_transform(flat), 5)
    peer_s, theirs = timed(lambda: isfc(people_last, vectorize_isfcs=False), 2)
    error = np.abs(ours - to_edges(theirs, diagonal=True)).max()
    yield Row(f"ISFC, {size}", ours_s, "BrainIAK", peer_s, f"within {error:.0e}")

    ours_s, ours = timed(lambda: ISC(regions).fit_transform(flat), 5)
    # BrainIAK is quickest where it is told that nothing is missing.
    peer_s, theirs = timed(lambda: isc(people_last, tolerate_nans=False), 2)
    error = np.abs(ours - theirs).max()
    yield Row(f"ISC, {size}", ours_s, "BrainIAK", peer_s, f"within {error:.0e}")
