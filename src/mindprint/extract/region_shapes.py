"""The kinds of region, and the weights that each puts on the voxels of a grid."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from mindprint.errors import InputError
from mindprint.extract.images import Grid


@dataclass(frozen=True, eq=False)
class VoxelWeights:
    """`matrix` is (region, voxel). `in_view` is each region's share inside the field of view.

    Regions are averaged, or with `unmix` fitted to each volume together, by least squares.
    """

    matrix: sparse.csr_array
    in_view: np.ndarray
    unmix: bool = False


def _members(regions: np.ndarray, voxels: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(voxels)), (regions, voxels)), shape=shape)


@dataclass(frozen=True, eq=False)
class Spheres:
    centres_mm: np.ndarray
    radii_mm: np.ndarray

    def on(self, grid: Grid, mask: np.ndarray | None) -> VoxelWeights:
        members = []
        in_view = []
        diagonal_mm = np.linalg.norm(grid.voxel_mm)
        for centre, radius in zip(self.centres_mm, self.radii_mm, strict=True):
            reach = np.minimum(np.ceil((radius + diagonal_mm) / grid.voxel_mm), 200).astype(int)
            steps = np.indices(2 * reach + 1).reshape(3, -1).T - reach
            around = steps + np.round(grid.to_indices(centre)).astype(int)
            distance = np.linalg.norm(grid.to_mm(around) - centre, axis=1)
            seen = grid.holds(around)
            voxels = np.ravel_multi_index(around.T, grid.shape, mode="clip", order="F")
            within = distance <= radius + 1e-9
            # A sphere smaller than a voxel takes the nearest voxel in the brain.
            usable = seen if mask is None else seen & mask[voxels]
            if radius < diagonal_mm / 2 and not (within & usable).any():
                nearness = np.where(usable & (distance <= diagonal_mm), distance, np.inf)
                nearest = np.lexsort((np.abs(steps).sum(axis=1), nearness))[0]
                within = np.arange(len(around)) == nearest
            members.append(voxels[within & seen])
            in_view.append(seen[within].mean())
        regions = np.repeat(np.arange(len(members)), [len(own) for own in members])
        shape = (len(members), math.prod(grid.shape))
        return VoxelWeights(_members(regions, np.concatenate(members), shape), np.array(in_view))


@dataclass(frozen=True, eq=False)
class LabelImage:
    """`positions` holds each voxel's region, counted from 1, or 0."""

    positions: np.ndarray
    grid: Grid

    def region_means(self, of_voxels: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Average a function of voxel indices, (voxel, 3) -> (voxel, k), within each region."""
        indices = np.argwhere(self.positions)
        regions = self.positions[tuple(indices.T)] - 1
        sums = [np.bincount(regions, values) for values in of_voxels(indices).T]
        return np.column_stack(sums) / np.bincount(regions)[:, None]

    def on(self, grid: Grid, mask: np.ndarray | None) -> VoxelWeights:
        positions = grid.resample(self.positions, self.grid)
        voxels = np.flatnonzero(positions)
        seen = self.region_means(lambda i: grid.holds(grid.to_indices(self.grid.to_mm(i)))[:, None])
        matrix = _members(positions[voxels] - 1, voxels, (len(seen), len(positions)))
        return VoxelWeights(matrix, seen[:, 0])


@dataclass(frozen=True, eq=False)
class Maps:
    """Overlapping, graded regions: `maps` is (x, y, z, region)."""

    maps: np.ndarray
    grid: Grid

    def on(self, grid: Grid, mask: np.ndarray | None) -> VoxelWeights:
        rows = []
        in_view = []
        for volume in np.moveaxis(self.maps, 3, 0):
            rows.append(sparse.csr_array(grid.resample(volume.astype(float), self.grid, 1)[None]))
            seen = grid.holds(grid.to_indices(self.grid.to_mm(np.argwhere(volume))))
            in_view.append(np.average(seen, weights=np.abs(volume[volume != 0])))
        return VoxelWeights(sparse.vstack(rows, format="csr"), np.array(in_view), unmix=True)


@dataclass(frozen=True, eq=False)
class DenseLabels:
    """A dlabel file: `positions` holds the region of each grayordinate of `axis`, or 0."""

    positions: np.ndarray
    axis: Any

    def on(self, axis: Any, mask: np.ndarray | None) -> VoxelWeights:
        """Grayordinates are matched by structure and vertex, as two files list different ones."""
        meshes = self.axis.nvertices.keys() & axis.nvertices.keys()
        volumes = self.axis.affine is not None and axis.affine is not None
        if any(self.axis.nvertices[name] != axis.nvertices[name] for name in meshes) or (
            volumes and not np.allclose(self.axis.affine, axis.affine, atol=1e-3)
        ):
            raise InputError(
                f"the dlabel ({self.axis.nvertices}) and the series ({axis.nvertices}) are on "
                "different meshes or voxels. Use a dlabel of the series' density."
            )
        position_of = dict(zip(_places(self.axis), self.positions.tolist(), strict=True))
        positions = np.array([position_of.get(place, 0) for place in _places(axis)])
        found = np.flatnonzero(positions)
        count = self.positions.max()
        matrix = _members(positions[found] - 1, found, (count, len(positions)))
        return VoxelWeights(matrix, matrix.sum(axis=1) / np.bincount(self.positions)[1:])


def _places(axis: Any) -> list[tuple]:
    structures = np.where(axis.surface_mask, axis.name, "")
    return list(zip(structures.tolist(), axis.vertex.tolist(), *axis.voxel.T.tolist(), strict=True))
