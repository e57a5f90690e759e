"""Connections as matrices, ordered by network."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mindprint.datasets.yeo import in_order
from mindprint.plots.canvas import DIVERGING, INK, drawing, finish, panels, wrapped
from mindprint.plots.source import ResultOrFolder, Where, part_of, table_of
from mindprint.plots.values import Values, default_values, edge_values, scale_words

_MOST_PANELS = 9
_MOST_NAMED = 30
_MOST_CELLS_A_SIDE = 400
_MOST_LISTED_EDGES = 50_000
_PART = ("subset", "feature", "parcellation")


def edge_matrix(
    result: ResultOrFolder,
    ax: Axes | None = None,
    *,
    values: Values | None = None,
    where: Where = None,
) -> Figure:
    """Every edge's pattern or importance in one parcellation, ordered by network.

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

    Examples
    --------
    >>> import mindprint
    >>> cohort = mindprint.simulate_cohort(40, 12, effect=0.4)
    >>> result = mindprint.predict(cohort, target="group", cv="kfold:2")
    >>> len(mindprint.plots.edge_matrix(result).numbers)
    66
    """
    values = values or default_values(result)
    where = dict(where or {})
    first = table_of(result, "anatomy")["parcellation"].iloc[0]
    parcellation = where.pop("parcellation", first)
    edges = part_of(edge_values(result, values, where), [], {"parcellation": parcellation})
    return _matrices(result, ax, {"": edges}, scale_words(result, values))


def group_means(result: ResultOrFolder, ax: Axes | None = None, *, where: Where = None) -> Figure:
    """Each compared group's mean matrix.

    Parameters
    ----------
    result : Result or path
        What `compare` returned, or the folder that it was saved in.
    ax : Axes, optional
        Where to draw; by default a new figure.
    where : dict, optional
        Values of columns such as `subset`, `feature` and `parcellation`, to pick rows by; by
        default the first.

    Examples
    --------
    >>> import mindprint
    >>> cohort = mindprint.simulate_cohort(40, 12, effect=0.4)
    >>> result = mindprint.compare(cohort, by="group", permutations=19)
    >>> mindprint.plots.group_means(result).numbers["panel"].nunique()
    2
    """
    means = part_of(table_of(result, "group_means"), _PART, where)
    groups = {
        f"{name} (n = {own['n'].iloc[0]})": own.assign(value=own["mean"])
        for name, own in means.groupby("group", sort=False)
    }
    return _matrices(result, ax, groups, "Mean")


def group_differences(
    result: ResultOrFolder, ax: Axes | None = None, *, where: Where = None
) -> Figure:
    """Every edge's t, for each pair of compared groups.

    Parameters
    ----------
    result : Result or path
        What `compare` returned, or the folder that it was saved in.
    ax : Axes, optional
        Where to draw; by default a new figure.
    where : dict, optional
        Values of columns such as `subset`, `feature` and `parcellation`, to pick rows by; by
        default the first.

    Examples
    --------
    >>> import mindprint
    >>> cohort = mindprint.simulate_cohort(40, 12, effect=0.4)
    >>> result = mindprint.compare(cohort, by="group", permutations=19)
    >>> len(mindprint.plots.group_differences(result).numbers)
    66
    """
    tests = part_of(table_of(result, "edge_tests"), _PART, where)
    pairs = {
        f"{first} minus {second}": own.assign(value=own["t"])
        for (first, second), own in tests.groupby(["group_a", "group_b"], sort=False)
    }
    return _matrices(result, ax, pairs, "t")


def subtype_means(result: ResultOrFolder, ax: Axes | None = None, *, where: Where = None) -> Figure:
    """Each subtype's mean matrix, and the controls'.

    Parameters
    ----------
    result : Result or path
        What `subtype` returned, or the folder that it was saved in.
    ax : Axes, optional
        Where to draw; by default a new figure.
    where : dict, optional
        Values of columns such as `parcellation`, to pick rows by; by default the first.

    Examples
    --------
    >>> import mindprint
    >>> result = mindprint.subtype(mindprint.simulate_cohort(40, 12), k=2, permutations=0)
    >>> mindprint.plots.subtype_means(result).numbers["panel"].nunique()
    2
    """
    means = part_of(table_of(result, "subtype_means"), ["parcellation"], where)
    groups = {
        f"Subtype {name}" if str(name).isdigit() else "Controls": own.assign(value=own["mean"])
        for name, own in means.groupby("group", sort=False)
    }
    return _matrices(result, ax, groups, "Fisher z")


def reliability(result: ResultOrFolder, ax: Axes | None = None, *, where: Where = None) -> Figure:
    """Every edge's intraclass correlation from `identify`, in one `parcellation`.

    Parameters
    ----------
    result : Result or path
        What `identify` returned, or the folder that it was saved in.
    ax : Axes, optional
        Where to draw; by default a new figure.
    where : dict, optional
        Values of columns such as `parcellation`, to pick rows by; by default the first.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> import mindprint
    >>> scans = np.random.default_rng(0).normal(size=(20, 50, 12))
    >>> table = pd.DataFrame({"subject": np.repeat(np.arange(10), 2)})
    >>> result = mindprint.identify(mindprint.Cohort.from_arrays(scans, table))
    >>> len(mindprint.plots.reliability(result).numbers)
    66
    """
    edges = part_of(table_of(result, "reliability"), ["parcellation"], where)
    return _matrices(result, ax, {"": edges.assign(value=edges["icc"])}, "ICC")


def by_network(anatomy: pd.DataFrame) -> pd.DataFrame:
    """Regions network by network, the left ones first; in the data's order without networks."""
    if anatomy["network"].isna().all():
        return anatomy
    ranks = pd.Index(in_order(anatomy["network"])).get_indexer(anatomy["network"])
    return anatomy.iloc[np.lexsort((anatomy["side"].fillna("").to_numpy(str), ranks))]


