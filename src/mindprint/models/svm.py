"""Radial support vector machines whose kernels are matrix products, which libsvm's are not."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.svm import SVC, SVR

from mindprint.models.base import ClassifierFromLogits, RegressorFromLogits
from mindprint.runtime.arrays import pieces
from mindprint.runtime.limits import require_memory


class _RadialMachine(BaseEstimator):
    def __init__(self, C: float = 1.0) -> None:
        self.C = C

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        job = f"A support vector machine of {len(X):,} samples"
        require_memory(12 * len(X) ** 2, job, "Use the default model.")
        self.gamma_ = 1 / max(float(X.var(axis=0).sum()), 1e-12)
        self.vectors_ = np.asarray(X, dtype=np.float32)
        kernel = self._kernel(X).astype(float)
        if is_classifier(self):
            self.classes_ = np.unique(y)
            goals = self.classes_[-1:] if len(self.classes_) == 2 else self.classes_
            machines = [
                SVC(C=self.C, kernel="precomputed").fit(kernel, y == goal) for goal in goals
            ]
        else:
            scale = float(np.std(y)) or 1.0
            machines = [
                SVR(C=self.C * scale, epsilon=0.1 * scale, kernel="precomputed").fit(kernel, y)
            ]
        dual = np.zeros((len(X), len(machines)), dtype=np.float32)
        for column, machine in enumerate(machines):
            dual[machine.support_, column] = machine.dual_coef_[0]
        used = dual.any(axis=1)
        self.vectors_ = self.vectors_[used]
        self.dual_ = dual[used]
        self.intercept_ = np.concatenate([machine.intercept_ for machine in machines])
        return self

    def logits(self, X: np.ndarray) -> np.ndarray:
        """Margins; with over two classes, of each against the rest. They are not calibrated."""
        parts = [
            self._kernel(X[rows]) @ self.dual_ for rows in pieces(len(X), 8 * len(self.vectors_))
        ]
        margins = np.concatenate(parts) + self.intercept_
        if is_classifier(self) and margins.shape[1] == 1:
            return np.hstack([-margins, margins])
        return np.asarray(margins)

    def _kernel(self, X: np.ndarray) -> np.ndarray:
        X = np.asarray(X, dtype=np.float32)
        exponent = X @ (2 * self.vectors_.T)
        exponent -= np.einsum("nc,nc->n", X, X)[:, None]
        exponent -= np.einsum("nc,nc->n", self.vectors_, self.vectors_)
        exponent *= self.gamma_
        return np.asarray(np.exp(exponent, out=exponent))


class RadialClassifier(ClassifierFromLogits, _RadialMachine):
    """scikit-learn's SVC, with the kernel's width set by the features' total variance."""


class RadialRegressor(RegressorFromLogits, _RadialMachine):
    """scikit-learn's SVR, with its margin and penalty in units of the target's spread."""
