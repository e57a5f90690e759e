"""A saved model on new people."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mindprint.analyses.labelled_windows import load_events, window_names
from mindprint.analyses.notes import note_gaps, note_unharmonised
from mindprint.analyses.preparation import (
    choose_people,
    describe_people,
    filtered,
    first_column,
    labels,
    numbers,
    require_clock,
    require_cohort,
)
from mindprint.analyses.result import Result
from mindprint.analyses.settings import ApplySettings
from mindprint.cohort import Cohort, Events
from mindprint.errors import InputError, choose, listing
from mindprint.evaluate import scoring
from mindprint.evaluate.association import held_out_verdict
from mindprint.evaluate.engine import HeldOut
from mindprint.evaluate.tables import Scored, chance_beside, output_columns, score_table
from mindprint.evaluate.target import cut_at
from mindprint.evaluate.verdicts import Verdict, verdict_table
from mindprint.evaluate.window_tests import event_resamples, new_events_verdict
from mindprint.explain.attribution import Explainer
from mindprint.explain.explaining import explanation_tables
from mindprint.explain.feature_index import FeatureIndex
from mindprint.explain.fingerprints import Explanation, gather
from mindprint.features.combat import ComBat
from mindprint.read.alignment import align_regions
from mindprint.samples.people import measure_people
from mindprint.samples.samples import Samples, take_side
from mindprint.samples.windows import measure_windows, plan_windows
from mindprint.saving.trained import TrainedModel

SCHEME = "external"


@dataclass(frozen=True, eq=False, repr=False)
class Application(Result):
    """The result of `apply`. With true values at hand, it has `scores` and `verdicts` too."""

    applied: TrainedModel
    scored: list[Scored]
    explanations: list[Explanation]


def apply(model: TrainedModel, cohort: Cohort, events: Any = None, **settings: Any) -> Application:
    """Predict each person from their own scans. The settings are `ApplySettings`.

    A decoder needs `events` unless these people saw the events that it was trained on.
    """
    chosen = ApplySettings(**settings)
    if not isinstance(model, TrainedModel):
        raise InputError(
            "apply takes a trained model: result.model, or mindprint.load_model(folder)."
        )
    require_cohort(cohort)
    cohort = choose_people(
        replace(cohort, ledger=cohort.ledger.copy(), sources=dict(cohort.sources)), chosen
    )
    cohort = filtered(_aligned(cohort, model), model.band)
    site = chosen.site or (
        model.site
        if model.site in model.required
        else first_column(cohort, [str(model.site).casefold()])
    )
    covariates = [name for name in model.required if name != model.site]
    cohort = cohort.complete([*covariates, *[site or ""] * (model.site in model.required)])
    people = describe_people(cohort, chosen.family, site, covariates)
    # The pipeline knows these columns as they were spelt in training.
    people["confounds"] = (
        people["confounds"].iloc[:, : len(model.required)].set_axis(model.required, axis=1)
    )
    event = None
    if model.clock is None:
        if events is not None:
            raise InputError("This model predicts people, not events. Leave --events out.")
        pipeline, who = model.pipeline, pd.DataFrame({"participant_id": cohort.ids})
        samples = Samples(*measure_people(cohort, model.measures, model.timeline), people)
        truth = _true_values(cohort, model, chosen.target)
    else:
        require_clock(cohort, "Decoding")
        planned, is_known = _events(model, cohort, events, chosen)
        pipeline = model.pipeline if is_known else model.for_new_events or model.pipeline
        plan = plan_windows(cohort, planned, model.clock)
        side = take_side(people, plan["person"].to_numpy())
        samples = Samples(*measure_windows(cohort, plan, model.clock, model.measures), side)
        who, truth = window_names(cohort, plan), _class_numbers(plan["state"], model, cohort)
        event = None if is_known else pd.factorize(plan["event"])[0]
    note_gaps(cohort, samples)
    for step in pipeline.branches[0].cleaning:
        if isinstance(step, ComBat):
            note_unharmonised(cohort, set(people["site"]) - set(step.sites_))
    outputs = pipeline.outputs(samples)
    tables = {"predictions": who.assign(**output_columns(outputs, model.classes))}
    scored: list[Scored] = []
    if truth is not None:
        names = np.array([*(model.classes or ()), None], dtype=object)
        codes = np.nan_to_num(truth, nan=-1).astype(int)
        tables["predictions"]["truth"] = truth if model.classes is None else names[codes]
        rows = _scorable(model, cohort, samples, truth)
        if len(np.unique(truth[rows])) > 1:
            known = (truth if model.classes is None else codes)[rows]
            expected = np.tile(model.expected, (len(rows), 1))
            held = HeldOut(rows, np.full(len(rows), SCHEME), known, outputs[rows], expected)
            scored, verdict = _validate(model.name, held, samples, event, site, chosen.seed)
            tables |= {"verdicts": verdict_table([verdict]), "scores": score_table(scored)}
    explanations = []
    if chosen.explain == "auto":
        feature_index = FeatureIndex(pipeline.layout, model.regions)
        found = Explainer(feature_index, (), len(samples), seed=chosen.seed).explain(
            pipeline, model.baseline, samples
        )
        explanations = [
            gather(model.name, method, [part], feature_index) for method, part in found.items()
        ]
        tables["fingerprints"] = explanation_tables(explanations, who)["fingerprints"]
    if chosen.person is not None:
        choose("participant", chosen.person, cohort.ids)
    return Application("apply", chosen, cohort, tables, model, scored, explanations)


def _aligned(cohort: Cohort, model: TrainedModel) -> Cohort:
    """Parcellations pair up by name, then by their number of regions, then in order."""
    if len(cohort.parcellations) != len(model.regions):
        raise InputError(
            f"The model was trained on {len(model.regions)} parcellations "
            f"({listing(model.regions)}), and {len(cohort.parcellations)} were given. Give one "
            "DATA for each."
        )
    free, aligned = list(cohort.parcellations), []
    for name, wanted in model.regions.items():
        ranks = [
            (p.name != name, p.name in model.regions, p.regions.labels != wanted.labels)
            for p in free
        ]
        aligned.append(replace(align_regions(free.pop(ranks.index(min(ranks))), wanted), name=name))
    return replace(cohort, parcellations=tuple(aligned))


def _events(
    model: TrainedModel, cohort: Cohort, events: Any, settings: ApplySettings
) -> tuple[Events, bool]:
    """The events to decode, and whether they are the ones trained on."""
    if events is None:
        if not model.events:
            raise InputError("This decoder was trained on each person's own events. Pass --events.")
        return Events(pd.DataFrame(model.events)), True
    given = load_events(events, cohort, settings.state_column)
    cohort.ledger.entries.extend(given.ledger.entries)
    known = set(zip(model.events.get("event", ()), model.events.get("onset", ()), strict=True))
    states = [name.casefold() for name in model.classes or ()]
    relevant = given.table[given.table["state"].str.casefold().isin(states)]
    is_known = len(relevant) > 0 and known >= set(
        zip(relevant["event"], relevant["onset"], strict=True)
    )
    if not is_known:
        cohort.ledger.add(
            "noted", "these are not the events trained on, so they are decoded as new ones"
        )
    return given, is_known


def _true_values(cohort: Cohort, model: TrainedModel, column: str | None) -> np.ndarray | None:
    """Numbers or class numbers, with NaN where unknown."""
    if column is None and model.target.casefold() not in map(
        str.casefold, map(str, cohort.participants)
    ):
        return None
    column = column or model.target
    if model.classes is not None and model.cuts is None:
        return _class_numbers(labels(cohort, column), model, cohort)
    values = numbers(cohort, column)
    return (
        values
        if model.cuts is None
        else np.where(np.isnan(values), np.nan, cut_at(values, model.cuts))
    )


def _class_numbers(values: pd.Series, model: TrainedModel, cohort: Cohort) -> np.ndarray:
    positions = {name.casefold(): float(k) for k, name in enumerate(model.classes or ())}
    for name in sorted(set(values.dropna())):
        if name.casefold() not in positions:
            reason = f"'{name}' is not scored: the model knows only {listing(model.classes or ())}"
            cohort.ledger.add("left out", reason)
    return np.array([positions.get(str(value).casefold(), np.nan) for value in values])


def _scorable(
    model: TrainedModel, cohort: Cohort, samples: Samples, truth: np.ndarray
) -> np.ndarray:
    """The rows with a true value, of people who were not trained on."""
    person, units = samples.side["person"], samples.side["groups"]
    trained_on = np.isin(units, units[model.signatures.trained_on(samples.X, person)])
    unknown = np.isnan(truth) & ~trained_on
    for reason, mask in (
        ("was in the training set", trained_on),
        ("has no known true value", unknown),
    ):
        for name in pd.unique(person[mask]):
            cohort.ledger.add(
                "left out", f"predicted but not scored: {reason}", participant_id=name
            )
    return np.flatnonzero(~trained_on & ~unknown)


def _validate(
    name: str,
    held: HeldOut,
    samples: Samples,
    new_event: np.ndarray | None,
    site: str | None,
    seed: int,
) -> tuple[list[Scored], Verdict]:
    """Where the samples are windows of new events, those events are the sample."""
    units = samples.side["groups"]
    if new_event is None:
        resamples = scoring.resample(units[held.rows], False, seed)
        verdict = held_out_verdict(held, samples.side["site"], site, units, resamples)
    else:
        resamples = replace(
            event_resamples(units[held.rows], new_event[held.rows], held.truth, seed), crossed=False
        )
        verdict = new_events_verdict(held, None, new_event, resamples)._replace(
            question="above_chance"
        )
    main = Scored(name, "main", SCHEME, held, resamples)
    return [main, chance_beside(main)], verdict
