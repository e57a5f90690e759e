"""Everything that learns from more than one person, fitted as one thing on a training set."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mindprint.features.covariates import design_matrix
from mindprint.features.layout import Block, Layout, column_slices
from mindprint.models.outputs import call_with, model_logits, model_outputs
from mindprint.samples.samples import SampleInfo, Samples


@dataclass(frozen=True, eq=False)
class Branch:
    """One feature of one parcellation, on its way from block `source` of the samples to a model.

    `reference` (ISFC) and the column-wise `cleaning` steps give the features that explanations
    name, laid out as `named`. `kept` then picks the dominant regions' columns, and `steps` lead
    to `output`. A reference that `is_fixed` was fitted on people outside the analysis.
    """

    source: int
    named: Block
    output: Block
    steps: tuple[Any, ...] = ()
    cleaning: tuple[Any, ...] = ()
    reference: Any = None
    is_fixed: bool = False
    kept: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Pipeline:
    """Branches side by side, then a model. `fit_all` returns fitted copies.

    `nuisance` names the side table whose design the model must know about. `choose_regions`
    picks the regions to keep from the training samples and their targets.
    """

    branches: tuple[Branch, ...]
    model: Any
    nuisance: str | None = None
    choose_regions: Callable[[Samples, np.ndarray], np.ndarray] | None = None

    @property
    def layout(self) -> Layout:
        """What the columns of `named` are."""
        return tuple(branch.named for branch in self.branches)

    def passes_through(self, samples: Samples) -> bool:
        """Whether the model takes `samples.X` as it is, the same for every fold."""
        plain = not any(b.steps or b.cleaning or b.reference for b in self.branches)
        sources = [branch.source for branch in self.branches]
        return plain and self.choose_regions is None and sources == list(range(len(samples.layout)))

    def named(self, samples: Samples) -> np.ndarray:
        slices, parts = column_slices(samples.layout), []
        for branch in self.branches:
            part = samples.X[:, slices[branch.source]]
            for step in filter(None, (branch.reference, *branch.cleaning)):
                part = call_with(step.transform, vars(samples.info), part)
            parts.append(part)
        return samples.X if self.passes_through(samples) else side_by_side(parts)

    def features(self, named: np.ndarray) -> np.ndarray:
        """What the model sees."""
        if not any(branch.steps or branch.kept is not None for branch in self.branches):
            return named
        parts = []
        for branch, columns in zip(self.branches, column_slices(self.layout), strict=True):
            part = named[:, columns] if branch.kept is None else named[:, columns][:, branch.kept]
            for step in branch.steps:
                part = step.transform(part)
            parts.append(part)
        return side_by_side(parts)

    def logits(self, named: np.ndarray) -> np.ndarray:
        return model_logits(self.model, self.features(named))

    def outputs(self, samples: Samples) -> np.ndarray:
        """(sample, class) probabilities, or (sample, 1) predicted numbers."""
        return model_outputs(self.model, self.features(self.named(samples)))

    def nuisance_design(self, side: SampleInfo) -> np.ndarray | None:
        if self.nuisance is None:
            return None
        return design_matrix(pd.DataFrame(vars(side)[self.nuisance]).rename(columns=str))


def side_by_side(parts: Any) -> np.ndarray:
    arrays = list(parts)
    return np.asarray(arrays[0] if len(arrays) == 1 else np.hstack(arrays))
