"""Which variation is specific to a group, which is shared with its controls, and what is each
about?"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist

from mindprint.analyses.describing import cleaned
from mindprint.analyses.notes import active_latents, note_collapse, note_gaps, note_sites
from mindprint.analyses.preparation import describe_people, labels, prepare
from mindprint.analyses.result import Result
from mindprint.analyses.settings import ContrastSettings
from mindprint.analyses.targets import class_target, refuse_copies
from mindprint.catalogue.features import LATENTS, OF_PEOPLE, Options
from mindprint.catalogue.recipes import assemble, linear_recipe
from mindprint.cohort import Cohort
from mindprint.cohort.traits import find_traits
from mindprint.errors import InputError
from mindprint.evaluate import engine, scoring
from mindprint.evaluate.association import held_out_verdict
from mindprint.evaluate.splits import Fold, joint_codes, named_scheme
from mindprint.evaluate.tables import Scored, chance_beside, prediction_table, score_table
from mindprint.evaluate.verdicts import verdict_table
from mindprint.explain.explaining import regions_of
from mindprint.features.references import AlignedEigenvectors
from mindprint.features.scaling import FillMissing
from mindprint.pipeline.pipeline import Fitted
from mindprint.runtime.progress import track
from mindprint.runtime.workers import workers
from mindprint.samples.people import measure_people
from mindprint.samples.samples import Samples
from mindprint.stats.fdr import q_values
from mindprint.stats.motion import motion_tables
from mindprint.stats.similarity import dissimilarities, rsa

CONNECTIVITY = "connectivity"
_MODELS = {"contrastive VAE": "contrastive", "plain VAE": "latents", "ridge": "fc"}


def contrast(cohort: Cohort, **settings: Any) -> Result:
    """Fit the contrastive and the plain VAE in folds, and relate held-out latents to traits.

    The settings are `ContrastSettings`. Traits are compared among the `positive` group's people.
    """
    chosen = ContrastSettings(**settings)
    cohort = prepare(cohort, chosen).complete(
        [chosen.target, *chosen.covariates, *filter(None, [chosen.site])]
    )
    if len(cohort.parcellations) > 1:
        raise InputError("contrast takes one parcellation. Give one DATA.")
    target = class_target(
        str(cohort.column(chosen.target).name), labels(cohort, chosen.target), chosen.positive
    )
    people = describe_people(cohort, chosen.family, chosen.site, chosen.covariates)
    refuse_copies(
        target,
        people["confounds" if chosen.adjust else "covariates"],
        chosen.adjust or chosen.harmonise == "combat",
    )
    # One person per family: the test shuffles people freely, and relatives resemble each other.
    related = (
        pd.DataFrame({"unit": people["groups"], "group": target.values}).duplicated().to_numpy()
    )
    compared = (target.values == 1) & ~related
    for person in cohort.ids[(target.values == 1) & related]:
        cohort.ledger.add(
            "left out",
            "of the similarity analysis: a relative or duplicate is in it",
            participant_id=person,
        )
    members = replace(cohort.keep(compared, ""), ledger=cohort.ledger)
    traits = find_traits(members, chosen.traits, [chosen.site]).reindex(cohort.ids)
    sites = joint_codes(people["site"])
    samples = Samples(*measure_people(cohort, ["fc"]), people)
    scheme = named_scheme(
        f"kfold:{chosen.folds}",
        people["groups"],
        sites,
        target.values,
        chosen.seed,
    )
    note_gaps(cohort, samples)
    note_sites(cohort, chosen, people["site"], scheme.folds)

    def fit(feature: str, run: int) -> engine.HeldOut:
        options = Options(2, chosen.seed + run, chosen.device, chosen.encode)
        pipeline = assemble(
            linear_recipe({feature: OF_PEOPLE[feature]}), samples.layout, options, chosen
        )
        inspectors: dict[str, engine.Inspector] = {
            "features": _test_features,
            "active": active_latents,
        }
        return engine.cross_validate(
            pipeline,
            samples,
            target,
            scheme.folds,
            label=f"Fitting {feature}",
            inspectors=inspectors,
        )

    with workers(chosen.jobs, chosen.cluster):
        held = {name: fit(feature, 0) for name, feature in _MODELS.items()}
        runs = [(held["contrastive VAE"], held["plain VAE"])]
        runs += [(fit("contrastive", run), fit("latents", run)) for run in range(1, chosen.runs)]
    active = [
        found for pair in runs for one in pair for fold in one.notes["active"] for found in fold
    ]
    note_collapse(cohort, active)
    spaces = [_spaces(*pair) for pair in runs]
    main = held["contrastive VAE"]
    resamples = scoring.resample(people["groups"][main.rows], True, chosen.seed)
    scored = [
        Scored(name, "comparison" if one is not main else "main", scheme.name, one, resamples)
        for name, one in held.items()
    ]
    scored.append(chance_beside(scored[0]))
    verdict = held_out_verdict(main, people["site"], chosen.site, people["groups"], resamples)
    who = pd.DataFrame({"participant_id": cohort.ids})
    latents = {
        f"{name}_{k + 1}": column
        for name, folds in spaces[0].items()
        for k, column in enumerate(np.vstack(folds).T)
    }
    tables = {
        "verdicts": verdict_table([verdict]),
        "rsa": _rsa_table(
            spaces, held["ridge"].notes["features"], traits, compared, sites, scheme.folds, chosen
        ),
        "scores": score_table(scored),
        "predictions": prediction_table(scored, who, target.classes),
        "latents": pd.DataFrame(
            {"participant_id": cohort.ids[main.rows], "fold": main.fold, **latents}
        ),
        "active_latents": pd.DataFrame(active)
        .agg(["min", "median", "max"])
        .T.rename(index={"latent": "plain"})
        .reset_index(names="space"),
        "eigenvectors": _eigenvector_table(
            cohort, cleaned(samples.X, people, chosen.harmonise, chosen.adjust)
        ),
        **motion_tables(cohort, samples.X, samples.layout),
    }
    return Result("contrast", chosen, cohort, tables)


def _test_features(fitted: Fitted, samples: Samples, fold: Fold) -> np.ndarray:
    return np.nan_to_num(fitted.pipeline.features(fitted.pipeline.named(samples.take(fold.test))))


def _spaces(contrastive: engine.HeldOut, plain: engine.HeldOut) -> dict[str, list[np.ndarray]]:
    """Each latent space's coordinates, fold by fold: those of different fits do not compare."""
    both = contrastive.notes["features"]
    return {
        "shared": [fold[:, :LATENTS] for fold in both],
        "specific": [fold[:, LATENTS:] for fold in both],
        "plain": plain.notes["features"],
    }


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
        cells = [sites[own] * varies for own in people]
        for space in runs[0]:
            # Connectivity is the encoders' own input, so that row describes and tests nothing.
            counts = [settings.permutations * (trait is not None)] + [0] * (len(runs) - 1)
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
    (regions,) = regions_of(cohort).values()
    first, second = fitted.template_.T
    return pd.DataFrame(
        {"region": regions.names, "first": first, "second": second, "explained": fitted.explained_}
    )
