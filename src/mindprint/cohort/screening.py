"""Flaws in scans that would otherwise turn into plausible numbers."""

from dataclasses import replace
from functools import partial

import numpy as np

from mindprint.cohort.ledger import Ledger
from mindprint.cohort.scans import Parcellation, Run
from mindprint.errors import InputError
from mindprint.runtime.shelving import Shelf

MIN_VOLUMES = 10
_SKETCH_SIZE = 256
_SEARCHED_COORDINATES = 16
# With fewer edges, two people can be alike by chance.
_LEAST_TELLING_EDGES = 28
_DUPLICATE_SIMILARITY = 0.9999


def screen_runs(parcellation: Parcellation, ids: np.ndarray, ledger: Ledger) -> Parcellation:
    """Return the usable runs, in which every NaN is part of a whole row or a whole column."""
    screened = []
    shelf = Shelf()
    for person, runs in zip(ids, parcellation.runs, strict=True):
        pairs = ((_screen(run, person, parcellation, ledger), run) for run in runs)
        screened.append(tuple(kept.shelved(shelf, run) for kept, run in pairs if kept is not None))
    lengths = {len(run.values) for runs in screened for run in runs if not run.is_matrix}
    if len(lengths) > 1:
        reason = f"runs have {min(lengths)} to {max(lengths)} volumes; each is used whole"
        ledger.add("noted", reason, code="run_lengths", parcellation=parcellation.name)
    return replace(parcellation, runs=tuple(screened))


def _screen(run: Run, person: str, parcellation: Parcellation, ledger: Ledger) -> Run | None:
    note = partial(
        ledger.add,
        "left out",
        participant_id=person,
        parcellation=parcellation.name,
        run=run.name or None,
    )
    values = run.values
    names = parcellation.regions.names
    where = f"{person} {run.name}".strip() + f" in {parcellation.name}"
    if (
        values.ndim != 2
        or values.shape[1] != len(names)
        or (run.is_matrix and len(values) != len(names))
    ):
        raise InputError(
            f"The scan of {where} has shape {values.shape}; expected "
            f"({len(names) if run.is_matrix else 'volumes'}, {len(names)}), a column per region."
        )
    infinite = np.isinf(values)
    for row, column in np.argwhere(infinite) if infinite.any() else ():
        if not run.is_matrix or row != column:
            raise InputError(
                f"The scan of {where} holds an infinite value (row {row + 1}, region "
                f"{names[column]}). Recreate the file, or write n/a where there is no signal."
            )
    values, dead = _screen_matrix(values, where) if run.is_matrix else _screen_series(values)
    volumes = int((~np.isnan(values[:, np.argmin(dead)])).sum())
    if (~dead).sum() < min(2, len(names)) or (not run.is_matrix and volumes < MIN_VOLUMES):
        reason = f"run with no signal or under {MIN_VOLUMES} volumes"
        note(reason, code="empty_run")
        return None
    for column in np.flatnonzero(dead):
        reason = "a constant or empty region; the person is kept"
        note(reason, code="dead_region", region=names[column])
    if not run.is_matrix and volumes < len(values):
        censored = len(values) - volumes
        note(f"{censored} censored or incomplete volumes", code="censored_volumes")
    return replace(run, values=values)


