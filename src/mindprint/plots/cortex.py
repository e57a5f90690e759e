"""Regions' values on the cortical surface, fsaverage5, which nilearn ships."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from scipy.ndimage import distance_transform_edt
from scipy.spatial import KDTree

from mindprint.datasets.landmarks import locate, near_cortex
from mindprint.datasets.yeo import CEREBELLUM, SUBCORTEX
from mindprint.errors import InputError
from mindprint.plots.canvas import DIVERGING, drawing, finish
from mindprint.plots.maps import label_image, of_one_atlas
from mindprint.plots.source import ResultOrFolder, Where
from mindprint.plots.values import Values, default_values, region_values, scale_words

# Atlases of gyri have up to 48 a side, which are too long and bent for centres to stand for them.
_LEAST_PARCELS_A_SIDE = 49
_FARTHEST_FROM_CENTRE_MM = 25
_FARTHEST_FROM_CORTEX_MM = 7
_PIXELS_PER_MM = 1.6
# The hemisphere of each view, and whether it is seen from the left.
_VIEWS = (("left", True), ("left", False), ("right", True), ("right", False))


def surface(
    result: ResultOrFolder,
    ax: Axes | None = None,
    *,
    values: Values | None = None,
    where: Where = None,
    atlas: str | Path | None = None,
) -> Figure:
    """Each region's value on the inflated cortex, from the side and from the midline.

    With `atlas`, the parcellation's label image in MNI space, parcels have their own borders.
    Without it, each point takes the value of the nearest centre, which needs a whole-cortex atlas.

    Parameters
    ----------
    result : Result or path
        What an analysis returned, or the folder that it was saved in.
    ax : Axes, optional
        Where to draw; by default a new figure.
    values : {"pattern", "importance", "attribution"}, optional
        The tested pattern, what the model relies on, or one prediction's attributions; by default
        the first that the result has.
    where : dict, optional
        Values of columns such as `method`, `group_a` or `participant_id`, to pick rows by; by
        default the first.
    atlas : path, optional
        The parcellation's label image.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> import mindprint
    >>> cohort = mindprint.Cohort.from_arrays(
    ...     np.random.default_rng(0).normal(size=(20, 50, 100)), pd.DataFrame({"y": range(20)})
    ... )
    >>> result = mindprint.predict(cohort, target="y", cv="kfold:2", anatomy="schaefer100")
    >>> len(mindprint.plots.surface(result, values="importance").numbers)
    100
    """
    from nilearn.datasets import fetch_surf_fsaverage
    from nilearn.surface import load_surf_mesh

    values = values or default_values(result)
    regions = of_one_atlas(region_values(result, values, where), atlas)
    if atlas is None and not covers_cortex(regions):
        raise InputError(
            "A surface needs regions that cover both hemispheres, with their centres, or the "
            "parcellation's label image as `atlas`."
        )
    largest = float(regions["value"].abs().max()) or 1
    is_signed = (regions["value"] < 0).any()
    scale = ScalarMappable(
        Normalize(-largest if is_signed else regions["value"].min(), largest),
        DIVERGING if is_signed else "Oranges",
    )
    files = fetch_surf_fsaverage("fsaverage5")
    inflated = {}
    painted = {}
    for side in ("left", "right"):
        inflated[side] = load_surf_mesh(files[f"infl_{side}"])
        outer, inner = (load_surf_mesh(files[f"{kind}_{side}"]) for kind in ("pial", "white"))
        xyz_mm = (outer.coordinates + inner.coordinates) / 2
        if atlas is None:
            found = _by_centre(regions, side, xyz_mm)
        else:
            found = _by_label(regions, atlas, xyz_mm)
        # The mesh closes over the thalamus and the callosum, which are no cortex.
        found[~near_cortex(xyz_mm, _FARTHEST_FROM_CORTEX_MM)] = np.nan
        painted[side] = np.where(np.isnan(found)[:, None], 0.85, scale.to_rgba(found)[:, :3])
    with drawing(ax, 40, wide=True) as plot:
        for place, (side, from_left) in enumerate(_VIEWS):
            mesh = inflated[side]
            picture = _picture(mesh.coordinates, mesh.faces, painted[side], from_left)
            height = 0.96 * picture.shape[0] / picture.shape[1]
            plot.imshow(picture, extent=(place + 0.02, place + 0.98, 0, height), origin="lower")
            seen = "lateral" if (side == "left") == from_left else "medial"
            plot.text(place + 0.5, height + 0.04, f"{side.capitalize()}, {seen}", ha="center")
        plot.set(xlim=(0, len(_VIEWS)), ylim=(0, height + 0.1))
        plot.axis("off")
        label = scale_words(result, values)
        plot.figure.colorbar(scale, ax=plot, shrink=0.7, aspect=12, pad=0.01, label=label)
    return finish(plot, regions[["parcellation", "region", "anatomy", "value"]])


def covers_cortex(regions: pd.DataFrame) -> bool:
    """Whether a table of anatomy has enough cortical centres to stand in for their parcels."""
    sides = _cortical(regions)["side"]
    return bool(min((sides == "left").sum(), (sides == "right").sum()) >= _LEAST_PARCELS_A_SIDE)


def _cortical(regions: pd.DataFrame) -> pd.DataFrame:
    placed = regions[regions["x"].notna() & regions["side"].isin(["left", "midline", "right"])]
    if placed.empty:
        return placed
    parts = locate(placed[["x", "y", "z"]].to_numpy(float))["yeo7"]
    return placed[(parts.notna() & ~parts.isin([SUBCORTEX, CEREBELLUM])).to_numpy()]


def _by_centre(regions: pd.DataFrame, side: str, xyz_mm: np.ndarray) -> np.ndarray:
    own = _cortical(regions)
    own = own[own["side"].isin([side, "midline"])]
    distances, nearest = KDTree(own[["x", "y", "z"]]).query(xyz_mm)
    return np.where(distances < _FARTHEST_FROM_CENTRE_MM, own["value"].to_numpy()[nearest], np.nan)


def _by_label(regions: pd.DataFrame, atlas: str | Path, xyz_mm: np.ndarray) -> np.ndarray:
    """Each vertex takes the nearest labelled voxel, if that is no more than a voxel or so away."""
    image, rows = label_image(regions, atlas)
    voxels = np.argwhere(rows >= 0)
    places = voxels @ image.affine[:3, :3].T + image.affine[:3, 3]
    distances, nearest = KDTree(places).query(xyz_mm)
    found = regions["value"].to_numpy()[rows[tuple(voxels[nearest].T)]]
    return np.where(distances <= max(image.header.get_zooms()[:3]) + 1, found, np.nan)


def _picture(
    xyz: np.ndarray, faces: np.ndarray, colours: np.ndarray, from_left: bool
) -> np.ndarray:
    """An RGBA image of a convex mesh, in which each pixel shows the nearest vertex in sight."""
    corners = xyz[faces]
    normals = np.zeros_like(xyz)
    across = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    np.add.at(normals, faces, across[:, None])
    toward = -1 if from_left else 1
    facing = toward * normals[:, 0] / np.linalg.norm(normals, axis=1)
    in_sight = facing > 0
    flat = (xyz[in_sight, 1:] * [toward, 1] * _PIXELS_PER_MM)[:, ::-1]
    flat -= flat.min(axis=0) - 2
    rows, columns = flat.round().astype(int).T
    shaded = np.zeros((rows.max() + 3, columns.max() + 3, 3), dtype=np.float32)
    shaded[rows, columns] = colours[in_sight] * (0.55 + 0.45 * facing[in_sight, None] ** 0.7)
    is_between = np.ones(shaded.shape[:2], dtype=bool)
    is_between[rows, columns] = False
    distances, nearest = distance_transform_edt(is_between, return_indices=True)
    return np.dstack([shaded[tuple(nearest)], distances < 3 * _PIXELS_PER_MM])
