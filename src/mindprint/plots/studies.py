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
from mindprint.plots.source import ResultOrFolder, table_of


def claims(result: ResultOrFolder | pd.DataFrame, ax: Axes | None = None) -> Figure:
    """Each published figure against the measured one.

    Parameters
    ----------
    result : path or DataFrame
        A study's folder, or its table of claims.
    ax : Axes, optional
        Where to draw; by default a new figure.

    Examples
    --------
    >>> import pandas as pd
    >>> import mindprint
    >>> row = {"claim": "Diagnosis", "published": 0.95, "measured": 0.7, "baseline": 0.54}
    >>> table = pd.DataFrame([row]).assign(ci_low=0.66, ci_high=0.74)
    >>> len(mindprint.plots.claims(table).numbers)
    1
    """
    table = result if isinstance(result, pd.DataFrame) else table_of(result, "claims")
    table = comparable(table)
    labels = [wrapped(claim, 72) for claim in table["claim"]]
    places = np.arange(len(table))
    with drawing(ax, height_of_rows(labels) + 6, wide=True) as plot:
        plot.hlines(places, table["measured"], table["published"], color="#DDE3E9", zorder=0)
        charts.draw_intervals(plot, table[["measured", "ci_low", "ci_high"]].to_numpy(), BLUE, None)
        marks = {
            "Measured (95% interval)": plot.collections[-1],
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


def leaks(result: ResultOrFolder | pd.DataFrame, ax: Axes | None = None) -> Figure:
    """Each deliberate leak in orange, over the same analysis without it in blue.

    Parameters
    ----------
    result : path or DataFrame
        A study's folder, or its table of leaks.
    ax : Axes, optional
        Where to draw; by default a new figure.

    Examples
    --------
    >>> import pandas as pd
    >>> import mindprint
    >>> row = {"label": "Selection", "value": 0.9, "ci_low": 0.8, "ci_high": 1.0}
    >>> len(mindprint.plots.leaks(pd.DataFrame([row]).assign(is_leak=True)).numbers)
    1
    """
    table = result if isinstance(result, pd.DataFrame) else table_of(result, "figures/leaks")
    table = table.assign(colour=np.where(table["is_leak"], ORANGE, BLUE))
    return charts.forest(ax, table, "label", "Score", wide=True)
