"""How often the folds chose each edge (CPM) or kept each region (--dominant)."""

import numpy as np
import pandas as pd

from mindprint.cohort import Ledger
from mindprint.evaluate.engine import Inspector
from mindprint.evaluate.splits import Fold
from mindprint.explain.attribution import spread_columns
from mindprint.explain.feature_index import FeatureIndex
from mindprint.explain.linear import keeps_columns
from mindprint.models.cpm import SelectsEdges
from mindprint.pipeline.fitting import FittedPipeline
from mindprint.pipeline.pipeline import Pipeline
from mindprint.samples.samples import Samples


class Selections:
    """Pass `inspectors` to the engine, and then ask for the tables."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._edges = Inspector(_selected_edges)
        self._regions = Inspector(_kept_columns)
        self.inspectors = []
        if isinstance(pipeline.model, SelectsEdges) and keeps_columns(pipeline):
            self.inspectors.append(self._edges)
        if pipeline.choose_regions is not None:
            self.inspectors.append(self._regions)

    def tables(self, index: FeatureIndex, ledger: Ledger) -> dict[str, pd.DataFrame]:
        tables = {}
        if self._edges.found:
            signs = index.by_item(np.array(self._edges.found))
            table = index.item_names().assign(
                positive=(signs > 0).mean(axis=0), negative=(signs < 0).mean(axis=0)
            )
            commonest_first = np.argsort(-(signs != 0).mean(axis=0), kind="stable")
            tables["selected_edges"] = table.iloc[commonest_first]
            if not signs.any(axis=1).all():
                reason = "CPM selected no edge in some folds, and predicted the mean there"
                ledger.add("noted", reason, code="no_edge_selected", caution=True)
        if self._regions.found:
            kept = [
                np.union1d(index.column_first[columns], index.column_second[columns])
                for columns in self._regions.found
            ]
            shares = np.bincount(np.concatenate(kept), minlength=len(index.regions)) / len(kept)
            tables["dominant_regions"] = pd.DataFrame(
                {"region": index.regions["name"], "share_of_folds": shares}
            )
        return tables


def _selected_edges(fitted: FittedPipeline, samples: Samples, fold: Fold) -> np.ndarray:
    return np.asarray(spread_columns(fitted.pipeline, fitted.pipeline.model.selected_[None])[0])


def _kept_columns(fitted: FittedPipeline, samples: Samples, fold: Fold) -> np.ndarray:
    return np.asarray(fitted.pipeline.branches[0].kept)
