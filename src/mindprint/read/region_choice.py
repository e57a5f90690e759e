"""`--regions` on data that are already parcellated."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mindprint.cohort import Cohort, Ledger, Parcellation, Regions
from mindprint.datasets.region_sets import REGION_SETS
from mindprint.errors import InputError, choose, listing
from mindprint.read.files import Reading
from mindprint.read.tables.regions import read_region_table

_POOR_MATCH_MM = 22
MAX_DISTANCE_MM = 40


def select_regions(cohort: Cohort, choice: str | Path) -> Cohort:
    """Keep the regions of a built-in set, a table of labels, or a table of sphere centres."""
    if not cohort.parcellations:
        raise InputError("--regions chooses among the regions of scans, and no DATA was given.")
    reading = Reading(cohort.ledger.copy(), dict(cohort.sources))
    if str(choice).endswith((".nii", ".nii.gz")):
        raise InputError(
            f"{choice} is an image, and these data are already series. Give a table of labels or "
            "centres, or use the image with `mindprint extract`."
        )
    if str(choice) not in REGION_SETS and (Path(choice).suffix or Path(choice).is_file()):
        wanted, given = read_region_table(Path(choice), reading)
        labelled = "label" in given
        named = "name" in given
    else:
        wanted = REGION_SETS[choose("region set or file", str(choice), REGION_SETS)]
        labelled = False
        named = True
    parcellations = []
    for parcellation in cohort.parcellations:
        columns = _columns(parcellation, wanted, labelled, reading.ledger)
        taken = parcellation.take_regions(columns)
        names = wanted.names if named else taken.regions.names
        networks = wanted.networks or taken.regions.networks
        regions = replace(taken.regions, names=names, networks=networks)
        parcellations.append(replace(taken, regions=regions))
    narrowed = replace(
        cohort, parcellations=tuple(parcellations), ledger=reading.ledger, sources=reading.sources
    )
    # Whoever has no such scan is here for another source.
    enough = [
        [
            not own
            or any((~np.isnan(run.values).all(axis=0)).sum() >= min(2, len(wanted)) for run in own)
            for own in p.runs
        ]
        for p in parcellations
    ]
    return narrowed.keep(np.all(enough, axis=0), "no signal in the chosen regions", "no_signal")


def _columns(
    parcellation: Parcellation, wanted: Regions, labelled: bool, ledger: Ledger
) -> list[int]:
    own = parcellation.regions
    keys = wanted.labels if labelled else wanted.names
    # Row numbers of a table of centres are no labels; and two sets can share a name, not a place.
    for spellings in (own.labels, own.names) if labelled else (own.names, own.labels):
        column_of = {spelling.casefold(): column for column, spelling in enumerate(spellings)}
        if all(key.casefold() in column_of for key in keys):
            columns = [column_of[key.casefold()] for key in keys]
            if wanted.xyz_mm is None or (own.xyz_mm is None and not keys[0].isdigit()):
                return columns
            if own.xyz_mm is None:
                if labelled:
                    return columns
            elif np.linalg.norm(own.xyz_mm[columns] - wanted.xyz_mm, axis=1).max() < (
                3 if keys[0].isdigit() else MAX_DISTANCE_MM
            ):
                return columns
    if wanted.xyz_mm is None:
        known = {spelling.casefold() for spelling in own.labels + own.names}
        missing = [key for key in keys if key.casefold() not in known] or keys
        raise InputError(
            f"{parcellation.name} has no region {listing(missing)}. Its labels are "
            f"{listing(own.labels, 5)}. Use a table made for this atlas, or one of centres."
        )
    return _nearest(parcellation, wanted, ledger)


def _nearest(parcellation: Parcellation, wanted: Regions, ledger: Ledger) -> list[int]:
    """A distinct parcel for each centre, with the least total distance."""
    from scipy.optimize import linear_sum_assignment

    own = parcellation.regions
    if own.xyz_mm is None or wanted.xyz_mm is None or len(own) < len(wanted):
        raise InputError(
            f"Matching {len(wanted)} spheres to parcels needs at least as many parcels with "
            f"coordinates, and {parcellation.name} has {0 if own.xyz_mm is None else len(own)}. "
            "Add a regions.tsv with x, y and z, or give --regions a table of labels."
        )
    distances_mm = np.linalg.norm(wanted.xyz_mm[:, None] - own.xyz_mm, axis=2)
    columns = linear_sum_assignment(distances_mm)[1]
    for name, column, distances in zip(wanted.names, columns, distances_mm, strict=True):
        reason = f"stands for {name}, {distances[column]:.0f} mm from its centre"
        if distances[column] > MAX_DISTANCE_MM:
            raise InputError(
                f"{parcellation.name} has no parcel within {MAX_DISTANCE_MM} mm of {name}: the "
                f"nearest free one, {own.names[column]}, is {distances[column]:.0f} mm away. Use "
                "an atlas that covers it, or a table of regions without it."
            )
        about: dict[str, Any] = {"parcellation": parcellation.name, "region": name}
        ledger.add("noted", f"parcel {own.names[column]} {reason}", code="region_stand_in", **about)
        if distances[column] > _POOR_MATCH_MM:
            far = (
                f"{own.names[column]}, at {distances[column]:.0f} mm, is a poor stand-in for {name}"
            )
            ledger.add("noted", far, code="poor_stand_in", caution=True, **about)
    return columns.tolist()
