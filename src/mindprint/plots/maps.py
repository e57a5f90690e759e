"""Regions' values as files for other viewers: NIfTI, CIFTI, and BrainNet Viewer's."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
import pandas as pd
from nibabel import cifti2
from nibabel.filebasedimages import ImageFileError

from mindprint.datasets.yeo import in_order
from mindprint.errors import InputError, listing
from mindprint.plots.source import ResultOrFolder, Where, table_of
from mindprint.plots.values import (
    Values,
    default_values,
    region_values,
    require_places,
    shown_edges,
)

_FARTHEST_CENTRES_MM = 10


def write_map(
    result: ResultOrFolder,
    atlas: str | Path,
    out: str | Path,
    *,
    values: Values | None = None,
    where: Where = None,
) -> Path:
    """Write each region's value into its parcel of `atlas`, and return the file's path.

    A label image in MNI space gives `out`.nii.gz, and a CIFTI .dlabel.nii gives `out`.dscalar.nii.
    Whatever is in no region, or has no value, is zero.

    Parameters
    ----------
    result : Result or path
        What an analysis returned, or the folder that it was saved in.
    atlas : path
        The parcellation's label image.
    out : path
        The file's name, without its extension.
    values : {"pattern", "importance", "attribution"}, optional
        The tested pattern, what the model relies on, or one prediction's attributions; by default
        the first that the result has.
    where : dict, optional
        Values of columns such as `method`, `group_a` or `participant_id`, to pick rows by; by
        default the first.

    Examples
    --------
    >>> import nibabel as nib
    >>> import numpy as np
    >>> import pandas as pd
    >>> import mindprint
    >>> cohort = mindprint.Cohort.from_arrays(
    ...     np.random.default_rng(0).normal(size=(20, 50, 8)), pd.DataFrame({"y": range(20)})
    ... )
    >>> result = mindprint.predict(cohort, target="y", cv="kfold:2")
    >>> labels = np.arange(1, 9, dtype=np.int16).reshape(2, 2, 2)
    >>> nib.Nifti1Image(labels, np.eye(4)).to_filename("atlas.nii")
    >>> mindprint.plots.write_map(result, "atlas.nii", "pattern").name
    'pattern.nii.gz'
    """
    values = values or default_values(result)
    regions = of_one_atlas(region_values(result, values, where), atlas)
    image, rows = label_image(regions, atlas)
    painted = np.append(regions["value"].fillna(0), 0).astype(np.float32)[rows]
    stem = str(out).removesuffix(".gz").removesuffix(".nii").removesuffix(".dscalar")
    if isinstance(image, cifti2.Cifti2Image):
        path = Path(f"{stem}.dscalar.nii")
        axes = (cifti2.ScalarAxis([values]), image.header.get_axis(1))
        dense = cifti2.Cifti2Image(painted[None], axes)
        dense.nifti_header.set_intent("ConnDenseScalar")
        dense.to_filename(path)
    else:
        path = Path(f"{stem}.nii.gz")
        nib.Nifti1Image(painted, image.affine).to_filename(path)
    return path


def write_brainnet(
    result: ResultOrFolder, out: str | Path, *, values: Values | None = None, where: Where = None
) -> tuple[Path, Path]:
    """Write `out`.node and `out`.edge for BrainNet Viewer, and return their paths.

    Nodes are coloured by network and sized by their number of edges, plus one. The matrix holds
    the edges that pass, and zero elsewhere. Regions with no coordinates are not in the files.

    Parameters
    ----------
    result : Result or path
        What an analysis returned, or the folder that it was saved in.
    out : path
        The file's name, without its extension.
    values : {"pattern", "importance", "attribution"}, optional
        The tested pattern, what the model relies on, or one prediction's attributions; by default
        the first that the result has.
    where : dict, optional
        Values of columns such as `method`, `group_a` or `participant_id`, to pick rows by; by
        default the first.

    Examples
    --------
    >>> import mindprint
    >>> cohort = mindprint.simulate_cohort(40, 12, effect=0.4)
    >>> result = mindprint.predict(cohort, target="group", cv="kfold:2")
    >>> [path.name for path in mindprint.plots.write_brainnet(result, "brain")]
    ['brain.node', 'brain.edge']
    """
    anatomy = table_of(result, "anatomy")
    require_places(anatomy, "BrainNet Viewer")
    edges = shown_edges(result, values or default_values(result), where)
    matrix = np.zeros((len(anatomy), len(anatomy)))
    first, second = (edges[end].to_numpy(int) for end in ("first", "second"))
    matrix[first, second] = matrix[second, first] = edges["value"]
    placed = anatomy["x"].notna().to_numpy()
    matrix = matrix[np.ix_(placed, placed)]
    networks = anatomy["network"][placed].fillna("")
    nodes = anatomy[placed][["x", "y", "z"]].assign(
        colour=pd.Index(in_order(networks)).get_indexer(networks) + 1,
        size=np.count_nonzero(matrix, axis=1) + 1,
        label=anatomy["anatomy"].str.replace(r"[\s#\"]+", ".", regex=True),
    )
    paths = Path(f"{out}.node"), Path(f"{out}.edge")
    nodes.to_csv(paths[0], sep="\t", header=False, index=False)
    np.savetxt(paths[1], matrix, "%.6g", "\t")
    return paths


def of_one_atlas(regions: pd.DataFrame, atlas: str | Path | None) -> pd.DataFrame:
    """Of several parcellations, the first; or, given `atlas`, the first that fits it."""
    parts = [part for _, part in regions.groupby("parcellation", sort=False)]
    if atlas is None:
        return parts[0]
    for part in parts[:-1]:
        with suppress(InputError):
            label_image(part, atlas)
            return part
    return parts[-1]


def label_image(regions: pd.DataFrame, atlas: str | Path) -> tuple[Any, np.ndarray]:
    """The atlas, and for each of its voxels or vertices the place in `regions`, or -1."""
    try:
        image: Any = nib.load(atlas)
        labels = np.squeeze(np.asarray(image.dataobj))
    except (OSError, EOFError, ImageFileError) as error:
        raise InputError(f"{atlas} cannot be read as a label image: {error}") from None
    is_cifti = isinstance(image, cifti2.Cifti2Image)
    if labels.ndim != (1 if is_cifti else 3) or not np.allclose(labels, labels.round(), atol=1e-3):
        raise InputError(f"{atlas} is not one map of whole numbers, a number for each parcel.")
    numbers, parcels = np.unique(labels.round().astype(int), return_inverse=True)
    names = [""] * len(numbers)
    if is_cifti and isinstance(axis := image.header.get_axis(0), cifti2.LabelAxis):
        names = [axis.label[0].get(number, ("",))[0] for number in numbers]
    rows = _rows(regions, numbers, names, atlas)[parcels].reshape(labels.shape)
    if not is_cifti:
        _require_same_places(regions, rows, image.affine, atlas)
    return image, rows


def _rows(
    regions: pd.DataFrame, numbers: np.ndarray, names: list[str], atlas: str | Path
) -> np.ndarray:
    """Parcels are matched to regions by name, or else by label, or else in order."""
    is_parcel = numbers != 0
    by_name = pd.Index(regions["region"]).get_indexer(names)
    by_label = pd.Index(regions["label"]).get_indexer(numbers.astype(str))
    for rows in (by_name, by_label):
        if len(set(rows[is_parcel]) - {-1}) == len(regions):
            return np.where(is_parcel, rows, -1)
    if is_parcel.sum() == len(regions):
        return np.where(is_parcel, np.cumsum(is_parcel) - 1, -1)
    raise InputError(
        f"{atlas} has {is_parcel.sum()} parcels ({listing(numbers[is_parcel], 4)}), which do not "
        f"include the result's {len(regions)} regions ({listing(regions['label'], 4)}). Give the "
        "label image that the series were extracted with."
    )


def _require_same_places(
    regions: pd.DataFrame, rows: np.ndarray, affine: np.ndarray, atlas: str | Path
) -> None:
    places = pd.DataFrame(nib.affines.apply_affine(affine, np.argwhere(rows >= 0)))
    centres = places.groupby(rows[rows >= 0]).mean().to_numpy()
    apart_mm = pd.Series(np.linalg.norm(centres - regions[["x", "y", "z"]].to_numpy(float), axis=1))
    if apart_mm.count() and apart_mm.median() > _FARTHEST_CENTRES_MM:
        raise InputError(
            f"The parcels of {atlas} lie {apart_mm.median():.0f} mm from the result's regions. "
            "Give the label image that the series were extracted with."
        )
