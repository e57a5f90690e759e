"""How often the folds chose each edge (CPM) or kept each region (--dominant)."""

import numpy as np
import pandas as pd

from mindprint.cohort import Ledger
from mindprint.evaluate.engine import HeldOut, Inspector
from mindprint.evaluate.splits import Fold
from mindprint.explain.attribution import spread_columns
from mindprint.explain.feature_index import FeatureIndex
from mindprint.models.cpm import CPM
from mindprint.pipeline.pipeline import Fitted, Pipeline
from mindprint.samples.samples import Samples


def selection_inspectors(pipeline: Pipeline) -> dict[str, Inspector]:
    inspectors: dict[str, Inspector] = {}
    if isinstance(pipeline.model, CPM) and all(
        b.output.unit == b.named.unit for b in pipeline.branches
    ):
        inspectors["selected"] = _selected_edges
    if pipeline.choose_regions is not None:
        inspectors["dominant"] = _kept_columns
    return inspectors


def selection_tables(
    held: HeldOut, feature_index: FeatureIndex, ledger: Ledger
) -> dict[str, pd.DataFrame]:
    tables = {}
    if "selected" in held.notes:
        signs = feature_index.by_item(np.array(held.notes["selected"]))
        table = feature_index.item_names().assign(
            positive=(signs > 0).mean(axis=0), negative=(signs < 0).mean(axis=0)
        )
        tables["selected_edges"] = table.iloc[np.argsort(-(signs != 0).mean(axis=0), kind="stable")]
        if not signs.any(axis=1).all():
            ledger.add("noted", "CPM selected no edge in some folds, and predicted the mean there")
    if "dominant" in held.notes:
        kept = [
            np.union1d(feature_index.column_first[c], feature_index.column_second[c])
            for c in held.notes["dominant"]
        ]
        shares = np.bincount(np.concatenate(kept), minlength=len(feature_index.regions)) / len(kept)
        tables["dominant_regions"] = pd.DataFrame(
            {"region": feature_index.regions["name"], "share_of_folds": shares}
        )
    return tables


def _selected_edges(fitted: Fitted, samples: Samples, fold: Fold) -> np.ndarray:
    return np.asarray(spread_columns(fitted.pipeline, fitted.pipeline.model.selected_[None])[0])


def _kept_columns(fitted: Fitted, samples: Samples, fold: Fold) -> np.ndarray | None:
    return fitted.pipeline.branches[0].kept
