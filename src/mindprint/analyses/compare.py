"""Where does connectivity differ between groups?"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from mindprint.analyses.inputs import EventsSource, load_events, prepare
from mindprint.analyses.keywords import takes_keywords
from mindprint.analyses.results import Result
from mindprint.analyses.settings import CompareSettings
from mindprint.analyses.supervised import cleaning_of
from mindprint.catalogue.cleaning import Cleaning
from mindprint.cohort import Cohort, Events
from mindprint.cohort.roles import Roles
from mindprint.errors import InputError, listing
from mindprint.evaluate.motion import motion_tables
from mindprint.evaluate.scoring import Estimate
from mindprint.evaluate.targets import class_target, refuse_copies
from mindprint.evaluate.verdicts import decide, verdict_table
from mindprint.explain.feature_index import FeatureIndex
from mindprint.features.covariates import design_matrix
from mindprint.features.isfc import ISFC, mean_pairwise
from mindprint.features.layout import Block, column_slices
from mindprint.features.scaling import FillMissing, column_means
from mindprint.runtime.progress import track
from mindprint.samples.measures import FisherZ, WholeSeries
from mindprint.samples.people import measure_people
from mindprint.samples.run_grid import RunGrid
from mindprint.samples.samples import SampleInfo
from mindprint.samples.window_measures import WindowCorrelation, WindowSeries
from mindprint.samples.window_plan import WindowSpec, plan_windows
from mindprint.samples.windows import measure_windows
from mindprint.stats.edge_tests import contrast_test, mean_test
from mindprint.stats.fdr import q_values
from mindprint.stats.network_statistic import shuffle_tests
from mindprint.stats.shuffles import shuffles_within
from mindprint.stats.similarity import similarity_table

EVERYONE = "all"
MIN_GROUP_SIZE = 3
MAX_GROUPS = 12


@dataclass(frozen=True, eq=False)
class _Part:
    """One set of matrices to compare: `X` has a row for each of the cohort's `rows`."""

    subset: str
    block: Block
    rows: np.ndarray
    X: np.ndarray


