"""The autism paper's network: dense layers of 300 rectified units."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from sklearn.base import RegressorMixin
from torch import Tensor

from mindprint.errors import InputError
from mindprint.features.layout import Block, Layout
from mindprint.models.networks.layers import (
    FIRST_GAIN,
    Arrays,
    Initialiser,
    Noise,
    Tensors,
    dense,
    dropout,
)
from mindprint.models.networks.predictor import Classifier, Predictor
from mindprint.models.networks.validation import Calibration, calibrate_numbers
from mindprint.models.networks.whitening import TOTAL_VARIANCE, Whitening
from mindprint.models.training_set import TrainingSet


@dataclass(eq=False, repr=False, kw_only=True)
class _MLP(Predictor):
    learning_rate: float = 1e-3
    layers: int = 3
    units: int = 300
    dropout: float = 0.5
    two_input: bool = False

    reads_matrices: ClassVar[bool] = False
    _least_steps: ClassVar[int] = 60

    def _blocks(self) -> Layout:
        return self.layout or (Block("columns", "", self.n_features_in_, "region"),)

    def _check_settings(self) -> None:
        super()._check_settings()
        self._require_counts("units")
        self._require_dropout(self.dropout)
        self._require_counts("layers", least=2 if self.two_input else 0)
        if self.two_input and self.n_features_in_ % 2:
            raise InputError(
                f"The two-input network got {self.n_features_in_} columns. It takes the shared "
                "latents and then as many specific ones: use the contrastive features."
            )

    def _floats_per_row(self) -> int:
        return 2 * (self.n_features_in_ + self.layers * self.units)

    def _n_shared(self) -> int:
        return self.n_features_in_ // 2 if self.two_input else 0

    def _learn_preprocessing(self, X: np.ndarray) -> Arrays:
        learnt = super()._learn_preprocessing(X)
        # The shared latents get the size that whitening gives the specific ones.
        shared = slice(self._n_shared())
        variance = np.var(X[:, shared] * learnt["gain"][shared], axis=0).sum()
        learnt["gain"][shared] *= np.sqrt(TOTAL_VARIANCE / (variance or 1.0))
        return learnt

    def _preprocess(self, learnt: Tensors, X: Tensor) -> list[Tensor]:
        """The first layer's input, and the shared latents that join the second."""
        (scaled,) = super()._preprocess(learnt, X)
        return [scaled[:, self._n_shared() :], scaled[:, : self._n_shared()]]

    def _training_inputs(self, X: np.ndarray) -> list[Tensor]:
        first, shared = super()._training_inputs(X)
        self._whitening, coordinates = Whitening.of(first.numpy())
        return [torch.from_numpy(coordinates), shared]

    def _first_weight(self) -> str:
        return "hidden0.weight" if self.layers else "output.weight"

    def _finish(self, one: TrainingSet) -> None:
        first, _ = super()._training_inputs(one.X[one.rows].astype(np.float32, copy=False))
        name = self._first_weight()
        self.weights_[name] = self._whitening.on_columns(self.weights_[name], first.numpy())
        del self._whitening

    def _initialise_body(self, new: Initialiser, inputs: Sequence[Tensor]) -> int:
        width = inputs[0].shape[1]
        for layer in range(self.layers):
            joining = self._n_shared() if layer == 1 else 0
            gain = FIRST_GAIN if layer == 0 else 1.0
            new.dense(f"hidden{layer}", width + joining, self.units, gain)
            new.weights[f"hidden{layer}.weight"][width:] *= FIRST_GAIN
            width = self.units
        return width

    def _body(self, weights: Tensors, inputs: Sequence[Tensor], noise: Noise | None) -> Tensor:
        x, shared = inputs
        for layer in range(self.layers):
            if layer == 1 and self.two_input:
                x = torch.cat([x, shared], dim=-1)
            x = dropout(dense(weights, f"hidden{layer}", x).relu_(), self.dropout, noise)
        return x


