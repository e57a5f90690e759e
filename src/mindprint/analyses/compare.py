"""Where does connectivity differ between groups, or change with a quantity?"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from mindprint.analyses.inputs import (
    EventsSource,
    anatomy_of,
    load_events,
    prepare,
    require_room_for_edges,
    with_roles,
    without_reference,
)
from mindprint.analyses.keywords import takes_keywords
from mindprint.analyses.results import Comparison, Tables
from mindprint.analyses.settings import CompareSettings
from mindprint.analyses.supervised import cleaning_of
from mindprint.catalogue.cleaning import Cleaning
from mindprint.cohort import Cohort, Events
from mindprint.cohort.column_names import names_a_quantity
from mindprint.cohort.roles import Roles
from mindprint.errors import InputError, listing
from mindprint.evaluate.audit import unlike_scans
from mindprint.evaluate.motion import motion_tables
from mindprint.evaluate.scoring import Estimate
from mindprint.evaluate.targets import Target, find_target, refuse_copies
from mindprint.evaluate.verdicts import Verdict, decide, verdict_table
from mindprint.explain.feature_index import FeatureIndex
from mindprint.explain.networks import NetworkIndex, Outcomes, network_patterns
from mindprint.features.isfc import ISFC, against, isc_by_region_and_network, mean_pairwise
from mindprint.features.layout import Block, Layout, Unit, column_slices, edge_ends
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
_UNITS: dict[str, Unit] = {"fc": "edge", "isfc": "edge+diagonal", "isc": "region"}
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
    if settings.isfc_group is not None and events is not None:
        raise InputError("--isfc-group is for whole scans. Leave it or --events out.")
    chosen, roles = with_roles(prepare(cohort, settings), settings, [settings.by])
    require_subtractable(chosen, settings.features)
    chosen, reference = without_reference(cohort, chosen, roles, settings)
    chosen, target = _target(chosen, settings)
    if set(settings.features) != {"isc"}:
        require_room_for_edges(chosen, "Comparing")
    read = None
    if events is not None:
        read = load_events(events, chosen, settings.state_column, settings.states)
    tables = _Comparing(chosen, roles, target, reference, settings).run(read)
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
    `strengths` has a column for each row of `networks`, which names a pair of them.
    """

    subset: str
    block: Block
    rows: np.ndarray
    X: np.ndarray
    networks: pd.DataFrame
    strengths: np.ndarray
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
        self,
        cohort: Cohort,
        roles: Roles,
        target: Target,
        reference: Cohort | None,
        settings: CompareSettings,
    ) -> None:
        self.cohort = cohort
        self.target = target
        self.reference = reference
        self.settings = settings
        self.anatomy = anatomy_of(cohort, settings)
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
        if verdict.answer == "yes":
            self._note_unlike_scans()
        for part in track(self._subsets(events), "Comparing"):
            self._compare(part)
        tables = {name: pd.concat(parts, ignore_index=True) for name, parts in self.found.items()}
        return {"verdicts": verdict_table([verdict]), **motion_tables(self.cohort), **tables}

    def _verdict(self) -> Verdict:
        if not self.overall:
            allowed = list(self.people.confounds)
            if not allowed or len(set(self.people.groups)) < len(self.cohort):
                allowed.append("who is related")
            raise InputError(
                f"The effect of {self.target.name} cannot be told from that of {listing(allowed)}: "
                "too little variation is left. --site, --covariates and --family each take none, "
                "but then what they name may be the cause of any difference."
            )
        p_values = overall_p_values(self.overall)
        excess = np.array([one.excess for one in self.overall])
        best = np.lexsort((-excess, p_values))[0]
        test = f"{self.settings.permutations} sign flips of people's residuals"
        if len(excess) > 1:
            test += f", corrected for {len(excess)} comparisons"
        effect = Estimate(excess[best], np.nan, np.nan)
        return decide("groups_differ", effect, p_values[best], "excess_r2", test)

    def _note_unlike_scans(self) -> None:
        name = self.target.name
        truth = self.target.columns(self.target.values)
        found = unlike_scans(self.cohort, truth, self.people.confounds)
        if others := [one for one in found if one != name]:
            reason = (
                f"the scans differ with {name} in {listing(others)}, as those of two scanners "
                "would, which could explain this result"
            )
            self.cohort.ledger.add("noted", reason, code="unlike_scans", caution=True)

    def _whole_scans(
        self, subset: str = EVERYONE, rows: np.ndarray | slice = slice(None)
    ) -> Iterator[_Part]:
        people = np.arange(len(self.cohort))[rows]
        for feature in dict.fromkeys(self.settings.features):
            if feature == "fc":
                X, layout = measure_people(self.cohort, [FisherZ()])
                reference = None
            else:
                X, reference, layout = self._series()
            for block, columns in zip(layout, column_slices(layout), strict=True):
                fixed = None if reference is None else reference[:, columns]
                yield self._part(subset, feature, block, people, X[rows, columns], fixed)

    def _series(self) -> tuple[np.ndarray, np.ndarray | None, Layout]:
        """The people's series, and on the same clock those of any reference group."""
        if self.reference is None:
            X, layout = measure_people(self.cohort, [WholeSeries()], RunGrid.of(self.cohort))
            return X, None, layout
        grid = RunGrid.of(self.cohort, self.reference)
        X, layout = measure_people(self.cohort, [WholeSeries()], grid)
        return X, measure_people(self.reference, [WholeSeries()], grid)[0], layout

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
            (X,), layout = measure_windows(self.cohort, plan, spec, [measure])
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
        self,
        subset: str,
        feature: str,
        block: Block,
        rows: np.ndarray,
        X: np.ndarray,
        reference: np.ndarray | None = None,
    ) -> _Part:
        """X holds edges for `fc`, and otherwise series, as does the `reference` group's array."""
        people = self.people.take(rows)
        networks = self._networks(block.parcellation)
        named = Block(feature, block.parcellation, block.size, _UNITS[feature])
        series = None
        if feature != "fc" and reference is None:
            series = X.reshape(len(X), -1, block.size)
        if feature == "isc":
            values, names = isc_by_region_and_network(X, networks, people.groups, reference)
            values = self.cleaning.of_everyone(values, people)
            pairs = pd.DataFrame({"network_a": names, "network_b": names})
            X, strengths = np.hsplit(values, [block.size])
        else:
            if feature == "isfc":
                X = against(ISFC(block.size), X, people.groups, reference)
            X = self.cleaning.of_everyone(X, people)
            pairs, strengths = _network_strengths(X, named, networks)
        return _Part(subset, named, rows, X, pairs, strengths, series)

    def _networks(self, parcellation: str) -> np.ndarray:
        """Each region's network."""
        networks = self.anatomy["network"][self.anatomy["parcellation"] == parcellation]
        return networks.fillna("other" if networks.notna().any() else "whole brain").to_numpy(str)

    def _compare(self, part: _Part) -> None:
        index = FeatureIndex((part.block,), self.cohort.regions)
        groups = self._groups(part)
        self._describe(part, index, groups)
        if part.block.feature == "isc":
            self._add("isc", part, _isc_table(part, index, self.cohort.ids))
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
                pairwise = mean_pairwise(part.series[members])
                if part.block.feature == "isc":
                    pairwise = pairwise[:, np.equal(*edge_ends(part.block.size, True))]
                tests = mean_test(pairwise, units, pairwise=True)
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
            is_main = part.subset == EVERYONE
            among = "" if is_main else f" in {part.subset}"
            reason = (
                f"{question.first} cannot be told from {question.second}{among}, given the sites, "
                "covariates and families"
            )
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
        tables = {
            "edge_tests": edges.assign(component=numbers),
            "components": pd.DataFrame(
                rows, columns=["component", "direction", "edges", "p_value"]
            ),
            "group_tests": _overall_table(question, flipped),
            "network_tests": part.networks.join(
                self._slopes(part.strengths[question.rows], design)
            ),
        }
        networks = NetworkIndex(index, self.anatomy)
        if part.subset == EVERYONE and len(networks.names) > 1 and index.is_edge.any():
            tested = Target(self.target.name, question.tested.astype(float))
            outcomes = Outcomes.of(tested, people, self.settings.permutations, self.settings.seed)
            tables["networks"] = network_patterns(X.__getitem__, networks, outcomes).assign(
                outcome=question.first
            )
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


def _isc_table(part: _Part, index: FeatureIndex, ids: np.ndarray) -> pd.DataFrame:
    """A row for each person and each region or network."""
    regions = pd.DataFrame({"level": "region", "name": index.regions["name"]})
    networks = pd.DataFrame({"level": "network", "name": part.networks["network_a"]})
    people = pd.DataFrame({"participant_id": ids[part.rows]})
    table = people.merge(pd.concat([regions, networks]), how="cross")
    return table.assign(isc=np.hstack([part.X, part.strengths]).ravel())


def _network_strengths(
    X: np.ndarray, block: Block, networks: np.ndarray
) -> tuple[pd.DataFrame, np.ndarray]:
    """The pairs of networks, and each person's mean edge in each."""
    first, second = block.ends()
    ends = np.sort([networks[first], networks[second]], axis=0)
    pairs = pd.DataFrame(ends.T, columns=["network_a", "network_b"])
    members = pairs[first != second].groupby(list(pairs)).groups
    strengths = [mean_over_columns(X[:, columns]) for columns in members.values()]
    return pd.DataFrame(list(members), columns=list(pairs)), np.column_stack(strengths)
