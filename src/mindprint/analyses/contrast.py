"""Which variation is specific to a group, which is shared with its controls, and what is each
about?"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist

from mindprint.analyses.inputs import prepare
from mindprint.analyses.keywords import takes_keywords
from mindprint.analyses.results import Result
from mindprint.analyses.settings import ContrastSettings
from mindprint.analyses.supervised import cleaning_of
from mindprint.catalogue.features import LATENTS, OF_PEOPLE, Options
from mindprint.catalogue.recipes import assemble, linear_recipe
from mindprint.cohort import Cohort
from mindprint.cohort.roles import Roles
from mindprint.cohort.traits import find_traits
from mindprint.errors import InputError
from mindprint.evaluate import engine, scoring
from mindprint.evaluate.engine import HeldOut, Inspector
from mindprint.evaluate.latents import ActiveLatents, active_latents, note_collapse
from mindprint.evaluate.motion import motion_tables
from mindprint.evaluate.person_tests import chance_verdict, stratified
from mindprint.evaluate.schemes import note_lone_sites
from mindprint.evaluate.splits import Fold, joint_codes, named_scheme
from mindprint.evaluate.tables import Scored, chance_beside, prediction_table, score_table
from mindprint.evaluate.targets import class_target, refuse_copies
from mindprint.evaluate.verdicts import verdict_table
from mindprint.features.references import AlignedEigenvectors
from mindprint.features.scaling import FillMissing
from mindprint.pipeline.fitting import Fitted
from mindprint.runtime.extras import require_extra
from mindprint.runtime.progress import track
from mindprint.samples.measures import FisherZ
from mindprint.samples.people import measure_people
from mindprint.samples.samples import SampleInfo, Samples
from mindprint.stats.fdr import q_values
from mindprint.stats.similarity import dissimilarities, rsa

CONNECTIVITY = "connectivity"


@dataclass(frozen=True, eq=False)
class _Encoded:
    """A model's predictions, and fold by fold the held-out features that they came from."""

    held: HeldOut
    features: list[np.ndarray]
    active: list[ActiveLatents]


@takes_keywords(ContrastSettings)
def contrast(cohort: Cohort, *, settings: ContrastSettings) -> Result[ContrastSettings]:
    """Fit the contrastive and the plain VAE in folds, and relate held-out latents to traits.

    Traits are compared among the `positive` group's people.

    Parameters
    ----------
    cohort
        From `load` or `Cohort.from_arrays`.

    Returns
    -------
    A result whose tables include `rsa`, with a row per space and trait, and `latents`.

    Examples
    --------
    >>> import mindprint
    >>> cohort = mindprint.simulate_cohort(40, 12)
    >>> result = mindprint.contrast(
    ...     cohort, target="group", positive="patient", traits="age", folds=2, permutations=19
    ... )
    >>> sorted(set(result.rsa["space"]))
    ['plain', 'shared', 'specific']
    """
    require_extra("networks", "contrast")
    roles = Roles(settings.family, settings.site, settings.covariates)
    cohort = prepare(cohort, settings).complete([settings.target, *roles.confounds])
    if len(cohort.parcellations) > 1:
        raise InputError("contrast takes one parcellation. Give one DATA.")
    groups = cohort.labels(settings.target)
    target = class_target(str(groups.name), groups, settings.positive)
    people = SampleInfo.of(cohort, roles)
    cleaning = cleaning_of(settings, roles)
    refuse_copies(target, people.confounds, cleaning.columns_in_features(people))
    compared = _one_per_family(cohort, people, target.values == 1)
    members = replace(cohort.keep(compared, ""), ledger=cohort.ledger)
    traits = find_traits(members, settings.traits, roles.site).reindex(cohort.ids)
    sites = joint_codes(people.site)
    samples = Samples(*measure_people(cohort, [FisherZ()]), people)
    samples.note_gaps(cohort.ledger)
    cv = f"kfold:{settings.folds}"
    folds = named_scheme(cv, people.groups, sites, target.values, settings.seed).folds
    note_lone_sites(cohort, people.site)
    for fold in folds:
        cleaning.note_sites(cohort.ledger, people.site[fold.train], people.site[fold.test])

    def encode(feature: str, run: int) -> _Encoded:
        options = Options(2, settings.seed + run, settings.device, settings.encode)
        recipe = linear_recipe({feature: OF_PEOPLE[feature]})
        pipeline = assemble(recipe, samples.layout, options, cleaning)
        features = Inspector(_test_features)
        active = Inspector(active_latents)
        held = engine.cross_validate(
            pipeline,
            samples,
            target,
            folds,
            label=f"Fitting {feature}",
            inspectors=[features, active],
        )
        return _Encoded(held, features.found, [fit for fold in active.found for fit in fold])

    runs = [(encode("contrastive", run), encode("latents", run)) for run in range(settings.runs)]
    contrastive, plain = runs[0]
    connectivity = encode("fc", 0)
    active = [fit for pair in runs for encoded in pair for fit in encoded.active]
    note_collapse(cohort.ledger, active)
    spaces = [_spaces(*pair) for pair in runs]
    main = stratified(contrastive.held, people)
    resamples = scoring.resample(people.groups[main.rows], True, settings.seed)
    scored = [
        Scored("contrastive VAE", "main", cv, main, resamples),
        Scored("plain VAE", "comparison", cv, plain.held.like(main), resamples),
        Scored("ridge", "comparison", cv, connectivity.held.like(main), resamples),
    ]
    scored.append(chance_beside(scored[0]))
    verdict = chance_verdict(main, people.groups, resamples, settings.permutations, settings.seed)
    names = pd.DataFrame({"participant_id": cohort.ids})
    activity = pd.DataFrame(active).agg(["min", "median", "max"]).T
    tables = {
        "verdicts": verdict_table([verdict]),
        "rsa": _rsa_table(spaces, connectivity.features, traits, compared, sites, folds, settings),
        "scores": score_table(scored),
        "predictions": prediction_table(scored, names, target.classes),
        "latents": _latent_table(cohort, main, spaces[0]),
        "active_latents": activity.rename(index={"latent": "plain"}).reset_index(names="space"),
        "eigenvectors": _eigenvector_table(cohort, cleaning.of_everyone(samples.X, people)),
        **motion_tables(cohort),
    }
    return Result(
        analysis="contrast",
        settings=settings,
        cohort=cohort,
        roles=roles,
        tables=tables,
        scored=scored,
    )


