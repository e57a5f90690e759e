"""A row of edges becomes a matrix: by its header, by its own pattern, or in the order given."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from mindprint.cohort import Ledger
from mindprint.errors import InputError
from mindprint.read.series.stored import MAX_STORED_REGIONS, StoredScan

_BETWEEN_NAMES = re.compile(r"\s*(?:<->|->|[-_.~:|]to[-_.~:|]| to |[-_.~:|,/ ]+)\s*")
_SAMPLED_PEOPLE = 30
# Rounding moves a correlation matrix's least eigenvalue below 0, but not by this much.
_LEAST_EIGENVALUE = -0.03


@dataclass(frozen=True, eq=False)
class EdgeOrder:
    """Each value's row and column in a matrix of `size` regions."""

    rows: np.ndarray
    columns: np.ndarray
    size: int
    regions: tuple[str, ...] | None = None
    headings: tuple[str, ...] = ()

    def matrix(self, edges: np.ndarray) -> np.ndarray:
        matrix = np.full((self.size, self.size), np.nan, dtype=np.float32)
        matrix[self.columns, self.rows] = edges
        matrix[self.rows, self.columns] = edges
        return matrix


def could_be_edges(count: int) -> bool:
    """Whether a triangle, or a whole matrix, of three regions or more has this many values."""
    return _triangle_side(count) is not None or (count >= 9 and math.isqrt(count) ** 2 == count)


def is_flat_matrix(edges: np.ndarray) -> bool:
    """Whether the values are a whole symmetric matrix, row after row."""
    side = math.isqrt(len(edges))
    if side < 3 or side**2 != len(edges) or len(np.unique(edges)) < 3:
        return False
    square = edges.reshape(side, side)
    return np.allclose(square, square.T, 1e-3, 1e-3, equal_nan=True)


def are_correlations(matrices: Sequence[np.ndarray]) -> np.ndarray:
    """Which of the first matrices could hold r: those without a negative eigenvalue."""
    sample = np.nan_to_num(np.array(matrices[:_SAMPLED_PEOPLE], dtype=float), posinf=0, neginf=0)
    sample[:, np.eye(sample.shape[1], dtype=bool)] = 1
    return np.asarray(np.linalg.eigvalsh(sample)[:, 0] > _LEAST_EIGENVALUE)


@lru_cache(maxsize=8)
def named_edges(header: tuple[str, ...]) -> EdgeOrder | None:
    """The order, if the headings name each pair of some regions, beside others such as age."""
    if len(header) < 3 or sum(map(_is_a_number, header[:9])) > 4:
        return None
    unprefixed = {heading: re.sub(r"^[A-Za-z]+[_.:]", "", heading) for heading in header}
    return (
        _complete(_numbered_pairs(header))
        or _complete(_named_pairs({heading: heading for heading in header}), len(header))
        or _complete(_named_pairs(unprefixed), len(header))
    )


def to_matrices(
    scans: Sequence[StoredScan], paths: Sequence[Path], triangle: str | None, ledger: Ledger
) -> None:
    """Turn each row of edges into its matrix, in place."""
    unnamed = [scan.values.ravel() for scan in scans if not _order_of(scan)]
    lengths = {len(edges) for edges in unnamed}
    if len(lengths) > 1:
        odd = next(p for p, s in zip(paths, scans, strict=True) if s.values.size != len(unnamed[0]))
        raise InputError(f"{odd} and {paths[0]} have unequal numbers of edges. Use one atlas.")
    shared = _unnamed_order(unnamed, paths[0], triangle, ledger) if unnamed else None
    for scan in scans:
        order = _order_of(scan) or shared
        assert order is not None
        scan.values = order.matrix(scan.values.ravel())
        scan.labels = order.regions or (
            scan.labels if len(scan.labels or ()) == order.size else None
        )
        scan.is_matrix = True
        # nilearn divides the diagonal by the root of 2.
        if np.allclose(np.diag(scan.values), 0.5**0.5, atol=1e-3):
            np.fill_diagonal(scan.values, 1)


def _order_of(scan: StoredScan) -> EdgeOrder | None:
    order = named_edges(scan.labels) if scan.labels else None
    return order if order and len(order.rows) == scan.values.size else None


def _triangle_side(count: int) -> int | None:
    side = (1 + math.isqrt(1 + 8 * count)) // 2
    return side if side * (side - 1) // 2 == count and 3 <= side <= MAX_STORED_REGIONS else None


