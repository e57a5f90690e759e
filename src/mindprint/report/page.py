"""The parts of a report, and their rendering as one offline page."""

import base64
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import pandas as pd
from pandas.api.types import is_numeric_dtype as is_numeric

from mindprint.report.headings import MISSING, cells, heading
from mindprint.runtime.tsv import write_tsv
from mindprint.version import __version__

_CARRIERS_QUESTION = "Which regions and connections carry it?"


@dataclass(frozen=True)
class Text:
    words: str
    is_warning: bool = False
    is_heading: bool = False


@dataclass(frozen=True, eq=False)
class Table:
    """`file` names where the rest is, if there are more than `most` rows.

    `link` names a column of relative addresses, which the first column links to. `titles` are
    headings for columns that need more than their names in words.
    """

    rows: pd.DataFrame
    caption: str = ""
    file: str | None = None
    most: int = 60
    link: str | None = None
    searchable: bool = False
    titles: Mapping[str, str] = field(default_factory=dict)

    def columns(self) -> list["ShownColumn"]:
        """Those that have something to show."""
        shown = self.rows.head(self.most)
        columns = [
            ShownColumn(
                self.titles.get(str(name)) or heading(name), cells(values), is_numeric(values)
            )
            for name, values in shown.items()
            if name != self.link
        ]
        return [one for one in columns if set(one.cells) - {"", MISSING}] or columns


class ShownColumn(NamedTuple):
    heading: str
    cells: list[str]
    is_numeric: bool


@dataclass(frozen=True, eq=False)
class Figure:
    """Saved as figures/`name`.svg, with `numbers` beside it. `call` says how it was drawn."""

    name: str
    svg: bytes
    numbers: pd.DataFrame
    caption: str
    is_wide: bool = False
    call: Mapping[str, Any] | None = None


Item = Text | Table | Figure


@dataclass(frozen=True, eq=False)
class Section:
    title: str
    items: Sequence[Item]


@dataclass(frozen=True)
class Answer:
    """A question of the first screen; `verdict` is "yes", "no" or "untested"."""

    question: str
    verdict: str
    reason: str


@dataclass(frozen=True, eq=False)
class Page:
    title: str
    subtitle: str
    headline: str
    answers: Sequence[Answer] = ()
    sections: list[Section] = field(default_factory=list)
    methods: str = ""
    basis: str = ""
    """What the answers allow for."""
    cautions: Sequence[str] = ()
    notes: Sequence[str] = ()
    """What the terminal adds to the first screen."""
    carriers: str = ""
    """Which regions and connections carry the result. It ends the first screen."""

    def figures(self) -> list[Figure]:
        return [item for part in self.sections for item in part.items if isinstance(item, Figure)]

    def figure_records(self) -> dict[str, dict[str, Any]]:
        """For run.json: all about each figure but its files."""
        return {
            one.name: {"caption": one.caption, "is_wide": one.is_wide, "call": one.call}
            for one in self.figures()
        }

    def summary(self, with_notes: bool = False) -> str:
        """The first screen as plain text."""
        lines = (
            f"- {answer.question} {answer.verdict.capitalize()}. {answer.reason}"
            for answer in self.answers
        )
        notes = self.notes if with_notes else ()
        last = [f"{_CARRIERS_QUESTION} {self.carriers}"] if self.carriers else []
        opening = [self.headline, *filter(None, [self.basis]), *self.cautions]
        return "\n".join([*opening, *lines, *notes, *last])


def section(title: str, *items: Item | Iterable[Item] | None) -> list[Section]:
    """The section, or nothing if it has no items."""
    flat = [
        one
        for item in items
        if item is not None
        for one in ([item] if isinstance(item, Item) else item)
    ]
    return [Section(title, flat)] if flat else []


@cache
def templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader("mindprint.report")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    environment.globals["carriers_question"] = _CARRIERS_QUESTION
    environment.tests |= {
        kind.__name__.lower(): kind.__instancecheck__ for kind in (Text, Table, Figure)
    }
    return environment


def write_page(page: Page, folder: Path) -> None:
    html = templates().get_template("page.html").render(page=page, version=__version__)
    (folder / "report.html").write_text(html, encoding="utf-8")
    for figure in page.figures():
        (folder / "figures").mkdir(exist_ok=True)
        (folder / "figures" / f"{figure.name}.svg").write_bytes(figure.svg)
        write_tsv(figure.numbers, folder / "figures" / f"{figure.name}.tsv")
