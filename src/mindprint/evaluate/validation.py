"""A saved model's predictions for new people, against their true values."""

from mindprint.evaluate import scoring
from mindprint.evaluate.baselines import external_covariate_models
from mindprint.evaluate.held_out import HeldOut
from mindprint.evaluate.person_tests import (
    chance_verdict,
    covariates_verdict,
    guessing_verdict,
    stratified,
)
from mindprint.evaluate.tables import Scored, chance_beside
from mindprint.evaluate.targets import Target
from mindprint.evaluate.verdicts import Verdict
from mindprint.samples.samples import SampleInfo

SCHEME = "external"
_LEAST_FOR_COVARIATES = 20
_LEAST_PER_CLASS = 5


def validate(
    name: str, held: HeldOut, people: SampleInfo, permutations: int, seed: int
) -> tuple[list[Scored], list[Verdict]]:
    held = stratified(held, people)
    resamples = scoring.resample(people.groups[held.rows], False, seed)
    main = Scored(name, "main", SCHEME, held, resamples)
    guess = chance_beside(main)
    above_chance = chance_verdict(held, people.groups, resamples, permutations, seed)
    beats_guessing = guessing_verdict(held, guess.held, people.groups, resamples, above_chance)
    verdicts = [above_chance, beats_guessing]
    if not people.confounds.shape[1] or not _can_fit_covariates(held, people):
        return [main, guess], [*verdicts, Verdict("beyond_covariates")]
    classes = tuple(map(str, range(held.outputs.shape[1]))) if held.is_classes else None
    target = Target(name, held.truth, classes)
    alone, combined = external_covariate_models(held, people.take(held.rows), target, seed)
    verdicts.append(covariates_verdict(held, alone, combined, people, resamples, above_chance))
    return [
        main,
        guess,
        Scored("covariates", "baseline", SCHEME, alone, resamples),
        Scored(f"{name} + covariates", "combined", SCHEME, combined, resamples),
    ], verdicts


def _can_fit_covariates(held: HeldOut, people: SampleInfo) -> bool:
    units = people.groups[held.rows]
    if held.is_classes:
        sizes = [len(set(units[held.truth == k])) for k in range(held.outputs.shape[1])]
        if min(sizes) < _LEAST_PER_CLASS:
            return False
    return len(set(units)) >= _LEAST_FOR_COVARIATES
