"""Held-out predictions as the tables that users get."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mindprint.evaluate.engine import cross_validate
from mindprint.evaluate.held_out import HeldOut
from mindprint.evaluate.metrics import CHANCE_LEVELS, plain_metric
from mindprint.evaluate.scoring import Resamples, main_metric, resample, score_rows
from mindprint.evaluate.splits import Scheme, assign_folds
from mindprint.evaluate.targets import Target
from mindprint.pipeline.pipeline import Pipeline
from mindprint.runtime.randomness import Stream, generator
from mindprint.samples.samples import SampleInfo, Samples

CHANCE_MODEL = "chance"
_LEAST_GROUP_SIZE = 5
_CURVE_QUARTERS = (1, 2, 3)


@dataclass(frozen=True, eq=False)
class Scored:
    """One model's held-out predictions under one scheme."""

    model: str
    role: str
    scheme: str
    held: HeldOut
    resamples: Resamples


def chance_beside(main: Scored) -> Scored:
    """Guessing the commonest class, or the mean, of those tested.

    A training set's would do worse than that: with one person left out of two equal classes, its
    commonest class is always the wrong one.
    """
    held = main.held
    guess = np.tile(held.truth_columns.mean(axis=0), (len(held.rows), 1))
    role = "leak" if main.role == "leak" else "baseline"
    return replace(main, model=CHANCE_MODEL, role=role, held=held.with_outputs(guess))


def score_table(scored: Sequence[Scored]) -> pd.DataFrame:
    return pd.DataFrame(
        row
        for one in scored
        for row in score_rows(
            one.held, one.resamples, model=one.model, role=one.role, scheme=one.scheme
        )
    )


def output_columns(outputs: np.ndarray, classes: Sequence[str] | None) -> dict[str, np.ndarray]:
    """`score` is the positive class's probability or, with more classes, the predicted one's."""
    if classes is None:
        return {"prediction": outputs[:, 0], "score": outputs[:, 0]}
    columns = {"prediction": np.array(classes, dtype=object)[outputs.argmax(axis=1)]}
    if len(classes) == 2:
        return columns | {"score": outputs[:, 1]}
    return (
        columns
        | {"score": outputs.max(axis=1)}
        | {f"p_{name}": outputs[:, k] for k, name in enumerate(classes)}
    )


def prediction_table(
    scored: Sequence[Scored], rows: pd.DataFrame, classes: Sequence[str] | None
) -> pd.DataFrame:
    """`rows` says who, and which event, each sample is."""
    tables = [
        rows.iloc[one.held.rows].assign(
            model=one.model,
            scheme=one.scheme,
            fold=one.held.fold,
            truth=one.held.truth
            if classes is None
            else np.array(classes, dtype=object)[one.held.truth],
            **output_columns(one.held.outputs, classes),
            **({} if one.held.site is None else {"site": one.held.site}),
        )
        for one in scored
        if one.model != CHANCE_MODEL
    ]
    return pd.concat(tables, ignore_index=True)


def group_table(
    scored: Sequence[Scored], groupings: Mapping[str, np.ndarray], info: SampleInfo, seed: int
) -> pd.DataFrame:
    """Scores within each value of each grouping, which has one value per sample. Groups of under
    five independent units are skipped, but `n` counts people, as the cohort's tables do."""
    units = info.groups
    rows = []
    for one in scored:
        for by, values in groupings.items():
            codes, names = pd.factorize(values[one.held.rows], sort=True)
            for code, name in enumerate(names):
                part = one.held.take(codes == code)
                if len(np.unique(units[part.rows])) < _LEAST_GROUP_SIZE:
                    continue
                metrics = ["accuracy", "auc"] if part.is_classes else [group_r(part), "mae"]
                if np.ptp(part.truth) == 0:
                    metrics = [name for name in metrics if plain_metric(name) not in CHANCE_LEVELS]
                drawn = resample(units[part.rows], one.resamples.crossed, seed)
                about = {
                    "model": one.model,
                    "scheme": one.scheme,
                    "by": by,
                    "group": name,
                    "n": len(set(info.person[part.rows])),
                }
                rows += score_rows(part, drawn, metrics, **about)
    columns = ["model", "scheme", "by", "group", "n", "metric", "value", "ci_low", "ci_high"]
    return pd.DataFrame(rows, columns=columns).dropna(subset="value")


def group_r(held: HeldOut) -> str:
    """A number per event is correlated within each person, in a group as in the whole."""
    return "r" if held.person is None else main_metric(held)


def learning_curve(
    main: Scored, pipeline: Pipeline, samples: Samples, target: Target, scheme: Scheme, seed: int
) -> pd.DataFrame:
    """The main model's scores when each fold trains on a quarter, half and so on of its people."""
    units = samples.info.groups
    rows = []
    parts = []
    for fold in scheme.folds:
        strata = target.strata(fold.train)
        parts.append(
            assign_folds(units[fold.train], strata, 4, generator(seed, Stream.LEARNING_CURVE))
        )
    for quarters in (*_CURVE_QUARTERS, 4):
        folds = [
            replace(f, train=f.train[part < quarters])
            for f, part in zip(scheme.folds, parts, strict=True)
        ]
        held = (
            main.held
            if quarters == 4
            else cross_validate(pipeline, samples, target, folds, label="Learning curve").like(
                main.held
            )
        )
        people = round(np.mean([len(set(samples.info.person[fold.train])) for fold in folds]))
        metrics = [*(["accuracy", "auc"] if held.is_classes else ["r"]), main_metric(held)]
        rows += score_rows(
            held,
            main.resamples,
            list(dict.fromkeys(metrics)),
            model=main.model,
            training_people=people,
        )
    return pd.DataFrame(rows).drop(columns="p_value")
