"""Held-out predictions, pooled over folds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mindprint.evaluate.splits import Fold, joint_codes
from mindprint.evaluate.targets import TargetKind


@dataclass(frozen=True, eq=False)
class HeldOut:
    """One entry per prediction; `rows` index the samples.

    `outputs` are class probabilities, or one column of predicted numbers. The `null_` arrays have
    a leading permutation axis, and `by_fold` has the outputs before repeats were averaged.
    Verdicts compare only predictions of the same `site`, if there is one, and with `within_fold`
    of the same fold. Numbers that were decoded are compared within each `person`.
    """

    kind: TargetKind
    rows: np.ndarray
    fold: np.ndarray
    truth: np.ndarray
    outputs: np.ndarray
    null_truth: np.ndarray | None = None
    null_outputs: np.ndarray | None = None
    by_fold: Sequence[np.ndarray] = ()
    site: np.ndarray | None = None
    within_fold: bool = False
    person: np.ndarray | None = None

    @classmethod
    def pooled(cls, parts: Sequence["HeldOut"], folds: Sequence[Fold]) -> "HeldOut":
        """From each fold's. A sample is listed under its fold of the first repeat."""
        first = [part for part, fold in zip(parts, folds, strict=True) if fold.repeat == 0]
        outputs = [part.outputs for part in parts]
        held = cls(
            parts[0].kind,
            np.concatenate([part.rows for part in first]),
            np.concatenate([part.fold for part in first]),
            np.concatenate([part.truth for part in first]),
            mean_over_repeats(outputs, folds),
            by_fold=outputs,
        )
        truths = [part.null_truth for part in first if part.null_truth is not None]
        nulls = [part.null_outputs for part in parts if part.null_outputs is not None]
        if not nulls:
            return held
        return replace(
            held, null_truth=np.hstack(truths), null_outputs=mean_over_repeats(nulls, folds)
        )

    @property
    def is_classes(self) -> bool:
        return self.kind == "classes"

    @property
    def truth_columns(self) -> np.ndarray:
        """The outputs of a flawless model."""
        return np.eye(self.outputs.shape[1])[self.truth] if self.is_classes else self.truth[:, None]

    @property
    def within(self) -> dict[str, np.ndarray]:
        """The columns of predictions.tsv that make the strata."""
        if self.person is not None:
            return {"person": self.person}
        columns = {} if self.site is None else {"site": self.site}
        return columns | {"fold": self.fold} if self.within_fold else columns

    @cached_property
    def strata(self) -> np.ndarray:
        return joint_codes(np.zeros(len(self.rows)), *self.within.values())

    def like(self, other: "HeldOut") -> "HeldOut":
        """Scored within the same strata as other predictions of the same samples."""
        return replace(self, site=other.site, within_fold=other.within_fold, person=other.person)

    def take(self, kept: np.ndarray) -> "HeldOut":
        return HeldOut(
            self.kind,
            self.rows[kept],
            self.fold[kept],
            self.truth[kept],
            self.outputs[kept],
            site=None if self.site is None else self.site[kept],
            within_fold=self.within_fold,
            person=None if self.person is None else self.person[kept],
        )

    def with_outputs(self, outputs: np.ndarray) -> "HeldOut":
        return HeldOut(self.kind, self.rows, self.fold, self.truth, outputs).like(self)


def mean_over_repeats(outputs: Sequence[np.ndarray], folds: Sequence[Fold]) -> np.ndarray:
    """Each fold's (..., test sample, output), pooled in the order of the first repeat."""
    pairs = list(zip(outputs, folds, strict=True))
    total = np.concatenate([part for part, fold in pairs if fold.repeat == 0], axis=-2)
    if folds[-1].repeat == 0:
        return total
    rows = np.concatenate([fold.test for fold in folds if fold.repeat == 0])
    place = np.empty(rows.max() + 1, dtype=int)
    place[rows] = np.arange(len(rows))
    counts = np.ones((len(rows), 1))
    for part, fold in pairs:
        if fold.repeat:
            total[..., place[fold.test], :] += part
            counts[place[fold.test]] += 1
    return np.asarray(total / counts)
