"""The outline of a brain from three sides, in MNI millimetres. data/README.md has the credit."""

import json
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np


@dataclass(frozen=True, eq=False)
class View:
    """`across` and `up` name MNI axes. `edge` and each of `sulci` are closed (point, 2) lines."""

    title: str
    across: str
    up: str
    edge: np.ndarray
    sulci: tuple[np.ndarray, ...]


@cache
def brain_views() -> tuple[View, ...]:
    drawings = json.loads((files("mindprint.datasets") / "data" / "outlines.json").read_bytes())

    def view(key: str, title: str, across: str, up: str) -> View:
        sulci = tuple(map(np.array, drawings[key]["sulci"]))
        return View(title, across, up, np.array(drawings[key]["edge"]), sulci)

    return (
        view("side", "From the side", "y", "z"),
        view("back", "From behind", "x", "z"),
        view("top", "From above", "x", "y"),
    )
