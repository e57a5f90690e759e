"""General charts of a table: intervals, lines, bars and points."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mindprint.plots.canvas import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    colour,
    drawing,
    finish,
    height_of_rows,
    legend,
    wrapped,
)

_MOST_VECTOR_POINTS = 400


def label_rows(plot: Axes, labels: Sequence[str]) -> None:
    plot.set_yticks(np.arange(len(labels)), labels)
    plot.set_ylim(len(labels) - 0.4, -0.6)


def draw_intervals(plot: Axes, values: np.ndarray, colours: Any, chance: float | None) -> None:
    """`values` is (row, 3): the estimate, and the two ends of its interval."""
    places = np.arange(len(values))
    plot.hlines(places, values[:, 1], values[:, 2], colors=colours, linewidth=1.3)
    plot.scatter(values[:, 0], places, 14, color=colours, zorder=3)
    if chance is not None:
        plot.axvline(chance, color=GREY, linestyle=":")
    plot.locator_params("x", nbins=5)


def forest(
    ax: Axes | None,
    table: pd.DataFrame,
    label: str,
    axis: str,
    chance: float | None = None,
    wide: bool = False,
) -> Figure:
    """A dot and a line for each row's `value`, `ci_low` and `ci_high`, in its `colour` if given."""
    labels = [wrapped(text, 70 if wide else 30) for text in table[label]]
    with drawing(ax, height_of_rows(labels), wide) as plot:
        values = table[["value", "ci_low", "ci_high"]].to_numpy(float)
        draw_intervals(plot, values, table.get("colour", BLUE), chance)
        label_rows(plot, labels)
        plot.set(xlabel=axis)
    return finish(plot, table.drop(columns="colour", errors="ignore"))


def forest_of_groups(
    ax: Axes | None, table: pd.DataFrame, axis: str, chance: float | None
) -> Figure:
    """Each row is labelled by its `group` and its size, `n`."""
    labels = table["group"].astype(str) + " (n = " + table["n"].astype(str) + ")"
    return forest(ax, table.assign(label=labels), "label", axis, chance)


def lines(
    ax: Axes | None, table: pd.DataFrame, x: str, ys: Mapping[str, str], titles: tuple[str, str]
) -> Figure:
    """A line for each column in `ys`, which gives its label, over any band of intervals."""
    with drawing(ax) as plot:
        drawn = [plot.plot(table[x], table[y], marker="o")[0] for y in ys]
        if "ci_low" in table:
            plot.fill_between(table[x], table["ci_low"], table["ci_high"], alpha=0.15, linewidth=0)
        if len(ys) > 1:
            legend(plot, list(ys.values()), drawn)
        if pd.api.types.is_integer_dtype(table[x]):
            plot.set_xticks(table[x])
        plot.set(xlabel=titles[0], ylabel=titles[1])
    return finish(plot, table)


def bars(ax: Axes | None, values: pd.Series, axis: str, mark: float | None = None) -> Figure:
    labels = [wrapped(text) for text in values.index]
    positive = ORANGE if (values < 0).any() else BLUE
    with drawing(ax, height_of_rows(labels)) as plot:
        plot.barh(np.arange(len(values)), values, color=np.where(values >= 0, positive, BLUE))
        if mark is not None and mark < 1.3 * values.max():
            plot.axvline(mark, color=INK, linestyle=":")
        label_rows(plot, labels)
        plot.set(xlabel=axis)
        plot.locator_params("x", nbins=4)
    return finish(plot, values.reset_index())


def histogram(ax: Axes | None, values: pd.Series, real: float | None = None) -> Figure:
    with drawing(ax, 50) as plot:
        bins = int(np.clip(len(values) // 3, 5, 30))
        plot.hist(values.dropna(), bins=bins, color=GREY, histtype="stepfilled")
        if real is not None:
            line = plot.axvline(real, color=BLUE, linewidth=1.8)
            legend(plot, ["Real labels"], [line], loc="lower right", bbox_to_anchor=(1, 1))
        plot.set(xlabel=values.name, ylabel="Count")
    return finish(plot, values.to_frame())


def points(
    ax: Axes | None,
    table: pd.DataFrame,
    titles: Mapping[str, str],
    by: str | None = None,
    diagonal: bool = False,
) -> Figure:
    """`titles` names the two columns to draw, and gives their axes' labels."""
    x, y = titles
    groups = dict(iter(table.groupby(by))) if by else {"": table}
    many = len(table) > _MOST_VECTOR_POINTS
    with drawing(ax) as plot:
        drawn = [
            plot.scatter(part[x], part[y], 7, colour(n), alpha=0.6, linewidths=0, rasterized=many)
            for n, part in enumerate(groups.values())
        ]
        if diagonal:
            plot.axline((table[x].mean(),) * 2, slope=1, color=GREY, linestyle=":")
        if by and len(groups) > 1:
            legend(plot, list(groups), drawn, title=by.capitalize())
        plot.set(xlabel=titles[x], ylabel=titles[y])
    return finish(plot, table)


def grouped_bars(ax: Axes | None, table: pd.DataFrame, marked: pd.DataFrame, axis: str) -> Figure:
    """A cluster of bars per row, a colour per column, and a star where `marked` is true."""
    width = 0.8 / table.shape[1]
    with drawing(ax, 72, wide=True) as plot:
        drawn = []
        for number, column in enumerate(table):
            places = np.arange(len(table)) + (number + 0.5) * width - 0.4
            drawn.append(plot.bar(places, table[column].fillna(0), width))
            plot.bar_label(drawn[-1], np.where(marked[column], "*", ""))
        plot.axhline(0, color=GREY, linewidth=0.6)
        labels = [wrapped(text, 50) for text in table.index]
        plot.set_xticks(range(len(table)), labels, rotation=40, ha="right", rotation_mode="anchor")
        plot.set(ylabel=axis)
        legend(plot, list(table), drawn)
    return finish(plot, table.reset_index())
