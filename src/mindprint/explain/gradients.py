"""Integrated gradients (Sundararajan et al. 2017), through every differentiable step."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from mindprint.explain.game import Game
from mindprint.features.layout import count_regions, edge_ends
from mindprint.features.references import TangentSpace
from mindprint.features.scaling import Rescale
from mindprint.models.outputs import linear_weights
from mindprint.models.protocols import HasDevice, HasGradients, MayEmbedNodes, TorchModel, TorchStep
from mindprint.pipeline.pipeline import Pipeline
from mindprint.runtime.arrays import pieces

if TYPE_CHECKING:
    from torch import Tensor

# (row, column) points and (row, output) contrasts -> (row, column) gradients
Gradient = Callable[[np.ndarray, np.ndarray], np.ndarray]

STEPS = (16, 64, 256)
TOLERANCE = 0.02


def integrated_gradients(
    game: Game, gradient: Gradient, steps: tuple[int, ...] = STEPS
) -> np.ndarray:
    """(sample, column), by Gauss-Legendre quadrature from the baseline to each sample.

    Samples whose attributions miss their gap by over 2% of the typical gap get more steps.
    """
    values = np.empty_like(game.X)
    gap = game.gap()
    pending = np.arange(len(game.X))
    for count in steps:
        nodes, weights = (
            part.astype(game.X.dtype) for part in np.polynomial.legendre.leggauss(count)
        )
        for piece in pieces(len(pending), count * max(4 * game.X.shape[1], 8192)):
            rows = pending[piece]
            departure = game.X[rows] - game.baseline
            points = game.baseline + (nodes[:, None, None] + 1) / 2 * departure
            slopes = gradient(
                points.reshape(-1, points.shape[2]), np.tile(game.contrast[rows], (count, 1))
            )
            values[rows] = departure * np.tensordot(
                weights / 2, slopes.reshape(points.shape), axes=1
            )
        pending = np.flatnonzero(np.abs(values.sum(axis=1) - gap) > TOLERANCE * np.abs(gap).mean())
    return values


def gradient_of(pipeline: Pipeline) -> Gradient | None:
    """The gradient of a fitted pipeline's logits in its cleaned features, if it has one."""
    model = pipeline.model
    if isinstance(model, HasGradients) and pipeline.model_takes_cleaned:
        return model.logit_gradients
    if not all(isinstance(step, Rescale | TangentSpace | TorchStep) for step in pipeline.steps):
        return None
    if isinstance(model, MayEmbedNodes) and model.embedding:
        return None
    if isinstance(model, TorchModel):
        return _autograd(pipeline, model.torch_logits)
    weights = linear_weights(model)
    if weights is None:
        return None
    return _autograd(pipeline, lambda X: X @ X.new_tensor(weights).T)


def _autograd(pipeline: Pipeline, logits_of: Callable[["Tensor"], "Tensor"]) -> Gradient:
    import torch

    wants_gpu = isinstance(pipeline.model, HasDevice) and pipeline.model.device != "cpu"
    device = "cuda" if wants_gpu and torch.cuda.is_available() else "cpu"

    def gradient(points: np.ndarray, contrast: np.ndarray) -> np.ndarray:
        cleaned = torch.from_numpy(points).to(device).requires_grad_()
        parts = []
        for branch, part in zip(pipeline.branches, pipeline.kept_columns(cleaned), strict=True):
            for step in branch.steps:
                part = _through(step, part)
            parts.append(part)
        logits = logits_of(parts[0] if len(parts) == 1 else torch.cat(parts, dim=1))
        (slopes,) = torch.autograd.grad((logits * logits.new_tensor(contrast)).sum(), cleaned)
        return slopes.cpu().numpy()

    return gradient


def _through(step: Any, X: "Tensor") -> "Tensor":
    import torch

    if isinstance(step, Rescale):
        return (X - X.new_tensor(step.mean_)) / X.new_tensor(step.scale_)
    if not isinstance(step, TangentSpace):
        return step.torch_transform(X)
    size = count_regions(X.shape[1])
    first, second = edge_ends(size)
    upper = X.new_zeros(len(X), size, size)
    upper[:, first, second] = (1 - step.shrinkage) * X.tanh()
    whitener = X.new_tensor(step.whitener_)
    whitened = whitener @ (upper + upper.mT + torch.eye(size, device=X.device)) @ whitener
    # Near the reference all eigenvalues meet, and differentiating eigh there divides by zero.
    # The Daleckii-Krein form of the logarithm's derivative is exact and stays finite.
    values, vectors = torch.linalg.eigh(whitened.detach())
    values = values.clamp(min=step.least_eigenvalue_)
    ratio = values[:, :, None] / values[:, None, :] - 1
    slopes = torch.where(ratio.abs() < 1e-4, 1, ratio.log1p() / ratio) / values[:, None, :]
    change = vectors.mT @ (whitened - whitened.detach()) @ vectors
    logs = vectors @ (torch.diag_embed(values.log()) + slopes * change) @ vectors.mT
    return logs[:, first, second]
