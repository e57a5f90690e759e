"""What `predict` and `decode` share: cross-validating recipes, explaining them, and the model."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mindprint.analyses.inputs import anatomy_of
from mindprint.analyses.results import Tables
from mindprint.analyses.settings import ConfoundSettings, SupervisedSettings
from mindprint.catalogue.cleaning import Cleaning
from mindprint.catalogue.features import Options
from mindprint.catalogue.recipes import Recipe, assemble, linear_recipe
from mindprint.cohort import Cohort, Regions
from mindprint.cohort.roles import Roles
from mindprint.errors import InputError
from mindprint.evaluate import engine
from mindprint.evaluate.comparisons import comparison_tables
from mindprint.evaluate.engine import Inspector, Look
from mindprint.evaluate.held_out import HeldOut
from mindprint.evaluate.latents import active_latents, note_collapse
from mindprint.evaluate.schemes import Splitting
from mindprint.evaluate.scoring import main_metric, null_scores
from mindprint.evaluate.splits import Scheme
from mindprint.evaluate.tables import (
    Scored,
    group_table,
    learning_curve,
    prediction_table,
    score_table,
)
from mindprint.evaluate.targets import Target
from mindprint.evaluate.verdicts import Verdict, verdict_table
from mindprint.explain.attribution import Attributions, Explainer, training_baseline
from mindprint.explain.dominant import DominantRegions
from mindprint.explain.feature_index import FeatureIndex
from mindprint.explain.fingerprints import Explanation, attribution_table
from mindprint.explain.network_scores import MOST_NETWORKS, network_scores
from mindprint.explain.networks import (
    NetworkIndex,
    Outcomes,
    edge_patterns,
    has_networks,
    network_patterns,
)
from mindprint.explain.sources import column_tables, split_explanations
from mindprint.explain.tables import explanation_tables, explanations_of
from mindprint.features.layout import Layout
from mindprint.pipeline.fitting import FittedPipeline
from mindprint.pipeline.pipeline import Pipeline
from mindprint.samples.measures import FisherZ
from mindprint.samples.people import layout_of, measure_afresh, measure_people
from mindprint.samples.samples import Samples
from mindprint.saving.encoding import as_stored
from mindprint.saving.signatures import Signatures
from mindprint.saving.trained import AnySignatures, TrainedModel


def splitting_of(settings: SupervisedSettings) -> Splitting:
    return Splitting(settings.cv, settings.hold_out, settings.train, settings.test)


def cleaning_of(settings: ConfoundSettings, roles: Roles) -> Cleaning:
    if settings.harmonise == "combat" and roles.site is None:
        raise InputError("--harmonise combat needs sites, and none were found. Pass --site.")
    if settings.adjust and not roles.confounds:
        raise InputError("--adjust needs --covariates or --site, and none were found.")
    return Cleaning(settings.harmonise == "combat", settings.adjust, bool(roles.confounds))


@dataclass(frozen=True, eq=False)
class Candidate:
    """A recipe, with the pipeline that it makes and the samples that this takes."""

    recipe: Recipe
    pipeline: Pipeline
    samples: Samples


class Part(NamedTuple):
    """One source of the main model, on its own people. `places` are each sample's row, or -1."""

    supervised: "Supervised"
    candidate: Candidate
    final: FittedPipeline
    places: np.ndarray

    def own(self, held: HeldOut) -> HeldOut:
        held = held.take(self.places[held.rows] >= 0)
        return replace(held, rows=self.places[held.rows])


class Explaining(NamedTuple):
    """How the samples that `have` one source of a model are explained, and under what name."""

    name: str
    explainer: Explainer
    look: Look[dict[str, Attributions] | None]
    have: np.ndarray


