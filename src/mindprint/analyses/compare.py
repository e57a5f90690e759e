"""Where does connectivity differ between groups, or change with a quantity?"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from mindprint.analyses.inputs import EventsSource, load_events, prepare, with_roles
from mindprint.analyses.keywords import takes_keywords
from mindprint.analyses.results import Comparison, Tables
from mindprint.analyses.settings import CompareSettings
from mindprint.analyses.supervised import cleaning_of
from mindprint.catalogue.cleaning import Cleaning
from mindprint.cohort import Cohort, Events
from mindprint.cohort.column_names import names_a_quantity
from mindprint.cohort.roles import Roles
from mindprint.errors import InputError, listing
from mindprint.evaluate.motion import motion_tables
from mindprint.evaluate.scoring import Estimate
from mindprint.evaluate.targets import Target, find_target, refuse_copies
from mindprint.evaluate.verdicts import Verdict, decide, verdict_table
from mindprint.explain.feature_index import FeatureIndex
from mindprint.features.isfc import ISFC, mean_pairwise
from mindprint.features.layout import Block, column_slices
from mindprint.features.nuisance import nuisance_design
from mindprint.features.scaling import column_means
from mindprint.runtime.progress import track
from mindprint.samples.measures import FisherZ, WholeSeries
from mindprint.samples.people import measure_people
from mindprint.samples.run_grid import RunGrid
from mindprint.samples.samples import SampleInfo
from mindprint.samples.visits import require_subtractable
from mindprint.samples.window_measures import WindowCorrelation, WindowSeries
from mindprint.samples.window_plan import WindowSpec, plan_windows
from mindprint.samples.windows import measure_windows
from mindprint.stats.edge_tests import Design, mean_test, slope_test
from mindprint.stats.fdr import q_values
from mindprint.stats.network_statistic import components
from mindprint.stats.residuals import mean_over_columns
from mindprint.stats.sign_flips import Flipped, draw_signs, flip_tests, overall_p_values
from mindprint.stats.similarity import similarity_table

EVERYONE = "all"
MIN_GROUP_SIZE = 3
MAX_GROUPS = 12
_MOST_NUMBERED_GROUPS = 5
_MOST_SHARE_IN_SMALL_GROUPS = 0.2


@takes_keywords(CompareSettings)
def compare(
    cohort: Cohort, events: EventsSource | None = None, *, settings: CompareSettings
) -> Comparison:
    """Test edges between the groups of one column, or against the quantity that it holds.

    Parameters
    ----------
    cohort
        From `load` or `Cohort.from_arrays`.
    events
        A table or its path. With it, each event's window is compared too.

    Returns
    -------
    A result whose tables include `verdicts`, and `edge_tests` with a row per edge and pair of
    groups.

    Examples
    --------
    >>> import mindprint
    >>> result = mindprint.compare(mindprint.simulate_cohort(120, 12), by="group")
    >>> result.answer("groups_differ")
    'yes'
    """
    if settings.adjust:
        raise InputError("compare always adjusts its tests for the covariates. Leave --adjust out.")
    chosen, roles = with_roles(prepare(cohort, settings), settings, [settings.by])
    require_subtractable(chosen, settings.features)
    chosen, target = _target(chosen, settings)
    read = None
    if events is not None:
        read = load_events(events, chosen, settings.state_column, settings.states)
    tables = _Comparing(chosen, roles, target, settings).run(read)
    return Comparison(
        analysis="compare",
        settings=settings,
        cohort=chosen,
        roles=roles,
        tables=tables,
        target=target,
    )


def _target(cohort: Cohort, settings: CompareSettings) -> tuple[Cohort, Target]:
    """The groups or the quantity, and the people who can be compared."""
    column = cohort.column(settings.by)
    if column.nunique() < 2:
        raise InputError(
            f"{column.name} is {column.iloc[0]} for all {len(column)} people, so there is nothing "
            "to compare. Check the column, and any --where."
        )
    in_small_group = column.map(column.value_counts()) < MIN_GROUP_SIZE
    as_groups = settings.classes
    if as_groups is None and column.nunique() <= _MOST_NUMBERED_GROUPS:
        # Comparing a few values as groups is valid whether they are codes or amounts.
        is_crowded = in_small_group.mean() <= _MOST_SHARE_IN_SMALL_GROUPS
        as_groups = is_crowded and not names_a_quantity(column.name)
    if pd.api.types.is_numeric_dtype(column) and not as_groups:
        target = find_target(cohort, settings.by, settings.positive, as_groups)
        if target.classes is None:
            return cohort, target
    n_groups = column[~in_small_group].nunique()
    if not 2 <= n_groups <= MAX_GROUPS or in_small_group.mean() > 0.5:
        raise InputError(
            f"{column.name} has {column.nunique()} groups ({listing(column.unique(), 5)}), and "
            f"{n_groups} of them have {MIN_GROUP_SIZE} or more people. compare needs from 2 to "
            f"{MAX_GROUPS} such groups that hold most people, or a column of amounts."
        )
    reason = f"in a {column.name} group of under {MIN_GROUP_SIZE} people"
    cohort = cohort.keep(~in_small_group, reason, "small_group")
    return cohort, find_target(cohort, settings.by, settings.positive, as_classes=True)


@dataclass(frozen=True, eq=False)
class _Part:
    """One feature of one parcellation. Its arrays have a row for each of the cohort's `rows`.

    `series` are what `X` came from, where its rows depend on each other through a reference.
    """

    subset: str
    block: Block
    rows: np.ndarray
    X: np.ndarray
    series: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class _Question:
    """Does `tested` matter among a part's `rows`? Differences are `first` minus `second`."""

    first: str
    second: str
    rows: np.ndarray
    tested: np.ndarray


