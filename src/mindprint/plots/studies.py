"""The figures of a study, drawn from its folder."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mindprint.plots import charts
from mindprint.plots.canvas import (
    BLUE,
    GREY,
    ORANGE,
    drawing,
    finish,
    height_of_rows,
    legend,
    wrapped,
)
from mindprint.plots.source import Source, table_of


def claims(result: Source | pd.DataFrame, ax: Axes | None = None) -> Figure:
    """Each published figure against the measured one, from a study's folder or its claims."""
    table = result if isinstance(result, pd.DataFrame) else table_of(result, "claims")
    table = comparable(table)
    labels = [wrapped(claim, 72) for claim in table["claim"]]
    places = np.arange(len(table))
    with drawing(ax, height_of_rows(labels) + 6, wide=True) as plot:
        plot.hlines(places, table["measured"], table["published"], color="#DDE3E9", zorder=0)
        charts.draw_intervals(plot, table[["measured", "ci_low", "ci_high"]].to_numpy(), BLUE, None)
        marks = {
            "Measured, with its 95% interval": plot.collections[-1],
            "Published": plot.scatter(table["published"], places, 14, ORANGE, marker="D"),
            "Baseline": plot.scatter(table["baseline"], places, 24, GREY, marker="|"),
        }
        charts.label_rows(plot, labels)
        plot.set(xlabel="Score, as a fraction or a correlation")
        above = {"loc": "lower right", "bbox_to_anchor": (1, 1), "ncols": 3}
        legend(plot, list(marks), list(marks.values()), **above)
    return finish(plot, table)


def comparable(claims: pd.DataFrame) -> pd.DataFrame:
    """The claims whose published and measured figures are fractions or correlations."""
    return claims[(claims[["published", "measured"]].abs() <= 1).all(axis=1)]


def leaks(result: Source | pd.DataFrame, ax: Axes | None = None) -> Figure:
    """Each deliberate leak in orange, over the same analysis without it in blue."""
    table = result if isinstance(result, pd.DataFrame) else table_of(result, "figures/leaks")
    table = table.assign(colour=np.where(table["is_leak"], ORANGE, BLUE))
    return charts.forest(ax, table, "label", "Score", wide=True)
