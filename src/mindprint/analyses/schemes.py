"""Which people train and which are tested."""

import numpy as np

from mindprint.analyses.settings import ModelSettings
from mindprint.cohort import Cohort
from mindprint.evaluate import splits
from mindprint.evaluate.splits import Scheme
from mindprint.samples.samples import Side

_SMALL_COHORT = 30


def people_in_scheme(cohort: Cohort, settings: ModelSettings) -> Cohort:
    if settings.hold_out is not None:
        return cohort.complete([settings.hold_out])
    if settings.train is not None and settings.test is not None:
        used = cohort.matching(settings.train) | cohort.matching(settings.test)
        return cohort.keep(used, "matches neither --train nor --test")
    return cohort


def find_scheme(
    cohort: Cohort, settings: ModelSettings, people: Side, labels: np.ndarray | None, seed: int
) -> Scheme:
    """`labels` are classes for the folds to balance."""
    if len(cohort) < _SMALL_COHORT:
        cohort.ledger.add(
            "noted",
            f"so small a cohort ({len(cohort)} people) gives scores that vary widely by chance",
        )
    units, sites = people["groups"], splits.joint_codes(people["site"])
    if settings.hold_out is not None:
        scheme = splits.hold_out(cohort.column(settings.hold_out), units, sites)
    elif settings.train is not None and settings.test is not None:
        scheme = splits.train_test(
            cohort.matching(settings.train), cohort.matching(settings.test), units, sites
        )
    else:
        return splits.named_scheme(settings.cv, units, sites, labels, seed)
    for fold in scheme.folds:
        for person in np.delete(cohort.ids, np.concatenate([fold.train, fold.test])):
            reason = (
                f"not trained on in fold {fold.name}, which tests a relative or a duplicate scan"
            )
            cohort.ledger.add("left out", reason, participant_id=person)
    return scheme
