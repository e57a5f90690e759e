"""Objects as a JSON tree that points into a set of arrays, and back.

Decoding builds only the types of the schema, and gives them only their declared fields.
"""

from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any

import numpy as np

from mindprint.models.protocols import ChecksItself
from mindprint.runtime.extras import require_extra
from mindprint.saving.schema import BY_PATH, BY_TAG


@dataclass
class Store:
    """What a tree points to: arrays by key, and users' own estimators by position."""

    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    estimators: list[Any] = field(default_factory=list)

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if value is None or isinstance(value, str | bool | int | float):
            return value
        if isinstance(value, np.ndarray):
            if value.dtype.kind in "OU":
                return {"texts": value.tolist()}
            key = str(len(self.arrays))
            self.arrays[key] = np.array(value, order="C")
            return {"array": key}
        if isinstance(value, list | tuple):
            return [self.encode(item) for item in value]
        if isinstance(value, dict):
            return {"dict": {key: self.encode(item) for key, item in value.items()}}
        if row := BY_PATH.get(f"{type(value).__module__}:{type(value).__name__}"):
            state = row.state_of(value)
            return {"type": row.tag, "fields": {name: self.encode(state[name]) for name in state}}
        self.estimators.append(value)
        return {"estimator": len(self.estimators) - 1}

    def decode(self, stored: Any) -> Any:
        match stored:
            case list():
                return tuple(self.decode(item) for item in stored)
            case {"texts": texts}:
                return np.array(texts, dtype=object)
            case {"array": key}:
                return self.arrays[key]
            case {"dict": items}:
                return {key: self.decode(item) for key, item in items.items()}
            case {"estimator": position}:
                return self.estimators[position]
            case {"type": tag, "fields": fields}:
                return _build(tag, {name: self.decode(item) for name, item in fields.items()})
            case dict():
                raise ValueError(f"an entry has the unknown keys {sorted(stored)}")
        return stored


def as_stored(value: Any) -> Any:
    """A copy that is what loading would give: without training's by-products or sample order."""
    store = Store()
    return store.decode(store.encode(value))


def _build(tag: str, state: dict[str, Any]) -> Any:
    if tag not in BY_TAG:
        raise ValueError(f"it holds the unknown type '{tag}'")
    row = BY_TAG[tag]
    row.check(state)
    if row.extra:
        require_extra(row.extra, "This saved model")
    built = object.__new__(resolve_name(f"mindprint.{row.path}"))
    vars(built).update(dict.fromkeys(row.unsaved.split()), **state)
    if isinstance(built, ChecksItself):
        built.check_loaded()
    return built
