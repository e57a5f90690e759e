"""The page of a comparison of groups, or of a test of edges against a quantity."""

import pandas as pd

from mindprint import plots
from mindprint.analyses.compare import EVERYONE
from mindprint.analyses.results import Comparison, Result
from mindprint.evaluate.targets import class_meanings
from mindprint.evaluate.verdicts import LEVEL
from mindprint.report.drawing import drawn
from mindprint.report.manuscript.data import cleaning_sentences
from mindprint.report.page import Answer, Item, Page, Table, Text, section
from mindprint.report.pages import networks as tested
from mindprint.report.pages.common import finish_page
from mindprint.report.pages.findings import anatomy_sentences, findings
from mindprint.report.pages.wording import (
    capitalised,
    cohort_words,
    first,
    joined,
    p_is,
    pick,
    varying,
)
from mindprint.stats.similarity import REGION_PERMUTATIONS

_PART = ["subset", "feature", "parcellation"]
_PAIR = [*_PART, "group_a", "group_b"]
_MOST_DRAWN_PARTS = 12
_MOST_NAMED_GROUPS = 9
_MOST_ROWS = 20
_OF_GROUPS = {
    "yes": "Connectivity differs between {}.",
    "no": "There is no evidence of an overall difference between {}.",
    "untested": "No overall test was run of {}.",
}
_OF_A_QUANTITY = {
    "yes": "Connectivity changes with {}.",
    "no": "There is no evidence of an overall change with {}.",
    "untested": "No overall test was run of the change with {}.",
}


def page(result: Comparison) -> Page:
    name = result.target.name
    has_groups = result.target.classes is not None
    verdict = first(result.verdicts, question="groups_differ")
    reason = "The test was skipped."
    if verdict["answer"] != "untested":
        reason = f"{p_is(verdict['p_value'])}, by {verdict['test']}."
    if not result.roles.confounds:
        reason += " Age, site or motion could be the cause of any difference."
    question = "Do the groups differ?" if has_groups else f"Does connectivity follow {name}?"
    sections = [
        *section("Overview", _overview(result)),
        *section("Networks and connections", _evidence(result), _edges(result)),
        *section("Networks' means, and connected sets", _networks(result), _components(result)),
        *section("Matrices", _matrices(result)),
        *section("Inter-subject correlation", _isc(result)),
        *section("Similarity", similarity_table(result)),
    ]
    opening = Page(
        f"Comparing {name}",
        cohort_words(result),
        _headline(result, verdict["answer"]),
        [Answer(question, verdict["answer"], reason)],
        sections,
        basis=_direction(result),
        carriers=_carriers(result),
    )
    groups = result.cohort.labels(name) if has_groups else None
    return finish_page(opening, result, groups, {"Analysis": _methods(result)})


def similarity_table(result: Result) -> Table | None:
    if not len(result.tables.get("similarity", ())):
        return None
    caption = (
        f"How alike the groups' mean matrices are, against {REGION_PERMUTATIONS:,} permutations of "
        "regions. Any two groups of brains are alike, so a small p-value here says nothing about "
        "whether they differ."
    )
    return Table(result.similarity, caption, "similarity.tsv")


def _headline(result: Comparison, answer: str) -> str:
    name = result.target.name
    if result.target.classes is None:
        opening = _OF_A_QUANTITY[answer].format(name)
    else:
        opening = _OF_GROUPS[answer].format(f"the groups of {name}")
    passed = pick(result.edge_tests, subset=EVERYONE)["significant"]
    headline = (
        f"{opening} {passed.sum():,} of {len(passed):,} edge tests pass a false discovery rate "
        f"of {result.settings.fdr:g}."
    )
    if answer == "no" and passed.any():
        headline += " The overall test pools all edges, so it can miss a few that differ."
    return headline


def _direction(result: Comparison) -> str:
    name = result.target.name
    classes = result.target.classes
    if classes is None:
        return f"{name} is read as an amount: a difference is the change for one unit more of it."
    meanings = class_meanings(name, classes, result.cohort.levels)
    names = [f"{one} ({meanings[one]})" if meanings else one for one in classes]
    if len(classes) > 2:
        return f"The groups {joined(names)} are compared two by two."
    return f"The positive group is {names[1]}: differences are {classes[1]} minus {classes[0]}."