def _screen_series(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if len(values) == 0:
        return values, np.ones(values.shape[1], dtype=bool)
    dead = ~(np.fmax.reduce(values, axis=0) > np.fmin.reduce(values, axis=0))
    gaps = np.isnan(values)
    if (~dead).sum() > 2 and not values[:, np.argmin(dead)].all():
        # AFNI and others censor a volume by setting all of it to zero.
        gaps[(values[:, ~dead] == 0).all(axis=1)] = True
    if not dead.any() and not gaps.any():
        return values, dead
    # A region with many gaps goes; otherwise its gaps would censor much of the run.
    acquired = ~gaps[:, ~dead].all(axis=1)
    dead |= gaps[acquired].sum(axis=0) > 0.2 * acquired.sum()
    values = values.copy()
    values[gaps[:, ~dead].any(axis=1)] = np.nan
    # What varied only in censored volumes is constant now.
    dead |= ~(np.fmax.reduce(values, axis=0) > np.fmin.reduce(values, axis=0))
    values[:, dead] = np.nan
    return values, dead


def _screen_matrix(values: np.ndarray, where: str) -> tuple[np.ndarray, np.ndarray]:
    is_plain = np.abs(values).max() <= 1 and np.abs(values - values.T).max() <= 1e-3
    if is_plain and (np.diag(values) == 1).all() and (np.count_nonzero(values, axis=0) > 1).all():
        return values, np.zeros(len(values), dtype=bool)
    values = values.copy()
    np.fill_diagonal(values, np.nan)
    if (np.abs(values) > 1.001).any() or not np.allclose(
        values, values.T, atol=1e-3, equal_nan=True
    ):
        raise InputError(
            f"The matrix of {where} is not a symmetric matrix of correlations between -1 and 1. "
            "If it holds Fisher z values, say so (--input z), or pass tanh(z)."
        )
    dead = ~(np.abs(values) > 0).any(axis=0)
    np.fill_diagonal(values, 1)
    if np.isnan(values[~dead][:, ~dead]).any():
        raise InputError(
            f"The matrix of {where} lacks single connections. Give it whole and unthresholded; "
            "only a whole region may be n/a."
        )
    values[dead] = values[:, dead] = np.nan
    return values, dead


def find_duplicates(parcellation: Parcellation) -> list[tuple[int, int]]:
    """Pairs of people with the same scan, even if one copy was rounded, rescaled or cut short."""
    owners = [person for person, runs in enumerate(parcellation.runs) for _ in runs]
    sketches = [_sketch(run) for runs in parcellation.runs for run in runs]
    # Linking each run to its first twin is enough to join every group.
    twins = _first_twins(np.reshape(sketches, (-1, _SKETCH_SIZE)))
    pairs = {(owners[first], owners[second]) for first, second in twins}
    return sorted(pair for pair in pairs if pair[0] != pair[1])


def _first_twins(sketches: np.ndarray) -> list[tuple[int, int]]:
    """For each row that nearly equals an earlier one, the earliest such row and itself.

    Close unit vectors are at least as close in a few coordinates, so only those are searched.
    """
    from scipy.spatial import KDTree

    telling = np.flatnonzero(sketches.any(axis=1))
    if len(telling) < 2:
        return []
    searched = np.argsort(sketches.var(axis=0))[-_SEARCHED_COORDINATES:]
    radius = np.sqrt(2 * (1 - _DUPLICATE_SIMILARITY))
    points = sketches[np.ix_(telling, searched)]
    # query_pairs would be quadratic: in so many dimensions, all the tree's cells touch.
    pairs = []
    for row, near in zip(telling, KDTree(points).query_ball_point(points, radius), strict=True):
        if len(near) > 1:
            others = telling[near]
            twins = others[sketches[others] @ sketches[row] > _DUPLICATE_SIMILARITY]
            if twins.min(initial=row) < row:
                pairs.append((int(twins.min()), int(row)))
    return pairs


def _sketch(run: Run) -> np.ndarray:
    """A unit vector made from a run's first volumes, or from some of a matrix's edges; or zeros."""
    sketch = np.zeros(_SKETCH_SIZE, dtype=np.float32)
    if run.is_matrix:
        part = np.nan_to_num(run.values[~np.tri(len(run.values), dtype=bool)])
        if len(part) < _LEAST_TELLING_EDGES:
            return sketch
    else:
        volumes = max(MIN_VOLUMES, _SKETCH_SIZE // run.values.shape[1])
        part = run.values[:volumes]
        if not np.isfinite(part).all():
            part = np.nan_to_num(run.values[run.kept_volumes][:volumes])
        part = part - part.mean(axis=0, dtype=float)
        part = (part / np.maximum(np.linalg.norm(part, axis=0), 1e-30)).ravel()
    spaced = part[:: max(1, len(part) // _SKETCH_SIZE)][:_SKETCH_SIZE]
    sketch[: len(spaced)] = spaced - spaced.mean()
    return np.asarray(sketch / max(float(np.linalg.norm(sketch)), 1e-30))
