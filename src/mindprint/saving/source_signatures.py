"""Recognising a stack's training people, by any of its sources."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mindprint.cohort import Cohort
from mindprint.features.scaling import Standardise
from mindprint.pipeline.stack import as_sources
from mindprint.samples.samples import Samples
from mindprint.samples.sources import Source
from mindprint.saving.signatures import Signatures, Signs, hashed, with_known_ids

# With fewer different values in a row, strangers can share it.
_LEAST_VALUES = 5


@dataclass(frozen=True, eq=False)
class TableSignatures:
    """As `Signatures`, of a table's rows. A row of few values is digested with its id."""

    signs: Signs
    ids: np.ndarray
    digests: np.ndarray

    @classmethod
    def of(cls, cohort: Cohort, X: np.ndarray, people: np.ndarray) -> "TableSignatures":
        rows = np.flatnonzero(cohort.participants.index.isin(people))
        ids = cohort.names()["participant_id"].to_numpy()
        return cls(
            Signs.of(Standardise().fit_transform(X), rows),
            np.unique(hashed(ids[rows])),
            np.unique(_digests(X, ids)[rows]),
        )

    def trained_on(self, cohort: Cohort, samples: Samples) -> np.ndarray:
        ids = cohort.names()["participant_id"].to_numpy()
        found = np.isin(_digests(samples.X, ids), self.digests)
        found |= self.signs.matches(Standardise().fit_transform(samples.X))
        return with_known_ids(found, np.isin(hashed(ids), self.ids), cohort.ledger)


@dataclass(frozen=True, eq=False)
class SourceSignatures:
    """Those of each source. A lender has none here, since it keeps its own."""

    sources: tuple[Source, ...]
    parts: tuple[Signatures | TableSignatures | None, ...]

    @classmethod
    def of(
        cls, sources: Sequence[Source], cohort: Cohort, people: np.ndarray
    ) -> "SourceSignatures":
        return cls(tuple(sources), tuple(_of(source, cohort, people) for source in sources))

    def trained_on(self, cohort: Cohort, samples: Samples) -> np.ndarray:
        found = np.zeros(len(samples), dtype=bool)
        for source, own, part in zip(
            self.sources, self.parts, as_sources(samples).parts, strict=True
        ):
            if own is not None and len(part):
                found[source.people(cohort)] |= own.trained_on(source.own(cohort), part)
        return found


def _of(source: Source, cohort: Cohort, people: np.ndarray) -> Signatures | TableSignatures | None:
    own = source.own(cohort)
    if not own.participants.index.isin(people).any():
        return None
    if source.kind == "scans":
        return Signatures.of(own, people)
    return TableSignatures.of(own, source.values(own), people) if source.kind == "table" else None


def _digests(X: np.ndarray, ids: np.ndarray) -> np.ndarray:
    rows = (np.nan_to_num(row).tolist() for row in X)
    return hashed(
        (row, person if len(set(row)) < _LEAST_VALUES else "")
        for row, person in zip(rows, ids, strict=True)
    )
