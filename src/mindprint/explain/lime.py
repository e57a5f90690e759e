"""LIME (Ribeiro et al. 2016): a weighted linear fit to the model around one sample."""

from collections.abc import Sequence

import numpy as np

from mindprint.explain.game import Game

_KERNEL_WIDTH = 0.75
_PENALTY = 0.01


def lime(
    game: Game, n_draws: int, streams: Sequence[np.random.Generator]
) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients (sample, player) of keeping a player, and each local fit's weighted R².

    Each draw switches about half of the players to the baseline, and counts for more the fewer
    it switched. No player is dropped from the fit.
    """
    n = game.n_players
    coefficients = np.empty((len(game.X), n))
    fits = np.empty(len(game.X))
    for sample, stream in enumerate(streams):
        bits = np.frombuffer(stream.bytes(-(-n_draws * n // 8)), dtype=np.uint8)
        kept = np.unpackbits(bits, count=n_draws * n).reshape(n_draws, n).view(bool)
        outputs = game.worth(sample, kept)
        design = kept.astype(np.float32)
        weights = np.exp(-(1 - design.mean(axis=1)) / (2 * _KERNEL_WIDTH**2))
        design -= weights @ design / weights.sum()
        design *= np.sqrt(weights)[:, None]
        centred = outputs - np.average(outputs, weights=weights)
        goal = (centred * np.sqrt(weights)).astype(np.float32)
        slopes = np.linalg.solve(design.T @ design + _PENALTY * np.eye(n), design.T @ goal)
        residuals = goal - design @ slopes.astype(np.float32)
        coefficients[sample] = slopes
        fits[sample] = 1 - (residuals @ residuals) / max(goal @ goal, 1e-30)
    return coefficients, fits
