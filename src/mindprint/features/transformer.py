"""Connectivity as a scikit-learn step, for pipelines of the user's own."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from mindprint.errors import choose
from mindprint.features.connectivity import KINDS, pearson
from mindprint.runtime.workers import on_threads


class Connectivity(TransformerMixin, BaseEstimator):
    """A row of edges from each (time, region) series. Lengths may differ, and nothing is learnt.

    The output is (scan, edge), with edges in the order of `numpy.triu_indices`. A constant region's
    edges are NaN.

    Parameters
    ----------
    kind : {"root", "fc", "logeuclid", "partial"}
        The correlation matrix's square root, its Fisher z, its logarithm after shrinkage, or the
        Fisher z of shrunk partial correlations.

    Examples
    --------
    >>> import numpy as np
    >>> from mindprint import Connectivity
    >>> scans = np.random.default_rng(0).normal(size=(20, 100, 5))
    >>> Connectivity("fc").transform(scans).shape
    (20, 10)
    """

    def __init__(self, kind: str = "root") -> None:
        self.kind = kind

    def fit(self, X: Sequence[np.ndarray], y: object = None) -> Self:
        return self

    def transform(self, X: Sequence[np.ndarray]) -> np.ndarray:
        edges = KINDS[choose("kind of connectivity", self.kind, KINDS)]
        return np.array(
            on_threads(
                lambda series: edges(pearson(np.asarray(series))), X, "Measuring connectivity"
            )
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags
