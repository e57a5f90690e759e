"""In words: which networks and connections follow the target, by their own tests."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from mindprint.analyses.results import Result
from mindprint.datasets.yeo import CEREBELLUM, SUBCORTEX
from mindprint.evaluate.verdicts import LEVEL
from mindprint.explain.networks import GLOBAL_MARGIN, HIGHER
from mindprint.report.pages.wording import counted, joined, lowered, p_is

_MOST_NAMED_PAIRS = 3
_WIDESPREAD = 1 / 3
_NO_NETWORK = "no network stands out"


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
    places = _places(result, named)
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
            f"with the target were averaged{given_words(result)}. A pair passed if that mean "
            f"differed from zero and exceeded {GLOBAL_MARGIN:g} times the lower quartile of all "
            "pairs in its direction, both by permutation of residuals (Freedman and Lane 1983) "
            "with the maximum statistic over pairs."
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
        yield f"Of {len(networks)} pairs of networks, {len(pairs) or 'none'} stood out."
        for way, places in _places(result, pairs).items():
            yield f"Connectivity was {way} {places}."
        for way, count in _only_shifted(networks).items():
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


def given_words(result: Result[Any]) -> str:
    return f", given {joined(result.roles.confounds)}" if result.roles.confounds else ""


def shift_sentence(networks: pd.DataFrame) -> str:
    ways = joined(f"{count} {way}" for way, count in _only_shifted(networks).items())
    return f" Others differ from zero without standing out: {ways}." if ways else ""


def _only_shifted(networks: pd.DataFrame) -> pd.Series:
    """For each way, how many pairs differ from zero without standing out."""
    rows = networks[(networks["p_nonzero"] <= LEVEL) & (networks["p_value"] > LEVEL)]
    return _ways(rows).value_counts()


def _ways(table: pd.DataFrame) -> pd.Series:
    """Such as "weaker in the autism group"."""
    directions = np.where(table["pattern"] > 0, "stronger ", "weaker ")
    return directions.astype(object) + table["outcome"].map(_with).astype(object)


def _with(outcome: str) -> str:
    return f"with {outcome}" if outcome.startswith(HIGHER) else f"in the {outcome} group"


def stronger_words(outcomes: pd.Series) -> str:
    """Of several classes, each row has its own."""
    if outcomes.nunique() > 1:
        return "stronger in the group that the table names"
    return f"stronger {_with(outcomes.iloc[0])}"


def _places(result: Result[Any], pairs: pd.DataFrame) -> dict[str, str]:
    """For each way, the pairs that go it."""
    is_given = result.anatomy["grouping"].iloc[0] == "given"
    return {
        str(way): joined(_pair_words(row, is_given) for row in own.itertuples())
        for way, own in pairs.groupby(_ways(pairs), sort=False)
    }


def _pair_words(row: Any, is_given: bool) -> str:
    def named(network: str) -> str:
        if is_given:
            return f"the {network} network"
        if network in (SUBCORTEX, CEREBELLUM):
            return f"the {lowered(network)}"
        return f"the {lowered(network)} network"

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
    return f"the {lowered(anatomy)}"
