"""Which networks and connections follow the target, by their own tests."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from mindprint import plots
from mindprint.analyses.results import Result
from mindprint.datasets.yeo import CEREBELLUM, SUBCORTEX
from mindprint.evaluate.metric_names import METRIC_NAMES
from mindprint.evaluate.verdicts import LEVEL
from mindprint.explain.networks import GLOBAL_MARGIN, HIGHER
from mindprint.report.drawing import drawn
from mindprint.report.page import Item, Table, Text
from mindprint.report.pages.wording import counted, joined, p_is

_MOST_NAMED_PAIRS = 3
_MOST_LISTED_EDGES = 20
_LEAST_LISTED = 6
_WIDESPREAD = 1 / 3
_NO_NETWORK = "no network stands out"
_UNKNOWN = (
    "The regions' places are not known, so there are no results by network. Name their atlas "
    "with --anatomy, or give x, y and z in a regions.tsv."
)


def passing(table: pd.DataFrame) -> pd.DataFrame:
    """The rows that pass, the largest pattern first."""
    rows = table[table["p_value"] <= LEVEL]
    return rows.sort_values("pattern", key=abs, ascending=False)


def findings(
    result: Result[Any],
    networks: pd.DataFrame | None,
    edges: pd.DataFrame | None,
    passed: pd.DataFrame | None,
) -> tuple[str, bool]:
    """What the tests that were run show, as clauses, and whether they found anything.

    `passed` are those of `edges` that pass, the clearest first.
    """
    clauses = []
    if networks is not None and networks["p_value"].notna().any():
        clauses.append(_network_clause(result, networks))
    is_found = clauses not in ([], [_NO_NETWORK])
    if edges is not None and passed is not None:
        clauses.append(_edge_clause(edges, passed))
        is_found |= not passed.empty
    return "; ".join(clauses), is_found


def _network_clause(result: Result[Any], networks: pd.DataFrame) -> str:
    """What the tested pairs of networks show, as a clause."""
    pairs = passing(networks)
    named = pairs.head(_MOST_NAMED_PAIRS)
    is_given = result.anatomy["grouping"].iloc[0] == "given"
    places = {
        way: joined(_pair_words(row, is_given) for row in own.itertuples())
        for way, own in named.groupby(_ways(named), sort=False)
    }
    parts = {way: f"{way} {own}" for way, own in places.items()}
    shifted = _ways(networks[networks["p_nonzero"] <= LEVEL]).value_counts()
    if len(shifted) and shifted.iloc[0] > max(_WIDESPREAD * len(networks), len(pairs) + 1):
        way = shifted.index[0]
        spread = f"{way} in {shifted.iloc[0]} of the {len(networks)} pairs of networks"
        most = f"most of all {places[way]}" if way in places else "none of which stands out"
        parts[way] = f"{spread}, {most}"
    if not parts:
        return _NO_NETWORK
    rest = len(pairs) - len(named)
    more = f" (networks.tsv has {rest} more)" if rest else ""
    return f"connectivity is {', and '.join(parts.values())}{more}"


def _edge_clause(edges: pd.DataFrame, passed: pd.DataFrame) -> str:
    if passed.empty:
        return f"none of the {len(edges):,} single connections passes its test"
    top = passed.iloc[0]
    ends = f"{_in_sentence(top, 'a')} and {_in_sentence(top, 'b')}"
    way = _ways(passed.head(1)).iloc[0]
    share = f"{len(passed):,} of the {len(edges):,} single connections"
    if len(passed) == 1:
        return f"{share} passes: that between {ends} is {way}"
    return f"{share} pass, led by that between {ends}, which is {way}"


def evidence_items(
    result: Result[Any],
    networks: pd.DataFrame | None,
    edges: list[Item],
    suffix: str = "",
    where: Mapping[str, str] | None = None,
) -> list[Item]:
    """The items about `edges`, set among those about `networks`: networks.tsv's rows in `where`."""
    if result.anatomy["network"].isna().all():
        return [Text(_UNKNOWN), *edges]
    if networks is None or not networks["p_value"].count():
        return edges
    pairs = passing(networks)
    found = f"{len(pairs)} of the {len(networks)} pairs of networks pass"
    if len(pairs) < 2:
        found = f"{'One' if len(pairs) else 'None'} of the {len(networks)} pairs of networks passes"
    stronger = _stronger(networks["outcome"])
    marks = "The pairs that pass are drawn large, with a star." if len(pairs) else "No pair passes."
    caption = f"Pairs of networks. Red is {stronger}, and blue weaker. {marks}"
    items: list[Item] = [
        Text(
            f"{found}. A pair passes if its connectivity follows the target{_given(result)}, and "
            f"does so by more than a shift of the whole brain would explain.{_shift(networks)}"
        ),
        drawn(plots.network_matrix, result, caption, name=f"network_matrix{suffix}", where=where),
    ]
    columns = ["network_a", "network_b", "edges", "pattern", "p_value", "p_nonzero"]
    listed = networks.sort_values(["p_value", "p_nonzero"])
    listed = listed[[*columns, *varying(networks, "outcome")]]
    caption = (
        "Pairs of networks. The pattern is the mean partial correlation of their connections with "
        "the target. Both p-values are corrected over pairs."
    )
    titles = {"p_value": "p, standing out", "p_nonzero": "p, against zero", "edges": "Connections"}
    table = Table(listed, caption, "networks.tsv", max(_LEAST_LISTED, len(pairs)), titles=titles)
    return [*items, *edges, table]


