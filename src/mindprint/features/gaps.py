"""Filling gaps for a model that could tell a filled value from a measured one."""

from typing import Self

import numpy as np
from scipy.special import chdtrc
from sklearn.utils import Tags

from mindprint.features.scaling import FillMissing

_TELLING_P = 0.05


class HideGaps(FillMissing):
    """As `FillMissing`, but a column whose gaps follow the training target is filled throughout."""

    def __init__(self, classes: bool = False) -> None:
        self.classes = classes

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:  # type: ignore[override]
        super().fit(X)
        truth = y[:, None] == np.unique(y) if self.classes else y[:, None]
        gaps, truth = (part - part.mean(axis=0) for part in (np.isnan(X), truth))
        sizes = np.outer((gaps**2).sum(axis=0), (truth**2).sum(axis=0))
        squared_r = (gaps.T @ truth) ** 2 / np.maximum(sizes, 1e-300)
        self.hidden_ = chdtrc(1, len(X) * squared_r.max(axis=1)) < _TELLING_P
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return super().transform(np.where(self.hidden_, np.nan, X).astype(X.dtype))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
