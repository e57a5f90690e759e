"""Shapley values of a game: by enumeration, or by sampling orders of the players."""

from collections.abc import Sequence

import numpy as np
from scipy.special import comb

from mindprint.explain.game import Game

_MOST_PLAYERS_CODED = 30


def exact_shapley(game: Game) -> np.ndarray:
    """(sample, player), from all 2^players coalitions."""
    n = game.n_players
    coalitions = (np.arange(2**n)[:, None] >> np.arange(n) & 1).astype(bool)
    sizes = coalitions.sum(axis=1, keepdims=True)
    inside = 1 / (n * comb(n - 1, np.maximum(sizes - 1, 0)))
    outside = 1 / (n * comb(n - 1, np.minimum(sizes, n - 1)))
    weights = np.where(coalitions, inside, -outside)
    return np.array([game.worth(sample, coalitions) @ weights for sample in range(len(game.X))])


def sampled_shapley(
    game: Game, n_pairs: int, streams: Sequence[np.random.Generator]
) -> tuple[np.ndarray, np.ndarray]:
    """Values and their standard errors, each (sample, player), from `n_pairs` of orders.

    Each random order is also walked backwards, which makes pairwise interactions exact. Every
    walk adds up to the game's gap, so the values do too.
    """
    n = game.n_players
    values, errors = np.empty((2, len(game.X), n))
    for sample, stream in enumerate(streams):
        ranks = stream.permuted(np.tile(np.arange(n, dtype=np.int16), (n_pairs, 1)), axis=1)
        ranks = np.concatenate([ranks, n - 1 - ranks])
        coalitions = ranks[:, None, :] < np.arange(n + 1, dtype=np.int16)[:, None]
        walks = _worth_once_each(game, sample, coalitions.reshape(-1, n)).reshape(-1, n + 1)
        gains = np.take_along_axis(np.diff(walks), ranks, axis=1)
        pairs = gains.reshape(2, n_pairs, n).mean(axis=0)
        values[sample] = pairs.mean(axis=0)
        errors[sample] = pairs.std(axis=0, ddof=1) / np.sqrt(n_pairs)
    return values, errors


def _worth_once_each(game: Game, sample: int, coalitions: np.ndarray) -> np.ndarray:
    """Among few players, many orders pass through the same small and large coalitions."""
    if coalitions.shape[1] > _MOST_PLAYERS_CODED:
        return game.worth(sample, coalitions)
    codes = coalitions @ (1 << np.arange(coalitions.shape[1]))
    _, first, again = np.unique(codes, return_index=True, return_inverse=True)
    return np.asarray(game.worth(sample, coalitions[first])[again])
