"""The network-based statistic against bctpy."""

import contextlib
import io
from collections.abc import Iterator

import numpy as np
from bct import nbs_bct
from scipy import stats

from benchmarks.harness import Row, timed
from mindprint.features.layout import edge_ends, to_edges, to_matrices
from mindprint.stats.edge_tests import Design, slope_test
from mindprint.stats.network_statistic import Component, components
from mindprint.stats.sign_flips import draw_signs, flip_tests

THRESHOLD = 0.01


def run() -> Iterator[Row]:
    for people, regions, draws in ((40, 16, 1000), (100, 50, 200)):
        yield _row(people, regions, draws)


def _ours(X: np.ndarray, group: np.ndarray, regions: int, draws: int) -> Component:
    design = Design(group, np.empty((len(X), 0)), np.arange(len(X)))
    ends = edge_ends(regions)
    tests = slope_test(X, design)
    flipped = flip_tests(X, design, draw_signs(len(X), draws, 0), ends, THRESHOLD)
    passed = tests["p_value"].to_numpy() < THRESHOLD
    return components(tests["t"].to_numpy(), passed, ends, flipped.null_sizes)[0]


def _row(people: int, regions: int, draws: int) -> Row:
    """bctpy tests one direction a call, where mindprint tests both. It is timed for one."""
    group = np.arange(people) % 2 == 0
    X = np.random.default_rng(0).normal(size=(people, regions * (regions - 1) // 2))
    X[np.ix_(group, edge_ends(regions)[1] < regions // 3)] += 6 / np.sqrt(people)
    ours_s, ours = timed(lambda: _ours(X, group, regions, draws), 3)
    first, second = (to_matrices(X[members]).transpose(1, 2, 0) for members in (group, ~group))
    limit = stats.t.isf(THRESHOLD / 2, people - 2)
    with contextlib.redirect_stdout(io.StringIO()):
        peer_s, (p_values, labels, _) = timed(
            lambda: nbs_bct(first, second, limit, draws, tail="right", seed=0)
        )
    theirs = np.flatnonzero(to_edges(labels) == p_values.argmin() + 1)
    agreement = (
        f"{len(np.intersect1d(ours.edges, theirs))} of {len(np.union1d(ours.edges, theirs))} "
        f"edges the same; p {ours.p_value:.3f} and {p_values.min():.3f}"
    )
    job = f"Network-based statistic, {people} people x {regions} regions, {draws:,} draws"
    return Row(job, ours_s, "bctpy", peer_s, agreement)