class _Comparing:
    def __init__(
        self, cohort: Cohort, roles: Roles, target: Target, settings: CompareSettings
    ) -> None:
        self.cohort = cohort
        self.target = target
        self.settings = settings
        self.people = SampleInfo.of(cohort, roles)
        self.cleaning = cleaning_of(settings, roles)
        refuse_copies(target, self.people.confounds, Cleaning().columns_in_features(self.people))
        self.signs = draw_signs(self.people.groups.max() + 1, settings.permutations, settings.seed)
        self.found: dict[str, list[pd.DataFrame]] = defaultdict(list)
        self.overall: list[Flipped] = []

    def run(self, events: Events | None) -> Tables:
        for part in self._whole_scans():
            self._compare(part)
        verdict = self._verdict()
        for part in track(self._subsets(events), "Comparing"):
            self._compare(part)
        tables = {name: pd.concat(parts, ignore_index=True) for name, parts in self.found.items()}
        return {"verdicts": verdict_table([verdict]), **motion_tables(self.cohort), **tables}

    def _verdict(self) -> Verdict:
        if not self.overall:
            raise InputError(
                f"The values of {self.target.name} cannot be told apart once "
                f"{listing([*self.people.confounds, 'families'])} are allowed for: too little "
                "variation is left. --site, --covariates and --family each take none, but then "
                "what they name may be the cause of any difference."
            )
        p_values = overall_p_values(self.overall)
        excess = np.array([one.excess for one in self.overall])
        best = np.lexsort((-excess, p_values))[0]
        test = f"{self.settings.permutations} sign flips of people's residuals"
        if len(excess) > 1:
            test += f", corrected for {len(excess)} comparisons"
        effect = Estimate(excess[best], np.nan, np.nan)
        return decide("groups_differ", effect, p_values[best], "excess_r2", test)

    def _whole_scans(
        self, subset: str = EVERYONE, rows: np.ndarray | slice = slice(None)
    ) -> Iterator[_Part]:
        for feature in dict.fromkeys(self.settings.features):
            if feature == "fc":
                X, layout = measure_people(self.cohort, [FisherZ()])
            else:
                X, layout = measure_people(self.cohort, [WholeSeries()], RunGrid.of(self.cohort))
            people = np.arange(len(X))[rows]
            for block, columns in zip(layout, column_slices(layout), strict=True):
                yield self._part(subset, feature, block, people, X[rows, columns])

    def _subsets(self, events: Events | None) -> Iterator[_Part]:
        for band in self.settings.age_bands:
            rows = np.flatnonzero(self._in_band(band))
            if len(rows) < 2 * MIN_GROUP_SIZE:
                reason = f"ages {band}: only {len(rows)} people"
                self.cohort.ledger.add("left out", reason, code="small_group")
                continue
            yield from self._whole_scans(f"ages {band}", rows)
        if events is None:
            return
        spec = WindowSpec.of(self.cohort, events, self.settings.lag, self.settings.window)
        plan = plan_windows(self.cohort, events, spec)
        for feature in dict.fromkeys(self.settings.features):
            measure = WindowCorrelation() if feature == "fc" else WindowSeries()
            X, layout = measure_windows(self.cohort, plan, spec, [measure])
            for event, rows in plan.groupby("event", sort=False).indices.items():
                people = plan["person"].to_numpy()[rows]
                for block, columns in zip(layout, column_slices(layout), strict=True):
                    yield self._part(f"event {event}", feature, block, people, X[rows, columns])

    def _in_band(self, band: str) -> np.ndarray:
        limits = re.fullmatch(r"(\d+)\s*-\s*(\d+)", band)
        if limits is None:
            raise InputError(f"An age band is written in whole years, as 6-12; got '{band}'.")
        years = np.floor(self.cohort.numbers(self.settings.age))
        return np.asarray((years >= int(limits[1])) & (years <= int(limits[2])))

    def _part(
        self, subset: str, feature: str, block: Block, rows: np.ndarray, X: np.ndarray
    ) -> _Part:
        if feature == "fc":
            return _Part(subset, replace(block, feature="fc"), rows, X)
        # With one reference for all groups, what people's values share cancels between them.
        values = ISFC(block.size).fit_transform(X, groups=self.people.groups[rows])
        named = Block(feature, block.parcellation, block.size, "edge+diagonal")
        return _Part(subset, named, rows, values, X.reshape(len(X), -1, block.size))

    def _compare(self, part: _Part) -> None:
        part = replace(part, X=self.cleaning.of_everyone(part.X, self.people.take(part.rows)))
        index = FeatureIndex((part.block,), self.cohort.regions)
        groups = self._groups(part)
        self._describe(part, index, groups)
        for question in self._questions(part, groups):
            self._test(part, index, question)

    def _groups(self, part: _Part) -> dict[str, np.ndarray]:
        """Each group's members among the part's rows. With a quantity, everyone is one group."""
        if self.target.classes is None:
            return {"everyone": np.ones(len(part.rows), dtype=bool)}
        groups = {}
        for code, name in enumerate(self.target.classes):
            members = self.target.values[part.rows] == code
            if len(np.unique(part.rows[members])) >= MIN_GROUP_SIZE:
                groups[name] = members
            else:
                reason = f"{name} in {part.subset}: under {MIN_GROUP_SIZE} people"
                self.cohort.ledger.add("left out", reason, code="small_group")
        return groups

    def _questions(self, part: _Part, groups: dict[str, np.ndarray]) -> Iterator[_Question]:
        if self.target.classes is None:
            name = self.target.name
            amounts = self.target.values[part.rows]
            yield _Question(f"higher {name}", f"lower {name}", np.arange(len(amounts)), amounts)
        for second, first in combinations(groups, 2):
            rows = np.flatnonzero(groups[first] | groups[second])
            yield _Question(first, second, rows, groups[first][rows])

    def _describe(self, part: _Part, index: FeatureIndex, groups: dict[str, np.ndarray]) -> None:
        means = {name: column_means(part.X[members]) for name, members in groups.items()}
        for name, members in groups.items():
            units = self.people.groups[part.rows[members]]
            if part.series is None:
                tests = mean_test(part.X[members], units)
            else:
                tests = mean_test(mean_pairwise(part.series[members]), units, pairwise=True)
            table = index.item_names().assign(group=name, n=members.sum(), mean=means[name])
            self._add("group_means", part, table.join(self._with_fdr(tests)))
        if len(means) > 1 and index.is_edge.sum() > 2:
            edges = {name: mean[index.is_edge] for name, mean in means.items()}
            self._add("similarity", part, similarity_table(edges, self.settings.seed))

    def _test(self, part: _Part, index: FeatureIndex, question: _Question) -> None:
        X = part.X[question.rows]
        people = self.people.take(part.rows[question.rows])
        nuisance = nuisance_design(people.confounds, question.tested)
        design = Design(question.tested, nuisance, people.groups)
        edges = index.item_names().join(self._slopes(X, design))
        if edges["t"].isna().all():
            reason = (
                f"{question.first} cannot be told from {question.second} in {part.subset}, given "
                "the sites, covariates and families"
            )
            is_main = part.subset == EVERYONE
            self.cohort.ledger.add("left out", reason, code="confounded_groups", caution=is_main)
            return
        if np.isnan(X).any():
            reason = "people are left out of the tests of edges that they lack"
            self.cohort.ledger.add("left out", reason, code="missing_features")
        ends = (index.first, index.second)
        flipped = flip_tests(X, design, self.signs, ends, self.settings.threshold)
        if part.subset == EVERYONE:
            self.overall.append(flipped)
        passed = edges["p_value"].to_numpy() < self.settings.threshold
        sets = components(edges["t"].to_numpy(), passed, ends, flipped.null_sizes)
        numbers = np.full(len(edges), np.nan)
        rows = []
        for number, component in enumerate(sets, 1):
            numbers[component.edges] = number
            direction = "hyper" if component.sign > 0 else "hypo"
            rows.append((number, direction, len(component.edges), component.p_value))
        pairs, strengths = _network_strengths(X, index)
        tables = {
            "edge_tests": edges.assign(component=numbers),
            "components": pd.DataFrame(
                rows, columns=["component", "direction", "edges", "p_value"]
            ),
            "group_tests": _overall_table(question, flipped),
            "network_tests": pairs.join(self._slopes(strengths, design)),
        }
        for name, table in tables.items():
            self._add(name, part, table.assign(group_a=question.first, group_b=question.second))

    def _slopes(self, X: np.ndarray, design: Design) -> pd.DataFrame:
        tests = self._with_fdr(slope_test(X, design)).rename(columns={"estimate": "difference"})
        directions = np.where(tests["t"] > 0, "hyper", "hypo")
        return tests.assign(direction=np.where(tests["significant"], directions, "none"))

    def _with_fdr(self, tests: pd.DataFrame) -> pd.DataFrame:
        q = q_values(tests["p_value"].to_numpy())
        return tests.assign(q_value=q, significant=q <= self.settings.fdr)

    def _add(self, name: str, part: _Part, table: pd.DataFrame) -> None:
        about = {
            "subset": part.subset,
            "feature": part.block.feature,
            "parcellation": part.block.parcellation,
        }
        self.found[name].append(table.assign(**about)[list(dict.fromkeys([*about, *table]))])


def _overall_table(question: _Question, flipped: Flipped) -> pd.DataFrame:
    row = {"n": len(question.rows), "n_a": np.nan, "n_b": np.nan}
    if question.tested.dtype == bool:
        row |= {"n_a": question.tested.sum(), "n_b": (~question.tested).sum()}
    (p_value,) = overall_p_values([flipped])
    return pd.DataFrame([row | {"excess_r2": flipped.excess, "p_value": p_value}])


def _network_strengths(X: np.ndarray, index: FeatureIndex) -> tuple[pd.DataFrame, np.ndarray]:
    """The pairs of networks, and each person's mean edge in each."""
    whole_brain = pd.Series("whole brain", index.regions.index)
    networks = np.asarray(index.regions.get("network", whole_brain), str)
    ends = np.sort([networks[index.first], networks[index.second]], axis=0)
    pairs = pd.DataFrame(ends.T, columns=["network_a", "network_b"])
    members = pairs[index.is_edge].groupby(list(pairs)).groups
    strengths = [mean_over_columns(X[:, columns]) for columns in members.values()]
    return pd.DataFrame(list(members), columns=list(pairs)), np.column_stack(strengths)
