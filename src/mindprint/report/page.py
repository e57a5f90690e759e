"""The parts of a report, and their rendering as one offline page."""

import base64
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from mindprint import __version__
from mindprint.runtime.tsv import write_tsv


@dataclass(frozen=True)
class Text:
    words: str
    is_warning: bool = False
    is_heading: bool = False


@dataclass(frozen=True, eq=False)
class Table:
    """`file` names where the rest is, if there are more than `most` rows.

    `link` names a column of relative addresses, which the first column links to.
    """

    rows: pd.DataFrame
    caption: str = ""
    file: str | None = None
    most: int = 60
    link: str | None = None
    searchable: bool = False


@dataclass(frozen=True, eq=False)
class Figure:
    """Saved as figures/`name`.svg, with `numbers` beside it."""

    name: str
    svg: bytes
    numbers: pd.DataFrame
    caption: str
    is_wide: bool = False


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

    def figures(self) -> list[Figure]:
        return [item for part in self.sections for item in part.items if isinstance(item, Figure)]

    def summary(self) -> str:
        """The first screen as plain text."""
        lines = (
            f"- {answer.question} {answer.verdict.capitalize()}. {answer.reason}"
            for answer in self.answers
        )
        return "\n".join([self.headline, *filter(None, [self.basis]), *self.cautions, *lines])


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
    environment.filters |= {"cell": _cell, "base64": lambda data: base64.b64encode(data).decode()}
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


def _cell(value: Any) -> str:
    if pd.isna(value):
        return "–"
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if isinstance(value, Real) and not isinstance(value, Integral):
        return f"{float(value):.0f}" if abs(float(value)) >= 1000 else f"{float(value):.3g}"
    return str(value)
