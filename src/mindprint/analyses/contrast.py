"""Which variation is specific to a group, which is shared with its controls, and what is each
about?"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist

from mindprint.analyses.inputs import prepare, with_roles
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
from mindprint.evaluate import baselines, engine, scoring
from mindprint.evaluate.engine import Inspector
from mindprint.evaluate.held_out import HeldOut
from mindprint.evaluate.latents import ActiveLatents, active_latents, note_collapse
from mindprint.evaluate.motion import motion_tables
from mindprint.evaluate.person_tests import chance_verdict, covariates_verdict, stratified
from mindprint.evaluate.schemes import note_lone_sites
from mindprint.evaluate.splits import Fold, joint_codes, named_scheme
from mindprint.evaluate.tables import Scored, chance_beside, prediction_table, score_table
from mindprint.evaluate.targets import find_target, refuse_copies
from mindprint.evaluate.verdicts import Verdict, verdict_table
from mindprint.features.references import AlignedEigenvectors
from mindprint.features.scaling import FillMissing
from mindprint.models.outputs import outputs_from_logits
from mindprint.models.protocols import HasHeldOutLogits
from mindprint.pipeline.fitting import FittedPipeline
from mindprint.runtime.extras import require_extra
from mindprint.runtime.randomness import Stream, generator
from mindprint.runtime.workers import parallel_map
from mindprint.samples.measures import FisherZ
from mindprint.samples.people import measure_people
from mindprint.samples.samples import SampleInfo, Samples
from mindprint.stats.fdr import q_values
from mindprint.stats.similarity import dissimilarities, rsa

CONNECTIVITY = "connectivity"
# The similarity analysis takes time for each pair of people.
MOST_RELATED = 2000

# Each latent space's coordinates, fold by fold: those of different fits do not compare.
Spaces = dict[str, list[np.ndarray]]


@dataclass(frozen=True, eq=False)
class _Encoded:
    """A model's predictions, and fold by fold the held-out features that they came from.

    `inner` has each fold's outputs for its own training side.
    """

    held: HeldOut
    inner: list[np.ndarray]
    features: list[np.ndarray]
    active: list[ActiveLatents]


@dataclass(frozen=True, eq=False)
class _Probe:
    """What latent distances are compared with.

    Fold by fold: which tested people take part, how unlike each two of them are, and the cells
    within which they are shuffled.
    """

    name: str
    masks: list[np.ndarray]
    dissimilarities: list[np.ndarray]
    cells: list[np.ndarray]
    permutations: int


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
    cohort, roles = with_roles(prepare(cohort, settings), settings, [settings.target])
    if len(cohort.parcellations) > 1:
        raise InputError("contrast takes one parcellation. Give one DATA.")
    return _Contrasting(cohort, roles, settings).run()


class _Contrasting:
    def __init__(self, cohort: Cohort, roles: Roles, settings: ContrastSettings) -> None:
        self.cohort = cohort
        self.roles = roles
        self.settings = settings
        self.target = find_target(cohort, settings.target, settings.positive, as_classes=True)
        self.people = SampleInfo.of(cohort, roles)
        self.cleaning = cleaning_of(settings, roles)
        in_features = self.cleaning.columns_in_features(self.people)
        refuse_copies(self.target, self.people.confounds, in_features)
        self.compared = self._thinned(self._one_per_family())
        members = cohort.take(np.flatnonzero(self.compared))
        self.traits = find_traits(members, settings.traits, roles.site).reindex(cohort.ids)
        self.samples = Samples(*measure_people(cohort, [FisherZ()]), self.people)
        self.sites = joint_codes(self.people.site)
        self.scheme = named_scheme(
            f"kfold:{settings.folds}",
            self.people.groups,
            self.sites,
            self.target.values,
            settings.seed,
        )

    def run(self) -> Result[ContrastSettings]:
        cohort = self.cohort
        settings = self.settings
        self._note_gaps_and_sites()
        contrastive = [self._encode("contrastive", run) for run in range(settings.runs)]
        plain = [self._encode("latents", run) for run in range(settings.runs)]
        connectivity = self._encode("fc", 0)
        active = [fit for encoded in (*contrastive, *plain) for fit in encoded.active]
        note_collapse(cohort.ledger, active)
        activity = pd.DataFrame(active).agg(["min", "median", "max"]).T
        spaces = list(map(_spaces, contrastive, plain))
        scored = self._scored(contrastive[0].held, plain[0].held, connectivity.held)
        main = scored[0]
        verdict = chance_verdict(
            main.held, self.people.groups, main.resamples, settings.permutations, settings.seed
        )
        beyond = Verdict("beyond_covariates")
        if self.roles.confounds:
            alone, combined = baselines.covariate_models(
                main.held, contrastive[0].inner, self.people, self.target, self.scheme.folds
            )
            beyond = covariates_verdict(
                main.held, alone, combined, self.people, main.resamples, verdict
            )
            scored += [
                replace(main, model="covariates", role="baseline", held=alone),
                replace(main, model=f"{main.model} + covariates", role="combined", held=combined),
            ]
        names = pd.DataFrame({"participant_id": cohort.ids})
        cleaned = self.cleaning.of_everyone(self.samples.X, self.people)
        tables = {
            "verdicts": verdict_table([verdict, beyond]),
            "rsa": self._rsa_table(spaces, connectivity.features),
            "scores": score_table(scored),
            "predictions": prediction_table(scored, names, self.target.classes),
            "latents": _latent_table(cohort, main.held, spaces[0]),
            "active_latents": activity.rename(index={"latent": "plain"}).reset_index(names="space"),
            "eigenvectors": _eigenvector_table(cohort, cleaned),
            **motion_tables(cohort),
        }
        return Result(
            analysis="contrast",
            settings=settings,
            cohort=cohort,
            roles=self.roles,
            tables=tables,
            scored=scored,
        )

    def _one_per_family(self) -> np.ndarray:
        """The similarity test shuffles people freely, and relatives resemble each other."""
        in_group = self.target.values == 1
        units = self.cohort.units(self.roles.family, sure=True)
        is_repeat = pd.DataFrame({"unit": units, "group": in_group}).duplicated().to_numpy()
        reason = "of the similarity analysis: a relative or duplicate is in it"
        for person in self.cohort.ids[in_group & is_repeat]:
            self.cohort.ledger.add("left out", reason, code="relative", participant_id=person)
        return np.asarray(in_group & ~is_repeat)

    def _thinned(self, is_compared: np.ndarray) -> np.ndarray:
        rows = np.flatnonzero(is_compared)
        if len(rows) > MOST_RELATED:
            reason = f"the similarity analysis takes a random {MOST_RELATED:,} of {len(rows):,}"
            self.cohort.ledger.add("noted", reason, code="some_related")
        chosen = generator(self.settings.seed, Stream.RELATED_PEOPLE).permutation(rows)
        return np.isin(np.arange(len(is_compared)), chosen[:MOST_RELATED])

    def _note_gaps_and_sites(self) -> None:
        sites = self.people.site
        self.samples.note_gaps(self.cohort.ledger)
        note_lone_sites(self.cohort, sites)
        for fold in self.scheme.folds:
            self.cleaning.note_sites(self.cohort.ledger, sites[fold.train], sites[fold.test])

    def _encode(self, feature: str, run: int) -> _Encoded:
        options = Options(2, self.settings.seed + run, self.settings.device, self.settings.encode)
        recipe = linear_recipe({feature: OF_PEOPLE[feature]})
        pipeline = assemble(recipe, self.samples.layout, options, self.cleaning)
        features = Inspector(_test_features)
        active = Inspector(active_latents)
        inner = Inspector(_training_outputs)
        held = engine.cross_validate(
            pipeline,
            self.samples,
            self.target,
            self.scheme.folds,
            label=f"Fitting {feature}",
            inspectors=[features, active, inner],
        )
        fits = [fit for fold in active.found for fit in fold]
        return _Encoded(held, inner.found, features.found, fits)

    def _scored(self, contrastive: HeldOut, plain: HeldOut, ridge: HeldOut) -> list[Scored]:
        main = stratified(contrastive, self.people)
        resamples = scoring.resample(self.people.groups[main.rows], True, self.settings.seed)
        scheme = self.scheme.name
        scored = [
            Scored("contrastive VAE", "main", scheme, main, resamples),
            Scored("plain VAE", "comparison", scheme, plain.like(main), resamples),
            Scored("ridge", "comparison", scheme, ridge.like(main), resamples),
        ]
        return [*scored, chance_beside(scored[0])]

    def _rsa_table(self, runs: list[Spaces], connectivity: list[np.ndarray]) -> pd.DataFrame:
        probes = [self._probe_of_trait(str(name), values) for name, values in self.traits.items()]
        probes.append(self._probe_of_connectivity(connectivity))
        task = partial(_relate, runs, self.settings.seed)
        table = pd.concat(parallel_map(task, probes, "Relating latents"), ignore_index=True)
        return table.assign(q_value=q_values(table["p_value"].to_numpy()))

    def _probe_of_trait(self, name: str, values: pd.Series) -> _Probe:
        # Shuffles stay within site, unless the trait is the site or fixed by it.
        varies = values.groupby(self.sites).nunique().max() > 1
        cells = self.sites if varies else np.zeros_like(self.sites)
        known = values.notna().to_numpy()
        tests = [fold.test for fold in self.scheme.folds]
        people = [test[known[test]] for test in tests]
        return _Probe(
            name,
            [known[test] for test in tests],
            [dissimilarities(values.to_numpy()[own]) for own in people],
            [cells[own] for own in people],
            self.settings.permutations,
        )

    def _probe_of_connectivity(self, connectivity: list[np.ndarray]) -> _Probe:
        """Connectivity is the encoders' own input, so its rows describe and test nothing."""
        masks = [self.compared[fold.test] for fold in self.scheme.folds]
        distances = [pdist(X[mask]) for X, mask in zip(connectivity, masks, strict=True)]
        return _Probe(CONNECTIVITY, masks, distances, [np.zeros(mask.sum()) for mask in masks], 0)


