"""Integrated gradients (Sundararajan et al. 2017), through every differentiable step."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from mindprint.explain.game import Game
from mindprint.features.layout import column_slices, count_regions, edge_ends
from mindprint.features.references import TangentSpace
from mindprint.features.scaling import Rescale
from mindprint.models.outputs import linear_weights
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
    values, gap = np.empty_like(game.X), game.gap()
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
    """The gradient of a fitted pipeline's logits in its named features, if it has one."""
    model, steps = pipeline.model, [step for branch in pipeline.branches for step in branch.steps]
    if hasattr(model, "logit_gradients") and not steps and pipeline.branches[0].kept is None:
        return model.logit_gradients
    weights = linear_weights(model)
    smooth = all(
        isinstance(s, Rescale | TangentSpace) or hasattr(s, "torch_transform") for s in steps
    )
    # Node embeddings rest on each node's strongest edges, and so jump rather than slope.
    if (
        not smooth
        or getattr(model, "embedding", None)
        or (weights is None and not hasattr(model, "torch_logits"))
    ):
        return None
    import torch

    device = (
        "cuda" if getattr(model, "device", "cpu") != "cpu" and torch.cuda.is_available() else "cpu"
    )

    def gradient(points: np.ndarray, contrast: np.ndarray) -> np.ndarray:
        named = torch.from_numpy(points).to(device).requires_grad_()
        parts = []
        for branch, columns in zip(pipeline.branches, column_slices(pipeline.layout), strict=True):
            part = named[:, columns] if branch.kept is None else named[:, columns][:, branch.kept]
            for step in branch.steps:
                part = _through(step, part)
            parts.append(part)
        features = parts[0] if len(parts) == 1 else torch.cat(parts, dim=1)
        logits = (
            model.torch_logits(features)
            if weights is None
            else features @ features.new_tensor(weights).T
        )
        return (
            torch.autograd.grad((logits * logits.new_tensor(contrast)).sum(), named)[0]
            .cpu()
            .numpy()
        )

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
    values = values.clamp(min=TangentSpace.LEAST_EIGENVALUE)
    ratio = values[:, :, None] / values[:, None, :] - 1
    slopes = torch.where(ratio.abs() < 1e-4, 1, ratio.log1p() / ratio) / values[:, None, :]
    change = vectors.mT @ (whitened - whitened.detach()) @ vectors
    logs = vectors @ (torch.diag_embed(values.log()) + slopes * change) @ vectors.mT
    return logs[:, first, second]
