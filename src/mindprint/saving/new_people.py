"""What a trained model, with any that it borrowed, makes of other people."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from mindprint.cohort import Cohort, Ledger
from mindprint.cohort.columns import find_column
from mindprint.cohort.roles import Roles
from mindprint.errors import InputError
from mindprint.explain.attribution import Explainer
from mindprint.explain.feature_index import FeatureIndex
from mindprint.explain.fingerprints import Explanation, gather
from mindprint.explain.sources import member_explainer, member_name
from mindprint.pipeline.stack import Stack
from mindprint.runtime.caching import cached_across_targets, caching_across_targets
from mindprint.samples.as_trained import aligned, filtered, with_tables_of
from mindprint.samples.measures import person_measures
from mindprint.samples.samples import SampleInfo, Samples
from mindprint.samples.sources import measure_sources, with_a_source
from mindprint.samples.visits import with_changed_targets
from mindprint.saving.signatures import IDS_REUSED
from mindprint.saving.trained import TrainedModel

# The column of a lender's table that marks its own training people.
TRAINED_ON = "(trained on)"
_LEAST_PROBABILITY = 1e-6


def as_trained(model: TrainedModel, cohort: Cohort) -> Cohort:
    """The people who have any of the model's sources, as it takes them, but for its band."""
    lent = {
        name: lent_table(name, models, cohort, cohort.ledger)
        for name, models in model.lenders.items()
    }
    own = with_tables_of(aligned(cohort, model.regions, model.sources), model.sources)
    if not model.sources:
        return own.keep(own.has_scans(), "has no scan", "no_scan")
    return with_a_source(replace(own, tables=own.tables | lent), model.sources)


def info_as_trained(model: TrainedModel, cohort: Cohort, people: SampleInfo) -> SampleInfo:
    """With what the pipeline harmonises or adjusts with, under its names in training."""
    table = pd.DataFrame(index=cohort.participants.index)
    for name in model.required:
        if name == model.site:
            table[name] = people.site if any(people.site) else cohort.labels(name)
            continue
        table[name] = cohort.variable(name)
        reason = f"no value for {name}; they count as average in it"
        for person in table.index[table[name].isna()]:
            cohort.ledger.add("filled in", reason, code="missing_covariate", participant_id=person)
    sites = table[model.site].to_numpy() if model.site in table else people.site
    return replace(people, site=sites, confounds=table)


def samples_for(model: TrainedModel, cohort: Cohort, people: SampleInfo) -> Samples:
    measures = person_measures(model.measures)
    return measure_sources(model.sources, cohort, people, measures, model.grid)


def was_trained_on(model: TrainedModel, cohort: Cohort, samples: Samples) -> np.ndarray:
    """Which samples are of people whom the model or its lenders are known to have learnt from."""
    found = np.zeros(len(samples), dtype=bool)
    if model.signatures is not None:
        found |= model.signatures.trained_on(cohort, samples)
    for name in model.lenders:
        found |= cohort.table(name)[TRAINED_ON].eq(1).to_numpy()
    return found


def training_people(model: TrainedModel, cohort: Cohort) -> set[str]:
    """The participants who `was_trained_on`, from a cohort that is not yet `as_trained`."""
    own = filtered(as_trained(model, cohort.with_own_ledger()), model.band)
    samples = samples_for(model, own, SampleInfo.of(own, Roles()))
    return set(own.names()["participant_id"][was_trained_on(model, own, samples)])


def explain_stack(model: TrainedModel, samples: Samples, seed: int) -> list[Explanation]:
    """For each source that any of these people has."""
    assert isinstance(model.pipeline, Stack)
    explanations = []
    for place, member, baseline in model.members():
        source = model.sources[place]
        index = FeatureIndex(member.layout, source.regions(model.regions))
        look = member_explainer(place, Explainer(index, (), len(samples), seed=seed), member)
        found = look.explain(model.pipeline, baseline, samples) or {}
        name = member_name(model.name, source, model.sources)
        explanations += [gather(name, method, [part], index) for method, part in found.items()]
    return explanations


def output_names(model: TrainedModel) -> list[str]:
    if model.classes is None:
        return [model.target]
    return [f"{model.target}: {name}" for name in model.classes]


def lent_table(
    name: str, models: Sequence[TrainedModel], cohort: Cohort, ledger: Ledger
) -> pd.DataFrame:
    """By id: the models' predicted numbers or classes' logits, and who trained any of them."""
    try:
        with caching_across_targets():
            tables, marks, ledgers = zip(*(_lent(model, cohort) for model in models), strict=True)
    except InputError as error:
        raise InputError(f"The {name} cannot take these data. {error}") from None
    reused = [entry for own in ledgers for entry in own.entries if entry.code == IDS_REUSED]
    ledger.entries += [entry._replace(reason=f"for {name}, {entry.reason}") for entry in reused[:1]]
    is_marked = pd.concat(marks, axis=1).eq(True).any(axis=1)
    return pd.concat(tables, axis=1).assign(**{TRAINED_ON: is_marked.astype(float)})


def _lent(model: TrainedModel, cohort: Cohort) -> tuple[pd.DataFrame, pd.Series, Ledger]:
    # Whom a lender cannot serve is recorded once, as lacking that source.
    def prepared() -> Cohort:
        return filtered(as_trained(model, cohort.with_own_ledger()), model.band)

    # The models of one lender differ at most in their sources.
    regions = tuple((name, own.labels) for name, own in model.regions.items())
    own = cached_across_targets("as lent", (cohort, regions, model.band, model.sources), prepared)
    if find_column(own.participants, model.target):
        # A model of change may adjust for its target's baseline.
        own = with_changed_targets(own, [model.target])
    site = model.site and find_column(own.participants, model.site)
    people = SampleInfo.of(own, Roles(None, site if model.site in model.required else None, ()))
    samples = samples_for(model, own, info_as_trained(model, own, people))
    outputs = model.pipeline.outputs(samples)
    if model.classes is not None:
        outputs = np.log(np.maximum(outputs, _LEAST_PROBABILITY))
        outputs -= outputs.mean(axis=1, keepdims=True)
    marks = pd.Series(was_trained_on(model, own, samples), own.ids)
    return pd.DataFrame(outputs, own.ids, output_names(model)), marks, own.ledger
