"""The folds' attributions, as explanations and their result tables."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from mindprint.cohort import Ledger
from mindprint.evaluate.held_out import HeldOut
from mindprint.explain.attribution import Attributions, Explainer
from mindprint.explain.fingerprints import Explanation, agreement, attribution_table, gather


def explanations_of(
    model: str,
    explainer: Explainer,
    folds: Sequence[dict[str, Attributions]],
    held: HeldOut,
    classes: Sequence[str] | None,
    ledger: Ledger,
    p_values: tuple[np.ndarray, np.ndarray] | None = None,
) -> list[Explanation]:
    """One for each method, from what `explainer` found in the folds that gave `held`."""
    for method in set(explainer.methods) - set(folds[0]):
        ledger.add("left out", f"{method} for {model}, which has no gradients", code="no_gradients")
    names = None
    if classes is not None:
        names = np.empty(held.rows.max() + 1, dtype=object)
        names[held.rows] = np.array(classes, dtype=object)[held.truth]
    explanations = []
    for method in folds[0]:
        parts = [fold[method] for fold in folds]
        one = gather(model, method, parts, explainer.feature_index, names, p_values)
        explanations.append(one)
        if one.edges is None and one.edge_table is not None:
            count = sum(len(part.items) for part in parts if part.items is not None)
            reason = (
                f"each person's {method} values of single edges, which would fill the memory; "
                f"edges are ranked in a random {count:,} predictions"
            )
            ledger.add("left out", reason, code="no_edge_attributions")
        if len(one.rows) < len(held.rows):
            reason = (
                f"{method} for {model} explains a random {len(one.rows)} of {len(held.rows)} "
                "predictions"
            )
            ledger.add("noted", reason, code="some_explained")
    return explanations


def explanation_tables(
    explanations: Sequence[Explanation], rows: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    """`rows` says who, and which event, each sample is."""
    if not explanations:
        return {}

    def stacked(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
        keys = [(one.model, one.method) for one in explanations]
        return (
            pd.concat(tables, keys=keys, names=["model", "method"])
            .reset_index([0, 1])
            .reset_index(drop=True)
        )

    fingerprints = [
        pd.concat(
            [
                rows.iloc[one.rows].reset_index(drop=True),
                pd.DataFrame(one.regions, columns=one.feature_index.region_titles()),
            ],
            axis=1,
        )
        for one in explanations
    ]
    checks = [
        pd.DataFrame([{"route": one.route, "explained": len(one.rows), **one.checks}])
        for one in explanations
    ]
    tables = {
        "attributions": attribution_table(explanations),
        "region_importance": stacked([one.region_table for one in explanations]),
        "fingerprints": stacked(fingerprints),
        "deletion": stacked([one.deletion for one in explanations]),
        "explanation_checks": stacked(checks),
        "method_agreement": agreement(explanations),
    }
    return {name: table for name, table in tables.items() if len(table)}
