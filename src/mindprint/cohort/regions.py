"""What the columns of a series are."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mindprint.errors import InputError, listing


@dataclass(frozen=True, eq=False)
class Regions:
    """An ordered list of regions.

    Parameters
    ----------
    labels : what identifies each region in files; unique
    names : what is shown to people; unique too
    xyz_mm : (region, 3) centres in MNI space, or None where unknown
    networks : each region's network, or None

    Examples
    --------
    >>> Regions(labels=("1", "2"), names=("LTPJ", "RTPJ")).table()
      label  name
    0     1  LTPJ
    1     2  RTPJ
    """

    labels: tuple[str, ...]
    names: tuple[str, ...]
    xyz_mm: np.ndarray | None = None
    networks: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        for what, values in (("label", self.labels), ("name", self.names)):
            repeated = [value for value, count in Counter(values).items() if count > 1]
            if repeated:
                raise InputError(
                    f"Each region needs its own {what}; repeated: {listing(repeated)}."
                )

    @classmethod
    def numbered(cls, count: int) -> "Regions":
        """Regions known only by their position, counted from 1."""
        labels = tuple(str(number) for number in range(1, count + 1))
        return cls(labels, labels)

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, columns: Sequence[int] | np.ndarray) -> "Regions":
        return Regions(
            tuple(self.labels[column] for column in columns),
            tuple(self.names[column] for column in columns),
            None if self.xyz_mm is None else self.xyz_mm[list(columns)],
            None if self.networks is None else tuple(self.networks[column] for column in columns),
        )

    def table(self) -> pd.DataFrame:
        """The content of a regions.tsv."""
        table = pd.DataFrame({"label": self.labels, "name": self.names})
        if self.xyz_mm is not None:
            table[["x", "y", "z"]] = self.xyz_mm
        if self.networks is not None:
            table["network"] = self.networks
        return table
