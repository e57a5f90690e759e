"""Which state was a person in, and does that hold for events that the model has not seen?"""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from mindprint.analyses.labelled_windows import labelled_windows
from mindprint.analyses.model_result import ModelResult
from mindprint.analyses.notes import note_gaps
from mindprint.analyses.preparation import describe_people, labels, prepare
from mindprint.analyses.schemes import find_scheme, people_in_scheme
from mindprint.analyses.settings import DecodeSettings
from mindprint.analyses.time_course import time_course
from mindprint.catalogue.recipes import Recipe, assemble, linear_recipe, recipes_for
from mindprint.cohort import Cohort
from mindprint.evaluate import engine, event_splits, scoring
from mindprint.evaluate.leaks import as_white_noise
from mindprint.evaluate.splits import Fold, Scheme, named_scheme
from mindprint.evaluate.tables import (
    Scored,
    chance_beside,
    group_table,
    learning_curve,
    prediction_table,
    score_table,
)
from mindprint.evaluate.verdicts import Verdict, verdict_table
from mindprint.evaluate.window_tests import (
    METRIC,
    event_resamples,
    new_events_verdict,
    recognition_verdicts,
)
from mindprint.explain.attribution import training_baseline
from mindprint.explain.explaining import (
    DominantRegions,
    explainer,
    explanation_tables,
    explanations_of,
    regions_of,
)
from mindprint.explain.feature_index import FeatureIndex
from mindprint.pipeline.pipeline import Pipeline
from mindprint.runtime.workers import workers
from mindprint.samples.samples import Samples
from mindprint.samples.windows import Clock
from mindprint.saving.signatures import Signatures
from mindprint.saving.trained import TrainedModel

KNOWN, NEW, RELABELLED = "event_recognition", "new_events", "relabelled_events"
_RELABELLINGS = {True: 20, False: 2}
_QUICK_WORK = 1e9
_MOST_PERSON_FOLDS = 10


@dataclass(frozen=True, eq=False, repr=False)
class Decoding(ModelResult):
    """The result of `decode`."""

    clock: Clock


def decode(cohort: Cohort, events: Any, **settings: Any) -> Decoding:
    """Decode the states of `events`, a path or a table. The settings are `DecodeSettings`."""
    chosen = DecodeSettings(**settings)
    with workers(chosen.jobs, chosen.cluster):
        return _Analysis(cohort, events, chosen).run()


