"""How the main model's held-out predictions behave."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import precision_recall_curve, roc_curve

from mindprint.errors import InputError, choose
from mindprint.plots import charts
from mindprint.plots.canvas import GREY, drawing, finish, legend, panels, wrapped
from mindprint.plots.source import ResultOrFolder, part_of, table_of

_MOST_CLASSES_DRAWN = 8
_MOST_CLASSES_COUNTED = 12
_CURVES = {
    "roc": ("ROC", "False positive rate", "True positive rate"),
    "precision-recall": ("Precision and recall", "Recall", "Precision"),
    "calibration": ("Calibration", "Probability", "Observed share"),
}


def scatter(result: ResultOrFolder, ax: Axes | None = None, *, target: str = "value") -> Figure:
    """Each held-out prediction of a number against its true value.

    Parameters
    ----------
    result : Result or path
        What an analysis returned, or the folder that it was saved in.
    ax : Axes, optional
        Where to draw; by default a new figure.
    target : str, optional
        What the axes call the number, such as "full-scale IQ".

    Examples
    --------
    >>> import mindprint
    >>> cohort = mindprint.simulate_cohort(40, 12, effect=0.4)
    >>> result = mindprint.predict(cohort, target="age", cv="kfold:2")
    >>> len(mindprint.plots.scatter(result).numbers)
    40
    """
    table = _held_out(result, of_classes=False)[["truth", "prediction"]]
    titles = {"truth": f"True {target}", "prediction": f"Predicted {target}"}
    return charts.points(ax, table, titles, diagonal=True)


def curves(result: ResultOrFolder, ax: Axes | None = None, *, only: str | None = None) -> Figure:
    """The ROC, precision-recall and calibration curves, side by side.

    Parameters
    ----------
    result : Result or path
        What an analysis returned, or the folder that it was saved in.
    ax : Axes, optional
        Where to draw; by default a new figure.
    only : {"roc", "precision-recall", "calibration"}, optional
        Draw this curve alone.

    Examples
    --------
    >>> import mindprint
    >>> cohort = mindprint.simulate_cohort(40, 12, effect=0.4)
    >>> result = mindprint.predict(cohort, target="group", cv="kfold:2")
    >>> mindprint.plots.curves(result, only="roc").axes[0].get_title()
    'ROC'
    """
    kinds = [choose("curve", only, _CURVES)] if only else list(_CURVES)
    held = _held_out(result, of_classes=True)
    scores = {
        name: score
        for name, score in _class_scores(held).items()
        if 0 < (held["truth"] == name).mean() < 1
    }
    tables = [pd.DataFrame(columns=["curve", "class", "x", "y"])] if not scores else []
    with drawing(ax, 62, wide=len(kinds) > 1) as whole:
        plots = panels(whole, len(kinds), len(kinds))
        for plot, kind in zip(plots, kinds, strict=True):
            drawn = []
            for name, score in scores.items():
                is_member = (held["truth"] == name).to_numpy()
                x, y = _curve(kind, is_member, score)
                drawn += plot.plot(x, y, marker="o" if kind == "calibration" else "")
                tables.append(pd.DataFrame({"curve": kind, "class": name, "x": x, "y": y}))
                if kind == "precision-recall":
                    plot.axhline(is_member.mean(), color=drawn[-1].get_color(), linestyle=":")
            if kind != "precision-recall":
                plot.plot([0, 1], [0, 1], color=GREY, linestyle=":")
            title, across, up = _CURVES[kind]
            plot.set(title=title, xlabel=across, ylabel=up, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
            plot.set_box_aspect(1)
            if drawn and plot is plots[0]:
                legend(plot, list(scores), drawn, loc="lower right")
    return finish(plots, pd.concat(tables))


def confusion(result: ResultOrFolder, ax: Axes | None = None) -> Figure:
    """Counts of held-out predictions, shaded by their share of each true class.

    Parameters
    ----------
    result : Result or path
        What an analysis returned, or the folder that it was saved in.
    ax : Axes, optional
        Where to draw; by default a new figure.

    Examples
    --------
    >>> import mindprint
    >>> cohort = mindprint.simulate_cohort(40, 12, effect=0.4)
    >>> result = mindprint.predict(cohort, target="group", cv="kfold:2")
    >>> mindprint.plots.confusion(result).numbers["truth"].tolist()
    ['control', 'patient']
    """
    held = _held_out(result, of_classes=True)
    classes = sorted({*held["truth"], *held["prediction"]})
    counts = pd.crosstab(held["truth"], held["prediction"])
    counts = counts.reindex(index=classes, columns=classes, fill_value=0)
    shares = counts.div(counts.sum(axis=1).clip(lower=1), axis=0).to_numpy()
    with drawing(ax, 50 if len(classes) < 5 else 78) as plot:
        plot.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        if len(classes) <= _MOST_CLASSES_COUNTED:
            for (row, column), count in np.ndenumerate(counts):
                ink = "white" if shares[row, column] > 0.55 else "black"
                plot.text(column, row, str(count), ha="center", va="center", color=ink)
        names = [wrapped(name, 16) for name in classes]
        plot.set_xticks(range(len(names)), names, rotation=0 if len(names) < 4 else 90)
        plot.set_yticks(range(len(names)), names)
        plot.set(xlabel="Predicted", ylabel="True")
    return finish(plot, counts.add_prefix("predicted_").reset_index())


def has_classes(result: ResultOrFolder) -> bool:
    return "accuracy" in set(table_of(result, "scores")["metric"])


def main_predictions(result: ResultOrFolder) -> pd.DataFrame:
    return part_of(table_of(result, "predictions"), ["model", "scheme"]).dropna(subset="truth")


def _held_out(result: ResultOrFolder, of_classes: bool) -> pd.DataFrame:
    if has_classes(result) != of_classes:
        fix = "a number: use scatter" if of_classes else "classes: use curves or confusion"
        raise InputError(f"This result predicts {fix}.")
    kind = str if of_classes else float
    rows = main_predictions(result)
    if "scored" in rows:
        # An applied model also predicts the people whom it was trained on.
        rows = rows[rows["scored"]]
    return rows.astype({"truth": kind, "prediction": kind})


def _class_scores(held: pd.DataFrame) -> dict[str, np.ndarray]:
    """The probabilities of each class or, of two classes, those of the positive one."""
    columns = [str(name) for name in held if str(name).startswith("p_")]
    if columns:
        return {name[2:]: held[name].to_numpy() for name in columns[:_MOST_CLASSES_DRAWN]}
    surest = held.iloc[held["score"].argmax()]
    others = [name for name in held["truth"].unique() if name != surest["prediction"]]
    positive = [surest["prediction"]] if surest["score"] > 0.5 else others
    return {name: held["score"].to_numpy() for name in positive}


def _curve(kind: str, is_member: np.ndarray, score: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if kind == "roc":
        false_rate, true_rate, _ = roc_curve(is_member, score)
        return false_rate, true_rate
    if kind == "precision-recall":
        precision, recall, _ = precision_recall_curve(is_member, score)
        return recall, precision
    bins = np.array_split(np.argsort(score), int(np.clip(len(score) // 30, 2, 10)))
    means = np.array([(score[own].mean(), is_member[own].mean()) for own in bins])
    return means[:, 0], means[:, 1]
