"""The verdicts on predictions of people: above chance, and beyond the covariates."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from mindprint.evaluate import scoring
from mindprint.evaluate.association import held_out_association, mean_above_zero_p
from mindprint.evaluate.held_out import HeldOut
from mindprint.evaluate.scoring import Resamples
from mindprint.evaluate.splits import joint_codes
from mindprint.evaluate.verdicts import Verdict, decide
from mindprint.samples.samples import SampleInfo
from mindprint.stats.shuffles import shuffles_within

DEFAULT_PERMUTATIONS = 1000
_FOLDS_DIFFER_P = 0.01
_LEAST_PER_STRATUM = 4


def stratified(held: HeldOut, info: SampleInfo, folds_are_given: bool = False) -> HeldOut:
    """To be scored within site, and within given folds whose targets differ.

    A score that is pooled over sites credits a model for recognising the site. One that is pooled
    over unlike folds blames it for an offset that it could not know.
    """
    sites = info.site[held.rows]
    held = replace(held, site=sites if len(set(sites)) > 1 else None)
    return replace(held, within_fold=folds_are_given and _folds_differ(held))


def chance_verdict(
    held: HeldOut, units: np.ndarray, resamples: Resamples, permutations: int, seed: int
) -> Verdict:
    """`above_chance`: by the refits that `held` carries, or else by shuffling the tested truths."""
    metric = scoring.main_metric(held)
    effect = scoring.above_chance(held, metric, resamples)
    within = f" within {' and '.join(held.within)}" if held.within else ""
    if np.isnan(effect.value):
        reason = f"the target does not vary{within}, so the two cannot be told apart"
        return Verdict("above_chance", metric=metric, test=reason)
    if held.null_truth is not None:
        test = f"{len(held.null_truth):,} permutations{within}"
        return decide("above_chance", effect, scoring.permutation_p(held, metric), metric, test)
    if not permutations:
        return decide("above_chance", effect, np.nan, metric, "skipped")
    p_value = shuffled_p(held, units, resamples.crossed, permutations, seed)
    test = f"{permutations:,} permutations of the tested people's values{within}"
    return decide("above_chance", effect, p_value, metric, test)


def shuffled_p(
    held: HeldOut, units: np.ndarray, crossed: bool, permutations: int, seed: int
) -> float:
    """Against chance, by shuffling the tested people's truths."""
    metric = scoring.main_metric(held)
    samples, first, again = np.unique(held.rows, return_index=True, return_inverse=True)
    orders = shuffles_within(held.strata[first], units[samples], permutations, seed, True)
    truths = held.truth[first][orders][:, again]
    nulls = scoring.scores_of(held, metric, truths, held.outputs[None])
    if crossed:
        # Each label also trains the other folds' models, which at most doubles the variance.
        nulls = np.nanmean(nulls) + np.sqrt(2) * (nulls - np.nanmean(nulls))
    return scoring.share_as_high(scoring.point(held, metric), nulls)


def covariates_verdict(
    brain: HeldOut,
    alone: HeldOut,
    combined: HeldOut,
    info: SampleInfo,
    resamples: Resamples,
    above_chance: Verdict,
) -> Verdict:
    """`beyond_covariates`, among the people whose covariates are known.

    The combined model gains nothing exactly when the brain score is unrelated to the truth given
    the covariates. That is what is tested, since a gain's own null distribution is degenerate.
    """
    metric = scoring.main_metric(brain)
    known = info.confounds.notna().all(axis=1).to_numpy()[brain.rows]
    if np.isnan(above_chance.effect) or known.sum() < _LEAST_PER_STRATUM:
        return Verdict("beyond_covariates")
    test = "a covariance test given the covariates"
    if not known.all():
        test += f", in the {len(set(brain.rows[known]))} people who have them all"
        n_units = len(set(info.groups[brain.rows[known]]))
        resamples = replace(resamples, weights=resamples.weights[:, known], n_units=n_units)
    effect = scoring.gain(combined.take(known), alone.take(known), metric, resamples)
    found = held_out_association(brain.take(known), info.confounds, info.groups, resamples.crossed)
    if np.isnan(effect.value) or np.isnan(found.p_value):
        return Verdict("beyond_covariates")
    is_real = above_chance.answer != "no"
    return decide("beyond_covariates", effect, found.p_value, metric, test, is_real)


def guessing_verdict(
    held: HeldOut, guess: HeldOut, units: np.ndarray, resamples: Resamples, above_chance: Verdict
) -> Verdict:
    """`beats_guessing`: predictions can rank people rightly and still all be far off.

    Recognising the site beats a guess that is the same for everyone, so a yes needs `above_chance`.
    """
    if held.is_classes:
        metric = "accuracy"
        ours, theirs = (1.0 * (one.outputs.argmax(axis=1) == held.truth) for one in (held, guess))
    else:
        metric = "r2"
        ours, theirs = (-((one.outputs[:, 0] - held.truth) ** 2) for one in (held, guess))
    gains = np.bincount(joint_codes(units[held.rows]), ours - theirs)
    effect = scoring.gain(held, guess, metric, resamples)
    p_value = mean_above_zero_p(gains, resamples.crossed)
    test = "a paired test over people"
    verdict = decide("beats_guessing", effect, p_value, metric, test)
    # A skipped test leaves the site as a possible cause only where there are sites.
    is_open = above_chance.answer == "untested" and bool(held.within)
    if verdict.answer == "yes" and (above_chance.answer == "no" or is_open):
        return verdict._replace(answer=above_chance.answer)
    return verdict


def _folds_differ(held: HeldOut) -> bool:
    """An F-test of the folds' mean targets, within site."""
    truth = pd.DataFrame(held.truth_columns)
    cells = joint_codes(held.strata, held.fold)
    coarse, fine = (
        float(((truth - truth.groupby(codes).transform("mean")) ** 2).to_numpy().sum())
        for codes in (held.strata, cells)
    )
    extra = cells.max() - held.strata.max()
    left = len(cells) - cells.max() - 1
    if not extra or len(cells) < _LEAST_PER_STRATUM * (cells.max() + 1) or fine == 0:
        return False
    return bool(fdtrc(extra, left, max(coarse - fine, 0) / extra / (fine / left)) < _FOLDS_DIFFER_P)
