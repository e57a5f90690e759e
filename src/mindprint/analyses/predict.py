"""Can the brain data predict this, is that real, and which connections carry it?"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from mindprint.analyses.inputs import (
    count_edges,
    load_events,
    prepare,
    require_cohort,
    with_roles,
    without_reference,
)
from mindprint.analyses.keywords import takes_keywords
from mindprint.analyses.many_targets import Brevity, TargetRuns, note_no_target, with_own_roles
from mindprint.analyses.results import Prediction, Result, Tables
from mindprint.analyses.settings import PredictSettings
from mindprint.analyses.stacked import Stacked, with_sources
from mindprint.analyses.supervised import Candidate, Part, Supervised, cleaning_of, splitting_of
from mindprint.catalogue.features import OF_WINDOWS, Options
from mindprint.catalogue.recipes import (
    Recipe,
    assemble,
    linear_recipe,
    recipes_for,
    require_libraries,
)
from mindprint.cohort import Cohort, Events
from mindprint.cohort.column_names import column_about
from mindprint.cohort.columns import plain_name
from mindprint.cohort.roles import Roles
from mindprint.errors import InputError, listing
from mindprint.evaluate import baselines, scoring
from mindprint.evaluate.adaptation import typical_scores
from mindprint.evaluate.audit import audit
from mindprint.evaluate.engine import Inspector, cross_validate
from mindprint.evaluate.held_out import HeldOut
from mindprint.evaluate.leaks import leaked
from mindprint.evaluate.motion import motion_tables
from mindprint.evaluate.person_tests import (
    DEFAULT_PERMUTATIONS,
    chance_verdict,
    covariates_verdict,
    stratified,
)
from mindprint.evaluate.schemes import note_lone_sites
from mindprint.evaluate.tables import Scored, chance_beside, score_table
from mindprint.evaluate.target_lists import listed_targets, sole_target
from mindprint.evaluate.targets import (
    class_target,
    find_target,
    has_class,
    refuse_copies,
    without_rare_classes,
)
from mindprint.evaluate.verdicts import Verdict
from mindprint.explain.dominant import DominantRegions
from mindprint.explain.fingerprints import Explanation
from mindprint.explain.linear import weight_table
from mindprint.explain.selections import Selections
from mindprint.explain.significance import family_wise_p, shuffled_residuals
from mindprint.explain.source_scores import SourceScores
from mindprint.explain.sources import split_explanations
from mindprint.features.connectivity import KINDS
from mindprint.features.layout import column_slices
from mindprint.models.ridge_solver import working_bytes
from mindprint.pipeline.fitting import FittedPipeline
from mindprint.pipeline.pipeline import Pipeline
from mindprint.runtime.limits import require_memory
from mindprint.samples.measures import Measure, WholeSeries, person_measures
from mindprint.samples.people import measure_people
from mindprint.samples.run_grid import RunGrid
from mindprint.samples.samples import SampleInfo, Samples
from mindprint.samples.sources import Source, measure_sources
from mindprint.samples.visits import require_subtractable
from mindprint.samples.window_measures import window_measures
from mindprint.samples.window_plan import WindowSpec
from mindprint.samples.windows import Windows
from mindprint.saving.borrowing import open_lenders
from mindprint.saving.trained import Lenders, TrainedModel
from mindprint.stats.shuffles import shuffles_within


@takes_keywords(PredictSettings)
def predict(cohort: Cohort, *, settings: PredictSettings) -> Result[PredictSettings]:
    """Cross-validate models of columns of the participants table, and test the result.

    Parameters
    ----------
    cohort
        From `load` or `Cohort.from_arrays`.

    Returns
    -------
    A result whose tables include `verdicts`, `scores`, `predictions` and `attributions`. Its
    `model` is for `apply`. With several targets it has the table `targets`, and each one's own
    result in `by_target`.

    Examples
    --------
    >>> import mindprint
    >>> result = mindprint.predict(mindprint.simulate_cohort(120, 12), target="group")
    >>> result.answer("above_chance")
    'yes'
    """
    recipes = recipes_for(settings.model, settings.features, windows=False)
    require_libraries(recipes, settings.device, settings.explain)
    start = partial(_start, cohort, open_lenders(settings.borrow, settings.unsigned_lenders))
    if (only := sole_target(require_cohort(cohort).participants, settings.target)) is not None:
        return start(settings.model_copy(update={"target": only}), None).run()
    if settings.leak:
        raise InputError("A leak is shown on one target at a time.")
    prepared = prepare(cohort, settings)
    # Not the columns that --sessions adds: "change in x" would be x again, without its baseline.
    named = listed_targets(cohort.participants, settings.target)
    optional = frozenset(name for name, is_named in named.items() if not is_named)
    each = _settings_of_each(prepared, settings, named)
    asks_to_explain = bool(settings.explain) and "none" not in settings.explain
    many = TargetRuns(start, prepared, settings, each, optional, asks_to_explain).run()
    many.tables.update(motion_tables(prepared))
    return many


def prediction_scores(cohort: Cohort, settings: PredictSettings) -> pd.DataFrame:
    """The models' scores on one target, as `predict` would give them, and nothing else."""
    lenders = open_lenders(settings.borrow, settings.unsigned_lenders)
    return _start(cohort, lenders, settings, None).scores()