def _clearest_pairs(result: Comparison) -> list[dict[str, str]]:
    """For each feature and parcellation of the whole scans, the groups that differ most."""
    tests = pick(result.edge_tests, subset=EVERYONE).query("feature != 'isc'")
    counts = tests.groupby(_PAIR, sort=False)["significant"].sum()
    keys = counts.groupby(_PART, sort=False).idxmax()
    return [dict(zip(_PAIR, key, strict=True)) for key in keys]


def _pair_networks(result: Comparison, pair: dict[str, str]) -> pd.DataFrame | None:
    return pick(result.networks, **pair) if "networks" in result.tables else None


def _carriers(result: Comparison) -> str:
    pairs = _clearest_pairs(result)
    if not pairs:
        return ""
    pair = max(pairs, key=lambda one: pick(result.edge_tests, **one)["significant"].sum())
    edges = pick(result.edge_tests, **pair).query("region_a != region_b")
    edges = edges.assign(pattern=edges["t"], outcome=pair["group_a"])
    passed = edges[edges["significant"]].sort_values("p_value")
    tests, is_found = findings(result, _pair_networks(result, pair), edges, passed)
    scope = []
    if len(pairs) > 1:
        scope.append(f"in {_about(pair)}")
    if len(result.target.classes or ()) > 2:
        scope.append(f"of {pair['group_a']} against {pair['group_b']}")
    if not is_found:
        return f"None can be named: {tests}."
    return capitalised(", ".join([*scope, tests])) + "."


def _evidence(result: Comparison) -> list[Item]:
    items: list[Item] = []
    pairs = _clearest_pairs(result)
    for number, pair in enumerate(pairs, 1):
        stronger = "stronger in {group_a} than in {group_b}".format(**pair)
        if result.target.classes is None:
            stronger = f"stronger with {pair['group_a']}"
        if len(pairs) > 1 or len(result.target.classes or ()) > 2:
            title = f"{_about(pair)}: {pair['group_a']} against {pair['group_b']}"
            items.append(Text(title, is_heading=True))
        edges = pick(result.edge_tests, **pair).query("region_a != region_b")
        count = edges["significant"].sum()
        figures = tested.passing_edge_figures(result, count, stronger, f"_{number}", where=pair)
        networks = _pair_networks(result, pair)
        items += tested.evidence_items(result, networks, figures, f"_{number}", pair)
    return items


def _about(where: dict[str, str]) -> str:
    about = f"{where['feature'].upper()} of {where['parcellation']}"
    return about if where["subset"] == EVERYONE else f"{about}, {where['subset']}"


def _keys(result: Comparison) -> list[str]:
    """The columns that tell this result's comparisons apart."""
    keys = varying(result.group_tests, *_PART)
    return [*keys, "group_a", "group_b"] if len(result.target.classes or ()) > 2 else keys


def _sizes(result: Comparison) -> list[str]:
    """The columns that say how large an effect is."""
    return ["difference", "t"] if result.target.classes else ["difference", "r", "t"]


def _overview(result: Comparison) -> Table:
    tests = result.edge_tests
    counts = pd.crosstab([tests[name] for name in _PAIR], tests["direction"])
    counts = counts.reindex(columns=["hyper", "hypo"], fill_value=0)
    people = ["n_a", "n_b"] if result.target.classes else ["n"]
    overview = result.group_tests.merge(counts.reset_index(), on=_PAIR)
    caption = (
        "Edges that are stronger (hyper) and weaker (hypo) in group a than in group b, and the "
        "p-value of the overall test, uncorrected."
    )
    keys = [*varying(overview, *_PART), "group_a", "group_b"]
    columns = [*keys, *people, "hyper", "hypo", "p_value"]
    return Table(overview[columns], caption, "group_tests.tsv")


def _isc(result: Comparison) -> Table | None:
    if "isc" not in result.tables:
        return None
    values = pick(result.isc, subset=EVERYONE, level="network").rename(columns={"name": "network"})
    summary = values.groupby(["parcellation", "network"])["isc"].agg(["mean", "min", "max"])
    caption = (
        f"How closely each person's mean series in a network follows {_reference(result)}. isc.tsv "
        "has every person and region. Below, a region or network paired with itself is its ISC."
    )
    return Table(summary.reset_index(), caption)


