"""Common atlases: which one some regions are from, and what is known about each region."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache

import numpy as np
import pandas as pd

from mindprint.cohort import Regions
from mindprint.cohort.columns import counts_up
from mindprint.datasets.landmarks import data_table
from mindprint.errors import InputError, choose, listing

# Each atlas in words, and the pattern by which the name of a folder or file gives it away.
_SCHAEFER = {
    f"schaefer{count}{suffix}": (
        f"the {count}-parcel Schaefer atlas, in {n}-network order (Schaefer et al. 2018)",
        rf"schaefer.*{count}(parcels|p|x)?{n}(n|$)",
    )
    for count in (100, 200, 300, 400)
    for suffix, n in (("", 7), ("-17", 17))
}
_ATLASES = {
    "aal116": ("the AAL atlas (Tzourio-Mazoyer et al. 2002)", "aal"),
    "aal90": ("the cerebrum of the AAL atlas (Tzourio-Mazoyer et al. 2002)", "aal"),
    "basc064": ("the 64-cluster BASC atlas (Bellec et al. 2010)", None),
    "cc200": ("the CC200 atlas (Craddock et al. 2012)", "cc200|cpac200"),
    "glasser360": ("the HCP-MMP1 atlas (Glasser et al. 2016)", None),
    "harvard-oxford": ("the Harvard-Oxford atlas (Desikan et al. 2006)", "^(rois)?ho$"),
    "harvard-oxford-48": ("the Harvard-Oxford cortical atlas (Desikan et al. 2006)", "harvardox"),
    "power264": ("the 264 spheres of Power et al. (2011)", None),
    "shen268": ("the 268-node Shen atlas (Shen et al. 2013)", "shen"),
    **_SCHAEFER,
}
ATLAS_WORDS = {name: words for name, (words, _) in _ATLASES.items()}
SCHAEFER_NAME = re.compile(r"(?:1?7Networks_)?([LR])H_([A-Za-z]+)_((?:\w+_)?\d+)")
_SPELLINGS = {
    "left": "l",
    "lh": "l",
    "right": "r",
    "rh": "r",
    "cerebelum": "cerebellum",
    "precuneous": "precuneus",
    "opercular": "operculum",
}
_SAME_PLACE_MM = 4.0
_OTHER_PLACE_MM = 15.0
# Anyone might call a few regions Insula_L and Amygdala_R.
_LEAST_TELLING_NAMES = 12


def named_atlas(regions: Regions, atlas: str, parcellation: str) -> pd.DataFrame:
    """A row of facts per region, from the atlas that the user says they are from."""
    known = _atlases()[choose("atlas", atlas, _ATLASES)]
    for rows in (_by_name(regions, known), _by_label(regions, known), _by_number(regions, known)):
        if _enough(rows):
            break
    else:
        raise InputError(
            f"{parcellation} does not fit {atlas}, which has {len(known)} regions: it has "
            f"{len(regions)}, labelled {listing(regions.labels, 4)}. Name another atlas, or "
            "describe the regions in a regions.tsv with x, y and z."
        )
    if (apart_mm := _apart_mm(regions, known, rows)) > _OTHER_PLACE_MM:
        raise InputError(
            f"The coordinates of {parcellation} lie {apart_mm:.0f} mm from those of {atlas}, so "
            "it is another atlas or another order. Leave --anatomy out to go by the coordinates."
        )
    return _facts(regions, known, rows)


def recognised_atlas(regions: Regions, parcellation: str) -> pd.DataFrame | None:
    """As `named_atlas`, if the regions' names, labels, places or folder give an atlas away."""
    folder = re.sub(r"[^a-z0-9]", "", parcellation.lower())
    candidates = []
    for name, known in _atlases().items():
        pattern = _ATLASES[name][1]
        is_same_size = len(known) == len(regions)
        is_hinted = is_same_size and pattern is not None and re.search(pattern, folder) is not None
        has_most_codes = _has_codes(known) and len(regions) > len(known) / 2
        for rows, is_telling in (
            (_by_name(regions, known), len(regions) >= _LEAST_TELLING_NAMES),
            (_by_label(regions, known), has_most_codes),
            (_by_number(regions, known), is_hinted),
        ):
            # Where there are coordinates, they have the last word.
            if regions.xyz_mm is not None:
                is_telling = _apart_mm(regions, known, rows) <= _SAME_PLACE_MM
            if is_telling and _enough(rows):
                candidates.append(((rows >= 0).sum(), is_same_size, name, rows))
    if not candidates:
        return None
    *_, name, rows = max(candidates, key=lambda candidate: candidate[:2])
    return _facts(regions, _atlases()[name], rows)