@dataclass(frozen=True, eq=False)
class Supervised:
    """One target under one scheme. `names` says who, and which event, each sample is.

    Where the features are a table's, its `columns` stand in for regions.
    """

    cohort: Cohort
    settings: SupervisedSettings
    target: Target
    scheme: Scheme
    names: pd.DataFrame
    columns: dict[str, Regions] | None = field(default=None, kw_only=True)

    def index(self, pipeline: Pipeline) -> FeatureIndex:
        return FeatureIndex(pipeline.layout, self.columns or self.cohort.regions)

    def pipeline(
        self, recipe: Recipe, layout: Layout, options: Options, cleaning: Cleaning | None = None
    ) -> Pipeline:
        """With --dominant, a linear model of the same features picks each fold's regions."""
        count = self.settings.dominant
        pipeline = assemble(recipe, layout, options, cleaning, count)
        if count is None:
            return pipeline
        ranker = assemble(linear_recipe(recipe.features), layout, options, cleaning)
        return replace(pipeline, choose_regions=DominantRegions(ranker, self.index(ranker), count))

    def explains(self, is_main: bool) -> bool:
        methods = self.settings.explain
        return "none" not in methods and (is_main or bool(methods))

    def parts(self, main: Candidate, final: FittedPipeline) -> list[Part | None]:
        """For each source; None for one that too few people had to be fitted."""
        return [Part(self, main, final, np.arange(len(self.names)))]

    def explaining(self, candidate: Candidate) -> list[Explaining]:
        """For each source."""
        settings = self.settings
        explainer = Explainer(
            self.index(candidate.pipeline),
            tuple(dict.fromkeys(settings.explain)),
            len(self.scheme.tested),
            settings.players,
            settings.seed,
        )
        everyone = np.ones(len(self.names), dtype=bool)
        return [Explaining(candidate.recipe.name, explainer, explainer, everyone)]

    def cross_validate(
        self,
        candidate: Candidate,
        is_main: bool,
        *,
        shuffles: np.ndarray | None = None,
        inspectors: Sequence[Inspector[Any]] = (),
        p_values: Sequence[tuple[np.ndarray, np.ndarray] | None] = (),
    ) -> tuple[HeldOut, list[Explanation]]:
        """`p_values` are each source's, of its items and its regions."""
        explaining = self.explaining(candidate) if self.explains(is_main) else []
        attributions = [Inspector(one.look) for one in explaining]
        latents = Inspector(active_latents)
        held = engine.cross_validate(
            candidate.pipeline,
            candidate.samples,
            self.target,
            self.scheme.folds,
            label=f"Fitting {candidate.recipe.name}",
            shuffles=shuffles,
            inspectors=[*inspectors, latents, *attributions],
        )
        ledger = self.cohort.ledger
        note_collapse(ledger, (fit for fold in latents.found for fit in fold))
        explanations = []
        for one, inspector, tested in zip_longest(explaining, attributions, p_values):
            if folds := [fold for fold in inspector.found if fold is not None]:
                own = held.take(one.have[held.rows])
                classes = self.target.classes
                explanations += explanations_of(
                    one.name, one.explainer, folds, own, classes, ledger, tested
                )
        return held, explanations

    def tables(
        self,
        main: Candidate,
        scored: Sequence[Scored],
        verdicts: Sequence[Verdict],
        explanations: Sequence[Explanation],
        grouped_by: Sequence[str],
    ) -> Tables:
        """`grouped_by` are participants' columns, to give the main model's scores by."""
        samples = main.samples
        seed = self.settings.seed
        groupings = {}
        # Events that are only counted in each person's own order have no score of their own.
        # Nor has one of numbers, which are scored across each person's events.
        event = samples.info.event if self.target.classes else None
        if event is not None and len(np.unique(event)) == self.names["event"].nunique():
            groupings["event"] = self.names["event"].to_numpy()
        for column in map(self.cohort.labels, grouped_by):
            groupings[str(column.name)] = column[samples.info.person].to_numpy()
        main_scored = [one for one in scored if one.model == main.recipe.name]
        of_scans, of_tables = split_explanations(explanations, self.cohort.regions)
        tables = {
            "verdicts": verdict_table(verdicts),
            "scores": score_table(scored),
            "predictions": prediction_table(scored, self.names, self.target.classes),
            "group_scores": group_table(main_scored, groupings, samples.info, seed),
            **comparison_tables(scored, samples.info.groups),
            **explanation_tables(of_scans, self.names),
            **column_tables(of_tables, self.names),
        }
        if of_tables:
            tables["attributions"] = attribution_table(explanations)
        held = scored[0].held
        if held.null_outputs is not None:
            metric = main_metric(held)
            nulls = {"metric": metric, "value": null_scores(held, metric)}
            tables["permutations"] = pd.DataFrame(nulls)
        if self.settings.learning_curve:
            tables["learning_curve"] = learning_curve(
                scored[0], main.pipeline, samples, self.target, self.scheme, seed
            )
        return tables

    def carrier_tables(
        self,
        main: Candidate,
        final: FittedPipeline,
        held: HeldOut,
        explanation: Explanation,
        permutations: int,
    ) -> Tables:
        """The edges and networks that follow the target, and what each network predicts."""
        outcomes = Outcomes.of(self.target, main.samples.info, permutations, self.settings.seed)
        tables = {}
        edges = explanation.edge_table
        if edges is not None and edges["p_value"].notna().any():
            X = final.pipeline.cleaned(main.samples)
            index = explanation.feature_index
            tables["edges"] = edge_patterns(X, index, outcomes, edges["p_value"])
        if not has_networks(self._anatomy):
            return tables
        # A Fisher z is about its two regions alone, while the models' features mix in the others.
        plain = (FisherZ(),)
        networks = self._networks(layout_of(self.cohort, plain))
        tables["networks"] = network_patterns(
            lambda rows: measure_afresh(self.cohort.take(rows), plain), networks, outcomes
        )
        samples = main.samples
        if not all(block.is_edges for block in samples.layout):
            samples = Samples(*measure_people(self.cohort, plain), samples.info)
        return tables | self.network_scores(samples, held)

    def network_scores(self, samples: Samples, held: HeldOut) -> Tables:
        """Nothing, where the regions are in too few or too many networks to compare."""
        networks = self._networks(samples.layout)
        if not 1 < len(networks.names) <= MOST_NETWORKS:
            return {}
        folds = [fold for fold in self.scheme.folds if fold.repeat == 0]
        ledger = self.cohort.ledger
        seed = self.settings.seed
        table = network_scores(samples, networks, self.target, folds, held, ledger, seed)
        return {"network_scores": table}

    @cached_property
    def _anatomy(self) -> pd.DataFrame:
        return anatomy_of(self.cohort, self.settings)

    def _networks(self, layout: Layout) -> NetworkIndex:
        return NetworkIndex(FeatureIndex(layout, self.cohort.regions), self._anatomy)

    def final_fit(self, candidate: Candidate) -> FittedPipeline:
        return engine.fit_on_everyone(
            candidate.pipeline, candidate.samples, self.target, self._final_rows
        )

    def trained(self, main: Candidate, final: FittedPipeline, above_chance: str) -> TrainedModel:
        rows = self._final_rows
        return self._trained(
            main,
            replace(final.pipeline, model=as_stored(final.pipeline.model)),
            training_baseline(final, main.samples, rows),
            Signatures.of(self.cohort, main.samples.info.person[rows]),
            above_chance,
        )

    def _trained(
        self,
        main: Candidate,
        pipeline: Pipeline,
        baseline: np.ndarray,
        signatures: AnySignatures,
        above_chance: str,
    ) -> TrainedModel:
        rows = self._final_rows
        return TrainedModel(
            name=main.recipe.name,
            pipeline=pipeline,
            measures=main.recipe.measures,
            regions=self.cohort.regions,
            band=self.settings.band,
            target=self.target.name,
            classes=self.target.classes,
            expected=self.target.expected(self.target.labels(rows)[rows]),
            baseline=baseline,
            signatures=signatures,
            above_chance=above_chance,
            cuts=self.target.cuts(rows),
        )

    @property
    def _final_rows(self) -> np.ndarray:
        """With --train, the model that is saved is the one that was tested."""
        return self.scheme.folds[0].train if self.settings.train else np.arange(len(self.names))
