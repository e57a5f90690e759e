"""A result's text, put together for methods.md and for the page."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from mindprint.analyses.results import Application, Prediction, Result
from mindprint.report.manuscript.checklist import CAPTION, checklist
from mindprint.report.manuscript.data import data_sentences, participant_sentences
from mindprint.report.manuscript.references import cited_in
from mindprint.report.manuscript.results import result_sentences
from mindprint.report.page import Page, Section, Table, Text, section
from mindprint.report.pages.wording import is_leak
from mindprint.version import __version__

# Sentences, by the heading of their paragraph. Empty ones are dropped.
Paragraphs = Mapping[str, Iterable[str]]


@dataclass(frozen=True, eq=False)
class Manuscript:
    methods: dict[str, str]
    results: str
    checklist: pd.DataFrame | None

    @classmethod
    def of(cls, result: Result[Any], page: Page, own: Paragraphs) -> Self:
        """`own` are the analysis's own methods, and `page` has its first screen."""
        software = (
            f"The analysis was run in mindprint {__version__}, with the random seed "
            f"{result.settings.seed}."
        )
        paragraphs = {
            "Participants": participant_sentences(result),
            "Data": data_sentences(result),
            **own,
            "Software": [software],
        }
        methods = {title: _paragraph(sentences) for title, sentences in paragraphs.items()}
        return cls(
            {title: words for title, words in methods.items() if words},
            _paragraph(result_sentences(result, page)),
            _checklist(result),
        )

    def references(self) -> list[str]:
        caption = "" if self.checklist is None else CAPTION
        return cited_in(" ".join([*self.methods.values(), self.results, caption]))

    def markdown(self) -> str:
        blocks = ["## Methods"]
        for title, words in self.methods.items():
            blocks += [f"### {title}", _escaped(words)]
        blocks += ["## Results", _escaped(self.results)]
        if references := self.references():
            blocks += ["## References", "\n".join(f"- {line}" for line in references)]
        if self.checklist is not None:
            rows = [self.checklist.columns, ["---"] * 3, *self.checklist.to_numpy()]
            table = "\n".join(f"| {' | '.join(map(_escaped, row))} |" for row in rows)
            blocks += ["## Reporting checklist", CAPTION, table]
        return "\n\n".join(blocks) + "\n"

    def sections(self) -> list[Section]:
        items = []
        references = "\n".join(self.references())
        for title, words in {**self.methods, "Results": self.results}.items():
            items += [Text(title, is_heading=True), Text(words)]
        if references:
            items += [Text("References", is_heading=True), Text(references)]
        table = None if self.checklist is None else Table(self.checklist, CAPTION)
        return [*section("Methods and results", items), *section("Reporting checklist", table)]


def _checklist(result: Result[Any]) -> pd.DataFrame | None:
    """For models of people that were scored in earnest."""
    if not result.scored or is_leak(result):
        return None
    if isinstance(result, Application) and result.applied.window is None:
        return checklist(result)
    return checklist(result) if isinstance(result, Prediction) else None


def _paragraph(sentences: Iterable[str]) -> str:
    return " ".join(filter(None, sentences))


def _escaped(words: str) -> str:
    """The names in a user's table must not become tags, links, headings or cells."""
    return re.sub(r"<(?! )|[|*`\\]|(?<=\])\(", r"\\\g<0>", " ".join(words.split()))
