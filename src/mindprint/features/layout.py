"""What each column of a feature matrix means.

Features travel as one (sample, column) array, so that any scikit-learn estimator can take them.
Edges are always in the order of `numpy.triu_indices`, and an undirected edge is one column.
"""

from dataclasses import dataclass
from functools import cache
from math import isqrt
from typing import Literal

import numpy as np

Unit = Literal["edge", "edge+diagonal", "region", "latent"]


@cache
def edge_ends(n_regions: int, diagonal: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """The two regions of each edge."""
    return np.triu_indices(n_regions, 0 if diagonal else 1)


def to_edges(matrices: np.ndarray, diagonal: bool = False) -> np.ndarray:
    """(..., region, region) -> (..., edge)."""
    n_regions = matrices.shape[-1]
    flat = matrices.reshape(*matrices.shape[:-2], n_regions * n_regions)
    return np.take(flat, _edge_places(n_regions, diagonal), axis=-1)


@cache
def _edge_places(n_regions: int, diagonal: bool) -> np.ndarray:
    first, second = edge_ends(n_regions, diagonal)
    return first * n_regions + second


def count_regions(n_edges: int, diagonal: bool = False) -> int:
    n_regions = (isqrt(8 * n_edges + 1) + (-1 if diagonal else 1)) // 2
    if n_regions * (n_regions + (1 if diagonal else -1)) != 2 * n_edges:
        raise ValueError(f"{n_edges} columns are not the upper triangle of any square matrix.")
    return n_regions


def to_matrices(edges: np.ndarray, diagonal: bool = False, fill: float = 0.0) -> np.ndarray:
    """(..., edge) -> symmetric (..., region, region); `fill` stands in for an absent diagonal."""
    n_regions = count_regions(edges.shape[-1], diagonal)
    first, second = edge_ends(n_regions, diagonal)
    matrices = np.full((*edges.shape[:-1], n_regions, n_regions), fill, dtype=edges.dtype)
    matrices[..., first, second] = matrices[..., second, first] = edges
    return matrices


@dataclass(frozen=True)
class Block:
    """A run of columns that reshapes to (channel, unit).

    Channels are whatever repeats over the same edges or regions: a window's volumes (`feature`
    "series"), statistics, eigenvectors, or one ISFC matrix per reference clip. `size` is the
    number of regions, or of latent dimensions.
    """

    feature: str
    parcellation: str
    size: int
    unit: Unit = "edge"
    channels: int = 1

    @property
    def is_edges(self) -> bool:
        return self.unit in ("edge", "edge+diagonal")

    @property
    def has_diagonal(self) -> bool:
        return self.unit == "edge+diagonal"

    @property
    def n_units(self) -> int:
        if self.is_edges:
            return self.size * (self.size + (1 if self.has_diagonal else -1)) // 2
        return self.size

    @property
    def width(self) -> int:
        return self.channels * self.n_units

    def ends(self) -> tuple[np.ndarray, np.ndarray]:
        """Each column's two regions; they are the same for a column about one region."""
        own = np.arange(self.size)
        first, second = edge_ends(self.size, self.has_diagonal) if self.is_edges else (own, own)
        return np.tile(first, self.channels), np.tile(second, self.channels)


Layout = tuple[Block, ...]


def column_slices(layout: Layout) -> list[slice]:
    """Where each block lies, when blocks stand side by side."""
    stops = np.cumsum([block.width for block in layout]).tolist()
    return [slice(stop - block.width, stop) for block, stop in zip(layout, stops, strict=True)]


def block_columns(layout: Layout) -> dict[tuple[str, str], slice]:
    """Where each block lies, by its feature and parcellation."""
    names = [(block.feature, block.parcellation) for block in layout]
    return dict(zip(names, column_slices(layout), strict=True))
