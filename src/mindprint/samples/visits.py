"""A sample for each visit, or for the change between two."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from mindprint.cohort import Cohort, Ledger, Run
from mindprint.cohort.codes import holds_categories, with_gaps
from mindprint.cohort.column_names import topic_of
from mindprint.cohort.columns import as_label, bare_value
from mindprint.cohort.measures import is_by_visit
from mindprint.cohort.roles import Roles
from mindprint.cohort.rows import Doubts, Rows, one_row_each
from mindprint.cohort.scans import mean_displacement
from mindprint.cohort.sessions import by_session, in_order
from mindprint.errors import InputError, listing
from mindprint.features.connectivity import KINDS
from mindprint.features.covariates import NEAR_COPY_R2, design_matrix, explained_share

SESSION = "session"
# The columns that the change between visits adds, for a column that differs between them.
_CHANGE = "change in {}"
_LATER = "later {}"
_BASELINE = "baseline {}"
_MOST_SESSIONS_NOTED = 4
_SUBTRACTABLE = (*KINDS, "statistics")


def has_sessions(cohort: Cohort) -> bool:
    return any(any(by_session(runs)) for one in cohort.parcellations for runs in one.runs)


def pool_visits(cohort: Cohort) -> Cohort:
    """Where visits are pooled, so are the age, motion and site at each: they describe the scans."""
    if not cohort.doubts:
        return cohort
    table = cohort.participants.copy()
    ledger = cohort.ledger.copy()
    doubts = dict(cohort.doubts)
    for name in cohort.doubts:
        having = [rows for rows in cohort.rows if name in rows.table]
        if len(having) != 1 or having[0].session_column is None or name in having[0].doubts:
            continue
        values = having[0].values_of(name).dropna()
        if topic_of(name) == "site":
            sites = values.map(as_label).groupby(level=0)
            table[name] = sites.agg(lambda own: "+".join(sorted(set(own))))
            reason = f"{name} differs between pooled visits; each combination counts as a site"
        elif topic_of(name) in ("age", "motion") and pd.api.types.is_numeric_dtype(values):
            rows = values.to_frame(name).reset_index(drop=True)
            known = with_gaps(replace(cohort, participants=rows, ledger=ledger))
            ledger = known.ledger
            table[name] = known.participants[name].groupby(values.index.to_numpy()).mean()
            reason = f"{name} differs between pooled visits, so each person's mean is used"
        else:
            continue
        ledger.add("noted", reason, code="pooled_value")
        del doubts[name]
    return replace(cohort, participants=table, ledger=ledger, doubts=doubts)


def split_visits(cohort: Cohort, for_change: bool) -> Cohort:
    """A row for each visit, with that visit's runs and its values from the tables."""
    if not has_sessions(cohort):
        raise InputError(
            "--sessions needs scans whose names give the visit, such as sub-01_ses-1 and "
            "sub-01_ses-2; none does. Rename them, or leave --sessions out."
        )
    ledger = cohort.ledger.without("sessions_pooled").without("several_rows")
    tasks = [one.task for one in cohort.parcellations]
    scans: dict[tuple[str, str], list[tuple[Run, ...]]] = {}
    for row, person in enumerate(cohort.ids):
        divided = [by_session(one.runs[row]) for one in cohort.parcellations]
        if not any(divided):
            ledger.add(
                "left out", "has no scan at any visit", code="no_scan", participant_id=person
            )
        for label in in_order(label for own in divided for label in own):
            held = [own.get(label, ()) for own in divided]
            lacking = {task for task, runs in zip(tasks, held, strict=True) if not runs}
            kept = [() if task in lacking else runs for task, runs in zip(tasks, held, strict=True)]
            if label and any(kept):
                scans[person, label] = kept
            if not label or kept != held:
                reason = "runs of no session, or of one that another parcellation lacks"
                ledger.add("left out", reason, code="no_session", participant_id=person, run=label)
    visits = pd.DataFrame(list(scans), columns=["participant_id", SESSION])
    visits.index = pd.Index([f"{person}_ses-{label}" for person, label in scans], dtype=object)
    table, doubts, is_chosen = _visit_table(cohort, visits, for_change)
    _note_carried_values(cohort.rows, ledger)
    motion = np.array([mean_displacement(sum(own, ())) for own in scans.values()])
    is_listed = any("mean_fd" in rows.table for rows in cohort.rows)
    if "mean_fd" in table and not is_listed and not np.isnan(motion).all():
        table["mean_fd"] = motion
    parcellations = tuple(
        replace(one, runs=tuple(own[place] for own in scans.values()))
        for place, one in enumerate(cohort.parcellations)
    )
    split = replace(
        cohort,
        participants=table,
        parcellations=parcellations,
        ledger=ledger,
        duplicates=(*cohort.duplicates, *zip(visits["participant_id"], visits.index, strict=True)),
        rows=(),
        doubts=doubts,
        visits=visits,
        tables={name: _at_visits(own, visits) for name, own in cohort.tables.items()},
    )
    return split.keep(is_chosen, "--where chose other rows than this visit's", "where")