def _settings_of_each(
    cohort: Cohort, settings: PredictSettings, named: Mapping[str, bool]
) -> dict[str, PredictSettings]:
    """--positive is for the targets that have that class, and --bins for those of amounts."""
    roles = (settings.site, settings.family, settings.hold_out)
    reserved = {plain_name(name) for name in roles if name}
    each = {}
    for name, is_named in named.items():
        if not is_named and plain_name(name) in reserved:
            note_no_target(cohort.ledger, name, "it says how people are split")
            continue
        column = cohort.participants[name]
        changes: dict[str, object] = {}
        if not has_class(column, settings.positive, cohort.levels):
            changes["positive"] = None
        if column.nunique() <= 2 or not pd.api.types.is_numeric_dtype(column):
            changes["bins"] = ()
        each[name] = with_own_roles(settings, name).model_copy(update=changes)
    if not each:
        raise InputError(f"--target matches only {listing(named)}, by which people are split.")
    if settings.positive is not None and not any(one.positive for one in each.values()):
        raise InputError(
            f"No target has two classes of which one is '{settings.positive}'. Check --positive."
        )
    return each


def _start(
    cohort: Cohort, lenders: Lenders, settings: PredictSettings, brevity: Brevity | None
) -> "_Predicting":
    """For one target."""
    recipes = recipes_for(settings.model, settings.features, windows=False)
    if brevity is not None:
        settings = settings.model_copy(update={"explain": ("none",)})
    chosen = splitting_of(settings).people(prepare(cohort, settings))
    chosen, roles = with_roles(chosen, settings, [str(settings.target)])
    if not settings.bins:
        chosen = without_rare_classes(chosen, str(settings.target), settings.classes)
    chosen, sources = with_sources(cohort, chosen, roles, settings, lenders)
    chosen, reference = without_reference(cohort, chosen, roles, settings)
    events = None
    if settings.dominant_events is not None:
        if settings.dominant is None:
            raise InputError("--dominant-events needs --dominant, the number of regions to keep.")
        events = load_events(
            settings.dominant_events, chosen, settings.state_column, settings.states
        )
    return _Predicting(
        chosen, roles, reference, events, recipes, sources, lenders, settings, brevity
    )


