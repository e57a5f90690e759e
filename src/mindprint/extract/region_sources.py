"""From what `--regions` names to regions with shapes."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from mindprint.cohort import Regions
from mindprint.datasets.atlases import ATLASES, fetch_atlas
from mindprint.datasets.region_sets import REGION_SETS
from mindprint.errors import InputError, choose, listing
from mindprint.extract.images import Grid, open_image, whole_array
from mindprint.extract.region_shapes import DenseLabels, LabelImage, Maps, Spheres
from mindprint.read.bids import entities, split_name
from mindprint.read.files import Reading, opening_as
from mindprint.read.series.stored import MAX_STORED_REGIONS
from mindprint.read.tables.regions import distinct_names, read_region_table


@dataclass(frozen=True, eq=False)
class RegionSource:
    """`name` is fit for a BIDS file name. `space` is None for adult MNI."""

    name: str
    regions: Regions
    shape: Spheres | LabelImage | Maps | DenseLabels
    space: str | None = None

    @cached_property
    def digest(self) -> str:
        """Changes whenever the regions or their shapes do."""
        digest = hashlib.sha256(repr((self.regions.labels, self.regions.names)).encode())
        for part in vars(self.shape).values():
            if isinstance(part, np.ndarray | Grid):
                digest.update(repr(part).encode() if isinstance(part, Grid) else part.tobytes())
        return digest.hexdigest()[:16]


def load_sources(
    choices: Sequence[str], radius_mm: float, space: str | None, reading: Reading
) -> list[RegionSource]:
    sources = [_load(choice, radius_mm, space, reading) for choice in dict.fromkeys(choices)]
    names = [source.name for source in sources]
    if len({name.casefold() for name in names}) < len(names):
        raise InputError(f"Two sets of regions would share a name: {listing(names)}. Rename one.")
    if len({isinstance(source.shape, DenseLabels) for source in sources}) > 1:
        raise InputError(
            "A dlabel needs CIFTI series, and other regions NIfTI. Extract each apart."
        )
    return sources


def _load(choice: str, radius_mm: float, space: str | None, reading: Reading) -> RegionSource:
    path = Path(choice)
    stem, extension = split_name(path.name)
    found = entities(path.name)
    name = re.sub("[^A-Za-z0-9]", "", found.get("atlas") or found.get("seg") or stem) or "regions"
    if not extension:
        choice = choose("region set, atlas or file", choice, [*REGION_SETS, *ATLASES])
        name = choice.replace("-", "")
        if choice in ATLASES:
            return from_image(name, *fetch_atlas(choice), reading)
        regions = REGION_SETS[choice]
        return RegionSource(name, regions, _spheres(regions, radius_mm, path))
    space = space or found.get("space") or found.get("tpl")
    if ".nii" in extension:
        table = path.with_name(stem + ".tsv")
        listed = read_region_table(table, reading)[0] if table.exists() else None
        return replace(from_image(name, path, listed, reading), space=space)
    regions, given = read_region_table(path, reading)
    radii = given["radius_mm"].fillna(radius_mm).to_numpy() if "radius_mm" in given else radius_mm
    return RegionSource(name, regions, _spheres(regions, radii, path), space)


def _spheres(regions: Regions, radius_mm: float | np.ndarray, path: Path) -> Spheres:
    radii = np.full(len(regions), radius_mm, dtype=float)
    plausible = radii.min() > 0 and radii.max() <= 100
    if regions.xyz_mm is None or np.abs(regions.xyz_mm).max() > 1e3 or not plausible:
        raise InputError(
            f"{path} needs x, y and z for every sphere, and any radius between 0 and 100, in mm."
        )
    return Spheres(regions.xyz_mm, radii)


def from_image(name: str, path: Path, listed: Regions | None, reading: Reading) -> RegionSource:
    """A label image, a stack of maps or a dlabel. `listed` gives the regions' names."""
    image = open_image(path)
    values = whole_array(image, path)
    shape: LabelImage | Maps | DenseLabels
    xyz_mm = None
    names = {}
    if values.ndim == 2:
        labels, positions = _positions(values[0], path)
        with opening_as("a dlabel file", path):
            names = {str(k): v[0] for k, v in image.header.get_axis(0).label[0].items()}
        shape = DenseLabels(positions, image.header.get_axis(1))
        if len(values) > 1:
            reason = f"{path.name} has {len(values)} maps; the first is used"
            reading.ledger.add("noted", reason, code="first_map")
    elif values.ndim == 3:
        labels, positions = _positions(values, path)
        shape = LabelImage(positions, Grid.of(image))
        xyz_mm = shape.region_means(shape.grid.to_mm).round(1)
    elif values.ndim == 4 and values.any(axis=(0, 1, 2)).all():
        counted = Regions.numbered(values.shape[3])
        labels = (listed if listed and len(listed) == len(counted) else counted).labels
        shape = Maps(values, Grid.of(image))
        peaks = [
            np.argwhere(v >= v.max() / 2).mean(axis=0) for v in np.abs(values).transpose(3, 0, 1, 2)
        ]
        xyz_mm = shape.grid.to_mm(np.array(peaks)).round(1)
    else:
        raise InputError(f"{path} should be a label image, or a stack of maps with none empty.")
    networks = None
    if listed:
        names = dict(zip(listed.labels, listed.names, strict=True))
        for label in sorted(names.keys() ^ {*labels}):
            where = "its table, but not in the image" if label in names else "the image, unnamed"
            about: dict[str, Any] = {"parcellation": name, "region": label}
            reading.ledger.add("noted", f"label in {where}", code="region_not_listed", **about)
        if listed.networks:
            network_of = dict(zip(listed.labels, listed.networks, strict=True))
            networks = tuple(network_of.get(label, "other") for label in labels)
    shown = distinct_names([" ".join(names.get(label, label).split()) for label in labels], labels)
    return RegionSource(name, Regions(labels, shown, xyz_mm, networks), shape)


def _positions(values: np.ndarray, path: Path) -> tuple[tuple[str, ...], np.ndarray]:
    """The labels above 0, and each voxel's position among them, counted from 1."""
    labelled = values > 0
    found = values[labelled]
    labels, inverse = np.unique(np.round(found), return_inverse=True)
    if not 0 < len(labels) <= MAX_STORED_REGIONS or np.abs(found - labels[inverse]).max() > 0.01:
        raise InputError(
            f"{path} is not a label image: it should hold whole numbers, one for each of 1 to "
            f"{MAX_STORED_REGIONS:,} regions. Give probabilistic maps as one 4D image."
        )
    positions = np.zeros(values.shape, dtype=np.int16)
    positions[labelled] = inverse + 1
    return tuple(str(int(label)) for label in labels), positions
