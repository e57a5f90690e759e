"""Paired tests between models that were scored on the same folds."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from mindprint.evaluate import scoring
from mindprint.evaluate.tables import Scored

_LEAST_UNITS = 10
# With more rivals than this, they are compared with the main model only.
_MOST_RIVALS = 4


class ModelDifference(NamedTuple):
    """A row of comparisons.tsv: `model`'s score minus that of `versus`, on `n` predictions."""

    model: str
    versus: str
    metric: str
    difference: float
    ci_low: float
    ci_high: float
    p_value: float
    scheme: str
    n: int


def comparison_tables(scored: Sequence[Scored], units: np.ndarray) -> dict[str, pd.DataFrame]:
    """The table `comparisons`, if any scheme has two brain models. `units` are the samples'."""
    rows = []
    for scheme in dict.fromkeys(one.scheme for one in scored):
        models = [
            one for one in scored if one.scheme == scheme and one.role in ("main", "comparison")
        ]
        for first, second in combinations(models, 2):
            if first is models[0] or len(models) <= _MOST_RIVALS + 1:
                rows += _compared(first, second, units)
    return {"comparisons": pd.DataFrame(rows)} if rows else {}


def narrowed(scored: Scored, kept: np.ndarray, units: np.ndarray) -> Scored:
    """Only the predictions that are `kept`."""
    if kept.all():
        return scored
    held = scored.held.take(kept)
    n_units = min(len(np.unique(units[held.rows])), scored.resamples.n_units)
    weights = scored.resamples.weights[:, kept]
    return replace(
        scored, held=held, resamples=replace(scored.resamples, weights=weights, n_units=n_units)
    )


def _compared(first: Scored, second: Scored, units: np.ndarray) -> list[ModelDifference]:
    """Among the people whom both predict. The p-value is under 0.05 if the interval lacks 0."""
    if not np.array_equal(first.held.rows, second.held.rows):
        first, second = (
            narrowed(one, np.isin(one.held.rows, other.held.rows), units)
            for one, other in ((first, second), (second, first))
        )
    held = first.held
    if len(np.unique(units[held.rows])) < _LEAST_UNITS:
        return []
    rows = []
    for metric in (scoring.main_metric(held), "accuracy" if held.is_classes else "mae"):
        found = scoring.difference(held, second.held.like(held), metric, first.resamples)
        reach = found.value - found.ci_low if found.value > 0 else found.ci_high - found.value
        z = abs(found.value) / max(reach, 1e-12) * ndtri(0.975)
        p_value = float(2 * ndtr(-z))
        rows.append(
            ModelDifference(
                first.model, second.model, metric, *found, p_value, first.scheme, len(held.rows)
            )
        )
    return rows
