"""The rows that models learn from: people, or their windows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mindprint.features.layout import Layout

Side = dict[str, Any]


def take_side(side: Side, rows: np.ndarray) -> Side:
    return {
        name: values.iloc[rows] if isinstance(values, pd.DataFrame) else values[rows]
        for name, values in side.items()
    }


@dataclass(frozen=True, eq=False)
class Samples:
    """Features that each depend on one person alone, with what is known about each row.

    A step receives the entries of `side` that its signature names:

    person        participant id
    groups        number of the independent unit: a person, or their family
    event         number of the window's event
    site          site name
    covariates    table of the named covariates
    confounds     the same, with site
    unshifted     for the shifted-series control, the row of X as it really was
    """

    X: np.ndarray
    layout: Layout
    side: Side

    def __len__(self) -> int:
        return len(self.X)

    def take(self, rows: np.ndarray) -> "Samples":
        return Samples(self.X[rows], self.layout, take_side(self.side, rows))
