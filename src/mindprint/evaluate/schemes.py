"""Which people train and which are tested, as the user asked."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mindprint.cohort import Cohort
from mindprint.evaluate import splits
from mindprint.evaluate.splits import Scheme
from mindprint.samples.samples import SampleInfo

AUTO = "auto"
_SMALL_COHORT = 30
# About as many predictions as it takes for the choice of folds to stop swaying a score.
_STEADY_PREDICTIONS = 1500
_MOST_REPEATS = 10


@dataclass(frozen=True)
class Splitting:
    """`hold_out`, or else `train` with `test`, takes the place of `cv`."""

    cv: str
    hold_out: str | None = None
    train: str | None = None
    test: str | None = None

    def people(self, cohort: Cohort) -> Cohort:
        """Those who have a place in the scheme."""
        if self.hold_out is not None:
            cohort = cohort.complete([self.hold_out])
            return _within_folds(cohort, cohort.column(self.hold_out).to_numpy())
        if self.train is not None and self.test is not None:
            used = cohort.matching(self.train) | cohort.matching(self.test)
            cohort = cohort.keep(used, "matches neither --train nor --test", "not_in_split")
            is_tested = cohort.matching(self.test)
            tested = set(cohort.ids[is_tested])
            # Which training people look alike depends on the test scans, and would sway the tuning.
            groups = _within_folds(cohort, is_tested).lookalikes
            return replace(cohort, lookalikes=tuple(one for one in groups if one[0] in tested))
        return cohort

    def scheme(
        self,
        cohort: Cohort,
        people: SampleInfo,
        y: np.ndarray | None,
        seed: int,
        is_quick: bool = False,
    ) -> Scheme:
        """`y` is the target, for folds to balance. `is_quick` says that repeats cost little."""
        if len(cohort) < _SMALL_COHORT:
            reason = (
                f"so small a cohort ({len(cohort)} people) gives scores that vary widely by chance"
            )
            cohort.ledger.add("noted", reason, code="small_cohort", caution=True)
        sites = splits.joint_codes(people.site)
        if self.hold_out is not None:
            scheme = splits.hold_out(cohort.column(self.hold_out), people.groups, sites)
        elif self.train is not None and self.test is not None:
            train = cohort.matching(self.train)
            test = cohort.matching(self.test)
            scheme = splits.train_test(train, test, people.groups, sites)
        else:
            name = _default_cv(len(set(people.groups)), is_quick) if self.cv == AUTO else self.cv
            return splits.named_scheme(name, people.groups, sites, y, seed)
        for fold in scheme.folds:
            reason = f"not trained on in fold {fold.name}, which tests them or a relative"
            for person in np.delete(cohort.ids, np.concatenate([fold.train, fold.test])):
                cohort.ledger.add("left out", reason, code="kept_apart", participant_id=person)
        return scheme


def _default_cv(n_units: int, is_quick: bool) -> str:
    repeats = min(_STEADY_PREDICTIONS // n_units, _MOST_REPEATS) if is_quick else 1
    return f"kfold:5:{repeats}" if repeats > 1 else "kfold:5"


def _within_folds(cohort: Cohort, folds: np.ndarray) -> Cohort:
    """In folds that the user gave, only a sure match takes anyone out of a training set."""
    fold = pd.Series(folds, index=cohort.ids)
    is_settled = fold.groupby(cohort.units(sure=True)).transform("nunique") == 1
    fold_of = fold[is_settled].to_dict()
    parts: dict[tuple[int, object], list[str]] = {}
    for number, group in enumerate(cohort.lookalikes):
        for person in filter(fold_of.__contains__, group):
            parts.setdefault((number, fold_of[person]), []).append(person)
    return replace(cohort, lookalikes=tuple(map(tuple, parts.values())))


def note_lone_sites(cohort: Cohort, sites: np.ndarray) -> None:
    names, first, sizes = np.unique(sites, return_index=True, return_counts=True)
    for name, person in zip(names[sizes == 1], cohort.ids[first[sizes == 1]], strict=True):
        reason = f"site {name} has one person, who cannot be harmonised or shuffled within site"
        cohort.ledger.add("noted", reason, code="lone_site", caution=True, participant_id=person)
