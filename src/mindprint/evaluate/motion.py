"""How much connectivity follows head motion across people (QC-FC; Ciric et al. 2017)."""

import numpy as np
import pandas as pd
from scipy.special import stdtr

from mindprint.cohort import Cohort
from mindprint.cohort.column_names import column_about
from mindprint.features.layout import Layout, column_slices
from mindprint.features.scaling import FillMissing
from mindprint.stats.fdr import q_values

_MOST_EDGES = 5000
_LEAST_PEOPLE = 10


def motion_tables(cohort: Cohort, X: np.ndarray, layout: Layout) -> dict[str, pd.DataFrame]:
    """The table `motion`, a row per block of edges, if the cohort's table has mean displacement."""
    name = column_about(cohort.participants, "motion")
    motion = (
        pd.to_numeric(cohort.column(name), errors="coerce").to_numpy(float)
        if name
        else np.array([])
    )
    known = np.isfinite(motion)
    if known.sum() < _LEAST_PEOPLE or np.ptp(motion[known]) == 0:
        return {}
    motion, freedom, rows = motion[known] - motion[known].mean(), known.sum() - 2, []
    for block, columns in zip(layout, column_slices(layout), strict=True):
        if not block.is_edges:
            continue
        edges = FillMissing().fit_transform(
            X[:, columns][:, :: -(-block.width // _MOST_EDGES)][known]
        )
        edges = edges - edges.mean(axis=0)
        r = (
            motion
            @ edges
            / np.maximum(np.linalg.norm(edges, axis=0) * np.linalg.norm(motion), 1e-30)
        )
        p = 2 * stdtr(freedom, -np.abs(r) * np.sqrt(freedom / np.maximum(1 - r**2, 1e-12)))
        rows.append(
            (
                block.parcellation,
                block.feature,
                len(r),
                np.median(np.abs(r)),
                np.mean(q_values(p) <= 0.05),
            )
        )
    columns_out = ["parcellation", "feature", "edges_tested", "median_abs_r", "share_significant"]
    return {"motion": pd.DataFrame(rows, columns=columns_out)} if rows else {}
