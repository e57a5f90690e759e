"""A saved model on new people."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mindprint.analyses.inputs import (
    EventsSource,
    load_events,
    prepare_as_trained,
    related_to_training,
)
from mindprint.analyses.keywords import takes_keywords
from mindprint.analyses.many_targets import Brevity, TargetRuns, with_own_roles
from mindprint.analyses.results import Application, Result, Tables
from mindprint.analyses.settings import ApplySettings
from mindprint.catalogue.cleaning import note_unharmonised
from mindprint.cohort import Cohort, Events
from mindprint.cohort.columns import find_column
from mindprint.cohort.roles import NONE, Roles
from mindprint.cohort.timing import require_clock
from mindprint.errors import InputError, choose
from mindprint.evaluate.adaptation import adapted, departures, departures_from_mix
from mindprint.evaluate.audit import audit
from mindprint.evaluate.event_numbers import number_column, scorable_numbers
from mindprint.evaluate.held_out import HeldOut
from mindprint.evaluate.new_groups import NewGroups, outcomes_of
from mindprint.evaluate.new_labels import as_classes, class_numbers
from mindprint.evaluate.tables import (
    Scored,
    chance_beside,
    group_table,
    output_columns,
    score_table,
)
from mindprint.evaluate.target_lists import listed_targets, sole_target
from mindprint.evaluate.targets import Target, cut_at
from mindprint.evaluate.validation import SCHEME, validate
from mindprint.evaluate.verdicts import Verdict, verdict_table
from mindprint.evaluate.window_tests import external_verdict
from mindprint.explain.attribution import Explainer
from mindprint.explain.feature_index import FeatureIndex
from mindprint.explain.fingerprints import Explanation, gather
from mindprint.explain.source_scores import share_table, source_shares
from mindprint.explain.sources import column_tables, split_explanations
from mindprint.explain.tables import explanation_tables
from mindprint.features.combat import ComBat
from mindprint.pipeline.pipeline import Pipeline
from mindprint.pipeline.stack import Stack
from mindprint.runtime.caching import caching_across_targets
from mindprint.samples.finding_roles import find_roles
from mindprint.samples.samples import SampleInfo, Samples
from mindprint.samples.visits import with_changed_targets
from mindprint.samples.window_measures import window_measures
from mindprint.samples.windows import Windows
from mindprint.saving.new_people import explain_stack, info_as_trained, samples_for, was_trained_on
from mindprint.saving.trained import ModelSet, TrainedModel, models_in

_WHY_NOT_SCORED = {
    "trained_on": "was in the training set, or is related to someone who was",
    "set_aside": "was set aside to adapt the model, or is related to someone who was",
    "no_true_value": "has no true value that the model knows",
}


@dataclass(frozen=True, eq=False)
class _Task:
    """What to predict. `truth` is numbers or class numbers, with NaN where unknown.

    `column` has the true values as the table gives them, but for the spelling of classes.
    """

    pipeline: Pipeline
    samples: Samples
    names: pd.DataFrame
    truth: np.ndarray | None
    column: pd.Series | None = None
    windows: Windows | None = None
    are_new_events: bool = False


@takes_keywords(ApplySettings)
def apply(
    model: TrainedModel | ModelSet,
    cohort: Cohort,
    events: EventsSource | None = None,
    *,
    settings: ApplySettings,
) -> Result[ApplySettings]:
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
    The models of many targets give the table `targets`, and each one's own result in `by_target`.

    Examples
    --------
    >>> import mindprint
    >>> trained = mindprint.predict(mindprint.simulate_cohort(120, 12), target="group")
    >>> new_people = mindprint.simulate_cohort(80, 12, seed=1)
    >>> mindprint.apply(trained.model, new_people).answer("above_chance")
    'yes'
    """
    if not isinstance(model, TrainedModel | ModelSet):
        raise InputError(
            "apply takes a trained model: result.model, or mindprint.load_model(folder)."
        )
    first = models_in(model)[0]
    if first.window is None and events is not None:
        raise InputError("This model predicts people, not events. Leave --events out.")
    if isinstance(model, TrainedModel):
        return _Applying(model, cohort, events, settings).run()
    targets = pd.DataFrame(columns=model.targets)
    asked = settings.target or model.targets
    if settings.target and (only := sole_target(targets, asked)):
        settings = settings.model_copy(update={"target": only})
        return _Applying(model[only], cohort, None, settings).run()
    if settings.relabel:
        raise InputError("--relabel is for one model at a time. Choose it with --target.")
    each = {name: with_own_roles(settings, name) for name in listed_targets(targets, asked)}

    def start(own: ApplySettings, brevity: Brevity | None) -> _Applying:
        found = own.model_copy(update={"target": None})
        return _Applying(model[str(own.target)], cohort, None, found, brevity)

    with caching_across_targets():
        return TargetRuns(start, prepare_as_trained(cohort, settings, first), settings, each).run()