def _triangles(side: int, with_diagonal: bool) -> dict[str, EdgeOrder]:
    return {
        "upper": EdgeOrder(*np.triu_indices(side, 0 if with_diagonal else 1), side),
        "lower": EdgeOrder(*np.tril_indices(side, 0 if with_diagonal else -1), side),
    }


def _unnamed_order(
    rows: list[np.ndarray], path: Path, triangle: str | None, ledger: Ledger
) -> EdgeOrder:
    count = len(rows[0])
    sample = rows[:_SAMPLED_PEOPLE]
    side = _triangle_side(count)
    if any(map(is_flat_matrix, sample)) or (side is None and could_be_edges(count)):
        return EdgeOrder(*np.divmod(np.arange(count), math.isqrt(count)), math.isqrt(count))
    if side is None:
        raise InputError(
            f"{path} holds one row of shape ({count},), and no matrix has that many edges. Give "
            "each person's series, their matrix, or its whole triangle."
        )
    for order in _triangles(side - 1, with_diagonal=True).values():
        diagonals = np.array(sample)[:, order.rows == order.columns]
        if side > 3 and len(np.unique(diagonals.round(4))) == 1:
            return order
    orders = _triangles(side, with_diagonal=False)
    if triangle:
        return orders[triangle]
    # In the wrong order, correlations are seldom a possible matrix; in the right one, always.
    if np.nanmax(np.abs(sample), initial=0) > 1.001:
        sample = list(np.tanh(sample))
    possible = {k: are_correlations(list(map(o.matrix, sample))) for k, o in orders.items()}
    best, other = sorted(possible, key=lambda name: -possible[name].sum())
    if possible[best].all() and possible[other].mean() <= 0.5 and len(sample) >= 5:
        reason = f"edges are read as the {best} triangle: no other order gives valid correlations"
        ledger.add("noted", reason, code="edge_order")
        return orders[best]
    raise InputError(
        f"{path} holds the {count} edges of {side} regions, without a header that names them. Say "
        "--triangle upper if they run 1-2, 1-3, 1-4 (NumPy's triu_indices), or --triangle lower "
        "if 1-2, 1-3, 2-3 (nilearn, and MATLAB's triu). For one series, say --input series."
    )


def _is_a_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+.,0-9eE]*\.[-+0-9eE]+", cell))


def _numbered_pairs(header: Sequence[str]) -> dict[str, tuple[str, str]]:
    """Headings such as edge_3_7, which differ only in two numbers."""
    shapes = {heading: re.sub(r"\d+", "0", heading) for heading in header}
    usual = Counter(shapes.values()).most_common(1)[0][0]
    if usual.count("0") != 2:
        return {}
    numbers = {h: re.findall(r"\d{1,9}", h) for h in header if shapes[h] == usual}
    return {heading: (str(int(own[0])), str(int(own[1]))) for heading, own in numbers.items()}


def _named_pairs(texts: dict[str, str]) -> dict[str, tuple[str, str]]:
    """Names may hold the separator too, so each heading is cut where both halves are commonest."""
    cuts = {
        heading: [(text[: m.start()], text[m.end() :]) for m in _BETWEEN_NAMES.finditer(text)]
        for heading, text in texts.items()
    }
    uses = Counter(name for own in cuts.values() for cut in own for name in cut)
    for _ in range(2):
        pairs = {
            h: max(own, key=lambda c: min(uses[c[0]], uses[c[1]])) for h, own in cuts.items() if own
        }
        uses = Counter(name for pair in pairs.values() for name in pair)
    most = max(uses.values(), default=0)
    return {h: pair for h, pair in pairs.items() if min(uses[pair[0]], uses[pair[1]]) > most / 2}


def _complete(pairs: dict[str, tuple[str, str]], among: int = 0) -> EdgeOrder | None:
    """The order, if every two regions are paired, and that takes most of the columns."""
    names = list(dict.fromkeys(name for pair in pairs.values() for name in pair))
    edges = {frozenset(pair) for pair in pairs.values() if pair[0] != pair[1]}
    if len(names) < 3 or len(edges) != math.comb(len(names), 2) or len(pairs) < among / 2:
        return None
    regions: tuple[str, ...] | None = tuple(names)
    if all(map(str.isdecimal, names)):
        names.sort(key=int)
        only_count = int(names[0]) < 2 and int(names[-1]) - int(names[0]) == len(names) - 1
        regions = None if only_count else tuple(names)
    place = {name: position for position, name in enumerate(names)}
    rows, columns = np.array([[place[name] for name in pair] for pair in pairs.values()]).T
    return EdgeOrder(rows, columns, len(names), regions, tuple(pairs))
