"""The figures of `subtype` and `contrast`."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mindprint.evaluate.verdicts import LEVEL
from mindprint.plots import charts
from mindprint.plots.source import Source, table_of

_MOST_REGIONS_DRAWN = 40


def elbow(result: Source, ax: Axes | None = None) -> Figure:
    """The spread left within k-means' clusters, against their number."""
    titles = ("Clusters", "Sum of squares within clusters")
    return charts.lines(ax, table_of(result, "cluster_evidence"), "k", {"inertia": ""}, titles)


def cloud(result: Source, ax: Axes | None = None) -> Figure:
    """The variance that clusters explain, beside what they explain in one Gaussian cloud."""
    curves = {"explained": "These people", "cloud": "One cloud"}
    titles = ("Clusters", "Share of variance between clusters")
    return charts.lines(ax, table_of(result, "cluster_evidence").iloc[1:], "k", curves, titles)


def subtype_map(result: Source, ax: Axes | None = None) -> Figure:
    """People on the two principal axes, coloured by subtype."""
    titles = {"axis_1": "First principal axis", "axis_2": "Second principal axis"}
    return charts.points(ax, table_of(result, "subtype_map"), titles, by="subtype")


def rsa(result: Source, ax: Axes | None = None) -> Figure:
    """How closely each latent space follows each trait. Stars mark those that pass."""
    table = table_of(result, "rsa")
    table = table[table["trait"] != "connectivity"]
    tau, q = (
        table.pivot_table(name, "trait", "space", sort=False, dropna=False)
        for name in ("tau", "q_value")
    )
    return charts.grouped_bars(ax, tau, q <= LEVEL, "Kendall's tau")


def eigenvectors(result: Source, ax: Axes | None = None) -> Figure:
    """The first regions' loadings on the two leading eigenvectors of the mean matrix."""
    table = table_of(result, "eigenvectors").head(_MOST_REGIONS_DRAWN)
    names = table_of(result, "anatomy").drop_duplicates("region").set_index("region")["anatomy"]
    loadings = table.set_index(table["region"].map(names))[["first", "second"]]
    return charts.grouped_bars(ax, loadings, loadings.isna(), "Loading")
