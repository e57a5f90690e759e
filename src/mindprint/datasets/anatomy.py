"""Each region's network, side and readable name, from its atlas or its MNI coordinates."""

import re
from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
import pandas as pd

from mindprint.cohort import Ledger, Regions
from mindprint.datasets.known_atlases import (
    ATLAS_WORDS,
    SCHAEFER_NAME,
    named_atlas,
    recognised_atlas,
)
from mindprint.datasets.landmarks import locate
from mindprint.datasets.yeo import UNASSIGNED, YEO7, YEO17
from mindprint.errors import InputError, listing

Grouping = Literal["yeo7", "yeo17", "given"]
XYZ = ["x", "y", "z"]
_FACTS = ["atlas", "title", "side", "structure", "yeo7", "yeo17", *XYZ]
_COLUMNS = ["parcellation", "label", "region", "anatomy", "side", "structure", "network"]
_MOST_OUTSIDE = 0.2
# In atlases whose parcels keep to one hemisphere, at most about a fifth are this near the midline.
_NEAR_MIDLINE_MM = 5.0
_MOST_NEAR_MIDLINE = 0.4
_BILATERAL_WITHIN_MM = 20.0
_LEAST_WHOLE_BRAIN = 30


def anatomy_table(
    parcellations: Mapping[str, Regions],
    ledger: Ledger,
    atlases: Sequence[str] = (),
    networks: Grouping | None = None,
) -> pd.DataFrame:
    """anatomy.tsv: a row per region, in the order of the data.

    `region` is the name that other tables use, and `anatomy` the one to show. `network` is
    missing throughout where nothing is known; otherwise `grouping` says whose networks they are.
    `atlases` name the atlas of each parcellation in turn, with "auto" for one to be recognised.
    """
    if atlases and len(atlases) != len(parcellations):
        raise InputError(
            f"--anatomy names {len(atlases)} atlases for {len(parcellations)} parcellations "
            f"({listing(parcellations)}). Give one for each, in order; 'auto' skips one."
        )
    if not parcellations:
        return pd.DataFrame(columns=[*_COLUMNS, *XYZ, "atlas", "grouping"])
    without = [name for name, regions in parcellations.items() if regions.networks is None]
    if networks == "given" and without:
        raise InputError(
            f"--networks given needs a network column in the regions.tsv of {listing(without)}."
        )
    grouping = networks or ("yeo7" if without else "given")
    tables = []
    for place, (name, regions) in enumerate(parcellations.items()):
        table = _describe(regions, name, atlases[place] if atlases else "auto", ledger)
        table["network"] = regions.networks if grouping == "given" else table[grouping]
        if networks is not None and table["network"].isna().all():
            raise InputError(
                f"--networks {networks} needs to know where the regions of {name} are. Name "
                "their atlas with --anatomy, or give MNI coordinates x, y and z in a regions.tsv."
            )
        tables.append(table)
    table = pd.concat(tables, ignore_index=True)
    if table["network"].notna().any():
        reason = "in no network: nothing places it in grey matter"
        for name, region in table.loc[table["network"].isna(), ["parcellation", "region"]].values:
            ledger.add("noted", reason, code="no_network", parcellation=name, region=region)
        table["network"] = table["network"].fillna(UNASSIGNED)
    table["grouping"] = grouping if table["network"].notna().any() else None
    return table[[*_COLUMNS, *XYZ, "atlas", "grouping"]]


def with_anatomy(table: pd.DataFrame, anatomy: pd.DataFrame) -> pd.DataFrame:
    """A table of edges, with its regions' readable names and networks in new last columns."""
    if not {"parcellation", "region_a", "region_b"} <= set(table):
        return table
    rows = {end: region_rows(anatomy, table, f"region_{end}") for end in "ab"}
    added = {
        f"{column}_{end}": anatomy[column].array.take(rows[end], allow_fill=True)
        for column in ("anatomy", "network")
        for end in "ab"
    }
    return table.assign(**added)


def region_rows(anatomy: pd.DataFrame, table: pd.DataFrame, column: str) -> np.ndarray:
    """The row of `anatomy` of each region named in a column of `table`; -1 for other names."""
    known = pd.MultiIndex.from_frame(anatomy[["parcellation", "region"]])
    return np.asarray(known.get_indexer(pd.MultiIndex.from_frame(table[["parcellation", column]])))


