"""Do these people fall into subtypes, or are they one population?"""

import numpy as np
import pandas as pd
from scipy import stats

from mindprint.analyses.inputs import prepare
from mindprint.analyses.keywords import takes_keywords
from mindprint.analyses.results import Result
from mindprint.analyses.settings import SubtypeSettings
from mindprint.analyses.supervised import cleaning_of
from mindprint.catalogue.features import OF_PEOPLE, Options
from mindprint.cohort import Cohort
from mindprint.cohort.roles import Roles
from mindprint.cohort.traits import find_traits
from mindprint.errors import InputError
from mindprint.evaluate.latents import note_collapse
from mindprint.evaluate.motion import motion_tables
from mindprint.evaluate.scoring import Estimate
from mindprint.evaluate.verdicts import LEVEL, decide, verdict_table
from mindprint.explain.feature_index import FeatureIndex
from mindprint.features.covariates import explained_share
from mindprint.features.layout import Layout, column_slices
from mindprint.features.scaling import FillMissing
from mindprint.pipeline.pipeline import Branch
from mindprint.runtime.extras import require_extra
from mindprint.samples.measures import FisherZ
from mindprint.samples.people import measure_people
from mindprint.samples.samples import SampleInfo, Samples
from mindprint.stats import clusters
from mindprint.stats.fdr import q_values
from mindprint.stats.similarity import similarity_table

