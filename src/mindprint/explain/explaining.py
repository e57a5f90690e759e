"""Explanations as part of an analysis, and the choice of dominant regions that rests on them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mindprint.analyses.settings import ModelSettings
from mindprint.cohort import Cohort, Regions
from mindprint.errors import InputError
from mindprint.evaluate.engine import HeldOut, Inspector
from mindprint.evaluate.splits import Fold
from mindprint.explain.attribution import Explainer, training_baseline
from mindprint.explain.feature_index import FeatureIndex
from mindprint.explain.fingerprints import Explanation, agreement, attribution_table, gather
from mindprint.pipeline.pipeline import Fit, Pipeline, fit_all
from mindprint.samples.samples import Samples

_NOTE = "attributions"


def regions_of(cohort: Cohort) -> dict[str, Regions]:
    return {parcellation.name: parcellation.regions for parcellation in cohort.parcellations}


def explainer(
    pipeline: Pipeline,
    cohort: Cohort,
    settings: ModelSettings,
    folds: Sequence[Fold],
    is_main: bool,
    seed: int,
) -> dict[str, Inspector]:
    """The engine's inspectors for this model: none, if it is not to be explained."""
    if "none" in settings.explain or not (is_main or settings.explain):
        return {}
    feature_index, tested = (
        FeatureIndex(pipeline.layout, regions_of(cohort)),
        sum(len(fold.test) for fold in folds),
    )
    return {
        _NOTE: Explainer(
            feature_index, tuple(dict.fromkeys(settings.explain)), tested, settings.players, seed
        )
    }


def explanations_of(
    model: str,
    held: HeldOut,
    inspectors: dict[str, Inspector],
    cohort: Cohort,
    classes: Sequence[str] | None,
    p_values: tuple[np.ndarray, np.ndarray] | None = None,
) -> list[Explanation]:
    asked = inspectors.get(_NOTE)
    if not isinstance(asked, Explainer):
        return []
    folds = held.notes.pop(_NOTE)
    for method in set(asked.methods) - set(folds[0]):
        cohort.ledger.add("left out", f"{method} for {model}, which has no gradients")
    if not asked.keeps_edges:
        cohort.ledger.add("left out", "attributions to single edges, which would not fit in memory")
    names = None
    if classes is not None:
        names = np.empty(held.rows.max() + 1, dtype=object)
        names[held.rows] = np.array(classes, dtype=object)[held.truth]
    found = [
        gather(
            model, method, [fold[method] for fold in folds], asked.feature_index, names, p_values
        )
        for method in folds[0]
    ]
    for one in found:
        if len(one.rows) < len(held.rows):
            reason = (
                f"{one.method} for {model} explains a random {len(one.rows)} of {len(held.rows)} "
                "predictions"
            )
            cohort.ledger.add("noted", reason)
    return found


def explanation_tables(
    explanations: Sequence[Explanation], rows: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    """`rows` says who, and which event, each sample is."""
    if not explanations:
        return {}

    def stacked(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
        keys = [(one.model, one.method) for one in explanations]
        return (
            pd.concat(tables, keys=keys, names=["model", "method"])
            .reset_index([0, 1])
            .reset_index(drop=True)
        )

    fingerprints = [
        pd.concat(
            [
                rows.iloc[one.rows].reset_index(drop=True),
                pd.DataFrame(one.regions, columns=one.feature_index.region_titles()),
            ],
            axis=1,
        )
        for one in explanations
    ]
    checks = [
        pd.DataFrame([{"route": one.route, "explained": len(one.rows), **one.checks}])
        for one in explanations
    ]
    tables = {
        "attributions": attribution_table(explanations),
        "region_importance": stacked([one.region_table for one in explanations]),
        "fingerprints": stacked(fingerprints),
        "deletion": stacked([one.deletion for one in explanations]),
        "explanation_checks": stacked(checks),
        "method_agreement": agreement(explanations),
    }
    return {name: table for name, table in tables.items() if len(table)}


@dataclass(frozen=True, eq=False)
class DominantRegions:
    """Picks the regions that a linear model relies on most, from a fold's training people.

    With `windows` and their `states`, the model decodes those people's windows. Otherwise it
    predicts the analysis's own target.
    """

    ranker: Pipeline
    feature_index: FeatureIndex
    count: int
    windows: Samples | None = None
    states: np.ndarray | None = None

    def __post_init__(self) -> None:
        parcellations, available = (
            self.feature_index.regions["parcellation"].nunique(),
            len(self.feature_index.regions),
        )
        if parcellations > 1 or self.count > available:
            raise InputError(
                f"--dominant {self.count} needs one parcellation with at least that many regions; "
                f"found {parcellations}, with {available}."
            )

    def __call__(self, samples: Samples, y: np.ndarray) -> np.ndarray:
        if self.windows is not None and self.states is not None:
            theirs = np.flatnonzero(
                pd.Index(self.windows.side["person"]).isin(samples.side["person"])
            )
            samples, y = self.windows.take(theirs), self.states[theirs]
        rows = np.arange(len(samples))
        fitted = next(fit_all(self.ranker, samples, [Fit(rows, y)]))
        baseline = training_baseline(fitted, samples, rows)
        (found,) = (
            Explainer(self.feature_index, (), len(rows))
            .explain(fitted.pipeline, baseline, samples)
            .values()
        )
        return np.sort(np.argsort(-np.median(np.abs(found.regions), axis=0))[: self.count])