def _at_visits(table: pd.DataFrame, visits: pd.DataFrame) -> pd.DataFrame:
    """A table of measures that has a row per visit, indexed as the `visits` are."""
    if not is_by_visit(table):
        return table
    keys = [(person, bare_value(label, "ses")) for _, person, label in visits.itertuples()]
    return table.reindex(keys).set_axis(visits.index)


def _visit_table(
    cohort: Cohort, visits: pd.DataFrame, for_change: bool
) -> tuple[pd.DataFrame, Doubts, np.ndarray]:
    """The visits' columns and doubts, and which visits --where has left in."""
    people = visits["participant_id"]
    by_visit = []
    is_chosen = np.ones(len(visits), dtype=bool)
    for rows in cohort.rows:
        keyed = _keyed_by_visit(rows, visits)
        chosen = keyed.table.index[keyed.chosen]
        # One chosen row each is no visit's, but an outcome: the same for the whole change.
        if len(chosen) and not (for_change and people[chosen].is_unique):
            by_visit.append(keyed)
            is_chosen &= visits.index.isin(chosen) | ~visits.index.isin(keyed.table.index)
    own, doubts = one_row_each(by_visit, list(visits.index))
    for name, messages in cohort.doubts.items():
        if name not in own:
            doubts[name] = _for_visits(messages, people)
    table = cohort.participants.loc[people].set_axis(own.index)
    table[list(own)] = own
    if SESSION not in table or table[SESSION].isna().any():
        table[SESSION] = visits[SESSION].to_numpy()
        doubts.pop(SESSION, None)
    return table, doubts, is_chosen


def _keyed_by_visit(rows: Rows, visits: pd.DataFrame) -> Rows:
    """The rows that name a visit's session, with the columns that differ between visits."""
    matched = []
    if rows.session_column is not None:
        named = rows.table[rows.session_column].map(as_label, na_action="ignore").to_numpy()
        places = pd.Series(named).groupby(rows.table.index.to_numpy()).indices
        matched = [
            (place, visit)
            for visit, person, label in visits.itertuples()
            for place in places.get(person, ())
            if pd.notna(named[place])
            and bare_value(named[place], "ses") == bare_value(label, "ses")
        ]
    # With one row each, nothing shows that a value holds for a person's other visits.
    names = [n for n in rows.table if rows.tells_rows_apart(n) or rows.table.index.is_unique]
    kept = [place for place, _ in matched]
    index = pd.Index([visit for _, visit in matched], dtype=object)
    doubts = {n: _for_visits(rows.doubts.get(n, {}), visits["participant_id"]) for n in names}
    table = rows.table.iloc[kept][names].set_axis(index)
    return replace(rows, table=table, chosen=rows.chosen[kept], doubts=doubts)


def _note_carried_values(tables: Sequence[Rows], ledger: Ledger) -> None:
    for rows in (rows for rows in tables if rows.session_column is not None):
        is_known = rows.table.notna().groupby(level=0)
        for name in rows.table.columns[(is_known.any() & ~is_known.all()).any()]:
            if not rows.tells_rows_apart(name):
                reason = f"{name} never differs between visits, so one value holds for them all"
                ledger.add("filled in", reason, code="carried_value")


def _for_visits(messages: dict[str, str], people: pd.Series) -> dict[str, str]:
    return {str(visit): messages[person] for visit, person in people.items() if person in messages}


def changes(cohort: Cohort) -> Cohort:
    """From a row per visit to one per person, with the runs of their first two visits.

    A column holds the earlier visit's value. Where the visits differ, another holds the change.
    """
    assert cohort.visits is not None
    person = cohort.names()["participant_id"]
    order = person.groupby(person).cumcount()
    is_used = (order < 2) & person.duplicated(keep=False)
    if not is_used.any():
        raise InputError(
            f"--sessions change needs two visits of a person; none of the {person.nunique()} "
            "people has them. Leave out --session, and any --where that keeps only one."
        )
    ledger = cohort.ledger.copy()
    for name, label in cohort.names()[~is_used].itertuples(index=False):
        reason = "a change needs two visits, and takes the first two"
        ledger.add("left out", reason, code="visit_not_used", participant_id=name, run=label)
    first, second = (np.flatnonzero(is_used & (order == place)) for place in (0, 1))
    labels = cohort.names()[SESSION].to_numpy()
    spans = dict.fromkeys(labels[second] + " minus " + labels[first])
    reason = f"features are the change between sessions: {listing(spans, _MOST_SESSIONS_NOTED)}"
    ledger.add("noted", reason, code="change", caution=True)
    ids = pd.Index(person[first], name="participant_id", dtype=object)
    table, later = (cohort.participants.iloc[rows].set_axis(ids) for rows in (first, second))
    added = {}
    for name, earlier in table.items():
        differs = earlier.ne(later[name]) & earlier.notna() & later[name].notna()
        if name == SESSION or not differs.any():
            added[name] = earlier.fillna(later[name])
        elif _is_quantity(cohort, str(name)):
            added[_CHANGE.format(name)] = later[name] - earlier
        else:
            added[_LATER.format(name)] = later[name]
    pairs = list(zip(first, second, strict=True))
    owners = person.set_axis(cohort.ids)
    subtracted = {
        name: _subtracted(cohort.table(name).iloc[first], cohort.table(name).iloc[second]).set_axis(
            ids
        )
        for name, own in cohort.tables.items()
        if own.index.isin(cohort.visits.index).any()
    }
    return replace(
        cohort,
        participants=pd.DataFrame(dict(table.items()) | added),
        parcellations=tuple(
            replace(one, runs=tuple(_at_both(one.runs[a], one.runs[b]) for a, b in pairs))
            for one in cohort.parcellations
        ),
        ledger=ledger,
        doubts={
            name: {owners[visit]: text for visit, text in messages.items() if visit in owners}
            for name, messages in cohort.doubts.items()
        },
        visits=None,
        is_change=True,
        tables=cohort.tables | subtracted,
    )


