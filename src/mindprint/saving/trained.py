"""A main model fitted on everyone, with all that `apply` needs to use it on new people."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mindprint.cohort import Regions
from mindprint.pipeline.pipeline import Pipeline
from mindprint.samples.run_grid import RunGrid
from mindprint.samples.window_plan import WindowSpec
from mindprint.saving.signatures import Signatures


@dataclass(frozen=True, eq=False, repr=False)
class TrainedModel:
    """`baseline` is the training mean of the named features, and `expected` that of the target.

    `required` are the participants' columns that the pipeline needs. A decoder also has its
    `window`, the shared `events` it knows (columns of the events table), and a pipeline
    `for_new_events`.
    """

    name: str
    pipeline: Pipeline
    measures: tuple[Any, ...]
    regions: dict[str, Regions]
    band: tuple[float, ...]
    target: str
    classes: tuple[str, ...] | None
    expected: np.ndarray
    baseline: np.ndarray
    signatures: Signatures
    above_chance: str
    cuts: np.ndarray | None = None
    site: str | None = None
    required: tuple[str, ...] = ()
    grid: RunGrid | None = None
    window: WindowSpec | None = None
    events: dict[str, list[object]] = field(default_factory=dict)
    for_new_events: Pipeline | None = None

    def __repr__(self) -> str:
        return f"<{self.name} model of {self.target}, on {', '.join(self.regions)}>"
