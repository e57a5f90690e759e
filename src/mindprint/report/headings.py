"""Tables as a reader wants them: headings in words, and numbers to a sensible precision."""

import re
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

MISSING = "–"
_HEADINGS = {
    "p_value": "p",
    "q_value": "q",
    "p": "p",
    "t": "t",
    "r": "r",
    "k": "Clusters",
    "n": "People",
    "n_a": "People in A",
    "n_b": "People in B",
    "participant_id": "Participant",
    "region_a": "Region",
    "region_b": "Other region",
    "anatomy": "Region",
    "anatomy_a": "Region",
    "anatomy_b": "Other region",
    "network_a": "Network",
    "network_b": "Other network",
    "ci_low": "95% interval from",
    "ci_high": "95% interval to",
    "ci": "95% interval",
    "icc": "ICC",
    "auc": "AUC",
    "r2": "R²",
    "x": "x",
    "y": "y",
    "z": "z",
}
_WORDS = {"a": "A", "b": "B", "fd": "FD", "tr": "TR", "mm": "(mm)", "s": "(s)", "r2": "R²"}
_PROBABILITY = re.compile(r"[pq]([_ ,].*)?|\w+_[pq](_value)?")


def heading(column: object) -> str:
    """Columns of result files get words; any other heading is already as it should be."""
    name = str(column)
    if name in _HEADINGS:
        return _HEADINGS[name]
    if not re.fullmatch(r"[a-z][a-z0-9_]*( .*)?", name):
        return name
    words = " ".join(_WORDS.get(word, word) for word in re.sub("_value$", "", name).split("_"))
    is_symbol = words.startswith(("p ", "q ", "r ", "t "))
    return words if is_symbol else words[0].upper() + words[1:]


def cells(column: pd.Series) -> list[str]:
    """A column's numbers share the decimals that give its largest one three digits."""
    decimals = None
    if pd.api.types.is_float_dtype(column):
        sizes = column[np.isfinite(column)].abs()
        is_whole = (sizes % 1 == 0).all()
        decimals = 0 if is_whole else int(np.clip(2 - np.floor(np.log10(sizes.max())), 0, 6))
    is_probability = _PROBABILITY.fullmatch(str(column.name)) is not None
    return [_cell(value, decimals, is_probability) for value in column]


def _cell(value: Any, decimals: int | None, is_probability: bool) -> str:
    if pd.isna(value):
        return MISSING
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if not isinstance(value, Real) or isinstance(value, Integral):
        return str(value)
    number = float(value)
    if is_probability:
        return "< 0.001" if number < 0.001 else f"{number:.3f}"
    if decimals is None:
        return f"{number:.0f}" if abs(number) >= 1000 else f"{number:.3g}"
    return f"{number:z.{decimals}f}"
