"""The parts that the plain and the contrastive variational autoencoder share."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from math import prod, sqrt
from typing import Any

import numpy as np
import torch
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from torch import Tensor

from mindprint.errors import InputError, choose
from mindprint.models.networks import convolution, linear_start
from mindprint.models.networks.convolution import Shape
from mindprint.models.networks.devices import chunks
from mindprint.models.networks.estimator import Network
from mindprint.models.networks.grids import cell_columns, gather
from mindprint.models.networks.layers import FIRST_GAIN, Arrays, Initialiser, Noise, Tensors, dense
from mindprint.models.networks.linear_start import LinearSpace

# A latent whose mean varies less than this over people is unused (Burda et al. 2016).
_ACTIVE_VARIANCE = 0.01
_COMPONENTS_SIDE = 12
# Lifts a latent, whose spread is at most one, clear of the hidden layer's rectifier.
_HIDDEN_OFFSET = 4.0
_FULL_RATE_INPUTS = 8


def _stack_of_one(weights: Arrays) -> Tensors:
    return {name: torch.from_numpy(weight)[None] for name, weight in weights.items()}


def _slow_wide_layers(new: Initialiser, prefix: str) -> None:
    """Adam moves every weight alike, so a wide layer's output would stray from its start."""
    for name, weight in new.weights.items():
        if name.startswith(prefix) and name.endswith(".weight"):
            new.relative_rates[name] = np.array(min(1.0, _FULL_RATE_INPUTS / len(weight)))


