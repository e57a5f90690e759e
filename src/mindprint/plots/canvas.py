"""The look that all figures share. They are drawn at a journal's column widths, in 7 pt."""

import io
import re
import textwrap
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

MM_PER_INCH = 25.4
WIDTHS_MM = {"single": 89.0, "one-and-a-half": 120.0, "double": 183.0}
# Okabe and Ito's colours, which are safe for the colour-blind.
BLUE = "#0072B2"
ORANGE = "#D55E00"
GREEN = "#009E73"
PURPLE = "#CC79A7"
GREY = "#8A949E"
INK = "#33414F"
PALETTE = (BLUE, ORANGE, GREEN, PURPLE, "#E69F00", "#56B4E9", "#333333", "#F0E442")
DIVERGING = "RdBu_r"
_MOST_LINES = 3
_LABELS_MM = 14
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "mindprint",
    "pdf.fonttype": 42,
    "text.parse_math": False,
    "font.size": 6.5,
    "axes.titlesize": 7,
    # Left unset, it has every axis measured again at each draw.
    "axes.titley": 1.0,
    "axes.labelsize": 7,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#5A6876",
    "axes.prop_cycle": f"cycler(color={PALETTE})",
    "lines.linewidth": 1.1,
    "lines.markersize": 3.5,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "legend.frameon": False,
    "savefig.dpi": 300,
}


@contextmanager
def styled() -> Iterator[None]:
    # Text stays text in an SVG, so a glyph that this machine's font lacks does no harm.
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|constrained_layout not applied")
        yield


class Canvas(Figure):
    """A matplotlib figure that keeps its style when saved, and the `numbers` that it shows."""

    numbers: pd.DataFrame

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with styled():
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=150)
        return image.getvalue()


@contextmanager
def drawing(ax: Axes | None, height_mm: float = 62, wide: bool = False) -> Iterator[Axes]:
    """The user's axes, in the user's own style, or else those of a new figure in ours."""
    if ax is not None:
        yield ax
        return
    width_mm = WIDTHS_MM["double" if wide else "single"]
    with styled():
        size = (width_mm / MM_PER_INCH, height_mm / MM_PER_INCH)
        yield Canvas(size, layout="constrained").subplots()


def panels(plot: Axes, count: int, columns: int) -> list[Axes]:
    """Several axes in the place of one."""
    if count == 1:
        return [plot]
    cell = plot.get_subplotspec() or plot.figure.add_gridspec(**_edges_of(plot))[0]
    grid = cell.subgridspec(-(-count // columns), columns)
    parts = [plot.figure.add_subplot(grid[place]) for place in range(count)]
    plot.remove()
    return parts


def _edges_of(plot: Axes) -> dict[str, Any]:
    return dict(zip(("left", "bottom", "right", "top"), plot.get_position().extents, strict=True))


def finish(plots: Axes | Sequence[Axes], numbers: pd.DataFrame) -> Figure:
    plots = [plots] if isinstance(plots, Axes) else plots
    for plot in plots:
        # Names come from the user's data, where a dollar sign is a dollar sign.
        for text in plot.findobj(Text):
            text.set_parse_math(False)
    figure = plots[0].figure.figure
    assert isinstance(figure, Figure)
    if isinstance(figure, Canvas):
        figure.numbers = numbers
    return figure


def resize(figure: Figure, width_mm: float) -> None:
    """Text keeps its size, so a narrower figure keeps its height, unless its shape is fixed."""
    width, height = figure.get_size_inches() * MM_PER_INCH
    scale = width_mm / width
    if scale > 1:
        height *= scale
    elif all(plot.get_aspect() != "auto" or plot.get_box_aspect() for plot in figure.axes):
        height = _LABELS_MM + (height - _LABELS_MM) * scale
    figure.set_size_inches(width_mm / MM_PER_INCH, height / MM_PER_INCH)


def colour(number: int) -> str:
    return PALETTE[number % len(PALETTE)]


def wrapped(label: object, width: int = 32) -> str:
    """Broken between words or after underscores. Only a label of many lines loses its end."""
    text = str(label)
    if len(text) <= width:
        return text
    lines = [""]
    for word in re.split(r"(?<=[ _/])", text):
        for part in textwrap.wrap(word, max(width, 24), drop_whitespace=False):
            if lines[-1] and len(lines[-1] + part.rstrip()) > width:
                lines.append("")
            lines[-1] += part
    shown = "\n".join(line.strip() for line in lines[:_MOST_LINES])
    return shown if len(lines) <= _MOST_LINES else f"{shown}…"


def height_of_rows(labels: Iterable[str], least_mm: float = 36) -> float:
    """Room for an axis with these labels down its side."""
    lines = [label.count("\n") + 1 for label in labels]
    return max(least_mm, 13 + len(lines) * (1.6 + 2.4 * max(lines, default=1)))


def legend(plot: Axes, labels: Sequence[object], handles: Sequence[Any], **options: Any) -> None:
    """Labels are passed explicitly, since matplotlib would skip one that starts with "_"."""
    shown = plot.legend(handles, [""] * len(handles), **options)
    for text, label in zip(shown.get_texts(), labels, strict=True):
        text.set_text(wrapped(label, 28))
