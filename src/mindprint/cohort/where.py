"""Expressions that pick participants. They are parsed and interpreted here, never run."""

import ast
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from mindprint.errors import InputError, choose

Levels = Mapping[str, Mapping[str, str]]

MAX_LENGTH = 20_000
_ORDERINGS = {ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge}
_GRAMMAR = (
    "Use comparisons (==, !=, <, <=, >, >=, in [...], is None) joined by and, or, not, as in "
    "\"diagnosis == 'autism' and age < 13\". Put a column name with spaces in `backticks`."
)


def matches(
    expression: str, column: Callable[[str], pd.Series], levels: Levels | None = None
) -> np.ndarray:
    """Who satisfies the expression. As in SQL, a missing value satisfies no comparison.

    A coded column can be compared with its codes, or with the labels that `levels` gives them.
    """
    with _explaining(expression):
        truth = _truth(_parsed(expression), column, levels or {})
    return truth.fillna(False).to_numpy(dtype=bool)


def columns_in(expression: str) -> list[str]:
    with _explaining(expression):
        return [node.id for node in ast.walk(_parsed(expression)) if isinstance(node, ast.Name)]


@contextmanager
def _explaining(expression: str) -> Iterator[None]:
    if len(expression) > MAX_LENGTH:
        raise InputError(f"The expression is longer than the limit of {MAX_LENGTH} characters.")
    try:
        yield
    except InputError as error:
        raise InputError(f'In "{expression}": {error}') from None
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        raise InputError(f'Cannot read "{expression[:200]}". {_GRAMMAR}') from None


def _parsed(expression: str) -> ast.expr:
    """The tree, in which a name in backticks is a name like any other."""
    quoted: dict[str, str] = {}

    def stand_in(match: re.Match[str]) -> str:
        quoted[name := f"_column_{len(quoted)}"] = match[1]
        return name

    tree = ast.parse(re.sub(r"`([^`]*)`", stand_in, expression).strip(), mode="eval").body
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = quoted.get(node.id, node.id)
    return tree


def _truth(node: ast.expr, column: Callable[[str], pd.Series], levels: Levels) -> pd.Series:
    match node:
        case ast.BoolOp(op, values):
            join = operator.and_ if isinstance(op, ast.And) else operator.or_
            return reduce(join, (_truth(value, column, levels) for value in values))
        case ast.UnaryOp(ast.Not(), operand):
            return ~_truth(operand, column, levels)
        case ast.Compare(left, ops, comparators):
            sides = [
                column(side.id) if isinstance(side, ast.Name) else ast.literal_eval(side)
                for side in (left, *comparators)
            ]
            return reduce(operator.and_, map(partial(_compare, levels), sides, ops, sides[1:]))
    raise SyntaxError


def _compare(levels: Levels, left: Any, op: ast.cmpop, right: Any) -> pd.Series:
    columns = [side for side in (left, right) if isinstance(side, pd.Series)]
    if not columns:
        raise SyntaxError
    subject, other = (left, right) if left is columns[0] else (right, left)
    negated = isinstance(op, ast.NotEq | ast.NotIn | ast.IsNot)
    if other is None:
        return (subject.isna() ^ negated).astype("boolean")
    if type(op) in _ORDERINGS:
        if isinstance(other, str) or not all(map(pd.api.types.is_numeric_dtype, columns)):
            raise InputError(
                f"only numbers can be ordered, and {subject.name} is compared as text."
            )
        result = _ORDERINGS[type(op)](left, right)
    elif len(columns) == 2:
        result = (left == right) ^ negated
    else:
        wanted = other if isinstance(other, list | tuple | set) else [other]
        result = subject.isin([_as_in(subject, value, levels) for value in wanted]) ^ negated
    unknown = reduce(operator.or_, (side.isna() for side in columns))
    return pd.Series(result).astype("boolean").mask(unknown)


def _as_in(column: pd.Series, value: Any, levels: Levels) -> Any:
    """The value as the column holds it. A misspelt one would silently match nobody."""
    if pd.api.types.is_numeric_dtype(column):
        try:
            return float(value)
        except ValueError:
            codes = {label: code for code, label in levels.get(str(column.name), {}).items()}
            if codes:
                return float(codes[choose(f"{column.name} value", value, codes)])
            raise InputError(f"{column.name} holds numbers, not '{value}'.") from None
    return choose(f"{column.name} value", str(value), map(str, column.dropna().unique()))
