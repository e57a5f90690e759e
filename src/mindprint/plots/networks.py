"""Results by network."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from mindprint.datasets.yeo import CEREBELLUM, SUBCORTEX, UNASSIGNED, in_order
from mindprint.evaluate.metric_names import METRIC_NAMES
from mindprint.evaluate.metrics import CHANCE_LEVELS, plain_metric
from mindprint.evaluate.verdicts import LEVEL
from mindprint.plots import charts
from mindprint.plots.brain import draw_edges, drawn_edges, say_if_none
from mindprint.plots.canvas import (
    BLUE,
    DIVERGING,
    GREY,
    INK,
    colour,
    drawing,
    finish,
    height_of_rows,
    legend,
    panels,
    wrapped,
)
from mindprint.plots.matrices import by_network
from mindprint.plots.source import ResultOrFolder, Where, part_of, table_of
from mindprint.plots.values import COMPARISON, Values, default_values

# Yeo's own colours, but for a limbic one that shows on white.
_COLOURS = {
    "Visual": "#781286",
    "Somatomotor": "#4682B4",
    "Dorsal attention": "#00760E",
    "Ventral attention": "#C43AFA",
    "Limbic": "#B3C968",
    "Frontoparietal": "#E69422",
    "Default": "#CD3E4E",
    "Temporoparietal": "#0C30FF",
    SUBCORTEX: INK,
    CEREBELLUM: "#8C6D46",
    UNASSIGNED: GREY,
}
_MOST_NAMED_REGIONS = 30
MOST_CHORDS = 200
_LONGEST_REGION_NAME = 16
_MOST_IN_LEGEND = 8
_GAPS_SHARE = 0.08


def network_matrix(
    result: ResultOrFolder, ax: Axes | None = None, *, where: Where = None
) -> Figure:
    """The pattern of each pair of networks. Pairs that pass fill their cell, and have a star.

    Parameters
    ----------
    result : Result or path
        What an analysis returned, or the folder that it was saved in.
    ax : Axes, optional
        Where to draw; by default a new figure.
    where : dict, optional
        Values of columns such as `subset` and `group_a`, to pick rows by; by default the first.

    Examples
    --------
    >>> import mindprint
    >>> cohort = mindprint.simulate_cohort(40, 12, effect=0.4)
    >>> result = mindprint.predict(cohort, target="group", cv="kfold:2")
    >>> len(mindprint.plots.network_matrix(result).numbers)
    10
    """
    table = part_of(table_of(result, "networks"), [*COMPARISON, "parcellation"], where)
    names = pd.Index(in_order([*table["network_a"], *table["network_b"]]))
    ends = np.array([names.get_indexer(table[end]) for end in ("network_a", "network_b")])
    centres = np.sort(ends, axis=0).T
    passes = (table["p_value"] <= LEVEL).to_numpy()
    corners = np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)])
    cells = centres[:, None] + np.where(passes, 0.48, 0.27)[:, None, None] * corners
    # Where nothing passes, the scale is left wide, so that noise does not take the full colours.
    largest = np.ceil(20 * table["pattern"].abs().max() * (1 if passes.any() else 2.5)) / 20 or 1
    squares = PolyCollection(
        list(cells),
        array=table["pattern"],
        cmap=DIVERGING,
        norm=Normalize(-largest, largest),
        edgecolors=np.where(passes, INK, "#C9CFD6"),
        linewidths=0.4,
    )
    labels = [wrapped(name, 22) for name in names]
    with drawing(ax, 80) as plot:
        plot.add_collection(squares)
        x, y = centres[passes].T
        plot.scatter(x, y, 22, "white", marker="*", edgecolors=INK, linewidths=0.3)
        charts.label_rows(plot, labels)
        plot.set_xticks(range(len(names)), labels, rotation=45, ha="right", rotation_mode="anchor")
        plot.set(xlim=(-0.6, len(names) - 0.4), aspect="equal", frame_on=False)
        plot.tick_params(length=0, labelsize="small" if len(names) > 12 else None)
        bar = plot.inset_axes((0.5, 0.9, 0.45, 0.035))
        plot.figure.colorbar(squares, bar, orientation="horizontal", ticks=[-largest, 0, largest])
        bar.set_title("Mean partial correlation", fontsize="medium")
    return finish(plot, table)


def network_scores(result: ResultOrFolder, ax: Axes | None = None) -> Figure:
    """What each network predicts alone, beside what is lost without it.

    Parameters
    ----------
    result : Result or path
        What `predict` returned, or the folder that it was saved in.
    ax : Axes, optional
        Where to draw; by default a new figure.

    Examples
    --------
    >>> import mindprint
    >>> cohort = mindprint.simulate_cohort(40, 12, effect=0.4)
    >>> result = mindprint.predict(cohort, target="group", cv="kfold:2")
    >>> mindprint.plots.network_scores(result).numbers["network"].iloc[0]
    'All regions'
    """
    table = table_of(result, "network_scores")
    metric = table["metric"].iloc[0]
    name = METRIC_NAMES[metric]
    labels = [
        wrapped(f"{network} ({count})")
        for network, count in zip(table["network"], table["regions"], strict=True)
    ]
    colours = [INK, *[BLUE] * (len(table) - 1)]
    with drawing(ax, height_of_rows(labels), wide=True) as whole:
        plots = panels(whole, 2, 2)
        for plot, what, chance in zip(
            plots, ("alone", "lost"), (CHANCE_LEVELS[plain_metric(metric)], 0), strict=True
        ):
            values = table[[what, f"{what}_ci_low", f"{what}_ci_high"]].to_numpy(float)
            charts.draw_intervals(plot, values, colours, chance)
            charts.label_rows(plot, labels)
        plots[0].set(title="The network alone", xlabel=name)
        plots[1].set(title="Lost without it", xlabel=name, yticklabels=[])
    return finish(plots, table)


def chord(
    result: ResultOrFolder,
    ax: Axes | None = None,
    *,
    values: Values | None = None,
    where: Where = None,
    most: int = MOST_CHORDS,
) -> Figure:
    """The edges that pass, across a ring of regions in their networks.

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
    >>> len(mindprint.plots.chord(result, values="importance", most=5).numbers)
    5
    """
    anatomy = table_of(result, "anatomy")
    values = values or default_values(result)
    edges = drawn_edges(result, values, where, most)
    regions = by_network(anatomy)
    groups, names = pd.factorize(regions["network"].fillna(""))
    gap = _GAPS_SHARE * len(regions) / len(names)
    step = 2 * np.pi / (len(regions) + gap * len(names))
    angles = pd.Series(np.pi / 2 - step * (np.arange(len(regions)) + gap * groups), regions.index)
    first, second = (_on_ring(angles[edges[end]], 0.96) for end in ("first", "second"))
    # A chord bends toward the centre the more, the farther apart its ends are.
    bends = (first + second) / 2 * (1 - np.linalg.norm(first - second, axis=1)[:, None] / 2) * 0.7
    along = np.linspace(0, 1, 24)[:, None, None]
    curves = (1 - along) ** 2 * first + 2 * along * (1 - along) * bends + along**2 * second
    spans = angles.groupby(groups).agg(["min", "max", "mean"])
    arcs = [
        _on_ring(np.linspace(low - step / 2, high + step / 2, 40), 1)
        for low, high, _ in spans.to_numpy()
    ]
    longest = regions["anatomy"].str.len().max()
    with drawing(ax, 80) as plot:
        draw_edges(plot, curves.swapaxes(0, 1), edges["value"], values)
        inks = _colours(list(names))
        plot.add_collection(LineCollection(arcs, colors=inks, linewidths=4))
        if len(regions) <= _MOST_NAMED_REGIONS and longest <= _LONGEST_REGION_NAME:
            _write_around(plot, regions["anatomy"], angles, is_radial=True)
            if 1 < len(names) <= _MOST_IN_LEGEND:
                marks = [Patch(color=ink) for ink in inks]
                below = {
                    "loc": "upper center",
                    "bbox_to_anchor": (0.5, -0.028 * longest),
                    "ncols": 4,
                }
                legend(plot, list(names), marks, handlelength=0.8, columnspacing=1, **below)
        else:
            _write_around(plot, names, spans["mean"], is_radial=len(names) > 10)
        say_if_none(plot, edges, (0, 0))
        plot.set(xlim=(-1.1, 1.1), ylim=(-1.1, 1.1), aspect="equal")
        plot.axis("off")
    return finish(plot, edges.drop(columns=["first", "second"]))


def _on_ring(angles: pd.Series | np.ndarray, radius: float) -> np.ndarray:
    return radius * np.column_stack([np.cos(angles), np.sin(angles)])


def _write_around(
    plot: Axes, labels: pd.Series | pd.Index, angles: pd.Series, is_radial: bool
) -> None:
    for label, (x, y) in zip(labels, _on_ring(angles, 1.07), strict=True):
        side = "left" if x >= 0 else "right"
        if is_radial:
            turn = np.degrees(np.arctan2(y, x) if x >= 0 else np.arctan2(-y, -x))
            style = {"rotation": turn, "rotation_mode": "anchor", "fontsize": "small"}
            plot.text(x, y, wrapped(label, 22), ha=side, va="center", **style)
        else:
            level = ("top", "center", "bottom")[int(np.digitize(y, [-0.6, 0.6]))]
            plot.text(x, y, wrapped(label, 12), ha="center" if abs(x) < 0.2 else side, va=level)


def _colours(names: Sequence[str]) -> list[str]:
    """One of Yeo's 17 networks takes the colour of the one of the seven that it is named after."""
    known = [
        next((_COLOURS[key] for key in _COLOURS if name.startswith(key)), "") for name in names
    ]
    return known if all(known) else [colour(number) for number in range(len(names))]
