"""What a model typically says of people with a given truth, and how far others are from that."""

import numpy as np
import pandas as pd
from scipy.special import softmax

from mindprint.cohort import Ledger
from mindprint.models.outputs import as_scores

LEAST_PER_SITE = 5


def typical_scores(truth: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """(term, output): the regression of held-out scores on the truth.

    For numbers that is an intercept and a slope, which is below 1 because predictions regress to
    the mean. For classes it is each one's mean log-odds.
    """
    terms = _terms(truth, outputs.shape[1])
    return np.asarray(np.linalg.lstsq(terms, as_scores(outputs), rcond=None)[0])


def departures(typical: np.ndarray, truth: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """(sample, output): each score, less the typical one for that truth.

    A site's own mix of ages or patients does not move their mean, so controls alone will do.
    """
    return np.asarray(as_scores(outputs) - _terms(truth, outputs.shape[1]) @ typical)


def departures_from_mix(
    typical: np.ndarray, expected: np.ndarray, outputs: np.ndarray
) -> np.ndarray:
    """With no truths: each score, less the mean of people who are mixed as those in training."""
    terms = _terms(expected, 1) if len(expected) == 1 else expected
    return np.asarray(as_scores(outputs) - terms @ typical)


def adapted(
    outputs: np.ndarray,
    sites: np.ndarray,
    set_aside: np.ndarray,
    departed: np.ndarray,
    ledger: Ledger,
) -> np.ndarray:
    """The outputs, less each site's mean of `departed`, the departures of the rows `set_aside`."""
    found = pd.DataFrame(departed)
    shifts = np.zeros_like(outputs)
    for site in np.unique(sites):
        own = found[sites[set_aside] == site]
        where = f" at site {site}" if site else ""
        if len(own) < LEAST_PER_SITE:
            reason = (
                f"the model was not adapted{where}: that takes {LEAST_PER_SITE} people set "
                f"aside, and {len(own)} could be used"
            )
            ledger.add("noted", reason, code="site_not_adapted", caution=True)
            continue
        shift = own.mean().to_numpy()
        shifts[sites == site] = shift
        size = f"{-shift[0]:+.3g}" if len(shift) == 1 else f"up to {np.ptp(shift):.2f} in log-odds"
        reason = f"the scores{where} were shifted by {size}, from {len(own)} people set aside"
        ledger.add("noted", reason, code="site_adapted")
    if outputs.shape[1] == 1:
        return outputs - shifts
    return np.asarray(softmax(as_scores(outputs) - shifts, axis=1))


def _terms(truth: np.ndarray, n_outputs: int) -> np.ndarray:
    if n_outputs == 1:
        return np.column_stack([np.ones(len(truth)), truth])
    return np.eye(n_outputs)[truth.astype(int)]
