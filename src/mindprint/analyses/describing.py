"""Connectivity of a whole cohort, for the analyses that describe it and predict nothing."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd

from mindprint.features.combat import ComBat
from mindprint.features.covariates import Adjust
from mindprint.features.scaling import FillMissing
from mindprint.samples.samples import Side
from mindprint.stats.similarity import matrix_similarity


def cleaned(X: np.ndarray, people: Side, harmonise: str, adjust: bool = False) -> np.ndarray:
    """Harmonised and adjusted as asked, with the gaps still in place."""
    if harmonise == "none" and not adjust:
        return X
    full = FillMissing().fit_transform(X)
    if harmonise == "combat":
        full = ComBat().fit_transform(full, site=people["site"], covariates=people["covariates"])
    if adjust:
        full = Adjust().fit_transform(full, confounds=people["confounds"])
    return np.where(np.isnan(X), np.nan, full)


def similarity_table(means: Mapping[str, np.ndarray], seed: int) -> pd.DataFrame:
    """How alike each two groups' mean edges are."""
    rows = [(a, b, *matrix_similarity(means[a], means[b], seed)) for a, b in combinations(means, 2)]
    return pd.DataFrame(rows, columns=["group_a", "group_b", "spearman", "p_value"])
