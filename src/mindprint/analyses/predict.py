"""Can the brain data predict this, is that real, and which connections carry it?"""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from mindprint.analyses.labelled_windows import labelled_windows
from mindprint.analyses.model_result import ModelResult
from mindprint.analyses.notes import active_latents, note_collapse, note_gaps, note_sites
from mindprint.analyses.preparation import (
    SEX_COLUMNS,
    describe_people,
    first_column,
    labels,
    prepare,
)
from mindprint.analyses.schemes import find_scheme, people_in_scheme
from mindprint.analyses.settings import PredictSettings
from mindprint.analyses.targets import find_target, refuse_copies
from mindprint.catalogue.features import OF_WINDOWS, Options
from mindprint.catalogue.recipes import LINEAR, Recipe, assemble, linear_recipe, recipes_for
from mindprint.cohort import Cohort
from mindprint.errors import InputError
from mindprint.evaluate import baselines, engine, scoring
from mindprint.evaluate.association import association_p, held_out_verdict
from mindprint.evaluate.engine import HeldOut
from mindprint.evaluate.leaks import leaked
from mindprint.evaluate.tables import (
    Scored,
    chance_beside,
    group_table,
    learning_curve,
    prediction_table,
    score_table,
)
from mindprint.evaluate.verdicts import Verdict, decide, verdict_table
from mindprint.explain.attribution import training_baseline
from mindprint.explain.explaining import (
    DominantRegions,
    explainer,
    explanation_tables,
    explanations_of,
    regions_of,
)
from mindprint.explain.feature_index import FeatureIndex
from mindprint.explain.fingerprints import Explanation
from mindprint.explain.linear import weight_table
from mindprint.explain.selections import selection_inspectors, selection_tables
from mindprint.explain.significance import family_wise_p
from mindprint.features.layout import column_slices
from mindprint.pipeline.pipeline import Fitted, Pipeline
from mindprint.runtime.caching import caching
from mindprint.runtime.limits import require_memory
from mindprint.runtime.workers import workers
from mindprint.samples.people import Timeline, measure_people
from mindprint.samples.samples import Samples
from mindprint.saving.signatures import Signatures
from mindprint.saving.trained import TrainedModel
from mindprint.stats.motion import motion_tables
from mindprint.stats.shuffles import shuffles_within

DEFAULT_PERMUTATIONS = 1000


def predict(cohort: Cohort, **settings: Any) -> ModelResult:
    """Cross-validate models of the column `target`. The settings are `PredictSettings`."""
    chosen = PredictSettings(**settings)
    with workers(chosen.jobs, chosen.cluster), caching():
        return _Analysis(cohort, chosen).run()


