"""What a model relies on."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure

from mindprint.explain.fingerprints import DOMINANT_SHARE
from mindprint.plots import charts
from mindprint.plots.canvas import (
    GREY,
    PALETTE,
    colour,
    drawing,
    finish,
    height_of_rows,
    legend,
    wrapped,
)
from mindprint.plots.predictions import has_classes, main_predictions
from mindprint.plots.source import ResultOrFolder, Where, part_of, readable, table_of
from mindprint.plots.values import EXPLANATION, SAMPLE_KEYS, region_values
from mindprint.runtime.randomness import Stream, generator

TOP_REGIONS = 12
MOST_SWARMED = 3000


def region_ranking(
    result: ResultOrFolder, ax: Axes | None = None, *, where: Where = None, count: int = TOP_REGIONS
) -> Figure:
    """The leading regions' shares of importance.

    Parameters
    ----------
    result : Result or path
        What an analysis returned, or the folder that it was saved in.
    ax : Axes, optional
        Where to draw; by default a new figure.
    where : dict, optional
        Values of columns such as `model` and `method`, to pick rows by; by default the first.
    count : int
        How many regions to show.

    Examples
    --------
    >>> import mindprint
    >>> cohort = mindprint.simulate_cohort(40, 12, effect=0.4)
    >>> result = mindprint.predict(cohort, target="group", cv="kfold:2")
    >>> len(mindprint.plots.region_ranking(result, count=5).numbers)
    5
    """
    table = part_of(table_of(result, "region_importance"), EXPLANATION, where)
    names = pd.Index(readable(table_of(result, "anatomy"), table, "name"), name="anatomy")
    shares = 100 * table["share"].set_axis(names).nlargest(count).rename("per_cent")
    return charts.bars(ax, shares, "Share of importance (%)", 100 * DOMINANT_SHARE)


def fingerprint(
    result: ResultOrFolder, ax: Axes | None = None, *, where: Where = None, count: int = TOP_REGIONS
) -> Figure:
    """One prediction's attributions to its leading regions.

    Parameters
    ----------
    result : Result or path
        What an analysis returned, or the folder that it was saved in.
    ax : Axes, optional
        Where to draw; by default a new figure.
    where : dict, optional
        Values of columns such as `participant_id` and `event`, to pick rows by; by default the
        first.
    count : int
        How many regions to show.

    Examples
    --------
    >>> import mindprint
    >>> cohort = mindprint.simulate_cohort(40, 12, effect=0.4)
    >>> result = mindprint.predict(cohort, target="group", cv="kfold:2")
    >>> len(mindprint.plots.fingerprint(result, where={"participant_id": "sub-07"}).numbers)
    12
    """
    table = region_values(result, "attribution", where)
    values = table["value"].set_axis(table["anatomy"]).rename("attribution")
    return charts.bars(ax, values.iloc[np.argsort(-values.abs().to_numpy())[:count]], "Attribution")


def beeswarm(result: ResultOrFolder, ax: Axes | None = None, *, count: int = TOP_REGIONS) -> Figure:
    """A dot for each held-out prediction's attribution to each of the leading regions.

    Of more than 3,000 predictions, it shows that many, drawn at random.

    Parameters
    ----------
    result : Result or path
        What an analysis returned, or the folder that it was saved in.
    ax : Axes, optional
        Where to draw; by default a new figure.
    count : int
        How many regions to show.

    Examples
    --------
    >>> import mindprint
    >>> cohort = mindprint.simulate_cohort(40, 12, effect=0.4)
    >>> result = mindprint.predict(cohort, target="group", cv="kfold:2")
    >>> len(mindprint.plots.beeswarm(result).numbers)
    40
    """
    regions = part_of(table_of(result, "region_importance"), EXPLANATION)
    prints = part_of(table_of(result, "fingerprints"), EXPLANATION)
    if len(prints) > MOST_SWARMED:
        prints = prints.sample(MOST_SWARMED, random_state=generator(0, Stream.JITTER))
    top = np.argsort(-regions["importance"].to_numpy(), kind="stable")[:count]
    names = readable(table_of(result, "anatomy"), regions, "name")[top]
    values = prints.drop(columns=[*EXPLANATION, *SAMPLE_KEYS], errors="ignore").to_numpy()[:, top]
    numbers = pd.DataFrame(values, columns=names)
    classes = np.full(len(values), "")
    if has_classes(result):
        keys = [key for key in SAMPLE_KEYS if key in prints]
        truths = main_predictions(result).drop_duplicates(keys)
        classes = prints[keys].merge(truths, "left", keys)["truth"].fillna("unknown").to_numpy(str)
        numbers["true_class"] = classes
    heights = _swarm(values)
    kinds, codes = np.unique(classes, return_inverse=True)
    inks = to_rgba_array(PALETTE)[np.repeat(codes, len(names)) % len(PALETTE)]
    labels = [wrapped(name) for name in names]
    with drawing(ax, height_of_rows(labels)) as plot:
        # One class after another would hide the first under the last.
        plot.scatter(values, heights, 2.5, inks, alpha=0.5, linewidths=0, rasterized=True)
        drawn = [plot.scatter([], [], 2.5, colour(number)) for number in range(len(kinds))]
        plot.axvline(0, color=GREY, linewidth=0.6)
        charts.label_rows(plot, labels)
        plot.set(xlabel="Attribution")
        plot.locator_params("x", nbins=4)
        if len(drawn) > 1:
            above = {"loc": "lower right", "bbox_to_anchor": (1, 1), "ncols": 2}
            legend(plot, list(kinds), drawn, markerscale=2.5, **above)
    return finish(plot, numbers)


def deletion(result: ResultOrFolder, ax: Axes | None = None, *, where: Where = None) -> Figure:
    """How far the output moves as the leading regions, or random ones, are replaced.

    Parameters
    ----------
    result : Result or path
        What an analysis returned, or the folder that it was saved in.
    ax : Axes, optional
        Where to draw; by default a new figure.
    where : dict, optional
        Values of columns such as `model` and `method`, to pick rows by; by default the first.

    Examples
    --------
    >>> import mindprint
    >>> cohort = mindprint.simulate_cohort(40, 12, effect=0.4)
    >>> result = mindprint.predict(cohort, target="group", cv="kfold:2")
    >>> mindprint.plots.deletion(result).axes[0].get_xlabel()
    'Share of regions deleted'
    """
    table = part_of(table_of(result, "deletion"), EXPLANATION, where)
    curves = {"ranked": "Leading regions first", "random": "In random order"}
    titles = ("Share of regions deleted", "Mean change in output")
    return charts.lines(ax, table, "share_deleted", curves, titles)


def _swarm(values: np.ndarray) -> np.ndarray:
    """Heights that spread each column's dots in proportion to their density."""
    heights = generator(0, Stream.JITTER).uniform(-0.4, 0.4, values.shape)
    for place, column in enumerate(values.T):
        bins = np.digitize(column, np.histogram_bin_edges(column, 20))
        density = np.bincount(bins)[bins]
        heights[:, place] = place + heights[:, place] * density / density.max()
    return heights
