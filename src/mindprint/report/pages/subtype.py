"""The page of a search for subtypes."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from mindprint import plots
from mindprint.analyses.results import Result
from mindprint.analyses.settings import SubtypeSettings
from mindprint.cohort.roles import NONE
from mindprint.evaluate.verdicts import LEVEL
from mindprint.report.drawing import drawn
from mindprint.report.manuscript.data import cleaning_sentences
from mindprint.report.page import Answer, Item, Page, Table, Text, section
from mindprint.report.pages.common import finish_page
from mindprint.report.pages.compare import similarity_table
from mindprint.report.pages.wording import cohort_words, first, joined, p_is


def page(result: Result[SubtypeSettings]) -> Page:
    verdict = first(result.verdicts, question="subtypes_exist")
    subtitle = cohort_words(result)
    if result.settings.controls:
        subtitle += f" · controls, not clustered: {result.settings.controls}"
    sections = [
        *section("Evidence", _evidence(result)),
        *section("The groups", _groups(result), similarity_table(result)),
        *section("Symptoms and confounds", _traits(result)),
    ]
    answer = Answer(
        "Do subtypes exist?", verdict["answer"], _reason(verdict, result.cluster_evidence)
    )
    opening = Page("Subtypes", subtitle, _headline(result, verdict["answer"]), [answer], sections)
    names = result.subtypes.set_index("participant_id")["subtype"].map("Subtype {}".format)
    groups = names.reindex(result.cohort.ids, fill_value="Controls")
    return finish_page(opening, result, groups, {"Analysis": _methods(result)})


def _headline(result: Result[SubtypeSettings], answer: str) -> str:
    evidence = result.cluster_evidence
    people = f"{len(result.subtypes):,} people"
    supported = int(max(evidence["k"][evidence["supported"]], default=1))
    headline = {
        "yes": f"These {people} fall into {supported} subtypes.",
        "no": f"There is no evidence of subtypes among these {people}.",
        "untested": "Whether subtypes exist was not tested.",
    }[answer]
    chosen = int(first(evidence, chosen=True)["k"])
    if chosen != supported:
        headline += (
            f" The split into {chosen} below was asked for, and is not what the data support."
        )
    return headline


def _reason(verdict: Any, evidence: pd.DataFrame) -> str:
    if verdict["answer"] == "untested":
        return "The test was skipped."
    p_value = p_is(verdict["p_value"])
    if verdict["answer"] == "yes":
        return (
            "The clusters fit better than those of one Gaussian cloud, and the density dips "
            f"between them ({p_value})."
        )
    if verdict["p_value"] <= LEVEL:
        return f"There are clusters ({p_value}), but they are mostly the sites or the covariates."
    if (evidence["p_value"] <= LEVEL).any():
        return (
            "These people are not one Gaussian cloud, but the density does not dip between "
            f"clusters ({p_value}): they are slices of a gradient."
        )
    return f"Clusters fit no better than those of one Gaussian cloud ({p_value})."


def _evidence(result: Result[SubtypeSettings]) -> list[Item]:
    evidence = result.cluster_evidence
    elbow = int(first(evidence, elbow=True)["k"])
    return [
        drawn(
            plots.elbow,
            result,
            f"The elbow is at {elbow}. Every data set has one, with clusters or without.",
        ),
        drawn(plots.cloud, result, "Real clusters explain more than slices of a single cloud do."),
        Table(
            evidence.drop(columns=["cloud_high", "inertia", "elbow"]),
            "Stability is the adjusted Rand index over bootstrap samples; slices of a gradient can "
            "be stable too.",
            titles={"p_value": "p, against one cloud", "valley_p": "p, dips in density"},
        ),
    ]


def _groups(result: Result[SubtypeSettings]) -> list[Item]:
    return [
        drawn(plots.subtype_map, result, "People on the two principal axes.", name="map"),
        Table(
            result.subtype_summary,
            "The groups' sizes and mean connectivity, and any distance (root mean square) from the "
            "controls' mean edges.",
        ),
        drawn(
            plots.subtype_means,
            result,
            "Mean connectivity. It is described, not tested: the clusters were made from it.",
            name="means",
        ),
    ]


def _traits(result: Result[SubtypeSettings]) -> list[Item]:
    traits = result.subtype_traits
    if result.subtypes["subtype"].nunique() < 2 or traits.empty:
        return []
    related = traits["trait"][traits["q_value"] <= LEVEL]
    finding = Text("The groups differ in none of these columns.")
    if len(related):
        words = (
            f"The groups differ in {joined(related)}. Site, age or motion among these may be "
            "what made them."
        )
        finding = Text(words, is_warning=True)
    caption = "Each group's median or commonest value, with Kruskal-Wallis or chi-squared tests."
    return [finding, Table(traits, caption)]


def _methods(result: Result[SubtypeSettings]) -> Iterator[str]:
    settings = result.settings
    clustered = "Fisher z connectivity" if settings.features == "fc" else "the latents of a VAE"
    method = f"k-means on {clustered}"
    dips = "each person being left out of their own centre"
    if result.cluster_evidence["method"].iloc[0] == "mixture":
        method = f"Gaussian mixtures with one covariance, on the leading components of {clustered}"
        dips = "as seen in held-out people"
    removed = list(result.roles.confounds)
    if (settings.site or "").casefold() != NONE:
        removed.append("any known differences in the scan protocol")
    if settings.method == "auto" and removed:
        method += f", after regressing out {joined(removed)}"
    yield f"People were clustered by {method}."
    if settings.controls:
        yield f"Those with {settings.controls} were controls, and were not clustered."
    if settings.k is None:
        counts = result.cluster_evidence["k"]
        yield f"From {counts.min()} to {counts.max()} clusters were tried."
    else:
        yield f"The number of clusters was fixed at {settings.k}."
    yield cleaning_sentences(settings, result.roles, "fitted on everyone")
    if settings.permutations:
        yield (
            f"Subtypes were accepted only if they fitted better than in {settings.permutations} "
            "Gaussian clouds of the same covariance, corrected over the numbers of clusters tried, "
            f"and the density dipped between every two of them, {dips}."
        )
    else:
        yield "Whether subtypes exist was not tested."
