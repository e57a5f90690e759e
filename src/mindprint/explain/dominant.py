"""The regions that a linear model relies on most, chosen within each training set."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mindprint.errors import InputError
from mindprint.explain.attribution import Explainer, training_baseline
from mindprint.explain.feature_index import FeatureIndex
from mindprint.pipeline.fitting import FitRequest, fit_all
from mindprint.pipeline.pipeline import Pipeline
from mindprint.samples.samples import Samples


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
        parcellations = self.feature_index.regions["parcellation"].nunique()
        available = len(self.feature_index.regions)
        if parcellations > 1 or self.count > available:
            raise InputError(
                f"--dominant {self.count} needs one parcellation with at least that many regions; "
                f"found {parcellations}, with {available}."
            )

    def __call__(self, samples: Samples, y: np.ndarray) -> np.ndarray:
        if self.windows is not None and self.states is not None:
            theirs = np.flatnonzero(pd.Index(self.windows.info.person).isin(samples.info.person))
            samples = self.windows.take(theirs)
            y = self.states[theirs]
        rows = np.arange(len(samples))
        fitted = next(fit_all(self.ranker, samples, [FitRequest(rows, y)]))
        baseline = training_baseline(fitted, samples, rows)
        explainer = Explainer(self.feature_index, (), len(rows))
        (found,) = explainer.explain(fitted.pipeline, baseline, samples).values()
        return np.sort(np.argsort(-np.median(np.abs(found.regions), axis=0))[: self.count])
