"""People's repeated scans, one to a row."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from mindprint.cohort import Cohort, Run
from mindprint.cohort.screening import find_duplicates
from mindprint.cohort.sessions import by_session, in_order
from mindprint.errors import InputError

Across = Literal["visits", "runs"]
_LEAST_PEOPLE = 3
# For each occasion's label, the runs in each parcellation.
_Scans = dict[str, list[tuple[Run, ...]]]


@dataclass(frozen=True, eq=False)
class Occasions:
    """`scans` has a row per scan. `person` is its place in `people`, and `occasion` in `labels`."""

    across: Across
    people: Cohort
    scans: Cohort
    person: np.ndarray
    occasion: np.ndarray
    labels: list[str]

    @classmethod
    def of(cls, cohort: Cohort, across: Across | None, repeated_id: str | None) -> "Occasions":
        """By default across visits, or else runs. Rows that share a `repeated_id` are visits."""
        for tried in [across] if across else ("visits", "runs"):
            found = [_scans_of(cohort, row, tried) for row in range(len(cohort))]
            people = replace(cohort, ledger=cohort.ledger.without("sessions_pooled"))
            if repeated_id is not None and tried == "visits":
                people, found = _gathered(people, found, repeated_id)
            found = _without_copies(people, found)
            is_repeated = np.array([len(own) > 1 for own in found])
            if is_repeated.sum() >= _LEAST_PEOPLE:
                people = people.keep(is_repeated, f"has only one of the {tried}", "one_scan")
                return cls._laid_out(tried, people, [own for own in found if len(own) > 1])
        raise InputError(
            f"Identification needs {_LEAST_PEOPLE} or more people with two different "
            f"{across or 'visits or runs'}; {is_repeated.sum()} of the {len(people)} have them. "
            "Name the files as sub-01_ses-1 and sub-01_ses-2 (or run-1 and run-2), or give a "
            "table whose column `subject` says whose each scan is."
        )

    @classmethod
    def _laid_out(cls, across: Across, people: Cohort, found: list[_Scans]) -> "Occasions":
        counts = Counter(label for own in found for label in own)
        labels = in_order(counts)
        # Labels such as dates are a person's own, and then only their order can be compared.
        if min(counts.values()) < _LEAST_PEOPLE and len(labels) > max(map(len, found)):
            found = [_numbered(list(own.values())) for own in found]
            labels = in_order(label for own in found for label in own)
        person = np.repeat(np.arange(len(found)), [len(own) for own in found])
        occasion = np.array([labels.index(label) for own in found for label in own])
        return cls(across, people, _as_rows(people, found), person, occasion, labels)


def _scans_of(cohort: Cohort, row: int, across: Across) -> _Scans:
    """The occasions that every parcellation has."""
    divided = [_divided(one.runs[row], across) for one in cohort.parcellations]
    shared = (label for label in divided[0] if all(label in own for own in divided))
    return {label: [own[label] for own in divided] for label in shared}


def _divided(runs: tuple[Run, ...], across: Across) -> dict[str, tuple[Run, ...]]:
    if across == "visits":
        return by_session(runs)
    named = {run.name or str(place): (run,) for place, run in enumerate(runs, 1)}
    return {label: named[label] for label in in_order(named)}


def _numbered(scans: list[list[tuple[Run, ...]]]) -> _Scans:
    return {str(place): scan for place, scan in enumerate(scans, 1)}


def _gathered(cohort: Cohort, found: list[_Scans], column: str) -> tuple[Cohort, list[_Scans]]:
    """Each person's first row stands for them, with the scans of all their rows."""
    codes = pd.factorize(cohort.column(column))[0]
    codes = np.where(codes < 0, len(codes) + np.arange(len(codes)), codes)
    scans: dict[int, list[list[tuple[Run, ...]]]] = {}
    for code, own in zip(codes, found, strict=True):
        scans.setdefault(code, []).extend(own.values())
    is_first = ~pd.Series(codes).duplicated().to_numpy()
    people = cohort.take(np.flatnonzero(is_first))
    return people, [_numbered(own) for own in scans.values()]


def _without_copies(people: Cohort, found: list[_Scans]) -> list[_Scans]:
    """A scan that was filed under two occasions would identify itself."""
    rows = [(person, label) for person, own in enumerate(found) for label in own]
    kept = [dict(own) for own in found]
    for first, second in find_duplicates(_as_rows(people, found).parcellations[0]):
        person, label = rows[second]
        if rows[first][0] == person and label in kept[person]:
            del kept[person][label]
            people.ledger.add(
                "left out",
                "a copy of another of the person's scans",
                code="copied_scan",
                caution=True,
                participant_id=people.ids[person],
                run=label,
            )
    return kept


def _as_rows(people: Cohort, found: list[_Scans]) -> Cohort:
    scans = [scan for own in found for scan in own.values()]
    parcellations = tuple(
        replace(one, runs=tuple(scan[place] for scan in scans))
        for place, one in enumerate(people.parcellations)
    )
    return Cohort(pd.DataFrame(index=range(len(scans))), parcellations)
