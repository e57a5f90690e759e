"""Layers of stacked models: every weight and every activation has the model as its first axis."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod, sqrt

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

Arrays = dict[str, np.ndarray]
Tensors = dict[str, Tensor]

# A first layer starts small: a short training would never unlearn random weights on noisy inputs.
FIRST_GAIN = 0.1


class Initialiser:
    """Collects one model's starting weights, named `<layer>.<part>`."""

    def __init__(self, stream: np.random.Generator) -> None:
        self.weights: Arrays = {}
        # Some weights learn at a fraction of the rate. These broadcast against them.
        self.relative_rates: Arrays = {}
        self.stream = stream

    def layer(self, name: str, shape: Sequence[int], fan_in: float, bias: Sequence[int]) -> None:
        """Uniform weights of variance 1 / `fan_in`, and zero biases."""
        draws = self.stream.random(tuple(shape), dtype=np.float32)
        self.weights[f"{name}.weight"] = (draws - 0.5) * sqrt(12 / fan_in)
        self.weights[f"{name}.bias"] = np.zeros(bias, np.float32)

    def dense(self, name: str, inputs: int, outputs: int, gain: float = 1.0) -> None:
        self.layer(name, (inputs, outputs), inputs / gain**2, [outputs])

    def batch_norm(self, name: str, units: int) -> None:
        for part, value in {"weight": 1, "bias": 0, "running_mean": 0, "running_var": 1}.items():
            self.weights[f"{name}.{part}"] = np.full(units, value, np.float32)


def is_trained(name: str) -> bool:
    return ".running_" not in name


@dataclass(frozen=True)
class Noise:
    """One training step's randomness. Layers that get None in its place are being evaluated.

    Each model draws from its own stream, on the CPU, so that its numbers depend neither on the
    other models nor on the device.
    """

    streams: Sequence[np.random.Generator]

    def normal(self, like: Tensor) -> Tensor:
        draws = [stream.standard_normal(like.shape[1:], np.float32) for stream in self.streams]
        return torch.from_numpy(np.stack(draws)).to(like.device)

    def dropout_mask(self, like: Tensor, rate: float) -> Tensor:
        size = prod(like.shape[1:])
        # Cutting each 64-bit draw in four is several times faster than drawing floats.
        bits = [stream.bit_generator.random_raw(-(-size // 4)) for stream in self.streams]
        kept = np.stack(bits).view(np.uint16)[:, :size] >= int(rate * 2**16)
        mask = torch.from_numpy(kept.view(np.uint8)).to(like.device).to(like.dtype)
        return mask.view(like.shape).div_(1 - rate)


def dropout(x: Tensor, rate: float, noise: Noise | None) -> Tensor:
    return x if noise is None or rate == 0 else x * noise.dropout_mask(x, rate)


def project(x: Tensor, weight: Tensor) -> Tensor:
    """(model, ..., input) times (model, input, output)."""
    return torch.bmm(x.flatten(1, -2), weight).view(*x.shape[:-1], -1)


def dense(weights: Tensors, name: str, x: Tensor) -> Tensor:
    """(model, row, input) -> (model, row, output)."""
    return torch.baddbmm(weights[f"{name}.bias"][:, None], x, weights[f"{name}.weight"])


def batch_norm(weights: Tensors, name: str, x: Tensor, noise: Noise | None) -> Tensor:
    """Normalise the last axis, with statistics of each model's own."""
    parts = [
        weights[f"{name}.{part}"] for part in ("running_mean", "running_var", "weight", "bias")
    ]
    models = [
        functional.batch_norm(rows, mean, variance, weight, bias, training=noise is not None)
        for rows, mean, variance, weight, bias in zip(x.flatten(1, -2), *parts, strict=True)
    ]
    return (torch.stack(models) if len(models) > 1 else models[0]).view(x.shape)
