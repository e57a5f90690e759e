"""Regions inside the outline of a brain, for the report of an extraction.

It is written straight to SVG, since importing matplotlib takes about as long as extracting a run.
"""

import pandas as pd

from mindprint.datasets.outlines import brain_views
from mindprint.report.page import Figure, templates

# Where the MNI origin of each view lies in the figure.
_ORIGINS = ((120, 112), (295, 112), (465, 90))


def region_map(name: str, regions: pd.DataFrame, caption: str) -> Figure:
    """`regions` have a `name`, `x`, `y`, `z` and a `size` from 0 to 1."""
    radii = (0.9 + 2.2 * regions["size"] * min(1, (30 / len(regions)) ** 0.25)).round(1)
    views = []
    for view, origin in zip(brain_views(), _ORIGINS, strict=True):
        places = regions[[view.across, view.up]].to_numpy(float).round(1)
        views.append((view, origin, zip(places, radii, regions["name"], strict=True)))
    svg = templates().get_template("region_map.svg").render(views=views)
    return Figure(name, svg.encode(), regions, caption, is_wide=True)
