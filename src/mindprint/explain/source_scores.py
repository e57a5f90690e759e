"""What each source of a stack predicts alone, and what it adds to the others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mindprint.cohort import Ledger
from mindprint.evaluate import scoring
from mindprint.evaluate.comparisons import narrowed
from mindprint.evaluate.engine import Inspector
from mindprint.evaluate.held_out import mean_over_repeats
from mindprint.evaluate.splits import Fold
from mindprint.evaluate.tables import Scored
from mindprint.explain.game import contrasts
from mindprint.models.combiner import has_source
from mindprint.models.outputs import outputs_from_logits
from mindprint.pipeline.fitting import FittedPipeline
from mindprint.pipeline.stack import Stack, as_sources
from mindprint.samples.samples import Samples
from mindprint.samples.sources import Source

_LEAST_SCORED = 5


@dataclass(frozen=True, eq=False)
class _Parts:
    """For one fold's test side, (source, sample, output), with NaN where a source is lacking.

    `shares` are what each source adds to the stack's logits, and `weights` are per source.
    """

    alone: np.ndarray
    without: np.ndarray
    shares: np.ndarray
    weights: np.ndarray


def source_shares(stack: Stack, logits: np.ndarray) -> np.ndarray:
    """(sample, source, output): each source's Shapley value for the stack's logits."""
    weights = stack.model.terms(has_source(logits))[0][0]
    return np.asarray(weights[..., None] * (logits - stack.model.centres))


def _parts(fitted: FittedPipeline, samples: Samples, fold: Fold) -> _Parts:
    stack = fitted.pipeline
    assert isinstance(stack, Stack)
    logits = stack.source_logits(samples.take(fold.test))
    alone = [
        own if member is None else outputs_from_logits(member.model, own)
        for member, own in zip(stack.members, logits.swapaxes(0, 1), strict=True)
    ]
    removed = np.eye(len(stack.members), dtype=bool)[..., None]
    without = [stack.combined(np.where(gone, np.nan, logits)) for gone in removed]
    usable = np.array([[member is not None for member in stack.members]])
    return _Parts(
        np.array(alone),
        np.array(without),
        source_shares(stack, logits).swapaxes(0, 1),
        stack.model.terms(usable)[0][0, 0],
    )


class SourceScores:
    """Pass `inspectors` to the engine, and then ask for the scores and tables.

    A model that is not a stack has no sources, and gives none of these.
    """

    def __init__(self, sources: Sequence[Source], samples: Samples, folds: Sequence[Fold]) -> None:
        self.sources = sources
        self.samples = samples
        self.folds = folds
        self._inspector = Inspector(_parts, every_repeat=True)
        self.inspectors = [self._inspector] if sources else []

    def scored(self, main: Scored, ledger: Ledger) -> list[Scored]:
        """Each source alone, in the people who have it, and the stack without each."""
        if len(self.sources) < 2:
            return []
        found = self._inspector.found
        alone = mean_over_repeats([fold.alone for fold in found], self.folds)
        without = mean_over_repeats([fold.without for fold in found], self.folds)
        scored = []
        for position, source in enumerate(self.sources):
            known = ~np.isnan(alone[position, :, 0])
            if (known != as_sources(self.samples).within(position, main.held.rows)[0]).any():
                reason = (
                    f"in some folds {source.name} was not used, as too few training people had it "
                    "or the target did not vary among them"
                )
                ledger.add("noted", reason, code="source_not_fitted", caution=True)
            if known.sum() >= _LEAST_SCORED:
                one = _rival(main, alone_name(source.name), alone[position])
                scored.append(narrowed(one, known, self.samples.info.groups))
        if len(self.sources) > 2:
            pairs = zip(self.sources, without, strict=True)
            scored += [_rival(main, _without_name(source.name), own) for source, own in pairs]
        return scored

    def tables(
        self, scored: Sequence[Scored], tables: dict[str, pd.DataFrame], names: pd.DataFrame
    ) -> dict[str, pd.DataFrame]:
        """`tables` has the scores and comparisons of `scored`. `names` says who each sample is."""
        if not self.sources:
            return {}
        main = scored[0]
        parts = as_sources(self.samples).parts
        found = self._inspector.found
        shares = mean_over_repeats([fold.shares for fold in found], self.folds)
        people = names.iloc[main.held.rows]
        by_person = share_table(shares.swapaxes(0, 1), main.held.outputs, self.sources, people)
        titles = [source.name for source in self.sources]
        table = pd.DataFrame(
            {
                "source": titles,
                "kind": [source.kind for source in self.sources],
                "people": [len(part) for part in parts],
                "columns": [part.X.shape[1] for part in parts],
                "weight": np.mean([fold.weights for fold in found], axis=0),
                "importance": by_person.iloc[:, -len(titles) :].abs().median().to_numpy(),
                "metric": scoring.main_metric(main.held),
            }
        )
        figures = [self._figures(title, main, tables) for title in titles]
        return {
            "sources": pd.concat([table, pd.DataFrame(figures)], axis=1),
            "source_fingerprints": by_person,
        }

    def _figures(self, name: str, main: Scored, tables: dict[str, pd.DataFrame]) -> pd.Series:
        """Its score alone, and the paired test of the stack against the rest."""
        others = [source.name for source in self.sources if source.name != name]
        rest = alone_name(others[0]) if len(others) == 1 else _without_name(name)
        alone = alone_name(name) if others else main.model
        metric = scoring.main_metric(main.held)
        score = _row(tables["scores"], model=alone, metric=metric)
        gain = _row(tables.get("comparisons"), model=main.model, versus=rest, metric=metric)
        score = score.reindex(["value", "ci_low", "ci_high"])
        gain = gain.reindex(["difference", "ci_low", "ci_high", "p_value"])
        names = ["alone", "alone_low", "alone_high", "adds", "ci_low", "ci_high", "p_value"]
        return pd.Series([*score, *gain], index=names, dtype=float)


def alone_name(source: str) -> str:
    return f"{source} alone"


def _without_name(source: str) -> str:
    return f"without {source}"


def share_table(
    shares: np.ndarray, outputs: np.ndarray, sources: Sequence[Source], names: pd.DataFrame
) -> pd.DataFrame:
    """source_fingerprints.tsv, from `source_shares`, on the scale that attributions have."""
    values = np.einsum("nso,no->ns", shares, contrasts(outputs))
    table = pd.DataFrame(values, columns=[source.name for source in sources])
    return pd.concat([names.reset_index(drop=True), table], axis=1)


def _rival(main: Scored, name: str, outputs: np.ndarray) -> Scored:
    return replace(main, model=name, role="comparison", held=main.held.with_outputs(outputs))


def _row(table: pd.DataFrame | None, **wanted: str) -> pd.Series:
    """The first row with these values; an empty one if there is none."""
    if table is None:
        return pd.Series(dtype=float)
    rows = table[(table[list(wanted)] == pd.Series(wanted)).all(axis=1)]
    return rows.iloc[0] if len(rows) else pd.Series(dtype=float)