def _describe(regions: Regions, parcellation: str, atlas: str, ledger: Ledger) -> pd.DataFrame:
    """What the atlas knows comes first, then what the names say, then what the places do."""
    if atlas == "auto":
        known = recognised_atlas(regions, parcellation)
    else:
        known = named_atlas(regions, atlas, parcellation)
    table = pd.DataFrame(index=range(len(regions)), columns=_FACTS, dtype=object)
    if known is not None:
        table = known[_FACTS].astype(object)
    if known is not None and atlas == "auto":
        reason = f"recognised as {ATLAS_WORDS[known['atlas'].dropna().iloc[0]]}"
        ledger.add("noted", reason, code="atlas_recognised", parcellation=parcellation)
    table = table.fillna(_from_schaefer_names(regions.names))
    if regions.xyz_mm is not None:
        table[XYZ] = regions.xyz_mm
        if table[["structure", "yeo7", "yeo17"]].isna().any(axis=None):
            table = table.fillna(_from_places(regions.xyz_mm, parcellation, ledger))
    table[XYZ] = table[XYZ].astype(float)
    return table.assign(
        parcellation=parcellation,
        label=regions.labels,
        region=regions.names,
        anatomy=_readable_names(regions, table, known),
    )


def _from_schaefer_names(names: Sequence[str]) -> pd.DataFrame:
    """Schaefer's names hold the side and the network, at every size and in every release."""
    rows = {}
    for row, name in enumerate(names):
        if parts := SCHAEFER_NAME.fullmatch(name):
            side, code, rest = parts.groups()
            yeo17 = YEO17.get(code)
            if code == "Limbic" and rest.startswith(("OFC", "TempPole")):
                yeo17 = YEO17["LimbicB" if rest.startswith("OFC") else "LimbicA"]
            # A 17-network name goes with the one of the seven that holds most of that network.
            parent = "Default" if code == "TempPar" else re.sub(r"(Cent|Peri|[ABC])$", "", code)
            side = "left" if side == "L" else "right"
            rows[row] = {"side": side, "yeo7": YEO7.get(parent), "yeo17": yeo17}
    table = pd.DataFrame.from_dict(rows, "index", columns=["side", "yeo7", "yeo17"])
    # The 7-network order names the two limbic parts too, but none of the other 15.
    return table if table["yeo17"].notna().all() else table.drop(columns="yeo17")


def _from_places(xyz_mm: np.ndarray, parcellation: str, ledger: Ledger) -> pd.DataFrame:
    found = locate(xyz_mm)
    outside = found["structure"].isna().mean()
    if outside > _MOST_OUTSIDE:
        reason = f"{outside:.0%} of the centres lie outside a brain in MNI space, so none is placed"
        ledger.add("noted", reason, code="not_mni", parcellation=parcellation)
        return found.iloc[:0]
    from_midline_mm = np.abs(xyz_mm[:, 0])
    near = np.mean(from_midline_mm < _NEAR_MIDLINE_MM)
    if len(xyz_mm) >= _LEAST_WHOLE_BRAIN and near > _MOST_NEAR_MIDLINE:
        reason = (
            f"{near:.0%} of the centres lie on the midline, as those of parcels in both "
            "hemispheres do; centres near it say nothing of where a parcel is, and are not used"
        )
        ledger.add("noted", reason, code="bilateral_parcels", parcellation=parcellation)
        return found[from_midline_mm >= _BILATERAL_WITHIN_MM]
    return found


def _readable_names(regions: Regions, table: pd.DataFrame, known: pd.DataFrame | None) -> pd.Series:
    """Numbers and atlases' codes give way to anatomy; names that the user chose are kept."""
    names = pd.Series(regions.names, dtype=object)
    stems = names.str.replace(r"[\W_]*\d+$", "", regex=True)
    is_number = (stems != names) & (stems.map(stems.value_counts()) > len(names) / 2)
    is_code = is_number | names.map(SCHAEFER_NAME.fullmatch).notna()
    if known is not None:
        is_code |= known["is_own_name"]
    sides = table["side"].where(table["side"].isin(["left", "right"]), "")
    places = (sides + " " + table["structure"].fillna("")).str.strip()
    places = places.str[:1].str.upper() + places.str[1:]
    tags = names.str.extract(r"0*(\d+)$")[0].where(is_number, names)
    titles = table["title"].fillna((places + " (" + tags + ")").where(table["structure"].notna()))
    readable = titles.where(is_code & titles.notna(), names)
    return readable.mask(readable.duplicated(keep=False), names)
