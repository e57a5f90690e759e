"""The contrastive VAE (Abid and Zou 2019): what a group shares with controls, and what not."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from sklearn.utils import Tags
from torch import Tensor

from mindprint.errors import InputError, choose, listing
from mindprint.models.networks.autoencoder import LatentTransformer
from mindprint.models.networks.layers import Initialiser, Noise, Tensors
from mindprint.models.networks.linear_start import contrastive_spaces
from mindprint.models.training_set import TrainingSet

_SPACES = ("shared", "specific")


@dataclass(eq=False, repr=False, kw_only=True)
class ContrastiveVAE(LatentTransformer):
    """Two encoders and one decoder, which rebuilds the background from shared latents alone.

    `fit` takes X of shape (n_samples, n_columns), without NaN, and y true for the target group and
    false for the background. `transform` sends every row through both encoders, so it never depends
    on a row's group.

    Parameters
    ----------
    keep : {"both", "shared", "specific"}, default "both"
        Whose latent means `transform` gives: (n_samples, latents) for one space, and for both the
        shared and then the specific.
    convolution : {"2d", "1d"}, default "2d"
        Whether a matrix is an image or a sequence of rows. Features of regions are always a
        sequence.
    filters : tuple of int, default (64, 128)
        The encoder's convolutions, of kernel 3 and stride 2.
    decoder_filters : tuple of int, default ()
        The decoder's transposed convolutions. With none, it is a linear map.
    hidden : int, default 64
        Units between the convolutions and the latents.
    latents : int, default 16
        The size of each latent space.
    max_regions : int, default 24
        Larger matrices are first reduced to their leading principal components.
    divergence_weight : float, default 1.0
        The weight of the Kullback-Leibler divergence beside the squared error.
    layout : tuple of Block, optional
        One block of features. By default, the upper triangle of one matrix.
    random_state : int, default 0
        Seeds the starting weights, the inner split and the training noise.
    device : {"cpu", "cuda", "auto"}, default "cpu"
        Where to train.
    epochs : int, default 5
        The most passes over the training rows.
    batch_size : int, default 64
        Rows in each step.
    patience : int or None, default None
        Stop after this many epochs without a gain on training people who are set aside. With None,
        every epoch runs.
    learning_rate : float, default 0.003
        AdamW's step size.
    weight_decay : float, default 0.0
        AdamW's decay: each step shrinks the weights by this times the learning rate.

    Attributes
    ----------
    active_latents_ : dict
        How many latents are in use in the "shared" space, and among the target group in the
        "specific" one. Zero means that the space has collapsed.
    weights_ : dict of ndarray
        By "<layer>.weight" and "<layer>.bias".
    n_epochs_ : int
        How many epochs ran.
    validation_losses_ : ndarray of shape (n_epochs_,)
        Empty if nobody was set aside.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(60, 45))  # 10 regions
    >>> is_patient = np.arange(60) % 2 == 1
    >>> ContrastiveVAE(latents=4, keep="specific").fit(X, is_patient).transform(X).shape
    (60, 4)
    """

    latents: int = 16
    keep: str = "both"

    def _kept(self) -> Sequence[str]:
        keep = choose("latent space", self.keep, ("both", *_SPACES))
        return _SPACES if keep == "both" else [keep]

    def _check_settings(self) -> None:
        super()._check_settings()
        self._kept()

    def _encode_targets(self, y: Any) -> np.ndarray:
        if set(y.tolist()) != {0, 1}:
            raise InputError(
                "The contrastive model needs both a target group (y true or 1) and a background "
                f"(false or 0) among its training rows, but y holds: {listing(np.unique(y))}."
            )
        return y.astype(np.float32)

    def _floats_per_row(self) -> int:
        return 2 * super()._floats_per_row()

    def _initialise(self, new: Initialiser, inputs: Sequence[Tensor], y: np.ndarray) -> None:
        rows, variance = self._linear_problem(inputs[0])
        spaces = contrastive_spaces(rows, y == 1, self.latents, variance)
        for name, space in zip(_SPACES, spaces, strict=True):
            self._initialise_encoder(new, name, inputs[0], space)
        self._initialise_decoder(new, *spaces)

    def _loss(
        self, weights: Tensors, inputs: Sequence[Tensor], y: Tensor, noise: Noise | None
    ) -> Tensor:
        shared, shared_divergence = self._sample(weights, "shared", inputs[0], noise)
        specific, specific_divergence = self._sample(weights, "specific", inputs[0], noise)
        latents = torch.cat([shared, specific * y[..., None]], dim=-1)
        # The background's specific latents are held to the prior too. Nothing else would stop
        # that encoder from responding to variation which both groups have.
        divergence = shared_divergence + specific_divergence
        return self._reconstruction_error(weights, latents, inputs[0]) + divergence

    def _means(self, weights: Tensors, inputs: Sequence[Tensor], noise: Noise | None) -> Tensor:
        return torch.cat([self._encode(weights, space, inputs[0])[0] for space in self._kept()], -1)

    def _finish(self, one: TrainingSet) -> None:
        X = one.X[one.rows]
        self.active_latents_ = {
            "shared": self._count_active("shared", X),
            "specific": self._count_active("specific", X[np.asarray(one.y, bool)]),
        }

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
