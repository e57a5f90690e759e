"""How much connectivity follows head motion across people (QC-FC; Ciric et al. 2017)."""

import numpy as np
import pandas as pd
from scipy.special import stdtr

from mindprint.cohort import Cohort, Parcellation
from mindprint.cohort.column_names import column_about
from mindprint.features.connectivity import correlation, fisher_z
from mindprint.features.scaling import FillMissing
from mindprint.runtime.workers import on_threads
from mindprint.stats.fdr import q_values
from mindprint.stats.partial_correlation import nuisance_basis, unit_residuals

HIGH_MOTION = "high_qc_fc"
# A sample of the edges and of the people gives the same summary much sooner.
_MOST_REGIONS = 64
_MOST_PEOPLE = 2000
_LEAST_PEOPLE = 10
_HIGH_MEDIAN_R = 0.1
_HIGH_SHARE = 0.25
_COLUMNS = ["parcellation", "feature", "edges_tested", "median_abs_r", "share_significant"]


def motion_tables(cohort: Cohort) -> dict[str, pd.DataFrame]:
    """The table `motion`, if the participants table has a measure of it. Much is a caution."""
    name = column_about(cohort.participants, "motion")
    if name is None or name in cohort.doubts:
        return {}
    motion = pd.to_numeric(cohort.column(name), errors="coerce").to_numpy(float)
    people = np.flatnonzero(np.isfinite(motion) & cohort.has_scans())
    people = people[_evenly(len(people), _MOST_PEOPLE)]
    if len(people) < _LEAST_PEOPLE or np.ptp(motion[people]) == 0:
        return {}
    rows = [
        (one.name, "fc", *_summary(one.take(people), motion[people]))
        for one in cohort.parcellations
        if len(one.regions) > 1
    ]
    table = pd.DataFrame(rows, columns=_COLUMNS)
    is_high = (table["median_abs_r"] >= _HIGH_MEDIAN_R) & (
        table["share_significant"] >= _HIGH_SHARE
    )
    for row in table[is_high].head(1).itertuples():
        reason = (
            f"head motion is strongly present in the data (QC-FC): {row.share_significant:.0%} of "
            f"the edges of {row.parcellation} follow {name}, with a median |r| of "
            f"{row.median_abs_r:.2f}"
        )
        cohort.ledger.add("noted", reason, code=HIGH_MOTION, caution=True)
    return {"motion": table} if rows else {}


def _evenly(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def _summary(parcellation: Parcellation, motion: np.ndarray) -> tuple[int, float, float]:
    some = parcellation.take_regions(_evenly(len(parcellation.regions), _MOST_REGIONS))
    edges = FillMissing().fit_transform(
        on_threads(lambda runs: fisher_z(correlation(runs)), some.runs, "Measuring motion")
    )
    basis = nuisance_basis(None, len(motion))
    r = unit_residuals(motion[:, None] / motion.std(), basis)[:, 0] @ unit_residuals(edges, basis)
    freedom = len(motion) - 2
    p = 2 * stdtr(freedom, -np.abs(r) * np.sqrt(freedom / np.maximum(1 - r**2, 1e-12)))
    return len(r), float(np.median(np.abs(r))), float(np.mean(q_values(p) <= 0.05))