class _Applying:
    def __init__(
        self,
        model: TrainedModel,
        cohort: Cohort,
        events: EventsSource | None,
        settings: ApplySettings,
        brevity: Brevity | None = None,
    ) -> None:
        self.given = cohort
        cohort = prepare_as_trained(cohort, settings, model)
        target = None if model.window else _true_column(model, cohort.participants, settings)
        targets = [target] if target else []
        cohort = with_changed_targets(cohort, targets)
        own = with_own_roles(settings, target) if target else settings
        cohort, self.roles = find_roles(cohort, _asked_roles(model, cohort, own), targets)
        if settings.person is not None:
            choose("participant", settings.person, cohort.names()["participant_id"].unique())
        self.model = model
        self.cohort = cohort
        self.settings = settings
        self.brevity = brevity
        self.people = SampleInfo.of(cohort, self.roles)
        as_trained = info_as_trained(model, cohort, self.people)
        if model.window is None:
            self.task = _of_people(model, cohort, as_trained, target, settings)
        else:
            # For a number, a window is set against its run's others, which must be of its kind.
            states = () if model.classes else model.states
            given = None
            if events is not None:
                given = load_events(events, cohort, settings.state_column, states)
            self.task = _of_windows(model, cohort, as_trained, given, settings)

    def run(self) -> Application:
        model = self.model
        task = self.task
        settings = self.settings
        ledger = self.cohort.ledger
        task.samples.note_gaps(ledger)
        for step in (step for part in task.pipeline.parts for step in part.branches[0].cleaning):
            if isinstance(step, ComBat):
                note_unharmonised(ledger, set(task.samples.info.site) - set(step.sites_))
        outputs = task.pipeline.outputs(task.samples)
        explanations, tables = self._explained(outputs)
        is_tested = np.zeros(len(outputs), dtype=bool)
        if task.truth is not None or settings.by or settings.adapt:
            is_tested = self._is_new()
        if settings.adapt is not None:
            outputs, is_aside = self._adapted(outputs, is_tested, settings.adapt)
            is_tested &= ~is_aside
        predictions = task.names.assign(**output_columns(outputs, model.classes))
        scored: list[Scored] = []
        verdicts: list[Verdict] = []
        if task.truth is not None:
            self._leave_out(is_tested & np.isnan(task.truth), "no_true_value")
            is_scored = is_tested & ~np.isnan(task.truth)
            predictions = predictions.assign(**self._truths(task.truth, outputs, is_tested))
            predictions["scored"] = is_scored
            scored, verdicts = self._validated(task.truth, outputs, np.flatnonzero(is_scored))
        if scored:
            tables |= self._score_tables(scored)
            if scored[0].held.site is not None:
                predictions["site"] = self.people.site
        if model.window is None:
            outcomes = outcomes_of(predictions, model.classes, is_tested).set_axis(self.cohort.ids)
            groups = NewGroups(self.cohort, self.people, outcomes, task.column)
            compared, differences = groups.tested(settings.by, model.classes or ())
            tables |= compared
            verdicts += differences
        if verdicts:
            tables["verdicts"] = verdict_table(verdicts)
        return Application(
            analysis="apply",
            settings=settings,
            cohort=self.cohort,
            roles=self.roles,
            tables={"predictions": predictions} | tables,
            scored=scored,
            explanations=explanations,
            applied=model,
            is_brief=self.brevity is not None,
            shuffles=settings.permutations,
        )

    def _is_new(self) -> np.ndarray:
        """The samples of people who were not trained on, and whose relatives were not."""
        samples = self.task.samples
        if not self.model.knows_its_people:
            reason = (
                "this model came without its signatures, so it could not be checked that none of "
                "these people were in its training set"
            )
            self.cohort.ledger.add("noted", reason, code="training_people_unchecked", caution=True)
        units = samples.info.groups
        known = was_trained_on(self.model, self.cohort, samples)
        if self.model.window is None:
            known |= related_to_training([self.model], self.given, self.cohort, self.settings)
        trained_on = np.isin(units, units[known])
        self._leave_out(trained_on, "trained_on")
        return ~trained_on

    def _leave_out(self, samples: np.ndarray, code: str) -> None:
        reason = f"predicted but not scored: {_WHY_NOT_SCORED[code]}"
        for name in pd.unique(self.task.samples.info.person[samples]):
            self.cohort.ledger.add("left out", reason, code=code, participant_id=name)

    def _adapted(
        self, outputs: np.ndarray, is_new: np.ndarray, expression: str
    ) -> tuple[np.ndarray, np.ndarray]:
        """The outputs, and the samples that are set aside or related to those who are."""
        model = self.model
        truth = self.task.truth
        ledger = self.cohort.ledger
        if model.typical is None:
            raise InputError(
                "--adapt needs a model of people that records its own held-out scores, as those "
                "of mindprint 0.1.0 do not. Train it again, or leave --adapt out."
            )
        matches = self.cohort.matching(expression)
        is_aside = np.isin(self.people.groups, self.people.groups[matches])
        if not matches.any() or is_aside.all():
            raise InputError(
                f"--adapt sets aside {is_aside.sum()} of the {len(matches)} people, with their "
                "relatives. Choose some, and leave others to be predicted."
            )
        self._leave_out(is_aside & is_new, "set_aside")
        used = matches & is_new
        if truth is None:
            departed = departures_from_mix(model.typical, model.expected, outputs[used])
            reason = (
                f"those set aside have no {model.target}, so adapting took them to be like the "
                "training people in it; if they are not, every score is off"
            )
            ledger.add("noted", reason, code="adapted_without_truth", caution=True)
        else:
            used &= ~np.isnan(truth)
            departed = departures(model.typical, truth[used], outputs[used])
        return adapted(outputs, self.people.site, used, departed, ledger), is_aside

    def _truths(
        self, truth: np.ndarray, outputs: np.ndarray, is_tested: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Columns of predictions.tsv. Someone whom the model has learnt from has no gap."""
        model = self.model
        if model.classes is not None:
            names = np.array([*model.classes, None], dtype=object)
            return {"truth": names[np.nan_to_num(truth, nan=-1).astype(int)]}
        if model.window is not None:
            return {"truth": truth}
        gaps = {"uncorrected_gap": outputs[:, 0] - truth}
        if model.typical is not None:
            gaps = {"gap": departures(model.typical, truth, outputs)[:, 0]} | gaps
        else:
            reason = (
                "this model is too old to correct its gaps for regression to the mean; tests "
                "between groups allow for the true value all the same"
            )
            self.cohort.ledger.add("noted", reason, code="gap_not_corrected")
        return {"truth": truth} | {
            name: np.where(is_tested, gap, np.nan) for name, gap in gaps.items()
        }

    def _validated(
        self, truth: np.ndarray, outputs: np.ndarray, rows: np.ndarray
    ) -> tuple[list[Scored], list[Verdict]]:
        model = self.model
        settings = self.settings
        if len(np.unique(truth[rows])) < 2:
            return [], []
        held = HeldOut(
            kind="number" if model.classes is None else "classes",
            rows=rows,
            fold=np.full(len(rows), SCHEME),
            truth=truth[rows] if model.classes is None else truth[rows].astype(int),
            outputs=outputs[rows],
        )
        if model.window is not None:
            return _validate_decoder(model, held, self.task, settings.seed)
        return validate(model.name, held, self.people, settings.permutations, settings.seed)

    def _score_tables(self, scored: list[Scored]) -> Tables:
        roles = self.roles
        info = self.task.samples.info
        tables = {"scores": score_table(scored)}
        if self.task.column is not None:
            targets = self.brevity.targets if self.brevity else ()
            skipped = (str(self.task.column.name), *targets, roles.site, roles.family, roles.person)
            tables["confounds"] = audit(self.cohort, scored[0].held, info.groups, False, skipped)
        if self.settings.by:
            columns = map(self.cohort.labels, self.settings.by)
            groupings = {str(column.name): column[info.person].to_numpy() for column in columns}
            seed = self.settings.seed
            tables["group_scores"] = group_table(scored[:1], groupings, info, seed)
        return tables

    def _explained(self, outputs: np.ndarray) -> tuple[list[Explanation], Tables]:
        model = self.model
        task = self.task
        if self.settings.explain == "none" or self.brevity is not None:
            return [], {}
        found = _explain(model, task, self.settings.seed)
        explanations, of_tables = split_explanations(found, model.regions)
        tables = column_tables(of_tables, task.names)
        if explanations:
            tables["fingerprints"] = explanation_tables(explanations, task.names)["fingerprints"]
        if isinstance(task.pipeline, Stack):
            shares = source_shares(task.pipeline, task.pipeline.source_logits(task.samples))
            tables["source_fingerprints"] = share_table(shares, outputs, model.sources, task.names)
        return explanations, tables


def _true_column(model: TrainedModel, table: pd.DataFrame, settings: ApplySettings) -> str | None:
    if settings.target is None:
        return find_column(table, model.target)
    only = sole_target(table, settings.target)
    if only is None:
        raise InputError(f"This model predicts {model.target} alone, so give --target one column.")
    return only


def _asked_roles(model: TrainedModel, cohort: Cohort, settings: ApplySettings) -> Roles:
    site = settings.site
    if site is None and model.site is not None:
        column = find_column(cohort.participants, model.site)
        if column is not None and cohort.column(column).notna().all():
            site = column
    covariates = settings.covariates if model.window is None else (NONE,)
    return Roles(settings.family, site, covariates)


def _of_people(
    model: TrainedModel,
    cohort: Cohort,
    people: SampleInfo,
    target: str | None,
    settings: ApplySettings,
) -> _Task:
    has_labels = model.classes is not None and model.cuts is None
    if settings.relabel and not (has_labels and target):
        raise InputError(
            "--relabel needs a model of labelled classes, and a column of labels: --participants, "
            f"and --target if it is not called {model.target}."
        )
    task = _Task(model.pipeline, samples_for(model, cohort, people), cohort.names(), None)
    if target is None:
        return task
    if has_labels:
        labels = as_classes(
            cohort.labels(target), model.classes or (), settings.relabel, cohort.ledger
        )
        return replace(task, truth=class_numbers(labels, model.classes or ()), column=labels)
    truth = cohort.numbers(target)
    column = cohort.column(target).astype(float)
    if model.cuts is not None:
        truth = np.where(np.isnan(truth), np.nan, cut_at(truth, model.cuts))
    return replace(task, truth=truth, column=column)


def _of_windows(
    model: TrainedModel,
    cohort: Cohort,
    people: SampleInfo,
    events: Events | None,
    settings: ApplySettings,
) -> _Task:
    assert model.window is not None
    require_clock(cohort, "Decoding")
    if events is None and not model.events:
        raise InputError("This decoder was trained on each person's own events. Pass --events.")
    are_known = events is None or _are_known(events, model)
    events = events or Events(pd.DataFrame(model.events))
    windows = Windows.of(cohort, events, model.window, people)
    truth = None
    if model.classes:
        states = as_classes(windows.plan["state"], model.classes, settings.relabel, cohort.ledger)
        truth = class_numbers(states, model.classes)
    elif column := _true_column(model, events.details, settings):
        truth = scorable_numbers(windows, number_column(events, column))
    samples = windows.samples(window_measures(model.measures))
    task = _Task(model.pipeline, samples, windows.names(), truth, windows=windows)
    if are_known:
        return task
    reason = "these are not the events trained on, so they are decoded as new ones"
    cohort.ledger.add("noted", reason, code="other_events", caution=bool(model.classes))
    return replace(task, pipeline=model.for_new_events or model.pipeline, are_new_events=True)


def _are_known(events: Events, model: TrainedModel) -> bool:
    known = set(zip(model.events.get("event", ()), model.events.get("onset", ()), strict=True))
    states = [name.casefold() for name in model.classes or model.states]
    given = events.table[events.table["state"].str.casefold().isin(states)]
    return len(given) > 0 and known >= set(zip(given["event"], given["onset"], strict=True))


def _explain(model: TrainedModel, task: _Task, seed: int) -> list[Explanation]:
    if isinstance(task.pipeline, Stack):
        return explain_stack(model, task.samples, seed)
    index = FeatureIndex(task.pipeline.layout, model.regions)
    explainer = Explainer(index, (), len(task.samples), seed=seed)
    found = explainer.explain(task.pipeline, model.baseline, task.samples)
    return [gather(model.name, method, [part], index) for method, part in found.items()]


def _validate_decoder(
    model: TrainedModel, held: HeldOut, task: _Task, seed: int
) -> tuple[list[Scored], list[Verdict]]:
    assert task.windows is not None
    target = Target(model.target, held.truth, model.classes)
    windows = task.windows.take(held.rows)
    tested, resamples, verdict = external_verdict(held, windows, target, task.are_new_events, seed)
    main = Scored(model.name, "main", SCHEME, tested, resamples)
    return [main, chance_beside(main)], [verdict]
