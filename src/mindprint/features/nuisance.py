"""The design that tests of edges, and searches for subtypes, allow for."""

import numpy as np
import pandas as pd

from mindprint.features.covariates import design_matrix


def nuisance_design(confounds: pd.DataFrame, tested: np.ndarray | None = None) -> np.ndarray:
    """Curves and products of the confounds, or straight lines where people are too few for that.

    A gap takes what `tested` and the complete columns predict for it. With the plain average, the
    covariate's effect in those people would be credited to `tested`.
    """
    design = design_matrix(confounds, flexible=True)
    if design.shape[1] > len(design) / 2:
        design = design_matrix(confounds)
    # A design's columns are centred, with zero in the gaps.
    is_gap = (design == 0) & confounds.isna().any(axis=1).to_numpy()[:, None]
    is_complete = ~is_gap.any(axis=0)
    given = np.column_stack([np.ones(len(design)), design[:, is_complete]])
    if tested is not None:
        given = np.column_stack([given, tested])
    for column in np.flatnonzero(~is_complete):
        gaps = is_gap[:, column]
        slopes = np.linalg.lstsq(given[~gaps], design[~gaps, column], rcond=1e-9)[0]
        design[gaps, column] = given[gaps] @ slopes
    return design
