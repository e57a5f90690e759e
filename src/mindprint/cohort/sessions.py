"""Which visit each run is from, and the order of the visits."""

import re
from collections.abc import Iterable, Sequence

from mindprint.cohort.scans import Run

_FIRST = re.compile(r"screen|base|^bl|^pre|before|initial|first|^test|^t0")
_LAST = re.compile(r"follow|^fu|^post|after|retest|second|final|last|^end")
_DAYS = {"d": 1.0, "w": 7.0, "m": 30.4, "y": 365.0}
_SPAN = re.compile(r"(\d+)(d|w|m|y)(?:ays?|eeks?|ks?|o|onths?|ears?|rs?)?")


def _session_of(run: Run) -> str:
    """The label in "ses-2_run-1", or "" if the run's name has none."""
    found = re.search(r"(?:^|_)ses-([^_]+)", run.name)
    return found[1] if found else ""


def in_order(labels: Iterable[str]) -> list[str]:
    """Baseline before follow-up, pre before post, 6m before 1y, and 2 before 10."""
    return sorted(set(labels), key=lambda label: (_place(label), label))


def by_session(runs: Sequence[Run]) -> dict[str, tuple[Run, ...]]:
    """One person's runs at each visit, the earliest first."""
    labels = in_order(map(_session_of, runs))
    return {label: tuple(run for run in runs if _session_of(run) == label) for label in labels}


def _place(label: str) -> tuple[int, list[float]]:
    word = label.casefold()
    # -1 for a first visit and 1 for a last, with all the others between them.
    stage = bool(_LAST.search(word)) - bool(_FIRST.search(word))
    if span := _SPAN.fullmatch(word):
        return stage, [int(span[1]) * _DAYS[span[2]]]
    return stage, [float(number) for number in re.findall(r"\d+", word)]
