"""The figures and tables of the networks and connections that were tested."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from mindprint import plots
from mindprint.analyses.results import Result
from mindprint.evaluate.metric_names import METRIC_NAMES
from mindprint.report.drawing import drawn
from mindprint.report.page import Item, Table, Text
from mindprint.report.pages.findings import given_words, passing, shift_sentence, stronger_words
from mindprint.report.pages.wording import varying

_MOST_LISTED_EDGES = 20
_LEAST_LISTED = 6
_UNKNOWN = (
    "The regions' places are not known, so there are no results by network. Name their atlas "
    "with --anatomy, or give x, y and z in a regions.tsv."
)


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
    stronger = stronger_words(networks["outcome"])
    marks = "The pairs that pass are drawn large, with a star." if len(pairs) else "No pair passes."
    caption = f"Pairs of networks. Red is {stronger}, and blue weaker. {marks}"
    items: list[Item] = [
        Text(
            f"{found}. A pair passes if its connectivity follows the target{given_words(result)}, "
            "and does so by more than a shift of the whole brain would explain."
            f"{shift_sentence(networks)}"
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
    test = f"against shuffles of the target{given_words(result)}, corrected over all {len(edges):,}"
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
        *passing_edge_figures(result, len(passed), stronger_words(passed["outcome"])),
        Table(listed, caption, "edges.tsv", _MOST_LISTED_EDGES),
    ]


def network_score_items(result: Result[Any]) -> list[Item]:
    table = result.tables.get("network_scores")
    if table is None or result.answer("above_chance") == "no":
        return []
    caption = (
        f"{METRIC_NAMES[table['metric'].iloc[0]]} of a ridge model on the same folds"
        f"{given_words(result)}, with 95% intervals that are not corrected over networks. Alone, a "
        "network has what lies within it; without it, all that touches it is gone. In brackets is "
        "its number of regions: larger networks tend to do better."
    )
    return [drawn(plots.network_scores, result, caption)]
