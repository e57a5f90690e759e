"""A pipeline for each source, and the weights that join their predictions."""

from dataclasses import dataclass

import numpy as np

from mindprint.models.combiner import Combiner
from mindprint.models.link import as_outputs
from mindprint.pipeline.pipeline import Pipeline
from mindprint.samples.samples import Samples
from mindprint.samples.sources import SourceSamples


@dataclass(frozen=True, eq=False)
class Stack(Pipeline):
    """It takes `SourceSamples`, and has no branches of its own.

    Once fitted, its `model` is the `Combiner`, and a member is None if too few training people
    had its source.
    """

    members: tuple[Pipeline | None, ...] = ()

    @property
    def parts(self) -> list[Pipeline]:
        return [member for member in self.members if member is not None]

    @property
    def refits_shuffles_cheaply(self) -> bool:
        return all(member.holds_out for member in self.parts)

    def copied_columns(self, samples: Samples) -> int:
        pairs = zip(self.members, as_sources(samples).parts, strict=True)
        return sum(member.copied_columns(part) for member, part in pairs if member is not None)

    def source_logits(self, samples: Samples) -> np.ndarray:
        """(sample, source, output), with NaN where a sample lacks a source."""
        samples = as_sources(samples)
        combiner: Combiner = self.model
        logits = np.full((len(samples), *combiner.centres.shape[1:]), np.nan)
        for source, member in enumerate(self.members):
            has, rows = samples.within(source, np.arange(len(samples)))
            if member is not None and len(rows):
                logits[has, source] = member.logits(
                    member.cleaned(samples.parts[source].take(rows))
                )
        return logits

    def combined(self, source_logits: np.ndarray) -> np.ndarray:
        """The outputs that these logits of the sources give."""
        combiner: Combiner = self.model
        return np.asarray(as_outputs(combiner.logits(source_logits[None]), combiner.link)[0])

    def outputs(self, samples: Samples) -> np.ndarray:
        return self.combined(self.source_logits(samples))


def as_sources(samples: Samples) -> SourceSamples:
    assert isinstance(samples, SourceSamples)
    return samples
