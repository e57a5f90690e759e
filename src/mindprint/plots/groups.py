"""The figures of `subtype` and `contrast`."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mindprint.evaluate.verdicts import LEVEL
from mindprint.plots import charts
from mindprint.plots.source import ResultOrFolder, table_of

_MOST_REGIONS_DRAWN = 40


def elbow(result: ResultOrFolder, ax: Axes | None = None) -> Figure:
    """The spread left within k-means' clusters, against their number.

    Parameters
    ----------
    result : Result or path
        What `subtype` returned, or the folder that it was saved in.
    ax : Axes, optional
        Where to draw; by default a new figure.

    Examples
    --------
    >>> import mindprint
    >>> result = mindprint.subtype(mindprint.simulate_cohort(40, 12), k=2, permutations=0)
    >>> mindprint.plots.elbow(result).axes[0].get_xlabel()
    'Clusters'
    """
    titles = ("Clusters", "Sum of squares within clusters")
    return charts.lines(ax, table_of(result, "cluster_evidence"), "k", {"inertia": ""}, titles)


def cloud(result: ResultOrFolder, ax: Axes | None = None) -> Figure:
    """The variance that clusters explain, beside what they explain in one Gaussian cloud.

    Parameters
    ----------
    result : Result or path
        What `subtype` returned, or the folder that it was saved in.
    ax : Axes, optional
        Where to draw; by default a new figure.

    Examples
    --------
    >>> import mindprint
    >>> result = mindprint.subtype(mindprint.simulate_cohort(40, 12), k=2, permutations=0)
    >>> mindprint.plots.cloud(result).axes[0].get_xlabel()
    'Clusters'
    """
    curves = {"explained": "These people", "cloud": "One cloud"}
    titles = ("Clusters", "Share of variance between clusters")
    return charts.lines(ax, table_of(result, "cluster_evidence").iloc[1:], "k", curves, titles)


def subtype_map(result: ResultOrFolder, ax: Axes | None = None) -> Figure:
    """People on the two principal axes, coloured by subtype.

    Parameters
    ----------
    result : Result or path
        What `subtype` returned, or the folder that it was saved in.
    ax : Axes, optional
        Where to draw; by default a new figure.

    Examples
    --------
    >>> import mindprint
    >>> result = mindprint.subtype(mindprint.simulate_cohort(40, 12), k=2, permutations=0)
    >>> len(mindprint.plots.subtype_map(result).numbers)
    40
    """
    titles = {"axis_1": "First principal axis", "axis_2": "Second principal axis"}
    return charts.points(ax, table_of(result, "subtype_map"), titles, by="subtype")


def rsa(result: ResultOrFolder, ax: Axes | None = None) -> Figure:
    """How closely each latent space follows each trait. Stars mark those that pass.

    Parameters
    ----------
    result : Result or path
        What `contrast` returned, or the folder that it was saved in.
    ax : Axes, optional
        Where to draw; by default a new figure.

    Examples
    --------
    >>> import mindprint
    >>> result = mindprint.contrast(
    ...     mindprint.simulate_cohort(24, 12), target="group", positive="patient", folds=2
    ... )
    >>> mindprint.plots.rsa(result).axes[0].get_ylabel()
    "Kendall's tau"
    """
    table = table_of(result, "rsa")
    table = table[table["trait"] != "connectivity"]
    tau, q = (
        table.pivot_table(name, "trait", "space", sort=False, dropna=False)
        for name in ("tau", "q_value")
    )
    return charts.grouped_bars(ax, tau, q <= LEVEL, "Kendall's tau")


def eigenvectors(result: ResultOrFolder, ax: Axes | None = None) -> Figure:
    """The first regions' loadings on the two leading eigenvectors of the mean matrix.

    Parameters
    ----------
    result : Result or path
        What `contrast` returned, or the folder that it was saved in.
    ax : Axes, optional
        Where to draw; by default a new figure.

    Examples
    --------
    >>> import mindprint
    >>> result = mindprint.contrast(
    ...     mindprint.simulate_cohort(24, 12), target="group", positive="patient", folds=2
    ... )
    >>> len(mindprint.plots.eigenvectors(result).numbers)
    12
    """
    table = table_of(result, "eigenvectors").head(_MOST_REGIONS_DRAWN)
    names = table_of(result, "anatomy").drop_duplicates("region").set_index("region")["anatomy"]
    loadings = table.set_index(table["region"].map(names))[["first", "second"]]
    return charts.grouped_bars(ax, loadings, loadings.isna(), "Loading")
