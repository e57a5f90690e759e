"""Noticing autoencoders whose latent spaces carry nothing."""

from collections.abc import Iterable

import pandas as pd

from mindprint.cohort import Ledger
from mindprint.evaluate.splits import Fold
from mindprint.models.protocols import HasLatents
from mindprint.pipeline.fitting import FittedPipeline
from mindprint.samples.samples import Samples

# The dimensions in use in each of an autoencoder's spaces.
ActiveLatents = dict[str, int]


def active_latents(fitted: FittedPipeline, samples: Samples, fold: Fold) -> list[ActiveLatents]:
    parts = (*fitted.pipeline.steps, fitted.pipeline.model)
    return [part.active_latents_ for part in parts if isinstance(part, HasLatents)]


def note_collapse(ledger: Ledger, fits: Iterable[ActiveLatents]) -> None:
    for space, counts in pd.DataFrame(list(fits)).items():
        if (counts == 0).any():
            reason = (
                f"the {space} space collapsed in {(counts == 0).sum()} of {counts.count()} fits, "
                "where none of its latents varies more than noise would"
            )
            ledger.add("noted", reason, code="latents_collapsed", caution=True)