@dataclass(eq=False, repr=False, kw_only=True)
class Autoencoding(Network):
    """Convolutional encoders and decoders for one block of features.

    The loss is the summed squared error plus `divergence_weight` times the Kullback-Leibler
    divergence. `preprocessing_` of a large matrix holds its principal "components", or in a model
    from mindprint 0.1 the "modes" that mix its regions.
    """

    epochs: int = 5
    patience: int | None = None
    weight_decay: float = 0.0
    convolution: str = "2d"
    filters: tuple[int, ...] = (64, 128)
    decoder_filters: tuple[int, ...] = ()
    hidden: int = 64
    latents: int = 32
    max_regions: int = 24
    divergence_weight: float = 1.0

    def _check_settings(self) -> None:
        super()._check_settings()
        self._require_filters(self.filters)
        self._require_counts("decoder_filters", "hidden", "latents")
        self._require_counts("max_regions", least=2)
        if not self.divergence_weight >= 0:
            raise InputError(
                f"divergence_weight is {self.divergence_weight}; it cannot be below 0."
            )

    def _is_reduced(self) -> bool:
        block = self._only_block()
        return block.is_edges and block.size > self.max_regions

    def _image_of(self, side: int, channels: int) -> Shape:
        """The shape in which square matrices are convolved."""
        if choose("convolution", self.convolution, ("2d", "1d")) == "2d":
            return (side, side, channels)
        return (side, 1, side * channels)

    def _image(self) -> Shape:
        block = self._only_block()
        if self._is_reduced():
            return self._image_of(_COMPONENTS_SIDE, 1)
        matrices = self._image_of(block.size, block.channels)
        return matrices if block.is_edges else (block.size, 1, block.channels)

    def _copies(self) -> int:
        """How many cells of an image hold each feature."""
        return 2 if self._only_block().is_edges and not self._is_reduced() else 1

    def _floats_per_row(self) -> int:
        image = self._image()
        decoder = prod(image[:2]) * sum(self.decoder_filters[-1:])
        return (
            4 * self.n_features_in_ + convolution.count_activations(image, self.filters) + decoder
        )

    def _learn_preprocessing(self, X: np.ndarray) -> Arrays:
        learnt = super()._learn_preprocessing(X)
        features = (X - learnt["mean"]) * learnt["gain"]
        if self._is_reduced():
            # With as many components as people, each person could be rebuilt from the model.
            count = min(_COMPONENTS_SIDE**2, len(X) // 2)
            axes = linear_start.principal_axes(features, count)
            learnt["components"] = np.pad(axes, ((0, 0), (0, _COMPONENTS_SIDE**2 - count)))
            features = features @ axes
        learnt["gain"] *= linear_start.noise_gain(features)
        return learnt

    def _preprocess(self, learnt: Tensors, X: Tensor) -> list[Tensor]:
        (scaled,) = super()._preprocess(learnt, X)
        if "components" in learnt:
            return [(scaled @ learnt["components"]).reshape(len(X), *self._image())]
        cells = gather(scaled, cell_columns(self._only_block()))
        image = self._image()
        if "modes" in learnt:
            cells = (cells @ learnt["modes"]).mT @ learnt["modes"]
            image = self._image_of(self.max_regions, cells.shape[1])
        return [cells.movedim(1, -1).reshape(len(X), *image)]

    def _linear_problem(self, images: Tensor) -> tuple[np.ndarray, float]:
        """Rows whose squared error is the loss's, and the noise variance that the loss implies."""
        rows = images.flatten(1).numpy() / sqrt(self._copies())
        return rows, linear_start.NOISE_VARIANCE * max(self.divergence_weight, 0.01)

    def _initialise_encoder(
        self, new: Initialiser, name: str, images: Tensor, space: LinearSpace
    ) -> None:
        """Start as the linear encoder of `space`. Hidden units that it does not need are random."""
        image = self._image()
        units = convolution.initialise_convolutions(new, f"{name}.conv", image, self.filters)
        convolution.mirror_convolutions(new.weights, f"{name}.conv", image, self.filters)
        new.dense(f"{name}.hidden", units, self.hidden, FIRST_GAIN)
        new.dense(f"{name}.mean", self.hidden, self.latents)
        new.dense(f"{name}.log_variance", self.hidden, self.latents)
        weights = new.weights
        count = min(self.latents, self.hidden)
        rows = new.stream.permutation(len(images))[: linear_start.MOST_ROWS]
        reading = self._reading(weights, name, images[rows], space.means[rows, :count])
        weights[f"{name}.hidden.weight"][:, :count] = reading
        weights[f"{name}.hidden.bias"][:count] = _HIDDEN_OFFSET
        weights[f"{name}.mean.weight"][:] = np.eye(self.hidden, self.latents)
        weights[f"{name}.mean.bias"][:count] = -_HIDDEN_OFFSET
        weights[f"{name}.log_variance.weight"][:] = 0
        weights[f"{name}.log_variance.bias"][:count] = space.log_variance[:count]
        _slow_wide_layers(new, name)

    def _reading(self, weights: Arrays, name: str, images: Tensor, means: np.ndarray) -> np.ndarray:
        """(unit, latent): the weights that read `means` off the mirrored convolutions."""
        stacked = _stack_of_one(weights)
        parts = [
            convolution.convolve(stacked, f"{name}.conv", images[None, rows], len(self.filters))[0]
            for rows in chunks(len(images), self._floats_per_row())
        ]
        units = torch.cat(parts).unflatten(1, (-1, self.filters[-1])).numpy()
        first, second = convolution.halves(self.filters[-1])
        linear = (units[..., first] - units[..., second]).reshape(len(units), -1)
        solved = linear_start.least_squares(linear, means, 1e-4)
        reading = np.zeros((*units.shape[1:], means.shape[1]), np.float32)
        reading[:, first] = solved.reshape(reading[:, first].shape)
        convolution.mirror_inputs(reading.swapaxes(0, 1))
        return reading.reshape(-1, means.shape[1])

    def _decoder_input(self) -> Shape:
        return convolution.reduced_shape(self._image(), self.decoder_filters[::-1])

    def _initialise_decoder(self, new: Initialiser, *spaces: LinearSpace) -> None:
        loadings = np.vstack([space.loadings for space in spaces]) * sqrt(self._copies())
        if not self.decoder_filters:
            new.dense("decoder.linear", *loadings.shape)
            new.weights["decoder.linear.weight"][:] = loadings
            return
        new.dense("decoder.hidden", len(loadings), prod(self._decoder_input()))
        layers = ("decoder.conv", self._image(), self.decoder_filters)
        convolution.initialise_deconvolutions(new, *layers)
        convolution.mirror_deconvolutions(new.weights, *layers)
        new.weights["decoder.hidden.weight"][:] = self._writing(new.weights, loadings)
        _slow_wide_layers(new, "decoder")

    def _writing(self, weights: Arrays, loadings: np.ndarray) -> np.ndarray:
        """(latent, unit): the weights that make the mirrored deconvolutions draw `loadings`."""
        shape = self._decoder_input()
        first, _ = convolution.halves(shape[-1])
        units = np.arange(prod(shape)).reshape(shape)[..., first].ravel()
        impulses = torch.nn.functional.one_hot(torch.from_numpy(units), prod(shape)).float()
        stacked = _stack_of_one(weights)
        responses = np.zeros((len(units), loadings.shape[1]), np.float32)
        for rows in chunks(len(units), self._floats_per_row()):
            responses[rows] = self._deconvolve(stacked, impulses[None, rows])[0].flatten(1).numpy()
        writing = np.zeros((len(loadings), prod(shape)), np.float32)
        writing[:, units] = linear_start.least_squares(responses.T, loadings.T, 0.01).T
        convolution.mirror_outputs(writing.reshape(-1, shape[-1]))
        return writing

    def _deconvolve(self, weights: Tensors, units: Tensor) -> Tensor:
        x = units.unflatten(2, self._decoder_input())
        layers = len(self.decoder_filters)
        return convolution.deconvolve(weights, "decoder.conv", x, layers, self._image())

    def _encode(self, weights: Tensors, name: str, images: Tensor) -> tuple[Tensor, Tensor]:
        """The posterior's means and log variances, (model, row, latent)."""
        x = convolution.convolve(weights, f"{name}.conv", images, len(self.filters))
        x = dense(weights, f"{name}.hidden", x).relu_()
        # The bound keeps an outlying scan from overflowing the exponential.
        log_variance = dense(weights, f"{name}.log_variance", x).clamp(max=10)
        return dense(weights, f"{name}.mean", x), log_variance

    def _sample(
        self, weights: Tensors, name: str, images: Tensor, noise: Noise | None
    ) -> tuple[Tensor, Tensor]:
        """A draw from the posterior (its mean in evaluation), and its divergence from the prior."""
        mean, log_variance = self._encode(weights, name, images)
        divergence = (mean.square() + log_variance.exp() - log_variance - 1).sum(-1) / 2
        divergence = self.divergence_weight * divergence
        if noise is None:
            return mean, divergence
        return mean + (log_variance / 2).exp() * noise.normal(mean), divergence

    def _reconstruction_error(self, weights: Tensors, latents: Tensor, images: Tensor) -> Tensor:
        """Squared error summed over features: averaged, it would lose to the divergence."""
        if len(self.decoder_filters):
            x = self._deconvolve(weights, dense(weights, "decoder.hidden", latents).relu_())
        else:
            x = dense(weights, "decoder.linear", latents).view(images.shape)
        return (x - images).square().sum((2, 3, 4)) / self._copies()


class LatentTransformer(TransformerMixin, Autoencoding, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """An autoencoder whose output is its latent means."""

    @abstractmethod
    def _means(self, weights: Tensors, inputs: Sequence[Tensor], noise: Noise | None) -> Tensor:
        """(model, row, latent)."""

    def transform(self, X: Any) -> np.ndarray:
        """(sample, latent)."""
        return self._evaluate(self._means, X)

    def torch_transform(self, X: Tensor) -> Tensor:
        """`transform`, differentiable, on the device and in the precision of `X`."""
        return self._evaluator(self._means, X)(X)

    def _count_active(self, name: str, X: np.ndarray) -> int:
        means = self._evaluate(
            lambda weights, inputs, _: self._encode(weights, name, *inputs)[0], X
        )
        return int((means.var(axis=0) > _ACTIVE_VARIANCE).sum())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