def _matrices(
    result: ResultOrFolder, ax: Axes | None, tables: Mapping[str, pd.DataFrame], scale: str
) -> Figure:
    """A matrix per table of `region_a`, `region_b` and `value`, on one scale."""
    tables = dict(list(tables.items())[:_MOST_PANELS])
    everything = pd.concat(tables, names=["panel"]).reset_index(0)
    anatomy = table_of(result, "anatomy")
    regions = by_network(anatomy[anatomy["parcellation"] == everything["parcellation"].iloc[0]])
    order = pd.Index(regions["region"])
    sizes = everything["value"].abs()
    largest = float(np.nan_to_num(sizes.quantile(1 if len(order) <= _MOST_NAMED else 0.998))) or 1
    is_signed = (everything["value"] < 0).any()
    columns = min(len(tables), 3)
    rows = -(-len(tables) // columns)
    with drawing(ax, rows * (64 if columns > 2 else 78), wide=len(tables) > 1) as whole:
        plots = panels(whole, len(tables), columns)
        for place, (title, edges) in enumerate(tables.items()):
            matrix = np.full((len(order), len(order)), np.nan)
            first, second = (order.get_indexer(edges[end]) for end in ("region_a", "region_b"))
            matrix[first, second] = matrix[second, first] = edges["value"]
            image = plots[place].imshow(
                matrix,
                DIVERGING if is_signed else "Oranges",
                vmin=-largest if is_signed else 0,
                vmax=largest,
                interpolation="none" if len(order) <= _MOST_CELLS_A_SIDE else "auto",
            )
            plots[place].set_title(wrapped(title, 40))
            _label(plots[place], regions, is_leftmost=place % columns == 0)
        plots[0].figure.colorbar(image, ax=plots, shrink=0.6 / rows, label=scale)
    strongest = np.sort(np.argsort(-sizes.to_numpy())[:_MOST_LISTED_EDGES])
    return finish(plots, everything[["panel", "region_a", "region_b", "value"]].iloc[strongest])


def _label(plot: Axes, regions: pd.DataFrame, is_leftmost: bool) -> None:
    sizes = regions["network"].value_counts(sort=False)
    borders = sizes.cumsum().to_numpy()[:-1] - 0.5
    for draw in (plot.hlines, plot.vlines):
        draw(borders, -0.5, len(regions) - 0.5, color=INK, linewidth=0.3)
    if len(regions) <= _MOST_NAMED:
        ticks = np.arange(len(regions))
        labels = list(regions["anatomy"])
    elif 0 < len(sizes) <= _MOST_NAMED:
        ticks = (sizes.cumsum() - sizes / 2 - 0.5).to_numpy()
        labels = list(sizes.index)
    else:
        plot.set(xlabel="Region")
        return
    labels = [wrapped(label, 44) for label in labels]
    size = "small" if len(labels) > 12 else None
    plot.set_xticks(ticks, labels, rotation=90, fontsize=size)
    plot.set_yticks(ticks if is_leftmost else [], labels if is_leftmost else [], fontsize=size)
    plot.tick_params(length=0)
