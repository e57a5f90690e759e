"""ComBat (Johnson, Li and Rabinovic 2007; Fortin et al. 2018) as a fit/transform step."""

from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from mindprint.errors import InputError, listing
from mindprint.features.covariates import CovariateDesign
from mindprint.features.scaling import AllowsGaps, FillMissing

MIN_SITE_SIZE = 2
_TOLERANCE = 1e-5


class ComBat(TransformerMixin, AllowsGaps):
    """Remove each site's shift and scale from (sample, feature), keeping the covariates' effects.

    Parametric empirical Bayes, equal to neuroCombat on the training samples. A new sample is
    adjusted with its site's training estimates, whatever other samples come with it. Constant
    features, and sites with under two training samples, pass through unchanged. NaN stays NaN.

    `fit` and `transform` take `site`, (sample,), and optionally a table of `covariates`. Never give
    the prediction target as a covariate.

    Parameters
    ----------
    new_covariates : bool
        Whether `transform` uses the new samples' covariates. One that correlates with the target
        then leaves a trace of it in the features. Otherwise they count as average in each.

    Attributes
    ----------
    sites_ : list of str
    shift_, scale_ : ndarray of shape (site, feature)
        What each site adds, and what it multiplies the residuals by.
    mean_ : ndarray of shape (feature,)
    slopes_ : ndarray of shape (term, feature)
        The covariates' effects.

    Examples
    --------
    >>> import numpy as np
    >>> from mindprint import ComBat
    >>> site = np.tile(["a", "b"], 50)
    >>> X = np.random.default_rng(0).normal(size=(100, 20)) + 3 * (site == "b")[:, None]
    >>> new = ComBat().fit(X[:80], site=site[:80]).transform(X[80:], site=site[80:])
    >>> bool(abs(new[::2].mean() - new[1::2].mean()) < 0.3)
    True
    """

    fit_info = transform_info = ("site", "covariates")

    def __init__(self, new_covariates: bool = True) -> None:
        self.new_covariates = new_covariates

    def fit(
        self,
        X: np.ndarray,
        y: object = None,
        *,
        site: np.ndarray,
        covariates: pd.DataFrame | None = None,
    ) -> Self:
        X = FillMissing().fit_transform(self._validated(X, reset=True))
        site = np.asarray(site).astype(str)
        names, counts = np.unique(site, return_counts=True)
        self.sites_ = names[counts >= MIN_SITE_SIZE].tolist()
        if not self.sites_:
            raise InputError("ComBat needs sites with two or more people; each here has one.")
        table = _table(covariates, len(X))
        rows = np.isin(site, self.sites_)
        if not rows.all():
            X, site, table = X[rows], site[rows], table[rows]
        self.design_ = CovariateDesign().fit(table)
        membership = (site[:, None] == np.array(self.sites_)).astype(float)
        kept = self.design_.transform(table)
        design = np.hstack([membership, kept])
        if np.linalg.matrix_rank(design) < len(self.sites_) + _rank(kept):
            raise InputError(
                f"ComBat cannot tell site from the covariates ({listing(table.columns)}): one of "
                "them is fixed within each site. Leave that covariate out."
            )
        effects = np.linalg.pinv(design, rcond=1e-9).astype(X.dtype) @ X
        squares = design.astype(X.dtype) @ effects
        np.square(np.subtract(X, squares, out=squares), out=squares)
        self.slopes_ = effects[len(self.sites_) :]
        sizes = membership.sum(axis=0)[:, None].astype(X.dtype)
        self._estimate(effects[: len(self.sites_)], membership.T.astype(X.dtype) @ squares, sizes)
        return self

    def _estimate(self, means: np.ndarray, squares: np.ndarray, sizes: np.ndarray) -> None:
        """From each site's mean and residual sum of squares, both (site, feature)."""
        self.mean_ = (sizes * means).sum(axis=0) / sizes.sum()
        pooled = np.sqrt(squares.sum(axis=0) / sizes.sum())
        live = pooled > 1e-5 * np.abs(self.mean_) + 1e-12
        self.shift_ = np.zeros_like(means)
        self.scale_ = np.ones_like(means)
        if live.any():
            shift, variance = _empirical_bayes(
                (means - self.mean_)[:, live] / pooled[live],
                squares[:, live] / pooled[live] ** 2,
                sizes,
            )
            self.shift_[:, live] = shift * pooled[live]
            self.scale_[:, live] = np.sqrt(np.where(variance > 1e-8, variance, 1))

    def transform(
        self, X: np.ndarray, *, site: np.ndarray, covariates: pd.DataFrame | None = None
    ) -> np.ndarray:
        check_is_fitted(self)
        return self._adjusted(X, site, _table(covariates, len(X)) if self.new_covariates else None)

    def _adjusted(self, X: np.ndarray, site: np.ndarray, table: pd.DataFrame | None) -> np.ndarray:
        X = self._validated(X, reset=False)
        codes = pd.Index(self.sites_).get_indexer(np.asarray(site).astype(str))
        design = (
            np.zeros((len(X), len(self.slopes_)))
            if table is None
            else self.design_.transform(table)
        )
        design = np.column_stack([design, np.ones(len(X))]).astype(X.dtype)
        expected = np.vstack([self.slopes_, self.mean_])
        adjusted = np.empty_like(X)
        for code in np.unique(codes):
            rows = np.flatnonzero(codes == code)
            part = X[rows]
            if code >= 0:
                # (x - expected - shift) / scale + expected, with one pass over the samples.
                gain = 1 / self.scale_[code]
                offsets = expected * (1 - gain)
                offsets[-1] -= self.shift_[code] * gain
                part *= gain
                part += design[rows] @ offsets
            adjusted[rows] = part
        return adjusted

    def fit_transform(
        self,
        X: np.ndarray,
        y: object = None,
        *,
        site: np.ndarray,
        covariates: pd.DataFrame | None = None,
    ) -> np.ndarray:
        return self.fit(X, site=site, covariates=covariates)._adjusted(
            X, site, _table(covariates, len(X))
        )


def _table(covariates: pd.DataFrame | None, n_samples: int) -> pd.DataFrame:
    return pd.DataFrame(index=range(n_samples)) if covariates is None else covariates


def _rank(matrix: np.ndarray) -> int:
    return int(np.linalg.matrix_rank(matrix)) if matrix.size else 0


def _empirical_bayes(
    shift: np.ndarray, squares: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Shrink each site's standardised shifts and variances toward its average over features."""
    variance = squares / (sizes - 1)
    if shift.shape[1] < 2:
        return shift, variance
    prior_mean = shift.mean(axis=1, keepdims=True)
    precision = sizes * shift.var(axis=1, ddof=1, keepdims=True)
    level = variance.mean(axis=1, keepdims=True)
    ratio = level**2 / np.maximum(variance.var(axis=1, ddof=1, keepdims=True), 1e-12)
    shape = ratio + 2
    rate = level * (ratio + 1)
    distance = shift - prior_mean
    for _ in range(200):
        pull = distance * variance / np.maximum(precision + variance, 1e-12)
        previous = variance
        variance = (0.5 * (squares + sizes * pull**2) + rate) / (sizes / 2 + shape - 1)
        if np.abs(variance - previous).max() < _TOLERANCE:
            break
    return shift - pull, variance
