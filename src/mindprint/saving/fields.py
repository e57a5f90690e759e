"""How a row of the schema describes one saved type, and checks an object against it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mindprint.errors import listing
from mindprint.runtime.extras import Extra

_FIELD = re.compile(r"(?P<name>\w+)(?:\[(?P<axes>[\w,]+)\]|=(?P<count>\w+))?(?P<optional>\?)?")
_PER_SAMPLE = "sample"


@dataclass(frozen=True)
class Field:
    name: str
    axes: tuple[str, ...]
    counts: str | None
    is_optional: bool

    @classmethod
    def parse(cls, text: str) -> "Field":
        parts = _FIELD.fullmatch(text)
        assert parts is not None, text
        axes = tuple(parts["axes"].split(",")) if parts["axes"] else ()
        return cls(parts["name"], axes, parts["count"], bool(parts["optional"]))

    def lengths(self, value: Any) -> list[tuple[str, int]]:
        """What this value says about the length of each named axis."""
        if value is None and self.is_optional:
            return []
        if self.counts:
            return [(self.counts, value)]
        if not self.axes:
            return []
        shape = (len(value),) if isinstance(value, tuple) else np.shape(value)
        if len(shape) != len(self.axes):
            raise ValueError(f"{self.name} has the shape {shape}, not ({listing(self.axes)})")
        return list(zip(self.axes, shape, strict=True))


@dataclass(frozen=True)
class SavedType:
    """The class at `path`, under mindprint, is stored as `tag`. A tag never changes.

    `saved` lists the attributes to store, separated by spaces:

    name            a plain value, a tuple, a dictionary, an array or another saved type
    name[a,b]       an array or tuple with these axes; those of one name must be equally long
    name[a,b]?      the same, or None
    name=a          the length of the axis `a`

    Arrays whose first axis is `sample` have a row per training sample. `unsaved` lists the other
    attributes, which serve only training, and are None after loading.
    """

    tag: str
    path: str
    saved: str = ""
    unsaved: str = ""
    extra: Extra | None = None

    @cached_property
    def fields(self) -> dict[str, Field]:
        return {field.name: field for field in map(Field.parse, self.saved.split())}

    def state_of(self, value: Any) -> dict[str, Any]:
        """What to store. Rows per sample are sorted by content, so their order tells nothing."""
        attributes = {name: item for name, item in vars(value).items() if name[0] != "_"}
        self._require_names(attributes.keys() - set(self.unsaved.split()))
        state = {name: attributes[name] for name in self.fields}
        per_sample = [name for name, one in self.fields.items() if one.axes[:1] == (_PER_SAMPLE,)]
        if per_sample:
            order = np.lexsort(state[per_sample[0]].T)
            state |= {name: state[name][order] for name in per_sample}
        return state

    def check(self, state: Mapping[str, Any]) -> None:
        """Raise ValueError unless these are exactly the fields, in shapes that fit together."""
        self._require_names(set(state))
        lengths: dict[str, int] = {}
        for name, field in self.fields.items():
            for axis, length in field.lengths(state[name]):
                if lengths.setdefault(axis, length) != length:
                    raise ValueError(
                        f"{name} of {self.tag} has {length} along '{axis}', not {lengths[axis]}"
                    )

    def _require_names(self, found: set[str]) -> None:
        if unknown := found - self.fields.keys():
            raise ValueError(f"{self.tag} has the unknown fields {listing(sorted(unknown))}")
        if missing := self.fields.keys() - found:
            raise ValueError(f"{self.tag} lacks the fields {listing(sorted(missing))}")
