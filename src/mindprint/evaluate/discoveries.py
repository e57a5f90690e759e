"""The verdicts on many targets or analyses, corrected for their number."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from mindprint.evaluate.verdicts import LEVEL
from mindprint.stats.fdr import q_values

# The prefix of each question's columns.
PREFIXES = {"above_chance": "", "beyond_covariates": "added_"}
_ESTIMATE = ("value", "ci_low", "ci_high")
FINDING = (
    "metric",
    *_ESTIMATE,
    "chance",
    "p_value",
    *(f"added_{name}" for name in (*_ESTIMATE, "p_value")),
)


def finding(tables: Mapping[str, pd.DataFrame]) -> dict[str, object]:
    """From one result's tables: its main score, and what the brain adds to the covariates."""
    found: dict[str, object] = dict.fromkeys(FINDING, np.nan)
    asked = {row["question"]: row for _, row in tables.get("verdicts", pd.DataFrame()).iterrows()}
    scores = tables.get("scores", pd.DataFrame())
    if "above_chance" not in asked or scores.empty:
        return found
    verdict = asked["above_chance"]
    for _, score in scores[scores["metric"] == verdict["metric"]].head(1).iterrows():
        found |= {name: score[name] for name in ("metric", *_ESTIMATE)}
        found["chance"] = round(score["value"] - verdict["effect"], 4) + 0
        found["p_value"] = verdict["p_value"]
    if "beyond_covariates" in asked:
        added = asked["beyond_covariates"].rename({"effect": "value"})
        found |= {f"added_{name}": added[name] for name in (*_ESTIMATE, "p_value")}
    return found


def with_discoveries(findings: pd.DataFrame) -> pd.DataFrame:
    """Each p-value followed by its q-value, and by the answer that this gives."""
    table = findings.copy()
    _judge(table, "", table["value"] > table["chance"])
    _judge(table, "added_", (table["added_value"] > 0) & (table["answer"] != "no"))
    return table


def _judge(table: pd.DataFrame, prefix: str, is_possible: pd.Series) -> None:
    q = q_values(table[f"{prefix}p_value"].to_numpy(float))
    answers = np.where(is_possible & (q <= LEVEL), "yes", "no")
    place = list(table).index(f"{prefix}p_value")
    table.insert(place + 1, f"{prefix}q_value", q)
    table.insert(place + 2, f"{prefix}answer", np.where(np.isnan(q), "untested", answers))
