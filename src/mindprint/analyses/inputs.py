"""The last of the reading, done before an analysis starts: people, regions, filters and events."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from mindprint.analyses.settings import (
    ApplySettings,
    CohortSettings,
    ConfoundSettings,
    IdentifySettings,
    InspectSettings,
    PeopleSettings,
    PredictSettings,
    ReferenceSettings,
    Sessions,
    SessionSettings,
    SupervisedSettings,
)
from mindprint.cohort import Cohort, Events, Ledger
from mindprint.cohort.codes import with_gaps, with_gaps_in_tables
from mindprint.cohort.column_names import column_about, displacement_column
from mindprint.cohort.columns import find_column
from mindprint.cohort.roles import NONE, Roles
from mindprint.cohort.timing import with_tr
from mindprint.datasets.anatomy import anatomy_table
from mindprint.errors import InputError
from mindprint.read.events import events_from_table, read_events
from mindprint.read.region_choice import select_regions
from mindprint.runtime.caching import cached, cached_across_targets
from mindprint.runtime.limits import MAX_PEOPLE, MAX_REGIONS, require_memory
from mindprint.samples.as_trained import filtered, wrong_count
from mindprint.samples.finding_roles import find_roles
from mindprint.samples.recognition import recognise
from mindprint.samples.sources import scan_sources
from mindprint.samples.visits import (
    changes,
    has_sessions,
    pool_visits,
    split_visits,
    with_changed_targets,
)
from mindprint.saving.new_people import as_trained, training_people
from mindprint.saving.trained import TrainedModel

EventsSource: TypeAlias = str | Path | pd.DataFrame

# The peaks of compare, subtype and identify are five to six copies in single precision.
_BYTES_PER_EDGE = 24


def prepare(cohort: Cohort, settings: InspectSettings) -> Cohort:
    """The chosen people and regions, recognised and filtered, with a ledger of their own."""
    require_cohort(cohort)
    sessions: Sessions = settings.sessions if isinstance(settings, SessionSettings) else "pool"
    takes_sources = isinstance(settings, PredictSettings) or type(settings) is InspectSettings

    def compute() -> Cohort:
        chosen = _choose_people(cohort if takes_sources else _scanned(cohort), settings, sessions)
        if not takes_sources:
            # One visit may lack a task that the person has at another.
            chosen = _scanned(chosen)
        narrowed = chosen if settings.regions is None else select_regions(chosen, settings.regions)
        _refuse_oversize(narrowed)
        # People are told apart best by all their regions, unfiltered.
        rows = chosen.participants.index.get_indexer(narrowed.participants.index)
        whole = replace(narrowed, parcellations=tuple(p.take(rows) for p in chosen.parcellations))
        recognised = _recognised(whole, settings)
        return filtered(replace(recognised, parcellations=narrowed.parcellations), settings.band)

    choices = (settings.where, settings.max_fd, settings.regions, settings.band, str(settings.tr))
    key = (cohort, sessions, takes_sources, *choices, *_label_columns(settings))
    prepared = cached(key, compute).with_own_ledger()
    # An atlas that does not fit is refused before the analysis, not after it.
    anatomy_of(prepared, settings)
    return prepared


def prepare_as_trained(cohort: Cohort, settings: ApplySettings, model: TrainedModel) -> Cohort:
    """The chosen people, on a trained model's regions and in its band."""
    require_cohort(cohort)
    sessions = _sessions_to_apply(cohort, settings.sessions, model)
    settings = settings.model_copy(update={"site": settings.site or model.site})

    def compute() -> Cohort:
        chosen = _choose_people(cohort.with_own_ledger(), settings, sessions)
        if len(chosen.parcellations) > len(model.regions) and not model.lenders:
            raise wrong_count(chosen, model.regions)
        return filtered(_recognised(as_trained(model, chosen), settings), model.band)

    # The models of many targets differ at most in their sources and site.
    key = (cohort, model.sources, settings.site)
    return cached_across_targets("as trained", key, compute).with_own_ledger()


