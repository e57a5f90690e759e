"""The verdicts of `compare`, `subtype` and `contrast`."""

import numpy as np

import mindprint
from mindprint.features.layout import to_matrices


def one_population(seed: int) -> dict[str, float]:
    """A skewed gradient of overall connectivity, with no subtypes."""
    rng = np.random.default_rng(seed)
    edges = 0.08 * rng.gamma(3, size=(150, 1)) + rng.normal(0, 0.1, (150, 66))
    cohort = mindprint.Cohort.from_arrays(to_matrices(np.tanh(edges), fill=1), matrices=True)
    result = mindprint.subtype(cohort, permutations=39, max_k=4, seed=seed)
    return {"subtypes_exist": result.answer("subtypes_exist") == "yes"}


ROWS = {"graded population": one_population}
