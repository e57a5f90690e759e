"""`--regions` on data that are already parcellated."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from mindprint.cohort import Cohort, Ledger, Parcellation, Regions, Run
from mindprint.datasets.region_sets import REGION_SETS
from mindprint.errors import InputError, choose, listing
from mindprint.read.files import Reading
from mindprint.read.tables.regions import read_region_table

_SAME_PLACE_MM = 3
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
    enough = [[_has_signal(own, len(wanted)) for own in one.runs] for one in parcellations]
    return narrowed.keep(np.all(enough, axis=0), "no signal in the chosen regions", "no_signal")


def _has_signal(runs: Sequence[Run], n_regions: int) -> bool:
    """Whoever has no such scan is here for another source."""
    live = (np.sum(~np.isnan(run.values).all(axis=0)) for run in runs)
    return not runs or any(count >= min(2, n_regions) for count in live)


def _columns(
    parcellation: Parcellation, wanted: Regions, labelled: bool, ledger: Ledger
) -> list[int]:
    own = parcellation.regions
    keys = wanted.labels if labelled else wanted.names
    for spellings in (own.labels, own.names) if labelled else (own.names, own.labels):
        column_of = {spelling.casefold(): column for column, spelling in enumerate(spellings)}
        if all(key.casefold() in column_of for key in keys):
            columns = [column_of[key.casefold()] for key in keys]
            if _are_the_same(own.take(columns), wanted, keys[0].isdigit(), labelled):
                return columns
    if wanted.xyz_mm is None:
        known = {spelling.casefold() for spelling in own.labels + own.names}
        missing = [key for key in keys if key.casefold() not in known] or keys
        raise InputError(
            f"{parcellation.name} has no region {listing(missing)}. Its labels are "
            f"{listing(own.labels, 5)}. Use a table made for this atlas, or one of centres."
        )
    return _nearest(parcellation, wanted, ledger)


def _are_the_same(found: Regions, wanted: Regions, by_number: bool, labelled: bool) -> bool:
    """Row numbers of a table of centres are no labels; sets can share a name and not a place."""
    if wanted.xyz_mm is None:
        return True
    if found.xyz_mm is None:
        return labelled or not by_number
    apart_mm = np.linalg.norm(found.xyz_mm - wanted.xyz_mm, axis=1).max()
    return bool(apart_mm < (_SAME_PLACE_MM if by_number else MAX_DISTANCE_MM))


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
        parcel = own.names[column]
        apart_mm = distances[column]
        if apart_mm > MAX_DISTANCE_MM:
            raise InputError(
                f"{parcellation.name} has no parcel within {MAX_DISTANCE_MM} mm of {name}: the "
                f"nearest free one, {parcel}, is {apart_mm:.0f} mm away. Use an atlas that covers "
                "it, or a table of regions without it."
            )
        note = partial(ledger.add, "noted", parcellation=parcellation.name, region=name)
        reason = f"parcel {parcel} stands for {name}, {apart_mm:.0f} mm from its centre"
        note(reason, code="region_stand_in")
        if apart_mm > _POOR_MATCH_MM:
            reason = f"{parcel}, at {apart_mm:.0f} mm, is a poor stand-in for {name}"
            note(reason, code="poor_stand_in", caution=True)
    return columns.tolist()
