"""What else in the table or the scans could account for a result."""

from mindprint.analyses.results import Result
from mindprint.report.page import Section, Table, section
from mindprint.report.pages.wording import joined

_MOST_NAMED = 3
_MOST_ROWS = 12
_TITLES = {
    "column": "Column",
    "n": "People",
    "target_r": "Follows the target",
    "score_r": "Follows the brain score",
    "r": "Result",
    "r_given": "Result given it",
    "p_given": "p given it",
    "explains": "Explains the result",
}


def audit_cautions(result: Result) -> list[str]:
    """For the first screen."""
    if "confounds" not in result.tables or result.answer("above_chance") != "yes":
        return []
    rows = result.confounds
    rows = rows[rows["explains"] & rows["nuisance"]].head(_MOST_NAMED)
    if rows.empty:
        return []
    worst = rows.iloc[0]
    return [
        f"This result could be explained by {joined(rows['column'])}: allowing for "
        f"{worst['column']}, the correlation of brain score and truth falls from {worst['r']:.2f} "
        f"to {worst['r_given']:.2f}."
    ]


def audit_section(result: Result) -> list[Section]:
    if not len(result.tables.get("confounds", ())):
        return []
    caption = (
        "Each column, and each property of the scans, against the target and the brain score, as "
        "multiple correlations within site, which have no sign. The result is the correlation of "
        "brain score and truth. A symptom rightly follows a diagnosis, so a column that explains a "
        "result need not be a confound."
    )
    rows = result.confounds[list(_TITLES)].rename(columns=_TITLES)
    return section("What else could explain it", Table(rows, caption, "confounds.tsv", _MOST_ROWS))
