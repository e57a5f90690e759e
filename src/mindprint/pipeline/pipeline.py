"""Everything that learns from more than one person, fitted as one thing on a training set."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from mindprint.features.covariates import design_matrix
from mindprint.features.layout import Block, Layout, column_slices
from mindprint.models.outputs import model_logits, model_outputs
from mindprint.models.protocols import TransformsWithInfo
from mindprint.models.training_set import FitsNulls, HoldsOut
from mindprint.samples.samples import SampleInfo, Samples


@dataclass(frozen=True, eq=False)
class Branch:
    """One feature of one parcellation, on its way from block `source` of the samples to a model.

    `reference` (ISFC) and the column-wise `cleaning` steps give the features that explanations
    are about, laid out as `cleaned`. `kept` then picks the dominant regions' columns, and `steps`
    lead to `output`. A reference that `is_fixed` was fitted on people outside the analysis.
    """

    source: int
    cleaned: Block
    output: Block
    steps: tuple[Any, ...] = ()
    cleaning: tuple[Any, ...] = ()
    reference: Any = None
    is_fixed: bool = False
    kept: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Pipeline:
    """Branches side by side, then a model. `fit_all` returns fitted copies.

    `nuisance` names what the features were cleaned of, or the model must otherwise allow for.
    `choose_regions` picks the regions to keep from the training samples and their targets.
    """

    branches: tuple[Branch, ...]
    model: Any
    nuisance: Literal["confounds", "site"] | None = None
    choose_regions: Callable[[Samples, np.ndarray], np.ndarray] | None = None

    @property
    def layout(self) -> Layout:
        """What the columns of `cleaned` are."""
        return tuple(branch.cleaned for branch in self.branches)

    @property
    def steps(self) -> list[Any]:
        """Every branch's steps between the cleaned features and the model."""
        return [step for part in self.parts for branch in part.branches for step in branch.steps]

    @property
    def parts(self) -> list["Pipeline"]:
        """Itself, or a stack's members."""
        return [self]

    @property
    def learns_before_the_model(self) -> bool:
        """Whether any step ahead of the model looks at the target."""
        steps = (step for branch in self.branches for step in (*branch.cleaning, *branch.steps))
        supervised = any(step.__sklearn_tags__().target_tags.required for step in steps)
        return supervised or self.choose_regions is not None

    @property
    def holds_out(self) -> bool:
        """Whether one fit also predicts each training sample as if it had been left out."""
        return isinstance(self.model, HoldsOut) and not self.learns_before_the_model

    @property
    def refits_shuffles_cheaply(self) -> bool:
        return isinstance(self.model, FitsNulls) and not self.learns_before_the_model

    def copied_columns(self, samples: Samples) -> int:
        """How many features each fold needs its own copy of."""
        return 0 if self.passes_through(samples) else sum(block.width for block in self.layout)

    @property
    def model_takes_cleaned(self) -> bool:
        return not self.steps and all(branch.kept is None for branch in self.branches)

    def passes_through(self, samples: Samples) -> bool:
        """Whether the model takes `samples.X` as it is, the same for every fold."""
        if self.choose_regions or not self.model_takes_cleaned:
            return False
        if any(branch.cleaning or branch.reference for branch in self.branches):
            return False
        return [branch.source for branch in self.branches] == list(range(len(samples.layout)))

    def cleaned(self, samples: Samples) -> np.ndarray:
        """(sample, column): the features while each is still about one edge or region."""
        if self.passes_through(samples):
            return samples.X
        columns = column_slices(samples.layout)
        parts = []
        for branch in self.branches:
            part = samples.X[:, columns[branch.source]]
            for step in filter(None, (branch.reference, *branch.cleaning)):
                part = _transform(step, part, samples.info)
            parts.append(part)
        return side_by_side(parts)

    def features(self, cleaned: np.ndarray) -> np.ndarray:
        """What the model sees."""
        if self.model_takes_cleaned:
            return cleaned
        parts = []
        for branch, part in zip(self.branches, self.kept_columns(cleaned), strict=True):
            for step in branch.steps:
                part = step.transform(part)
            parts.append(part)
        return side_by_side(parts)

    def kept_columns(self, cleaned: Any) -> list[Any]:
        """From an array or a tensor, what goes into each branch's steps."""
        parts = [cleaned[:, columns] for columns in column_slices(self.layout)]
        return [
            part if branch.kept is None else part[:, branch.kept]
            for branch, part in zip(self.branches, parts, strict=True)
        ]

    def logits(self, cleaned: np.ndarray) -> np.ndarray:
        return model_logits(self.model, self.features(cleaned))

    def outputs(self, samples: Samples) -> np.ndarray:
        """(sample, class) probabilities, or (sample, 1) predicted numbers."""
        return model_outputs(self.model, self.features(self.cleaned(samples)))

    def nuisance_design(self, info: SampleInfo) -> np.ndarray | None:
        if self.nuisance is None:
            return None
        table = info.confounds if self.nuisance == "confounds" else pd.DataFrame(info.site)
        return design_matrix(table.rename(columns=str))


def side_by_side(parts: Sequence[np.ndarray]) -> np.ndarray:
    return np.asarray(parts[0] if len(parts) == 1 else np.hstack(parts))


def _transform(step: Any, X: np.ndarray, info: SampleInfo) -> np.ndarray:
    wanted = step.transform_info if isinstance(step, TransformsWithInfo) else ()
    return np.asarray(step.transform(X, **{name: vars(info)[name] for name in wanted}))
