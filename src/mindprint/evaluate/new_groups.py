"""How a saved model's outputs differ between groups of new people."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from mindprint.cohort import Cohort
from mindprint.cohort.column_names import patient_likeness
from mindprint.errors import InputError
from mindprint.evaluate.differences import (
    Difference,
    along,
    between,
    difference_table,
    difference_verdict,
)
from mindprint.evaluate.targets import MAX_CLASSES, class_meanings, is_quantity
from mindprint.evaluate.verdicts import Verdict
from mindprint.samples.samples import SampleInfo

_MOST_IN_PAIRS = 5
_OTHERS = "all others"


def outcomes_of(
    predictions: pd.DataFrame, classes: Sequence[str] | None, is_tested: np.ndarray
) -> pd.DataFrame:
    """The columns of predictions.tsv by which groups are compared."""
    if classes is None:
        names = [
            next(name for name in ("gap", "uncorrected_gap", "prediction") if name in predictions)
        ]
    else:
        names = ["score"] if len(classes) == 2 else [f"p_{name}" for name in classes]
    return predictions[names].where(pd.Series(is_tested, predictions.index), axis=0)


@dataclass(frozen=True, eq=False)
class NewGroups:
    """`outcomes` has a row per sample: its gap or its scores, and NaN if it is not to be tested.

    `truth` is the true value or label, which comparisons `by` another column allow for.
    """

    cohort: Cohort
    people: SampleInfo
    outcomes: pd.DataFrame
    truth: pd.Series | None

    def tested(
        self, by: Sequence[str], classes: Sequence[str]
    ) -> tuple[dict[str, pd.DataFrame], list[Verdict]]:
        """The groups of the columns `by`, and any true labels that are not among `classes`."""
        groupings = {name: self._grouping(name) for name in by}
        found = {"groups_differ": [one for own in groupings.values() for one in self._by(own)]}
        labelled = [own for own in groupings.values() if own.dtype == object]
        if classes and self.truth is not None and self.truth.dtype == object:
            found["unseen_differ"] = self._unseen(self.truth, classes)
            is_new = all(own.name != self.truth.name for own in labelled)
            if is_new and not self.truth.dropna().isin(classes).all():
                labelled.append(self.truth)
        tables = {question: difference_table(own) for question, own in found.items() if own}
        verdicts = [difference_verdict(question, table) for question, table in tables.items()]
        stacked = {
            "score_differences": [table.assign(question=name) for name, table in tables.items()],
            "score_means": [
                self._means(own, str(name)) for own in labelled for name in self.outcomes
            ],
        }
        whole = {name: pd.concat(own, ignore_index=True) for name, own in stacked.items() if own}
        return {name: table for name, table in whole.items() if len(table)}, verdicts

    def _grouping(self, name: str) -> pd.Series:
        column = self.cohort.variable(name)
        is_few = column.nunique() <= _MOST_IN_PAIRS
        if not is_few and is_quantity(self.cohort, name):
            return column.astype(float)
        if column.nunique() > MAX_CLASSES:
            raise InputError(
                f"--by {name} makes {column.nunique()} groups; the limit is {MAX_CLASSES}."
            )
        return self.cohort.labels(name)

    def _by(self, column: pd.Series) -> list[Difference]:
        given = self.people.confounds.drop(columns=column.name, errors="ignore")
        if self.truth is not None and self.truth.name != column.name:
            truth = self.truth.fillna("") if self.truth.dtype == object else self.truth
            given = given.assign(**{str(truth.name): truth})
        units = self.people.groups
        outcomes = [outcome for _, outcome in self.outcomes.items()]
        if column.dtype != object:
            return [along(outcome, column, given, units) for outcome in outcomes]
        groups = sorted(set(column.dropna()))
        if len(groups) > _MOST_IN_PAIRS:
            rest = {
                name: column.mask(column.notna() & (column != name), _OTHERS) for name in groups
            }
            sides = [(labels, (name, _OTHERS)) for name, labels in rest.items()]
        else:
            meanings = class_meanings(str(column.name), groups, self.cohort.levels)
            groups.sort(key=lambda name: patient_likeness(meanings.get(name) or name))
            sides = [(column, (later, earlier)) for earlier, later in combinations(groups, 2)]
        return [between(one, *side, given, units) for one in outcomes for side in sides]

    def _unseen(self, labels: pd.Series, classes: Sequence[str]) -> list[Difference]:
        present = set(labels.dropna())
        return [
            between(outcome, labels, (unseen, known), self.people.confounds, self.people.groups)
            for _, outcome in self.outcomes.items()
            for unseen in sorted(present - set(classes))[:MAX_CLASSES]
            for known in classes
            if known in present
        ]

    def _means(self, labels: pd.Series, outcome: str) -> pd.DataFrame:
        """Each group's plain mean over its independent units, with a 95% interval."""
        by_unit = self.outcomes[outcome].groupby([labels.to_numpy(), self.people.groups]).mean()
        groups = by_unit.dropna().groupby(level=0).agg(["size", "mean", "sem"])
        reach = groups["sem"] * stdtrit(np.maximum(groups["size"] - 1, 1), 0.975)
        return pd.DataFrame(
            {
                "outcome": outcome,
                "by": labels.name,
                "group": groups.index,
                "n": groups["size"],
                "value": groups["mean"],
                "ci_low": groups["mean"] - reach,
                "ci_high": groups["mean"] + reach,
            }
        )
