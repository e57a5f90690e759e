"""A stack's attributions: each member's own, times the weight that the stack gives it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mindprint.evaluate.splits import Fold
from mindprint.explain.attribution import Attributions, Explainer, training_baseline
from mindprint.explain.fingerprints import Explanation
from mindprint.models.protocols import HasGradients
from mindprint.models.training_set import HoldsOut
from mindprint.pipeline.fitting import FittedPipeline
from mindprint.pipeline.pipeline import Pipeline
from mindprint.pipeline.stack import Stack, as_sources
from mindprint.samples.samples import Samples
from mindprint.samples.sources import Source


@dataclass(frozen=True, eq=False)
class MemberExplainer:
    """As an `Explainer`, for one source. The rows that it gives are the stack's."""

    source: int
    explainer: Explainer

    def __call__(
        self, fitted: FittedPipeline, samples: Samples, fold: Fold
    ) -> dict[str, Attributions] | None:
        assert isinstance(fitted.pipeline, Stack)
        baseline = member_baseline(fitted, samples, fold.train, self.source)
        found = self.explain(fitted.pipeline, baseline, samples.take(fold.test))
        if found is None:
            return None
        return {method: replace(part, rows=fold.test[part.rows]) for method, part in found.items()}

    def explain(
        self, stack: Stack, baseline: np.ndarray, test: Samples
    ) -> dict[str, Attributions] | None:
        """None, where the member was not fitted or none of these people has its source."""
        test = as_sources(test)
        member = stack.members[self.source]
        has, rows = test.within(self.source, np.arange(len(test)))
        if member is None or not len(rows):
            return None
        present = (test.X >= 0) & [one is not None for one in stack.members]
        weights = stack.model.terms(present[has])[0][0, :, self.source]
        found = self.explainer.explain(member, baseline, test.parts[self.source].take(rows))
        return {
            method: replace(
                _weighted(part, weights[part.rows]), rows=np.flatnonzero(has)[part.rows]
            )
            for method, part in found.items()
        }


def member_explainer(source: int, explainer: Explainer, member: Pipeline) -> MemberExplainer:
    # One method must serve the folds that take the radial kernel and those that do not.
    if isinstance(member.model, HasGradients) and isinstance(member.model, HoldsOut):
        explainer = replace(explainer, methods=explainer.methods or ("ig",))
    return MemberExplainer(source, explainer)


def member_name(model: str, source: Source, sources: Sequence[Source]) -> str:
    """Several tasks have the same regions, so their attributions are told apart by name."""
    is_one_of_tasks = source.kind == "scans" and sum(one.kind == "scans" for one in sources) > 1
    return f"{model} ({source.name})" if is_one_of_tasks else model


def split_explanations(
    explanations: Sequence[Explanation], parcellations: Collection[str]
) -> tuple[list[Explanation], list[Explanation]]:
    """Those that are about regions, and those about a table's columns."""
    of_scans = [one for one in explanations if _source_of(one) in parcellations]
    return of_scans, [one for one in explanations if one not in of_scans]


def column_tables(
    explanations: Sequence[Explanation], names: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    """The columns' ranking, and each person's attributions by the first model and method."""
    if not explanations:
        return {}
    ranking = pd.concat(
        one.region_table.assign(model=one.model, method=one.method, source=_source_of(one))
        for one in explanations
    ).rename(columns={"name": "column"})
    kept = ["model", "method", "source", "column", "importance", "stability", "p_value"]
    by_person: dict[str, pd.DataFrame] = {}
    for one in explanations:
        values = pd.DataFrame(one.regions, one.rows, one.region_table["name"])
        source = _source_of(one)
        by_person.setdefault(source, values.groupby(level=0).mean().add_prefix(f"{source}: "))
    people = names.reset_index(drop=True).join(pd.concat(by_person.values(), axis=1), how="inner")
    return {
        "column_importance": ranking[kept].reset_index(drop=True),
        "column_fingerprints": people.reset_index(drop=True),
    }


def _source_of(explanation: Explanation) -> str:
    return str(explanation.region_table["parcellation"].iloc[0])


def member_baseline(
    fitted: FittedPipeline, samples: Samples, train: np.ndarray, source: int
) -> np.ndarray:
    """The training mean of a member's cleaned features; empty if it was not fitted."""
    samples = as_sources(samples)
    member = fitted.members[source]
    if member is None:
        return np.empty(0, dtype=np.float32)
    return training_baseline(member, samples.parts[source], samples.within(source, train)[1])


def _weighted(found: Attributions, weights: np.ndarray) -> Attributions:
    column = weights[:, None].astype(np.float32)
    of_items = column if found.has_items is None else column[found.has_items]
    gaps = {name: one * weights for name, one in found.checks.items() if name == "gap"}
    return replace(
        found,
        regions=found.regions * column,
        items=None if found.items is None else found.items * of_items,
        errors=None if found.errors is None else found.errors * column,
        checks=found.checks | gaps,
    )
