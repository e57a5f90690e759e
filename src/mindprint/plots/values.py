"""The value of each region and each edge, for the figures and files that show them on a brain."""

from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from mindprint.analyses.results import Result
from mindprint.datasets.anatomy import region_rows
from mindprint.errors import InputError, choose
from mindprint.evaluate.verdicts import LEVEL
from mindprint.plots.source import ResultOrFolder, Where, has_table, part_of, table_of

Values = Literal["pattern", "importance", "attribution"]
EXPLANATION = ("model", "method")
COMPARISON = ("subset", "feature", "group_a", "group_b")
SAMPLE_KEYS = ("participant_id", "session", "event", "run")
_SCALES = {
    "pattern": "Partial correlation",
    "importance": "Importance",
    "attribution": "Attribution",
}
_TOP_EDGES = 20


def default_values(result: ResultOrFolder) -> Values:
    """The tested pattern where there is one, and else what the model relies on."""
    if has_table(result, "edges") or has_table(result, "edge_tests"):
        return "pattern"
    return "importance" if has_table(result, "attributions") else "attribution"


def scale_words(result: ResultOrFolder, values: Values) -> str:
    return "t" if values == "pattern" and has_table(result, "edge_tests") else _SCALES[values]


def edge_values(result: ResultOrFolder, values: Values, where: Where = None) -> pd.DataFrame:
    """Every edge's `value`, the largest first, with its ends' rows of anatomy.tsv as `first` and
    `second`."""
    return _ranked_with_ends(result, _edges(result, values, where))


def shown_edges(result: ResultOrFolder, values: Values, where: Where = None) -> pd.DataFrame:
    """Those of `edge_values` that pass their test or, of untested values, the largest."""
    edges = _edges(result, values, where)
    return _ranked_with_ends(result, edges[edges["is_shown"]])


def _edges(result: ResultOrFolder, values: Values, where: Where) -> pd.DataFrame:
    choose("kind of value", values, _SCALES)
    if values == "pattern" and has_table(result, "edge_tests"):
        table = part_of(table_of(result, "edge_tests"), COMPARISON, where)
        return table.assign(value=table["t"], is_shown=table["significant"])
    if values == "pattern":
        table = part_of(table_of(result, "edges"), [], where)
        return table.assign(value=table["pattern"], is_shown=table["p_value"] <= LEVEL)
    table = _attributed_edges(result, values, where)
    ranks = table["value"].abs().rank(method="first", ascending=False)
    return table.assign(is_shown=(ranks <= _TOP_EDGES) & (table["value"] != 0))


def _ranked_with_ends(result: ResultOrFolder, edges: pd.DataFrame) -> pd.DataFrame:
    anatomy = table_of(result, "anatomy")
    table = edges[["parcellation", "region_a", "region_b", "value"]].assign(
        first=region_rows(anatomy, edges, "region_a"),
        second=region_rows(anatomy, edges, "region_b"),
    )
    table = table[(table["first"] >= 0) & (table["second"] >= 0)]
    return table.sort_values("value", key=np.abs, ascending=False, ignore_index=True)


def region_values(result: ResultOrFolder, values: Values, where: Where = None) -> pd.DataFrame:
    """anatomy.tsv with a `value`. A region's pattern is the mean of its edges'."""
    choose("kind of value", values, _SCALES)
    anatomy = table_of(result, "anatomy")
    if values == "pattern":
        edges = edge_values(result, values, where)
        ends = np.concatenate([edges["first"], edges["second"]])
        found = pd.Series(np.tile(edges["value"], 2)).groupby(ends).mean()
    elif values == "importance":
        table = part_of(table_of(result, "region_importance"), EXPLANATION, where)
        found = table["importance"].set_axis(region_rows(anatomy, table, "name"))
    else:
        row = part_of(table_of(result, "fingerprints"), EXPLANATION, where).iloc[0]
        # fingerprints.tsv puts the parcellation before a name that two of them share.
        titles = anatomy["region"].mask(
            anatomy["region"].duplicated(keep=False),
            anatomy["parcellation"] + ":" + anatomy["region"],
        )
        found = row.reindex(titles).astype(float).set_axis(anatomy.index)
    return anatomy.assign(value=found[found.index >= 0])


def _attributed_edges(result: ResultOrFolder, values: Values, where: Where) -> pd.DataFrame:
    if values == "importance":
        table = part_of(table_of(result, "attributions"), EXPLANATION, where)
        return table.dropna(subset="region_b").rename(columns={"importance": "value"})
    prints = table_of(result, "fingerprints").reset_index(drop=True)
    row = part_of(prints, EXPLANATION, where).index[0]
    columns = ["parcellation", "region_a", "region_b"]
    if isinstance(result, Result):
        main = result.explanations[0]
        if main.edges is not None and main.edge_table is not None and row < len(main.edges):
            return main.edge_table[columns].assign(value=main.edges[row])
    elif (path := Path(result) / "edge_fingerprints.npz").is_file():
        with np.load(path) as arrays:
            if row < len(arrays["participant_id"]):
                table = pd.DataFrame({name: arrays[name] for name in columns})
                return table.assign(value=arrays["values"][row])
    return pd.DataFrame(columns=columns).assign(value=np.empty(0))


def require_places(anatomy: pd.DataFrame, what: str) -> None:
    if anatomy["x"].isna().all():
        raise InputError(
            f"{what} needs the regions' coordinates. Run the analysis again with --anatomy, or "
            "with x, y and z in a regions.tsv."
        )
