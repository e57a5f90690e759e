"""Graph convolution and pooling on dense graphs that share their nodes."""

from itertools import chain

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from mindprint.models.networks.layers import project


def normalised(adjacency: Tensor) -> Tensor:
    """D^-1/2 A D^-1/2, for (..., node, node); a node without edges keeps its zeros."""
    degree = adjacency.sum(-1)
    scale = torch.where(degree > 0, degree, 1).rsqrt()
    return adjacency * scale[..., None] * scale[..., None, :]


def gcn_operator(adjacency: Tensor) -> Tensor:
    """Kipf and Welling's propagation matrix, with self-loops of weight one."""
    return normalised(adjacency + torch.eye(adjacency.shape[-1]).to(adjacency))


def scaled_laplacian(adjacency: Tensor) -> Tensor:
    """2 L / lambda_max - I for the normalised Laplacian L, taking lambda_max at its bound of 2."""
    return -normalised(adjacency)


def gcn_convolution(x: Tensor, operator: Tensor, weight: Tensor) -> Tensor:
    """(model, graph, node, input) -> (model, graph, node, output)."""
    return project(operator @ x, weight)


def chebyshev_convolution(x: Tensor, laplacian: Tensor, weight: Tensor) -> Tensor:
    """sum_k T_k(L) x W_k, for x (model, graph, node, input) and weight (model, input, k, output).

    Clenshaw's recurrence runs on the projected features, which are the narrower ones.
    """
    terms = project(x, weight.flatten(2)).flatten(0, 1).chunk(weight.shape[2], dim=-1)
    laplacian = laplacian.flatten(0, 1)
    current = terms[-1]
    previous = None
    for k in reversed(range(len(terms) - 1)):
        term = terms[k] if previous is None else terms[k] - previous
        previous = current
        current = torch.baddbmm(term, laplacian, previous, alpha=2 if k else 1)
    return current.unflatten(0, x.shape[:2])


def pool_pairs(x: Tensor) -> Tensor:
    """The maximum over nodes 2i and 2i + 1 of (model, graph, node, unit). An odd node stays."""
    image = x.flatten(0, 1)[:, :, None].permute(0, 3, 1, 2)
    pooled = functional.max_pool2d(image, (2, 1), ceil_mode=True)
    return pooled.permute(0, 2, 3, 1).reshape(*x.shape[:2], -1, x.shape[-1])


def coarsen(adjacency: Tensor) -> Tensor:
    """The graph between the pairs that `pool_pairs` merges: their edges summed, without loops."""
    odd = adjacency.shape[-1] % 2
    padded = functional.pad(adjacency, (0, odd, 0, odd)) if odd else adjacency
    rows = padded[..., ::2, :] + padded[..., 1::2, :]
    return (rows[..., ::2] + rows[..., 1::2]) * (1 - torch.eye(rows.shape[-2]).to(rows))


def pooling_order(adjacency: np.ndarray, levels: int) -> np.ndarray:
    """An order of the nodes in which each level's pairs are joined by heavy edges.

    Greedy matching, heaviest mean edge first. The one cluster that may be short of nodes always
    stays last, where `pool_pairs` expects it.
    """
    clusters = [[node] for node in range(len(adjacency))]
    for _ in range(levels):
        n_paired = len(clusters) // 2 * 2
        shares = np.zeros((n_paired, len(adjacency)))
        for row, cluster in zip(shares, clusters, strict=False):
            row[cluster] = 1 / len(cluster)
        first, second = np.triu_indices(n_paired, 1)
        heaviest = np.argsort(-(shares @ adjacency @ shares.T)[first, second], kind="stable")
        free = set(range(n_paired))
        partner = {}
        for a, b in zip(first[heaviest].tolist(), second[heaviest].tolist(), strict=True):
            if a in free and b in free:
                free -= {a, b}
                partner[b] = a
        merged = [clusters[partner[b]] + clusters[b] for b in sorted(partner)]
        clusters = merged + clusters[n_paired:]
    return np.fromiter(chain.from_iterable(clusters), np.int64)
