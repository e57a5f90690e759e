"""The variational autoencoder, and the movie paper's classifier on its latents."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from torch import Tensor

from mindprint.models.networks.autoencoder import Autoencoding, LatentTransformer
from mindprint.models.networks.layers import Initialiser, Noise, Tensors
from mindprint.models.networks.linear_start import plain_space
from mindprint.models.networks.predictor import Classifier
from mindprint.models.ridge import RidgeClassifier
from mindprint.models.training_set import TrainingSet


class VAE(LatentTransformer):
    """A variational autoencoder: latents that are learnt without labels.

    `fit` takes X of shape (n_samples, n_columns), without NaN, and `transform` gives the latent
    means, (n_samples, latents). The defaults match `ContrastiveVAE`, with its two spaces as one.

    Parameters
    ----------
    convolution : {"2d", "1d"}, default "2d"
        Whether a matrix is an image or a sequence of rows. Features of regions are always a
        sequence.
    filters : tuple of int, default (64, 128)
        The encoder's convolutions, of kernel 3 and stride 2.
    decoder_filters : tuple of int, default ()
        The decoder's transposed convolutions. With none, it is a linear map.
    hidden : int, default 64
        Units between the convolutions and the latents.
    latents : int, default 32
        The size of the latent space.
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
        Under "latent", how many latents are in use. Zero means that the space has collapsed.
    weights_ : dict of ndarray
        By "<layer>.weight" and "<layer>.bias".
    n_epochs_ : int
        How many epochs ran.
    validation_losses_ : ndarray of shape (n_epochs_,)
        Empty if nobody was set aside.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(60, 45))  # 10 regions
    >>> VAE(latents=4).fit(X).transform(X).shape
    (60, 4)
    """

    def _encode_targets(self, y: Any) -> np.ndarray:
        return np.zeros(len(y), np.float32)

    def _initialise(self, new: Initialiser, inputs: Sequence[Tensor], y: np.ndarray) -> None:
        rows, variance = self._linear_problem(inputs[0])
        space = plain_space(rows, self.latents, variance)
        self._initialise_encoder(new, "encoder", inputs[0], space)
        self._initialise_decoder(new, space)

    def _loss(
        self, weights: Tensors, inputs: Sequence[Tensor], y: Tensor, noise: Noise | None
    ) -> Tensor:
        latents, divergence = self._sample(weights, "encoder", inputs[0], noise)
        return self._reconstruction_error(weights, latents, inputs[0]) + divergence

    def _means(self, weights: Tensors, inputs: Sequence[Tensor], noise: Noise | None) -> Tensor:
        return self._encode(weights, "encoder", inputs[0])[0]

    def _finish(self, one: TrainingSet) -> None:
        self.active_latents_ = {"latent": self._count_active("encoder", one.X[one.rows])}


@dataclass(eq=False, repr=False, kw_only=True)
class VAEClassifier(Classifier, Autoencoding):
    """Ex-Convolutional VAE: a `VAE` trained without labels, then a softmax on its latent means.

    The layers are the movie paper's Table 4. The softmax is fitted as `RidgeClassifier` is, with
    its penalty chosen by leaving out each group in turn. `fit(X, y, groups=None)` takes X of shape
    (n_samples, n_columns), without NaN.

    Parameters
    ----------
    convolution : {"2d", "1d"}, default "2d"
        Whether a matrix is an image or a sequence of rows. Features of regions are always a
        sequence.
    filters : tuple of int, default (32, 64)
        The encoder's convolutions, of kernel 3 and stride 2.
    decoder_filters : tuple of int, default (64, 32)
        The decoder's transposed convolutions. With none, it is a linear map.
    hidden : int, default 32
        Units between the convolutions and the latents.
    latents : int, default 32
        The size of the latent space.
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
    epochs : int, default 10
        The autoencoder's passes over the training rows.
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
    classes_ : ndarray of shape (n_classes,)
        The order of the columns of `predict_proba` and `logits`.
    active_latents_ : dict
        Under "latent", how many latents are in use. Zero means that the space has collapsed.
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
    >>> model = VAEClassifier(epochs=2).fit(X[:40], y[:40])
    >>> model.predict(X[40:44]).tolist()
    [0, 1, 0, 1]
    """

    epochs: int = 10
    # Restated, since a dataclass would take the defaults of its first base.
    patience: int | None = None
    weight_decay: float = 0.0
    filters: tuple[int, ...] = (32, 64)
    decoder_filters: tuple[int, ...] = (64, 32)
    hidden: int = 32

    def fit_together(self, sets: Sequence[TrainingSet]) -> Iterator[Self]:
        """Yield one fitted clone per set, each as `fit` would leave it."""
        models = [clone(self) for _ in sets]
        codes = [model._adopt(one)[1] for model, one in zip(models, sets, strict=True)]
        encoders = VAE(**self.get_params()).fit_together(sets)
        for model, one, y, encoder in zip(models, sets, codes, encoders, strict=True):
            model._build_on(encoder, one.X[one.rows], y, one.groups)
            yield model

    def _build_on(self, encoder: VAE, X: np.ndarray, y: np.ndarray, groups: np.ndarray) -> None:
        latents = encoder.transform(X)
        centred = latents - latents.mean(axis=0)
        # Each latent weighs by how far it moves the scans, so one that holds noise weighs little.
        learnt = encoder.preprocessing_
        covariances = (centred.T @ (X - learnt["mean"])) * learnt["gain"]
        scale = np.linalg.norm(covariances, axis=1) / (np.square(centred).sum(axis=0) + 1e-6)
        head = RidgeClassifier().fit(latents * scale, y, groups)
        self.weights_ = encoder.weights_ | {
            "output.weight": (head.coef_ * scale).T.astype(np.float32, order="C"),
            "output.bias": (head.intercept_ - head.coef_ @ head.mean_).astype(np.float32),
        }
        self.preprocessing_ = learnt
        self.active_latents_ = encoder.active_latents_
        self.n_epochs_ = encoder.n_epochs_
        self.validation_losses_ = encoder.validation_losses_

    def _initialise_body(self, new: Initialiser, inputs: Sequence[Tensor]) -> int:
        return self.latents

    def _body(self, weights: Tensors, inputs: Sequence[Tensor], noise: Noise | None) -> Tensor:
        return self._encode(weights, "encoder", inputs[0])[0]
