"""How well the models score."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mindprint.evaluate.metric_names import METRIC_NAMES
from mindprint.evaluate.metrics import CHANCE_LEVELS, plain_metric
from mindprint.evaluate.tables import CHANCE_MODEL
from mindprint.plots import charts
from mindprint.plots.canvas import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    colour,
    drawing,
    finish,
    legend,
)
from mindprint.plots.source import ResultOrFolder, part_of, table_of

_ROLE_COLOURS = {"main": BLUE, "comparison": PURPLE, "combined": GREEN, "leak": ORANGE}


def scores(
    result: ResultOrFolder,
    ax: Axes | None = None,
    *,
    metric: str | None = None,
    scheme: str | None = None,
) -> Figure:
    """A forest plot of every model's held-out score, by default in the verdict's `metric`.

    Parameters
    ----------
    result : Result or path
        What an analysis returned, or the folder that it was saved in.
    ax : Axes, optional
        Where to draw; by default a new figure.
    metric : str, optional
        As scores.tsv names it.
    scheme : str, optional
        As scores.tsv names it; by default the first.

    Examples
    --------
    >>> import mindprint
    >>> cohort = mindprint.simulate_cohort(40, 12, effect=0.4)
    >>> result = mindprint.predict(cohort, target="group", cv="kfold:2")
    >>> mindprint.plots.scores(result, metric="auc").numbers["model"].iloc[0]
    'ridge'
    """
    where = {"scheme": scheme, "metric": metric or _main_metric(result)}
    rows = part_of(table_of(result, "scores"), ["scheme"], where)
    metric = rows["metric"].iloc[0]
    guessed = next(iter(rows["value"][rows["model"] == CHANCE_MODEL]), None)
    chance = CHANCE_LEVELS.get(plain_metric(metric), guessed)
    rows = rows.assign(colour=rows["role"].map(_ROLE_COLOURS).fillna(GREY))
    return charts.forest(ax, rows, "model", METRIC_NAMES[metric], chance)


def group_scores(
    result: ResultOrFolder,
    ax: Axes | None = None,
    *,
    by: str | None = None,
    metric: str | None = None,
    scheme: str | None = None,
    chance: float | None = None,
) -> Figure:
    """A forest plot of the main model's score in each group of the column `by`, such as site.

    Parameters
    ----------
    result : Result or path
        What an analysis returned, or the folder that it was saved in.
    ax : Axes, optional
        Where to draw; by default a new figure.
    by : str, optional
        The column that makes the groups; by default the first.
    metric : str, optional
        As scores.tsv names it.
    scheme : str, optional
        As scores.tsv names it; by default the first.
    chance : float, optional
        Where to mark chance, for a metric other than AUC and r.

    Examples
    --------
    >>> import mindprint
    >>> cohort = mindprint.simulate_cohort(40, 12, effect=0.4)
    >>> result = mindprint.predict(cohort, target="group", cv="kfold:2")
    >>> mindprint.plots.group_scores(result, by="sex").numbers["group"].tolist()
    ['F', 'M']
    """
    table = table_of(result, "group_scores")
    metric = metric or next((name for name in CHANCE_LEVELS if name in set(table["metric"])), None)
    where = {"by": by, "scheme": scheme, "metric": metric}
    rows = part_of(table, list(where), where)
    metric = rows["metric"].iloc[0]
    return charts.forest_of_groups(
        ax, rows, METRIC_NAMES[metric], CHANCE_LEVELS.get(metric, chance)
    )


def permutations(result: ResultOrFolder, ax: Axes | None = None) -> Figure:
    """The scores of the shuffled targets, with the real score as a line.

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
    >>> result = mindprint.predict(cohort, target="group", cv="kfold:2", permutations=99)
    >>> len(mindprint.plots.permutations(result).numbers)
    99
    """
    table = table_of(result, "permutations")
    metric = table["metric"].iloc[0]
    values = table["value"].rename(METRIC_NAMES[metric])
    return charts.histogram(ax, values, _real_score(result, metric))


def learning_curve(
    result: ResultOrFolder, ax: Axes | None = None, *, metric: str | None = None
) -> Figure:
    """The main model's score against the number of people trained on.

    Parameters
    ----------
    result : Result or path
        What an analysis returned, or the folder that it was saved in.
    ax : Axes, optional
        Where to draw; by default a new figure.
    metric : str, optional
        As scores.tsv names it.

    Examples
    --------
    >>> import mindprint
    >>> cohort = mindprint.simulate_cohort(40, 12, effect=0.4)
    >>> result = mindprint.predict(cohort, target="age", cv="kfold:2", learning_curve=True)
    >>> len(mindprint.plots.learning_curve(result).numbers)
    4
    """
    rows = part_of(table_of(result, "learning_curve"), ["metric"], {"metric": metric})
    titles = ("People trained on", METRIC_NAMES[rows["metric"].iloc[0]])
    return charts.lines(ax, rows, "training_people", {"value": ""}, titles)


def relabellings(result: ResultOrFolder, ax: Axes | None = None) -> Figure:
    """A decoder's scores with the states dealt to the events at random, and its real score.

    Parameters
    ----------
    result : Result or path
        What `decode` returned, or the folder that it was saved in.
    ax : Axes, optional
        Where to draw; by default a new figure.

    Examples
    --------
    >>> import mindprint
    >>> result = mindprint.decode(*mindprint.simulate_film(10, 4, n_events=6), relabellings=2)
    >>> len(mindprint.plots.relabellings(result).numbers)
    2
    """
    metric = "balanced_accuracy"
    values = table_of(result, "relabellings")[metric].rename(METRIC_NAMES[metric])
    return charts.histogram(ax, values, _real_score(result, metric))


def time_course(result: ResultOrFolder, ax: Axes | None = None) -> Figure:
    """The decoded probability of each state through a run, over its events.

    Parameters
    ----------
    result : Result or path
        What `decode` returned, or the folder that it was saved in.
    ax : Axes, optional
        Where to draw; by default a new figure.

    Examples
    --------
    >>> import mindprint
    >>> result = mindprint.decode(*mindprint.simulate_film(10, 4, n_events=6), relabellings=2)
    >>> mindprint.plots.time_course(result).axes[0].get_ylabel()
    'Decoded probability'
    """
    course = table_of(result, "time_course")
    events = table_of(result, "events")
    events = events[events["run"].fillna("") == course["run"].fillna("").iloc[0]]
    states = [str(column)[2:] for column in course if str(column).startswith("p_")]
    with drawing(ax, 54, wide=True) as plot:
        drawn = []
        for number, state in enumerate(states):
            own = events[events["state"] == state]
            lengths = np.maximum(own["duration"].fillna(0), 1)
            spans = list(zip(own["onset"], lengths, strict=True))
            plot.broken_barh(spans, (0, 1), color=colour(number), alpha=0.2, linewidth=0)
            # Of two states, one curve mirrors the other.
            width = 0.5 if len(states) == 2 and number == 0 else 1.4
            drawn += plot.plot(course["time"], course[f"p_{state}"], c=colour(number), lw=width)
        plot.set(xlabel="Time in the run (s)", ylabel="Decoded probability", ylim=(0, 1))
        legend(plot, states, drawn, ncols=len(states), loc="lower center", bbox_to_anchor=(0.5, 1))
    return finish(plot, course)


def _main_metric(result: ResultOrFolder) -> str:
    return str(next(iter(table_of(result, "verdicts")["metric"].dropna()), "accuracy"))


def _real_score(result: ResultOrFolder, metric: str) -> float:
    return float(part_of(table_of(result, "scores"), [], {"metric": metric})["value"].iloc[0])
