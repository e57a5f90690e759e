"""The combined page of a study."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from mindprint import plots
from mindprint.report.drawing import drawn
from mindprint.report.page import Item, Page, Table, Text, section
from mindprint.report.pages.discoveries import discovery_table, forests
from mindprint.report.pages.scores import score_grid
from mindprint.report.pages.wording import joined, number, pick, with_interval
from mindprint.studies.claims import RULE
from mindprint.studies.finished import Finished
from mindprint.studies.study_file import MAX_ANALYSES, Study

_GRID_METRICS = ("accuracy", "auc", "f1", "precision", "recall", "r", "r2")


def study_page(
    study: Study,
    done: Mapping[str, Finished],
    failed: Collection[str],
    claims: pd.DataFrame,
    analyses: pd.DataFrame,
    failures: Sequence[str],
) -> Page:
    """`done` and `failed` are analyses, by name; `failures` say all that went wrong."""
    planned = [a for a in study.analyses if not a.is_planted]
    leaks = [one for one in done.values() if one.analysis.settings.get("leak")]
    honest = [one for one in done.values() if one not in leaks]
    skipped = [a for a in planned if a.name not in done and a.name not in failed]
    left_out = pd.DataFrame(
        [(a.title, "--full" if a.heading.full else "no --only") for a in skipped],
        columns=["analysis", "runs with"],
    )
    overview = pd.DataFrame(
        [(one.analysis.title, one.record["summary"], one.report) for one in honest],
        columns=["analysis", "finding", "link"],
    )
    counts = claims["verdict"].value_counts()
    headline = (
        f"Of {len(claims)} claims: "
        f"{joined(f'{count} {verdict}' for verdict, count in counts.items())}."
        if len(claims)
        else f"{len(done)} {'analysis is' if len(done) == 1 else 'analyses are'} finished."
    )
    if skipped:
        headline += f" {len(skipped)} of the {len(planned)} analyses were left out of this run."
    sections = [
        *section(
            "Claims" if len(claims) else "Notes",
            [Text(failure, True) for failure in failures],
            map(Text, study.notes),
            [*_published(claims), _claims(claims), Text(RULE)] if len(claims) else None,
        ),
        *section("Did the networks have their chance?", _chances(claims)),
        *section(
            "Findings",
            Table(
                overview,
                "Each name opens that analysis's own report.",
                most=MAX_ANALYSES,
                link="link",
            )
            if honest
            else None,
        ),
        *section("Side by side", _side_by_side(analyses) if len(analyses) > 1 else None),
        *section("Scores and figures", [item for one in honest for item in _details(one)]),
        *section("What a leak would do", _leaks(leaks, done) if leaks else None),
        *section(
            "Left out",
            Table(
                left_out,
                "Analyses in the study file that this run did not include.",
                most=MAX_ANALYSES,
            )
            if skipped
            else None,
        ),
    ]
    return Page(study.title, f"{len(done)} analyses", headline, (), sections)


def _side_by_side(analyses: pd.DataFrame) -> list[Item]:
    caption = (
        "Each analysis's main model, with q-values over all these rows. A finding is robust if "
        "its variants agree. analyses.tsv has every number."
    )
    return [*forests(analyses), discovery_table(analyses, list(analyses["report"]), caption)]


def _published(claims: pd.DataFrame) -> list[Item]:
    if plots.studies.comparable(claims).empty:
        return []
    caption = (
        "Each published score against the one measured in held-out people, with its 95% interval "
        "and the best baseline."
    )
    return [drawn(plots.claims, claims, caption)]


def _claims(claims: pd.DataFrame) -> Table:
    rows = [
        {
            "claim": row["claim"],
            "published": number(row["published"], row["metric"]),
            "measured": _measured(row),
            "baseline": number(row["baseline"], row["metric"]),
            "control": number(row["control"], row["metric"]),
            "p": row["p_value"],
            "verdict": row["verdict"],
            "link": None
            if row["verdict"] == "not run"
            else f"analyses/{row['analysis']}/report.html",
        }
        for _, row in claims.iterrows()
    ]
    table = pd.DataFrame(rows).fillna({"link": ""})
    return Table(
        table,
        "Scores are held out, with 95% intervals. A test that is one of many in its analysis "
        "has its q-value.",
        "claims.tsv",
        MAX_ANALYSES,
        "link",
        titles={"p": "p or q"},
    )


def _measured(row: pd.Series) -> str:
    """Anything but an accuracy says what it is."""
    figure = with_interval(row.rename({"measured": "value"}))
    if pd.isna(row["measured"]) or row["metric"] == "accuracy":
        return figure
    return f"{row['metric'].replace('_', ' ')}: {figure}"


def _chances(claims: pd.DataFrame) -> Table | None:
    rows = [
        {
            "claim": row["claim"],
            "network": number(row["measured"], row["metric"]),
            "best simple model": number(row["simple"], row["metric"]),
            "which": row["simple_model"],
            "Network, planted": number(row["planted"], row["metric"]),
            "Ridge, planted": number(row["planted_simple"], row["metric"]),
        }
        for _, row in claims.dropna(how="all", subset=["simple", "planted"]).iterrows()
    ]
    caption = (
        "Each network beside the best simple model on the same input and folds; being picked "
        "afterwards flatters that model a little. The planted scores are of the same scans with a "
        "signal added to three regions for each class. They show what the network can find in "
        "data of this size, and are no result about the brain."
    )
    return Table(pd.DataFrame(rows), caption, "claims.tsv", MAX_ANALYSES) if rows else None


def _details(one: Finished) -> list[Item]:
    scores = one.table("scores")
    items = list[Item](one.figures())
    if len(scores) and "target" not in scores:
        is_primary = scores["scheme"] == scores["scheme"].iloc[0]
        items.insert(0, score_grid(scores[is_primary & scores["metric"].isin(_GRID_METRICS)], ""))
    return [Text(one.analysis.title, is_heading=True), *items] if items else []


def _leaks(leaks: Sequence[Finished], done: Mapping[str, Finished]) -> list[Item]:
    rows = []
    marks = []
    for one in leaks:
        scores = one.table("scores")
        scores = pick(scores, metric="accuracy" if "accuracy" in set(scores["metric"]) else "r")
        leaked = scores.iloc[0]
        twin = done.get(one.analysis.heading.instead_of or "")
        honest = "–"
        marks.append(
            {"label": one.analysis.title, "is_leak": True, **leaked[["value", "ci_low", "ci_high"]]}
        )
        if twin is not None:
            theirs = pick(twin.table("scores"), metric=leaked["metric"])
            same = pick(theirs, model=leaked["model"])
            fair = (same if len(same) else theirs).iloc[0]
            honest = with_interval(fair)
            marks.append(
                {
                    "label": "without the leak",
                    "is_leak": False,
                    **fair[["value", "ci_low", "ci_high"]],
                }
            )
        control = next(iter(pick(scores, model=f"{leaked['model']} (shifted)")["value"]), np.nan)
        rows.append(
            (
                one.analysis.title,
                with_interval(leaked),
                honest,
                number(control, leaked["metric"]),
                one.report,
            )
        )
    table = pd.DataFrame(
        rows, columns=["leak", "score with it", "without it", "its shifted control", "link"]
    )
    return [
        Text(
            "These analyses break the rules of evidence on purpose. None of their scores is a "
            "result, and none says what any paper did.",
            True,
        ),
        Table(table, "", link="link"),
        drawn(
            plots.leaks,
            pd.DataFrame(marks),
            "Each leak in orange, over the same analysis without it in blue.",
        ),
    ]
