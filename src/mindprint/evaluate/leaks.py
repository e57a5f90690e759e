"""Deliberate breaches of the rules of evidence, to measure what each one would buy."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mindprint.cohort import Cohort
from mindprint.errors import InputError
from mindprint.evaluate.targets import Target
from mindprint.features.combat import ComBat
from mindprint.features.covariates import design_matrix
from mindprint.features.scaling import FillMissing
from mindprint.runtime.randomness import Stream, generator
from mindprint.samples.samples import Samples

_SELECTED_SHARE = 0.05
_LEAST_SELECTED = 10


def leaked(leak: str, samples: Samples, target: Target, cohort: Cohort) -> Samples:
    """The samples as a leaky analysis would have prepared them, on everyone, before any split."""
    X = FillMissing().fit_transform(samples.X).copy()
    y = target.labels(np.arange(len(samples)))
    if leak == "combat-target":
        if len(set(samples.info.site)) < 2:
            raise InputError("The leak combat-target needs a site column with two or more sites.")
        kept = samples.info.covariates.assign(
            **{target.name: y.astype(str) if target.classes else y}
        )
        X = ComBat().fit_transform(X, site=samples.info.site, covariates=kept)
    elif leak == "selection":
        truth = design_matrix(pd.DataFrame({"y": y.astype(str) if target.classes else y}))
        strength = ((truth.T @ X) ** 2).sum(axis=0) / np.maximum(X.var(axis=0), 1e-12)
        X[:, np.argsort(-strength)[max(_LEAST_SELECTED, int(_SELECTED_SHARE * X.shape[1])) :]] = 0
    else:
        # The column stands in for the first features, one indicator per value, gaps included.
        values = cohort.column(leak.removeprefix("column:"))
        coarse = values.notna() if values.nunique() > X.shape[1] // 10 else values
        indicators = pd.get_dummies(coarse, dummy_na=True).to_numpy(np.float32)
        X[:, : indicators.shape[1]] = indicators * np.sqrt(X.var(axis=0).sum())
    return replace(samples, X=X)


def as_white_noise(cohort: Cohort, seed: int) -> Cohort:
    """The same people and clocks with no brain signal at all: whatever is decoded is a leak."""
    rng = generator(seed, Stream.WHITE_NOISE)
    return cohort.map_runs(
        lambda _, run: replace(run, values=rng.standard_normal(run.values.shape, np.float32))
    )
