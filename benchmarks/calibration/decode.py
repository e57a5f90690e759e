"""The verdicts of `decode`."""

from functools import partial

import numpy as np

import mindprint
from mindprint.evaluate.leaks import as_white_noise


def one_film(effect: float, seed: int) -> dict[str, float]:
    """Every event has its own pattern; the states share one only if `effect` is not zero."""
    cohort, events = mindprint.simulate_film(24, 12, effect=effect, n_events=10, seed=seed)
    result = mindprint.decode(cohort, events, explain="none", relabellings=0, seed=seed)
    score = result.scores.query("scheme == 'new_events' and metric == 'accuracy'").iloc[0]
    covered = np.nan if effect else score["ci_low"] <= 0.5 <= score["ci_high"]
    return {
        "new_events": result.answer("new_events") == "yes",
        "interval_covers": float(covered),
        "score": score["value"],
    }


def one_noise_film(features: str, seed: int) -> dict[str, float]:
    cohort, events = mindprint.simulate_film(40, 12, n_events=10)
    settings = {"features": features, "explain": "none", "relabellings": 0, "new_events": False}
    result = mindprint.decode(as_white_noise(cohort, seed), events, seed=seed, **settings)
    answers = {
        question: result.answer(question) == "yes"
        for question in ("above_chance", "beyond_control")
    }
    return answers | {"score": result.scores["value"][0]}


ROWS = {
    "film, arbitrary states": partial(one_film, 0.0),
    "film, real states": partial(one_film, 0.3),
    "white-noise film": partial(one_noise_film, "whitened"),
    "white-noise film, ISFC": partial(one_noise_film, "isfc"),
}