class MLPClassifier(Classifier, _MLP):
    """Dense layers of rectified units, then a softmax.

    `fit(X, y, groups=None)` takes X of shape (n_samples, n_columns), without NaN. Rows of one group
    stay together when people are set aside.

    Parameters
    ----------
    layers : int, default 3
        Hidden layers.
    units : int, default 300
        Units in each.
    dropout : float, default 0.5
        The share of units dropped after each hidden layer.
    two_input : bool, default False
        Whether X holds shared and then as many specific latents. The specific half then enters the
        first layer, and the shared half the second.
    layout : tuple of Block, optional
        Any columns will do. Each is standardised, except that edges or latents share one scale.
    random_state : int, default 0
        Seeds the starting weights, the inner split and the training noise.
    device : {"cpu", "cuda", "auto"}, default "cpu"
        Where to train.
    epochs : int, default 100
        The most passes over the training rows.
    batch_size : int, default 64
        Rows in each step.
    patience : int or None, default 3
        Stop after this many epochs without a gain on training people who are set aside. With None,
        every epoch runs and the outputs are not calibrated.
    learning_rate : float, default 0.001
        AdamW's step size.
    weight_decay : float, default 1.0
        AdamW's decay: each step shrinks the weights by this times the learning rate.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The order of the columns of `predict_proba` and `logits`.
    weights_ : dict of ndarray
        By "<layer>.weight" and "<layer>.bias".
    n_epochs_ : int
        How many epochs ran.
    validation_losses_ : ndarray of shape (n_epochs_,)
        Empty if nobody was set aside.

    Examples
    --------
    >>> y = np.arange(60) % 2
    >>> X = np.random.default_rng(0).normal(size=(60, 45)) + 2 * y[:, None]
    >>> model = MLPClassifier(units=32).fit(X[:40], y[:40])
    >>> model.predict(X[40:44]).tolist()
    [0, 1, 0, 1]
    """


@dataclass(eq=False, repr=False, kw_only=True)
class MLPRegressor(RegressorMixin, _MLP):
    """Dense layers of rectified units that predict one number.

    `fit(X, y, groups=None)` takes X of shape (n_samples, n_columns), without NaN. Rows of one group
    stay together when people are set aside. `logits` gives the predictions, in shape (n_samples,
    1).

    Parameters
    ----------
    layers : int, default 3
        Hidden layers.
    units : int, default 300
        Units in each.
    dropout : float, default 0.0
        The share of units dropped after each hidden layer.
    two_input : bool, default False
        Whether X holds shared and then as many specific latents. The specific half then enters the
        first layer, and the shared half the second.
    layout : tuple of Block, optional
        Any columns will do. Each is standardised, except that edges or latents share one scale.
    random_state : int, default 0
        Seeds the starting weights, the inner split and the training noise.
    device : {"cpu", "cuda", "auto"}, default "cpu"
        Where to train.
    epochs : int, default 100
        The most passes over the training rows.
    batch_size : int, default 64
        Rows in each step.
    patience : int or None, default 3
        Stop after this many epochs without a gain on training people who are set aside. With None,
        every epoch runs and the outputs are not calibrated.
    learning_rate : float, default 0.001
        AdamW's step size.
    weight_decay : float, default 1.0
        AdamW's decay: each step shrinks the weights by this times the learning rate.

    Attributes
    ----------
    target_mean_, target_scale_ : float
        Of the training targets.
    weights_ : dict of ndarray
        By "<layer>.weight" and "<layer>.bias".
    n_epochs_ : int
        How many epochs ran.
    validation_losses_ : ndarray of shape (n_epochs_,)
        Empty if nobody was set aside.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(120, 5))
    >>> model = MLPRegressor(units=32).fit(X[:100], 20 + 3 * X[:100, 0])
    >>> model.score(X[100:], 20 + 3 * X[100:, 0]) > 0.8
    True
    """

    # Dropout before a rectifier shrinks the output, which a softmax forgives and a number does not.
    dropout: float = 0.0

    def _encode_targets(self, y: Any) -> np.ndarray:
        try:
            y = np.asarray(y, np.float64)
        except ValueError:
            raise InputError(f"The target holds text such as '{y[0]}'. Use a classifier.") from None
        self.target_mean_ = float(y.mean())
        self.target_scale_ = float(y.std())
        return ((y - self.target_mean_) / (self.target_scale_ or 1.0)).astype(np.float32)

    def _null_output(self, y: np.ndarray) -> np.ndarray:
        return np.zeros(1)

    def _loss(
        self, weights: Tensors, inputs: Sequence[Tensor], y: Tensor, noise: Noise | None
    ) -> Tensor:
        return (super()._forward(weights, inputs, noise)[..., 0] - y).square()

    def _calibrate(self, outputs: np.ndarray, y: np.ndarray) -> Calibration:
        return calibrate_numbers(outputs, y)

    def _forward(self, weights: Tensors, inputs: Sequence[Tensor], noise: Noise | None) -> Tensor:
        return super()._forward(weights, inputs, noise) * self.target_scale_ + self.target_mean_

    def predict(self, X: Any) -> np.ndarray:
        return self.logits(X)[:, 0].astype(np.float64)
