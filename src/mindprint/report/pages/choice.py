"""Which page a result gets."""

from typing import Any

from mindprint.analyses.registry import ANALYSES
from mindprint.analyses.results import ManyTargets, Result
from mindprint.report.page import Page
from mindprint.report.pages import targets


def page_of(result: Result[Any]) -> Page:
    if isinstance(result, ManyTargets):
        return targets.page(result)
    page: Page = ANALYSES[result.analysis].page(result)
    return page
