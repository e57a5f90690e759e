"""The page of a search for subtypes."""

from mindprint import plots
from mindprint.analyses.results import Result
from mindprint.analyses.settings import SubtypeSettings
from mindprint.analyses.subtype import MOST_SITE_SHARE
from mindprint.evaluate.verdicts import LEVEL
from mindprint.report.drawing import drawn
from mindprint.report.page import Answer, Page, Table, Text, section
from mindprint.report.pages.common import cleaning_sentences, finish_page
from mindprint.report.pages.compare import similarity_table
from mindprint.report.pages.wording import cohort_words, first, joined, p_is


def page(result: Result[SubtypeSettings]) -> Page:
    settings = result.settings
    evidence, verdict, people = (
        result.cluster_evidence,
        first(result.verdicts, question="subtypes_exist"),
        len(result.subtypes),
    )
    k, elbow = (int(first(evidence, **{name: True})["k"]) for name in ("chosen", "elbow"))
    supported = int(max(evidence["k"][evidence["supported"]], default=1))
    headline = {
        "yes": f"These {people:,} people fall into {supported} subtypes.",
        "no": (
            f"There is no evidence of subtypes: these {people:,} people look like one population."
        ),
        "untested": "Whether subtypes exist was not tested.",
    }[
        verdict["answer"]
    ] + f" The split into {k} below was asked for, and is not what the data support." * (
        k != supported
    )
    reason = "The test was skipped."
    if verdict["answer"] != "untested":
        reason = f"Against one Gaussian cloud of the same covariance, {p_is(verdict['p_value'])}."
        if verdict["answer"] == "no" and verdict["p_value"] <= LEVEL:
            are_sites = (evidence["separated"] & (evidence["site_share"] > MOST_SITE_SHARE)).any()
            reason += (
                " But the clusters are mostly the sites; try --harmonise combat."
                if are_sites
                else (
                    " But the density does not dip between the clusters: they are slices of a "
                    "gradient."
                )
            )
    related = result.subtype_traits["trait"][result.subtype_traits["q_value"] <= LEVEL]
    sections = [
        *section(
            "Evidence",
            drawn(
                plots.elbow,
                result,
                f"The elbow is at {elbow}. Every data set has one, with clusters or without.",
            ),
            drawn(
                plots.cloud,
                result,
                "Real clusters explain more than k-means does in a single cloud.",
            ),
            Table(
                evidence.drop(columns="cloud_high"),
                "Stability is the adjusted Rand index over bootstrap samples; slices of a "
                "gradient can be stable too.",
            ),
        ),
        *section(
            "The groups",
            drawn(plots.subtype_map, result, "People on the two principal axes.", name="map"),
            Table(
                result.subtype_summary,
                "Distance is the root mean squared difference from the controls' mean edges.",
            ),
            drawn(
                plots.subtype_means,
                result,
                "Mean connectivity. It is described, not tested: the clusters were made from it.",
                name="means",
            ),
            similarity_table(result),
        ),
        *section(
            "Symptoms and confounds",
            [
                Text(
                    f"The groups differ in {joined(related)}. Site, age or motion among these "
                    "may be what made them.",
                    True,
                )
                if len(related)
                else Text("The groups differ in none of these columns."),
                Table(
                    result.subtype_traits,
                    "Each group's median or commonest value, with Kruskal-Wallis or chi-squared "
                    "tests.",
                ),
            ]
            if k > 1 and len(result.subtype_traits)
            else None,
        ),
    ]
    clustered = "Fisher z connectivity" if settings.features == "fc" else "the latents of a VAE"
    methods = [
        f"People were clustered by k-means on {clustered}.",
        cleaning_sentences(settings, result.roles, "fitted on everyone"),
        "Subtypes were accepted only if they explained more variance than in "
        f"{settings.permutations} Gaussian clouds of the same covariance, corrected over the "
        "numbers of clusters tried, and the density dipped between every two of them.",
    ]
    answers = [Answer("Do subtypes exist?", verdict["answer"], reason)]
    groups = (
        result.subtypes.set_index("participant_id")["subtype"]
        .map("Subtype {}".format)
        .reindex(result.cohort.ids, fill_value="Controls")
    )
    return finish_page(
        Page(
            "Subtypes",
            cohort_words(result)
            + f" · controls, not clustered: {settings.controls}" * bool(settings.controls),
            headline,
            answers,
            sections,
        ),
        result,
        groups,
        methods,
    )
