"""Which state was a person in, and does that hold for events that the model has not seen?"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from mindprint.analyses.inputs import EventsSource, load_events, prepare, with_roles
from mindprint.analyses.keywords import takes_keywords
from mindprint.analyses.results import KNOWN_EVENTS, NEW_EVENTS, RELABELLED_EVENTS, Decoding, Tables
from mindprint.analyses.settings import DecodeSettings
from mindprint.analyses.supervised import Candidate, Supervised, splitting_of
from mindprint.catalogue.features import Options
from mindprint.catalogue.recipes import Recipe, recipes_for, require_libraries
from mindprint.cohort import Cohort, Events, Ledger
from mindprint.cohort.roles import Roles
from mindprint.errors import InputError
from mindprint.evaluate import engine, event_splits, scoring, window_tests
from mindprint.evaluate.event_design import (
    EventDesign,
    Untestable,
    event_design,
    timing_of,
    untested,
)
from mindprint.evaluate.event_numbers import (
    number_column,
    require_change_within_runs,
    scorable_numbers,
    states_with_numbers,
    within_person,
)
from mindprint.evaluate.held_out import HeldOut
from mindprint.evaluate.leaks import as_white_noise
from mindprint.evaluate.schemes import AUTO
from mindprint.evaluate.splits import Fold, Scheme, named_scheme
from mindprint.evaluate.tables import Scored, chance_beside, score_table
from mindprint.evaluate.targets import Target, class_target
from mindprint.evaluate.time_course import time_course
from mindprint.evaluate.verdicts import Verdict
from mindprint.samples.samples import SampleInfo, Samples
from mindprint.samples.window_measures import (
    TrialSeries,
    WhitenedSeries,
    WindowMeasure,
    WindowSeries,
    window_measures,
)
from mindprint.samples.window_plan import WindowSpec
from mindprint.samples.windows import Windows
from mindprint.saving.trained import TrainedModel

_RELABELLINGS_IF_QUICK = 20
_RELABELLINGS_IF_SLOW = 2
_QUICK_WORK = 1e9
_MOST_PERSON_FOLDS = 10
# A window starts once the response has risen, and so ends about when it has fallen again.
_RESPONSE_TAIL_S = 8.0


@takes_keywords(DecodeSettings)
def decode(cohort: Cohort, events: EventsSource, *, settings: DecodeSettings) -> Decoding:
    """Decode events' states or numbers, in new people and on new events, beside a control.

    Parameters
    ----------
    cohort
        From `load` or `Cohort.from_arrays`, with series and their repetition time.
    events
        A table with `onset`, `duration` and `trial_type`, its path, or a BIDS folder of them.
        With `target`, that column's numbers are decoded, and scored within each person.

    Returns
    -------
    A result whose tables include `verdicts`, `scores` and `predictions`, the last with a row per
    person and event. Its `model` is for `apply`.

    Examples
    --------
    >>> import mindprint
    >>> cohort, events = mindprint.simulate_film(20, 12)
    >>> mindprint.decode(cohort, events, relabellings=0).answer("new_events")
    'yes'
    """
    return _start(cohort, events, settings).run()


def decoding_scores(cohort: Cohort, events: EventsSource, settings: DecodeSettings) -> pd.DataFrame:
    """The models' scores on known events, as `decode` would give them, and nothing else."""
    return _start(cohort, events, settings).scores()


def _start(cohort: Cohort, events: EventsSource, settings: DecodeSettings) -> "_Decoding":
    features = settings.features or (() if settings.target is None else (TrialSeries.name,))
    recipes = recipes_for(settings.model, features, windows=True)
    require_libraries(recipes, settings.device, settings.explain)
    chosen, roles = with_roles(prepare(cohort, settings), settings)
    chosen = splitting_of(settings).people(chosen)
    if settings.leak == "time-locked-noise":
        chosen = as_white_noise(chosen, settings.seed)
    read = load_events(events, chosen, settings.state_column, settings.states)
    return _Decoding(chosen, roles, read, recipes, settings)


