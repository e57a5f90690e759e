"""The base of all settings. A field's type says how it is checked, and how its flag behaves."""

import inspect
import operator
import re
from collections.abc import Sequence
from enum import Enum
from functools import reduce
from types import GenericAlias, UnionType
from typing import Annotated, Any, ClassVar, TypeVar, Union, get_args, get_origin

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError
from pydantic.fields import FieldInfo

from mindprint.errors import InputError, choose

T = TypeVar("T")
_COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^()\[\]]*[)\]])")


class Meaning(Enum):
    """What a setting's value stands for, and its placeholder in a command's help."""

    COLUMN = "COLUMN"
    TARGETS = "COLUMNS"
    EXPRESSION = "EXPR"
    PATH = "PATH"
    SECONDS = "S"
    BAND = "LOW,HIGH"
    # Such a setting has no flag, so that it cannot be used by accident.
    STUDY_ONLY = ""


class Purpose(Enum):
    """The headings of a command's help, in their order."""

    QUESTION = "what is asked"
    PEOPLE = "who is analysed"
    CONFOUNDS = "what is allowed for"
    EVENTS = "events and their windows"
    MODEL = "features and models"
    SPLITS = "training and test sets"
    REPORT = "what is reported"
    REGIONS = "regions and series"
    READING = "reading the data"
    RUNNING = "running"


def _as_items(value: Any) -> Any:
    if isinstance(value, str):
        return tuple(part.strip() for part in _COMMA_OUTSIDE_BRACKETS.split(value) if part.strip())
    return value if isinstance(value, list | tuple) else (value,)


def _is_a_band(band: tuple[float, ...]) -> tuple[float, ...]:
    if band and not (len(band) == 2 and 0 <= band[0] < band[1]):
        raise ValueError("give two frequencies in Hz, the lower first, as in 0.01,0.1")
    return band


# A list, one item, or text with commas.
Several = Annotated[tuple[T, ...], BeforeValidator(_as_items)]
Band = Annotated[Several[float], AfterValidator(_is_a_band), Meaning.BAND]
Column = Annotated[str, Meaning.COLUMN]
# Text stays whole, since only the table can tell a name with a comma from a list.
Targets = Annotated[str | tuple[str, ...], Meaning.TARGETS]
Expression = Annotated[str, Meaning.EXPRESSION]


class Settings(BaseModel):
    """Frozen, and closed to unknown keys. A field's docstring is its help text."""

    purpose: ClassVar[Purpose] = Purpose.QUESTION
    """Of the fields that this very class declares."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        use_attribute_docstrings=True,
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    def __init__(self, **given: Any) -> None:
        try:
            super().__init__(**given)
        except ValidationError as error:
            raise InputError(_describe(error, type(self))) from None


def meaning_of(field: FieldInfo) -> Meaning | None:
    pending = [*field.metadata, field.annotation]
    for part in pending:
        if isinstance(part, Meaning):
            return part
        pending += get_args(part)
    return None


def purpose_of(declared: type[Settings], name: str) -> Purpose:
    owners = (one for one in declared.__mro__ if issubclass(one, Settings))
    return next(one.purpose for one in owners if name in inspect.get_annotations(one))


def is_list(field: FieldInfo) -> bool:
    """Whether the setting takes several values."""
    choices = [_bare(choice) for choice in _alternatives(field.annotation)]
    return any(get_origin(choice) is tuple for choice in choices)


def offered_fields(declared: type[Settings]) -> dict[str, FieldInfo]:
    """The settings that have a flag and a keyword, the required ones first."""
    fields = sorted(declared.model_fields.items(), key=lambda item: not item[1].is_required())
    return {name: field for name, field in fields if meaning_of(field) is not Meaning.STUDY_ONLY}


def accepted_type(annotation: Any) -> Any:
    """What a caller may pass, which is more than the checked setting holds."""
    accepted = []
    for choice in map(_bare, _alternatives(annotation)):
        if get_origin(choice) is tuple:
            item = _bare(get_args(choice)[0])
            accepted += [str, GenericAlias(Sequence, item), item]
        elif get_origin(choice) is dict:
            accepted.append(GenericAlias(dict, tuple(map(_bare, get_args(choice)))))
        else:
            accepted.append(choice)
    return Any if Any in accepted else reduce(operator.or_, accepted)


def _alternatives(annotation: Any) -> tuple[Any, ...]:
    if get_origin(_bare(annotation)) not in (Union, UnionType):
        return (annotation,)
    return tuple(one for part in get_args(_bare(annotation)) for one in _alternatives(part))


def _bare(annotation: Any) -> Any:
    return get_args(annotation)[0] if get_origin(annotation) is Annotated else annotation


def _describe(error: ValidationError, model: type[BaseModel]) -> str:
    problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    name = str(problem["loc"][0]) if problem["loc"] else ""
    message = problem["msg"].removeprefix("Value error, ").rstrip(".")
    if problem["type"] == "extra_forbidden":
        return (
            f"Settings are case-sensitive: write '{choose('setting', name, model.model_fields)}'."
        )
    if problem["type"] == "missing":
        return f"The setting {name} is required."
    return (
        f"{name} is {problem['input']!r}: {message[0].lower()}{message[1:]}."
        if name
        else f"{message}."
    )
