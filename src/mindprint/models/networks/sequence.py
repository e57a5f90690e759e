"""The graph model's rivals in the movie paper: a recurrent and a convolutional network."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from mindprint.models.networks import convolution
from mindprint.models.networks.grids import cell_columns, gather, region_rows
from mindprint.models.networks.layers import FIRST_GAIN, Initialiser, Noise, Tensors, dense, dropout
from mindprint.models.networks.predictor import Classifier


@dataclass(eq=False, repr=False, kw_only=True)
class LSTMClassifier(Classifier):
    """One LSTM layer, whose states at all steps feed a softmax.

    The steps are a series' volumes (the channels of a block of regions), or the rows of
    connectivity matrices. `fit(X, y, groups=None)` takes X of shape (n_samples, n_columns), without
    NaN. Rows of one group stay together when people are set aside.

    Parameters
    ----------
    units : int, default 64
        The size of the state.
    dropout : float, default 0.5
        The share of units dropped before the softmax.
    layout : tuple of Block, optional
        One block of features. By default, the upper triangle of one matrix.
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
    learning_rate : float, default 0.003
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
    >>> X = np.random.default_rng(0).normal(size=(60, 45)) + 2 * y[:, None]  # 10 regions
    >>> model = LSTMClassifier(units=8, epochs=10).fit(X[:40], y[:40])
    >>> model.predict(X[40:44]).tolist()
    [0, 1, 0, 1]
    """

    units: int = 64
    dropout: float = 0.5

    def _check_settings(self) -> None:
        super()._check_settings()
        self._require_counts("units")
        self._require_dropout(self.dropout)

    def _columns(self) -> np.ndarray:
        """(step, feature)."""
        block = self._only_block()
        return region_rows(cell_columns(block)) if block.is_edges else cell_columns(block)[..., 0]

    def _preprocess(self, learnt: Tensors, X: Tensor) -> list[Tensor]:
        return [gather(super()._preprocess(learnt, X)[0], self._columns())]

    def _floats_per_row(self) -> int:
        return 4 * self.n_features_in_ + 16 * self.units * len(self._columns())

    def _initialise_body(self, new: Initialiser, inputs: Sequence[Tensor]) -> int:
        steps, features = self._columns().shape
        new.dense("gates", features, 4 * self.units, gain=FIRST_GAIN)
        new.dense("recurrent", self.units, 4 * self.units)
        del new.weights["recurrent.bias"]
        new.weights["gates.bias"][self.units : 2 * self.units] = 1  # start by remembering
        return steps * self.units

    def _body(self, weights: Tensors, inputs: Sequence[Tensor], noise: Noise | None) -> Tensor:
        x = inputs[0]
        state = cell = x.new_zeros(*x.shape[:2], self.units)
        states = []
        for drive in dense(weights, "gates", x.flatten(1, 2)).unflatten(1, x.shape[1:3]).unbind(2):
            gates = torch.baddbmm(drive, state, weights["recurrent.weight"])
            write, remember, candidate, read = gates.chunk(4, dim=-1)
            cell = remember.sigmoid() * cell + write.sigmoid() * candidate.tanh()
            state = read.sigmoid() * cell.tanh()
            states.append(state)
        return dropout(torch.cat(states, dim=-1), self.dropout, noise)


@dataclass(eq=False, repr=False, kw_only=True)
class CNNClassifier(Classifier):
    """Convolutions of kernel 3 and stride 2, then a softmax.

    Connectivity matrices are the channels of an image. A series is convolved along time, with its
    regions as channels. `fit(X, y, groups=None)` takes X of shape (n_samples, n_columns), without
    NaN. Rows of one group stay together when people are set aside.

    Parameters
    ----------
    filters : tuple of int, default (32, 64)
        The size of each convolution.
    dropout : float, default 0.5
        The share of units dropped before the softmax.
    layout : tuple of Block, optional
        One block of features. By default, the upper triangle of one matrix.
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
    learning_rate : float, default 0.003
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
    >>> X = np.random.default_rng(0).normal(size=(60, 45)) + 2 * y[:, None]  # 10 regions
    >>> model = CNNClassifier(epochs=10).fit(X[:40], y[:40])
    >>> model.predict(X[40:44]).tolist()
    [0, 1, 0, 1]
    """

    filters: tuple[int, ...] = (32, 64)
    dropout: float = 0.5

    def _check_settings(self) -> None:
        super()._check_settings()
        self._require_filters(self.filters)
        self._require_dropout(self.dropout)

    def _columns(self) -> np.ndarray:
        """(height, width, channel)."""
        block = self._only_block()
        cells = cell_columns(block)
        return np.moveaxis(cells, 0, -1) if block.is_edges else cells.swapaxes(1, 2)

    def _preprocess(self, learnt: Tensors, X: Tensor) -> list[Tensor]:
        return [gather(super()._preprocess(learnt, X)[0], self._columns())]

    def _floats_per_row(self) -> int:
        return convolution.count_activations(self._columns().shape, self.filters)

    def _initialise_body(self, new: Initialiser, inputs: Sequence[Tensor]) -> int:
        units = convolution.initialise_convolutions(
            new, "conv", self._columns().shape, self.filters
        )
        new.weights["conv0.weight"] *= FIRST_GAIN
        return units

    def _body(self, weights: Tensors, inputs: Sequence[Tensor], noise: Noise | None) -> Tensor:
        x = convolution.convolve(weights, "conv", inputs[0], len(self.filters))
        return dropout(x, self.dropout, noise)
