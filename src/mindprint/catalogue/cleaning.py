"""Taking sites and covariates out of the features."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mindprint.cohort import Ledger
from mindprint.features.combat import MIN_SITE_SIZE, ComBat
from mindprint.features.covariates import Adjust
from mindprint.pipeline.fitting import fit_transform
from mindprint.samples.samples import SampleInfo


@dataclass(frozen=True)
class Cleaning:
    """`has_confounds` says that there are any, which CPM's selection of edges then allows for."""

    harmonise: bool = False
    adjust: bool = False
    has_confounds: bool = False

    def steps(self) -> tuple[ComBat | Adjust, ...]:
        steps: list[ComBat | Adjust] = []
        if self.harmonise:
            steps.append(ComBat(new_covariates=False))
        if self.adjust:
            steps.append(Adjust())
        return tuple(steps)

    def columns_in_features(self, info: SampleInfo) -> pd.DataFrame:
        """The columns that cleaning writes into a person's features, held out or not."""
        if self.adjust:
            return info.confounds
        return info.covariates if self.harmonise else info.covariates.iloc[:, :0]

    def of_everyone(self, X: np.ndarray, info: SampleInfo) -> np.ndarray:
        """For the analyses that describe a cohort and predict nothing. Gaps stay gaps."""
        for step in self.steps():
            X = fit_transform(step, X, None, info)
        return X

    def note_sites(self, ledger: Ledger, train: np.ndarray, test: np.ndarray) -> None:
        """`train` and `test` are the sites of one fold's people."""
        if self.harmonise:
            sizes = pd.Series(train).value_counts()
            note_unharmonised(ledger, set(test) - set(sizes.index[sizes >= MIN_SITE_SIZE]))


def note_unharmonised(ledger: Ledger, sites: Iterable[str]) -> None:
    for name in sorted(sites):
        reason = f"site {name} was not seen in training, so ComBat left it unadjusted"
        ledger.add("noted", reason, code="site_not_harmonised", caution=True)
