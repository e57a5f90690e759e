"""A main model fitted on everyone, with all that `apply` needs to use it on new people."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from mindprint.cohort import Regions
from mindprint.errors import choose, listing
from mindprint.pipeline.pipeline import Pipeline
from mindprint.pipeline.stack import Stack
from mindprint.samples.measures import Measure
from mindprint.samples.run_grid import RunGrid
from mindprint.samples.sources import Source
from mindprint.samples.window_measures import WindowMeasure
from mindprint.samples.window_plan import WindowSpec
from mindprint.saving.signatures import Signatures
from mindprint.saving.signatures_format_1 import FeatureSignatures
from mindprint.saving.source_signatures import SourceSignatures, pooled_ids, with_ids

AnySignatures = Signatures | FeatureSignatures | SourceSignatures
# The models that were borrowed, by the name of their source. One of many targets is several.
Lenders = dict[str, tuple["TrainedModel", ...]]


@dataclass(frozen=True, eq=False, repr=False)
class TrainedModel:
    name: str
    pipeline: Pipeline
    measures: tuple[Measure | WindowMeasure, ...]
    regions: dict[str, Regions]
    band: tuple[float, ...]
    target: str
    classes: tuple[str, ...] | None
    expected: np.ndarray
    """The training mean of the target, or each class's share."""
    baseline: np.ndarray
    """The training mean of the cleaned features, which explanations start from."""
    signatures: AnySignatures | None
    """None for a model that was shared without the means of recognising its training people."""
    above_chance: str
    cuts: np.ndarray | None = None
    site: str | None = None
    required: tuple[str, ...] = ()
    """The participants' columns that the pipeline needs."""
    grid: RunGrid | None = None
    window: WindowSpec | None = None
    """Only a decoder has one."""
    states: tuple[str, ...] = ()
    """The states of the events that a decoder was trained on."""
    events: dict[str, Sequence[object]] = field(default_factory=dict)
    """The columns of a decoder's events table, if everyone saw the same events."""
    for_new_events: Pipeline | None = None
    sessions: Literal["pool", "each", "change"] = "pool"
    sources: tuple[Source, ...] = ()
    """Only a `Stack` has them. Its `baseline` is its members' side by side."""
    lenders: Lenders = field(default_factory=dict)
    typical: np.ndarray | None = None
    """How held-out scores followed the truth in training. Decoders and format 1 have none."""

    @property
    def knows_its_people(self) -> bool:
        return all(one is not None for one in self.all_signatures())

    def all_signatures(self) -> Iterator[AnySignatures | None]:
        """Its own, and then its lenders'."""
        yield self.signatures
        for models in self.lenders.values():
            for model in models:
                yield from model.all_signatures()

    def with_signatures(self, signatures: Iterator[AnySignatures | None]) -> "TrainedModel":
        """The reverse of `all_signatures`."""
        own = next(signatures, None)
        lenders = {
            name: tuple(model.with_signatures(signatures) for model in models)
            for name, models in self.lenders.items()
        }
        return replace(self, signatures=own, lenders=lenders)

    def members(self) -> list[tuple[int, Pipeline, np.ndarray]]:
        """Of a stack: each fitted member, after its source's position and before its baseline."""
        assert isinstance(self.pipeline, Stack)
        members = []
        start = 0
        for place, member in enumerate(self.pipeline.members):
            if member is not None:
                stop = start + sum(block.width for block in member.layout)
                members.append((place, member, self.baseline[start:stop]))
                start = stop
        return members

    def check_loaded(self) -> None:
        """The parts must fit together, which is shown by predicting the baseline."""
        if not isinstance(self.pipeline, Stack):
            for pipeline in filter(None, (self.pipeline, self.for_new_events)):
                self._check(pipeline, self.baseline, self.regions)
            return
        shape = (1, len(self.sources), len(self.expected))
        if len(self.pipeline.members) != shape[1] or self.pipeline.model.centres.shape != shape:
            raise ValueError("the stack does not have a member for each source")
        for place, member, baseline in self.members():
            self._check(member, baseline, self.sources[place].regions(self.regions))

    def _check(self, pipeline: Pipeline, baseline: np.ndarray, regions: dict[str, Regions]) -> None:
        if sum(block.width for block in pipeline.layout) != len(baseline):
            raise ValueError("the baseline does not have the pipeline's columns")
        for branch in pipeline.branches:
            block = branch.cleaned
            is_known = 0 <= branch.source < len(self.measures) * len(regions)
            if not is_known or len(regions[block.parcellation]) != block.size:
                raise ValueError("a branch does not match the measures and regions")
            if any(step.n_features_in_ != block.width for step in branch.cleaning):
                raise ValueError("a cleaning step does not have its branch's columns")
        if pipeline.logits(baseline[None]).shape != (1, len(self.expected)):
            raise ValueError("the model does not have the target's outputs")

    def __repr__(self) -> str:
        inputs = [source.name for source in self.sources] or self.regions
        return f"<{self.name} model of {self.target}, on {', '.join(inputs)}>"


@dataclass(frozen=True, eq=False, repr=False)
class ModelSet:
    """The models of many targets, from one analysis. `models["age"]` is that of one."""

    models: tuple[TrainedModel, ...]

    @property
    def targets(self) -> list[str]:
        return [model.target for model in self.models]

    def with_pooled_ids(self) -> "ModelSet":
        """Each with the ids of all: those who alone have a symptom score are the patients."""
        signed = {
            model.target: model.signatures
            for model in self.models
            if isinstance(model.signatures, Signatures | SourceSignatures)
        }
        ids = pooled_ids(signed.values())
        pooled = {target: with_ids(own, ids) for target, own in signed.items()}
        return ModelSet(tuple(replace(one, signatures=pooled.get(one.target)) for one in self))

    def __getitem__(self, target: str) -> TrainedModel:
        return self.models[self.targets.index(choose("model of", target, self.targets))]

    def __iter__(self) -> Iterator[TrainedModel]:
        return iter(self.models)

    def __repr__(self) -> str:
        return f"<{self.models[0].name} models of {listing(self.targets)}>"


def models_in(model: TrainedModel | ModelSet | None) -> tuple[TrainedModel, ...]:
    if model is None:
        return ()
    return model.models if isinstance(model, ModelSet) else (model,)