@takes_keywords(CompareSettings)
def compare(
    cohort: Cohort, events: EventsSource | None = None, *, settings: CompareSettings
) -> Result[CompareSettings]:
    """Test edges within and between the groups of one column.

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
    roles = Roles(settings.family, settings.site, settings.covariates)
    cohort = prepare(cohort, settings).complete([settings.by, *roles.confounds])
    sizes = cohort.labels(settings.by).map(cohort.labels(settings.by).value_counts())
    reason = f"in a {settings.by} group of under {MIN_GROUP_SIZE} people"
    cohort = cohort.keep(sizes >= MIN_GROUP_SIZE, reason, "small_group")
    read = None
    if events is not None:
        read = load_events(events, cohort, settings.state_column, settings.states)
    groups = class_target(
        str(cohort.column(settings.by).name), cohort.labels(settings.by), settings.positive
    )
    names = np.array(groups.classes, dtype=object)
    if len(names) > MAX_GROUPS:
        raise InputError(
            f"{settings.by} has {len(names)} groups ({listing(names, 5)}); the limit is "
            f"{MAX_GROUPS}."
        )
    people = SampleInfo.of(cohort, roles)
    labels = names[groups.values]
    cleaning = cleaning_of(settings, roles)
    refuse_copies(groups, people.confounds, Cleaning().columns_in_features(people))
    found, tables = defaultdict(list), dict[str, pd.DataFrame]()
    for part in track(list(_parts(cohort, read, settings)), "Comparing"):
        about = {
            "subset": part.subset,
            "feature": "fc" if part.block.feature == "fc" else "isfc",
            "parcellation": part.block.parcellation,
        }
        for name, table in _Comparison(
            cohort, part, people.take(part.rows), labels[part.rows], list(names), cleaning, settings
        ).tables():
            found[name].append(
                table.assign(**about)[[*about, *(c for c in table if c not in about)]]
            )
        if part.subset == EVERYONE and part.block.feature == "fc" and not tables:
            tables = motion_tables(cohort)
    tables |= {name: pd.concat(parts, ignore_index=True) for name, parts in found.items()}
    whole = tables["group_tests"][tables["group_tests"]["subset"] == EVERYONE]
    best = whole.sort_values(["p_value", "excess_r2"], ascending=[True, False]).iloc[0]
    p_value = np.minimum(best["p_value"] * len(whole), 1)
    test = (
        f"{settings.permutations} permutations of people"
        + f", corrected for {len(whole)} comparisons" * (len(whole) > 1)
    )
    verdict = decide(
        "groups_differ", Estimate(best["excess_r2"], np.nan, np.nan), p_value, "excess_r2", test
    )
    return Result(
        analysis="compare",
        settings=settings,
        cohort=cohort,
        roles=roles,
        tables={"verdicts": verdict_table([verdict]), **tables},
    )


def _parts(cohort: Cohort, events: Events | None, settings: CompareSettings) -> Iterator[_Part]:
    features = dict.fromkeys(settings.features)
    measures = [FisherZ() if feature == "fc" else WholeSeries() for feature in features]
    X, layout = measure_people(cohort, measures, RunGrid.of(cohort) if "isfc" in features else None)
    subsets = {EVERYONE: np.arange(len(cohort))}
    for band in settings.age_bands:
        limits = re.fullmatch(r"(\d+)\s*-\s*(\d+)", band)
        if limits is None:
            raise InputError(f"An age band is written in whole years, as 6-12; got '{band}'.")
        years = np.floor(cohort.numbers(settings.age))
        subsets[f"ages {band}"] = np.flatnonzero(
            (years >= int(limits[1])) & (years <= int(limits[2]))
        )
    for subset, rows in subsets.items():
        for block, columns in zip(layout, column_slices(layout), strict=True):
            yield _Part(subset, block, rows, X[rows, columns])
    if events is None:
        return
    spec = WindowSpec.of(cohort, events, settings.lag, settings.window)
    plan = plan_windows(cohort, events, spec)
    in_windows = [WindowCorrelation() if one == "fc" else WindowSeries() for one in features]
    X, layout = measure_windows(cohort, plan, spec, in_windows)
    for event, rows in plan.groupby("event", sort=False).indices.items():
        for block, columns in zip(layout, column_slices(layout), strict=True):
            yield _Part(f"event {event}", block, plan["person"].to_numpy()[rows], X[rows, columns])


class _Comparison:
    def __init__(
        self,
        cohort: Cohort,
        part: _Part,
        people: SampleInfo,
        labels: np.ndarray,
        names: list[str],
        cleaning: Cleaning,
        settings: CompareSettings,
    ) -> None:
        self.part, self.people, self.settings, self.ledger = part, people, settings, cohort.ledger
        self.members = {name: labels == name for name in names}
        self.cleaning = cleaning
        for name in [name for name, mask in self.members.items() if mask.sum() < MIN_GROUP_SIZE]:
            self.ledger.add(
                "left out",
                f"{name} in {part.subset}: under {MIN_GROUP_SIZE} people",
                code="small_group",
            )
            del self.members[name]
        self.is_isfc = part.block.feature == "series"
        block = (
            Block("isfc", part.block.parcellation, part.block.size, "edge+diagonal")
            if self.is_isfc
            else part.block
        )
        self.feature_index = FeatureIndex((block,), cohort.regions)

    def tables(self) -> Iterator[tuple[str, pd.DataFrame]]:
        if not self.members:
            return
        X, edges = self.part.X, self.feature_index.item_names()
        if self.is_isfc:
            # One reference for all groups keeps people exchangeable between them.
            X = ISFC(self.part.block.size).fit_transform(X, groups=self.people.groups)
        X = self.cleaning.of_everyone(X, self.people)
        means = {name: column_means(X[mask]) for name, mask in self.members.items()}
        for name, mask in self.members.items():
            series = (
                self.part.X[mask].reshape(mask.sum(), -1, self.part.block.size)
                if self.is_isfc
                else None
            )
            tests = mean_test(
                X[mask] if series is None else mean_pairwise(series),
                self.people.groups[mask],
                self.is_isfc,
            )
            tests = self._with_fdr(tests.drop(columns="estimate"))
            yield (
                "group_means",
                pd.concat(
                    [edges.assign(group=name, n=mask.sum(), mean=means[name]), tests], axis=1
                ),
            )
        if len(means) > 1 and self.feature_index.is_edge.sum() > 2:
            yield (
                "similarity",
                similarity_table(
                    {k: v[self.feature_index.is_edge] for k, v in means.items()}, self.settings.seed
                ),
            )
        for second, first in combinations(self.members, 2):
            for name, table in self._between(X, edges, first, second):
                yield name, table.assign(group_a=first, group_b=second)

    def _between(
        self, X: np.ndarray, edges: pd.DataFrame, first: str, second: str
    ) -> Iterator[tuple[str, pd.DataFrame]]:
        """Differences are `first` minus `second`."""
        settings, rows = self.settings, np.flatnonzero(self.members[first] | self.members[second])
        X, people, in_first = X[rows], self.people.take(rows), self.members[first][rows]
        nuisance = design_matrix(people.confounds)
        design = np.column_stack([in_first, np.ones(len(rows)), nuisance])
        contrast = np.eye(design.shape[1])[0]

        def tested(values: np.ndarray) -> pd.DataFrame:
            table = self._with_fdr(contrast_test(values, design, contrast, people.groups))
            direction = np.where(
                table["significant"], np.where(table["t"] > 0, "hyper", "hypo"), "none"
            )
            return table.rename(columns={"estimate": "difference"}).assign(direction=direction)

        tests = pd.concat([edges, tested(X)], axis=1)
        if tests["t"].isna().all():
            if self.part.subset == EVERYONE:
                raise InputError(
                    f"{first} cannot be told from {second} once {listing(people.confounds)} are "
                    "accounted for: they are fixed within the groups. Leave them out."
                )
            self.ledger.add(
                "left out",
                f"{first} against {second} in {self.part.subset}: confounded with the covariates",
                code="confounded_groups",
            )
            return
        full = FillMissing().fit_transform(X)
        if np.isnan(X).any():
            self.ledger.add(
                "filled in",
                "missing edges take the mean in network and permutation tests; edge tests skip "
                "them",
                code="missing_features",
            )
        shuffles = shuffles_within(people.site, people.groups, settings.permutations, settings.seed)
        ends = self.feature_index.first, self.feature_index.second
        components, energy = shuffle_tests(
            full, in_first, nuisance, shuffles, ends, settings.threshold
        )
        ran = 1.0 if settings.permutations else np.nan
        tests["component"] = np.nan
        for number, component in enumerate(components, 1):
            tests.loc[component.edges, "component"] = number
        yield "edge_tests", tests
        yield (
            "components",
            pd.DataFrame(
                [
                    (k, "hyper" if c.sign > 0 else "hypo", len(c.edges), c.p_value * ran)
                    for k, c in enumerate(components, 1)
                ],
                columns=["component", "direction", "edges", "p_value"],
            ),
        )
        expected = energy[1:].mean() if settings.permutations else 1 / len(rows)
        overall = {
            "n_a": in_first.sum(),
            "n_b": (~in_first).sum(),
            "excess_r2": energy[0] - expected,
        }
        yield (
            "group_tests",
            pd.DataFrame([overall | {"p_value": np.mean(energy >= energy[0]) * ran}]),
        )
        networks = np.asarray(
            self.feature_index.regions.get(
                "network", pd.Series("whole brain", self.feature_index.regions.index)
            ),
            str,
        )
        pairs = pd.DataFrame(
            np.sort([networks[end] for end in ends], axis=0).T, columns=["network_a", "network_b"]
        )
        members = pairs[self.feature_index.is_edge].groupby(list(pairs)).groups
        strengths = np.column_stack([full[:, columns].mean(axis=1) for columns in members.values()])
        yield (
            "network_tests",
            pd.concat(
                [pd.DataFrame(list(members), columns=list(pairs)), tested(strengths)], axis=1
            ),
        )

    def _with_fdr(self, tests: pd.DataFrame) -> pd.DataFrame:
        q = q_values(tests["p_value"].to_numpy())
        return tests.assign(q_value=q, significant=q <= self.settings.fdr)
