"""The verdicts of `predict` and `apply`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import mindprint
from mindprint.features.connectivity import pearson, square_root

REGIONS, VOLUMES = 16, 120
Draw = Callable[[pd.DataFrame, np.random.Generator], np.ndarray]


@dataclass(frozen=True)
class Scenario:
    """`target` draws the target from the people's table; `mirrored` is what the brain follows."""

    target: Draw
    mirrored: str | None = None
    strength: float = 0.12
    people: int = 120
    settings: tuple[tuple[str, object], ...] = ()


def chances(logit: Callable[[pd.DataFrame], Any]) -> Draw:
    return lambda table, rng: 1 * (rng.random(len(table)) < 1 / (1 + np.exp(-logit(table))))


COIN = chances(lambda t: 0)
BY_AGE = chances(lambda t: 1.5 * t["age"])
NULLS = {
    "nothing": Scenario(COIN),
    "nothing, numeric target": Scenario(lambda t, rng: rng.normal(size=len(t))),
    "nothing, three uneven classes": Scenario(
        lambda t, rng: rng.choice(list("abc"), len(t), p=[0.6, 0.25, 0.15])
    ),
    "nothing, 24 people left out in turn": Scenario(COIN, people=24, settings=(("cv", "loo"),)),
    "nothing, logistic regression": Scenario(
        COIN, settings=(("model", "logistic"), ("permutations", None))
    ),
    "brain mirrors site": Scenario(chances(lambda t: 1.5 * t["scanner"]), "scanner"),
    "brain mirrors site, ComBat": Scenario(
        chances(lambda t: 1.5 * t["scanner"]), "scanner", settings=(("harmonise", "combat"),)
    ),
    "brain mirrors family": Scenario(
        lambda t, rng: rng.integers(2, size=len(t))[t["family"]],
        "kin",
        settings=(("family", "family"),),
    ),
    "brain mirrors age": Scenario(BY_AGE, "age"),
    "brain mirrors age, curved": Scenario(
        lambda t, rng: t["curve"] + rng.normal(0, 0.7, len(t)), "curve"
    ),
    "brain mirrors motion": Scenario(chances(lambda t: 1.5 * t["mean_fd"]), "mean_fd"),
}
PLANTED = {
    "planted: the model reaches AUC 0.70": Scenario(COIN, "target", strength=0.012, people=300),
    "planted: knowing the edges gives 0.70": Scenario(COIN, "target", strength=0.0075, people=300),
}


def simulate(scenario: Scenario, rng: np.random.Generator, people: int) -> mindprint.Cohort:
    site, age, family = (
        rng.integers(4, size=people),
        rng.normal(size=people),
        np.arange(people) // 2,
    )
    table = pd.DataFrame(
        {
            "site": site.astype(str),
            "scanner": (site - 1.5) / 1.1,
            "age": age,
            "curve": (age**2 - 1) / 1.4,
        }
    )
    table = table.assign(
        mean_fd=rng.exponential(size=people) - 1, family=family, kin=rng.normal(size=people)[family]
    )
    table["target"] = scenario.target(table, rng)
    driver = (
        np.zeros(people) if scenario.mirrored is None else table[scenario.mirrored].to_numpy(float)
    )
    driver = 2 * driver - 1 if scenario.mirrored == "target" else driver
    series = rng.normal(size=(people, VOLUMES, REGIONS)) + 0.5 * rng.normal(
        size=(people, VOLUMES, 1)
    )
    series[:, :, 1::2] += 1.6 * scenario.strength * driver[:, None, None] * series[:, :, ::2]
    if scenario.mirrored == "kin":
        series += series @ rng.normal(0, 0.15, (people, REGIONS, REGIONS))[family]
    return mindprint.Cohort.from_arrays(series, table)


def one_cohort(scenario: Scenario, seed: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    settings = {
        "site": "site",
        "covariates": "age,mean_fd",
        "permutations": 199,
        **dict(scenario.settings),
    }
    result = mindprint.predict(
        simulate(scenario, rng, scenario.people),
        target="target",
        explain="none",
        seed=seed,
        **settings,
    )
    score = result.scores.query("metric in ('auc', 'r')").iloc[0]
    truth = np.nan if scenario.mirrored else 0.5 if score["metric"] == "auc" else 0.0
    if scenario.mirrored == "target":
        truth = _true_auc(scenario, result.cohort, rng)
    answers = {
        question: result.answer(question) == "yes"
        for question in ("above_chance", "beyond_covariates")
    }
    covered = np.nan if np.isnan(truth) else score["ci_low"] <= truth <= score["ci_high"]
    return answers | {"interval_covers": float(covered), "score": score["value"]}


def _true_auc(scenario: Scenario, cohort: mindprint.Cohort, rng: np.random.Generator) -> float:
    """What models trained on four fifths of the cohort score in many new people."""
    (X, y), (new_X, new_y) = (
        (
            square_root(pearson(np.array([run.values for (run,) in c.parcellations[0].runs]))),
            c.column("target").to_numpy(),
        )
        for c in (cohort, simulate(scenario, rng, 3000))
    )
    models = [
        mindprint.RidgeClassifier().fit(
            X[np.arange(len(X)) % 5 != k], y[np.arange(len(X)) % 5 != k]
        )
        for k in range(5)
    ]
    return float(
        np.mean([roc_auc_score(new_y, model.predict_proba(new_X)[:, 1]) for model in models])
    )


ROWS = {name: partial(one_cohort, scenario) for name, scenario in (NULLS | PLANTED).items()}
