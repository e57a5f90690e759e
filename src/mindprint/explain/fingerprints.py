"""The folds' attributions, gathered into each person's fingerprint and the cohort's ranking."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from mindprint.explain.attribution import DELETED_SHARES, Attributions
from mindprint.explain.feature_index import FeatureIndex
from mindprint.runtime.arrays import pieces
from mindprint.runtime.randomness import Stream, generator

DOMINANT_SHARE = 0.05
_TOP_SHARE = 0.1
_MOST_FOLD_GROUPS = 10


@dataclass(frozen=True, eq=False)
class Explanation:
    """One method's account of one model.

    `regions` (row, region) and `edges` (row, edge) hold signed attributions of the held-out
    samples `rows`. The two tables rank regions and edges by the median size of those, in the
    order of the arrays' columns. `checks` say how far the values can be trusted.
    """

    model: str
    method: str
    route: str
    feature_index: FeatureIndex
    rows: np.ndarray
    regions: np.ndarray
    edges: np.ndarray | None
    region_table: pd.DataFrame
    edge_table: pd.DataFrame | None
    deletion: pd.DataFrame
    checks: dict[str, float]


def gather(
    model: str,
    method: str,
    folds: Sequence[Attributions],
    feature_index: FeatureIndex,
    classes: np.ndarray | None = None,
    p_values: tuple[np.ndarray, np.ndarray] | None = None,
) -> Explanation:
    """`classes` names each sample's class; `p_values` are those of items and of regions."""
    whole = Attributions.joined(folds)
    rows = whole.rows
    fold_group = np.repeat(
        np.arange(len(folds)) % _MOST_FOLD_GROUPS, [len(fold.rows) for fold in folds]
    )
    regions = whole.regions
    item_p, region_p = p_values or (np.full(len(feature_index.first), np.nan), np.nan)
    region_table = feature_index.regions.drop(columns="label").assign(
        **_ranking(regions, fold_group), p_value=region_p
    )
    region_table["share"] = region_table["importance"] / max(
        region_table["importance"].sum(), 1e-30
    )
    for name in [] if classes is None else np.unique(classes[rows]):
        region_table[f"median_{name}"] = np.median(
            regions[np.asarray(classes)[rows] == name], axis=0
        )
    edges = None
    edge_table = None
    if whole.items is not None and feature_index.is_edge.any():
        kept = feature_index.is_edge
        edges = whole.items if kept.all() else whole.items[:, kept]
        edge_table = feature_index.item_names()[kept].reset_index(drop=True)
        edge_table = edge_table.assign(
            **_ranking(
                edges, fold_group if whole.has_items is None else fold_group[whole.has_items]
            ),
            p_value=item_p[kept],
            first=feature_index.first[kept],
            second=feature_index.second[kept],
        )
    assert whole.deletion is not None
    curves = whole.deletion.mean(axis=0)
    deletion = pd.DataFrame(
        {"share_deleted": DELETED_SHARES, "ranked": curves[0], "random": curves[1]}
    )
    return Explanation(
        model,
        method,
        whole.route,
        feature_index,
        rows,
        regions,
        edges if edges is not None and len(edges) == len(rows) else None,
        region_table,
        edge_table,
        deletion,
        _checks(whole),
    )


def attribution_table(explanations: Sequence[Explanation]) -> pd.DataFrame:
    """attributions.tsv: for each model and method, edges and then regions, most important first."""
    columns = [
        "model",
        "method",
        "region_a",
        "region_b",
        "importance",
        "stability",
        "p_value",
        "parcellation",
    ]
    tables = [
        table.assign(model=one.model, method=one.method).sort_values(
            "importance", ascending=False, kind="stable"
        )[columns]
        for one in explanations
        for table in (
            one.edge_table,
            one.region_table.rename(columns={"name": "region_a"}).assign(region_b=None),
        )
        if table is not None
    ]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=columns)


def agreement(explanations: Sequence[Explanation]) -> pd.DataFrame:
    """Spearman's correlation between the region rankings of each model's methods."""
    rows = [
        (
            a.model,
            a.method,
            b.method,
            a.region_table["importance"].rank().corr(b.region_table["importance"].rank()),
        )
        for a, b in combinations(explanations, 2)
        if a.model == b.model
    ]
    return pd.DataFrame(rows, columns=["model", "method_a", "method_b", "spearman"])


def _ranking(values: np.ndarray, fold_group: np.ndarray) -> dict[str, np.ndarray]:
    """Stability is the share of folds in which a column is in the top tenth."""
    groups = np.unique(fold_group)
    averaging = ((fold_group == groups[:, None]) / np.bincount(fold_group)[groups, None]).astype(
        values.dtype
    )
    importance = np.empty(values.shape[1])
    by_fold = np.empty((len(groups), values.shape[1]))
    for columns in pieces(values.shape[1], len(values)):
        sizes = np.abs(values[:, columns].T, order="C")
        by_fold[:, columns] = averaging @ sizes.T
        sizes.sort(axis=1)
        importance[columns] = (sizes[:, (len(values) - 1) // 2] + sizes[:, len(values) // 2]) / 2
    top = max(int(np.ceil(_TOP_SHARE * values.shape[1])), min(3, values.shape[1] // 2), 1)
    stable = ((by_fold >= np.sort(by_fold, axis=1)[:, [-top]]) & (by_fold > 0)).mean(axis=0)
    return {"importance": importance, "stability": stable if len(groups) > 1 else stable * np.nan}


def _checks(found: Attributions) -> dict[str, float]:
    per_row = found.checks
    checks = {}
    if "gap" in per_row:
        missed = np.abs(found.regions.sum(axis=1) - per_row["gap"]).mean()
        checks["additivity_error"] = float(missed / max(np.abs(per_row["gap"]).mean(), 1e-12))
    if "local_fit" in per_row:
        checks["local_fit"] = float(np.median(per_row["local_fit"]))
    if found.errors is not None:
        players = found.regions if found.items is None else found.items
        rng = generator(0, Stream.SAMPLING_ERROR)
        again = [np.median(np.abs(rng.normal(players, found.errors)), axis=0) for _ in range(20)]
        checks["sampling_error"] = float(np.std(again, axis=0).max() / max(np.max(again), 1e-30))
    return checks