def _test_features(fitted: FittedPipeline, samples: Samples, fold: Fold) -> np.ndarray:
    return np.nan_to_num(fitted.pipeline.features(fitted.pipeline.cleaned(samples.take(fold.test))))


def _training_outputs(fitted: FittedPipeline, samples: Samples, fold: Fold) -> np.ndarray:
    """The ridge leaves each person out. The encoder does not, which only the training side sees."""
    ridge = fitted.pipeline.model
    assert isinstance(ridge, HasHeldOutLogits)
    return outputs_from_logits(ridge, ridge.held_out_)


def _spaces(contrastive: _Encoded, plain: _Encoded) -> Spaces:
    return {
        "shared": [fold[:, :LATENTS] for fold in contrastive.features],
        "specific": [fold[:, LATENTS:] for fold in contrastive.features],
        "plain": plain.features,
    }


def _latent_table(cohort: Cohort, held: HeldOut, spaces: Spaces) -> pd.DataFrame:
    latents = {
        f"{name}_{number}": column
        for name, folds in spaces.items()
        for number, column in enumerate(np.vstack(folds).T, 1)
    }
    return pd.DataFrame({"participant_id": cohort.ids[held.rows], "fold": held.fold, **latents})


def _relate(runs: list[Spaces], seed: int, probe: _Probe) -> pd.DataFrame:
    """A row per space. The first run is tested, and all show the spread."""

    def similarity(latents: list[np.ndarray], permutations: int) -> tuple[float, float]:
        distances = [pdist(own[mask]) for own, mask in zip(latents, probe.masks, strict=True)]
        sets = list(zip(distances, probe.dissimilarities, probe.cells, strict=True))
        return rsa(sets, permutations, seed)

    n_people = sum(mask.sum() for mask in probe.masks)
    rows = []
    for space, latents in runs[0].items():
        tau, p_value = similarity(latents, probe.permutations)
        taus = [tau, *(similarity(run[space], 0)[0] for run in runs[1:])]
        rows.append((space, probe.name, n_people, tau, p_value, np.min(taus), np.max(taus)))
    columns = ["space", "trait", "n", "tau", "p_value", "tau_least", "tau_most"]
    return pd.DataFrame(rows, columns=columns)


def _eigenvector_table(cohort: Cohort, X: np.ndarray) -> pd.DataFrame:
    fitted = AlignedEigenvectors().fit(FillMissing().fit_transform(X))
    (regions,) = cohort.regions.values()
    first, second = fitted.template_.T
    return pd.DataFrame(
        {"region": regions.names, "first": first, "second": second, "explained": fitted.explained_}
    )
