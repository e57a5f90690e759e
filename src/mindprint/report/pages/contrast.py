"""The page of a contrastive analysis."""

from collections.abc import Iterator

from mindprint import plots
from mindprint.analyses.contrast import CONNECTIVITY, MOST_RELATED
from mindprint.analyses.results import Result
from mindprint.analyses.settings import ContrastSettings
from mindprint.catalogue.features import LATENTS
from mindprint.evaluate.verdicts import LEVEL
from mindprint.report.drawing import drawn
from mindprint.report.manuscript.data import cleaning_sentences
from mindprint.report.manuscript.prediction import scoring_sentences
from mindprint.report.page import Item, Page, Table, section
from mindprint.report.pages import scores as shown
from mindprint.report.pages.common import finish_page
from mindprint.report.pages.wording import cohort_words, joined, pick


def page(result: Result[ContrastSettings]) -> Page:
    sections = [
        *section("What each space follows", _spaces(result)),
        *section("Telling the groups apart", _scores(result)),
        *section("Eigenvectors", _eigenvectors(result)),
    ]
    opening = Page(
        f"What is specific to {result.settings.positive}",
        cohort_words(result),
        _headline(result),
        [
            shown.chance_answer(result, "Do the latents tell the groups apart?"),
            shown.covariates_answer(result),
        ],
        sections,
    )
    groups = result.cohort.labels(result.settings.target)
    return finish_page(opening, result, groups, {"Analysis": _methods(result)})


def _headline(result: Result[ContrastSettings]) -> str:
    settings = result.settings
    if not settings.permutations:
        return "The latent spaces' relations to the traits were measured, but not tested."
    passed = result.rsa[result.rsa["q_value"] <= LEVEL]
    among = f"Among held-out people with {settings.target} = {settings.positive}"
    if not passed["space"].isin(["specific", "shared"]).any():
        return f"{among}, neither the specific nor the shared space is shown to follow any trait."
    specific, shared = (
        joined(pick(passed, space=space)["trait"]) or "none of the traits"
        for space in ("specific", "shared")
    )
    return f"{among}, the specific space follows {specific}, and the shared space follows {shared}."


def _spaces(result: Result[ContrastSettings]) -> list[Item]:
    items: list[Item] = []
    if (result.rsa["trait"] != CONNECTIVITY).any():
        has_stars = (result.rsa["q_value"] <= LEVEL).any()
        marks = "Stars mark q ≤ 0.05." if has_stars else "No bar is shown to be above zero."
        caption = (
            f"Do people who are alike in a trait lie close in the latent space? {marks} The "
            "specific space holds what varies in the target group alone, and the shared space what "
            "varies in both. The plain VAE has one space for everything."
        )
        items.append(drawn(plots.rsa, result, caption))
    unused = [] if result.settings.runs > 1 else ["tau_least", "tau_most"]
    caption = "Connectivity is the encoders' own input, so its rows are not tested."
    items.append(Table(result.rsa.drop(columns=unused), caption, "rsa.tsv", most=100))
    caption = "Latent dimensions in use, over the fits. Zero means that a space collapsed."
    return [*items, Table(result.active_latents, caption)]


def _scores(result: Result[ContrastSettings]) -> list[Item]:
    caption = "Ridge on each model's latents, and on the connectivity itself."
    return [
        drawn(plots.scores, result, caption, metric=result.verdicts["metric"].iloc[0]),
        shown.score_grid(
            result.scores, "Held-out people go through both encoders, whatever their group."
        ),
    ]


def _eigenvectors(result: Result[ContrastSettings]) -> Item:
    share = result.eigenvectors["explained"].iloc[0]
    caption = f"The two leading eigenvectors of the mean matrix hold {share:.0%} of its variance."
    return drawn(plots.eigenvectors, result, caption)


def _methods(result: Result[ContrastSettings]) -> Iterator[str]:
    settings = result.settings
    yield (
        f"A contrastive VAE (Abid and Zou 2019) with {LATENTS} shared and {LATENTS} specific "
        f"latents, and a plain VAE with {2 * LATENTS}, were fitted to connectivity "
        f"{settings.encode} in {settings.folds} folds."
    )
    yield cleaning_sentences(settings, result.roles, "fitted in each training set")
    yield (
        f"Those with {settings.target} = {settings.positive} were the target group, and the others "
        "the background."
    )
    yield (
        "Within each held-out fold, distances between latents were compared with differences in "
        "each trait by Kendall's tau."
    )
    if result.cohort.ledger.has("some_related"):
        yield f"That took {MOST_RELATED:,} of the target group, drawn at random."
    if settings.permutations:
        yield (
            f"Each tau was tested by {settings.permutations:,} permutations of people, with "
            "control of the false discovery rate (Benjamini and Hochberg 1995)."
        )
    yield "The groups were also classified from the latents, in the same folds."
    yield from scoring_sentences(result)