def _at_both(earlier: tuple[Run, ...], later: tuple[Run, ...]) -> tuple[Run, ...]:
    return earlier + later if earlier and later else ()


def _subtracted(earlier: pd.DataFrame, later: pd.DataFrame) -> pd.DataFrame:
    """Renamed, so that a model of changes never takes one visit's values. Text stays as it is."""
    numbers = list(earlier.select_dtypes("number"))
    table = earlier.copy()
    table[numbers] = later[numbers].to_numpy(float) - earlier[numbers].to_numpy(float)
    return table.rename(columns={name: _CHANGE.format(name) for name in numbers})


def require_subtractable(cohort: Cohort, features: Iterable[str]) -> None:
    """Other features need a correlation matrix or a series, and a difference is neither."""
    unfit = [name for name in features if name not in _SUBTRACTABLE]
    if cohort.is_change and unfit:
        raise InputError(
            f"--sessions change cannot subtract the features {listing(dict.fromkeys(unfit))}. "
            f"Use --features {listing(_SUBTRACTABLE)}."
        )


def _is_quantity(cohort: Cohort, name: str) -> bool:
    column = cohort.participants[name]
    is_numeric = pd.api.types.is_numeric_dtype(column) and column.nunique() > 2
    return is_numeric and not holds_categories(replace(cohort, doubts={}), name)


def with_changed_targets(cohort: Cohort, targets: Sequence[str]) -> Cohort:
    """A number that differs between the two visits becomes its change, and a class the later."""
    if not cohort.is_change:
        return cohort
    table = cohort.participants.copy()
    ledger = cohort.ledger.copy()
    for name in (str(cohort.column(target).name) for target in targets):
        for form, meaning in ((_CHANGE, "later value minus the earlier"), (_LATER, "later value")):
            if form.format(name) in table:
                table[_BASELINE.format(name)] = table[name]
                table[name] = table.pop(form.format(name))
                reason = f"the target is the {meaning}, since {name} differs between visits"
                ledger.add("noted", reason, code="changed_target", caution=True)
    return replace(cohort, participants=table, ledger=ledger)


def later_values(cohort: Cohort, target: str) -> np.ndarray | None:
    """Of a target that `with_changed_targets` made a difference between two visits."""
    baseline = cohort.participants.get(_BASELINE.format(target))
    if not cohort.is_change or baseline is None or not _is_quantity(cohort, target):
        return None
    return np.asarray(cohort.numbers(target) + baseline.to_numpy(float))


def with_visit_covariates(cohort: Cohort, roles: Roles, targets: Sequence[str]) -> Roles:
    """What else a result across visits could come from.

    A change in the target follows its baseline, by regression to the mean, and a change in the
    scans follows that in motion or age. Visits may differ by their order alone.
    """
    table = cohort.participants
    names = []
    if cohort.is_change:
        names += [_BASELINE.format(cohort.column(target).name) for target in targets]
        names += [form.format(name) for name in roles.confounds for form in (_CHANGE, _LATER)]
    elif cohort.visits is not None and table[SESSION].nunique() <= len(table) / 4:
        names.append(SESSION)
    usable = [name for name in names if name in table and table[name].nunique() > 1]
    added = [name for name in usable if not _gives_away(cohort, name, targets)]
    return replace(roles, covariates=tuple(dict.fromkeys([*roles.covariates, *added])))


def _gives_away(cohort: Cohort, name: str, targets: Sequence[str]) -> bool:
    column = cohort.column(name).to_frame()
    truths = (design_matrix(cohort.column(target).to_frame()) for target in targets)
    return any(explained_share(truth, column) > NEAR_COPY_R2 for truth in truths)
