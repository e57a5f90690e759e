"""The page of a comparison of groups."""

import pandas as pd

from mindprint import plots
from mindprint.analyses.compare import EVERYONE
from mindprint.analyses.results import Result
from mindprint.analyses.settings import CompareSettings
from mindprint.evaluate.verdicts import LEVEL
from mindprint.report.drawing import drawn
from mindprint.report.page import Answer, Item, Page, Table, Text, section
from mindprint.report.pages.common import cleaning_sentences, finish_page
from mindprint.report.pages.networks import passing_edge_figures
from mindprint.report.pages.wording import cohort_words, first, joined, p_is, pick

_PART = ["subset", "feature", "parcellation"]
_PAIR = [*_PART, "group_a", "group_b"]
_MOST_DRAWN_PARTS, _MOST_DRAWN_EDGES, _MOST_PANELS = 12, 60, 9


def page(result: Result[CompareSettings]) -> Page:
    settings = result.settings
    tests, verdict = result.edge_tests, first(result.verdicts, question="groups_differ")
    whole = pick(tests, subset=EVERYONE)
    adjusted = joined(filter(None, [*settings.covariates, settings.site]))
    opening = {
        "yes": "Connectivity differs between",
        "no": "There is no evidence of an overall difference between",
        "untested": "No overall test was run of",
    }
    headline = (
        f"{opening[verdict['answer']]} the groups of {settings.by}. "
        f"{whole['significant'].sum():,} of {len(whole):,} edge tests pass a false discovery "
        f"rate of {settings.fdr:g}."
    )
    if verdict["answer"] == "no" and whole["significant"].any():
        headline += " The overall test pools all edges, so it can miss a few that differ."
    reason = (
        "The test was skipped."
        if verdict["answer"] == "untested"
        else f"{p_is(verdict['p_value'])}, by {verdict['test']}."
    )
    reason += (
        f" Adjusted for {adjusted}."
        if adjusted
        else " No covariates were named, so age, site or motion could be the cause."
    )
    counts = pd.crosstab([tests[name] for name in _PAIR], tests["direction"]).reindex(
        columns=["hyper", "hypo"], fill_value=0
    )
    overview = result.group_tests.merge(counts.reset_index(), on=_PAIR)[
        [*_PAIR, "n_a", "n_b", "hyper", "hypo", "p_value"]
    ]
    components, networks = result.components, result.network_tests.sort_values("p_value")
    significant = tests[tests["significant"]].sort_values("p_value")
    sections = [
        *section(
            "Overview",
            Table(
                overview,
                "Edges that are stronger (hyper) and weaker (hypo) in group a than in group b, "
                "and the p-value of the overall test, uncorrected.",
                "group_tests.tsv",
            ),
        ),
        *section("Matrices", _matrices(result)),
        *section(
            "Edges",
            Table(
                significant[[*_PAIR, "region_a", "region_b", "difference", "t", "q_value"]],
                "Edges that differ, group a minus group b.",
                "edge_tests.tsv",
            )
            if len(significant)
            else Text("No single edge differs once the false discovery rate is controlled."),
        ),
        *section(
            "Networks",
            Table(
                networks[
                    [*_PAIR, "network_a", "network_b", "difference", "t", "q_value", "direction"]
                ],
                "Mean connectivity within and between networks.",
                "network_tests.tsv",
            ),
            Table(
                components[components["p_value"] <= LEVEL][
                    [*_PAIR, "direction", "edges", "p_value"]
                ],
                "Connected sets of edges that differ (the network-based statistic). The set is "
                "significant, not each edge in it.",
                "components.tsv",
            )
            if (components["p_value"] <= LEVEL).any()
            else Text("The network-based statistic finds no connected set of edges that differs."),
        ),
        *section("Similarity", similarity_table(result)),
    ]
    methods = [
        f"Groups of {settings.by} were compared on "
        f"{joined(name.upper() for name in settings.features)}, edge by edge, by linear "
        f"models{' adjusted for ' + adjusted if adjusted else ''}, at a false discovery rate of "
        f"{settings.fdr:g} within each comparison.",
        cleaning_sentences(settings, result.roles, "without the groups"),
        "ISFC (Simony et al. 2016) used one leave-one-out reference for all groups; its "
        "one-sample tests used pairwise values with jackknife errors."
        * ("isfc" in settings.features),
        f"The network-based statistic (Zalesky et al. 2010; edges at p < {settings.threshold:g}) "
        f"and the overall test used {settings.permutations} permutations of people.",
    ]
    answers = [Answer("Do the groups differ?", verdict["answer"], reason)]
    return finish_page(
        Page(f"Comparing {settings.by}", cohort_words(result), headline, answers, sections),
        result,
        result.cohort.labels(settings.by),
        methods,
    )


def similarity_table(result: Result) -> Table | None:
    if not len(result.tables.get("similarity", ())):
        return None
    caption = (
        "How alike the groups' mean matrices are, against 5,000 permutations of regions. Any "
        "two groups of brains are alike, so a small p-value here says nothing about whether "
        "they differ."
    )
    return Table(result.similarity, caption, "similarity.tsv")


def _matrices(result: Result) -> list[Item]:
    items: list[Item] = []
    parts = list(result.group_means.groupby(_PART, sort=False))
    for count, ((subset, feature, parcellation), means) in enumerate(parts[:_MOST_DRAWN_PARTS], 1):
        where = {"subset": subset, "feature": feature, "parcellation": parcellation}
        about = f"{feature.upper()} in {parcellation}" + (
            "" if subset == EVERYONE else f", {subset}"
        )
        groups = list(means.groupby("group", sort=False))[:_MOST_PANELS]
        shares = joined(f"{own['significant'].mean():.0%} in {name}" for name, own in groups)
        caption = f"Mean {about}. Edges that differ from zero: {shares}."
        items.append(drawn(plots.group_means, result, caption, name=f"means_{count}", where=where))
        if subset != EVERYONE:
            continue
        tests = pick(result.edge_tests, subset=subset, feature=feature, parcellation=parcellation)
        pairs = list(tests.groupby(["group_a", "group_b"], sort=False))[:_MOST_PANELS]
        if not pairs:
            continue
        caption = f"Differences in {about}."
        name = f"differences_{count}"
        items.append(drawn(plots.group_differences, result, caption, name=name, where=where))
        (a, b), own = max(pairs, key=lambda pair: pair[1]["significant"].sum())
        pair = where | {"group_a": a, "group_b": b}
        passed = own["significant"].sum()
        items += passing_edge_figures(
            result, passed, f"stronger in {a} than in {b}", f"_{count}", where=pair
        )
    if len(parts) > _MOST_DRAWN_PARTS:
        items.append(
            Text(f"{len(parts) - _MOST_DRAWN_PARTS} more sets of matrices are in group_means.tsv.")
        )
    return items
