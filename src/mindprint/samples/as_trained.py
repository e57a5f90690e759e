"""Putting a cohort's scans on a model's regions, and in its band."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from mindprint.cohort import Cohort, Parcellation, Regions, Run
from mindprint.cohort.timing import require_clock
from mindprint.errors import InputError, listing
from mindprint.read.alignment import align_regions
from mindprint.runtime.filtering import band_pass
from mindprint.samples.sources import Source


def filtered(cohort: Cohort, band: Sequence[float]) -> Cohort:
    if not band or not cohort.parcellations:
        return cohort
    require_clock(cohort, "Band-pass filtering")
    low_hz, high_hz = band
    slowest = max(run.tr_s or 0 for p in cohort.parcellations for runs in p.runs for run in runs)
    if low_hz >= 0.5 / slowest:
        raise InputError(
            f"The band starts at {low_hz:g} Hz, but scans with a TR of {slowest:g} s hold nothing "
            f"above {0.5 / slowest:.3g} Hz. The band is in Hz, such as 0.01,0.1."
        )

    def passed(person: int, run: Run) -> Run:
        return replace(run, values=band_pass(run.values, low_hz, high_hz, run.tr_s or 0))

    return cohort.map_runs(passed)


def aligned(cohort: Cohort, regions: Mapping[str, Regions], sources: Sequence[Source]) -> Cohort:
    """Parcellations pair up by task, name, their regions' labels and order. Others are dropped."""
    scans = [source for source in sources if source.kind == "scans"]
    has_tasks = len(scans) < 2 or len(cohort.tasks) >= len(scans)
    if has_tasks and len(cohort.parcellations) < len(regions):
        raise wrong_count(cohort, regions)
    tasks = {name: one.name for one in scans for name in one.parcellations if len(scans) > 1}
    free = list(cohort.parcellations)
    found = []
    for name, wanted in regions.items():
        task = tasks.get(name, "")
        offered = [one for one in free if not task or one.task.casefold() == task.casefold()]
        if not offered:
            raise InputError(
                "The model was trained on several tasks. Pass "
                f"--task {','.join(source.name for source in scans)}."
            )
        best = min(offered, key=lambda one: _unlikeness(one, name, regions))
        free.remove(best)
        found.append(replace(align_regions(best, wanted), name=name, task=task))
    return replace(cohort, parcellations=tuple(found))


def wrong_count(cohort: Cohort, regions: Mapping[str, Regions]) -> InputError:
    return InputError(
        f"The model was trained on {len(regions)} parcellations ({listing(regions)}), and "
        f"{len(cohort.parcellations)} were given. Give one DATA for each."
    )


def _unlikeness(one: Parcellation, name: str, regions: Mapping[str, Regions]) -> tuple[bool, ...]:
    labels = regions[name].labels
    has_them = set(labels) <= set(one.regions.labels)
    return one.name != name, one.name in regions, one.regions.labels != labels, not has_them


def with_tables_of(cohort: Cohort, sources: Sequence[Source]) -> Cohort:
    """Each table under the name that it had in training. It is known by its columns."""
    tables = {}
    used = set()
    for source in (one for one in sources if one.kind == "table"):
        offered = sorted(cohort.tables.items(), key=lambda item: item[0] != source.name)
        lacking = [[name for name in source.columns if name not in own] for _, own in offered]
        fewest = min(lacking, key=len, default=list(source.columns))
        if fewest:
            raise InputError(
                f"The model needs the table {source.name}, and no --table has its columns "
                f"{listing(fewest)}. Give the same measures as in training."
            )
        name, table = offered[lacking.index(fewest)]
        table = table[list(source.columns)]
        if texts := list(table.select_dtypes(exclude="number").dropna(axis=1, how="all")):
            raise InputError(f"{name} has text in {listing(texts)}, where the model needs numbers.")
        tables[source.name] = table
        used.add(name)
    for name in cohort.tables.keys() - used:
        reason = f"the table {name}, which the model was not trained with"
        cohort.ledger.add("left out", reason, code="table_not_used", caution=True)
    return replace(cohort, tables=tables)