def _one_per_family(cohort: Cohort, people: SampleInfo, in_group: np.ndarray) -> np.ndarray:
    """The similarity test shuffles people freely, and relatives resemble each other."""
    is_repeat = pd.DataFrame({"unit": people.groups, "group": in_group}).duplicated().to_numpy()
    reason = "of the similarity analysis: a relative or duplicate is in it"
    for person in cohort.ids[in_group & is_repeat]:
        cohort.ledger.add("left out", reason, code="relative", participant_id=person)
    return np.asarray(in_group & ~is_repeat)


def _test_features(fitted: Fitted, samples: Samples, fold: Fold) -> np.ndarray:
    return np.nan_to_num(fitted.pipeline.features(fitted.pipeline.cleaned(samples.take(fold.test))))


def _spaces(contrastive: _Encoded, plain: _Encoded) -> dict[str, list[np.ndarray]]:
    """Each latent space's coordinates, fold by fold: those of different fits do not compare."""
    return {
        "shared": [fold[:, :LATENTS] for fold in contrastive.features],
        "specific": [fold[:, LATENTS:] for fold in contrastive.features],
        "plain": plain.features,
    }


def _latent_table(
    cohort: Cohort, held: HeldOut, spaces: dict[str, list[np.ndarray]]
) -> pd.DataFrame:
    latents = {
        f"{name}_{number}": column
        for name, folds in spaces.items()
        for number, column in enumerate(np.vstack(folds).T, 1)
    }
    return pd.DataFrame({"participant_id": cohort.ids[held.rows], "fold": held.fold, **latents})


def _rsa_table(
    runs: list[dict[str, list[np.ndarray]]],
    connectivity: list[np.ndarray],
    traits: pd.DataFrame,
    compared: np.ndarray,
    sites: np.ndarray,
    folds: tuple[Fold, ...],
    settings: ContrastSettings,
) -> pd.DataFrame:
    rows = []
    for trait in track([*traits, None], "Relating latents to traits"):
        known = compared if trait is None else traits[trait].notna().to_numpy()
        masks = [known[fold.test] for fold in folds]
        people = [fold.test[mask] for fold, mask in zip(folds, masks, strict=True)]
        if trait is None:
            targets = [pdist(X[mask]) for X, mask in zip(connectivity, masks, strict=True)]
        else:
            targets = [dissimilarities(traits[trait].to_numpy()[own]) for own in people]
        # Shuffles stay within site, unless the trait is the site or fixed by it.
        varies = trait is not None and traits[trait].groupby(sites).nunique().max() > 1
        cells = [sites[own] if varies else np.zeros(len(own)) for own in people]
        for space in runs[0]:
            # Connectivity is the encoders' own input, so that row describes and tests nothing.
            counts = [0] * len(runs)
            if trait is not None:
                counts[0] = settings.permutations
            found = []
            for run, count in zip(runs, counts, strict=True):
                distances = [pdist(z[mask]) for z, mask in zip(run[space], masks, strict=True)]
                found.append(
                    rsa(list(zip(distances, targets, cells, strict=True)), count, settings.seed)
                )
            taus = [tau for tau, _ in found]
            rows.append(
                (space, trait or CONNECTIVITY, known.sum(), *found[0], np.min(taus), np.max(taus))
            )
    table = pd.DataFrame(
        rows, columns=["space", "trait", "n", "tau", "p_value", "tau_least", "tau_most"]
    )
    return table.assign(q_value=q_values(table["p_value"].to_numpy()))


def _eigenvector_table(cohort: Cohort, X: np.ndarray) -> pd.DataFrame:
    fitted = AlignedEigenvectors().fit(FillMissing().fit_transform(X))
    (regions,) = cohort.regions.values()
    first, second = fitted.template_.T
    return pd.DataFrame(
        {"region": regions.names, "first": first, "second": second, "explained": fitted.explained_}
    )
