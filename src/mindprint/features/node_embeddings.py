"""Node2Vec and Walklets without sampling, for many small graphs on the same nodes.

Skip-gram on random walks factorises the pointwise mutual information of the walks' co-occurrences
(Qiu et al. 2018, WSDM). Here those are expected values, so a graph's embedding is a function of
that graph alone. Graphs are (graph, node, node) arrays; signs and diagonals are ignored.
"""

from functools import cache
from math import ceil, log2

import numpy as np
from scipy.sparse import csr_array

from mindprint.errors import InputError

NODE2VEC_WINDOW = 5
NODE2VEC_DIMENSIONS = 16
WALKLET_SCALES = 3
WALKLET_DIMENSIONS = 8
_CHUNK_FLOATS = 500_000


def node2vec(
    graphs: np.ndarray,
    *,
    p: float = 1.0,
    q: float = 1.0,
    window: int = NODE2VEC_WINDOW,
    dimensions: int = NODE2VEC_DIMENSIONS,
) -> np.ndarray:
    """(graph, dimension, node), with at most as many dimensions as nodes."""
    visits = (node2vec_visits(part, p=p, q=q, window=window) for part in _in_chunks(graphs))
    return np.concatenate([factorise(part, dimensions) for part in visits])


def walklets(
    graphs: np.ndarray, *, scales: int = WALKLET_SCALES, dimensions: int = WALKLET_DIMENSIONS
) -> np.ndarray:
    """(graph, dimension, node): an embedding for each walk length up to `scales`, joined."""
    parts = [factorise(walklet_visits(part, scales), dimensions) for part in _in_chunks(graphs)]
    return np.concatenate(parts).reshape(len(graphs), -1, graphs.shape[-1])


def strongest_edges(graphs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each node leads and how likely, both (graph, node, edge), for its log2(n) top edges."""
    n_nodes = graphs.shape[-1]
    # The floor lets a walk leave a region whose series was constant.
    weights = np.maximum(np.abs(graphs), 1e-12, dtype=np.float32)
    weights[:, np.arange(n_nodes), np.arange(n_nodes)] = 0
    ends = np.argsort(-weights, axis=-1, kind="stable")[..., : ceil(log2(n_nodes))]
    return ends, _shares(np.take_along_axis(weights, ends, axis=-1))


def walklet_visits(graphs: np.ndarray, scales: int) -> np.ndarray:
    """(graph, scale, start, node): where a walk is after exactly 1, 2, ... steps."""
    powers = [_transitions(*strongest_edges(graphs))]
    while len(powers) < scales:
        powers.append(powers[-1] @ powers[0])
    return np.stack(powers, axis=1)


def node2vec_visits(graphs: np.ndarray, *, p: float, q: float, window: int) -> np.ndarray:
    """(graph, start, node): the expected visits in the first `window` steps of a biased walk.

    A step back weighs 1/p, a step to a neighbour of the previous node 1, and any other 1/q.
    """
    if not (p > 0 and q > 0):
        raise InputError(f"Node2Vec's p and q are {p} and {q}; both must be above 0.")
    ends, chances = strongest_edges(graphs)
    n_graphs, n_nodes, n_edges = ends.shape
    leads = _transitions(ends, chances) > 0
    bias = np.where(leads | leads.mT, np.float32(1), np.float32(1 / q))
    bias[:, np.arange(n_nodes), np.arange(n_nodes)] = 1 / p
    # The walk is a Markov chain on edges. All graphs' chains form one block-diagonal matrix.
    arrival = (ends + n_nodes * np.arange(n_graphs)[:, None, None]).ravel()
    onward = ends.reshape(-1, n_edges).take(arrival, axis=0).reshape(n_graphs, n_nodes, -1)
    weights = np.take_along_axis(bias, onward, axis=-1).reshape(-1, n_edges)
    weights *= chances.reshape(-1, n_edges).take(arrival, axis=0)
    following = (arrival[:, None] * n_edges + np.arange(n_edges)).ravel()
    starts = np.arange(len(arrival) + 1) * n_edges
    chain = csr_array((_shares(weights).ravel(), following, starts), shape=(len(arrival),) * 2)
    visits = here = np.eye(n_nodes, dtype=np.float32).take(ends.ravel(), axis=0)
    for _ in range(window - 1):
        visits = chain @ visits
        visits += here
    return np.einsum("gse,gsen->gsn", chances, visits.reshape(*ends.shape, n_nodes))


def mutual_information(visits: np.ndarray) -> np.ndarray:
    """The positive pointwise mutual information of visits, counted in both directions."""
    counts = visits + visits.mT
    totals = np.einsum("...ij->...i", counts)
    expected = totals[..., None] * (totals / totals.sum(-1, keepdims=True))[..., None, :]
    return np.log(np.maximum(counts / expected, 1))


def factorise(visits: np.ndarray, dimensions: int) -> np.ndarray:
    """(..., start, node) -> (..., dimension, node).

    The factor U sqrt(S) of a singular value decomposition is defined only up to a rotation.
    U sqrt(S) U' is the rotation nearest to the identity, which aligns all graphs without a
    reference. Where the nodes outnumber `dimensions`, one fixed projection shortens it.
    """
    values, vectors = np.linalg.eigh(mutual_information(visits))
    left = _projection(visits.shape[-1], dimensions) @ vectors
    return (left * np.sqrt(np.abs(values))[..., None, :]) @ vectors.mT


@cache
def _projection(n_nodes: int, dimensions: int) -> np.ndarray:
    if n_nodes <= dimensions:
        return np.eye(n_nodes, dtype=np.float32)
    # Saved models rely on these numbers, and only the legacy generator promises to keep them.
    signs = np.random.RandomState(0).choice([-1.0, 1.0], (dimensions, n_nodes))
    return (signs / np.sqrt(dimensions)).astype(np.float32)


def _transitions(ends: np.ndarray, chances: np.ndarray) -> np.ndarray:
    matrices = np.zeros((*ends.shape[:2], ends.shape[1]), np.float32)
    np.put_along_axis(matrices, ends, chances, axis=-1)
    return matrices


def _shares(weights: np.ndarray) -> np.ndarray:
    return weights / np.einsum("...i->...", weights)[..., None]


def _in_chunks(graphs: np.ndarray) -> list[np.ndarray]:
    if graphs.ndim != 3 or not graphs.shape[1] == graphs.shape[2] > 1 or not len(graphs):
        raise InputError(
            f"Graphs must be (graph, node, node), of two nodes or more: got {graphs.shape}."
        )
    if not np.isfinite(graphs).all():
        raise InputError(
            "The graphs hold missing or infinite edges. Fill them in before embedding."
        )
    size = max(1, _CHUNK_FLOATS // (8 * graphs.shape[-1] ** 2))
    return [graphs[start : start + size] for start in range(0, len(graphs), size)]
