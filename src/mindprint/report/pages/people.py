"""A searchable row for each of the main model's predictions."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from mindprint.analyses.results import Result
from mindprint.explain.fingerprints import Explanation
from mindprint.plots.source import part_of, readable
from mindprint.plots.values import SAMPLE_KEYS
from mindprint.report.page import Section, Table, section

_MOST_ROWS = 20_000
_NAMED_REGIONS = 3
_LEADING = "leading regions"
_CAPTIONS = {
    "score": "Score is the probability of the positive class or, of more, the predicted one.",
    _LEADING: "The leading regions are those with the largest attributions.",
}


def people_section(result: Result, explanations: Sequence[Explanation]) -> list[Section]:
    rows = part_of(result.predictions, ["model", "scheme"])
    keys = [name for name in SAMPLE_KEYS if name in rows]
    rows = rows.filter([*keys, "truth", "prediction", "score"])
    if rows["score"].equals(rows["prediction"]):
        rows = rows.drop(columns="score")
    if explanations and result.answer("above_chance") != "no":
        explained = _leading_regions(result, explanations[0], keys)
        rows = rows.merge(explained.drop_duplicates(keys), how="left", on=keys)
    rows = rows.sort_values(keys, kind="stable")
    caption = " ".join(words for name, words in _CAPTIONS.items() if name in rows)
    return section("People", Table(rows, caption, "predictions.tsv", _MOST_ROWS, searchable=True))


def _leading_regions(result: Result, main: Explanation, keys: list[str]) -> pd.DataFrame:
    names = readable(result.anatomy, main.region_table, "name")
    top = np.argsort(-np.abs(main.regions), axis=1)[:, :_NAMED_REGIONS]
    leading = [
        "; ".join(f"{names[region]} {values[region]:+.2g}" for region in own)
        for own, values in zip(top, main.regions, strict=True)
    ]
    return result.fingerprints[keys].iloc[: len(leading)].assign(**{_LEADING: leading})
