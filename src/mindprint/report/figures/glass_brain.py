"""Regions and connections inside the outline of a brain, written straight to SVG."""

from typing import Any

import numpy as np
import pandas as pd

from mindprint.datasets.outlines import brain_views
from mindprint.report.page import Figure, templates

# Where the MNI origin of each view lies in the figure.
_ORIGINS = ((120, 112), (295, 112), (465, 90))


def glass_brain(
    name: str, regions: pd.DataFrame, edges: pd.DataFrame | None, caption: str
) -> Figure:
    """`regions` have `x`, `y`, `z` and a `size`.

    `edges` have a `value`, drawn blue if negative, and their regions' rows as `first` and `second`.
    """
    radii = 0.9 + 2.2 * _relative(regions["size"]) * min(1, (30 / len(regions)) ** 0.25)
    views = []
    for view, origin in zip(brain_views(), _ORIGINS, strict=True):
        places = regions[[view.across, view.up]].to_numpy(float).round(1)
        lines: Any = []
        if edges is not None and len(edges):
            widths = 0.4 + 1.3 * _relative(edges["value"])
            lines = zip(
                places[edges["first"]],
                places[edges["second"]],
                widths.round(2),
                edges["value"] >= 0,
                strict=True,
            )
        dots = zip(places, radii.round(1), regions["name"], strict=True)
        views.append((view, origin, lines, dots))
    svg = templates().get_template("glass_brain.svg").render(views=views)
    numbers = regions if edges is None else edges.drop(columns=["first", "second"])
    return Figure(name, svg.encode(), numbers, caption, is_wide=True)


def _relative(values: pd.Series) -> np.ndarray:
    return np.asarray(values.abs() / max(values.abs().max(), 1e-30))
