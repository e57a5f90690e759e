"""Ledger rows for what fitting does to sites, to missing features and to latent spaces."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from mindprint.analyses.settings import ConfoundSettings
from mindprint.cohort import Cohort
from mindprint.evaluate.splits import Fold
from mindprint.features.combat import MIN_SITE_SIZE
from mindprint.pipeline.pipeline import Fitted
from mindprint.samples.samples import Samples


def note_sites(
    cohort: Cohort, settings: ConfoundSettings, sites: np.ndarray, folds: Sequence[Fold]
) -> None:
    if settings.site is None:
        return
    sizes = pd.Series(sites).value_counts()
    for name in sizes.index[sizes == 1]:
        reason = f"site {name} has one person, who cannot be harmonised or shuffled within site"
        cohort.ledger.add("noted", reason, participant_id=cohort.ids[sites == name][0])
    if settings.harmonise == "combat":
        for fold in folds:
            known = pd.Series(sites[fold.train]).value_counts()
            note_unharmonised(
                cohort, set(sites[fold.test]) - set(known.index[known >= MIN_SITE_SIZE])
            )


def note_unharmonised(cohort: Cohort, sites: set[str]) -> None:
    for name in sorted(sites):
        cohort.ledger.add(
            "noted", f"site {name} was not seen in training, so ComBat left it unadjusted"
        )


def note_gaps(cohort: Cohort, samples: Samples) -> None:
    for person in pd.unique(samples.side["person"][np.isnan(samples.X.sum(axis=1))]):
        cohort.ledger.add(
            "filled in", "missing features take the training mean", participant_id=person
        )


def note_collapse(cohort: Cohort, active_latents: Sequence[dict[str, int]]) -> None:
    """`active_latents` has, for each fitted autoencoder, the dimensions in use in each space."""
    for space, counts in pd.DataFrame(list(active_latents)).items():
        if (counts == 0).any():
            reason = (
                f"the {space} space collapsed in {(counts == 0).sum()} of {counts.count()} fits, "
                "and carries nothing there"
            )
            cohort.ledger.add("noted", reason)


def active_latents(fitted: Fitted, samples: Samples, fold: Fold) -> list[dict[str, int]]:
    """An inspector for `note_collapse`."""
    steps = [step for branch in fitted.pipeline.branches for step in branch.steps]
    return [
        part.active_latents_
        for part in (*steps, fitted.pipeline.model)
        if hasattr(part, "active_latents_")
    ]
