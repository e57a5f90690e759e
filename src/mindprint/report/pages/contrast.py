"""The page of a contrastive analysis."""

from mindprint import plots
from mindprint.analyses.results import Result
from mindprint.analyses.settings import ContrastSettings
from mindprint.evaluate.verdicts import LEVEL
from mindprint.report.drawing import drawn
from mindprint.report.page import Page, Table, section
from mindprint.report.pages import scores as shown
from mindprint.report.pages.common import cleaning_sentences, finish_page
from mindprint.report.pages.wording import cohort_words, joined, pick


def page(result: Result[ContrastSettings]) -> Page:
    settings = result.settings
    rsa, vectors = result.rsa, result.eigenvectors
    passed = rsa[rsa["q_value"] <= LEVEL]
    follows = {
        space: joined(pick(passed, space=space)["trait"]) or "none of the traits"
        for space in ("specific", "shared")
    }
    headline = (
        f"Among held-out people with {settings.target} = {settings.positive}, the specific space "
        f"follows {follows['specific']}, and the shared space follows {follows['shared']}."
    )
    if not settings.permutations:
        headline = "The latent spaces' relations to the traits were measured, but not tested."
    spread = [] if settings.runs > 1 else ["tau_least", "tau_most"]
    sections = [
        *section(
            "What each space follows",
            drawn(
                plots.rsa,
                result,
                "Do people who are alike in a trait lie close in the latent space? Stars mark q "
                "≤ 0.05. The plain VAE has one space for everything.",
            )
            if (rsa["trait"] != "connectivity").any()
            else None,
            Table(
                rsa.drop(columns=spread),
                "Connectivity is the encoders' own input, so its rows are not tested.",
                "rsa.tsv",
                100,
            ),
            Table(
                result.active_latents,
                "Latent dimensions in use, over the fits. Zero means that a space collapsed.",
            ),
        ),
        *section(
            "Telling the groups apart",
            drawn(
                plots.scores,
                result,
                "Ridge on each model's latents, and on the connectivity itself.",
                metric="auc",
            ),
            shown.score_grid(
                result.scores, "Held-out people go through both encoders, whatever their group."
            ),
        ),
        *section(
            "Eigenvectors",
            drawn(
                plots.eigenvectors,
                result,
                "The two leading eigenvectors of the mean matrix hold "
                f"{vectors['explained'].iloc[0]:.0%} of its variance.",
            ),
        ),
    ]
    methods = [
        "A contrastive VAE (Abid and Zou 2019) with 16 shared and 16 specific latents, and a "
        f"plain VAE with 32, were fitted to connectivity {settings.encode} in {settings.folds} "
        "folds.",
        cleaning_sentences(settings, result.roles, "fitted in each training set"),
        "Within each held-out fold, distances between latents were compared with differences in "
        f"each trait by Kendall's tau, tested by {settings.permutations} permutations of people "
        "with control of the false discovery rate.",
    ]
    answers = [shown.chance_answer(result, "Do the latents tell the groups apart?")]
    opening = Page(
        f"What is specific to {settings.positive}",
        cohort_words(result),
        headline,
        answers,
        sections,
    )
    return finish_page(opening, result, result.cohort.labels(settings.target), methods)
