"""The analyses. The command line, study files, the public API and reports all start here.

Entries name their parts rather than import them, so that `mindprint --help` stays quick.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from mindprint.analyses.results import Result
    from mindprint.runtime.settings import Settings


@dataclass(frozen=True)
class Analysis:
    name: str
    purpose: str
    example: str
    """Its arguments on the command line, but for --out."""
    settings_path: str
    function_path: str
    page_path: str
    questions: tuple[str, ...]
    events: Literal["none", "optional", "required"] = "none"
    takes_model: bool = False
    takes_tables: bool = False

    @property
    def settings(self) -> "type[Settings]":
        return resolve_name(f"mindprint.{self.settings_path}")

    @property
    def function(self) -> "Callable[..., Result[Any]]":
        return resolve_name(f"mindprint.{self.function_path}")

    @property
    def page(self) -> "Callable[[Result[Any]], Any]":
        return resolve_name(f"mindprint.{self.page_path}")


_ANALYSES = (
    Analysis(
        "predict",
        "Predict a column of the participants table from connectivity.",
        "series/ --participants people.tsv --target diagnosis",
        "analyses.settings:PredictSettings",
        "analyses.predict:predict",
        "report.pages.predict:page",
        ("above_chance", "beyond_covariates"),
        takes_tables=True,
    ),
    Analysis(
        "decode",
        "Decode states from windows of a film or task.",
        "series/ --events events.tsv --tr 2",
        "analyses.settings:DecodeSettings",
        "analyses.decode:decode",
        "report.pages.decode:page",
        ("above_chance", "beyond_control", "new_events"),
        events="required",
    ),
    Analysis(
        "apply",
        "Use a saved model on new people.",
        "trained/ series/ --participants people.tsv",
        "analyses.settings:ApplySettings",
        "analyses.apply:apply",
        "report.pages.apply:page",
        ("above_chance", "beats_guessing", "beyond_covariates", "groups_differ", "unseen_differ"),
        events="optional",
        takes_model=True,
        takes_tables=True,
    ),
    Analysis(
        "contrast",
        "Separate a group's own variation from what it shares with controls.",
        "series/ --participants people.tsv --target group --positive patient",
        "analyses.settings:ContrastSettings",
        "analyses.contrast:contrast",
        "report.pages.contrast:page",
        ("above_chance",),
    ),
    Analysis(
        "subtype",
        "Look for subtypes, and test whether there are any.",
        "series/ --participants people.tsv --controls \"group == 'control'\"",
        "analyses.settings:SubtypeSettings",
        "analyses.subtype:subtype",
        "report.pages.subtype:page",
        ("subtypes_exist",),
    ),
    Analysis(
        "compare",
        "Test where connectivity differs between groups.",
        "series/ --participants people.tsv --by diagnosis",
        "analyses.settings:CompareSettings",
        "analyses.compare:compare",
        "report.pages.compare:page",
        ("groups_differ",),
        events="optional",
    ),
    Analysis(
        "identify",
        "Tell who is who across visits or runs, and how reliable each edge is.",
        "series/",
        "analyses.settings:IdentifySettings",
        "analyses.identify:identify",
        "report.pages.identify:page",
        ("above_chance",),
    ),
)
ANALYSES = {analysis.name: analysis for analysis in _ANALYSES}
QUESTIONS = tuple(dict.fromkeys(question for one in _ANALYSES for question in one.questions))
