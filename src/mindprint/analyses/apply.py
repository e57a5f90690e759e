"""A saved model on new people."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mindprint.analyses.inputs import EventsSource, load_events, prepare_as_trained
from mindprint.analyses.keywords import takes_keywords
from mindprint.analyses.results import Application
from mindprint.analyses.settings import ApplySettings
from mindprint.catalogue.cleaning import note_unharmonised
from mindprint.cohort import Cohort, Events
from mindprint.cohort.columns import find_column
from mindprint.cohort.roles import NONE, Roles
from mindprint.cohort.timing import require_clock
from mindprint.errors import InputError, choose, listing
from mindprint.evaluate import scoring
from mindprint.evaluate.audit import audit
from mindprint.evaluate.event_design import Untestable, event_design, untested
from mindprint.evaluate.held_out import HeldOut
from mindprint.evaluate.tables import Scored, chance_beside, output_columns, score_table
from mindprint.evaluate.targets import cut_at
from mindprint.evaluate.validation import SCHEME, validate
from mindprint.evaluate.verdicts import Verdict, verdict_table
from mindprint.evaluate.window_tests import event_resamples, new_events_verdict, recognition_verdict
from mindprint.explain.attribution import Explainer
from mindprint.explain.feature_index import FeatureIndex
from mindprint.explain.fingerprints import Explanation, gather
from mindprint.explain.source_scores import share_table, source_shares
from mindprint.explain.sources import column_tables, split_explanations
from mindprint.explain.tables import explanation_tables
from mindprint.features.combat import ComBat
from mindprint.pipeline.pipeline import Pipeline
from mindprint.pipeline.stack import Stack
from mindprint.samples.finding_roles import find_roles
from mindprint.samples.samples import SampleInfo, Samples
from mindprint.samples.visits import with_changed_targets
from mindprint.samples.window_measures import WhitenedSeries
from mindprint.samples.windows import Windows
from mindprint.saving.new_people import explain_stack, info_as_trained, samples_for, was_trained_on
from mindprint.saving.trained import TrainedModel


@dataclass(frozen=True, eq=False)
class _Task:
    """What to predict. `truth` is numbers or class numbers, with NaN where unknown."""

    pipeline: Pipeline
    samples: Samples
    names: pd.DataFrame
    truth: np.ndarray | None
    target: str | None = None
    new_events: Windows | None = None


@takes_keywords(ApplySettings)
def apply(
    model: TrainedModel,
    cohort: Cohort,
    events: EventsSource | None = None,
    *,
    settings: ApplySettings,
) -> Application:
    """Predict each person from their own scans and, given true values, validate the model.

    Parameters
    ----------
    model
        A result's `model`, or one from `load_model`.
    cohort
        The new people, on the parcellations that the model was trained on.
    events
        For a decoder, unless these people saw the events that it was trained on.

    Returns
    -------
    A result with `predictions` and, where true values are at hand, `scores` and `verdicts`.

    Examples
    --------
    >>> import mindprint
    >>> trained = mindprint.predict(mindprint.simulate_cohort(120, 12), target="group")
    >>> new_people = mindprint.simulate_cohort(80, 12, seed=1)
    >>> mindprint.apply(trained.model, new_people).answer("above_chance")
    'yes'
    """
    if not isinstance(model, TrainedModel):
        raise InputError(
            "apply takes a trained model: result.model, or mindprint.load_model(folder)."
        )
    if model.window is None and events is not None:
        raise InputError("This model predicts people, not events. Leave --events out.")
    cohort = prepare_as_trained(cohort, settings, model)
    target = settings.target or find_column(cohort.participants, model.target)
    if model.window is not None:
        target = None
    targets = [target] if target else []
    cohort = with_changed_targets(cohort, targets)
    cohort, roles = find_roles(cohort, _asked_roles(model, cohort, settings), targets)
    if settings.person is not None:
        choose("participant", settings.person, cohort.names()["participant_id"].unique())
    people = SampleInfo.of(cohort, roles)
    as_trained = info_as_trained(model, cohort, people)
    if model.window is None:
        task = _of_people(model, cohort, as_trained, target)
    else:
        given = None if events is None else load_events(events, cohort, settings.state_column)
        task = _of_windows(model, cohort, as_trained, given)
    return _run(model, cohort, roles, task, people, settings)


def _asked_roles(model: TrainedModel, cohort: Cohort, settings: ApplySettings) -> Roles:
    site = settings.site
    if site is None and model.site is not None:
        column = find_column(cohort.participants, model.site)
        if column is not None and cohort.column(column).notna().all():
            site = column
    covariates = settings.covariates if model.window is None else (NONE,)
    return Roles(settings.family, site, covariates)


def _of_people(
    model: TrainedModel, cohort: Cohort, people: SampleInfo, target: str | None
) -> _Task:
    samples = samples_for(model, cohort, people)
    names = cohort.names()
    column = None if target is None else str(cohort.column(target).name)
    return _Task(model.pipeline, samples, names, _true_values(cohort, model, column), column)


def _of_windows(
    model: TrainedModel, cohort: Cohort, people: SampleInfo, events: Events | None
) -> _Task:
    assert model.window is not None
    require_clock(cohort, "Decoding")
    if events is None and not model.events:
        raise InputError("This decoder was trained on each person's own events. Pass --events.")
    are_known = events is None or _are_known(events, model)
    events = events or Events(pd.DataFrame(model.events))
    windows = Windows.of(cohort, events, model.window, people)
    truth = _class_numbers(windows.plan["state"], model, cohort)
    task = _Task(model.pipeline, windows.samples(model.measures), windows.names(), truth)
    if are_known:
        return task
    reason = "these are not the events trained on, so they are decoded as new ones"
    cohort.ledger.add("noted", reason, code="other_events", caution=True)
    return replace(task, pipeline=model.for_new_events or model.pipeline, new_events=windows)


def _are_known(events: Events, model: TrainedModel) -> bool:
    known = set(zip(model.events.get("event", ()), model.events.get("onset", ()), strict=True))
    states = [name.casefold() for name in model.classes or ()]
    given = events.table[events.table["state"].str.casefold().isin(states)]
    return len(given) > 0 and known >= set(zip(given["event"], given["onset"], strict=True))


def _run(
    model: TrainedModel,
    cohort: Cohort,
    roles: Roles,
    task: _Task,
    people: SampleInfo,
    settings: ApplySettings,
) -> Application:
    samples = task.samples
    samples.note_gaps(cohort.ledger)
    for step in (step for part in task.pipeline.parts for step in part.branches[0].cleaning):
        if isinstance(step, ComBat):
            note_unharmonised(cohort.ledger, set(samples.info.site) - set(step.sites_))
    outputs = task.pipeline.outputs(samples)
    predictions = task.names.assign(**output_columns(outputs, model.classes))
    tables = {"predictions": predictions}
    scored: list[Scored] = []
    if task.truth is not None:
        truth = task.truth
        if model.classes is not None:
            truth = np.nan_to_num(truth, nan=-1).astype(int)
        names = np.array([*(model.classes or ()), None], dtype=object)
        predictions["truth"] = truth if model.classes is None else names[truth]
        rows = _scorable(model, cohort, samples, task.truth)
        if len(np.unique(truth[rows])) > 1:
            held = HeldOut(
                kind="number" if model.classes is None else "classes",
                rows=rows,
                fold=np.full(len(rows), SCHEME),
                truth=truth[rows],
                outputs=outputs[rows],
            )
            if model.window is None:
                scored, verdicts = validate(
                    model.name, held, people, settings.permutations, settings.seed
                )
                skipped = (task.target, roles.site, roles.family, roles.person)
                tables["confounds"] = audit(cohort, scored[0].held, people.groups, False, skipped)
            else:
                scored, verdicts = _validate_decoder(model.name, held, task, settings.seed)
            tables |= {"verdicts": verdict_table(verdicts), "scores": score_table(scored)}
            if scored[0].held.site is not None:
                predictions["site"] = people.site
    explanations = _explain(model, task, settings.seed) if settings.explain == "auto" else []
    explanations, of_tables = split_explanations(explanations, model.regions)
    if explanations:
        tables["fingerprints"] = explanation_tables(explanations, task.names)["fingerprints"]
    tables |= column_tables(of_tables, task.names)
    if isinstance(task.pipeline, Stack) and settings.explain == "auto":
        shares = source_shares(task.pipeline, task.pipeline.source_logits(samples))
        tables["source_fingerprints"] = share_table(shares, outputs, model.sources, task.names)
    return Application(
        analysis="apply",
        settings=settings,
        cohort=cohort,
        roles=roles,
        tables=tables,
        scored=scored,
        explanations=explanations,
        applied=model,
    )


def _explain(model: TrainedModel, task: _Task, seed: int) -> list[Explanation]:
    if isinstance(task.pipeline, Stack):
        return explain_stack(model, task.samples, seed)
    index = FeatureIndex(task.pipeline.layout, model.regions)
    explainer = Explainer(index, (), len(task.samples), seed=seed)
    found = explainer.explain(task.pipeline, model.baseline, task.samples)
    return [gather(model.name, method, [part], index) for method, part in found.items()]


def _true_values(cohort: Cohort, model: TrainedModel, column: str | None) -> np.ndarray | None:
    """Numbers or class numbers, with NaN where unknown."""
    if column is None:
        return None
    if model.classes is not None and model.cuts is None:
        return _class_numbers(cohort.labels(column), model, cohort)
    values = cohort.numbers(column)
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
            cohort.ledger.add("left out", reason, code="unknown_class", caution=True)
    return np.array([positions.get(str(value).casefold(), np.nan) for value in values])


def _scorable(
    model: TrainedModel, cohort: Cohort, samples: Samples, truth: np.ndarray
) -> np.ndarray:
    """The rows with a true value, of people who were not trained on."""
    person, units = samples.info.person, samples.info.groups
    if not model.knows_its_people:
        reason = (
            "this model came without its signatures, so it could not be checked that none of "
            "these people were in its training set"
        )
        cohort.ledger.add("noted", reason, code="training_people_unchecked", caution=True)
    trained_on = np.isin(units, units[was_trained_on(model, cohort, samples)])
    unknown = np.isnan(truth) & ~trained_on
    for code, reason, mask in (
        ("trained_on", "predicted but not scored: was in the training set", trained_on),
        ("no_true_value", "predicted but not scored: has no known true value", unknown),
    ):
        for name in pd.unique(person[mask]):
            cohort.ledger.add("left out", reason, code=code, participant_id=name)
    return np.flatnonzero(~trained_on & ~unknown)


def _validate_decoder(
    name: str, held: HeldOut, task: _Task, seed: int
) -> tuple[list[Scored], list[Verdict]]:
    """Where the windows are of new events, those events are the sample."""
    info = task.samples.info
    resamples = scoring.resample(info.groups[held.rows], False, seed)
    if task.new_events is None:
        verdict = recognition_verdict(held, info.groups, resamples)
    else:
        windows = task.new_events.take(held.rows)
        rows = np.arange(len(held.rows))
        try:
            design = event_design(windows, held.truth, windows.samples([WhitenedSeries()]), rows)
            known = replace(held, rows=rows).take(design.known)
            drawn = event_resamples(windows.info.groups, design, known.rows, held.truth, seed)
            held = held.take(design.known)
            resamples = replace(drawn, crossed=False)
            verdict = new_events_verdict(known, None, design, resamples)
        except Untestable as why:
            verdict = untested("above_chance", why, windows.cohort.ledger)
    main = Scored(name, "main", SCHEME, held, resamples)
    return [main, chance_beside(main)], [verdict._replace(question="above_chance")]
