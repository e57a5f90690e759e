"""The cohort as an analysis needs it: people chosen, regions picked, series filtered."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from mindprint.analyses.settings import InspectSettings, PeopleSettings
from mindprint.cohort import Cohort, Run
from mindprint.errors import InputError, listing
from mindprint.evaluate.splits import as_label
from mindprint.read.region_choice import select_regions
from mindprint.read.tables import stray_words
from mindprint.runtime.caching import cached
from mindprint.runtime.filtering import band_pass
from mindprint.runtime.limits import MAX_PEOPLE, MAX_REGIONS
from mindprint.samples.samples import Side

MOTION_COLUMNS = ("mean_fd", "func_mean_fd", "fd_mean")
SEX_COLUMNS = ("sex", "gender")
AGE_COLUMNS = ("age", "age_at_scan")
_LONGEST_TR_S = 20


def require_cohort(cohort: object) -> None:
    if not isinstance(cohort, Cohort):
        raise InputError(
            f"An analysis takes a cohort, not a {type(cohort).__name__}: use "
            "mindprint.load(data, participants)."
        )


def prepare(cohort: Cohort, settings: InspectSettings) -> Cohort:
    """The result has its own ledger, so an analysis may add to it."""
    require_cohort(cohort)

    def compute() -> Cohort:
        chosen = choose_people(cohort, settings)
        chosen = chosen if settings.regions is None else select_regions(chosen, settings.regions)
        largest = max(len(parcellation.regions) for parcellation in chosen.parcellations)
        if len(chosen) > MAX_PEOPLE or largest > MAX_REGIONS:
            raise InputError(
                f"{len(chosen):,} people x {largest:,} regions is past the limit of {MAX_PEOPLE:,} "
                f"x {MAX_REGIONS:,}; one feature alone would take "
                f"{2 * len(chosen) * largest**2 / 1024**3:.3g} GB. Use --where or --regions."
            )
        return filtered(chosen, settings.band)

    key = (
        cohort,
        settings.where,
        settings.max_fd,
        settings.regions,
        settings.band,
        str(settings.tr),
    )
    prepared = cached(key, compute)
    return replace(prepared, ledger=prepared.ledger.copy(), sources=dict(prepared.sources))


def choose_people(cohort: Cohort, settings: PeopleSettings) -> Cohort:
    cohort = cohort if settings.tr is None else _with_tr(cohort, settings.tr)
    if settings.where is not None:
        cohort = cohort.where(settings.where)
    if settings.max_fd is not None:
        name = first_column(cohort, MOTION_COLUMNS) or "mean_fd"
        cohort = cohort.complete([name])
        cohort = cohort.keep(
            numbers(cohort, name) <= settings.max_fd, f"{name} above {settings.max_fd:g} mm"
        )
    return cohort


def filtered(cohort: Cohort, band: Sequence[float]) -> Cohort:
    if not band:
        return cohort
    require_clock(cohort, "Band-pass filtering")
    slowest = max(run.tr_s or 0 for p in cohort.parcellations for runs in p.runs for run in runs)
    if band[0] >= 0.5 / slowest:
        raise InputError(
            f"The band starts at {band[0]:g} Hz, but scans with a TR of {slowest:g} s hold nothing "
            f"above {0.5 / slowest:.3g} Hz. The band is in Hz, such as 0.01,0.1."
        )
    return cohort.map_runs(
        lambda _, run: replace(run, values=band_pass(run.values, band[0], band[1], run.tr_s or 0)),
    )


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


def first_column(cohort: Cohort, names: Sequence[str]) -> str | None:
    present = {str(column).casefold(): str(column) for column in cohort.participants}
    return next((present[name] for name in names if name in present), None)


def variable(cohort: Cohort, name: str) -> pd.Series:
    """A column to analyse. One stray word must not turn its numbers into categories."""
    column = cohort.column(name)
    if words := stray_words(column):
        people = column.index[column.isin(words)]
        raise InputError(
            f"{column.name} holds numbers, but also {listing(map(repr, words), 5)} (for "
            f"{listing(people, 5)}). Write a number there, or n/a."
        )
    if pd.api.types.is_numeric_dtype(column) and np.isinf(column.astype(float)).any():
        raise InputError(
            f"{column.name} is infinite for {listing(column.index[np.isinf(column)], 5)}."
        )
    return column


def numbers(cohort: Cohort, name: str) -> np.ndarray:
    column = variable(cohort, name)
    if not pd.api.types.is_numeric_dtype(column):
        raise InputError(
            f"{column.name} must hold numbers, but holds {listing(column.dropna().unique(), 5)}."
        )
    return column.to_numpy(dtype=float)


def labels(cohort: Cohort, name: str) -> pd.Series:
    """A column as category names, whatever its type."""
    return cohort.column(name).map(as_label, na_action="ignore").astype(object)


def describe_people(
    cohort: Cohort,
    family: str | None = None,
    site: str | None = None,
    covariates: Sequence[str] = (),
) -> Side:
    """What steps may know about each person; see `Samples`."""
    columns = [variable(cohort, name) for name in covariates]
    table = pd.DataFrame(
        {column.name: column for column in columns}, index=cohort.participants.index
    )
    sites = np.full(len(cohort), "", dtype=object)
    confounds = table
    if site is not None:
        column = labels(cohort, site)
        sites, table = column.to_numpy(), table.drop(columns=column.name, errors="ignore")
        confounds = table.assign(**{str(column.name): column})
    return {
        "person": cohort.ids,
        "groups": cohort.units(family),
        "site": sites,
        "covariates": table,
        "confounds": confounds,
    }


def _with_tr(cohort: Cohort, tr: float | str | dict[str, float]) -> Cohort:
    if isinstance(tr, dict):
        # Later expressions override earlier ones.
        seconds = np.full(len(cohort), np.nan)
        for expression, value in tr.items():
            seconds[slice(None) if expression == "default" else cohort.matching(expression)] = value
    else:
        seconds = numbers(cohort, tr) if isinstance(tr, str) else np.full(len(cohort), tr)
    if ((seconds <= 0) | (seconds > _LONGEST_TR_S)).any():
        raise InputError(
            f"A TR of {np.nanmax(seconds):g} is not plausible; give it in seconds, not ms."
        )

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
