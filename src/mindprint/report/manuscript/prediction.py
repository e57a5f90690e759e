"""The methods of `predict`, and of the scoring that `apply` shares with it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mindprint.analyses.results import Prediction, Result
from mindprint.catalogue.recipes import LINEAR, Recipe
from mindprint.evaluate.scoring import RESAMPLES
from mindprint.report.manuscript.data import cleaning_sentences
from mindprint.report.pages.explanations import explanation_sentence
from mindprint.report.pages.findings import anatomy_sentences
from mindprint.report.pages.wording import counted, first, joined, predictor_words, scheme_words
from mindprint.samples.sources import LENT


def prediction_methods(result: Prediction) -> dict[str, list[str]]:
    patterns = "A linear model's weights were turned into patterns (Haufe et al. 2014)."
    return {
        "Model": list(model_sentences(result)),
        "Validation": list(_validation(result)),
        "Statistics": [*scoring_sentences(result), *_comparisons(result)],
        "Connections and networks": [
            _edges(result),
            anatomy_sentences(result),
            explanation_sentence(result.explanations),
            patterns if "weights" in result.tables else "",
        ],
    }


def model_sentences(result: Prediction, subject: str = "") -> Iterator[str]:
    """`subject` stands for the target, where there are many."""
    settings = result.settings
    target = result.target
    main, *others = result.recipes
    has_scans = bool(result.cohort.parcellations)
    name = subject or f"The target, {target.name},"
    yield f"{name} was predicted by {_words(main, has_scans)}."
    if settings.bins and not subject:
        cuts = "each training set's quantiles" if target.by_quantile else joined(settings.bins)
        yield f"It was cut into {len(target.classes or ())} classes at {cuts}."
    if target.classes and not subject:
        positive = f", with {target.classes[1]} as positive" if len(target.classes) == 2 else ""
        yield (
            f"The classes were {joined(target.classes)}{positive}. The model gave each a "
            "probability, and the most probable was its prediction."
        )
        if main.kind == LINEAR:
            yield "The probabilities were calibrated on leave-one-out scores in each training set."
    if target.classes is None and main.kind == LINEAR and main.changes.get("link") != "none":
        yield (
            "A training set whose target was skewed was fitted on a logarithmic scale, if that "
            "lowered its leave-one-out error."
        )
    if settings.dominant:
        task = "decode the events" if settings.dominant_events is not None else "predict the target"
        yield (
            f"Only {settings.dominant} regions were kept: those that a linear model relied on most "
            f"to {task} in each training set."
        )
    if any(feature in main.features for feature in ("isfc", "isc")):
        group = f"those with {settings.isfc_group}" if settings.isfc_group else "the training set"
        yield f"The reference for inter-subject correlations was {group}."
    yield from _stack(result)
    yield cleaning_sentences(settings, result.roles, "fitted in each training set")
    if others:
        rivals = "; ".join(_words(recipe, has_scans) for recipe in others)
        yield f"For comparison, the same folds served {rivals}."


def scoring_sentences(result: Result[Any]) -> Iterator[str]:
    """The main measure, its interval, and the verdicts' tests."""
    held = result.scored[0].held
    is_crossed = result.scored[0].resamples.crossed
    measure = "Pearson's r between predicted and true values"
    if held.is_classes:
        measure = "the area under the ROC curve (AUC)"
        measure += ", averaged over classes" if held.outputs.shape[1] > 2 else ""
    within = ""
    if held.within:
        strata = " and ".join(held.within)
        within = f", computed within {strata} so that recognising the {strata} could not raise it"
    yield f"The main measure was {measure}{within}."
    widened = ", widened for the dependence between folds" if is_crossed else ""
    units = "families" if result.roles.family else "people"
    yield f"The 95% intervals are from {RESAMPLES:,} bootstrap samples of {units}{widened}."
    if result.answer("above_chance") != "untested":
        test = first(result.verdicts, question="above_chance")["test"]
        how = "with the whole procedure refitted on each"
        if held.null_outputs is None:
            how = "with the predictions held fixed"
            how += " and the null's variance doubled for that dependence" if is_crossed else ""
        yield f"The measure was tested against chance by {test}, {how}."
    if result.answer("beats_guessing") != "untested":
        guess = "commonest class" if held.is_classes else "mean"
        yield f"The predictions were compared with guessing the {guess} by a paired test."
    if result.answer("beyond_covariates") != "untested":
        yield (
            f"A model of {joined(result.roles.confounds)} alone was compared with one that also "
            f"had the main model's score. What {predictor_words(result)} added was tested by the "
            "generalised covariance measure (Shah and Peters 2020): the mean product of the "
            "residuals of held-out score and truth, each regressed on splines of the covariates."
        )
    if any(result.answer(asked) != "untested" for asked in ("above_chance", "beyond_covariates")):
        yield "These tests were one-sided, at the 5% level."