CONTROLS = "controls"
MOST_SITE_SHARE = 0.5
_LEAST_PER_CLUSTER = 5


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
    roles = Roles(settings.family, settings.site, settings.covariates)
    cohort = prepare(cohort, settings).complete(roles.confounds)
    if settings.controls:
        is_known = cohort.matching(settings.controls) | cohort.matching(
            f"not ({settings.controls})"
        )
        cohort = cohort.keep(
            is_known, "a missing value leaves it unknown whether they are a control", "no_value"
        )
    # Relatives and duplicate scans would pass for tight little clusters.
    cohort = cohort.keep(
        ~pd.Series(cohort.units(settings.family)).duplicated(),
        "a relative or duplicate is already in",
        "relative",
    )
    people = SampleInfo.of(cohort, roles)
    is_control = (
        cohort.matching(settings.controls)
        if settings.controls
        else np.zeros(len(cohort), dtype=bool)
    )
    if settings.controls and not is_control.any():
        raise InputError(f'Nobody matches --controls "{settings.controls}".')
    max_k = max(min(settings.max_k, (~is_control).sum() // _LEAST_PER_CLUSTER), settings.k or 2, 2)
    if (~is_control).sum() < max_k * _LEAST_PER_CLUSTER:
        raise InputError(
            f"{max_k} clusters need at least {max_k * _LEAST_PER_CLUSTER} people; found "
            f"{(~is_control).sum()}."
        )
    measured, layout = measure_people(cohort, [FisherZ()])
    Samples(measured, layout, people).note_gaps(cohort.ledger)
    X = FillMissing().fit_transform(cleaning_of(settings, roles).of_everyone(measured, people))
    features = (
        X[~is_control]
        if settings.features == "fc"
        else _latents(cohort, X[~is_control], layout, settings)
    )
    points = clusters.principal_coordinates(features)
    table, labelings = clusters.evidence(points, max_k, settings.permutations, settings.seed)
    sites = pd.DataFrame({"site": people.site[~is_control]})
    table["site_share"] = [
        max(explained_share(np.eye(max_k)[own], sites), 0) * own.any() for own in labelings
    ]
    table["supported"] = (
        (table["p_value"] <= LEVEL) & table["separated"] & (table["site_share"] <= MOST_SITE_SHARE)
    )
    supported = table[table["supported"]]
    k = settings.k or int(max(supported["k"], default=1))
    table = table.assign(
        elbow=table["k"] == clusters.elbow(table["inertia"].to_numpy()), chosen=table["k"] == k
    )
    best = supported.iloc[-1] if len(supported) else table.iloc[1:].sort_values("p_value").iloc[0]
    effect = Estimate(best["explained"] - best["cloud"], np.nan, np.nan)
    test = f"{settings.permutations} Gaussian clouds, and a dip in density between clusters"
    verdict = decide(
        "subtypes_exist", effect, best["p_value"], "explained", test, provided=len(supported) > 0
    )
    found = labelings[k - 1] + 1
    group = np.full(len(cohort), CONTROLS, dtype=object)
    group[~is_control] = found.astype(str)
    means = {
        name: X[group == name].mean(axis=0)
        for name in [*map(str, range(1, k + 1)), CONTROLS]
        if name in group
    }
    first = column_slices(layout)[0]
    names = FeatureIndex(layout, cohort.regions).item_names()
    traits = find_traits(cohort, settings.traits, roles.site)[~is_control]
    axes = np.pad(points[:, :2], ((0, 0), (0, 1)))
    tables = {
        "verdicts": verdict_table([verdict]),
        "subtypes": pd.DataFrame({"participant_id": cohort.ids[~is_control], "subtype": found}),
        "cluster_evidence": table,
        "subtype_map": pd.DataFrame(
            {
                "participant_id": cohort.ids[~is_control],
                "subtype": found,
                "axis_1": axes[:, 0],
                "axis_2": axes[:, 1],
            }
        ),
        "subtype_summary": _summary(X, group, means),
        "subtype_means": pd.concat(
            [names.assign(group=name, mean=mean) for name, mean in means.items()], ignore_index=True
        ),
        "similarity": similarity_table(
            {name: mean[first] for name, mean in means.items()}, settings.seed
        ),
        "subtype_traits": _trait_table(traits, found),
        **motion_tables(cohort),
    }
    return Result(analysis="subtype", settings=settings, cohort=cohort, roles=roles, tables=tables)


def _latents(
    cohort: Cohort, X: np.ndarray, layout: Layout, settings: SubtypeSettings
) -> np.ndarray:
    options, parts = Options(0, settings.seed, settings.device, settings.encode), []
    for block, columns in zip(layout, column_slices(layout), strict=True):
        part, steps = (
            X[:, columns],
            OF_PEOPLE["latents"].extend(Branch(0, block, block), options).steps,
        )
        for step in steps:
            part = step.fit_transform(part)
        note_collapse(cohort.ledger, [steps[-1].active_latents_])
        parts.append(part)
    return np.hstack(parts)


def _summary(X: np.ndarray, group: np.ndarray, means: dict[str, np.ndarray]) -> pd.DataFrame:
    """`distance_from_controls` is the root mean squared difference of the mean edges."""
    controls = means.get(CONTROLS, np.nan)
    return pd.DataFrame(
        {
            "group": name,
            "n": (group == name).sum(),
            "mean_connectivity": mean.mean(),
            "distance_from_controls": np.sqrt(np.mean((mean - controls) ** 2)),
        }
        for name, mean in means.items()
    )


def _trait_table(traits: pd.DataFrame, found: np.ndarray) -> pd.DataFrame:
    """Each subtype's median or commonest value, with a Kruskal-Wallis or chi-squared test."""
    rows = []
    for name, column in traits.items():
        known = column.notna().to_numpy()
        values, by = column[known], found[known]
        parts = {f"subtype_{label}": part for label, part in values.groupby(by)}
        testable = len(parts) > 1 and values.nunique() > 1
        if column.dtype.kind == "f":
            p_value = stats.kruskal(*parts.values()).pvalue if testable else np.nan
            typical = {label: f"{part.median():.3g}" for label, part in parts.items()}
        else:
            p_value = (
                stats.chi2_contingency(pd.crosstab(values.to_numpy(), by)).pvalue
                if testable
                else np.nan
            )
            shares = {label: part.value_counts(normalize=True) for label, part in parts.items()}
            typical = {
                label: f"{share.index[0]} ({share.iloc[0]:.0%})" for label, share in shares.items()
            }
        rows.append({"trait": name, "n": known.sum(), **typical, "p_value": p_value})
    table = pd.DataFrame(
        rows, columns=["trait", "n", *(f"subtype_{k}" for k in np.unique(found)), "p_value"]
    )
    return table.assign(q_value=q_values(table["p_value"].to_numpy(float)))
