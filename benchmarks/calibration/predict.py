"""The verdicts of `predict` and `apply`. No site, family or covariate is ever named."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import mindprint
from benchmarks.calibration import said_yes
from benchmarks.harness import DATA
from mindprint.features.connectivity import pearson, square_root

REGIONS = 16
VOLUMES = 120
# These change how long a row takes, and how fine its p-values are, but not what is tested.
QUICK = {"explain": "none", "permutations": 199}
Draw = Callable[[pd.DataFrame, np.random.Generator], np.ndarray]


@dataclass(frozen=True)
class Scenario:
    """`target` draws the target from the people's table; `mirrored` is what the brain follows."""

    target: Draw
    mirrored: str | None = None
    strength: float = 0.12
    people: int = 120
    sites: int = 4
    has_families: bool = False
    share_without_age: float = 0.0
    share_without_a_region: float = 0.0
    settings: dict[str, Any] = field(default_factory=dict)


def chances(logit: Callable[[pd.DataFrame], Any]) -> Draw:
    return lambda table, rng: 1 * (rng.random(len(table)) < 1 / (1 + np.exp(-logit(table))))


def amounts(mean: Callable[[pd.DataFrame], Any]) -> Draw:
    return lambda table, rng: mean(table) + rng.normal(0, 0.7, len(table))


