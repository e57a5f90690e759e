"""When each volume was acquired: setting the repetition time, and requiring that it is known."""

from dataclasses import replace

import numpy as np

from mindprint.cohort.cohort import Cohort
from mindprint.cohort.scans import Run
from mindprint.errors import InputError
from mindprint.runtime.limits import MAX_TR_S


def with_tr(cohort: Cohort, tr: float | str | dict[str, float]) -> Cohort:
    """`tr` is seconds, a column of them, or seconds by expression, of which later ones win."""
    if isinstance(tr, dict):
        seconds = np.full(len(cohort), tr.get("default", np.nan), dtype=float)
        for expression, value in tr.items():
            if expression != "default":
                seconds[cohort.matching(expression)] = value
    else:
        seconds = cohort.numbers(tr) if isinstance(tr, str) else np.full(len(cohort), tr)
    for odd in seconds[(seconds <= 0) | (seconds > MAX_TR_S)]:
        raise InputError(f"A TR of {odd:g} is not plausible; give it in seconds, not ms.")

    def timed(person: int, run: Run) -> Run:
        if np.isnan(seconds[person]):
            return run
        if run.tr_s is not None and abs(run.tr_s - seconds[person]) > 0.01 * run.tr_s:
            raise InputError(
                f"--tr gives {seconds[person]:g} s for {cohort.ids[person]}, whose sidecar says "
                f"{run.tr_s:g} s. Leave --tr out, or correct the sidecar."
            )
        return replace(run, tr_s=float(seconds[person]))

    return cohort.map_runs(timed)


def require_series(cohort: Cohort, purpose: str) -> None:
    for parcellation in cohort.parcellations:
        if any(run.is_matrix for runs in parcellation.runs for run in runs):
            raise InputError(
                f"{purpose} needs time series, but {parcellation.name} holds matrices."
            )


def require_clock(cohort: Cohort, purpose: str, needs_tr: bool = True) -> None:
    require_series(cohort, purpose)
    for parcellation in cohort.parcellations:
        for person, runs in zip(cohort.ids, parcellation.runs, strict=True):
            if needs_tr and any(run.tr_s is None for run in runs):
                raise InputError(
                    f"{purpose} needs the repetition time, and no sidecar gives it for {person}. "
                    "Pass --tr with the seconds, or with the column that holds them."
                )
            if not all(run.keeps_clock for run in runs):
                raise InputError(
                    f"{purpose} needs to know when each volume was acquired, but volumes were "
                    f"removed from {person}'s series without a record of which. Use full-length "
                    "series."
                )