class _Analysis:
    def __init__(self, everyone: Cohort, events: Any, settings: DecodeSettings) -> None:
        self.settings = settings
        self.recipes = recipes_for(settings, windows=True)
        cohort = people_in_scheme(prepare(everyone, settings), settings)
        self.cohort = cohort = (
            as_white_noise(cohort, settings.seed)
            if settings.leak == "time-locked-noise"
            else cohort
        )
        self.people = describe_people(cohort, settings.family)
        self.windows = windows = labelled_windows(
            cohort, events, settings, self.people, settings.positive
        )
        self.target, self.units = windows.target, windows.side["groups"]
        self.person = windows.plan["person"].to_numpy()
        self.time_locked = "time-locked" in f"{settings.isfc_reference} {settings.leak}"
        self.samples = cache(self._measure)
        if settings.leak == "windows":
            self.units = np.arange(len(self.person))
            self.scheme = named_scheme(
                settings.cv, self.units, 0 * self.units, self.target.values, settings.seed
            )
        else:
            self.scheme = self._of_windows(
                find_scheme(cohort, settings, self.people, None, settings.seed)
            )

    def run(self) -> Decoding:
        settings, main, who = self.settings, self.recipes[0], self.windows.who()
        pipelines = [self._pipeline(recipe) for recipe in self.recipes]
        scored, explanations = [], []
        rows = np.concatenate([fold.test for fold in self.scheme.folds])
        resamples = scoring.resample(self.units[rows], self.scheme.is_crossed, settings.seed)
        for recipe, pipeline in zip(self.recipes, pipelines, strict=True):
            inspectors = explainer(
                pipeline, self.cohort, settings, self.scheme.folds, recipe is main, settings.seed
            )
            pair = self._with_control(
                recipe, pipeline, KNOWN, self.scheme.folds, resamples, inspectors
            )
            explanations += explanations_of(
                recipe.name, pair[0].held, inspectors, self.cohort, self.target.classes
            )
            scored += pair
        verdicts = recognition_verdicts(
            scored[0].held, scored[1].held, self.units, resamples, self._leaks(main)
        )
        scored.append(chance_beside(scored[0]))
        if settings.leak:
            scored = [replace(one, role="leak") for one in scored]
        new = self._new_events()
        verdicts.append(
            new_events_verdict(
                new[0].held, new[1].held, self.windows.side["event"], new[0].resamples
            )
            if new
            else Verdict("new_events")
        )
        groups = {"event": who["event"].to_numpy()} | {
            str(self.cohort.column(name).name): labels(self.cohort, name).to_numpy()[self.person]
            for name in settings.by
        }
        tables = {
            "verdicts": verdict_table([] if settings.leak else verdicts),
            "scores": score_table(scored + new),
            "predictions": prediction_table(scored + new, who, self.target.classes),
            "group_scores": group_table(scored[:1] + new[:1], groups, self.units, settings.seed),
            "events": self.windows.events_table(),
            **explanation_tables(explanations, who),
        }
        samples = self.samples(main.measures, False)
        if settings.learning_curve:
            tables["learning_curve"] = learning_curve(
                scored[0], pipelines[0], samples, self.target, self.scheme, settings.seed
            )
        model = None
        if not settings.leak:
            tables |= self._relabelled(pipelines[0], samples, tables["scores"])
            general = self._pipeline(main, known_events=False)
            if not self._leaks(main):
                tables |= time_course(
                    general, main.measures, samples, self.windows, self.scheme.folds
                )
                model = self._trained(pipelines[0], general, samples, verdicts[0].answer)
        parts = (self.target, self.recipes, scored + new, explanations, model, self.windows.clock)
        return Decoding("decode", settings, self.cohort, tables, *parts)

    def _leaks(self, recipe: Recipe) -> bool:
        """Whether the features themselves say which event a window is from."""
        return self.time_locked and "isfc" in recipe.features

    def _measure(self, measures: tuple[str, ...], shifted: bool) -> Samples:
        samples = self.windows.samples(measures, self.settings.seed if shifted else None)
        side = samples.side | {"groups": self.units}
        if shifted and "series" in measures:
            side["unshifted"] = self.samples(measures, False).X
        note_gaps(self.cohort, samples)
        return replace(samples, side=side)

    def _of_windows(self, scheme: Scheme) -> Scheme:
        folds = [
            Fold(
                fold.name,
                *(
                    np.flatnonzero(np.isin(self.person, people))
                    for people in (fold.train, fold.test)
                ),
            )
            for fold in scheme.folds
        ]
        return Scheme(
            scheme.name, tuple(fold for fold in folds if len(fold.test)), scheme.cells[self.person]
        )

    def _pipeline(self, recipe: Recipe, known_events: bool = True) -> Pipeline:
        settings, layout = self.settings, self.samples(recipe.measures, False).layout
        options = replace(
            self.windows.options(settings.seed),
            device=settings.device,
            isfc_reference="time-locked" if self.time_locked else "blind",
            known_events=known_events,
        )
        pipeline = assemble(recipe, layout, options, n_regions=settings.dominant)
        if settings.dominant is None:
            return pipeline
        ranker = assemble(linear_recipe(recipe.features), layout, options)
        choose = DominantRegions(
            ranker, FeatureIndex(ranker.layout, regions_of(self.cohort)), settings.dominant
        )
        return replace(pipeline, choose_regions=choose)

    def _with_control(
        self,
        recipe: Recipe,
        pipeline: Pipeline,
        scheme: str,
        folds: tuple[Fold, ...],
        resamples: scoring.Resamples,
        inspectors: dict[str, engine.Inspector] | None = None,
    ) -> list[Scored]:
        real, shifted = (self.samples(recipe.measures, shift) for shift in (False, True))
        label = f"{recipe.name}, {scheme.replace('_', ' ')}"
        held = engine.cross_validate(
            pipeline, real, self.target, folds, label=label, inspectors=inspectors
        )
        control = engine.cross_validate(
            pipeline, shifted, self.target, folds, label=f"{label}, control"
        )
        role = "main" if recipe is self.recipes[0] else "comparison"
        return [
            Scored(recipe.name, role, scheme, held, resamples),
            Scored(f"{recipe.name} (shifted)", "control", scheme, control, resamples),
        ]

    def _new_events(self) -> list[Scored]:
        settings, ledger = self.settings, self.cohort.ledger
        if not settings.new_events or settings.leak:
            return []
        if self._leaks(self.recipes[0]):
            ledger.add(
                "left out",
                "the test on new events cannot be run with a time-locked reference",
            )
            return []
        scheme = self.scheme
        if len(scheme.folds) > _MOST_PERSON_FOLDS:
            groups = self.people["groups"]
            scheme = self._of_windows(
                named_scheme("kfold:5", groups, 0 * groups, None, settings.seed)
            )
        folds = event_splits.new_event_folds(scheme.folds, self.windows, settings.gap, ledger)
        if not folds:
            return []
        rows = np.concatenate([fold.test for fold in folds])
        events = self.windows.side["event"][rows]
        resamples = event_resamples(
            self.units[rows], events, self.target.values[rows], settings.seed
        )
        scored = [
            one
            for recipe in self.recipes
            if not self._leaks(recipe)
            for one in self._with_control(
                recipe, self._pipeline(recipe, known_events=False), NEW, folds, resamples
            )
        ]
        return [*scored, chance_beside(scored[0])]

    def _relabelled(
        self, pipeline: Pipeline, samples: Samples, scores: pd.DataFrame
    ) -> dict[str, pd.DataFrame]:
        """How well the main model does on known events when their states are dealt out at
        random."""
        main, count = self.recipes[0], self.settings.relabellings
        if count is None:
            work = samples.X.size * len(self.windows.event_names) * len(self.scheme.folds)
            count = _RELABELLINGS[main.model.is_quick and work <= _QUICK_WORK]
        events = self.windows.side["event"]
        rows = []
        for states in event_splits.relabellings(
            self.windows.event_states(), count, self.settings.seed
        ):
            target = replace(self.target, values=states[events])
            held = engine.cross_validate(
                pipeline, samples, target, self.scheme.folds, label="Relabelled events"
            )
            rows.append({metric: scoring.point(held, metric) for metric in ("accuracy", METRIC)})
        if not rows:
            return {}
        found, about = pd.DataFrame(rows), (f"{main.name} (relabelled)", "baseline", RELABELLED)
        spread = [
            (*about, metric, own.mean(), *own.quantile([0.025, 0.975]), np.nan)
            for metric, own in found.items()
        ]
        scores = pd.concat(
            [scores, pd.DataFrame(spread, columns=scores.columns)], ignore_index=True
        )
        return {"scores": scores, "relabellings": found}

    def _trained(
        self, known: Pipeline, general: Pipeline, samples: Samples, above_chance: str
    ) -> TrainedModel:
        rows, main = np.arange(len(samples)), self.recipes[0]
        final = engine.fit_on_everyone(known, samples, self.target, rows)
        differs = main.kind == "template"
        shared = self.windows.events.table if self.windows.events.is_shared else pd.DataFrame()
        return TrainedModel(
            name=main.name,
            pipeline=final.pipeline,
            measures=main.measures,
            regions=regions_of(self.cohort),
            band=self.settings.band,
            target=self.target.name,
            classes=self.target.classes,
            expected=self.target.expected(self.target.values),
            baseline=training_baseline(final, samples, rows),
            signatures=Signatures.of(samples.X, samples.side["person"]),
            above_chance=above_chance,
            clock=self.windows.clock,
            events={str(name): column.tolist() for name, column in shared.items()},
            for_new_events=engine.fit_on_everyone(general, samples, self.target, rows).pipeline
            if differs
            else None,
        )
