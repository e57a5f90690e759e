"""Who is in a cohort of several sources: anyone who has one of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from mindprint.cohort import Parcellation
from mindprint.read.ids import match_ids
from mindprint.read.tables.measures import MeasureSheet, spellings
from mindprint.read.tables.participants import ParticipantTable


@dataclass(frozen=True, eq=False)
class Scanned:
    """People with their runs, and what the scans' files say of them."""

    people: list[str]
    parcellations: tuple[Parcellation, ...]
    sessions: dict[str, set[str]]
    mean_fd: dict[str, float]
    sites: dict[str, str]
    knows_sessions: bool

    def for_people(self, people: Sequence[str]) -> tuple[Parcellation, ...]:
        """Those who were not scanned have no runs."""
        row_of = {person: row for row, person in enumerate(self.people)}
        return tuple(
            replace(one, runs=tuple(one.runs[row_of[p]] if p in row_of else () for p in people))
            for one in self.parcellations
        )


def in_any_task(tasks: Mapping[str, Scanned]) -> Scanned:
    """Each task's parcellations side by side. A person's motion is their mean over the tasks."""
    people = sorted({person for own in tasks.values() for person in own.people})
    parcellations = tuple(
        replace(one, name=f"{one.name}_{task}", task=task)
        for task, own in tasks.items()
        for one in own.for_people(people)
    )
    sessions = {p: {s for own in tasks.values() for s in own.sessions.get(p, ())} for p in people}
    motion = {p: [own.mean_fd[p] for own in tasks.values() if p in own.mean_fd] for p in people}
    mean_fd = {person: sum(values) / len(values) for person, values in motion.items() if values}
    sites = {person: site for own in tasks.values() for person, site in own.sites.items()}
    knows_sessions = any(own.knows_sessions for own in tasks.values())
    return Scanned(people, parcellations, sessions, mean_fd, sites, knows_sessions)


def only_measured(
    scanned: Sequence[str], tables: Sequence[ParticipantTable], sheets: Sequence[MeasureSheet]
) -> list[str]:
    """The participants who have a row of measures, and no scan."""
    people: list[str] = []
    listings = [table for table in tables if table.named_id_columns and table.row_ids is None]
    if not listings and not scanned:
        for sheet in sheets:
            people += sorted(set(sheet.ids) - set(spellings(people, sheet).values()))
    for table in listings if sheets else ():
        listed = table.listed_ids()
        known = match_ids(scanned, filter(None, listed), table.path)
        known |= match_ids(people, set(listed) - set(known.values()), table.path)
        others = sorted(set(filter(None, listed)) - set(known.values()))
        found = {person for sheet in sheets for person in spellings(others, sheet)}
        if found and scanned:
            # Two ways of spelling ids would now be mixed, so the matches so far are settled.
            ours = {theirs: person for person, theirs in known.items()}
            table.row_ids = [ours.get(name, name) for name in listed]
        people += sorted(found)
    return people