def _reference(result: Comparison) -> str:
    group = result.settings.isfc_group
    return f"the mean of the people matching {group}" if group else "the mean of everyone else"


def _edges(result: Comparison) -> Item:
    passed = pick(result.edge_tests, significant=True).sort_values("p_value")
    if passed.empty:
        return Text("No single edge differs once the false discovery rate is controlled.")
    columns = [*_keys(result), "anatomy_a", "anatomy_b", *_sizes(result), "q_value"]
    return Table(
        passed[columns],
        "The connections that differ, the clearest first.",
        "edge_tests.tsv",
        _MOST_ROWS,
    )


def _networks(result: Comparison) -> Table:
    columns = [*_keys(result), "network_a", "network_b", *_sizes(result), "q_value", "direction"]
    rows = result.network_tests.sort_values("p_value")[columns]
    return Table(
        rows,
        "Mean connectivity within and between networks, whatever the rest of the brain does.",
        "network_tests.tsv",
        _MOST_ROWS,
    )


def _components(result: Comparison) -> Item:
    passed = result.components[result.components["p_value"] <= LEVEL]
    if passed.empty:
        return Text("The network-based statistic finds no connected set of edges that differs.")
    caption = (
        "Connected sets of edges that differ (the network-based statistic). The set is "
        "significant, not each edge in it."
    )
    return Table(
        passed[[*_keys(result), "direction", "edges", "p_value"]], caption, "components.tsv"
    )


def _matrices(result: Comparison) -> list[Item]:
    items: list[Item] = []
    parts = result.group_means.query("feature != 'isc'")[_PART].drop_duplicates().to_dict("records")
    for number, where in enumerate(parts[:_MOST_DRAWN_PARTS], 1):
        items += _part_figures(result, {str(key): value for key, value in where.items()}, number)
    if len(parts) > _MOST_DRAWN_PARTS:
        more = len(parts) - _MOST_DRAWN_PARTS
        items.append(Text(f"{more} more sets of matrices are in group_means.tsv."))
    return items


def _part_figures(result: Comparison, where: dict[str, str], number: int) -> list[Item]:
    about = _about(where)
    shares = pick(result.group_means, **where).groupby("group", sort=False)["significant"].mean()
    named = shares.head(_MOST_NAMED_GROUPS).items()
    caption = (
        f"Mean {about}. Edges that differ from zero: "
        f"{joined(f'{share:.0%} in {group}' for group, share in named)}."
    )
    means = drawn(plots.group_means, result, caption, name=f"means_{number}", where=where)
    tests = pick(result.edge_tests, **where)
    if where["subset"] != EVERYONE or tests.empty:
        return [means]
    name = f"differences_{number}"
    caption = f"Differences in {about}."
    differences = drawn(plots.group_differences, result, caption, name=name, where=where)
    return [means, differences]


def _methods(result: Comparison) -> list[str]:
    settings = result.settings
    name = result.target.name
    subject = f"differences between the groups of {name}"
    if result.target.classes is None:
        subject = f"a linear change with {name}"
    model = "a linear model with cluster-robust errors (Bell and McCaffrey 2002)"
    if result.roles.confounds:
        model += f", adjusted for {joined(result.roles.confounds)}"
        model += " (numbers by cubic splines or, in a small sample, by straight lines)"
    features = joined(feature.upper() for feature in settings.features)
    methods = [
        f"{features} was tested for {subject}, edge by edge, by {model}, at a false discovery "
        f"rate of {settings.fdr:g} within each comparison (Benjamini and Hochberg 1995).",
        cleaning_sentences(settings, result.roles, f"without {name}"),
    ]
    if set(settings.features) != {"fc"}:
        methods.append(
            "Inter-subject correlations (Simony et al. 2016) were taken with "
            f"{_reference(result)}, whatever a person's group."
        )
    if settings.age_bands:
        methods.append(f"It was repeated within the ages {joined(settings.age_bands)}.")
    if settings.permutations:
        methods.append(
            f"The network-based statistic (Zalesky et al. 2010; edges at p < "
            f"{settings.threshold:g}) and the overall test, of the variance explained over all "
            f"edges, used {settings.permutations:,} sign flips of each person's or family's "
            "residuals."
        )
    return [*methods, anatomy_sentences(result)]
