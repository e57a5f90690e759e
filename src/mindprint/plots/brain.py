"""Regions and connections inside the outline of a brain."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure

from mindprint.datasets.outlines import brain_views
from mindprint.plots.canvas import BLUE, GREY, INK, ORANGE, drawing, finish
from mindprint.plots.source import ResultOrFolder, Where, table_of
from mindprint.plots.values import (
    Values,
    default_values,
    region_values,
    require_places,
    shown_edges,
)

MOST_DRAWN_EDGES = 60
_LEAST_AREA = 0.8
_DOTS: dict[str, Any] = {"alpha": 0.75, "linewidths": 0, "zorder": 3}
# Where the MNI origin of each view lies in the figure, in millimetres.
_ORIGINS = np.array([(108, 0), (275, 0), (445, 22)])


def glass_brain(
    result: ResultOrFolder,
    ax: Axes | None = None,
    *,
    values: Values | None = None,
    where: Where = None,
    most: int = MOST_DRAWN_EDGES,
) -> Figure:
    """The edges that pass, in a brain: orange if positive, and blue if negative.

    Values that have no test show their largest edges, and size the regions.

    Parameters
    ----------
    result : Result or path
        What an analysis returned, or the folder that it was saved in.
    ax : Axes, optional
        Where to draw; by default a new figure.
    values : {"pattern", "importance", "attribution"}, optional
        The tested pattern, what the model relies on, or one prediction's attributions; by default
        the first that the result has.
    where : dict, optional
        Values of columns such as `method`, `group_a` or `participant_id`, to pick rows by; by
        default the first.
    most : int
        How many connections to show, the strongest first.

    Examples
    --------
    >>> import mindprint
    >>> cohort = mindprint.simulate_cohort(40, 12, effect=0.4)
    >>> result = mindprint.predict(cohort, target="group", cv="kfold:2")
    >>> len(mindprint.plots.glass_brain(result, values="importance", most=5).numbers)
    5
    """
    values = values or default_values(result)
    regions = table_of(result, "anatomy")
    require_places(regions, "A glass brain")
    edges = drawn_edges(result, values, where, most)
    if values == "pattern":
        sizes = np.bincount(np.ravel(edges[["first", "second"]]), minlength=len(regions)) ** 0.5
    else:
        regions = region_values(result, values, where)
        sizes = regions["value"].abs().fillna(0).to_numpy() ** 2
    areas = _LEAST_AREA + 16 * sizes / (sizes.max() or 1)
    is_sized = sizes > 0
    with drawing(ax, 68, wide=True) as plot:
        for view, origin in zip(brain_views(), _ORIGINS, strict=True):
            plot.fill(*(view.edge + origin).T, facecolor="#F7F8FA", edgecolor=GREY, linewidth=0.6)
            sulci = [sulcus + origin for sulcus in view.sulci]
            plot.add_collection(PolyCollection(sulci, facecolors="#E4E8EC"))
            places = regions[[view.across, view.up]].to_numpy(float) + origin
            draw_edges(
                plot, places[edges[["first", "second"]].to_numpy(int)], edges["value"], values
            )
            x, y = places.T
            # Dots of one size and colour are drawn, and stored, as copies of one.
            plot.scatter(x[~is_sized], y[~is_sized], _LEAST_AREA, "#AEB6BF", **_DOTS)
            plot.scatter(x[is_sized], y[is_sized], areas[is_sized], INK, **_DOTS)
            plot.text(origin[0] + view.edge[:, 0].mean(), 100, view.title, ha="center")
            if view.across == "x":
                plot.text(origin[0] - 66, 72, "L", ha="center")
                plot.text(origin[0] + 66, 72, "R", ha="center")
        if values == "pattern":
            say_if_none(plot, edges, (260, -88))
        plot.set(xlim=(-2, 522), ylim=(-94, 108), aspect="equal")
        plot.axis("off")
    numbers = edges.drop(columns=["first", "second"])
    return finish(plot, numbers if len(edges) or values == "pattern" else regions)


def drawn_edges(result: ResultOrFolder, values: Values, where: Where, most: int) -> pd.DataFrame:
    """A region's edge with itself, as in ISFC, has no line."""
    edges = shown_edges(result, values, where)
    return edges[edges["first"] != edges["second"]].head(most)


def draw_edges(plot: Axes, lines: np.ndarray, values: pd.Series, kind: Values) -> None:
    """`lines` is (edge, point, 2), with the strongest first. Those are drawn on top."""
    sizes = values.abs().to_numpy(float)
    widths = 0.2 + 1.1 * (sizes / (sizes.max(initial=0) or 1)) ** 2
    # Importance has no sign, so it takes neither sign's colour.
    colours = np.where(values >= 0, INK if kind == "importance" else ORANGE, BLUE)
    drawn = LineCollection(list(lines[::-1]), colors=colours[::-1], linewidths=widths[::-1])
    plot.add_collection(drawn).set(alpha=0.75, capstyle="round")


def say_if_none(plot: Axes, edges: pd.DataFrame, place: tuple[float, float]) -> None:
    if edges.empty:
        plot.text(*place, "No connection passes the test", ha="center", va="center")