def _words(recipe: Recipe, has_scans: bool) -> str:
    options = joined(f"{name} = {value}" for name, value in recipe.changes.items())
    words = recipe.words if has_scans else recipe.model.words
    return f"{words} ({options})" if options else words


def _stack(result: Prediction) -> Iterator[str]:
    sources = result.stacked
    if len(sources) > 1:
        sizes = zip(result.sources["source"], result.sources["people"], strict=True)
        named = joined(f"{name} (n = {count:,})" for name, count in sizes)
        yield (
            f"The sources were {named}. Their predictions were stacked (Breiman 1996) by "
            "non-negative least squares on predictions held out within each training set."
        )
        if result.sources["people"].min() < len(result.cohort):
            yield "People who lacked a source were predicted from the others."
    if lent := [source.name for source in sources if source.kind in LENT]:
        yield (
            f"The outputs of {joined(lent)} came from a model that was trained beforehand [say on "
            "whom], and were not used for anyone recognised as one of its training people."
        )
    if any(source.kind == "table" for source in sources):
        yield (
            "A table's columns were standardised and held within four standard deviations; a "
            "ridge model took them with a radial kernel where that lowered its leave-one-out error."
        )


def _validation(result: Prediction) -> Iterator[str]:
    settings = result.settings
    main = result.scored[0]
    held = main.held
    yield f"The model was scored by {scheme_words(main.scheme)}."
    folds, sizes = np.unique(held.fold, return_counts=True)
    sample = "person" if result.cohort.visits is None else "visit"
    if settings.train:
        yield (
            f"It was trained on those with {settings.train}, and tested on the "
            f"{counted(len(held.rows), sample)} with {settings.test}."
        )
    elif sizes.max() > 1:
        fewest = f"{sizes.min():,} to " if sizes.min() < sizes.max() else ""
        first_repeat = " of the first repeat" if len(held.by_fold) > len(folds) else ""
        yield (
            f"Each of the {len(folds):,} test sets{first_repeat} had "
            f"{fewest}{counted(sizes.max(), sample)}."
        )
    if main.scheme.startswith("kfold"):
        site = " and the site" if held.site is not None else ""
        yield f"Folds were drawn at random, and balanced as far as possible for the target{site}."
    if len(set(result.cohort.units(result.roles.family))) < len(result.cohort):
        yield "Those who were treated as one unit were never on opposite sides of a split."
    if settings.leak:
        yield (
            f"On purpose, the test sets leaked into the model ({settings.leak}), so its scores are "
            "not estimates of performance."
        )
    else:
        yield (
            "Every step that learns from more than one person, including any tuning, scaling and "
            "filling of gaps, was fitted on the training set alone."
        )


def _comparisons(result: Prediction) -> Iterator[str]:
    if len(result.stacked) > 1:
        yield "A source's contribution was the stack's score minus that of the other sources."
    if len(result.tables.get("comparisons", ())):
        yield (
            "Models were compared by a paired bootstrap, with two-sided p-values that were not "
            "corrected for the number of comparisons."
        )
    if len(result.tables.get("confounds", ())):
        yield (
            "The participants' other variables and the scans' properties were screened, one at a "
            "time, as explanations of the result."
        )


def _edges(result: Prediction) -> str:
    if "edges" not in result.tables:
        return ""
    given = f", given {joined(result.roles.confounds)}," if result.roles.confounds else ""
    return (
        f"Apart from the model, each connection's association with the target{given} was tested "
        f"by {result.shuffles:,} permutations of the target's residuals, with the maximum "
        "statistic to hold the family-wise error at 5%."
    )
