"""Do these people fall into subtypes, or are they one population?"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mindprint.analyses.inputs import prepare, require_room_for_edges, with_roles
from mindprint.analyses.keywords import takes_keywords
from mindprint.analyses.results import Result, Tables
from mindprint.analyses.settings import SubtypeSettings
from mindprint.analyses.supervised import cleaning_of
from mindprint.catalogue.features import OF_PEOPLE, Options
from mindprint.catalogue.recipes import assemble, linear_recipe
from mindprint.cohort import Cohort
from mindprint.cohort.roles import NONE, Roles
from mindprint.cohort.traits import find_traits
from mindprint.errors import InputError, listing
from mindprint.evaluate.audit import protocol_columns
from mindprint.evaluate.latents import note_collapse
from mindprint.evaluate.motion import motion_tables
from mindprint.evaluate.scoring import Estimate
from mindprint.evaluate.verdicts import LEVEL, Verdict, decide, verdict_table
from mindprint.explain.feature_index import FeatureIndex
from mindprint.features.covariates import explained_share
from mindprint.features.layout import column_slices
from mindprint.features.nuisance import nuisance_design
from mindprint.features.scaling import FillMissing, column_means
from mindprint.models.protocols import HasLatents
from mindprint.pipeline.fitting import fit_features
from mindprint.runtime.extras import require_extra
from mindprint.runtime.randomness import Stream, generator
from mindprint.samples.measures import FisherZ
from mindprint.samples.people import measure_people
from mindprint.samples.samples import SampleInfo, Samples
from mindprint.stats import axes, clusters
from mindprint.stats.kmeans import KMeansSearch
from mindprint.stats.mixture import MixtureSearch
from mindprint.stats.partitions import LEAST_PER_CLUSTER, Search
from mindprint.stats.residuals import residuals
from mindprint.stats.similarity import similarity_table
from mindprint.stats.trait_tests import trait_table

CONTROLS = "controls"
PROTOCOL_COLUMNS = "protocol_columns"
_MOST_CONFOUND_SHARE = 0.5
_MOST_SEARCHED = 2000


@takes_keywords(SubtypeSettings)
def subtype(cohort: Cohort, *, settings: SubtypeSettings) -> Result[SubtypeSettings]:
    """Cluster everyone but the controls, and test whether the clusters are real.

    Parameters
    ----------
    cohort
        From `load` or `Cohort.from_arrays`.

    Returns
    -------
    A result whose tables include `verdicts`, and `subtypes` with a row per person.

    Examples
    --------
    >>> import mindprint
    >>> cohort = mindprint.simulate_cohort(60, 12, effect=0, n_sites=1)
    >>> mindprint.subtype(cohort, max_k=3, permutations=19).answer("subtypes_exist")
    'no'
    """
    if settings.features == "vae":
        require_extra("networks", "--features vae")
    cohort, roles = with_roles(prepare(cohort, settings), settings)
    cohort, is_control = _choose_people(cohort, roles, settings)
    max_k = _most_clusters((~is_control).sum(), settings)
    require_room_for_edges(cohort, "Clustering")
    measured = Samples(*measure_people(cohort, [FisherZ()]), SampleInfo.of(cohort, roles))
    measured.note_gaps(cohort.ledger)
    X = cleaning_of(settings, roles).of_everyone(measured.X, measured.info)
    cleaned = replace(measured, X=X)
    clustered = cleaned.take(np.flatnonzero(~is_control))
    confounds = clustered.info.confounds
    if (settings.site or "").casefold() != NONE:
        named = protocol_columns(cohort).drop(columns=list(confounds), errors="ignore")
        if len(named.columns):
            reason = f"Settings of the scan, allowed for as sites are: {listing(named)}."
            cohort.ledger.add("noted", reason, code=PROTOCOL_COLUMNS)
        confounds = confounds.join(named.assign(**{"scan length and TR": _protocols(cohort)}))
    space = _space(cohort, clustered, confounds, settings)
    evidence, found = _cluster(space, clustered.info.site, confounds, max_k, settings)
    subtypes = pd.DataFrame({"participant_id": clustered.info.person, "subtype": found})
    first_axis, second_axis = np.pad(space.points[:, :2], ((0, 0), (0, 1))).T[:2]
    traits = find_traits(cohort, settings.traits, roles.site)[~is_control]
    group = np.full(len(cohort), CONTROLS, dtype=object)
    group[~is_control] = found.astype(str)
    tables = {
        "verdicts": verdict_table([_verdict(evidence, settings.permutations)]),
        "subtypes": subtypes,
        "cluster_evidence": evidence,
        "subtype_map": subtypes.assign(axis_1=first_axis, axis_2=second_axis),
        **_describe(cohort, cleaned, group, settings.seed),
        "subtype_traits": trait_table(traits, found),
        **motion_tables(cohort),
    }
    return Result(analysis="subtype", settings=settings, cohort=cohort, roles=roles, tables=tables)


def _choose_people(
    cohort: Cohort, roles: Roles, settings: SubtypeSettings
) -> tuple[Cohort, np.ndarray]:
    """The cohort, and who in it is a control."""
    controls = settings.controls
    if controls:
        is_known = cohort.matching(controls) | cohort.matching(f"not ({controls})")
        reason = "a missing value leaves it unknown whether they are a control"
        cohort = cohort.keep(is_known, reason, "no_value")
        if not cohort.matching(controls).any():
            raise InputError(f'Nobody matches --controls "{controls}".')
    is_control = cohort.matching(controls) if controls else np.zeros(len(cohort), dtype=bool)
    # Relatives and duplicate scans would pass for tight little clusters.
    units = cohort.units(roles.family, sure=True)
    is_first = ~pd.DataFrame({"unit": units, "side": is_control}).duplicated()
    cohort = cohort.keep(is_first, "a relative or duplicate is already in", "relative")
    return cohort, is_control[is_first]


def _most_clusters(n_people: int, settings: SubtypeSettings) -> int:
    max_k = max(min(settings.max_k, n_people // LEAST_PER_CLUSTER), settings.k or 2, 2)
    if n_people < max_k * LEAST_PER_CLUSTER:
        raise InputError(
            f"{max_k} clusters need at least {max_k * LEAST_PER_CLUSTER} people; found {n_people}."
        )
    return max_k


def _protocols(cohort: Cohort) -> np.ndarray:
    """Each scan's length and TR where several share them: they tell sites that no column names."""
    firsts = [runs[0] for runs in cohort.parcellations[0].runs]
    protocols = pd.Series([f"{len(run.values)} at {run.tr_s}" for run in firsts])
    is_common = protocols.map(protocols.value_counts()) >= LEAST_PER_CLUSTER
    return protocols.where(is_common, "other").to_numpy()