@cache
def _atlases() -> dict[str, pd.DataFrame]:
    return {
        str(name): table.reset_index(drop=True)
        for name, table in data_table("atlases").groupby("atlas", sort=False)
    }


def _facts(regions: Regions, known: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
    """`is_own_name` marks the regions that go by the atlas's name for them."""
    facts = known.reindex(rows).reset_index(drop=True)
    return facts.assign(is_own_name=pd.Index(_keys(regions.names)).isin(_keys(known["name"])))


def _enough(rows: np.ndarray) -> bool:
    """Half will do, since atlases are often joined: Schaefer's cortex with a subcortex, say."""
    return bool((rows >= 0).sum() >= len(rows) / 2)


def _by_name(regions: Regions, known: pd.DataFrame) -> np.ndarray:
    """Each region's row of `known`, or -1."""
    keys = pd.Index(_keys(known["name"]))
    rows = np.maximum(
        keys.get_indexer(_keys(regions.names)), keys.get_indexer(_keys(regions.labels))
    )
    if SCHAEFER_NAME.fullmatch(known["name"][0]):
        # Every size of Schaefer's atlas reuses the names, so only a whole set tells which it is.
        count = sum(bool(SCHAEFER_NAME.fullmatch(name)) for name in regions.names)
        if not count == len(known) == (rows >= 0).sum():
            return np.full(len(regions), -1)
    return np.asarray(rows)


def _keys(names: Iterable[str]) -> list[str]:
    return list(map(_key, names))


@lru_cache(maxsize=2**14)
def _key(name: str) -> str:
    """One spelling for "L_V1_ROI", "V1_L" and "Left V1", and for "Cerebelum" and "Cerebellum"."""
    words = re.findall(r"[a-z]+|\d+", re.sub(r"^1?7networks_|_roi$", "", name.lower()))
    words = [_SPELLINGS.get(word, word.lstrip("0")) for word in words]
    if words and words[0] not in ("l", "r") and words[-1] in ("l", "r"):
        words = [words[-1], *words[:-1]]
    return " ".join(words)


def _has_codes(known: pd.DataFrame) -> bool:
    """Whether the labels are distinctive codes, such as AAL's 2001, and not a count from 1."""
    return bool(known["label"].iloc[-1] != str(len(known)))


def _by_label(regions: Regions, known: pd.DataFrame) -> np.ndarray:
    rows = np.asarray(pd.Index(known["label"]).get_indexer(list(regions.labels)))
    is_whole = (rows >= 0).all() and not _is_count(regions)
    return rows if is_whole else np.full(len(regions), -1)


def _by_number(regions: Regions, known: pd.DataFrame) -> np.ndarray:
    """Columns that are only counted fit an atlas of that very size, in its order."""
    if _is_count(regions):
        return np.arange(len(known)) if len(known) == len(regions) else np.full(len(regions), -1)
    return _by_label(regions, known)


def _is_count(regions: Regions) -> bool:
    """Whether the labels run 1, 2, 3 or 0, 1, 2, with or without a stem such as "ROI_"."""
    return counts_up([re.sub(r"^\D*0*(?=\d)", "", label) for label in regions.labels])


def _apart_mm(regions: Regions, known: pd.DataFrame, rows: np.ndarray) -> float:
    """The median distance between the given and the known centres; NaN if there are none."""
    found = rows >= 0
    if regions.xyz_mm is None or not found.any():
        return np.nan
    gaps = regions.xyz_mm[found] - known[["x", "y", "z"]].to_numpy()[rows[found]]
    return float(np.median(np.linalg.norm(gaps, axis=1)))