def anatomy_of(cohort: Cohort, settings: PeopleSettings) -> pd.DataFrame:
    """anatomy.tsv. What was recognised, or could not be placed, joins the cohort's ledger."""

    def compute() -> tuple[pd.DataFrame, Ledger]:
        notes = Ledger()
        return anatomy_table(cohort.regions, notes, settings.anatomy, settings.networks), notes

    key = (*cohort.regions.items(), settings.anatomy, settings.networks)
    table, notes = cached_across_targets("anatomy", key, compute)
    cohort.ledger.entries.extend(notes.entries)
    return table


def with_roles(
    cohort: Cohort, settings: CohortSettings, targets: Sequence[str] = ()
) -> tuple[Cohort, Roles]:
    """The people who have the `targets`, and the columns to allow for: as named, or as found."""
    asked = Roles(settings.family, NONE, (NONE,))
    if isinstance(settings, ConfoundSettings):
        asked = Roles(settings.family, settings.site, settings.covariates)
    return find_roles(with_changed_targets(cohort, targets).complete(targets), asked, targets)


def without_reference(
    cohort: Cohort, chosen: Cohort, roles: Roles, settings: ReferenceSettings
) -> tuple[Cohort, Cohort | None]:
    """The `chosen` people less those of --isfc-group and their relatives; and that group."""
    if settings.isfc_group is None:
        return chosen, None
    reference = prepare(cohort, settings.model_copy(update={"where": settings.isfc_group}))
    everyone = prepare(cohort, settings.model_copy(update={"where": None}))
    units = pd.Series(everyone.units(roles.family, sure=True), index=everyone.ids)
    related = units[chosen.ids].isin(units[reference.ids])
    reason = "in the ISFC reference group, or related to it"
    return chosen.keep(~related, reason, "isfc_reference"), reference


def related_to_training(
    models: Sequence[TrainedModel],
    cohort: Cohort,
    chosen: Cohort,
    settings: PredictSettings | ApplySettings,
) -> np.ndarray:
    """Which of the `chosen` have a relative, or another id, whom one of the models learnt from.

    This is for those whom --where or a gap took out of the `cohort`, as the other twin.
    """
    people = chosen.names()["participant_id"]
    if people.nunique() == len(cohort):
        return np.zeros(len(chosen), dtype=bool)
    everyone, roles = find_roles(cohort, Roles(settings.family, NONE, (NONE,)), [])
    units = pd.Series(everyone.units(roles.family), everyone.ids)
    if not units.drop(people).isin(units[people]).any():
        return np.zeros(len(chosen), dtype=bool)

    def learnt_from() -> set[str]:
        sessions: Sessions = "pool" if chosen.visits is None else "each"
        related = _choose_people(
            cohort.take(np.flatnonzero(units.duplicated(keep=False))),
            settings.model_copy(update={"where": None, "max_fd": None}),
            "change" if chosen.is_change else sessions,
        )
        return set().union(*(training_people(model, related) for model in models))

    known = cached_across_targets("learnt from", (cohort, *models, roles.family), learnt_from)
    return units[people].isin(units[list(known)]).to_numpy()


def load_events(
    source: EventsSource, cohort: Cohort, state_column: str | None, states: Sequence[str] = ()
) -> Events:
    """What reading them leaves out joins the cohort's ledger."""
    if cohort.visits is not None or cohort.is_change:
        raise InputError("Events do not go with --sessions each or change. Use --session instead.")
    if isinstance(source, pd.DataFrame):
        events = events_from_table(source, cohort, state_column=state_column)
    else:
        events = read_events(Path(source), cohort, state_column=state_column)
    events = events.of_states(states)
    cohort.sources.update(events.sources)
    cohort.ledger.entries.extend(events.ledger.entries)
    return events


def require_cohort(cohort: object) -> Cohort:
    if not isinstance(cohort, Cohort):
        raise InputError(
            f"An analysis takes a cohort, not a {type(cohort).__name__}: use "
            "mindprint.load(data, participants)."
        )
    return cohort


