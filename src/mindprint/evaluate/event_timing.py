"""What the moment of an event says about its state, and whether a decoder knows more than that."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd
from scipy.special import stdtr

from mindprint.evaluate.event_numbers import z_scores
from mindprint.evaluate.held_out import HeldOut
from mindprint.evaluate.splits import joint_codes
from mindprint.evaluate.verdicts import LEVEL

_SAME_ORDER_IN_ALL_RUNS = 0.9
_SAME_ORDER_FOR_MOST_PEOPLE = 0.6
_BLOCKED_Z = 2.05
_LEAST_LEFT = 0.25
_TIME_BINS = 256
_SHARES_OF_A_RUN = 1 / np.array([3, 6, 12, 24, 48])


def shared_moments(plan: pd.DataFrame, states: np.ndarray) -> np.ndarray | None:
    """Where people share an order of states, each window's place in it, or its block.

    Whatever happens to everyone at one moment is common to those windows, as a stimulus is.
    """
    place = plan["place"].to_numpy()
    if _is_blocked(plan, states):
        runs = [plan["person"], plan["run"]]
        changes = pd.Series(states).groupby(runs).diff().fillna(0) != 0
        place = changes.groupby(runs).cumsum().to_numpy()
    if _agreement(place, states) > _SAME_ORDER_IN_ALL_RUNS:
        return joint_codes(place, states)
    in_run = joint_codes(_run_numbers(plan), place)
    if _agreement(in_run, states) > _SAME_ORDER_FOR_MOST_PEOPLE:
        return joint_codes(in_run, states)
    return None


def _is_blocked(plan: pd.DataFrame, states: np.ndarray) -> bool:
    """Whether a state follows itself more often than in a random order (the runs test)."""
    orders: dict[int, set[tuple[int, ...]]] = {}
    for (person, _), rows in plan.groupby(["person", "run"]).indices.items():
        orders.setdefault(person, set()).add(tuple(states[rows]))
    scores = []
    for own in orders.values():
        stays = np.concatenate([np.diff(order) == 0 for order in own])
        counts = np.bincount(np.concatenate(list(own)))
        n = counts.sum()
        chance = counts @ (counts - 1) / max(n * (n - 1), 1)
        variance = len(stays) * chance * (1 - chance)
        scores.append((stays.sum() - 0.5 - len(stays) * chance) / np.sqrt(variance + 1e-9))
    return bool(np.median(scores) > _BLOCKED_Z)


def _agreement(places: np.ndarray, states: np.ndarray) -> float:
    """Fleiss's kappa of the states that are found at one place."""

    def pairs(codes: np.ndarray) -> float:
        counts = np.bincount(codes)
        return float(counts @ (counts - 1))

    chance = float(((np.bincount(states) / len(states)) ** 2).sum())
    return (pairs(joint_codes(places, states)) / max(pairs(places), 1) - chance) / (1 - chance)


def _run_names(plan: pd.DataFrame) -> list[str]:
    return sorted(plan["run"].unique(), key=lambda n: (list(map(int, re.findall(r"\d+", n))), n))


def _run_numbers(plan: pd.DataFrame) -> np.ndarray:
    return np.asarray(pd.Index(_run_names(plan)).get_indexer(plan["run"]))


