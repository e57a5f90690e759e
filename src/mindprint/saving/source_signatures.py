"""Recognising a stack's training people, by any of its sources."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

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
    """As `Signatures`, of a table's rows.

    A row is never digested with its id: trying every row of a small table would then tie the two.
    """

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
            np.unique(_digests(X)[rows]),
        )

    def trained_on(self, cohort: Cohort, samples: Samples, is_scanned: np.ndarray) -> np.ndarray:
        """A row of few values counts only under a known id, and where no scan can say more."""
        X = samples.X
        has_id = np.isin(hashed(cohort.names()["participant_id"]), self.ids)
        is_telling = np.array([len(set(row)) >= _LEAST_VALUES for row in np.nan_to_num(X)])
        found = np.isin(_digests(X), self.digests) & (is_telling | (has_id & ~is_scanned))
        found |= self.signs.matches(Standardise().fit_transform(X))
        return with_known_ids(found, has_id, cohort.ledger)


@dataclass(frozen=True, eq=False)
class SourceSignatures:
    """Those of each source. A lender has none here, since it keeps its own.

    Each part lists everyone's id, since who has a source can follow the diagnosis.
    """

    sources: tuple[Source, ...]
    parts: tuple[Signatures | TableSignatures | None, ...]

    @classmethod
    def of(
        cls, sources: Sequence[Source], cohort: Cohort, people: np.ndarray
    ) -> "SourceSignatures":
        own = cls(tuple(sources), tuple(_of(source, cohort, people) for source in sources))
        return with_ids(own, own.ids)

    @property
    def ids(self) -> np.ndarray:
        return pooled_ids(part for part in self.parts if part is not None)

    def trained_on(self, cohort: Cohort, samples: Samples) -> np.ndarray:
        found = np.zeros(len(samples), dtype=bool)
        is_scanned = np.zeros(len(samples), dtype=bool)
        for source in self.sources:
            is_scanned[source.people(cohort)] |= source.kind == "scans"
        for source, own, part in zip(
            self.sources, self.parts, as_sources(samples).parts, strict=True
        ):
            if own is None or not len(part):
                continue
            rows = source.people(cohort)
            if isinstance(own, TableSignatures):
                found[rows] |= own.trained_on(source.own(cohort), part, is_scanned[rows])
            else:
                found[rows] |= own.trained_on(source.own(cohort), part)
        return found


S = TypeVar("S", bound=Signatures | SourceSignatures)


def pooled_ids(signatures: Iterable[Signatures | TableSignatures | SourceSignatures]) -> np.ndarray:
    return np.unique(np.concatenate([hashed([]), *(one.ids for one in signatures)]))


def with_ids(signatures: S, ids: np.ndarray) -> S:
    if not isinstance(signatures, SourceSignatures):
        return replace(signatures, ids=ids)
    parts = tuple(part and replace(part, ids=ids) for part in signatures.parts)
    return replace(signatures, parts=parts)


def _of(source: Source, cohort: Cohort, people: np.ndarray) -> Signatures | TableSignatures | None:
    own = source.own(cohort)
    if not own.participants.index.isin(people).any():
        return None
    if source.kind == "scans":
        return Signatures.of(own, people)
    return TableSignatures.of(own, source.values(own), people) if source.kind == "table" else None


def _digests(X: np.ndarray) -> np.ndarray:
    return hashed(np.nan_to_num(row).tolist() for row in X)
