"""The rows that models learn from: people, or their windows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mindprint.cohort import Cohort, Ledger
from mindprint.cohort.roles import Roles
from mindprint.features.layout import Layout


@dataclass(frozen=True, eq=False)
class SampleInfo:
    """What is known about each sample besides its features."""

    person: np.ndarray
    """The participant's id."""
    groups: np.ndarray
    """The number of the independent unit: a person, or their family."""
    site: np.ndarray
    """The site's name, or "" where there are no sites."""
    covariates: pd.DataFrame
    confounds: pd.DataFrame
    """The covariates, and then the site."""
    event: np.ndarray | None = None
    """For a window, the number of its event."""
    unshifted: np.ndarray | None = None
    """For the control whose series are shifted in time, the features as they really were."""
    run: np.ndarray | None = None
    """For a window, the number of the scan that it was cut from."""

    @classmethod
    def of(cls, cohort: Cohort, roles: Roles) -> "SampleInfo":
        """A sample per person."""
        columns = {column.name: column for column in map(cohort.variable, roles.covariates)}
        covariates = confounds = pd.DataFrame(columns, index=cohort.participants.index)
        sites = np.full(len(cohort), "", dtype=object)
        if roles.site is not None:
            column = cohort.labels(roles.site)
            sites = column.to_numpy()
            covariates = covariates.drop(columns=column.name, errors="ignore")
            confounds = covariates.assign(**{str(column.name): column})
        return cls(cohort.ids, cohort.units(roles.family), sites, covariates, confounds)

    def take(self, rows: np.ndarray) -> "SampleInfo":
        return SampleInfo(
            self.person[rows],
            self.groups[rows],
            self.site[rows],
            self.covariates.iloc[rows],
            self.confounds.iloc[rows],
            None if self.event is None else self.event[rows],
            None if self.unshifted is None else self.unshifted[rows],
            None if self.run is None else self.run[rows],
        )


@dataclass(frozen=True, eq=False)
class Samples:
    """Features (sample, column) that each depend on one person alone."""

    X: np.ndarray
    layout: Layout
    info: SampleInfo

    def __len__(self) -> int:
        return len(self.X)

    def take(self, rows: np.ndarray) -> "Samples":
        return Samples(self.X[rows], self.layout, self.info.take(rows))

    def note_gaps(self, ledger: Ledger) -> None:
        reason = "missing features take the training mean"
        for person in pd.unique(self.info.person[np.isnan(self.X.sum(axis=1))]):
            ledger.add("filled in", reason, code="missing_features", participant_id=person)
