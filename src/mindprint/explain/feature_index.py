"""From feature columns to the connections and regions that they are about."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import sparse

from mindprint.cohort import Regions
from mindprint.features.layout import Layout


class FeatureIndex:
    """Numbers the regions of all parcellations in one list, and the items that columns describe.

    An item is an undirected edge, or one region's own signal (`first == second`). All the columns
    about one item, whatever their feature or channel, count as one.
    """

    def __init__(self, layout: Layout, regions: Mapping[str, Regions]) -> None:
        used = list(dict.fromkeys(block.parcellation for block in layout))
        tables = [regions[name].table().assign(parcellation=name) for name in used]
        self.regions = pd.concat(tables, ignore_index=True)
        offsets = dict(zip(used, np.cumsum([0, *map(len, tables)]), strict=False))
        ends = np.hstack([np.array(block.ends()) + offsets[block.parcellation] for block in layout])
        self.column_first, self.column_second = ends
        count = len(self.regions)
        pairs, self.column_item = np.unique(ends[0] * count + ends[1], return_inverse=True)
        self.first, self.second = np.divmod(pairs, count)
        self.is_edge = self.first != self.second
        self._one_each = np.array_equal(self.column_item, np.arange(len(pairs)))
        items = np.tile(np.arange(len(pairs)), 2)
        halves = np.full(len(items), 0.5, dtype=np.float32)
        places = (np.concatenate([self.first, self.second]), items)
        self._ends = sparse.csr_array((halves, places), shape=(count, len(pairs)))

    def by_item(self, columns: np.ndarray) -> np.ndarray:
        """Sum (sample, column) values into (sample, item)."""
        if self._one_each:
            return columns
        order = np.argsort(self.column_item, kind="stable")
        starts = np.flatnonzero(np.diff(self.column_item[order], prepend=-1))
        return np.asarray(np.add.reduceat(columns[:, order], starts, axis=1))

    def by_region(self, items: np.ndarray, among: slice | None = None) -> np.ndarray:
        """Half of each item goes to each end: an additive model's Shapley values of regions."""
        return np.asarray(((self._ends if among is None else self._ends[:, among]) @ items.T).T)

    def item_names(self) -> pd.DataFrame:
        names = self.regions["name"].to_numpy()
        parcellation = self.regions["parcellation"].to_numpy()[self.first]
        return pd.DataFrame(
            {
                "region_a": names[self.first],
                "region_b": names[self.second],
                "parcellation": parcellation,
            }
        )

    def region_titles(self) -> list[str]:
        """Region names, led by their parcellation where two would otherwise be the same."""
        names = self.regions["name"]
        return list(
            names.mask(names.duplicated(keep=False), self.regions["parcellation"] + ":" + names)
        )
