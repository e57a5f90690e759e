"""Attributions for the held-out samples of one fold, by the cheapest sound route to each method."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from mindprint.evaluate.splits import Fold
from mindprint.explain.feature_index import FeatureIndex
from mindprint.explain.game import Game, contrasts
from mindprint.explain.gradients import gradient_of, integrated_gradients
from mindprint.explain.lime import lime
from mindprint.explain.shapley import exact_shapley, sampled_shapley
from mindprint.explain.trees import tree_shapley
from mindprint.features.layout import column_slices
from mindprint.features.references import TangentSpace
from mindprint.features.scaling import Rescale, column_means
from mindprint.models.base import LinearModel
from mindprint.models.outputs import linear_weights, model_logits, model_outputs, trees_of
from mindprint.models.protocols import MayReadMatrices
from mindprint.pipeline.fitting import FittedPipeline
from mindprint.pipeline.pipeline import Pipeline
from mindprint.runtime.allocation import memory_limit_bytes
from mindprint.runtime.arrays import pieces
from mindprint.runtime.randomness import Stream, generator
from mindprint.samples.samples import Samples

DELETED_SHARES = (0.0, 0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1.0)
MOST_EDGE_PLAYERS = 1300
# Feature cells pushed through the model for one method; it caps how many samples are explained.
BUDGET_CELLS = 4e9
_EXACT_EVALUATIONS = 1e6
_DELETION_SAMPLES = 150
_MOST_EDGE_CELLS = 2**28


@dataclass(frozen=True, eq=False)
class Attributions:
    """Signed values for the samples `rows`: (row, region) and, by some routes, (row, item).

    `checks` are per row: the `gap` to be explained, and for LIME the `local_fit`. `deletion` is
    (row, ranked or random, share deleted): how far the output moves as regions are removed.
    Where `has_items` is given, only the rows that it marks have `items`.
    """

    route: str
    rows: np.ndarray
    regions: np.ndarray
    items: np.ndarray | None = None
    errors: np.ndarray | None = None
    checks: dict[str, np.ndarray] = field(default_factory=dict)
    deletion: np.ndarray | None = None
    has_items: np.ndarray | None = None

    @classmethod
    def joined(cls, parts: Sequence["Attributions"]) -> "Attributions":
        """Of different rows, by one route."""

        def of_all(name: str) -> Any:
            arrays = [vars(part)[name] for part in parts]
            return None if arrays[0] is None else np.concatenate(arrays)

        first = parts[0]
        arrays = {name: of_all(name) for name in vars(first).keys() - {"route", "checks"}}
        checks = {
            name: np.concatenate([one.checks[name] for one in parts]) for name in first.checks
        }
        return cls(first.route, checks=checks, **arrays)


@dataclass(frozen=True, eq=False)
class Explainer:
    """An inspector for the engine. No `methods` means the cheapest sound one.

    `n_samples` is how many samples all folds will explain together.
    """

    feature_index: FeatureIndex
    methods: tuple[str, ...]
    n_samples: int
    players: Literal["auto", "edges", "regions"] = "auto"
    seed: int = 0

    @property
    def samples_by_edge(self) -> float:
        """How many samples' attributions to every edge are kept: all, if that spares memory."""
        most_cells = min(_MOST_EDGE_CELLS, memory_limit_bytes() / 16)
        affordable = most_cells / len(self.feature_index.first)
        return self.n_samples if self.n_samples <= affordable else affordable / 4

    def __call__(
        self, fitted: FittedPipeline, samples: Samples, fold: Fold
    ) -> dict[str, Attributions]:
        baseline = training_baseline(fitted, samples, fold.train)
        found = self.explain(fitted.pipeline, baseline, samples.take(fold.test))
        return {method: replace(part, rows=fold.test[part.rows]) for method, part in found.items()}

    def explain(
        self, pipeline: Pipeline, baseline: np.ndarray, test: Samples
    ) -> dict[str, Attributions]:
        """Methods that the model does not admit are left out."""
        by_method: dict[str, list[Attributions]] = {}
        for some in pieces(len(test), len(baseline)):
            rows = np.arange(len(test))[some]
            for method, part in self._explain(pipeline, baseline, test.take(rows)).items():
                by_method.setdefault(method, []).append(replace(part, rows=rows[part.rows]))
        return {method: Attributions.joined(parts) for method, parts in by_method.items()}

    def _explain(
        self, pipeline: Pipeline, baseline: np.ndarray, test: Samples
    ) -> dict[str, Attributions]:
        X = pipeline.cleaned(test)
        X = np.where(np.isnan(X), baseline, X)
        ends = self.feature_index.column_first, self.feature_index.column_second
        game = Game(pipeline.logits, X, baseline, contrasts(pipeline.logits(X)), *ends)
        events = np.zeros(len(X), dtype=int) if test.info.event is None else test.info.event
        # A stream of each sample's own, so that its explanation does not depend on its company.
        keys = [
            [self.seed, zlib.crc32(str(p).encode()), e]
            for p, e in zip(test.info.person, events, strict=True)
        ]
        if self.methods:
            found = {method: self._by(method, pipeline, game, keys) for method in self.methods}
        elif exact := self._closed_form(pipeline, game, (Rescale, TangentSpace)):
            found = {"shap": exact}
        elif gradients := self._gradients(pipeline, game):
            found = {"ig": gradients}
        else:
            found = {"shap": self._sampled("shap", pipeline, game, keys)}
        return {
            method: replace(part, deletion=self._deletion(game, part))
            for method, part in found.items()
            if part is not None
        }

    def _by(
        self, method: str, pipeline: Pipeline, game: Game, keys: list[list[int]]
    ) -> Attributions | None:
        if method == "lime":
            return self._sampled(method, pipeline, game, keys)
        if method == "shap":
            exact = self._closed_form(pipeline, game, (Rescale,))
            return exact or self._sampled(method, pipeline, game, keys)
        # A linear model's integrated gradients are its Shapley values.
        is_linear = linear_weights(pipeline.model) is not None
        exact = self._closed_form(pipeline, game, (Rescale,)) if is_linear else None
        return exact or self._gradients(pipeline, game)

    def _from_columns(self, route: str, values: np.ndarray, gap: np.ndarray) -> Attributions:
        items = self.feature_index.by_item(values).astype(np.float32, copy=False)
        rows = np.arange(len(items))
        regions = self.feature_index.by_region(items)
        has_items = np.isin(rows, self._share_of(len(rows), self.samples_by_edge))
        return Attributions(
            route, rows, regions, items[has_items], checks={"gap": gap}, has_items=has_items
        )

    def _closed_form(
        self, pipeline: Pipeline, game: Game, passable: tuple[type, ...]
    ) -> Attributions | None:
        """Exact values for linear models and trees, where each input is one cleaned column."""
        if not all(isinstance(step, passable) for step in pipeline.steps):
            return None
        model = pipeline.model
        weights = linear_weights(model)
        trees = trees_of(model)
        if weights is None and trees is None:
            return None
        X = pipeline.features(game.X)
        baseline = pipeline.features(game.baseline[None])
        if trees is None:
            assert weights is not None
            route = "exact, linear"
            values = X - baseline
            values *= game.contrast.astype(X.dtype) @ weights.astype(X.dtype)
        else:
            route = "exact, trees"
            values = tree_shapley(trees.trees, X, baseline[0], game.contrast)
        if any(isinstance(step, TangentSpace) for step in pipeline.steps):
            route += ", in tangent coordinates"
        output: Callable[[Any, np.ndarray], np.ndarray] = model_logits
        # A forest adds up probabilities, not logits, so that is the scale on which it is exact.
        if trees is not None and trees.gives_probabilities:
            route += ", on probabilities"
            output = model_outputs
        gap = ((output(model, X) - output(model, baseline)) * game.contrast).sum(axis=1)
        return self._from_columns(route, spread_columns(pipeline, values), gap)

    def _gradients(self, pipeline: Pipeline, game: Game) -> Attributions | None:
        gradient = gradient_of(pipeline)
        if gradient is None:
            return None
        return self._from_columns(
            "integrated gradients", integrated_gradients(game, gradient), game.gap()
        )

    def _sampled(
        self, method: str, pipeline: Pipeline, game: Game, keys: list[list[int]]
    ) -> Attributions:
        feature_index = self.feature_index
        # Networks that read a matrix as a graph or an image are explained by whole regions.
        model = pipeline.model
        reads_matrices = isinstance(model, MayReadMatrices) and model.reads_matrices
        by_edge = self.players == "edges" or (
            self.players == "auto"
            and not reads_matrices
            and feature_index.is_edge.any()
            and len(feature_index.first) <= MOST_EDGE_PLAYERS
        )
        if by_edge:
            game = replace(game, first=feature_index.column_item, second=feature_index.column_item)
        n = game.n_players
        n_pairs = int(np.clip(256 // n, 2, 6))
        n_draws = max(300, 3 * n)
        evaluations = n_draws if method == "lime" else 2 * n_pairs * n
        most_coalitions = max(_EXACT_EVALUATIONS / self.n_samples, evaluations)
        exact = method == "shap" and 2.0 ** min(n, 60) <= most_coalitions
        if exact:
            evaluations = 2**n
        rows = self._share_of(len(game.X), BUDGET_CELLS / (evaluations * game.X.shape[1]))
        game = replace(game, X=game.X[rows], contrast=game.contrast[rows])
        streams = [np.random.default_rng(keys[row]) for row in rows]
        errors = None
        checks = {"gap": game.gap()}
        if method == "lime":
            values, fits = lime(game, n_draws, streams)
            route = f"{n_draws} draws"
            checks = {"local_fit": fits}
        elif exact:
            route = "exact, all coalitions"
            values = exact_shapley(game)
        else:
            route = f"{2 * n_pairs} sampled orders"
            values, errors = sampled_shapley(game, n_pairs, streams)
        route += " of edges" if by_edge else " of regions"
        regions = feature_index.by_region(values) if by_edge else values
        return Attributions(route, rows, regions, values if by_edge else None, errors, checks)

    def _share_of(self, count: int, affordable: float) -> np.ndarray:
        """This fold's share of the samples that all folds can afford together."""
        share = min(count, int(np.ceil(count * affordable / self.n_samples)))
        return np.sort(generator(self.seed, Stream.EXPLAINED_SAMPLES).permutation(count)[:share])

    def _deletion(self, game: Game, found: Attributions) -> np.ndarray:
        n = game.n_players
        counts = np.round(np.array(DELETED_SHARES) * n)[:, None]
        rng = generator(self.seed, Stream.RANDOM_DELETION)
        curves = []
        affordable = min(
            _DELETION_SAMPLES, BUDGET_CELLS / 100 / (2 * len(counts) * game.X.shape[1])
        )
        for position in self._share_of(len(found.rows), affordable):
            ranks = np.argsort(np.argsort(-np.abs(found.regions[position]))), rng.permutation(n)
            worth = game.worth(
                found.rows[position], np.concatenate([rank >= counts for rank in ranks])
            )
            curves.append(np.abs(worth - worth[0]).reshape(2, -1))
        return np.array(curves)


def training_baseline(fitted: FittedPipeline, samples: Samples, train: np.ndarray) -> np.ndarray:
    """The training side's mean cleaned features: the background of every method."""
    pipeline = fitted.pipeline
    if not pipeline.model_takes_cleaned:
        return column_means(pipeline.cleaned(samples.take(train)))
    if isinstance(pipeline.model, LinearModel):  # It knows the mean, which saves copying the rows.
        return pipeline.model.mean_
    return column_means(fitted.training.X[fitted.training.rows])


def spread_columns(pipeline: Pipeline, values: np.ndarray) -> np.ndarray:
    """(row, model input) -> (row, cleaned column), with zero for regions that were not kept."""
    if pipeline.branches[0].kept is None:
        return values
    slices = column_slices(pipeline.layout)
    kept = [
        np.arange(s.start, s.stop)[b.kept] for b, s in zip(pipeline.branches, slices, strict=True)
    ]
    spread = np.zeros((len(values), slices[-1].stop), dtype=values.dtype)
    spread[:, np.concatenate(kept)] = values
    return spread