def passing_edge_figures(
    result: Result[Any], count: int, stronger: str, suffix: str = "", **options: Any
) -> list[Item]:
    """The chord plot and the glass brain of `count` edges that pass, and nothing if none does."""
    if not count:
        return []
    colours = f"Orange is {stronger}, and blue weaker."

    def caption(most: int) -> str:
        which = "The one connection that passes."
        if count > 1:
            which = f"The {count} connections that pass."
        if count > most:
            which = f"The {most} clearest of the {count:,} connections that pass."
        return f"{which} {colours}"

    items: list[Item] = []
    if result.anatomy["network"].notna().any():
        words = caption(plots.networks.MOST_CHORDS)
        items.append(drawn(plots.chord, result, words, name=f"chord{suffix}", **options))
    if result.anatomy["x"].notna().any():
        words = caption(plots.brain.MOST_DRAWN_EDGES)
        items.append(drawn(plots.glass_brain, result, words, name=f"brain{suffix}", **options))
    return items


def edge_items(result: Result[Any]) -> list[Item]:
    edges = result.tables.get("edges")
    if edges is None:
        return []
    passed = passing(edges)
    test = f"against shuffles of the target{_given(result)}, corrected over all {len(edges):,}"
    if passed.empty:
        return [
            Text(f"No single connection passes its test, so none is drawn. Each was tested {test}.")
        ]
    columns = ["anatomy_a", "anatomy_b", "network_a", "network_b", "pattern", "p_value"]
    listed = passed[[*columns, *varying(edges, "outcome", "parcellation")]]
    caption = (
        f"The connections that pass, each tested {test}. The pattern is a connection's partial "
        "correlation with the target, in the model's own features."
    )
    return [
        *passing_edge_figures(result, len(passed), _stronger(passed["outcome"])),
        Table(listed, caption, "edges.tsv", _MOST_LISTED_EDGES),
    ]


def network_score_items(result: Result[Any]) -> list[Item]:
    table = result.tables.get("network_scores")
    if table is None or result.answer("above_chance") == "no":
        return []
    caption = (
        f"{METRIC_NAMES[table['metric'].iloc[0]]} of a ridge model on the same folds"
        f"{_given(result)}, with 95% intervals that are not corrected over networks. Alone, a "
        "network has what lies within it; without it, all that touches it is gone. In brackets is "
        "its number of regions: larger networks tend to do better."
    )
    return [drawn(plots.network_scores, result, caption)]


