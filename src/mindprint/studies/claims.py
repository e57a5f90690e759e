"""Published claims beside what was measured, each with a verdict that follows from a stated
rule."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import hypergeom

from mindprint.catalogue.recipes import Recipe
from mindprint.errors import InputError, choose
from mindprint.evaluate.metrics import LOWER_IS_BETTER
from mindprint.evaluate.verdicts import LEVEL
from mindprint.report.pages.wording import pick
from mindprint.studies.finished import Finished
from mindprint.studies.study_file import Claim, is_network

RULE = (
    "A score is “no better than baseline” if its 95% interval reaches down to the baseline (the "
    "better of chance and the covariates alone) or to the control. Otherwise it is “reproduced” "
    "if the interval reaches up to the published figure, and “lower than published” if not. A "
    "claim without a score is “supported” if its test passes at 5% in the published direction; "
    "a descriptive figure, if it is within a tenth of the published one; a list of regions, if "
    "the model beats chance and its leading regions overlap the list more than a random choice "
    "would."
)
_COLUMNS = [
    "claim",
    "published",
    "measured",
    "baseline",
    "control",
    "verdict",
    "ci_low",
    "ci_high",
    "p_value",
    "metric",
    "analysis",
    "simple_model",
    "simple",
    "planted",
    "planted_simple",
]
_TOLERANCE = 0.1


def judge(
    claims: Sequence[Claim], finished: Mapping[str, Finished]
) -> tuple[pd.DataFrame, list[str]]:
    """claims.tsv, and a message for each claim that points at nothing in its analysis."""
    rows = []
    mistakes = []
    for claim in claims:
        found: dict[str, Any] = {"verdict": "not run"}
        if claim.analysis in finished:
            try:
                found = _measured(claim, finished[claim.analysis])
                found |= _chances(claim, finished, found.get("metric", ""))
            except (InputError, KeyError, IndexError) as error:
                mistakes.append(
                    f"The claim '{claim.claim}' points at nothing in {claim.analysis}: {error}"
                )
        rows.append(
            {"claim": claim.claim, "published": claim.published, "analysis": claim.analysis} | found
        )
    return pd.DataFrame(rows, columns=_COLUMNS).astype({"published": float}), mistakes


def _measured(claim: Claim, done: Finished) -> dict[str, Any]:
    if len(done.table("targets")) and not claim.table:
        raise InputError('it has many targets; name one with table = "targets" and a row.')
    if claim.question:
        return _question(claim, done)
    if claim.regions:
        return _regions(claim, done)
    return _cell(claim, done) if claim.table else _score(claim, done)


def _chances(claim: Claim, finished: Mapping[str, Finished], metric: str) -> dict[str, Any]:
    """For a network: the best simple model on its input, and both on a planted effect."""
    done = finished[claim.analysis]
    network = done.analysis.network_of(claim)
    if network is None:
        return {}
    found: dict[str, Any] = {}
    if simple := _best_simple(done, network, metric):
        found["simple_model"], found["simple"] = simple
    if rerun := finished.get(done.analysis.planted_name):
        found["planted"] = _primary_scores(rerun, metric)[network.name]
        _, found["planted_simple"] = _best_simple(rerun, network, metric) or ("", np.nan)
    return found


def _primary_scores(done: Finished, metric: str) -> pd.Series:
    """By model."""
    scores = done.table("scores")
    return pick(scores, scheme=scores["scheme"].iloc[0], metric=metric).set_index("model")["value"]


def _best_simple(done: Finished, network: Recipe, metric: str) -> tuple[str, float] | None:
    rivals = [
        recipe.name
        for recipe in done.analysis.recipes()
        if not is_network(recipe) and recipe.features.keys() == network.features.keys()
    ]
    if not rivals:
        return None
    values = _primary_scores(done, metric)[rivals]
    best = values.idxmin() if metric in LOWER_IS_BETTER else values.idxmax()
    return str(best), float(values[best])


def _supported(claim: Claim, holds: bool) -> str:
    return "supported" if holds == (claim.expect == "yes") else "not supported"


def _score(claim: Claim, done: Finished) -> dict[str, Any]:
    scores = done.table("scores")
    metrics = list(scores["metric"].unique())
    metric = choose("metric", claim.metric or metrics[0], metrics)
    scores = pick(scores, scheme=scores["scheme"].iloc[0], metric=metric)
    model = choose("model", claim.model or scores["model"].iloc[0], scores["model"])
    row = pick(scores, model=model).iloc[0]
    sign = -1 if metric in LOWER_IS_BETTER else 1
    worst, best = sorted(sign * row[["ci_low", "ci_high"]])
    baseline, control = (
        (sign * rows["value"]).max()
        for rows in (pick(scores, role="baseline"), pick(scores, model=f"{model} (shifted)"))
    )
    is_real = bool(worst > np.fmax(baseline, control))
    if claim.published is None:
        verdict = _supported(claim, is_real)
    elif not is_real:
        verdict = "no better than baseline"
    else:
        verdict = "reproduced" if best >= sign * claim.published else "lower than published"
    found = {"measured": row["value"], "baseline": sign * baseline, "control": sign * control}
    return found | {"verdict": verdict, **row[["ci_low", "ci_high", "metric"]]}


def _question(claim: Claim, done: Finished) -> dict[str, Any]:
    verdicts = done.table("verdicts")
    row = pick(
        verdicts, question=choose("question", claim.question or "", verdicts["question"])
    ).iloc[0]
    verdict = (
        "not run" if row["answer"] == "untested" else _supported(claim, row["answer"] == "yes")
    )
    return {
        "measured": row["effect"],
        "verdict": verdict,
        "metric": f"gain in {row['metric']}",
        **row[["ci_low", "ci_high", "p_value"]],
    }


def _cell(claim: Claim, done: Finished) -> dict[str, Any]:
    table = done.table(claim.table or "")
    row = (pick(table, **claim.row) if claim.row else table).iloc[0]
    value = row[claim.column]
    p_value = row.get("q_value", row.get("p_value", np.nan))
    if np.isnan(p_value) and claim.published is not None:
        holds = abs(value - claim.published) <= _TOLERANCE * abs(claim.published)
    else:
        holds = p_value <= LEVEL and value * (claim.published or claim.sign) > 0
    return {
        "measured": value,
        "p_value": p_value,
        "metric": claim.column,
        "verdict": _supported(claim, bool(holds)),
    }


def _regions(claim: Claim, done: Finished) -> dict[str, Any]:
    table = done.table("region_importance")
    table = pick(table, model=claim.model or table["model"].iloc[0], method=table["method"].iloc[0])
    named = {choose("region", name, table["name"]) for name in claim.regions}
    k = len(claim.regions)
    overlap = len(named & set(table.nlargest(k, "importance")["name"]))
    p_value = hypergeom.sf(overlap - 1, len(table), k, k)
    is_real = pick(done.table("verdicts"), question="above_chance")["answer"].iloc[0] == "yes"
    found = {
        "published": 1.0,
        "measured": overlap / k,
        "baseline": k / len(table),
        "p_value": p_value,
        "metric": "overlap",
    }
    return found | {"verdict": _supported(claim, is_real and p_value <= LEVEL)}
