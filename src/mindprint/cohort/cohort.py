"""A cohort: people, their traits and their scans."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from mindprint.cohort.columns import as_labels, as_numbers, as_variable, plain_name
from mindprint.cohort.ledger import Ledger
from mindprint.cohort.measures import by_id, is_by_visit, measures_of, repeated_rows
from mindprint.cohort.regions import Regions
from mindprint.cohort.rows import Doubts, Rows, choose_rows, one_row_each
from mindprint.cohort.scans import Arrays, Parcellation, Run
from mindprint.cohort.screening import MIN_VOLUMES, find_duplicates, screen_runs
from mindprint.cohort.where import matches
from mindprint.errors import InputError, choose, listing


@dataclass(frozen=True, eq=False)
class Cohort:
    """People with their traits and scans. Build one with `load` or `Cohort.from_arrays`.

    `participants` is indexed by participant id, in the order of each parcellation's runs; a
    column is numeric or text, with NaN for missing. `duplicates` are pairs of ids that are surely
    one person's, and `lookalikes` groups of ids whose scans make that likely. `sources` maps each
    input file to its hash, and `levels` says what a coded column's values stand for. Methods
    return a new cohort.

    `tables` hold other measures, indexed by id, or by id and session. With them, or with several
    tasks, a person may lack scans, and there may be no parcellation.

    Where a table has a row per visit, `rows` keeps the tables, and `where` chooses among their
    rows. A column that still differs between a person's rows is in `doubts`, as is one that could
    be read in two ways, and is refused when it is used. In an analysis's result,
    the rows may be `visits`, or people whose features are a change between two (`is_change`).

    Parameters
    ----------
    participants : DataFrame, a row per person
    parcellations : tuple of Parcellation
        Each holds its `regions`, and for each person their `runs`.
    ledger : what was left out or filled in so far

    Examples
    --------
    >>> import mindprint
    >>> mindprint.simulate_cohort(20, 12).where("group == 'patient'")
    <Cohort of 10 people: simulated (12 regions)>
    """

    participants: pd.DataFrame
    parcellations: tuple[Parcellation, ...]
    ledger: Ledger = field(default_factory=Ledger)
    duplicates: tuple[tuple[str, str], ...] = ()
    sources: dict[str, str] = field(default_factory=dict)
    levels: dict[str, dict[str, str]] = field(default_factory=dict)
    lookalikes: tuple[tuple[str, ...], ...] = ()
    rows: tuple[Rows, ...] = ()
    doubts: Doubts = field(default_factory=dict)
    visits: pd.DataFrame | None = None
    is_change: bool = False
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)

    @classmethod
    def from_arrays(
        cls,
        arrays: Arrays | Mapping[str, Arrays] | None,
        participants: pd.DataFrame | None = None,
        *,
        tables: Mapping[str, pd.DataFrame] | None = None,
        regions: Regions | None = None,
        tr_s: float | None = None,
        matrices: bool = False,
        name: str = "data",
    ) -> "Cohort":
        """A cohort from scans that are already in memory.

        Parameters
        ----------
        arrays : one (time, region) series per person
            Or such a list for each of several tasks, by name. With tasks or `tables`, a person
            who has no scan is None, and so is `arrays` if nobody has one.
        participants : DataFrame, a row per array, in the same order
            Ids come from its `participant_id` column, or else from its index.
        tables : other measures, as a DataFrame for each source, by name
            Ids come from `participant_id` or the index. With neither, rows are in the same order.
        regions : what the columns are; by default they are numbered from 1
        tr_s : the repetition time in seconds
        matrices : whether the arrays are (region, region) matrices of Pearson r instead
        name : what reports call the parcellation

        Examples
        --------
        >>> Cohort.from_arrays(np.random.default_rng(0).normal(size=(20, 100, 8)))
        <Cohort of 20 people: data (8 regions)>
        """
        by_task = {} if arrays is None else arrays
        by_task = by_task if isinstance(by_task, Mapping) else {"": by_task}
        parcellations = tuple(
            Parcellation.from_arrays(own, name, task, regions, tr_s, matrices)
            for task, own in by_task.items()
        )
        counts = [len(one.runs) for one in parcellations]
        if participants is None and not counts:
            raise InputError("Without arrays, give the participants table.")
        table = (
            pd.DataFrame(index=range(1, counts[0] + 1)) if participants is None else participants
        )
        table = by_id(table)
        if set(counts) - {len(table)} or not len(table) or not table.index.is_unique:
            raise InputError(
                f"Found {listing(counts or [0])} arrays and {len(table)} participant rows with "
                f"{table.index.nunique()} distinct ids. Give one array and one id per person."
            )
        ledger = Ledger()
        measures = {
            str(key): measures_of(own, table.index, key, ledger)
            for key, own in (tables or {}).items()
        }
        return cls(table, parcellations, ledger, tables=measures).screened()

    def __len__(self) -> int:
        return len(self.participants)

    def __repr__(self) -> str:
        return f"<Cohort of {len(self)} people: {', '.join(self.contents())}>"

    def contents(self) -> list[str]:
        """Each parcellation and table, with its size."""
        return [
            *(f"{p.name} ({len(p.regions)} regions)" for p in self.parcellations),
            *(f"{name} ({table.shape[1]} columns)" for name, table in self.tables.items()),
        ]

    def _repr_html_(self) -> str:
        parcellations = pd.DataFrame(
            [(p.name, len(p.regions), sum(map(len, p.runs))) for p in self.parcellations],
            columns=["Parcellation", "Regions", "Runs"],
        )
        people = self.participants.to_html(max_rows=8, max_cols=20, na_rep="–", border=0)
        actions = self.ledger.table()["action"].value_counts()
        ledger = ", ".join(f"{count} {action}" for action, count in actions.items()) or "none"
        return (
            f"<div><h3>Cohort of {len(self):,} people</h3>"
            f"{parcellations.to_html(index=False, border=0)}{people}"
            f"<p>Rows of <code>.ledger.table()</code>: {ledger}.</p></div>"
        )

    @property
    def ids(self) -> np.ndarray:
        return self.participants.index.to_numpy(dtype=object)

    def names(self) -> pd.DataFrame:
        """Whose each row is: `participant_id`, and the `session` where rows are visits."""
        if self.visits is None:
            return pd.DataFrame({"participant_id": self.ids})
        return self.visits.loc[self.ids].reset_index(drop=True)

    @property
    def regions(self) -> dict[str, Regions]:
        """Each parcellation's regions, by its name."""
        return {parcellation.name: parcellation.regions for parcellation in self.parcellations}

    @property
    def tasks(self) -> dict[str, tuple[str, ...]]:
        """The names of each task's parcellations. The only task is called ""."""
        return {
            task: tuple(one.name for one in self.parcellations if one.task == task)
            for task in dict.fromkeys(one.task for one in self.parcellations)
        }

    def has_scans(self, parcellations: Collection[str] | None = None) -> np.ndarray:
        """Who has runs in all of these parcellations; by default, in all."""
        has = np.full(len(self), bool(self.parcellations))
        for one in self.parcellations:
            if parcellations is None or one.name in parcellations:
                has &= np.array([bool(runs) for runs in one.runs], dtype=bool)
        return has

    def table(self, name: str) -> pd.DataFrame:
        """One of `tables`, with a row for each of `ids`. A person's row serves all their visits."""
        table = self.tables[name]
        if is_by_visit(table):
            raise InputError(
                f"The table {name} has a row per visit. Choose a visit with --session, or use "
                "them all with --sessions each or change."
            )
        is_by_row = self.visits is None or table.index.isin(self.visits.index).any()
        keys = self.ids if is_by_row else self.names()["participant_id"].to_numpy()
        return table.reindex(keys).set_axis(self.participants.index)

    def column(self, name: str) -> pd.Series:
        """A column of the participants table, whatever the case and spacing of its name."""
        columns = {str(column): column for column in self.participants.columns}
        alike = [column for column in columns if plain_name(column) == plain_name(name)]
        if name in columns or len(alike) == 1:
            spelt = name if name in columns else alike[0]
            for person, doubt in self.doubts.get(spelt, {}).items():
                if person in self.participants.index:
                    raise InputError(doubt)
            return self.participants[columns[spelt]]
        if not columns and name != "participant_id":
            raise InputError(
                f"The column '{name}' needs a participants table: pass --participants."
            )
        choose("participants column", name, [*columns, "participant_id"])
        return self.participants.index.to_series()

    def variable(self, name: str) -> pd.Series:
        """A column of numbers or of categories; a mixture of the two is refused."""
        return as_variable(self.column(name))

    def numbers(self, name: str) -> np.ndarray:
        return as_numbers(self.column(name))

    def labels(self, name: str) -> pd.Series:
        return as_labels(self.column(name))

    def with_own_ledger(self) -> "Cohort":
        """A copy that an analysis may add ledger rows and sources to."""
        return replace(self, ledger=self.ledger.copy(), sources=dict(self.sources))

    def keep(self, kept: np.ndarray | pd.Series, reason: str, code: str) -> "Cohort":
        """The people for whom `kept` is true; the others get a ledger row with `reason`."""
        mask = np.asarray(kept, dtype=bool)
        if not mask.any():
            raise InputError(f"Nobody is left: all {len(self)} people were left out ({reason}).")
        ledger = self.ledger.copy()
        for person in self.ids[~mask]:
            ledger.add("left out", reason, code=code, participant_id=person)
        return replace(self.take(np.flatnonzero(mask)), ledger=ledger)

    def take(self, rows: np.ndarray) -> "Cohort":
        """Some of the people, with the same ledger."""
        parcellations = tuple(parcellation.take(rows) for parcellation in self.parcellations)
        return replace(self, participants=self.participants.iloc[rows], parcellations=parcellations)

    def map_runs(self, change: Callable[[int, Run], Run]) -> "Cohort":
        """Replace each run by `change(person's position, run)`."""
        return replace(self, parcellations=tuple(p.map_runs(change) for p in self.parcellations))

    def matching(self, expression: str) -> np.ndarray:
        """Who satisfies an expression such as "diagnosis == 'autism' and age < 13"."""
        return matches(expression, self.column, self.levels)

    def where(self, expression: str) -> "Cohort":
        """The people, and of a table with a row per visit the rows, that satisfy an expression."""
        reason = f"does not match: {expression}"
        rows, people = choose_rows(self.rows, expression, self.column, self.levels)
        if people is None:
            return self.keep(self.matching(expression), reason, "where")
        table, doubts = one_row_each(rows, list(self.ids))
        chosen = self.participants.assign(**{str(name): column for name, column in table.items()})
        cohort = replace(self, participants=chosen, rows=rows, doubts=doubts)
        return cohort.keep(self.participants.index.isin(people), reason, "where")

    def complete(self, columns: Sequence[str]) -> "Cohort":
        """The people who have a value in each of these columns."""
        cohort = self
        for name in columns:
            column = cohort.column(name)
            cohort = cohort.keep(column.notna(), f"no value for {column.name}", "no_value")
        return cohort

    def screened(self) -> "Cohort":
        """Mark dead regions as missing, leave out unusable runs, and notice duplicate scans."""
        ledger = self.ledger.copy()
        parcellations = tuple(screen_runs(p, self.ids, ledger) for p in self.parcellations)
        cohort = replace(self, parcellations=parcellations, ledger=ledger)
        usable = np.zeros(len(self), dtype=bool)
        for names in cohort.tasks.values():
            usable |= cohort.has_scans(names)
        for table in self.tables.values():
            usable |= self.participants.index.isin(table.index.get_level_values(0))
        cohort = cohort.keep(
            usable, f"no run with signal in {MIN_VOLUMES} or more volumes", "no_run"
        )
        found = {pair for p in cohort.parcellations for pair in find_duplicates(p)}
        by_person = [name for name, table in self.tables.items() if not is_by_visit(table)]
        found |= {pair for name in by_person for pair in repeated_rows(cohort.table(name))}
        ids = cohort.ids
        duplicates = tuple((ids[first], ids[second]) for first, second in sorted(found))
        for first, second in duplicates:
            reason = f"duplicate of the data of {first}; the two stay on one side of every split"
            cohort.ledger.add("noted", reason, code="same_person", participant_id=second)
        return replace(cohort, duplicates=duplicates)

    def units(self, family: str | None = None, *, sure: bool = False) -> np.ndarray:
        """Number the independent units from 0: people, joined by family and by their scans.

        With `sure`, lookalikes are not joined: that is for when a link costs someone their place.
        """
        from scipy.cluster.hierarchy import DisjointSet

        joined = DisjointSet(self.ids)
        for first, second in self.duplicates:
            for person in (first, second):
                joined.add(person)
            joined.merge(first, second)
        if family is not None:
            first_member: dict[object, str] = {}
            for person, name in self.column(family).dropna().items():
                joined.merge(first_member.setdefault(name, str(person)), person)
        # Mistaken links between known families would otherwise chain them all together.
        largest = 2 * max(map(joined.subset_size, self.ids))
        for group in () if sure else self.lookalikes:
            heads = list(dict.fromkeys(joined[person] for person in group if person in joined))
            if sum(map(joined.subset_size, heads)) <= max(largest, len(group)):
                for head in heads[1:]:
                    joined.merge(heads[0], head)
        return pd.factorize(np.array([joined[person] for person in self.ids], dtype=object))[0]
