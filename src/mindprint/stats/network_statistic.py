"""Connected sets of edges, for the network-based statistic (Zalesky et al. 2010)."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

Ends = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class Component:
    """Connected edges that all differ in one direction, with a family-wise p-value."""

    sign: int
    edges: np.ndarray
    p_value: float


def components(t: np.ndarray, passed: np.ndarray, ends: Ends, null: np.ndarray) -> list[Component]:
    """The sets that the `passed` edges form, largest first. `null` is from `largest_sizes`."""
    _, edges, labels = _label(t[None], passed[None], ends)
    found = []
    for label in np.unique(labels):
        members = edges[labels == label]
        as_large = (null >= len(members)).sum()
        p_value = (as_large + 1) / (len(null) + 1) if len(null) else np.nan
        found.append(Component(int(np.sign(t[members[0]])), members, float(p_value)))
    return sorted(found, key=lambda component: -len(component.edges))


def largest_sizes(t: np.ndarray, passed: np.ndarray, ends: Ends) -> np.ndarray:
    """For each row of (draw, edge) arrays, the edges in its largest set of either direction."""
    draws, _, labels = _label(t, passed, ends)
    largest = np.zeros(len(t), dtype=int)
    np.maximum.at(largest, draws, np.bincount(labels)[labels])
    return largest


def _label(t: np.ndarray, passed: np.ndarray, ends: Ends) -> tuple[np.ndarray, ...]:
    """Each passing edge's draw, column and set."""
    draws, edges = np.nonzero(passed & (ends[0] != ends[1]))
    # Every draw and direction gets its own copy of the regions, in one large graph.
    n_regions = int(ends[1].max()) + 1
    offsets = (2 * draws + (t[draws, edges] > 0)) * n_regions
    first, second = (offsets + end[edges] for end in ends)
    n_nodes = 2 * len(t) * n_regions
    graph = coo_array((np.ones(len(edges)), (first, second)), shape=(n_nodes, n_nodes))
    return draws, edges, connected_components(graph, directed=False)[1][first]
