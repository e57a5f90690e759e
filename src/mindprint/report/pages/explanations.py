"""Which regions and connections carry a result: what passes a test, and what a model relies on."""

from collections.abc import Sequence

import pandas as pd

from mindprint import plots
from mindprint.analyses.results import Result
from mindprint.datasets.anatomy import region_rows
from mindprint.explain.fingerprints import DOMINANT_SHARE, Explanation
from mindprint.explain.networks import has_networks
from mindprint.plots.cortex import covers_cortex
from mindprint.plots.reliance import MOST_SWARMED, TOP_REGIONS
from mindprint.plots.source import readable
from mindprint.report.drawing import drawn
from mindprint.report.page import Item, Section, Table, Text, section
from mindprint.report.pages import networks as tested
from mindprint.report.pages.findings import findings, in_sentence, passing
from mindprint.report.pages.wording import capitalised, is_leak, joined, pick

METHOD_NAMES = {"shap": "SHAP", "lime": "LIME", "ig": "integrated gradients"}
_CITATIONS = {
    "shap": "Lundberg and Lee 2017",
    "lime": "Ribeiro et al. 2016",
    "ig": "Sundararajan et al. 2017",
}
_CHECKS = {
    "additivity_error": "Additivity error: how far attributions miss the output, relative to it.",
    "sampling_error": "Sampling error: the largest standard error of an importance, relative.",
    "local_fit": "Local fit: LIME's median R².",
}
# By the verdict that calls for each.
_WARNINGS = {
    ("above_chance", "untested"): (
        "The model was not tested against chance, so this ranking may be noise."
    ),
    ("beyond_covariates", "no"): (
        "The model is not shown to add to the covariates, so this ranking may reflect only those."
    ),
    ("new_events", "no"): (
        "The decoding does not hold for new events, so this ranking is about these events, not "
        "the states."
    ),
}
_NAMED_REGIONS = 3
_TOP_EDGES = 15
_LARGE_ERROR = 0.1


def carriers(result: Result) -> str:
    """The first screen's answer to which regions and connections carry the result."""
    if not result.explanations or is_leak(result):
        return ""
    networks = result.tables.get("networks")
    edges = result.tables.get("edges")
    passed = None if edges is None else passing(edges)
    tests, is_found = findings(result, networks, edges, passed)
    if is_found and result.answer("above_chance") == "no":
        return f"The model is no better than chance, but on tests of their own, {tests}."
    if is_found:
        return f"{capitalised(tests)}."
    if result.answer("above_chance") == "no":
        return f"None can be named: {tests or 'the model does no better than chance'}."
    relied = f"relies most on {_leading_regions(result)}"
    if tests:
        return f"None can be singled out: {tests}, though the model {relied}."
    return f"The model {relied}; that is a ranking, not a test."


def explanation_sections(result: Result) -> list[Section]:
    if not result.explanations:
        return []
    main, *others = result.explanations
    evidence = section(
        "Networks and connections",
        tested.evidence_items(result, result.tables.get("networks"), tested.edge_items(result)),
        tested.network_score_items(result),
    )
    if result.answer("above_chance") == "no":
        words = (
            "The model does no better than chance, so what it relies on is not presented: a "
            "ranking would rank noise. attributions.tsv holds the values all the same."
        )
        return [*evidence, *section("What the model relies on", Text(words))]
    return [
        *evidence,
        *section(
            "What the model relies on",
            _cautions(result, main),
            _regions(result, main),
            _edges(result, main),
        ),
        *section("How far to trust that ranking", _evidence(result), _others(result, others)),
    ]


def explanation_sentence(explanations: Sequence[Explanation]) -> str:
    if not explanations:
        return ""
    methods = dict.fromkeys(
        f"{METHOD_NAMES[one.method]} ({_CITATIONS[one.method]}; {one.route})"
        for one in explanations
    )
    return (
        f"Held-out predictions were attributed by {joined(methods)}, against the training fold's "
        "mean; importance is the median absolute attribution."
    )


def _method_words(one: Explanation) -> str:
    name = METHOD_NAMES[one.method]
    return name if one.route == name else f"{name} ({one.route})"


def _cautions(result: Result, main: Explanation) -> list[Item]:
    opening = (
        f"Each held-out prediction of {main.model} is shared out among the regions by "
        f"{_method_words(main)}, against the training mean. This shows what the model relies "
        "on, which need not be where the biology is."
    )
    warnings = [
        words
        for (question, answer), words in _WARNINGS.items()
        if result.answer(question) == answer
    ]
    error = max(main.checks.get(name, 0) for name in ("additivity_error", "sampling_error"))
    if error > _LARGE_ERROR:
        warnings.append("These attributions are imprecise: see the checks below.")
    return [Text(opening), *(Text(words, is_warning=True) for words in warnings)]


def _leading_regions(result: Result) -> str:
    top = _region_table(result).nlargest(_NAMED_REGIONS, "importance")
    return joined(map(in_sentence, top["anatomy"], top["name"]))


