"""Convolutions of stacked models as batched products, on (model, row, height, width, channel).

The kernel is 3 x 3, or 3 x 1 on an image of width one, with zero padding. On images this small,
the libraries' grouped convolutions are slower, and on a GPU not repeatable.
"""

from collections.abc import Sequence
from itertools import pairwise, product
from math import ceil, prod
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from mindprint.models.networks.layers import Arrays, Initialiser, Tensors, dense, project

Shape = tuple[int, ...]  # of one image: (height, width, channel)


def reduced_shape(image: Shape, filters: Sequence[int]) -> Shape:
    """What `convolve` leaves of an image."""
    return (*(ceil(side / 2 ** len(filters)) for side in image[:2]), filters[-1])


def count_activations(image: Shape, filters: Sequence[int]) -> int:
    """Of `convolve`, with the patches that it cuts."""
    shapes = [image, *(reduced_shape(image, filters[: n + 1]) for n in range(len(filters)))]
    return 3 * sum(map(prod, shapes))


def _kernel(image: Sequence[int]) -> Shape:
    return (3, 3 if image[1] > 1 else 1)


def initialise_convolutions(
    new: Initialiser, name: str, image: Shape, filters: Sequence[int]
) -> int:
    """Declare the weights of `convolve`, and return the number of its outputs."""
    for layer, (inputs, outputs) in enumerate(pairwise((image[2], *filters))):
        # Rectifying halves the variance, which the gain restores.
        new.dense(f"{name}{layer}", prod(_kernel(image)) * inputs, outputs, gain=2**0.5)
    return prod(reduced_shape(image, filters))


def mirror_outputs(weight: np.ndarray) -> None:
    """Make the second half of the last axis the negative of the first.

    Since relu(x) - relu(-x) = x, a next layer with `mirror_inputs` is then linear in this one's
    input (Balduzzi et al. 2017).
    """
    first, second = halves(weight.shape[-1])
    weight[..., second] = -weight[..., first]


def mirror_inputs(weight: np.ndarray) -> None:
    """Make a layer, whose inputs are on the first axis, read the difference of their halves."""
    first, second = halves(len(weight))
    weight[second] = -weight[first]
    weight[second.stop :] = 0


def mirror_convolutions(weights: Arrays, name: str, image: Shape, filters: Sequence[int]) -> None:
    for layer, (inputs, outputs) in enumerate(pairwise((image[2], *filters))):
        weight = weights[f"{name}{layer}.weight"].reshape(-1, inputs, outputs)
        mirror_outputs(weight)
        if layer:
            mirror_inputs(weight.swapaxes(0, 1))


def mirror_deconvolutions(weights: Arrays, name: str, image: Shape, filters: Sequence[int]) -> None:
    for layer, (inputs, outputs) in enumerate(pairwise((filters[0], *filters, image[2]))):
        weight = weights[f"{name}{layer}.weight"].reshape(inputs, -1, outputs)
        mirror_inputs(weight)
        if layer < len(filters):
            mirror_outputs(weight)


def halves(n_filters: int) -> tuple[slice, slice]:
    """The filters that mirror each other. An odd last one is in neither half."""
    half = n_filters // 2
    return slice(0, half), slice(half, 2 * half)


def initialise_deconvolutions(
    new: Initialiser, name: str, image: Shape, filters: Sequence[int]
) -> None:
    cells = prod(_kernel(image))
    for layer, (inputs, outputs) in enumerate(pairwise((filters[0], *filters, image[2]))):
        # At a stride of two, an output hears from under half of the kernel.
        fan_in = inputs * (cells if layer == len(filters) else cells**0.5 / 2)
        new.layer(f"{name}{layer}", (inputs, cells * outputs), fan_in, [outputs])


def convolve(weights: Tensors, name: str, x: Tensor, layers: int) -> Tensor:
    """Rectified convolutions of stride 2, flattened to (model, row, unit)."""
    kernel = _kernel(x.shape[2:])
    for layer in range(layers):
        patches = _Patches.apply(x, kernel, 2)
        x = dense(weights, f"{name}{layer}", patches.flatten(1, 3)).relu_()
        x = x.unflatten(1, patches.shape[1:4])
    return x.flatten(2)


def deconvolve(weights: Tensors, name: str, x: Tensor, layers: int, image: Shape) -> Tensor:
    """Rectified transposed convolutions that double the sides, then a linear one, cut to size."""
    kernel = _kernel(image)
    for layer in range(layers + 1):
        stride = 2 if layer < layers else 1
        sides = (x.shape[2] * stride, x.shape[3] * stride if kernel[1] > 1 else 1)
        patches = project(x, weights[f"{name}{layer}.weight"])
        x = _Overlap.apply(patches, kernel, stride, sides)
        x = x + weights[f"{name}{layer}.bias"][:, None, None, None]
        x = x.relu_() if layer < layers else x
    return x[:, :, : image[0], : image[1]]


class _Patches(torch.autograd.Function):
    """Each output cell's neighbourhood along the last axis, as (kernel row, column, channel)."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, kernel: Shape, stride: int) -> Tensor:
        ctx.geometry = (kernel, stride, x.shape[2:4])
        padded = functional.pad(x, (0, 0, kernel[1] // 2, kernel[1] // 2, 1, 1))
        windows = padded.unfold(2, kernel[0], stride).unfold(3, kernel[1], stride)
        return windows.movedim(4, -1).flatten(4)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        return _Overlap.apply(gradient, *ctx.geometry), None, None


class _Overlap(torch.autograd.Function):
    """Add patches back into an image. This and `_Patches` are each other's gradient."""

    @staticmethod
    def forward(ctx: Any, patches: Tensor, kernel: Shape, stride: int, sides: Shape) -> Tensor:
        ctx.geometry = (kernel, stride)
        patches = patches.unflatten(4, (*kernel, -1))
        models, rows, height, width, *_, channels = patches.shape
        margin = kernel[1] // 2
        padded = patches.new_zeros(models, rows, sides[0] + 2, sides[1] + 2 * margin, channels)
        for i, j in product(*map(range, kernel)):
            cells = padded[:, :, i : i + stride * height : stride, j : j + stride * width : stride]
            cells += patches[..., i, j, :]
        return padded[:, :, 1:-1, margin : margin + sides[1]]

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        return _Patches.apply(gradient, *ctx.geometry), None, None, None