class _Analysis:
    def __init__(self, everyone: Cohort, settings: PredictSettings) -> None:
        self.settings = settings
        self.recipes = recipes_for(settings, windows=False)
        cohort, self.reference = prepare(everyone, settings), None
        if settings.isfc_group is not None:
            self.reference = prepare(
                everyone, settings.model_copy(update={"where": settings.isfc_group})
            )
            units = pd.Series(everyone.units(settings.family), index=everyone.ids)
            related = units[cohort.ids].isin(units[self.reference.ids])
            cohort = cohort.keep(~related, "in the ISFC reference group, or related to it")
        used = [settings.target, *settings.covariates, *filter(None, [settings.site])]
        self.cohort = cohort = people_in_scheme(cohort.complete(used), settings)
        self.people = describe_people(cohort, settings.family, settings.site, settings.covariates)
        self.target, self.cuts = find_target(
            cohort, settings.target, settings.positive, settings.classes, settings.bins
        )
        self.everyone = np.arange(len(cohort))
        self.touches_features = settings.adjust or settings.harmonise == "combat"
        refuse_copies(
            self.target,
            self.people["confounds" if settings.adjust else "covariates"],
            self.touches_features,
        )
        self.y = self.target.labels(self.everyone)
        self.scheme = find_scheme(
            cohort, settings, self.people, self.y if self.target.classes else None, settings.seed
        )
        note_sites(cohort, settings, self.people["site"], self.scheme.folds)
        self.options = Options(
            len(self.target.classes or ()), settings.seed, settings.device, settings.encode
        )
        needs_clock = any("series" in recipe.measures for recipe in self.recipes)
        self.timeline = Timeline.of(cohort, self.reference or cohort) if needs_clock else None
        self.samples = cache(self._measure)
        self._require_memory()

    def _require_memory(self) -> None:
        """Features may live on disk, but kernels, permutations and one fold's test side may not."""
        tested, people = [len(fold.test) for fold in self.scheme.folds], len(self.cohort)
        edges = sum(len(p.regions) ** 2 // 2 for p in self.cohort.parcellations)
        permutations = self.settings.permutations or DEFAULT_PERMUTATIONS
        require_memory(
            16 * people**2 + 60 * sum(tested) * permutations + 16 * max(tested) * edges,
            f"Predicting {people:,} people from {edges:,} edges",
            "Use fewer people, regions or permutations, or more folds.",
        )

    def run(self) -> ModelResult:
        settings, main = self.settings, self.recipes[0]
        # Built first, so that a mistake in the last model's options costs no waiting.
        pipelines = [self._pipeline(recipe) for recipe in self.recipes]
        samples, who = (
            self.samples(main.measures),
            pd.DataFrame({"participant_id": self.cohort.ids}),
        )
        rows = np.concatenate([fold.test for fold in self.scheme.folds])
        self.resamples = scoring.resample(
            self.people["groups"][rows], self.scheme.is_crossed, settings.seed
        )
        final = engine.fit_on_everyone(pipelines[0], samples, self.target, self.everyone)
        shuffles = self._shuffles(engine.refits_shuffles_cheaply(pipelines[0]))
        scored, explanations = [], []
        for recipe, pipeline in zip(self.recipes, pipelines, strict=True):
            held, found = self._evaluate(
                recipe, pipeline, shuffles if recipe is main else None, final
            )
            scored.append(
                self._scored(recipe.name, "main" if recipe is main else "comparison", held)
            )
            explanations += found
        held = scored[0].held
        scored.append(chance_beside(scored[0]))
        if self.people["confounds"].shape[1] and not settings.leak:
            scored += self._covariate_models(held, pipelines[0], samples)
        groupings = filter(
            None, [settings.site, first_column(self.cohort, SEX_COLUMNS), *settings.by]
        )
        groups = {
            str(self.cohort.column(name).name): labels(self.cohort, name).to_numpy()
            for name in groupings
        }
        tables = {
            "verdicts": verdict_table([] if settings.leak else self._verdicts(scored)),
            "scores": score_table(scored),
            "predictions": prediction_table(scored, who, self.target.classes),
            "group_scores": group_table(scored[:1], groups, self.people["groups"], settings.seed),
            **explanation_tables(explanations, who),
            **motion_tables(self.cohort, samples.X, samples.layout),
            **self._model_tables(final, held, bool(explanations)),
        }
        if settings.learning_curve:
            tables["learning_curve"] = learning_curve(
                scored[0], pipelines[0], samples, self.target, self.scheme, settings.seed
            )
        model = (
            None
            if settings.leak
            else self._trained(final, samples, tables["verdicts"]["answer"][0])
        )
        return ModelResult(
            "predict",
            settings,
            self.cohort,
            tables,
            self.target,
            self.recipes,
            scored,
            explanations,
            model,
        )

    def _measure(self, measures: tuple[str, ...]) -> Samples:
        samples = Samples(*measure_people(self.cohort, measures, self.timeline), self.people)
        note_gaps(self.cohort, samples)
        leak = self.settings.leak
        return samples if leak is None else leaked(leak, samples, self.target, self.cohort)

    def _pipeline(self, recipe: Recipe, narrowed: bool = True) -> Pipeline:
        settings, layout = self.settings, self.samples(recipe.measures).layout
        count = settings.dominant if narrowed else None
        pipeline = assemble(recipe, layout, self.options, settings, count)
        if self.reference is not None:
            X, _ = measure_people(self.reference, recipe.measures, self.timeline)
            slices = column_slices(layout)
            branches = [
                replace(b, reference=b.reference.fit(X[:, slices[b.source]]), is_fixed=True)
                if b.reference
                else b
                for b in pipeline.branches
            ]
            pipeline = replace(pipeline, branches=tuple(branches))
        if count is None:
            if narrowed and settings.dominant_events is not None:
                raise InputError(
                    "--dominant-events needs --dominant, the number of regions to keep."
                )
            return pipeline
        return replace(pipeline, choose_regions=self._dominant(recipe, count))

    def _dominant(self, recipe: Recipe, count: int) -> DominantRegions:
        if self.settings.dominant_events is None:
            ranker = self._pipeline(linear_recipe(recipe.features), narrowed=False)
            return DominantRegions(
                ranker, FeatureIndex(ranker.layout, regions_of(self.cohort)), count
            )
        decoder = linear_recipe({name: OF_WINDOWS[name] for name in ("fc", "isfc")})
        windows = labelled_windows(
            self.cohort, self.settings.dominant_events, self.settings, self.people
        )
        samples = windows.samples(decoder.measures)
        ranker = assemble(decoder, samples.layout, windows.options(self.settings.seed))
        feature_index = FeatureIndex(ranker.layout, regions_of(self.cohort))
        return DominantRegions(ranker, feature_index, count, samples, windows.target.values)

    def _shuffles(self, by_default: bool) -> np.ndarray | None:
        count = self.settings.permutations
        count = DEFAULT_PERMUTATIONS * by_default if count is None else count
        if not count or self.settings.leak:
            return None
        return shuffles_within(self.scheme.cells, self.people["groups"], count, self.settings.seed)

    def _edge_p_values(self, recipe: Recipe, final: Fitted) -> tuple[np.ndarray, np.ndarray] | None:
        # Statistics are selected by the real labels, which shuffles could not match.
        shuffles = None if "statistics" in recipe.features else self._shuffles(by_default=True)
        if shuffles is None:
            return None
        k = len(self.target.classes or ())
        targets = np.eye(k)[self.y][:, k == 2 :] if k else self.y[:, None]
        named = final.pipeline.named(self.samples(recipe.measures))
        return family_wise_p(
            named, targets, shuffles, FeatureIndex(final.pipeline.layout, regions_of(self.cohort))
        )

    def _evaluate(
        self, recipe: Recipe, pipeline: Pipeline, shuffles: np.ndarray | None, final: Fitted
    ) -> tuple[HeldOut, list[Explanation]]:
        is_main, folds = recipe is self.recipes[0], self.scheme.folds
        inspectors = explainer(
            pipeline, self.cohort, self.settings, folds, is_main, self.settings.seed
        )
        is_plain_ridge = (
            is_main and recipe.kind == LINEAR and engine.refits_shuffles_cheaply(pipeline)
        )
        p_values = self._edge_p_values(recipe, final) if inspectors and is_main else None
        inspectors["active"] = active_latents
        if is_plain_ridge:
            inspectors["inner"] = baselines.leave_one_out_outputs
        if is_main:
            inspectors |= selection_inspectors(pipeline)
        samples = self.samples(recipe.measures)
        held = engine.cross_validate(
            pipeline,
            samples,
            self.target,
            folds,
            label=f"Fitting {recipe.name}",
            shuffles=shuffles,
            inspectors=inspectors,
        )
        note_collapse(self.cohort, [found for fold in held.notes["active"] for found in fold])
        return held, explanations_of(
            recipe.name, held, inspectors, self.cohort, self.target.classes, p_values
        )

    def _scored(self, model: str, role: str, held: HeldOut) -> Scored:
        return Scored(
            model, "leak" if self.settings.leak else role, self.scheme.name, held, self.resamples
        )

    def _covariate_models(
        self, held: HeldOut, pipeline: Pipeline, samples: Samples
    ) -> list[Scored]:
        folds = self.scheme.folds
        inner = held.notes.get("inner") or baselines.inner_outputs(
            pipeline, samples, self.target, folds, self.settings.seed
        )
        alone, combined = baselines.covariate_models(held, inner, samples, self.target, folds)
        return [
            self._scored("covariates", "baseline", alone),
            self._scored(f"{self.recipes[0].name} + covariates", "combined", combined),
        ]

    def _verdicts(self, scored: list[Scored]) -> list[Verdict]:
        held, by_name = scored[0].held, {one.model: one.held for one in scored}
        metric, units, crossed = (
            scoring.main_metric(held),
            self.people["groups"],
            self.scheme.is_crossed,
        )
        site = self.settings.site
        if held.null_truth is None and self.settings.permutations is None:
            chance = held_out_verdict(held, self.people["site"], site, units, self.resamples)
        else:
            count = 0 if held.null_truth is None else len(held.null_truth)
            test = f"{count} permutations" + f" within {site}" * bool(site) if count else "skipped"
            effect = scoring.above_chance(held, metric, self.resamples)
            chance = decide(
                "above_chance", effect, scoring.permutation_p(held, metric), metric, test
            )
        if "covariates" not in by_name:
            return [chance, Verdict("beyond_covariates")]
        effect = scoring.gain(scored[-1].held, by_name["covariates"], metric, self.resamples)
        p_value = association_p(held, self.people["confounds"], units, crossed)
        test = "a covariance test given the covariates"
        return [
            chance,
            decide("beyond_covariates", effect, p_value, metric, test, chance.answer != "no"),
        ]

    def _model_tables(
        self, final: Fitted, held: HeldOut, explained: bool
    ) -> dict[str, pd.DataFrame]:
        feature_index, tables = FeatureIndex(final.pipeline.layout, regions_of(self.cohort)), {}
        weights = (
            weight_table(final, feature_index, list(self.target.classes or [self.target.name]))
            if explained
            else None
        )
        if weights is not None:
            tables["weights"] = weights
        return tables | selection_tables(held, feature_index, self.cohort.ledger)

    def _trained(self, final: Fitted, samples: Samples, above_chance: str) -> TrainedModel:
        settings, confounds = self.settings, tuple(self.people["confounds"])
        site = confounds[-1] if settings.site else None
        harmonised = confounds[-1:] * (settings.harmonise == "combat")
        return TrainedModel(
            name=self.recipes[0].name,
            pipeline=final.pipeline,
            measures=self.recipes[0].measures,
            regions=regions_of(self.cohort),
            band=self.settings.band,
            target=self.target.name,
            classes=self.target.classes,
            expected=self.target.expected(self.y),
            baseline=training_baseline(final, samples, self.everyone),
            signatures=Signatures.of(samples.X, samples.side["person"]),
            above_chance=above_chance,
            cuts=self.target.cuts(self.everyone) if self.target.by_quantile else self.cuts,
            site=site,
            required=confounds if settings.adjust else harmonised,
            timeline=self.timeline,
        )
