"""The paragraphs that every analysis's methods open with: the people, and their data.

What only the authors can know stands in square brackets.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from mindprint.analyses.flow import LEFT_OUT, NOT_SCORED, is_of_a_person, person_of, reason_of
from mindprint.analyses.results import Application, ManyTargets, Result
from mindprint.analyses.settings import ConfoundSettings, InspectSettings
from mindprint.cohort import Parcellation
from mindprint.cohort.roles import Roles
from mindprint.cohort.screening import MIN_VOLUMES
from mindprint.datasets.known_atlases import ATLAS_WORDS
from mindprint.report.pages.ledger import repeat_counts
from mindprint.report.pages.wording import counted, joined, people_words, pick

_FILLED = "took the training set's mean"
_MISSING_FEATURES = {
    "subtype": "took the cohort's mean",
    "identify": "took the mean in matching, and were left out of the reliabilities",
}
_MISSING_COVARIATES = {
    "compare": "A missing value took what the group and the other covariates predicted.",
    "subtype": "Those who lacked one were assigned to the nearest cluster afterwards.",
}


def participant_sentences(result: Result[Any]) -> Iterator[str]:
    yield "[Name the study, its dates and its ethical approval.]"
    yield _eligibility(result)
    yield from _flow(result)
    if isinstance(result, ManyTargets):
        yield "Each target was analysed in those of them who had it."
    else:
        yield from _confounds(result)
    yield from _units(result)


def data_sentences(result: Result[Any]) -> Iterator[str]:
    cohort = result.cohort
    settings = result.settings
    if cohort.parcellations:
        yield "[Describe the acquisition and the preprocessing.]"
    for parcellation in cohort.parcellations:
        yield _scans(result, parcellation)
    if isinstance(settings, InspectSettings) and settings.regions is not None:
        yield f"The regions were chosen beforehand, as those of {settings.regions}."
    for name, table in cohort.tables.items():
        yield f"The table {name} held {counted(table.shape[1], 'measure')}."
    band = settings.band if isinstance(settings, InspectSettings) else ()
    if isinstance(result, Application):
        band = result.applied.band
    if band:
        yield (
            f"Series were band-passed from {band[0]:g} to {band[1]:g} Hz by a zero-phase "
            "Butterworth filter."
        )
    yield from _pooling(result)
    yield from _gaps(result)


def cleaning_sentences(settings: ConfoundSettings, roles: Roles, fitted: str) -> str:
    """`fitted` says on whom."""
    sentences = []
    if settings.harmonise == "combat":
        kept = f", keeping the effects of {joined(roles.covariates)}" if roles.covariates else ""
        sentences.append(f"Sites were harmonised by ComBat (Fortin et al. 2018){kept}, {fitted}.")
    if settings.adjust:
        removed = joined(roles.confounds)
        sentences.append(
            f"The features were adjusted for {removed} by linear regression, {fitted}."
        )
    return " ".join(sentences)


def people_with(result: Result[Any], code: str) -> int:
    """How many of the people who were analysed have a ledger row of this kind."""
    cohort = result.cohort
    named = {person_of(entry, cohort) for entry in cohort.ledger.entries if entry.code == code}
    return len(named & set(cohort.names()["participant_id"]))


def _eligibility(result: Result[Any]) -> str:
    settings = result.settings
    rules = [f"met the condition {settings.where}"] if settings.where else []
    if settings.max_fd is not None:
        rules.append(f"had a mean framewise displacement of at most {settings.max_fd:g} mm")
    return f"People were eligible if they {joined(rules)}." if rules else ""


def _flow(result: Result[Any]) -> Iterator[str]:
    flow = result.flow
    left_out = pick(flow, step=LEFT_OUT)
    if len(left_out):
        yield (
            f"Of {counted(flow['people'].iloc[0], 'person')}, {left_out['people'].sum():,} "
            f"{'was' if left_out['people'].sum() == 1 else 'were'} left out, each under the first "
            f"reason that applied: {_reasons(left_out)}."
        )
        yield f"That left {people_words(result)}."
    else:
        yield f"The data were those of {people_words(result)}, and no person was left out."
    if visits := _visits_left_out(result):
        yield f"Other visits of these people were left out: {_with_counts(visits.items())}."
    unscored = pick(flow, step=NOT_SCORED)
    if len(unscored):
        yield (
            f"Scores are from {flow['people'].iloc[-1]:,} of them. The others were not scored: "
            f"{_reasons(unscored)}."
        )


def _visits_left_out(result: Result[Any]) -> Counter[str]:
    """By reason, for people who stayed with their other visits."""
    cohort = result.cohort
    if cohort.visits is None and not cohort.is_change:
        return Counter()
    stayed = set(cohort.names()["participant_id"])
    rows = set(cohort.ids)
    return Counter(
        reason_of(entry) if entry.code != "visit_not_used" else "later than the second"
        for entry in dict.fromkeys(cohort.ledger.entries)
        if is_of_a_person(entry)
        and person_of(entry, cohort) in stayed
        and (entry.participant_id not in rows or entry.code == "visit_not_used")
    )


def _reasons(rows: pd.DataFrame) -> str:
    return _with_counts(zip(rows["reason"], rows["people"], strict=True))


def _with_counts(pairs: Iterable[tuple[str, int]]) -> str:
    return "; ".join(f"{reason} (n = {count:,})" for reason, count in pairs)


def _confounds(result: Result[Any]) -> Iterator[str]:
    roles = result.roles
    cohort = result.cohort
    if roles.site is not None:
        sizes = cohort.names().groupby(cohort.labels(roles.site).to_numpy())["participant_id"]
        fewest = sizes.nunique().min()
        most = sizes.nunique().max()
        each = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
        several = f"They came from {sizes.ngroups} sites, with {each} people each."
        yield several if sizes.ngroups > 1 else "They came from one site."
    if roles.covariates:
        verb = "covariates were" if roles.covariates[1:] else "covariate was"
        yield f"The {verb} {joined(roles.covariates)}."
    elif isinstance(result.settings, ConfoundSettings):
        yield f"No {'covariate' if roles.site else 'site or covariate'} was allowed for."
    missing = {name: cohort.column(name).isna().sum() for name in roles.covariates}
    if gaps := [f"{name} (n = {count:,})" for name, count in missing.items() if count]:
        yield f"Values were missing for {joined(gaps)}."
        usual = (
            "A missing value counted as average, and the tests given the covariates used only the "
            "people who had them all."
        )
        yield _MISSING_COVARIATES.get(result.analysis, usual)


def _units(result: Result[Any]) -> Iterator[str]:
    roles = result.roles
    if result.cohort.visits is not None:
        yield "Each visit was a sample, and a person's visits were treated as one unit."
    if together := [name for name in (roles.family, roles.person) if name]:
        yield f"People with the same {' or '.join(together)} were treated as one unit."
    if kinds := repeat_counts(result.cohort.ledger):
        found = joined(f"{count} {kind}" for kind, count in kinds.items())
        noun = "match" if sum(kinds.values()) == 1 else "matches"
        yield (
            f"A search of the data for one person under several ids gave {found} {noun}, and "
            "matched ids were treated as one unit."
        )


def _scans(result: Result[Any], parcellation: Parcellation) -> str:
    known = pick(result.anatomy, parcellation=parcellation.name)["atlas"]
    atlases = [ATLAS_WORDS[name] for name in known.dropna().unique()]
    if known.isna().any():
        atlases.append("[name the other atlas]" if atlases else "[name the atlas]")
    regions = f"{len(parcellation.regions):,} regions from {joined(atlases)}"
    whose = "The data"
    if len(result.cohort.parcellations) > 1:
        whose = f"The data labelled {parcellation.name}"
    runs = [run for own in parcellation.runs for run in own if not run.is_matrix]
    if not runs:
        return f"{whose} were correlation matrices of {regions}."
    lengths = _span([len(run.values) for run in runs])
    times = [run.tr_s for run in runs if run.tr_s is not None]
    timing = f" (repetition time {_span(times)} s)" if len(times) == len(runs) else ""
    return f"{whose} were the time series of {regions}, in runs of {lengths} volumes{timing}."


def _span(values: list[Any]) -> str:
    return " to ".join(dict.fromkeys(f"{value:g}" for value in (min(values), max(values))))


def _pooling(result: Result[Any]) -> Iterator[str]:
    cohort = result.cohort
    if cohort.is_change:
        yield "Features were those of the second visit minus those of the first."
    is_of_windows = result.analysis == "decode" or (
        isinstance(result, Application) and result.applied.window is not None
    )
    if is_of_windows or result.analysis == "identify":
        return
    least = 2 if cohort.is_change else 1
    names = cohort.names()["participant_id"]
    pooled = [
        (person, runs)
        for parcellation in cohort.parcellations
        for person, runs in zip(names, parcellation.runs, strict=True)
        if len(runs) > least
    ]
    if not pooled:
        return
    is_by_visit = cohort.is_change or cohort.visits is not None
    over = " within each visit" if is_by_visit else ""
    if not is_by_visit and cohort.ledger.has("sessions_pooled"):
        over = " over all visits"
    weights = "equally" if pooled[0][1][0].is_matrix else "by their numbers of volumes"
    yield (
        f"For the {counted(len(dict(pooled)), 'person')} with several runs, these were pooled"
        f"{over}: a correlation matrix was the mean of the runs' own, weighted {weights}."
    )


def _gaps(result: Result[Any]) -> Iterator[str]:
    if count := people_with(result, "empty_run"):
        yield (
            f"Runs with no signal or under {MIN_VOLUMES} volumes were dropped in "
            f"{counted(count, 'person')}."
        )
    if count := people_with(result, "censored_volumes"):
        yield f"Censored or incomplete volumes were skipped in {counted(count, 'person')}."
    if count := people_with(result, "dead_region"):
        yield f"In {counted(count, 'person')}, one or more regions had no signal in a run."
    if count := people_with(result, "missing_features"):
        filled = _MISSING_FEATURES.get(result.analysis, _FILLED)
        yield f"The features that were missing in {counted(count, 'person')} {filled}."
    elif result.analysis == "compare" and result.cohort.ledger.has("missing_features"):
        yield "Each connection was tested in the people who had it."
