"""What tells one person's scans from another's, in the parcellation with the most regions."""

from dataclasses import replace

import numpy as np

from mindprint.cohort import Cohort, Parcellation, Run
from mindprint.features.scaling import centred_on, column_means
from mindprint.runtime.caching import cached
from mindprint.samples.people import measure_roots

# More regions cost time for little gain.
_MOST_REGIONS = 400
_TRAIT_WEIGHTS = (2, 1)
# Series that were z-scored differ in loudness only by rounding.
_LEAST_TRAIT_SPREAD = 0.1
_COURSE_REGIONS = 32
_COURSE_STEPS = 32
_STEP_VOLUMES = 3


def connections(cohort: Cohort) -> np.ndarray:
    """(person, edge) `root` features, which a person's other scans share."""
    finest = _finest(cohort)
    if len(finest.regions) < 2:
        return np.empty((len(cohort), 0), dtype=np.float32)

    def roots_of(parcellation: Parcellation) -> np.ndarray:
        return measure_roots(replace(cohort, parcellations=(parcellation,), is_change=False))

    if len(finest.regions) <= _MOST_REGIONS:
        return roots_of(finest)
    some = _spaced(finest, _MOST_REGIONS // 2)
    return cached(("connections", finest.runs), lambda: roots_of(finest.take_regions(some)))


def with_regional_traits(cohort: Cohort, edges: np.ndarray) -> np.ndarray:
    """Few regions have too few `edges`, so their loudness and smoothness stand beside them."""
    runs = [own[0] for own in _finest(cohort).runs]
    traits = np.array([_loudness_and_smoothness(run) for run in runs]).swapaxes(0, 1)
    unit = _spread(edges)
    weighted = (
        trait * weight * unit / max(_spread(trait), _LEAST_TRAIT_SPREAD)
        for trait, weight in zip(traits, _TRAIT_WEIGHTS, strict=True)
    )
    return np.hstack([edges, *weighted], dtype=np.float32)


def time_courses(cohort: Cohort) -> np.ndarray:
    """How some regions rise and fall early in each first run, which other pipelines preserve.

    The rows of people with matrices are zero.
    """
    finest = _finest(cohort)
    regions = _spaced(finest, _COURSE_REGIONS)
    return np.array([_course(runs[0], regions) for runs in finest.runs])


def _finest(cohort: Cohort) -> Parcellation:
    return max(cohort.parcellations, key=lambda one: len(one.regions))


def _spaced(parcellation: Parcellation, most: int) -> np.ndarray:
    return np.unique(np.linspace(0, len(parcellation.regions) - 1, most).astype(int))


def _spread(X: np.ndarray) -> float:
    return float(centred_on(X, column_means(X)).std())


def _loudness_and_smoothness(run: Run) -> np.ndarray:
    """Each region's log variance beside the others', and its autocorrelation at one volume."""
    if run.is_matrix:
        return np.full((2, run.values.shape[1]), np.nan)
    series = run.values[run.kept_volumes].astype(float)
    series -= series.mean(axis=0)
    variance = (series**2).mean(axis=0)
    loudness = np.log(variance)
    smoothness = (series[1:] * series[:-1]).mean(axis=0) / variance
    return np.array([loudness - np.nanmean(loudness), np.arctanh(smoothness)])


def _course(run: Run, regions: np.ndarray) -> np.ndarray:
    volumes = np.full((_COURSE_STEPS * _STEP_VOLUMES, len(regions)), np.nan, dtype=np.float32)
    if not run.is_matrix:
        start = run.values[: len(volumes), regions]
        volumes[: len(start)] = start
    # Changes between short sums keep the frequencies that every pipeline passes.
    steps = volumes.reshape(_COURSE_STEPS, _STEP_VOLUMES, -1).sum(axis=1)
    changes = np.nan_to_num(np.diff(steps, axis=0))
    changes /= np.maximum(np.linalg.norm(changes, axis=0), 1e-30)
    # Some pipelines remove the global signal.
    return (changes - changes.mean(axis=1, keepdims=True)).ravel()
