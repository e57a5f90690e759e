"""Attributions for the held-out samples of one fold, by the cheapest sound route to each method."""

import zlib
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from mindprint.evaluate.splits import Fold
from mindprint.explain.feature_index import FeatureIndex
from mindprint.explain.game import Game, contrasts
from mindprint.explain.gradients import gradient_of, integrated_gradients
from mindprint.explain.lime import lime
from mindprint.explain.shapley import exact_shapley, sampled_shapley
from mindprint.explain.trees import tree_shapley, trees_of
from mindprint.features.layout import column_slices
from mindprint.features.references import TangentSpace
from mindprint.features.scaling import Rescale, column_means
from mindprint.models.outputs import linear_weights, model_logits, model_outputs
from mindprint.pipeline.fitting import Fitted
from mindprint.pipeline.pipeline import Pipeline
from mindprint.runtime.limits import memory_limit_bytes
from mindprint.samples.samples import Samples

DELETED_SHARES = (0.0, 0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1.0)
MOST_EDGE_PLAYERS = 1300
# Feature cells pushed through the model for one method; it caps how many samples are explained.
BUDGET_CELLS = 4e9
_EXACT_EVALUATIONS = 1e6
_DELETION_SAMPLES = 150


@dataclass(frozen=True, eq=False)
class Attributions:
    """Signed values for the samples `rows`: (row, region) and, if the route gives them, (row,
    item).

    `checks` are per row: the `gap` to be explained, and for LIME the `local_fit`. `deletion` is
    (row, ranked or random, share deleted): how far the output moves as regions are removed.
    """

    route: str
    rows: np.ndarray
    regions: np.ndarray
    items: np.ndarray | None = None
    errors: np.ndarray | None = None
    checks: dict[str, np.ndarray] = field(default_factory=dict)
    deletion: np.ndarray | None = None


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
    def keeps_edges(self) -> bool:
        """Whether everyone's attribution to every edge, twice over, leaves memory to spare."""
        return 8 * self.n_samples * len(self.feature_index.first) <= memory_limit_bytes() // 2

    def __call__(self, fitted: Fitted, samples: Samples, fold: Fold) -> dict[str, Attributions]:
        baseline = training_baseline(fitted, samples, fold.train)
        found = self.explain(fitted.pipeline, baseline, samples.take(fold.test))
        return {method: replace(part, rows=fold.test[part.rows]) for method, part in found.items()}

    def explain(
        self, pipeline: Pipeline, baseline: np.ndarray, test: Samples
    ) -> dict[str, Attributions]:
        """Methods that the model does not admit are left out."""
        X = pipeline.named(test)
        X = np.where(np.isnan(X), baseline, X)
        ends = self.feature_index.column_first, self.feature_index.column_second
        game = Game(pipeline.logits, X, baseline, contrasts(pipeline.logits(X)), *ends)
        events = np.zeros(len(X), dtype=int) if test.info.event is None else test.info.event
        keys = [
            [self.seed, zlib.crc32(str(p).encode()), e]
            for p, e in zip(test.info.person, events, strict=True)
        ]
        found: dict[str, Attributions] = {}
        if not self.methods:
            exact = self._closed_form(pipeline, game, (Rescale, TangentSpace))
            gradients = None if exact else self._gradients(pipeline, game)
            found = (
                {"ig": gradients}
                if gradients
                else {"shap": exact or self._sampled("shap", pipeline, game, keys)}
            )
        for method in self.methods:
            part = None if method == "lime" else self._closed_form(pipeline, game, (Rescale,))
            if method == "ig" and (part is None or "tree" in part.route):
                part = self._gradients(pipeline, game)
            elif part is None:
                part = self._sampled(method, pipeline, game, keys)
            if part is not None:
                found[method] = part
        return {
            method: replace(part, deletion=self._deletion(game, part))
            for method, part in found.items()
        }

    def _from_columns(self, route: str, values: np.ndarray, gap: np.ndarray) -> Attributions:
        items = self.feature_index.by_item(values).astype(np.float32, copy=False)
        return Attributions(
            route,
            np.arange(len(items)),
            self.feature_index.by_region(items),
            items if self.keeps_edges else None,
            checks={"gap": gap},
        )

    def _closed_form(
        self, pipeline: Pipeline, game: Game, passable: tuple[type, ...]
    ) -> Attributions | None:
        """Exact values for linear models and trees, where each model input is one named column."""
        steps = [step for branch in pipeline.branches for step in branch.steps]
        if not all(isinstance(step, passable) for step in steps):
            return None
        model, weights = pipeline.model, linear_weights(pipeline.model)
        trees = trees_of(model) if weights is None else None
        if weights is None and trees is None:
            return None
        X, baseline = pipeline.features(game.X), pipeline.features(game.baseline[None])
        # A forest adds up probabilities, not logits, so that is the scale on which it is exact.
        averages = trees is not None and hasattr(model, "classes_") and not hasattr(model, "trees")
        output = model_outputs if averages else model_logits
        gap = ((output(model, X) - output(model, baseline)) * game.contrast).sum(axis=1)
        if weights is not None:
            route, values = (
                "exact, linear",
                (X - baseline) * (game.contrast @ weights).astype(X.dtype),
            )
        else:
            route, values = "exact, trees", tree_shapley(trees or [], X, baseline[0], game.contrast)
        if any(isinstance(step, TangentSpace) for step in steps):
            route += ", in tangent coordinates"
        return self._from_columns(
            route + ", on probabilities" * averages, spread_columns(pipeline, values), gap
        )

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
        whole = getattr(pipeline.model, "layout", None) is not None
        by_edge = self.players == "edges" or (
            self.players == "auto"
            and not whole
            and feature_index.is_edge.any()
            and len(feature_index.first) <= MOST_EDGE_PLAYERS
        )
        if by_edge:
            game = replace(game, first=feature_index.column_item, second=feature_index.column_item)
        n = game.n_players
        n_pairs, n_draws = int(np.clip(256 // n, 2, 6)), max(300, 3 * n)
        exact = method == "shap" and 2.0 ** min(n, 60) <= max(
            _EXACT_EVALUATIONS / self.n_samples, 2 * n_pairs * n
        )
        cost = 2**n if exact else 2 * n_pairs * n if method == "shap" else n_draws
        rows = self._some(len(game.X), BUDGET_CELLS / (cost * game.X.shape[1]))
        game = replace(game, X=game.X[rows], contrast=game.contrast[rows])
        streams = [np.random.default_rng(keys[row]) for row in rows]
        errors, checks = None, {"gap": game.gap()}
        if method == "lime":
            values, fits = lime(game, n_draws, streams)
            route, checks = f"{n_draws} draws", {"local_fit": fits}
        elif exact:
            route, values = "exact, all coalitions", exact_shapley(game)
        else:
            route, (values, errors) = (
                f"{2 * n_pairs} sampled orders",
                sampled_shapley(game, n_pairs, streams),
            )
        route += " of edges" if by_edge else " of regions"
        regions = feature_index.by_region(values) if by_edge else values
        return Attributions(route, rows, regions, values if by_edge else None, errors, checks)

    def _some(self, count: int, affordable: float) -> np.ndarray:
        """This fold's share of the samples that all folds can afford together."""
        share = min(count, int(np.ceil(count * affordable / self.n_samples)))
        return np.sort(np.random.default_rng(self.seed).permutation(count)[:share])

    def _deletion(self, game: Game, found: Attributions) -> np.ndarray:
        n = game.n_players
        counts = np.round(np.array(DELETED_SHARES) * n)[:, None]
        rng, curves = np.random.default_rng(self.seed), []
        affordable = min(
            _DELETION_SAMPLES, BUDGET_CELLS / 100 / (2 * len(counts) * game.X.shape[1])
        )
        for position in self._some(len(found.rows), affordable):
            ranks = np.argsort(np.argsort(-np.abs(found.regions[position]))), rng.permutation(n)
            worth = game.worth(
                found.rows[position], np.concatenate([rank >= counts for rank in ranks])
            )
            curves.append(np.abs(worth - worth[0]).reshape(2, -1))
        return np.array(curves)


def training_baseline(fitted: Fitted, samples: Samples, train: np.ndarray) -> np.ndarray:
    """The training side's mean named features: the background of every method."""
    pipeline = fitted.pipeline
    if not any(branch.steps or branch.kept is not None for branch in pipeline.branches):
        mean = getattr(pipeline.model, "mean_", None)
        return (
            column_means(fitted.training.X[fitted.training.rows])
            if mean is None
            else np.asarray(mean)
        )
    return column_means(pipeline.named(samples.take(train)))


def spread_columns(pipeline: Pipeline, values: np.ndarray) -> np.ndarray:
    """(row, model input) -> (row, named column), with zero for regions that were not kept."""
    if pipeline.branches[0].kept is None:
        return values
    slices = column_slices(pipeline.layout)
    kept = [
        np.arange(s.start, s.stop)[b.kept] for b, s in zip(pipeline.branches, slices, strict=True)
    ]
    spread = np.zeros((len(values), slices[-1].stop), dtype=values.dtype)
    spread[:, np.concatenate(kept)] = values
    return spread
