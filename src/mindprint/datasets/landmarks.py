"""The network and the anatomical structure at MNI coordinates, by a vote of nearby landmarks.

A landmark is the centre of a small piece of grey matter that lies in one structure and one
network. data/README.md says where they come from.
"""

from functools import cache
from importlib.resources import files

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from mindprint.datasets.yeo import CEREBELLUM, SUBCORTEX

# About the spread of a parcel around its centre, in an atlas of a few hundred.
SPREAD_MM = 5.0
FARTHEST_MM = 12.0
MIDLINE_MM = 2.0
_VOTERS = 64


def data_table(name: str) -> pd.DataFrame:
    with (files("mindprint.datasets") / "data" / f"{name}.tsv.gz").open("rb") as file:
        return pd.read_csv(file, sep="\t", compression="gzip", dtype={"label": str, "name": str})


@cache
def landmarks(cortex_only: bool = False) -> pd.DataFrame:
    table = data_table("landmarks")
    return table[~table["yeo7"].isin([SUBCORTEX, CEREBELLUM])] if cortex_only else table


def near_cortex(xyz_mm: np.ndarray, within_mm: float) -> np.ndarray:
    distances, _ = KDTree(landmarks(cortex_only=True)[["x", "y", "z"]]).query(xyz_mm)
    return np.asarray(distances <= within_mm)


def locate(xyz_mm: np.ndarray, cortex_only: bool = False) -> pd.DataFrame:
    """`side`, `structure`, `yeo7` and `yeo17` of (point, 3); missing far from grey matter."""
    table = landmarks(cortex_only)
    distances, nearest = KDTree(table[["x", "y", "z"]]).query(xyz_mm, _VOTERS)
    weights = table["mm3"].to_numpy()[nearest] * np.exp(-0.5 * (distances / SPREAD_MM) ** 2)
    # The hemispheres touch along the midline, but a region lies in one of them.
    sides = np.where(np.abs(xyz_mm[:, 0]) < MIDLINE_MM, 0, np.sign(xyz_mm[:, 0]))
    weights[sides[:, None] * table["x"].to_numpy()[nearest] < 0] *= 0.1
    found = vote(table, nearest, weights)
    found.insert(0, "side", np.array(["left", "midline", "right"])[sides.astype(int) + 1])
    return found.where(pd.Series(distances[:, 0] <= FARTHEST_MM), axis=0)


def vote(voters: pd.DataFrame, rows: np.ndarray, weights: np.ndarray) -> pd.DataFrame:
    """For each (region, voter) row of `rows`, the `structure`, `yeo7` and `yeo17` that win.

    Cortex, subcortex or cerebellum is settled first, so that the three columns agree on it.
    """

    def winners(values: pd.Series, weights: np.ndarray) -> np.ndarray:
        codes, names = pd.factorize(values)
        totals = np.zeros((len(rows), len(names)))
        np.add.at(totals, (np.arange(len(rows))[:, None], codes[rows]), weights)
        return np.asarray(names)[totals.argmax(axis=1)]

    part = voters["yeo7"].where(voters["yeo7"].isin([SUBCORTEX, CEREBELLUM]), "cortex")
    weights = weights * (part.to_numpy()[rows] == winners(part, weights)[:, None])
    return pd.DataFrame(
        {column: winners(voters[column], weights) for column in ("structure", "yeo7", "yeo17")}
    )