class _Predicting:
    """`reference` are the people of --isfc-group, and `events` those of --dominant-events."""

    def __init__(
        self,
        cohort: Cohort,
        roles: Roles,
        reference: Cohort | None,
        events: Events | None,
        recipes: list[Recipe],
        sources: Sequence[Source],
        lenders: Lenders,
        settings: PredictSettings,
        brevity: Brevity | None,
    ) -> None:
        self.brevity = brevity
        self.cohort = cohort
        self.roles = roles
        self.reference = reference
        self.events = events
        self.settings = settings
        self.recipes = recipes
        self.sources = sources
        require_subtractable(cohort, (name for one in self.recipes for name in one.features))
        self.cleaning = cleaning_of(settings, roles)
        self.people = people = SampleInfo.of(cohort, roles)
        self.target = target = find_target(
            cohort, str(settings.target), settings.positive, settings.classes, settings.bins
        )
        refuse_copies(target, people.confounds, self.cleaning.columns_in_features(people))
        self.y = target.labels(np.arange(len(cohort)))
        self.scheme = splitting_of(settings).scheme(
            cohort, people, self.y, settings.seed, self._is_quick()
        )
        asked = settings.permutations
        usual = DEFAULT_PERMUTATIONS if brevity is None else brevity.permutations
        self.permutations = usual if asked is None else asked
        note_lone_sites(cohort, people.site)
        for fold in self.scheme.folds:
            self.cleaning.note_sites(cohort.ledger, people.site[fold.train], people.site[fold.test])
        about = (cohort, settings, target, self.scheme, cohort.names())
        self.supervised = Stacked(*about, sources, lenders) if sources else Supervised(*about)
        needs_grid = any(WholeSeries() in recipe.measures for recipe in self.recipes)
        self.grid = (
            RunGrid.of(cohort, reference or cohort) if needs_grid and cohort.regions else None
        )
        self.samples = cache(self._measure)
        self._require_memory()
        self.resamples = scoring.resample(
            people.groups[self.scheme.tested], self.scheme.is_crossed, settings.seed
        )

    def _is_quick(self) -> bool:
        """Whether the folds share their features, so that more of them cost little."""
        are_shared = all(recipe.features.keys() <= KINDS.keys() for recipe in self.recipes)
        are_quick = all(recipe.model.is_quick for recipe in self.recipes)
        # Classes that are cut at training quantiles would differ between repeats.
        return are_shared and are_quick and not (self.settings.dominant or self.target.by_quantile)

    def _require_memory(self) -> None:
        """Features may live on disk, but kernels, permutations and one fold's test side may not."""
        tested = [len(fold.test) for fold in self.scheme.folds]
        people = len(self.cohort)
        edges = count_edges(self.cohort)
        further_classes = len((self.target.classes or ())[2:])
        require_memory(
            working_bytes(people, edges)
            + 100 * sum(tested) * self.permutations
            + 32 * further_classes * people * self.permutations
            + 12 * max(tested) * edges,
            f"Predicting {people:,} people from {edges:,} edges",
            "Use fewer people, regions or permutations, or more folds.",
        )

    def run(self) -> Prediction:
        settings = self.settings
        supervised = self.supervised
        # Built first, so that a mistake in the last model's options costs no waiting.
        main, *others = [self._candidate(recipe) for recipe in self.recipes]
        final = supervised.final_fit(main)
        parts = supervised.parts(main, final)
        is_cheap = main.pipeline.refits_shuffles_cheaply
        refits = is_cheap or bool(settings.permutations)
        selections = Selections(main.pipeline)
        inner = Inspector(baselines.leave_one_out_outputs, every_repeat=True)
        inspectors: list[Inspector[Any]] = list(selections.inspectors)
        if final.held_out is not None:
            inspectors.append(inner)
        by_source = SourceScores(self.sources, main.samples, self.scheme.folds)
        held, explanations = supervised.cross_validate(
            main,
            is_main=True,
            shuffles=self._shuffles(self.permutations, settings.seed) if refits else None,
            inspectors=[*inspectors, *by_source.inspectors],
            p_values=list(map(self._edge_p_values, parts)) if supervised.explains(True) else (),
        )
        held = stratified(held, self.people, self.scheme.is_given)
        scored = [self._scored(main.recipe.name, "main", held)]
        scored += by_source.scored(scored[0], self.cohort.ledger)
        for other in others:
            theirs, explained = supervised.cross_validate(other, is_main=False)
            scored.append(self._scored(other.recipe.name, "comparison", theirs.like(held)))
            explanations += explained
        scored.append(chance_beside(scored[0]))
        verdicts = []
        if not settings.leak:
            baseline = self._covariate_models(main, held, inner.found)
            scored += baseline
            verdicts = self._verdicts(held, baseline)
        sex = column_about(self.cohort.participants, "sex")
        usual = () if self.brevity else (self.roles.site, sex)
        grouped_by = [name for name in (*usual, *settings.by) if name]
        tables = supervised.tables(main, scored, verdicts, explanations, grouped_by)
        if self.brevity is None:
            tables |= motion_tables(self.cohort)
        if not settings.leak:
            targets = self.brevity.targets if self.brevity else [self.target.name]
            skipped = (*targets, self.roles.site, self.roles.family, self.roles.person)
            tables["confounds"] = audit(
                self.cohort, held, self.people.groups, self.scheme.is_crossed, skipped
            )
        tables |= by_source.tables(scored, tables, supervised.names)
        of_scans, _ = split_explanations(explanations, self.cohort.regions)
        if explanations or (self.brevity and self.brevity.keeps_weights):
            tables |= self._patterns(parts, held, of_scans)
        if selections.inspectors:
            tables |= selections.tables(supervised.index(final.pipeline), self.cohort.ledger)
        return Prediction(
            analysis="predict",
            settings=settings,
            cohort=self.cohort,
            roles=self.roles,
            tables=tables,
            scored=scored,
            explanations=of_scans,
            model=self._trained(main, final, held, verdicts[0].answer) if verdicts else None,
            target=self.target,
            recipes=self.recipes,
            is_brief=self.brevity is not None,
            shuffles=self.permutations,
            shuffles_cheaply=is_cheap or not refits,
            stacked=self.sources,
        )

    def scores(self) -> pd.DataFrame:
        scored = []
        for one in map(self._candidate, self.recipes):
            held = cross_validate(one.pipeline, one.samples, self.target, self.scheme.folds)
            held = stratified(held, self.people, self.scheme.is_given)
            scored.append(self._scored(one.recipe.name, "comparison", held))
        return score_table(scored)

    def refitted_p(self, count: int, seed: int) -> float:
        main = self._candidate(self.recipes[0])
        shuffles = self._shuffles(count, seed)
        folds = self.scheme.folds
        held = cross_validate(main.pipeline, main.samples, self.target, folds, shuffles=shuffles)
        held = stratified(held, self.people, self.scheme.is_given)
        return scoring.permutation_p(held, scoring.main_metric(held))

    def _patterns(
        self, parts: Sequence[Part | None], held: HeldOut, of_scans: Sequence[Explanation]
    ) -> Tables:
        """Each linear model's weights, and the edges and networks of the first scans."""
        outputs = list(self.target.classes or [self.target.name])
        weights = [
            weight_table(part.final, part.supervised.index(part.final.pipeline), outputs)
            for part in filter(None, parts)
        ]
        linear = [table for table in weights if table is not None]
        tables = {"weights": pd.concat(linear, ignore_index=True)} if linear else {}
        first = parts[0]
        if first is None or not of_scans or self.settings.leak:
            return tables
        return tables | first.supervised.carrier_tables(
            first.candidate, first.final, first.own(held), of_scans[0], self.permutations
        )

    def _measure(self, measures: tuple[Measure, ...]) -> Samples:
        samples = measure_sources(self.sources, self.cohort, self.people, measures, self.grid)
        samples.note_gaps(self.cohort.ledger)
        leak = self.settings.leak
        return samples if leak is None else leaked(leak, samples, self.target, self.cohort)

    def _candidate(self, recipe: Recipe) -> Candidate:
        settings = self.settings
        samples = self.samples(person_measures(recipe.measures))
        n_classes = len(self.target.classes or ())
        options = Options(n_classes, settings.seed, settings.device, settings.encode)
        if isinstance(self.supervised, Stacked):
            stack = self.supervised.stack(recipe, samples, options, self.cleaning)
            return Candidate(recipe, stack, samples)
        pipeline = self.supervised.pipeline(recipe, samples.layout, options, self.cleaning)
        dominant = pipeline.choose_regions
        if isinstance(dominant, DominantRegions) and self.events is not None:
            dominant = self._dominant_in_events(self.events, dominant.count)
        elif isinstance(dominant, DominantRegions):
            dominant = replace(dominant, ranker=self._with_reference(dominant.ranker, recipe))
        pipeline = replace(self._with_reference(pipeline, recipe), choose_regions=dominant)
        return Candidate(recipe, pipeline, samples)

    def _with_reference(self, pipeline: Pipeline, recipe: Recipe) -> Pipeline:
        """With --isfc-group, ISFC's reference is those people, in every fold."""
        if self.reference is None:
            return pipeline
        X, layout = measure_people(self.reference, person_measures(recipe.measures), self.grid)
        columns = column_slices(layout)
        branches = [
            replace(one, reference=one.reference.fit(X[:, columns[one.source]]), is_fixed=True)
            if one.reference
            else one
            for one in pipeline.branches
        ]
        return replace(pipeline, branches=tuple(branches))

    def _dominant_in_events(self, events: Events, count: int) -> DominantRegions:
        settings = self.settings
        spec = WindowSpec.of(self.cohort, events, settings.lag, settings.window)
        windows = Windows.of(self.cohort, events, spec, self.people)
        states = class_target("state", windows.plan["state"], None)
        decoder = linear_recipe({name: OF_WINDOWS[name] for name in ("fc", "isfc")})
        samples = windows.samples(window_measures(decoder.measures))
        options = Options(
            len(states.classes or ()),
            settings.seed,
            n_events=len(windows.event_names),
            isfc_reference="blind",
        )
        ranker = assemble(decoder, samples.layout, options)
        return DominantRegions(ranker, self.supervised.index(ranker), count, samples, states.values)

    def _shuffles(self, count: int, seed: int) -> np.ndarray | None:
        if not count or self.settings.leak:
            return None
        return shuffles_within(
            self.scheme.cells, self.people.groups, count, seed, across_sizes=True
        )

    def _edge_p_values(self, part: Part | None) -> tuple[np.ndarray, np.ndarray] | None:
        if part is None or not self.permutations or self.settings.leak:
            return None
        supervised, main, final, places = part
        # Statistics are selected by the real labels, which shuffles could not match.
        if any(block.feature == "statistics" for block in main.samples.layout):
            return None
        targets = self.target.columns(self.y[places >= 0])
        info = main.samples.info
        residuals = shuffled_residuals(targets, info, self.permutations, self.settings.seed)
        cleaned = final.pipeline.cleaned(main.samples)
        return family_wise_p(cleaned, residuals, supervised.index(final.pipeline))

    def _scored(self, model: str, role: str, held: HeldOut) -> Scored:
        role = "leak" if self.settings.leak else role
        return Scored(model, role, self.scheme.name, held, self.resamples)

    def _covariate_models(self, main: Candidate, held: HeldOut, inner: list[Any]) -> list[Scored]:
        """The covariates alone, and then with the brain; nothing, where there are none."""
        if not self.roles.confounds:
            return []
        folds = self.scheme.folds
        inner = inner or baselines.inner_outputs(
            main.pipeline, main.samples, self.target, folds, self.settings.seed
        )
        alone, combined = baselines.covariate_models(held, inner, self.people, self.target, folds)
        return [
            self._scored("covariates", "baseline", alone),
            self._scored(f"{main.recipe.name} + covariates", "combined", combined),
        ]

    def _verdicts(self, held: HeldOut, baseline: list[Scored]) -> list[Verdict]:
        people = self.people
        above_chance = chance_verdict(
            held, people.groups, self.resamples, self.permutations, self.settings.seed
        )
        if not baseline:
            return [above_chance, Verdict("beyond_covariates")]
        alone, combined = (one.held for one in baseline)
        beyond = covariates_verdict(held, alone, combined, people, self.resamples, above_chance)
        return [above_chance, beyond]

    def _trained(
        self, main: Candidate, final: FittedPipeline, held: HeldOut, above_chance: str
    ) -> TrainedModel:
        typical = typical_scores(held.truth, held.outputs)
        if final.held_out is not None:
            # The folds' models had fewer people, and regress to the mean more than this one.
            typical = typical_scores(final.training.y, final.held_out)
        confounds = tuple(self.people.confounds)
        required = confounds[-1:] if self.cleaning.harmonise else ()
        return replace(
            self.supervised.trained(main, final, above_chance),
            site=confounds[-1] if self.roles.site else None,
            required=confounds if self.cleaning.adjust else required,
            grid=self.grid,
            typical=typical,
            sessions=self.settings.sessions,
        )