def _by_size(labels: np.ndarray) -> np.ndarray:
    """Clusters numbered from 0 for the largest."""
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]


@dataclass(frozen=True, eq=False)
class _Space:
    """Everyone's place on the principal axes of the people whom clusters are sought among."""

    points: np.ndarray
    is_searched: np.ndarray
    n_features: int

    @classmethod
    def of(cls, features: np.ndarray, is_searched: np.ndarray) -> "_Space":
        return cls(
            axes.principal_coordinates(features, is_searched), is_searched, features.shape[1]
        )


def _space(
    cohort: Cohort, samples: Samples, confounds: pd.DataFrame, settings: SubtypeSettings
) -> _Space:
    encode = _encoder(cohort, samples, settings)
    if settings.method == "kmeans":
        everyone = np.ones(len(samples), dtype=bool)
        features = encode(FillMissing().fit_transform(samples.X))
        return _Space.of(features, everyone)
    nuisance = nuisance_design(confounds)
    is_searched = _candidates(confounds, settings.seed)
    # An outlier would take an axis for itself, and shift the mean of its site.
    rough = residuals(samples.X[is_searched], nuisance[is_searched])
    is_searched[is_searched] = ~axes.isolated(rough)
    reason = "placed in a subtype afterwards: an outlier, a gap in a covariate, or one of too many"
    for person in samples.info.person[~is_searched]:
        cohort.ledger.add("noted", reason, code="not_searched", participant_id=person)
    features = encode(residuals(samples.X, nuisance, is_searched) + column_means(samples.X))
    return _Space.of(features, is_searched)


def _candidates(confounds: pd.DataFrame, seed: int) -> np.ndarray:
    """Who clusters may be sought among. A covariate's effect stays in those who lack its value."""
    is_complete = confounds.notna().all(axis=1).to_numpy()
    rows = np.flatnonzero(is_complete | (is_complete.mean() < 0.5))
    chosen = generator(seed, Stream.SEARCHED_PEOPLE).permutation(rows)[:_MOST_SEARCHED]
    return np.isin(np.arange(len(confounds)), chosen)


