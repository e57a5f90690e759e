"""A result as a notebook shows it."""

from typing import Any

from mindprint.analyses.registry import ANALYSES
from mindprint.analyses.results import Result
from mindprint.report.page import Page, Table, templates


def result_html(result: Result[Any]) -> str:
    """The report's first screen and first table, and the names of the tables and figures."""
    page: Page = ANALYSES[result.analysis].page(result)
    items = (item for part in page.sections for item in part.items)
    first = next((item for item in items if isinstance(item, Table) and not item.searchable), None)
    plots = dict.fromkeys(figure.call["plot"] for figure in page.figures() if figure.call)
    template = templates().get_template("notebook.html")
    return template.render(page=page, item=first, tables=[*result.tables, "ledger"], plots=plots)
