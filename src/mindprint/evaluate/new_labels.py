"""A new cohort's labels, in the terms of a saved model's classes."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from mindprint.cohort import Ledger
from mindprint.errors import InputError, choose, listing


def as_classes(
    labels: pd.Series,
    classes: Sequence[str],
    relabel: Sequence[str] | Mapping[str, str],
    ledger: Ledger,
) -> pd.Series:
    """Labels that name a class get its spelling. The others stay, with a note in the ledger.

    `relabel` maps labels to classes, as a dictionary or as texts such as "ASD=autism".
    """
    present = sorted(set(labels.dropna()))
    spelling = {name.casefold(): name for name in classes}
    meant = {label: spelling.get(label.casefold(), label) for label in present}
    given: dict[str, str] = {}
    for label, name in relabel.items() if isinstance(relabel, Mapping) else map(_pair, relabel):
        label = choose(f"{labels.name} label", label, present)
        name = choose("class of the model", name, classes)
        if given.setdefault(label, name) != name:
            raise InputError(f"--relabel makes '{label}' both {given[label]} and {name}.")
        ledger.add("noted", f"'{label}' is read as the class {name}", code="relabelled")
    meant |= given
    if unknown := [label for label in present if meant[label] not in classes]:
        reason = (
            f"the model knows {listing(classes)}, and cannot be validated on "
            f"{listing(map(repr, unknown), 5)}; if a label is another name for a class, say so "
            f"with --relabel '{unknown[0]}=CLASS'"
        )
        ledger.add("left out", reason, code="unknown_class", caution=True)
    return labels.map(meant).astype(object)


def class_numbers(labels: pd.Series, classes: Sequence[str]) -> np.ndarray:
    """NaN for a label that is not a class."""
    places = pd.Index(classes).get_indexer(pd.Index(labels))
    return np.where(places < 0, np.nan, places)


def _pair(text: str) -> tuple[str, str]:
    label, equals, name = text.rpartition("=")
    if not (label and equals and name):
        raise InputError(f"--relabel is written LABEL=CLASS, as in ASD=autism; got '{text}'.")
    return label.strip(), name.strip()
