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


def with_tables(cohort, **tables):
    return replace(cohort, tables=tables)


def measures(cohort, seed=0, effect=1.0):
    """Twelve columns in unlike units, of which the first two are higher in patients."""
    values = np.random.default_rng([9, seed]).normal(size=(len(cohort), 12))
    values[:, :2] += effect * (cohort.column("group") == "patient").to_numpy()[:, None]
    return pd.DataFrame(values * np.geomspace(0.01, 1000, 12), cohort.ids).add_prefix("m")


def with_two_tasks(cohort, lacking=((), ())):
    """Each scan's two halves, as the tasks rest and film, which the people in `lacking` lack."""
    (whole,) = cohort.parcellations
    halves = [
        replace(
            whole,
            name=task,
            task=task,
            runs=tuple(
                () if row in gone else (replace(run, values=np.array_split(run.values, 2)[half]),)
                for row, (run,) in enumerate(whole.runs)
            ),
        )
        for half, (task, gone) in enumerate(zip(("rest", "film"), lacking, strict=True))
    ]
    return replace(cohort, parcellations=tuple(halves))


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
