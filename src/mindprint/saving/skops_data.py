"""The data in a skops file, read without building any of its objects.

Format 1 stored the classic models as scikit-learn objects. Reading them as data lets them open
under a scikit-learn release that could not load them.
"""

import json
from dataclasses import dataclass
from io import BytesIO
from typing import Any
from zipfile import ZipFile

import numpy as np


@dataclass(frozen=True)
class Described:
    """An object's class, and its attributes as numbers, arrays, lists and `Described`."""

    module: str
    name: str
    state: dict[str, Any]


def describe_estimators(content: bytes) -> list[Described]:
    with ZipFile(BytesIO(content)) as archive:
        return list(_data(json.loads(archive.read("schema.json")), archive))


def _data(node: dict[str, Any], archive: ZipFile) -> Any:
    """None stands for what no classic model needs: functions, generators, arrays of objects."""
    match node:
        case {"__loader__": "JsonNode", "content": text}:
            return json.loads(text)
        case {"__loader__": "NdArrayNode", "type": "numpy", "file": name}:
            return np.load(BytesIO(archive.read(name)), allow_pickle=False)
        case {"__loader__": "ListNode" | "TupleNode", "content": items}:
            return [_data(item, archive) for item in items]
        case {"__loader__": "DictNode", "content": items}:
            return {key: _data(item, archive) for key, item in items.items()}
        case {"__loader__": "ObjectNode" | "TreeNode", "content": state}:
            return Described(node["__module__"], node["__class__"], _data(state, archive))
    return None