class _Decoding:
    def __init__(
        self,
        cohort: Cohort,
        roles: Roles,
        events: Events,
        recipes: list[Recipe],
        settings: DecodeSettings,
    ) -> None:
        self.cohort = cohort
        self.settings = settings
        self.recipes = recipes
        self.roles = roles
        self.people = SampleInfo.of(cohort, self.roles)
        self.measured, self.kept, self.target = self._windows_and_target(events)
        self.windows = windows = self.measured.take(self.kept)
        self.units = windows.info.groups
        # Only the people who have a window to score are dealt into folds.
        self.present = np.unique(windows.person)
        leaks_timing = settings.leak in ("time-locked", "time-locked-noise")
        self.is_time_locked = leaks_timing or settings.isfc_reference == "time-locked"
        self.samples = cache(self._measure)
        if settings.leak == "windows":
            self.units = np.arange(len(windows.plan))
            self.scheme = named_scheme(
                settings.cv.replace(AUTO, "kfold:5"),
                self.units,
                0 * self.units,
                self.target.values if self.target.classes else None,
                settings.seed,
            )
        else:
            of_people = splitting_of(settings).scheme(
                cohort.take(self.present), self.people.take(self.present), None, settings.seed
            )
            self.scheme = self._of_windows(of_people)
        self.supervised = Supervised(cohort, settings, self.target, self.scheme, windows.names())
        tested = self.units[self.scheme.tested]
        self.resamples = scoring.resample(tested, self.scheme.is_crossed, settings.seed)

    def _windows_and_target(self, events: Events) -> tuple[Windows, np.ndarray, Target]:
        """All windows, the rows that can be scored, and their target.

        A window without a value is still measured, so that no feature depends on the target.
        """
        settings = self.settings
        if settings.target is not None:
            name = number_column(events, settings.target)
            events = replace(events, ledger=Ledger()).of_states(states_with_numbers(events, name))
            self.cohort.ledger.entries.extend(events.ledger.entries)
        takes_trials = TrialSeries() in self.recipes[0].measures
        tail_s = _RESPONSE_TAIL_S if takes_trials else 0
        spec = WindowSpec.of(self.cohort, events, settings.lag, settings.window, tail_s)
        windows = Windows.of(self.cohort, events, spec, self.people)
        if settings.target is None:
            target = class_target("state", windows.plan["state"], settings.positive)
            return windows, np.arange(len(windows.plan)), target
        values = scorable_numbers(windows, name)
        rows = np.flatnonzero(~np.isnan(values))
        if not len(rows):
            raise InputError(
                f"{name} varies within nobody's events. For one value a person, use predict."
            )
        if takes_trials:
            require_change_within_runs(windows.take(rows), values[rows], name)
        return windows, rows, Target(name, values[rows])

    def scores(self) -> pd.DataFrame:
        scored = []
        for recipe in self.recipes:
            one = self._candidate(recipe, known_events=True)
            held = engine.cross_validate(one.pipeline, one.samples, self.target, self.scheme.folds)
            held = within_person(held, self.windows.info.person)
            scored.append(Scored(recipe.name, "comparison", KNOWN_EVENTS, held, self.resamples))
        return score_table(scored)

    def run(self) -> Decoding:
        settings = self.settings
        folds = self.scheme.folds
        candidates = [self._candidate(recipe, known_events=True) for recipe in self.recipes]
        main = candidates[0]
        scored = []
        explanations = []
        for candidate in candidates:
            held, explained = self.supervised.cross_validate(candidate, candidate is main)
            scored += self._beside_control(candidate, held, KNOWN_EVENTS, folds, self.resamples)
            explanations += explained
        verdicts = self._recognition_verdicts(*scored[:2])
        scored.append(chance_beside(scored[0]))
        model = None
        if settings.leak:
            scored = [replace(one, role="leak") for one in scored]
            tables = self.supervised.tables(main, scored, [], explanations, settings.by)
        else:
            new, verdict, groups = self._new_events()
            scored += new
            verdicts.append(verdict)
            tables = self.supervised.tables(main, scored, verdicts, explanations, settings.by)
            tables |= groups | self._relabelled(main, tables["scores"])
        if not settings.leak and not self._leaks(main.recipe):
            general = self._candidate(main.recipe, known_events=False)
            if self.target.classes:
                measures = window_measures(main.recipe.measures)
                tables |= time_course(
                    general.pipeline, measures, main.samples, self.windows, self.target, folds
                )
            model = self._trained(main, general, verdicts[0].answer)
        return Decoding(
            analysis="decode",
            settings=settings,
            cohort=self.cohort,
            roles=self.roles,
            tables=tables | {"events": self.windows.events_table()},
            scored=scored,
            explanations=explanations,
            model=model,
            target=self.target,
            recipes=self.recipes,
            window=self.windows.spec,
        )

    def _recognition_verdicts(self, real: Scored, control: Scored) -> list[Verdict]:
        # Known events may be recognised by their time, but a number is not thereby decoded.
        timing = None if self.target.classes else timing_of(self.windows, self.target)
        above, beyond = (
            window_tests.recognition_verdict(real.held, other, self.units, real.resamples, timing)
            for other in (None, control.held)
        )
        if self._leaks(self.recipes[0]):
            # Where the features give the event away, the control is what chance comes to.
            above = beyond._replace(question="above_chance")
        return [above, beyond]

    def _leaks(self, recipe: Recipe) -> bool:
        """Whether the features themselves say which event a window is from."""
        return self.is_time_locked and "isfc" in recipe.features

    def _measure(self, measures: tuple[WindowMeasure, ...]) -> tuple[Samples, Samples]:
        """The samples, and their control."""
        both = self.measured.with_control(measures, self.settings.seed)
        if len(self.kept) < len(self.measured.plan):
            both = [samples.take(self.kept) for samples in both]
        real, shifted = both
        real.note_gaps(self.cohort.ledger)
        info = replace(real.info, groups=self.units)
        unshifted = real.X if WindowSeries() in measures else None
        return replace(real, info=info), replace(shifted, info=replace(info, unshifted=unshifted))

    def _of_windows(self, of_people: Scheme) -> Scheme:
        person = np.searchsorted(self.present, self.windows.person)

        def windows_of(people: np.ndarray) -> np.ndarray:
            return np.flatnonzero(np.isin(person, people))

        folds = (
            replace(f, train=windows_of(f.train), test=windows_of(f.test)) for f in of_people.folds
        )
        tested = tuple(fold for fold in folds if len(fold.test))
        return Scheme(of_people.name, tested, of_people.cells[person])

    def _candidate(self, recipe: Recipe, known_events: bool) -> Candidate:
        samples, _ = self.samples(window_measures(recipe.measures))
        options = Options(
            len(self.target.classes or ()),
            self.settings.seed,
            self.settings.device,
            n_events=len(self.windows.event_names),
            isfc_reference="time-locked" if self.is_time_locked else "blind",
            known_events=known_events,
        )
        return Candidate(recipe, self.supervised.pipeline(recipe, samples.layout, options), samples)

    def _beside_control(
        self,
        candidate: Candidate,
        held: HeldOut,
        scheme: str,
        folds: Sequence[Fold],
        resamples: scoring.Resamples,
    ) -> list[Scored]:
        name = candidate.recipe.name
        _, shifted = self.samples(window_measures(candidate.recipe.measures))
        control = engine.cross_validate(
            candidate.pipeline, shifted, self.target, folds, label=f"Fitting {name}'s control"
        )
        role = "main" if candidate.recipe is self.recipes[0] else "comparison"
        held, control = (within_person(one, self.windows.info.person) for one in (held, control))
        return [
            Scored(name, role, scheme, held, resamples),
            Scored(f"{name} (shifted)", "control", scheme, control, resamples),
        ]

    def _new_events(self) -> tuple[list[Scored], Verdict, Tables]:
        """Scores on held-out events, their verdict, and which windows count as one event."""
        scored: list[Scored] = []
        tables: Tables = {}
        verdict = Verdict("new_events")
        if not self.settings.new_events:
            return scored, verdict, tables
        try:
            design = self._event_design()
            scored = self._score_new_events(design)
            tables["event_groups"] = design.table(self.windows)
            real, control = scored[:2]
            verdict = window_tests.new_events_verdict(
                real.held, control.held, design, real.resamples
            )
        except Untestable as why:
            verdict = untested(why, self.cohort.ledger)
        return scored, verdict, tables

    def _event_design(self) -> EventDesign:
        if self._leaks(self.recipes[0]):
            raise Untestable("a time-locked reference needs to know the event")
        trained_on = np.unique(np.concatenate([fold.train for fold in self.scheme.folds]))
        whitened, _ = self.samples((WhitenedSeries() if self.target.classes else TrialSeries(),))
        return event_design(self.windows, self.target, whitened, trained_on)

    def _score_new_events(self, design: EventDesign) -> list[Scored]:
        seed = self.settings.seed
        people = [fold for fold in self.scheme.folds if fold.repeat == 0]
        if len(people) > _MOST_PERSON_FOLDS:
            units = self.people.groups[self.present]
            five = named_scheme("kfold:5", units, 0 * units, None, seed)
            people = list(self._of_windows(five).folds)
        folds = event_splits.new_event_folds(people, self.windows, design, self.settings.gap)
        rows = np.concatenate([fold.test for fold in folds])
        resamples = window_tests.event_resamples(self.units, design, rows, seed)
        scored = []
        for recipe in self.recipes:
            if self._leaks(recipe):
                continue
            one = self._candidate(recipe, known_events=False)
            label = f"Fitting {recipe.name} for new events"
            held = engine.cross_validate(one.pipeline, one.samples, self.target, folds, label=label)
            scored += self._beside_control(one, held, NEW_EVENTS, folds, resamples)
        return [*scored, chance_beside(scored[0])]

    def _relabelled(self, main: Candidate, scores: pd.DataFrame) -> Tables:
        """How well the main model does on known events, with their states dealt out at random."""
        if not self.target.classes:
            return {}
        folds = self.scheme.folds
        count = self.settings.relabellings
        if count is None:
            work = main.samples.X.size * len(self.windows.event_names) * len(folds)
            is_quick = main.recipe.model.is_quick and work <= _QUICK_WORK
            count = _RELABELLINGS_IF_QUICK if is_quick else _RELABELLINGS_IF_SLOW
        true_states = self.windows.per_event(self.target.values)
        rows = []
        for states in event_splits.relabellings(true_states, count, self.settings.seed):
            target = replace(self.target, values=states[self.windows.event])
            held = engine.cross_validate(
                main.pipeline, main.samples, target, folds, label="Relabelled events"
            )
            metrics = ("accuracy", window_tests.metric_of(held))
            rows.append({metric: scoring.point(held, metric) for metric in metrics})
        if not rows:
            return {}
        found = pd.DataFrame(rows)
        about = (f"{main.recipe.name} (relabelled)", "baseline", RELABELLED_EVENTS)
        summary = [
            (*about, metric, values.mean(), *values.quantile([0.025, 0.975]), np.nan)
            for metric, values in found.items()
        ]
        more = pd.DataFrame(summary, columns=scores.columns)
        return {"scores": pd.concat([scores, more], ignore_index=True), "relabellings": found}

    def _trained(self, known: Candidate, general: Candidate, above_chance: str) -> TrainedModel:
        supervised = self.supervised
        events = self.windows.events
        shared = events.table if events.is_shared else pd.DataFrame()
        differs = known.recipe.kind == "template" and self.target.classes
        return replace(
            supervised.trained(known, supervised.final_fit(known), above_chance),
            window=self.windows.spec,
            states=tuple(events.table["state"].unique()),
            events={str(name): column.tolist() for name, column in shared.items()},
            for_new_events=supervised.final_fit(general).pipeline if differs else None,
        )
