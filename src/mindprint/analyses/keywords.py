"""An analysis's settings, declared once, become its function's keywords and their help."""

import inspect
import textwrap
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from mindprint.analyses.settings import WorkerSettings
from mindprint.runtime.caching import caching
from mindprint.runtime.settings import Settings, accepted_type, offered_fields
from mindprint.runtime.workers import workers

R = TypeVar("R")


def takes_keywords(declared: type[Settings]) -> Callable[[Callable[..., R]], Callable[..., R]]:
    """Decorates `analyse(*inputs, settings)`, whose docstring lists its inputs under Parameters."""

    def decorate(analyse: Callable[..., R]) -> Callable[..., R]:
        signature = inspect.signature(analyse)
        inputs = {name: one for name, one in signature.parameters.items() if name != "settings"}

        @wraps(analyse)
        def run(*arguments: Any, **keywords: Any) -> R:
            given = {name: keywords.pop(name) for name in inputs if name in keywords}
            settings = declared(**keywords)
            pool = settings if isinstance(settings, WorkerSettings) else WorkerSettings()
            with workers(pool.jobs, pool.cluster), caching():
                return analyse(*arguments, **given, settings=settings)

        keywords = _keywords(declared)
        vars(run)["__signature__"] = signature.replace(parameters=[*inputs.values(), *keywords])
        run.__doc__ = _documented(inspect.getdoc(analyse) or "", declared)
        return run

    return decorate


def _keywords(declared: type[Settings]) -> list[inspect.Parameter]:
    return [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=inspect.Parameter.empty if field.is_required() else field.default,
            annotation=accepted_type(field.annotation),
        )
        for name, field in offered_fields(declared).items()
    ]


def _documented(docstring: str, declared: type[Settings]) -> str:
    entries = [
        f"{name}\n{textwrap.indent(textwrap.fill(field.description or '', 92), '    ')}\n"
        for name, field in offered_fields(declared).items()
    ]
    return docstring.replace("\nReturns\n", "".join(entries) + "\nReturns\n")
