"""A result as a notebook shows it."""

from typing import Any

from mindprint.analyses.results import Result
from mindprint.report.page import Table, templates
from mindprint.report.pages.choice import page_of


def result_html(result: Result[Any]) -> str:
    """The report's first screen and first table, and the names of the tables and figures."""
    page = page_of(result)
    items = (item for part in page.sections for item in part.items)
    first = next((item for item in items if isinstance(item, Table) and not item.searchable), None)
    plots = dict.fromkeys(figure.call["plot"] for figure in page.figures() if figure.call)
    template = templates().get_template("notebook.html")
    return template.render(page=page, item=first, tables=[*result.tables, "ledger"], plots=plots)