def _regions(result: Result, main: Explanation) -> list[Item]:
    anatomy = result.anatomy
    table = _region_table(result)
    top = table.nlargest(TOP_REGIONS, "importance")
    dominant = top["anatomy"][top["share"] > DOMINANT_SHARE]
    above = f"Above 5%: {joined(dominant)}." if len(dominant) else "None has over 5% of the total."
    swarm = "Each dot is one held-out prediction's attribution to a region."
    if len(main.rows) > MOST_SWARMED:
        swarm += f" These are {MOST_SWARMED:,} of the {len(main.rows):,}, drawn at random."
    items: list[Item] = [
        drawn(plots.region_ranking, result, f"The leading regions. {above}"),
        drawn(plots.beeswarm, result, swarm),
    ]
    if covers_cortex(pick(anatomy, parcellation=anatomy["parcellation"].iloc[0])):
        caption = (
            "Each region's importance, painted on the cortex nearest to its centre. The subcortex "
            "and the cerebellum are not shown."
        )
        items.append(drawn(plots.surface, result, caption, values="importance"))
    elif main.edge_table is None and anatomy["x"].notna().any():
        caption = "Regions, sized by their importance."
        items.append(drawn(plots.glass_brain, result, caption, name="brain", values="importance"))
    medians = {
        name: f"Median in {name.removeprefix('median_')}"
        for name in table
        if name.startswith("median_")
    }
    listed = top[["anatomy", "network", "importance", "share", "stability", "p_value", *medians]]
    caption = (
        "Importance is the median size of a region's attributions. Stability is the share of "
        "folds in which it is among the top tenth."
    )
    if listed["p_value"].notna().any():
        caption += " The p-value tests its connections together, corrected over regions."
    items.append(Table(listed, caption, titles=medians))
    if has_networks(anatomy):
        caption = "Importance by network. Per region, 1 is the average of all regions."
        titles = {"share": "Share of importance", "relative": "Importance per region"}
        items.append(Table(_by_network(table), caption, titles=titles))
    return items


def _region_table(result: Result) -> pd.DataFrame:
    """The main explanation's regions, with their readable names and networks."""
    anatomy = result.anatomy
    table = result.explanations[0].region_table
    networks = anatomy["network"].reindex(region_rows(anatomy, table, "name")).to_numpy()
    return table.assign(anatomy=readable(anatomy, table, "name"), network=networks)


def _by_network(regions: pd.DataFrame) -> pd.DataFrame:
    shares = regions.groupby("network")["share"].agg(regions="size", share="sum")
    shares["relative"] = shares["share"] / shares["regions"] * len(regions)
    return shares.sort_values("relative", ascending=False).reset_index()


def _edges(result: Result, main: Explanation) -> list[Item]:
    if main.edge_table is None:
        return []
    items: list[Item] = []
    for count, name in enumerate(main.edge_table["parcellation"].unique(), 1):
        caption = f"The importance of every connection of {name}."
        options = {"values": "importance", "where": {"parcellation": name}}
        items.append(
            drawn(plots.edge_matrix, result, caption, name=f"edge_matrix_{count}", **options)
        )
    top = main.edge_table.nlargest(_TOP_EDGES, "importance")
    ends = ["parcellation", "region_a", "region_b"]
    listed = pd.DataFrame(
        {f"anatomy_{end}": readable(result.anatomy, top, f"region_{end}") for end in "ab"}
    )
    listed[["importance", "stability"]] = top[["importance", "stability"]].to_numpy()
    caption = "The connections that the model relies on most, which need not pass a test."
    weights = result.tables.get("weights")
    if weights is not None and weights["output"].nunique() == 1:
        listed["weight"] = top[ends].merge(weights, "left", ends)["weight"]
        caption += " A weight says how the model uses one, which may be to cancel noise in others."
    return [*items, Table(listed, caption)]


def _evidence(result: Result) -> list[Item]:
    caption = (
        "Replacing each person's leading regions by the training mean should move the output "
        "sooner than replacing random ones."
    )
    table = result.explanation_checks
    checks = " ".join(words for name, words in _CHECKS.items() if name in table)
    table = table.assign(method=table["method"].map(METHOD_NAMES)).round(4)
    items: list[Item] = [
        drawn(plots.deletion, result, caption),
        Table(table, checks, titles={"explained": "Predictions explained"}),
    ]
    if "method_agreement" in result.tables:
        items.append(
            Table(result.method_agreement, "Agreement between the methods' rankings of regions.")
        )
    return items


def _others(result: Result, explanations: Sequence[Explanation]) -> list[Item]:
    return [
        drawn(
            plots.region_ranking,
            result,
            f"The leading regions by {METHOD_NAMES[one.method]} of {one.model}.",
            name=f"region_ranking_{count}",
            where={"model": one.model, "method": one.method},
        )
        for count, one in enumerate(explanations, 2)
    ]
