"""The flow of participants through an analysis."""

from itertools import groupby

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mindprint.analyses.flow import LEFT_OUT, NOT_SCORED
from mindprint.plots.canvas import GREY, INK, drawing, finish, wrapped
from mindprint.plots.source import ResultOrFolder, table_of

_STAGES = {"available": "In the data", "analysed": "Analysed", "scored": "Scored"}
_STEM = 0.14
_BRANCH = 0.3
_LINE_MM = 3.0
_PADDING_LINES = 1.5


def participants(result: ResultOrFolder, ax: Axes | None = None) -> Figure:
    """A flow diagram: how many people there were, who left and why, and how many were scored.

    Parameters
    ----------
    result : Result or path
        A result, or the folder that it was saved in.
    ax : Axes, optional
        Where to draw; by default a new figure.

    Examples
    --------
    >>> import mindprint
    >>> cohort = mindprint.simulate_cohort(60, 12)
    >>> result = mindprint.predict(cohort, target="age", where="group == 'patient'", explain="none")
    >>> mindprint.plots.participants(result).numbers["people"].tolist()
    [60, 30, 30, 30]
    """
    table = table_of(result, "flow")
    boxes = []
    for step, group in groupby(table.itertuples(), key=lambda row: str(row.step)):
        rows = list(group)
        if step in (LEFT_OUT, NOT_SCORED):
            lines = (wrapped(f"{row.reason} (n = {row.people:,})", 46) for row in rows)
            boxes.append((False, "\n".join([f"{step.capitalize()}:", *lines])))
        else:
            boxes.append((True, f"{_STAGES[step]}\nn = {rows[0].people:,}"))
    heights = [words.count("\n") + 1 + _PADDING_LINES for _, words in boxes]
    with drawing(ax, _LINE_MM * sum(heights)) as plot:
        middles = [sum(heights[:place]) + height / 2 for place, height in enumerate(heights)]
        plot.plot([_STEM, _STEM], [middles[0], middles[-1]], color=INK)
        for (is_stage, words), y in zip(boxes, middles, strict=True):
            box = {"boxstyle": "square,pad=0.5", "fc": "white", "ec": INK if is_stage else GREY}
            if is_stage:
                plot.text(_STEM, y, words, ha="center", va="center", bbox=box)
            else:
                plot.plot([_STEM, _BRANCH], [y, y], color=GREY)
                plot.text(_BRANCH, y, words, va="center", bbox=box, in_layout=False)
        plot.set(xlim=(0, 1), ylim=(sum(heights), 0))
        plot.set_axis_off()
    return finish(plot, table)