def _encoder(
    cohort: Cohort, samples: Samples, settings: SubtypeSettings
) -> Callable[[np.ndarray], np.ndarray]:
    """From edges to the features that are clustered."""

    def latents(X: np.ndarray) -> np.ndarray:
        options = Options(0, settings.seed, settings.device, settings.encode)
        recipe = linear_recipe({"latents": OF_PEOPLE["latents"]})
        unfitted = assemble(recipe, samples.layout, options)
        pipeline, features = fit_features(unfitted, Samples(X, samples.layout, samples.info))
        encoders = [step for step in pipeline.steps if isinstance(step, HasLatents)]
        note_collapse(cohort.ledger, [encoder.active_latents_ for encoder in encoders])
        return features

    return latents if settings.features == "vae" else np.asarray


def _cluster(
    space: _Space, sites: np.ndarray, confounds: pd.DataFrame, max_k: int, settings: SubtypeSettings
) -> tuple[pd.DataFrame, np.ndarray]:
    """The evidence for each number of clusters, and everyone's subtype."""

    def tried(method: str, search: Search, points: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
        table, partitions = clusters.evidence(
            points[space.is_searched], search, max_k, settings.permutations, settings.seed, LEVEL
        )
        labelings = [_by_size(partition.assign(points)) for partition in partitions]
        table = _judged(table, labelings, sites, confounds, settings.k).assign(method=method)
        return table, labelings[table["chosen"].argmax()] + 1

    if settings.method == "kmeans":
        return tried("kmeans", KMeansSearch(), space.points)
    searched = space.points[space.is_searched]
    n_axes = axes.count_clear_axes(searched, space.n_features)
    mixture = tried("mixture", MixtureSearch(), space.points[:, :n_axes])
    if mixture[0]["supported"].any():
        return mixture
    # With no gradient in the way, k-means sees fainter clusters: it has no covariance to learn.
    if not clusters.has_valleys(searched, KMeansSearch(), max_k, settings.seed, LEVEL):
        return mixture
    k_means = tried("kmeans", KMeansSearch(), space.points)
    return k_means if k_means[0]["supported"].any() else mixture


def _judged(
    evidence: pd.DataFrame,
    labelings: list[np.ndarray],
    sites: np.ndarray,
    confounds: pd.DataFrame,
    forced_k: int | None,
) -> pd.DataFrame:
    """With the numbers of clusters that are `supported`, and the one that is `chosen`."""

    def shares(table: pd.DataFrame) -> list[float]:
        members = [np.eye(len(labelings))[labels] for labels in labelings[1:]]
        return [0, *(max(explained_share(own, table), 0) for own in members)]

    table = evidence.assign(
        site_share=shares(pd.DataFrame({"site": sites})), confound_share=shares(confounds)
    )
    is_confounded = table[["site_share", "confound_share"]].max(axis=1) > _MOST_CONFOUND_SHARE
    supported = (table["p_value"] <= LEVEL) & table["separated"] & ~is_confounded
    return table.assign(
        supported=supported,
        elbow=table["k"] == clusters.elbow(table["inertia"].to_numpy()),
        chosen=table["k"] == (forced_k or max(table["k"][supported], default=1)),
    )


def _verdict(evidence: pd.DataFrame, n_clouds: int) -> Verdict:
    """Subtypes must pass two tests, so their p-value is the larger of the two."""
    splits = evidence[1:].assign(p_both=lambda rows: np.fmax(rows["p_value"], rows["valley_p"]))
    supported = splits[splits["supported"]]
    best = supported.iloc[-1] if len(supported) else splits.sort_values("p_both").iloc[0]
    effect = Estimate(best["explained"] - best["cloud"], np.nan, np.nan)
    test = f"{n_clouds} Gaussian clouds, and a dip in density between clusters"
    return decide(
        "subtypes_exist", effect, best["p_both"], "explained", test, provided=len(supported) > 0
    )


def _describe(cohort: Cohort, samples: Samples, group: np.ndarray, seed: int) -> Tables:
    """`distance_from_controls` is the root mean squared difference of the mean edges."""
    X = FillMissing().fit_transform(samples.X)
    names = sorted(set(group), key=lambda name: (len(name), name))
    means = {name: X[group == name].mean(axis=0) for name in names}
    controls = means.get(CONTROLS, np.nan)
    summary = pd.DataFrame(
        {
            "group": name,
            "n": (group == name).sum(),
            "mean_connectivity": mean.mean(),
            "distance_from_controls": np.sqrt(np.mean((mean - controls) ** 2)),
        }
        for name, mean in means.items()
    )
    edges = FeatureIndex(samples.layout, cohort.regions).item_names()
    each_group = [edges.assign(group=name, mean=mean) for name, mean in means.items()]
    first = column_slices(samples.layout)[0]
    return {
        "subtype_summary": summary,
        "subtype_means": pd.concat(each_group, ignore_index=True),
        "similarity": similarity_table({name: mean[first] for name, mean in means.items()}, seed),
    }
