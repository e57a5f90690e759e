"""False discoveries among many targets, and `apply`'s tests between groups."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd

import mindprint
from mindprint.features.layout import to_matrices

_EDGES = 45
_TARGETS = 10


def cohort_of(table: pd.DataFrame, edges: np.ndarray) -> mindprint.Cohort:
    return mindprint.Cohort.from_arrays(to_matrices(np.tanh(edges), fill=1), table, matrices=True)


def study(real: int, seed: int, people: int = 80) -> dict[str, float]:
    """Correlated targets that differ by site, as the brain does; a third are classes or gappy."""
    rng = np.random.default_rng(seed)
    site = np.arange(people) % 2
    edges = rng.normal(0, 0.1, (people, _EDGES)) + 0.1 * site[:, None] * rng.normal(size=_EDGES)
    values = rng.normal(size=(people, _TARGETS)) + site[:, None]
    values[:, real:] += rng.normal(0, 0.7, (people, 1))
    edges[:, : 4 * real] += 0.06 * values[:, :real].repeat(4, axis=1)
    table = pd.DataFrame(values).add_prefix("t")
    for name in table.columns[1::3]:
        table[name] = np.where(table[name] > 0.5, "high", "low")
    for name in table.columns[2::3]:
        table[name] = table[name].mask(rng.random(people) < 0.2)
    cohort = cohort_of(table.assign(site=site), edges)
    quick = {"cv": "kfold:3", "permutations": 39, "explain": "none"}
    found = mindprint.predict(cohort, target="t*", seed=seed, **quick).targets
    null = found[real:]
    passed = found[["answer", "added_answer"]] == "yes"
    false_share = passed[real:].sum() / passed.sum().clip(lower=1)
    return {
        "false discovery rate": false_share["answer"],
        "beyond covariates": false_share["added_answer"],
        "null p <= 0.05": (null["p_value"] <= 0.05).mean(),
        "null score less chance": (null["value"] - null["chance"]).mean(),
        "power": passed["answer"][:real].mean(),
    }


def ageing(seed: int, people: int, older_by: float = 0.0) -> mindprint.Cohort:
    """Patients are few, older and more varied. Their brains are `older_by` years beyond that."""
    rng = np.random.default_rng(seed)
    is_patient = np.arange(people) % 5 == 0
    age = rng.uniform(20, 60, people) + 15 * is_patient
    brain = age + older_by * is_patient + rng.normal(0, 3 + 5 * is_patient)
    edges = rng.normal(0, 0.1, (people, _EDGES))
    edges[:, :10] += 0.004 * (brain[:, None] - 45)
    table = pd.DataFrame({"age": age, "group": np.where(is_patient, "patient", "control")})
    return cohort_of(table.set_axis([f"{seed}-{k}" for k in range(people)]), edges)


@cache
def _age_model() -> object:
    model = mindprint.predict(
        ageing(10**6, 300), target="age", permutations=0, explain="none"
    ).model
    return replace(model, signatures=None)


def gap(older_by: float, seed: int) -> dict[str, float]:
    new = ageing(seed, 120, older_by)
    result = mindprint.apply(_age_model(), new, by="group", permutations=0, explain="none")
    return {"groups_differ": result.answer("groups_differ") == "yes"}


ROWS = {
    "ten targets, none real": partial(study, 0),
    "ten targets, three real": partial(study, 3),
    "gap, where patients are only older": partial(gap, 0),
    "gap, where their brains are 10 years older": partial(gap, 10),
}
