"""Small cohorts and helpers that many tests share."""

from dataclasses import replace

import numpy as np
import pandas as pd

import mindprint
from mindprint.cohort import Run
from mindprint.datasets.simulate import PLANTED_EDGES
from mindprint.features.layout import to_matrices

QUICK = {"permutations": 0, "explain": "none"}


def small(n_people=80, **options):
    return mindprint.simulate_cohort(n_people, 12, **options)


def with_columns(cohort, **columns):
    return replace(cohort, participants=cohort.participants.assign(**columns))


def with_runs(people):
    """A cohort from each person's series, by the name of the run."""
    cohort = mindprint.Cohort.from_arrays(next(iter(own.values())) for own in people)
    runs = tuple(tuple(Run(values, name) for name, values in own.items()) for own in people)
    return replace(cohort, parcellations=(replace(cohort.parcellations[0], runs=runs),))


def from_edges(z, **columns):
    table = pd.DataFrame(columns, index=range(len(z)))
    return mindprint.Cohort.from_arrays(to_matrices(np.tanh(z), fill=1), table, matrices=True)


def score(result, metric="accuracy", **wanted):
    rows = result.scores[result.scores["metric"] == metric]
    for name, value in wanted.items():
        rows = rows[rows[name] == value]
    return rows["value"].iloc[0]


def main_predictions(result):
    rows = result.predictions
    return rows[rows["model"] == rows["model"].iloc[0]].set_index("participant_id")


def planted(cohort):
    names = cohort.parcellations[0].regions.names
    return {(names[first], names[second]) for first, second in PLANTED_EDGES}


def edges_of(table):
    return set(zip(table["region_a"], table["region_b"], strict=True))
