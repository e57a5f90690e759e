"""Write the parts of the manual that have another source: the API reference, and the notebook.

Run `python tools/write_manual.py` after changing a public docstring, a setting or the tutorial.
"""

import inspect
import json
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import mindprint
from mindprint.analyses.registry import ANALYSES
from mindprint.runtime.settings import offered_fields

DOCS = Path(__file__).parents[1] / "docs"
_OPENING = """# API reference

`tools/write_manual.py` writes this page from the docstrings. [The Python API](python.md) is the
introduction."""


def public_objects() -> Iterator[tuple[str, Any]]:
    for name in mindprint.__all__:
        public = getattr(mindprint, name)
        if inspect.ismodule(public):
            yield from ((f"{name}.{own}", getattr(public, own)) for own in public.__all__)
        else:
            yield name, public


def reference_text() -> str:
    parts: dict[str, list[str]] = {
        "Analyses": [],
        "Keywords of the analyses": [_keywords()],
        "Data and files": [],
        "Estimators": [],
        "Figures": [],
    }
    for name, public in public_objects():
        parts[_part(name, public)].append(_entry(name, public))
    contents = " · ".join(f"[{title}](#{title.lower().replace(' ', '-')})" for title in parts)
    blocks = [block for title, entries in parts.items() for block in (f"## {title}", *entries)]
    return "\n\n".join([_OPENING, contents, *blocks]) + "\n"


def _part(name: str, public: Any) -> str:
    if name in ANALYSES:
        return "Analyses"
    if name.startswith("plots."):
        return "Figures"
    is_estimator = public.__module__.startswith(("mindprint.features", "mindprint.models"))
    return "Estimators" if is_estimator else "Data and files"


def _entry(name: str, public: Any) -> str:
    # An analysis's keywords have one table, since most are shared.
    documented = inspect.unwrap(public) if name in ANALYSES else public
    blocks = [f"### {name}"]
    if not (inspect.isclass(public) and issubclass(public, Exception)):
        blocks.append(f"`mindprint.{name}({_parameters(documented)})`")
    summary, *sections = re.split(r"^(\w+)\n-{3,}\n", inspect.getdoc(documented) or "", flags=re.M)
    blocks.append(summary.strip())
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        if title == "Examples":
            blocks.append(f"```pycon\n{body.strip()}\n```")
        elif title in ("Parameters", "Attributes"):
            blocks += ["Attributes:"] if title == "Attributes" else []
            blocks.append("\n".join(map(_item, re.split(r"\n(?=\S)", body.strip()))))
        else:
            blocks.append(f"{title}: " + " ".join(re.sub(r"\n {4}", ". ", body, count=1).split()))
    if name == "Cohort":
        blocks.append(_entry("Cohort.from_arrays", public.from_arrays))
    return "\n\n".join(blocks)


def _parameters(function: Any) -> str:
    signature = inspect.signature(function)
    bare = [one.replace(annotation=one.empty) for one in signature.parameters.values()]
    shown = str(signature.replace(parameters=bare, return_annotation=signature.empty))[1:-1]
    return shown.replace("*, settings", "**keywords")


def _item(entry: str) -> str:
    head, _, rest = entry.partition("\n")
    names, _, kind = head.partition(" : ")
    words = ". ".join(filter(None, [kind.rstrip(".") if rest else kind, " ".join(rest.split())]))
    line = f"- `{names}`: {words}"
    return textwrap.fill(line, 100, subsequent_indent="  ", break_on_hyphens=False)


def _keywords() -> str:
    takers: dict[tuple[str, str, str], list[str]] = {}
    for analysis in ANALYSES.values():
        for name, field in offered_fields(analysis.settings).items():
            default = "required" if field.is_required() else f"`{field.default!r}`"
            words = " ".join((field.description or "").split())
            takers.setdefault((name, default, words), []).append(analysis.name)
    rows = ["| Keyword | Default | Meaning | Of |", "|---|---|---|---|"]
    for (name, default, words), names in sorted(takers.items()):
        whose = "all" if len(names) == len(ANALYSES) else ", ".join(names)
        rows.append(f"| `{name}` | {default} | {words} | {whose} |")
    return "\n".join(rows)


def notebook_text() -> str:
    """The tutorial, with a cell for each block of `sh` or `python`."""
    tutorial = (DOCS / "tutorial.md").read_text("utf-8")
    opening, *rest = re.split(r"^```(sh|python)\n(.*?)^```\n", tutorial, flags=re.M | re.S)
    cells = [_cell("markdown", opening)]
    for language, code, words in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        command = "!" + re.sub(r"\\\n\s*", "", code)
        cells.append(_cell("code", command if language == "sh" else code))
        cells.append(_cell("markdown", words))
    notebook = {
        "cells": [cell for cell in cells if cell["source"]],
        "metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3"}},
        "nbformat": 4,
        "nbformat_minor": 4,
    }
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"


def _cell(kind: str, source: str) -> dict[str, Any]:
    cell = {"cell_type": kind, "metadata": {}, "source": source.strip().splitlines(keepends=True)}
    return cell | ({"execution_count": None, "outputs": []} if kind == "code" else {})


WRITERS = {"api.md": reference_text, "tutorial.ipynb": notebook_text}

if __name__ == "__main__":
    for file, write in WRITERS.items():
        (DOCS / file).write_text(write(), encoding="utf-8")
