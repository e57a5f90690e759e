"""A main model fitted on everyone, with all that `apply` needs to use it on new people."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from mindprint.cohort import Regions
from mindprint.pipeline.pipeline import Pipeline
from mindprint.samples.run_grid import RunGrid
from mindprint.samples.window_plan import WindowSpec
from mindprint.saving.signatures import Signatures
from mindprint.saving.signatures_format_1 import FeatureSignatures


@dataclass(frozen=True, eq=False, repr=False)
class TrainedModel:
    name: str
    pipeline: Pipeline
    measures: tuple[Any, ...]
    """Each a `Measure` or, for a decoder, a `WindowMeasure`."""
    regions: dict[str, Regions]
    band: tuple[float, ...]
    target: str
    classes: tuple[str, ...] | None
    expected: np.ndarray
    """The training mean of the target, or each class's share."""
    baseline: np.ndarray
    """The training mean of the cleaned features, which explanations start from."""
    signatures: Signatures | FeatureSignatures | None
    """None for a model that was shared without the means of recognising its training people."""
    above_chance: str
    cuts: np.ndarray | None = None
    site: str | None = None
    required: tuple[str, ...] = ()
    """The participants' columns that the pipeline needs."""
    grid: RunGrid | None = None
    window: WindowSpec | None = None
    """Only a decoder has one."""
    events: dict[str, Sequence[object]] = field(default_factory=dict)
    """The columns of a decoder's events table, if everyone saw the same events."""
    for_new_events: Pipeline | None = None
    sessions: Literal["pool", "each", "change"] = "pool"

    def check_loaded(self) -> None:
        """The parts must fit together, which is shown by predicting the baseline."""
        for pipeline in filter(None, (self.pipeline, self.for_new_events)):
            if sum(block.width for block in pipeline.layout) != len(self.baseline):
                raise ValueError("the baseline does not have the pipeline's columns")
            for branch in pipeline.branches:
                block = branch.cleaned
                is_known = 0 <= branch.source < len(self.measures) * len(self.regions)
                if not is_known or len(self.regions[block.parcellation]) != block.size:
                    raise ValueError("a branch does not match the measures and regions")
                if any(step.n_features_in_ != block.width for step in branch.cleaning):
                    raise ValueError("a cleaning step does not have its branch's columns")
            if pipeline.logits(self.baseline[None]).shape != (1, len(self.expected)):
                raise ValueError("the model does not have the target's outputs")

    def __repr__(self) -> str:
        return f"<{self.name} model of {self.target}, on {', '.join(self.regions)}>"
