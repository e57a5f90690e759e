"""Telling, from the whole cohort, what its arrays hold: series, or matrices of r or z."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from mindprint.cohort import Ledger
from mindprint.errors import InputError
from mindprint.read.series.edges import are_correlations
from mindprint.read.series.naming import Z_STATISTIC_SCALE, Named
from mindprint.read.series.stored import StoredScan
from mindprint.runtime.shelving import Shelf

InputKind = Literal["auto", "series", "region-by-time", "r", "z", "z-statistic"]
MATRIX_KINDS = ("r", "z", "z-statistic")
_MAX_FISHER_Z = 20
_LEAST_EDGES = 1000


def is_square_matrix(values: np.ndarray) -> bool:
    """Whether an array is symmetric, or has the one value all down its diagonal."""
    if values.ndim != 2 or values.shape[0] != values.shape[1]:
        return False
    diagonal = np.unique(np.diag(values))
    return (len(values) > 2 and len(diagonal) == 1) or _is_symmetric(_mirrored(values))


def hold_matrices(scans: Sequence[StoredScan], names: Sequence[Named]) -> bool:
    square = [scan.is_matrix or is_square_matrix(scan.values) for scan in scans]
    varied = [own and _varies(scan.values) for own, scan in zip(square, scans, strict=True)]
    if any(varied) and not all(square):
        raise InputError(
            f"{names[varied.index(True)].path} is a matrix, but {names[square.index(False)].path} "
            "is not square and symmetric. Keep to one kind of file, with --select if need be."
        )
    all_square = all(len(set(scan.values.shape)) == 1 for scan in scans)
    return all(square) or (all_square and all(name.says_matrix for name in names))


def _varies(values: np.ndarray) -> bool:
    return bool(np.fmax.reduce(values, axis=None) > np.fmin.reduce(values, axis=None))


def _is_symmetric(values: np.ndarray) -> bool:
    return np.allclose(values, values.T, 0, 1e-3, equal_nan=True)


def _mirrored(values: np.ndarray) -> np.ndarray:
    """The whole matrix, where only one triangle was stored."""
    for stored in (values, values.T):
        if not (np.abs(stored[1:, 0]) > 0).any() and not (np.abs(np.tril(stored, -1)) > 0).any():
            return np.triu(stored) + np.triu(stored, 1).T
    return values


def to_correlations(
    scans: Sequence[StoredScan],
    names: Sequence[Named],
    kind: InputKind,
    were_edges: bool,
    ledger: Ledger,
) -> None:
    """Turn each scan's values into a symmetric matrix of r, in place."""
    for scan, name in zip(scans, names, strict=True):
        if len(set(scan.values.shape)) > 1:
            raise InputError(
                f"{name.path} is {len(scan.values)} x {scan.values.shape[1]}, not a square matrix. "
                "For time series, leave out --input."
            )
        scan.values = _mirrored(scan.values)
    # A diagonal of 1 is that of correlations, which have no direction: such a matrix is damaged.
    if all(not _is_symmetric(scan.values) and not _has_unit_diagonal(scan) for scan in scans):
        reason = "the matrices are directed, and each connection's two directions are averaged"
        ledger.add("noted", reason, code="directed", caution=True)
        for scan in scans:
            scan.values = (scan.values + scan.values.T) / 2
    known = scans[0].z_scale or names[0].z_scale
    scale = {"r": None, "z": 1, "z-statistic": known or Z_STATISTIC_SCALE}.get(kind)
    if kind == "auto":
        scale = _z_scale(scans, names, were_edges, ledger)
    if scale is None:
        return
    if scale != 1:
        reason = f"the matrices hold z statistics, and are divided by {scale:g} to give Fisher z"
        if is_assumed := scale == Z_STATISTIC_SCALE:
            reason += "; their own factor is not stored, so edges are in proportion but r is rough"
        ledger.add("noted", reason, code="z_statistic", caution=is_assumed)
    elif kind == "auto":
        reason = "the matrices hold Fisher z, and are turned back into r"
        ledger.add("noted", reason, code="fisher_z")
    shelf = Shelf()
    for scan in scans:
        scan.values = shelf.put(np.tanh(scan.values / np.float32(scale)))


def _diagonal(scan: StoredScan) -> np.ndarray:
    """Without the zeros and gaps of an emptied diagonal, or of a missing region."""
    diagonal = np.abs(np.diag(scan.values))
    return diagonal[diagonal > 0]


def _has_unit_diagonal(scan: StoredScan) -> bool:
    diagonal = _diagonal(scan)
    return bool(diagonal.size and np.abs(diagonal - 1).max() < 1e-3)


def _z_scale(
    scans: Sequence[StoredScan], names: Sequence[Named], were_edges: bool, ledger: Ledger
) -> float | None:
    """None for r, or else the values' ratio to Fisher z. A name counts where values cannot tell."""
    if scans[0].z_scale:
        return scans[0].z_scale
    sizes = (np.abs(scan.values[~np.eye(len(scan.values), dtype=bool)]) for scan in scans)
    # No more than a few edges have a Fisher z above 3, which is an r of 0.995.
    peaks, high = np.array(
        [(np.fmax.reduce(s, initial=0), np.sum(s > 3) / max(s.size, 1)) for s in sizes]
    ).T
    unit = [_has_unit_diagonal(scan) for scan in scans]
    within_one = peaks.max() <= 1.001
    if within_one and all(unit):
        return None
    if names[0].z_scale and not within_one:
        return names[0].z_scale
    diagonals = [_diagonal(scan) for scan in scans]
    for name, diagonal, peak in zip(names, diagonals, peaks, strict=True):
        # The z of a correlation of 1 is infinite, or large and the same in every region.
        is_uneven = diagonal.size and diagonal.min() < min(5, diagonal.max() - 0.01)
        if peak > _MAX_FISHER_Z or high.mean() > 0.05 or is_uneven:
            raise InputError(
                f"{name.path} holds neither correlations nor Fisher z values (covariances or "
                "counts?). Give correlations, or the series. If it does hold them, say --input r "
                "or z; for FSLNets' netmats, --input z-statistic."
            )
    if any(unit) and (not all(unit) or np.mean(peaks > 1.001) < 0.5) and not names[0].says_z:
        odd = names[unit.index(False) if not all(unit) else int(np.argmax(peaks))]
        raise InputError(
            f"{odd.path} is not on the scale of the other matrices, which hold r with a diagonal "
            "of 1. Convert them all to r or all to z, and say which with --input."
        )
    if not within_one or all(d.size and d.min() > 2 for d in diagonals) or names[0].says_z:
        return 1
    if "pearson" in names[0].path.name.casefold():
        return None
    # A square matrix's diagonal is mostly emptied because it was infinite; edges never had one.
    count = sum(scan.values.size for scan in scans) / 2
    if were_edges and count >= _LEAST_EDGES and are_correlations([s.values for s in scans]).all():
        reason = "no edge is beyond 1, so they are read as r; for Fisher z, say --input z"
        ledger.add("noted", reason, code="read_as_r", caution=True)
        return None
    raise InputError(
        f"The matrices of {names[0].path} lie between -1 and 1 without a diagonal of 1, so they "
        "could hold r or Fisher z. Say which: --input r or --input z."
    )