def by_family(table: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
    return rng.integers(2, size=len(table))[table["family"]]


COIN = chances(lambda t: 0)
BY_AGE = chances(lambda t: 1.5 * t["age"])
BY_SITE = chances(lambda t: 1.5 * t["offset"])
OWN_TEST = {"permutations": None}
NULLS = {
    "nothing": Scenario(COIN),
    "nothing, numeric target": Scenario(amounts(lambda t: 0)),
    "nothing, three uneven classes": Scenario(
        lambda t, rng: rng.choice(list("abc"), len(t), p=[0.6, 0.25, 0.15])
    ),
    "nothing, 24 people left out in turn": Scenario(COIN, people=24, settings={"cv": "loo"}),
    "nothing, logistic regression": Scenario(COIN, settings=OWN_TEST | {"model": "logistic"}),
    "brain mirrors site": Scenario(BY_SITE, "offset"),
    "brain mirrors site, numeric target": Scenario(amounts(lambda t: t["offset"]), "offset"),
    "brain mirrors site, held out": Scenario(BY_SITE, "offset", settings={"hold_out": "SITE_ID"}),
    "brain mirrors site, ComBat": Scenario(BY_SITE, "offset", settings={"harmonise": "combat"}),
    "brain mirrors site, a network": Scenario(
        BY_SITE, "offset", people=80, settings=OWN_TEST | {"model": "mlp", "cv": "kfold:3"}
    ),
    "brain mirrors site, the graph network": Scenario(
        BY_SITE, "offset", people=80, settings=OWN_TEST | {"model": "stgcnn", "cv": "kfold:3"}
    ),
    "brain mirrors family": Scenario(by_family, "kin", sites=8, has_families=True),
    "brain mirrors age": Scenario(BY_AGE, "age"),
    "brain mirrors age, curved": Scenario(amounts(lambda t: t["curve"]), "curve"),
    "brain mirrors age, which a third lack": Scenario(BY_AGE, "age", share_without_age=1 / 3),
    "brain mirrors motion": Scenario(chances(lambda t: 1.5 * t["mean_fd"]), "mean_fd"),
    "trees after adjusting filled regions": Scenario(
        BY_AGE,
        share_without_a_region=0.25,
        settings=OWN_TEST | {"model": "xgboost:rounds=40", "adjust": True, "cv": "kfold:3"},
    ),
}
PLANTED = {
    "planted: the model reaches AUC 0.70": Scenario(COIN, "target", 0.012, people=300),
    "planted: knowing the edges gives 0.70": Scenario(COIN, "target", 0.0075, people=300),
    "planted: families at eight sites": Scenario(
        by_family, "target", 0.03, sites=8, has_families=True
    ),
}


def simulate(scenario: Scenario, rng: np.random.Generator, people: int) -> mindprint.Cohort:
    family = np.arange(people)
    if scenario.has_families:
        family = np.repeat(family, rng.choice([1, 2, 3, 4], people))[:people]
    site = rng.integers(scenario.sites, size=people)[family]
    age = rng.normal(size=people)
    table = pd.DataFrame(
        {
            "SITE_ID": site,
            "offset": (site % 4 - 1.5) / 1.1,
            "age": age,
            "curve": (age**2 - 1) / 1.4,
            "mean_fd": rng.exponential(size=people) - 1,
            "family": family,
            "kin": rng.normal(size=people)[family],
        }
    )
    table["target"] = scenario.target(table, rng)
    driver = table[scenario.mirrored].to_numpy(float) if scenario.mirrored else np.zeros(people)
    if scenario.mirrored == "target":
        driver = 2 * driver - 1
    series = rng.normal(size=(people, VOLUMES, REGIONS))
    series += 0.5 * rng.normal(size=(people, VOLUMES, 1))
    series[:, :, 1::2] += 1.6 * scenario.strength * driver[:, None, None] * series[:, :, ::2]
    if scenario.mirrored == "kin":
        series += series @ rng.normal(0, 0.15, (people, REGIONS, REGIONS))[family]
    series[rng.random(people) < scenario.share_without_a_region, :, 0] = 0
    table["age"] = table["age"].mask(rng.random(people) < scenario.share_without_age)
    return mindprint.Cohort.from_arrays(series, table.drop(columns=["offset", "curve", "kin"]))


def answers(result: Any) -> dict[str, float]:
    return said_yes(result) | {"effect": result.verdicts["effect"][0]}


def one_cohort(scenario: Scenario, seed: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    cohort = simulate(scenario, rng, scenario.people)
    result = mindprint.predict(cohort, target="target", seed=seed, **QUICK | scenario.settings)
    if scenario.mirrored in ("age", "curve", "mean_fd"):
        return answers(result)
    truth = _true_auc(scenario, result.cohort, rng) - 0.5 if scenario.mirrored == "target" else 0
    verdict = result.verdicts.iloc[0]
    return answers(result) | {"interval_covers": verdict["ci_low"] <= truth <= verdict["ci_high"]}


def _true_auc(scenario: Scenario, cohort: mindprint.Cohort, rng: np.random.Generator) -> float:
    """What models trained on four fifths of the cohort score in many new people."""

    def arrays(people: mindprint.Cohort) -> tuple[np.ndarray, np.ndarray]:
        series = np.array([run.values for (run,) in people.parcellations[0].runs])
        return square_root(pearson(series)), people.column("target").to_numpy()

    X, y = arrays(cohort)
    new_X, new_y = arrays(simulate(scenario, rng, 1000))
    trains = [np.arange(len(X)) % 5 != k for k in range(5)]
    models = [mindprint.RidgeClassifier().fit(X[train], y[train]) for train in trains]
    return float(np.mean([roc_auc_score(new_y, m.predict_proba(new_X)[:, 1]) for m in models]))


@cache
def _model_of(column: str) -> Any:
    """A model that has learnt to read a column from the brain."""
    scenario = Scenario(chances(lambda t: 4 * t[column]), column)
    cohort = simulate(scenario, np.random.default_rng(10**6), 200)
    return mindprint.predict(cohort, target="target", site="none", **QUICK).model


def one_validation(column: str, target: Draw, seed: int) -> dict[str, float]:
    cohort = simulate(Scenario(target, column), np.random.default_rng(seed), 80)
    return answers(mindprint.apply(_model_of(column), cohort, seed=seed, **QUICK))


@cache
def _abide() -> mindprint.Cohort:
    """The controls of six sites, on a tenth of the regions."""
    cohort = mindprint.load(DATA / "abide" / "cc200", DATA / "abide" / "participants.tsv")
    sites = ["NYU", "UM_1", "USM", "UCLA_1", "PITT", "YALE"]
    cohort = cohort.where(f"diagnosis == 'control' and site in {sites}")
    table = cohort.participants[["site", "age", "sex", "mean_fd"]]
    fewer = cohort.parcellations[0].take_regions(np.arange(0, 200, 10))
    return replace(cohort, participants=table, parcellations=(fewer,))


def one_real_cohort(follows: str | None, seed: int) -> dict[str, float]:
    """Real series, and made-up labels that follow a column of the table."""
    rng = np.random.default_rng(seed)
    cohort = _abide().keep(rng.random(len(_abide())) < 0.5, "not drawn", "not_drawn")
    table = cohort.participants
    driver = pd.Series(0.0, table.index)
    if follows == "site":
        sites, names = pd.factorize(table["site"])
        driver += rng.permutation(np.linspace(-1, 1, len(names)))[sites]
    elif follows is not None:
        driver += 3.5 * (table[follows].rank(pct=True) - 0.5)
    labels = np.where(chances(lambda t: 1.5 * driver)(table, rng), "patient", "control")
    cohort = replace(cohort, participants=table.assign(dx=labels))
    return answers(mindprint.predict(cohort, target="dx", seed=seed, **QUICK))


ROWS = {name: partial(one_cohort, scenario) for name, scenario in (NULLS | PLANTED).items()}
ROWS |= {
    "apply, a rare class drawn by chance": partial(one_validation, "age", chances(lambda t: -2)),
    "apply, the model reads the site": partial(one_validation, "offset", BY_SITE),
    "apply, the model reads age": partial(one_validation, "age", BY_AGE),
}
if DATA.is_dir():
    ROWS |= {
        f"ABIDE series, labels follow {column or 'nothing'}": partial(one_real_cohort, column)
        for column in (None, "site", "age", "mean_fd")
    }
