"""How well repeated scans agree: edge by edge, and as wholes."""

import numpy as np

from mindprint.runtime.arrays import pieces


def intraclass_correlations(
    X: np.ndarray, person: np.ndarray, occasion: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """ICC(2,1) and ICC(3,1) of each column of `X` (scan, edge): agreement, and consistency.

    `person` and `occasion` number each scan's from 0. The variances are Henderson's method III
    estimates, which allow for missing scans and edges, and otherwise equal Shrout and Fleiss's.
    """
    shape = (person.max() + 1, occasion.max() + 1)
    agreement = np.empty(X.shape[1])
    consistency = np.empty(X.shape[1])
    for columns in pieces(X.shape[1], 8 * shape[0] * shape[1]):
        grid = np.full((columns.stop - columns.start, *shape), np.nan)
        grid[:, person, occasion] = X[:, columns].T
        with np.errstate(invalid="ignore", divide="ignore"):
            of_people, of_occasions, error = _variances(grid)
            agreement[columns] = of_people / (of_people + of_occasions + error)
            consistency[columns] = of_people / (of_people + error)
    return agreement, consistency


def _variances(grid: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Between people, between occasions and left over, from (edge, person, occasion) values."""
    seen = ~np.isnan(grid)
    of_person = seen.sum(axis=2, keepdims=True)
    of_occasion = seen.sum(axis=1, keepdims=True)
    n_scans = seen.sum(axis=(1, 2))
    n_people = (of_person > 0).sum(axis=(1, 2))
    n_occasions = (of_occasion > 0).sum(axis=(1, 2))
    within_people = np.nan_to_num(grid - np.nansum(grid, axis=2, keepdims=True) / of_person)
    within_occasions = np.nan_to_num(grid - np.nansum(grid, axis=1, keepdims=True) / of_occasion)
    # The occasions' normal equations, once each person's mean is allowed for.
    normal = (
        of_occasion * np.eye(grid.shape[2])
        - (seen / np.maximum(of_person, 1)).swapaxes(1, 2) @ seen
    )
    totals = within_people.sum(axis=1)
    inverse = np.linalg.pinv(normal, 1e-9, hermitian=True)
    occasion_squares = np.einsum("ej,ejk,ek->e", totals, inverse, totals)
    error_squares = (within_people**2).sum(axis=(1, 2)) - occasion_squares
    people_squares = (within_occasions**2).sum(axis=(1, 2)) - error_squares
    freedom = n_scans - n_people - n_occasions + 1
    error = np.where(freedom > 0, error_squares / freedom, np.nan)
    return (
        (people_squares - (n_people - 1) * error) / (n_scans - n_occasions),
        (occasion_squares - (n_occasions - 1) * error) / (n_scans - n_people),
        error,
    )


def discriminability(similarity: np.ndarray, is_own: np.ndarray, row: int) -> np.ndarray:
    """For each other scan of one scan's person, the share of strangers' scans that lie further.

    `similarity` is of the scan at `row` to every scan. The mean over all scans' shares is the
    discriminability of Bridgeford et al. 2021.
    """
    strangers = similarity[~is_own]
    own = np.delete(similarity, row)[np.delete(is_own, row), None]
    return np.asarray(((strangers < own) + 0.5 * (strangers == own)).mean(axis=1))