@dataclass(frozen=True, eq=False)
class Timing:
    """When each window was: its `run`, of `run_names`, and its `step` of the longest run.

    Windows with the same `moment` were at the same place in a shared order.
    """

    run_names: list[str]
    run: np.ndarray
    step: np.ndarray
    moment: np.ndarray

    @classmethod
    def of(cls, plan: pd.DataFrame, moments: np.ndarray | None) -> "Timing":
        moment = np.arange(len(plan)) if moments is None else moments
        when = pd.DataFrame({"run": _run_numbers(plan), "onset": plan["onset"].to_numpy(float)})
        when = when.groupby(moment).transform("median")
        onset = when["onset"].to_numpy() - when["onset"].min()
        step = (onset / (onset.max() or 1) * (_TIME_BINS - 1)).round().astype(int)
        return cls(_run_names(plan), when["run"].to_numpy(int), step, moment)

    def around(self, rows: np.ndarray, values: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
        """The mean of centred (row, column) `values` around each row's moment, at many scales."""
        run = self.run[rows]
        step = self.step[rows]
        counted = np.column_stack([values, np.ones(len(rows))])
        grid = np.zeros((counted.shape[1], len(self.run_names), _TIME_BINS))
        np.add.at(grid.transpose(1, 2, 0), (run, step), counted)
        own = pd.DataFrame(counted).groupby(self.moment[rows]).transform("sum").to_numpy()
        for words, over_runs, over_time in _kernels(self.run_names):
            near = (over_runs @ grid @ over_time)[:, run, step].T - own
            # Where nothing is near, the floor outweighs rounding.
            yield words, near[:, :-1] / (near[:, -1:] + 1e-9)


def _kernels(runs: list[str]) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """How near any two runs are, and any two times in a run."""

    def fading(size: int, share: float) -> np.ndarray:
        steps = np.arange(size)
        return np.asarray(np.exp(-np.abs(steps[:, None] - steps) / (share * size)))

    n = len(runs)
    for share in _SHARES_OF_A_RUN:
        yield "the time in the run", np.ones((n, n)), fading(_TIME_BINS, share)
    if n == 1:
        return
    any_time = np.ones((_TIME_BINS, _TIME_BINS))
    sessions = np.array([name.partition("run-")[0] for name in runs])
    yield "the run", np.eye(n), any_time
    yield "the session", 1.0 * (sessions[:, None] == sessions), any_time
    for share in _SHARES_OF_A_RUN[:3]:
        yield "the order of the runs", fading(n, share), any_time
    for share in _SHARES_OF_A_RUN:
        yield "the time in each run", np.eye(n), fading(_TIME_BINS, share)


def follows_time(timing: Timing, states: np.ndarray) -> str | None:
    """In words, what about their time all but gives the states away, if anything does."""
    truth = np.eye(states.max() + 1)[states]
    for words, nearby in timing.around(np.arange(len(states)), truth - truth.mean(axis=0)):
        real, guessed = _centred(states, truth, nearby)
        left = _without(guessed, real)
        if np.vdot(real, guessed) > 0 and np.vdot(left, left) < _LEAST_LEFT * np.vdot(real, real):
            return words
    return None


def explained_by_time(
    timing: Timing, held: HeldOut, units: np.ndarray, crossed: bool
) -> str | None:
    """In words, what about the events' time could account for a decoder's score, if anything.

    A drift makes the decoder call an event as it calls those around it. So its calls are regressed
    on the truth, given the calls or the truths around. Errors are summed over each of the numbered
    `units`, and their variance is doubled if folds are `crossed`.
    """
    if held.is_classes:
        one_hot = np.eye(held.outputs.shape[1])
        parts = [one_hot[held.truth], one_hot[held.outputs.argmax(axis=1)]]
    else:
        parts = [z_scores(own, held.strata)[:, None] for own in (held.truth, held.outputs[:, 0])]
    truth, calls = (part - part.mean(axis=0) for part in parts)
    equals = held.truth if held.is_classes else held.strata
    for words, nearby in chain(timing.around(held.rows, calls), timing.around(held.rows, truth)):
        real, called, guessed = _centred(equals, truth, calls, nearby)
        # What guesses no better than chance cannot have flattered the decoder.
        if np.vdot(real, guessed) <= 1e-9:
            continue
        real = _without(guessed, real)
        called = _without(guessed, called)
        errors = np.bincount(units, (real * _without(real, called)).sum(axis=1))
        freedom = max(len(errors) - 3, 1)
        variance = (2 if crossed else 1) * (errors**2).sum() * len(errors) / freedom
        if stdtr(freedom, -np.vdot(real, called) / np.sqrt(variance + 1e-12)) > LEVEL:
            return words
    return None


def _centred(equals: np.ndarray, *parts: np.ndarray) -> list[np.ndarray]:
    """Centred, and scaled so that the `equals` (states, or people) weigh alike, as in scores."""
    weights = 1 / np.bincount(equals)[equals]
    return [
        (part - np.average(part, axis=0, weights=weights)) * np.sqrt(weights)[:, None]
        for part in parts
    ]


def _without(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.asarray(whole - part * np.vdot(part, whole) / (np.vdot(part, part) + 1e-12))