def count_edges(cohort: Cohort) -> int:
    return sum(len(regions) * (len(regions) - 1) // 2 for regions in cohort.regions.values())


def require_room_for_edges(cohort: Cohort, doing: str) -> None:
    """For the analyses that do not stream the edges, but hold several copies of them."""
    edges = count_edges(cohort)
    require_memory(
        _BYTES_PER_EDGE * len(cohort) * edges,
        f"{doing} {len(cohort):,} scans on {edges:,} edges",
        "Use fewer people with --where, or fewer regions.",
    )


def _scanned(cohort: Cohort) -> Cohort:
    if not cohort.parcellations:
        raise InputError("This analysis needs scans, and the cohort has only tables.")
    return cohort.keep(cohort.has_scans(), "lacks a scan that this analysis needs", "no_scan")


def _recognised(cohort: Cohort, settings: PeopleSettings) -> Cohort:
    """Task by task, among those who have its scans."""
    for source in scan_sources(cohort):
        own = source.own(cohort)
        found = recognise(own, _sites(own, settings))
        lookalikes = tuple(dict.fromkeys([*cohort.lookalikes, *found.lookalikes]))
        cohort = replace(
            cohort, ledger=found.ledger, duplicates=found.duplicates, lookalikes=lookalikes
        )
    return cohort


def _sessions_to_apply(cohort: Cohort, asked: Sessions | None, model: TrainedModel) -> Sessions:
    sessions = asked or model.sessions
    if (sessions == "change") != (model.sessions == "change"):
        raise InputError(
            f"This model was trained with --sessions {model.sessions}, and a change between visits "
            "is not on the scale of one visit. Leave --sessions out."
        )
    # A model of single visits serves people who came once.
    if asked is None and sessions == "each" and not has_sessions(cohort):
        return "pool"
    return sessions


def _choose_people(cohort: Cohort, settings: PeopleSettings, sessions: Sessions) -> Cohort:
    labels = [find_column(cohort.participants, name) or name for name in _label_columns(settings)]
    cohort = with_gaps_in_tables(with_gaps(cohort, labels))
    tr = settings.tr
    # A study's rules may name people whom this analysis leaves out.
    if isinstance(tr, dict) and sessions == "pool":
        cohort, tr = with_tr(cohort, tr), None
    if settings.where is not None:
        cohort = cohort.where(settings.where)
    if sessions == "pool":
        cohort = pool_visits(cohort)
    else:
        cohort = with_gaps(split_visits(cohort, for_change=sessions == "change"), labels)
    if tr is not None:
        cohort = with_tr(cohort, tr)
    if settings.max_fd is not None:
        name = displacement_column(cohort.participants) or "mean_fd"
        cohort = cohort.complete([name])
        is_still = cohort.numbers(name) <= settings.max_fd
        cohort = cohort.keep(is_still, f"{name} above {settings.max_fd:g} mm", "motion")
    return changes(cohort) if sessions == "change" else cohort


def _named_site(settings: PeopleSettings) -> str | None:
    if isinstance(settings, ConfoundSettings | ApplySettings | IdentifySettings):
        return settings.site
    return None


def _label_columns(settings: PeopleSettings) -> list[str]:
    """Columns in which 99 is as good a label as any."""
    site = _named_site(settings)
    folds = settings.hold_out if isinstance(settings, SupervisedSettings) else None
    return [name for name in (site, folds) if name and name.casefold() != NONE]


def _sites(cohort: Cohort, settings: PeopleSettings) -> np.ndarray | None:
    """For recognition, to which a small site could otherwise look like one person."""
    named = _named_site(settings)
    table = cohort.participants
    name = find_column(table, named or NONE) or column_about(table, "site")
    return None if name is None else table[name].to_numpy()


def _refuse_oversize(cohort: Cohort) -> None:
    largest = max(map(len, cohort.regions.values()), default=0)
    if len(cohort) > MAX_PEOPLE or largest > MAX_REGIONS:
        raise InputError(
            f"{len(cohort):,} people x {largest:,} regions is past the limit of {MAX_PEOPLE:,} "
            f"x {MAX_REGIONS:,}; one feature alone would take "
            f"{2 * len(cohort) * largest**2 / 1024**3:.3g} GB. Use --where or --regions."
        )
