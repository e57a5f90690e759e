"""The page of an identification across visits or runs."""

import pandas as pd

from mindprint import plots
from mindprint.analyses.identify import FINN_METHOD, MAIN_METHOD
from mindprint.analyses.results import Result
from mindprint.analyses.settings import IdentifySettings
from mindprint.report.drawing import drawn
from mindprint.report.page import Page, Table, section
from mindprint.report.pages import scores as shown
from mindprint.report.pages.common import finish_page
from mindprint.report.pages.wording import cohort_words, first, number, pick, varying, with_interval

_FAIR_ICC = 0.4
_MOST_EDGES = 15
_METHODS_CAPTION = (
    f"Scans matched to the right person, with 95% intervals. Of the methods, {MAIN_METHOD} "
    f"compares the square roots of the correlation matrices, and {FINN_METHOD} is that of Finn et "
    "al. (2015)."
)


def page(result: Result[IdentifySettings]) -> Page:
    scores = result.scores
    across = scores["scheme"].iloc[0]
    overall = pick(scores, scheme=across)
    finn = first(overall, model=FINN_METHOD, metric="accuracy")["value"]
    discriminability = first(overall, metric="discriminability")["value"]
    icc = result.reliability["icc"].dropna()
    headline = (
        f"Across {across}, the share of scans matched to the right person is "
        f"{shown.main_score(overall, 'accuracy')}; Finn's method matches "
        f"{number(finn, 'accuracy')}. Discriminability is {discriminability:.3f}, and the median "
        f"edge has an ICC of {icc.median():.2f}."
    )
    sections = [
        *section(
            "Who is who",
            drawn(plots.scores, result, _METHODS_CAPTION, metric="accuracy"),
            shown.score_grid(
                overall,
                "Discriminability is how often a person's other scan is nearer than a stranger's.",
            ),
            _directions(scores.drop(index=overall.index)),
            _mistakes(result.predictions),
        ),
        *section(
            "Reliability of the edges",
            drawn(
                plots.reliability,
                result,
                f"Each edge's ICC(2,1); {(icc >= _FAIR_ICC).mean():.0%} reach {_FAIR_ICC}.",
            ),
            _most_reliable(result.reliability),
        ),
    ]
    methods = [
        f"Each scan was matched to the most similar scan at each of the other {across}. "
        "Similarity was the cosine between the edges of the correlation matrices' square roots, "
        "less their mean at that occasion; and, for comparison, the correlation between the "
        "matrices' own edges (Finn et al. 2015). Discriminability (Bridgeford et al. 2021) used "
        "the same similarities. The reliability of each Fisher z edge is its ICC(2,1) "
        "(Shrout and Fleiss 1979)."
    ]
    if result.answer("above_chance") != "untested":
        test = first(result.verdicts, question="above_chance")["test"]
        methods.append(f"The share of right matches was tested against chance by {test}.")
    answers = [shown.chance_answer(result, "Can people be told apart by their scans?")]
    opening = Page("Who is who", cohort_words(result), headline, answers, sections)
    return finish_page(opening, result, None, {"Analysis": methods})


def _directions(scores: pd.DataFrame) -> Table:
    accuracies = [with_interval(row) for _, row in scores.iterrows()]
    rows = scores[["model", "scheme"]].assign(accuracy=accuracies)
    caption = "Accuracy in each direction, with 95% intervals."
    return Table(rows, caption, "scores.tsv", titles={"scheme": "Direction"})


def _mistakes(predictions: pd.DataFrame) -> Table | None:
    matches = pick(predictions, model=MAIN_METHOD)
    rows = matches[matches["prediction"] != matches["truth"]]
    if rows.empty:
        return None
    titles = {"session": "Scan", "fold": "Matched among", "prediction": "Taken for"}
    caption = "The mistakes. A scan that matches someone else may be noisy, or misfiled."
    return Table(rows[["participant_id", *titles]], caption, "predictions.tsv", titles=titles)


def _most_reliable(edges: pd.DataFrame) -> Table:
    ends = ["anatomy_a", "anatomy_b", "network_a", "network_b", *varying(edges, "parcellation")]
    rows = edges.sort_values("icc", ascending=False).filter([*ends, "icc", "icc_consistency"])
    titles = {"icc": "Agreement, ICC(2,1)", "icc_consistency": "Consistency, ICC(3,1)"}
    return Table(rows, "The most reliable edges.", "reliability.tsv", _MOST_EDGES, titles=titles)
