"""Forest plots of many targets, of a study's analyses, and of groups of new people."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mindprint.errors import choose
from mindprint.evaluate.metric_names import METRIC_NAMES
from mindprint.evaluate.metrics import plain_metric
from mindprint.plots import charts
from mindprint.plots.canvas import BLUE, GREY
from mindprint.plots.source import ResultOrFolder, has_table, part_of, table_of

MOST_ROWS = 60


def targets(
    result: ResultOrFolder | pd.DataFrame,
    ax: Axes | None = None,
    *,
    metric: str | None = None,
    added: bool = False,
) -> Figure:
    """A forest plot of many targets, or of a study's analyses, with the discoveries in blue.

    Of more than 60, it keeps those with the least q-values.

    Parameters
    ----------
    result : Result, path or DataFrame
        A result of many targets or its folder, a study's folder, or the table of either.
    ax : Axes, optional
        Where to draw; by default a new figure.
    metric : str, optional
        Shows those that are scored by it, such as "auc" or "r"; by default as the first is.
    added : bool
        Shows what the brain data add to the covariates.

    Examples
    --------
    >>> import mindprint
    >>> cohort = mindprint.simulate_cohort(40, 12)
    >>> result = mindprint.predict(cohort, target="age,severity", cv="kfold:2", explain="none")
    >>> mindprint.plots.targets(result).numbers["target"].tolist()
    ['age', 'severity']
    """
    table = result
    if not isinstance(table, pd.DataFrame):
        table = table_of(table, "analyses" if has_table(table, "analyses") else "targets")
    prefix = "added_" if added else ""
    table = table.dropna(subset=f"{prefix}value")
    plain = table["metric"].map(plain_metric)
    metric = choose("metric", metric or next(iter(plain), "r"), plain.unique())
    table = table[plain == metric]
    table = table.loc[table[f"{prefix}q_value"].sort_values(kind="stable").index[:MOST_ROWS]]
    table = table.sort_index()
    label = str(table.columns[0])
    names = ("value", "ci_low", "ci_high", "q_value", "answer")
    rows = table[[label]].assign(**{name: table[prefix + name] for name in names})
    rows["colour"] = np.where(rows["answer"] == "yes", BLUE, GREY)
    axis = METRIC_NAMES[table["metric"].iloc[0] if table["metric"].nunique() == 1 else metric]
    is_wide = bool(rows[label].str.len().max() > 30)
    if added:
        return charts.forest(ax, rows, label, f"Gain in {axis} over the covariates", 0, is_wide)
    chance = table["chance"].iloc[0] if table["chance"].nunique() == 1 else None
    return charts.forest(ax, rows, label, axis, chance, is_wide)


def score_means(
    result: ResultOrFolder,
    ax: Axes | None = None,
    *,
    by: str | None = None,
    outcome: str | None = None,
) -> Figure:
    """A saved model's mean gap or score in each group of new people, with 95% intervals.

    Parameters
    ----------
    result : Result or path
        What `apply` returned, or the folder that it was saved in.
    ax : Axes, optional
        Where to draw; by default a new figure.
    by, outcome : str, optional
        As score_means.tsv names them; by default the first.

    Examples
    --------
    >>> import mindprint
    >>> cohort = mindprint.simulate_cohort(40, 12)
    >>> model = mindprint.predict(cohort, target="age", cv="kfold:2").model
    >>> result = mindprint.apply(model, mindprint.simulate_cohort(40, 12, seed=1), by="group")
    >>> mindprint.plots.score_means(result).numbers["group"].tolist()
    ['control', 'patient']
    """
    where = {"by": by, "outcome": outcome}
    rows = part_of(table_of(result, "score_means"), list(where), where)
    outcome = rows["outcome"].iloc[0]
    axis = f"Mean {outcome.replace('_', ' ')}"
    return charts.forest_of_groups(ax, rows, axis, 0 if outcome == "gap" else None)