def anatomy_sentences(result: Result[Any]) -> str:
    """For the methods: where the networks come from, and their test."""
    anatomy = result.anatomy
    if anatomy.empty:
        return ""
    sentences = []
    grouping = anatomy["grouping"].iloc[0]
    if grouping in ("yeo7", "yeo17"):
        sentences.append(
            f"Each region was assigned to one of the {grouping[3:]} networks of Yeo et al. (2011), "
            "the subcortex or the cerebellum."
        )
    if "networks" in result.tables and result.networks["p_value"].notna().any():
        sentences.append(
            "For each pair of networks, the partial correlations of its connections (Fisher z) "
            f"with the target were averaged{_given(result)}. A pair passed if that mean differed "
            f"from zero and exceeded {GLOBAL_MARGIN:g} times the lower quartile of all pairs in "
            "its direction, both by permutation of residuals (Freedman and Lane 1983) with the "
            "maximum statistic over pairs."
        )
    if "network_scores" in result.tables:
        sentences.append(
            "A ridge model was also scored on each network alone, and on all but that network."
        )
    return " ".join(sentences)


def finding_sentences(result: Result[Any]) -> Iterator[str]:
    """For the results: the pairs of networks and the connections that passed their tests."""
    networks = result.tables.get("networks")
    if networks is not None and networks["p_value"].count():
        pairs = passing(networks)
        is_given = result.anatomy["grouping"].iloc[0] == "given"
        yield f"Of {len(networks)} pairs of networks, {len(pairs) or 'none'} stood out."
        for way, own in pairs.groupby(_ways(pairs), sort=False):
            places = joined(_pair_words(row, is_given) for row in own.itertuples())
            yield f"Connectivity was {way} {places}."
        shifted = networks[(networks["p_nonzero"] <= LEVEL) & (networks["p_value"] > LEVEL)]
        for way, count in _ways(shifted).value_counts().items() if len(shifted) else ():
            yield (
                f"In {counted(count, 'pair')} connectivity was {way}, but by no more than a shift "
                "of the whole brain would explain."
            )
    edges = result.tables.get("edges")
    if edges is None:
        return
    passed = passing(edges)
    count = len(passed) or "none"
    yield f"Of {len(edges):,} single connections, {count} passed the corrected test."
    if len(passed):
        top = passed.iloc[0]
        yield (
            f"The clearest, between {_in_sentence(top, 'a')} and {_in_sentence(top, 'b')}, was "
            f"{_ways(passed).iloc[0]} (partial r = {top['pattern']:.2f}, {p_is(top['p_value'])})."
        )


def varying(table: pd.DataFrame, *columns: str) -> list[str]:
    return [name for name in columns if table[name].nunique() > 1]


def _given(result: Result[Any]) -> str:
    return f", given {joined(result.roles.confounds)}" if result.roles.confounds else ""


def _shift(networks: pd.DataFrame) -> str:
    others = networks[(networks["p_nonzero"] <= LEVEL) & (networks["p_value"] > LEVEL)]
    if others.empty:
        return ""
    ways = joined(f"{count} {way}" for way, count in _ways(others).value_counts().items())
    return f" Others differ from zero without standing out: {ways}."


def _ways(table: pd.DataFrame) -> pd.Series:
    """Such as "weaker in the autism group"."""
    directions = np.where(table["pattern"] > 0, "stronger ", "weaker ")
    return directions.astype(object) + table["outcome"].map(_with).astype(object)


def _with(outcome: str) -> str:
    return f"with {outcome}" if outcome.startswith(HIGHER) else f"in the {outcome} group"


def _stronger(outcomes: pd.Series) -> str:
    """Of several classes, each row has its own."""
    if outcomes.nunique() > 1:
        return "stronger in the group that the table names"
    return f"stronger {_with(outcomes.iloc[0])}"


def _pair_words(row: Any, is_given: bool) -> str:
    def named(network: str) -> str:
        if is_given:
            return f"the {network} network"
        lowered = network[0].lower() + network[1:]
        return f"the {lowered}" if network in (SUBCORTEX, CEREBELLUM) else f"the {lowered} network"

    place = f"between {named(row.network_a)} and {named(row.network_b)}"
    if row.network_a == row.network_b:
        place = f"within {named(row.network_a)}"
    return f"{place} ({p_is(row.p_value)})"


def _in_sentence(edge: pd.Series, end: str) -> str:
    return in_sentence(edge[f"anatomy_{end}"], edge[f"region_{end}"])


def in_sentence(anatomy: str, region: str) -> str:
    """An anatomical name takes an article; a name from the user's table stays as it is."""
    if anatomy.startswith(region):
        return f"region {anatomy}" if region.isdigit() else anatomy
    return f"the {anatomy[0].lower()}{anatomy[1:]}"
