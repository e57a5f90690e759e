"""Putting everyone's columns in one order, by label and never by position where labels exist."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mindprint.cohort import Ledger, Parcellation, Regions, Run
from mindprint.errors import InputError, listing
from mindprint.read.tables.numbers import is_positional
from mindprint.read.tables.regions import tidy_label
from mindprint.runtime.shelving import Shelf

Header = tuple[str, ...] | None
_MIN_SHARED = 0.7


def align_regions(parcellation: Parcellation, wanted: Regions) -> Parcellation:
    """The columns of `wanted`, by label, in its order."""
    own = parcellation.regions
    column_of = {label: column for column, label in enumerate(own.labels)}
    # Without a regions.tsv, a header of names is all that identifies the columns.
    keys = next((k for k in (wanted.labels, wanted.names) if set(k) <= column_of.keys()), None)
    if keys is None:
        pairs = zip(wanted.labels, wanted.names, strict=True)
        missing = [name for label, name in pairs if label not in column_of]
        raise InputError(
            f"{parcellation.name} lacks {len(missing)} of the {len(wanted)} regions needed: "
            f"{listing(missing)}. Use the same atlas as the model, with its regions.tsv."
        )
    taken = parcellation.take_regions([column_of[key] for key in keys])
    # Many atlases number their regions from 1, so equal labels alone do not show the same atlas.
    if own.xyz_mm is not None and wanted.xyz_mm is not None:
        same = np.median(np.linalg.norm(taken.regions.xyz_mm - wanted.xyz_mm, axis=1)) < 10
    elif own.names != own.labels and wanted.names != wanted.labels:
        same = bool(set(taken.regions.names) & set(wanted.names)) or len(own) > len(wanted)
    else:
        same = len(own) == len(wanted) or not is_positional(wanted.labels)
    if not same:
        raise InputError(
            f"{parcellation.name} ({len(own)} regions: {listing(own.names, 3)}) seems to be "
            f"another atlas than the one needed ({len(wanted)}: {listing(wanted.names, 3)}), with "
            "the same label numbers. Use the same atlas as the model, with its regions.tsv."
        )
    return replace(taken, regions=wanted)


def align_runs(
    runs: Sequence[Run],
    headers: Sequence[Header],
    paths: Sequence[Path],
    listed: Regions | None,
    ledger: Ledger,
    name: str,
) -> tuple[Regions, list[Run]]:
    """One list of regions for all runs. `listed` is the content of a regions.tsv, if any."""
    shapes = [(header, run.values.shape[1]) for header, run in zip(headers, runs, strict=True)]
    example = dict(zip(reversed(shapes), reversed(paths), strict=True))
    usual = Counter(shapes).most_common(1)[0][0]
    labels = {shape: _labels(*shape, listed, path) for shape, path in example.items()}
    known = [own for own in (labels[usual], *labels.values()) if own is not None]
    found = tuple(dict.fromkeys(label for own in known for label in own))
    if all(label.isdecimal() for label in found):
        found = tuple(sorted(found, key=lambda label: (len(label), label)))
    if listed is None:
        regions = Regions(found, found) if found else Regions.numbered(usual[1])
    else:
        found = found if None not in labels.values() else (*found, *listed.labels)
        present = set(found)
        for label in sorted(present ^ set(listed.labels)):
            where = "not in regions.tsv" if label in present else "in regions.tsv, but in no file"
            reason = f"region {where}"
            ledger.add(
                "left out", reason, code="region_not_listed", parcellation=name, region=label
            )
        regions = listed.take([i for i, label in enumerate(listed.labels) if label in present])
    source = "regions.tsv lists" if listed else f"{example[usual].name} has"
    expected = len(listed or regions)
    reference = listed.labels if listed else labels[usual] or regions.labels
    columns = {}
    for shape, own in labels.items():
        if own is None and (shape[1] != expected or (found and listed is None)):
            raise InputError(
                f"{example[shape]} has {shape[1]} unlabelled columns, but {source} {expected} "
                "regions. Use one atlas throughout, or give each file a header of region labels."
            )
        position = {label: i for i, label in enumerate(own or regions.labels)}
        if not _same_atlas(position.keys(), reference):
            raise InputError(
                f"{example[shape]} has {len(position)} regions ({listing(position, 4)}), but "
                f"{source} {len(reference)} ({listing(reference, 4)}). Use one atlas throughout."
            )
        order = [position.get(label, -1) for label in regions.labels]
        columns[shape] = None if order == list(range(shape[1])) else np.array(order)
    shelf = Shelf()
    return regions, [
        _reordered(run, columns[shape]).shelved(shelf, run)
        for run, shape in zip(runs, shapes, strict=True)
    ]


def _same_atlas(labels: Collection[str], reference: Collection[str]) -> bool:
    """Names show which atlas they are from, but 1 to 100 are also the first half of 1 to 200."""
    sizes = len(labels), len(reference)
    numbered = all(label.isdecimal() for label in labels)
    return len({*labels} & {*reference}) >= _MIN_SHARED * (max(sizes) if numbered else min(sizes))


def _labels(header: Header, width: int, listed: Regions | None, path: Path) -> Header:
    """The header in the spelling of the regions' labels; None where it identifies nothing."""
    if header is None:
        return None
    labels = tuple(map(tidy_label, header))
    repeated = [label for label, uses in Counter(labels).items() if uses > 1 or not label]
    if repeated or len(labels) != width:
        raise InputError(
            f"{path} has {width} regions and {len(set(labels) - {''})} distinct labels "
            f"({listing(repeated or labels, 4)}). Give each region a label of its own."
        )
    if listed is None:
        return labels if labels[0] == "1" or not is_positional(labels) else None
    only_counts = is_positional(labels) and (labels[0] != "1" or width == len(listed))
    if only_counts and not set(labels) <= set(listed.labels):
        return None
    spellings = [
        {key.casefold(): label for key, label in zip(keys, listed.labels, strict=True)}
        for keys in (listed.labels, listed.names)
    ]
    label_of = max(spellings, key=lambda known: sum(own.casefold() in known for own in labels))
    return tuple(label_of.get(own.casefold(), own) for own in labels)


def _reordered(run: Run, columns: np.ndarray | None) -> Run:
    """Take `columns`, where -1 stands for a region that this run lacks."""
    if columns is None:
        return run
    padded = np.pad(run.values, ((0, int(run.is_matrix)), (0, 1)), constant_values=np.nan)
    return replace(run, values=padded).take_regions(columns)
