"""The default `predict` on 50,000 people's series. It takes long, and 12 GB of disk."""

from collections.abc import Iterator

from benchmarks.harness import Row
from benchmarks.scale import timed_predict


def run() -> Iterator[Row]:
    yield timed_predict(50_000, 200)
