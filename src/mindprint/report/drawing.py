"""From the functions of `plots` to the figures of a page."""

import io
from collections.abc import Callable
from typing import Any

import matplotlib.figure
from matplotlib.backends.backend_svg import FigureCanvasSVG

from mindprint.plots.canvas import MM_PER_INCH, WIDTHS_MM, Canvas, styled
from mindprint.report.page import Figure

_PAGE_DPI = 200


def drawn(
    plot: Callable[..., matplotlib.figure.Figure],
    result: Any,
    caption: str,
    *,
    name: str | None = None,
    **options: Any,
) -> Figure:
    """`plot(result, **options)`, with a record of the call, by which `export` draws it again."""
    call = {"plot": plot.__name__, "options": options}
    return on_page(plot(result, **options), name or plot.__name__, caption, call)


def on_page(
    canvas: matplotlib.figure.Figure, name: str, caption: str, call: dict[str, Any] | None = None
) -> Figure:
    assert isinstance(canvas, Canvas)
    svg = io.BytesIO()
    canvas.set_dpi(_PAGE_DPI)
    with styled():
        # savefig would draw everything twice, once only to lay it out.
        FigureCanvasSVG(canvas).print_svg(svg, metadata={"Date": None, "Creator": None})
    is_wide = bool(canvas.get_figwidth() * MM_PER_INCH > WIDTHS_MM["one-and-a-half"])
    return Figure(name, svg.getvalue(), canvas.numbers, caption, is_wide, call)
