"""Which windows show one and the same stimulus: by the events table, and by the scans."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse.csgraph import connected_components
from scipy.special import stdtr

from mindprint.cohort.columns import plain_name
from mindprint.stats.fdr import q_values

LEAST_EVENTS = 6
_STIMULUS_WORDS = re.compile(
    "stim|clip|movie|video|film|trailer|scene|image|img|picture|photo|file|item|exemplar|sound|"
    "audio|song|track|word|sentence|story"
)
# As in stim_type or image_duration, which describe a stimulus and do not name it.
_PROPERTY_WORDS = re.compile("type|class|categ|cond|dur|onset|offset|time|side|pos|size|len|level")
_EVENT_NAMES = ("event", "eventid")
# The false discovery rate at which some pair must stand out, and the p-value that links a pair.
_SURE = (0.01, 0.025)
_LIKELY = (0.15, 0.15)
_MOST_COMPARED = 4000
_LARGEST_R = 0.999


def joined(groupings: Sequence[np.ndarray]) -> np.ndarray:
    """Number the groups that arise when any grouping may link two windows; -1 links nothing."""
    n = len(groupings[0])
    links = []
    for codes in groupings:
        rows = np.flatnonzero(codes >= 0)
        _, first, own = np.unique(codes[rows], return_index=True, return_inverse=True)
        links.append([rows, rows[first][own]])
    ends = np.hstack(links)
    graph = sparse.coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(n, n))
    return np.asarray(connected_components(graph, directed=False)[1])


def usual_state(groups: np.ndarray, states: np.ndarray) -> np.ndarray:
    """The commonest state of each numbered group."""
    counts = np.zeros((groups.max() + 1, states.max() + 1))
    np.add.at(counts, (groups, states), 1)
    return np.asarray(counts.argmax(axis=1))


def stimulus_columns(details: pd.DataFrame, truth: np.ndarray) -> dict[str, np.ndarray]:
    """Per column that names stimuli, each window's stimulus, or -1 where the cell is empty.

    A column does so if its name says it, or if many values recur in it, each with one `truth`.
    A few stimuli that are shown in every state, such as a fixation cross, name nothing.
    """
    found = {}
    for name, column in details.items():
        codes, values = pd.factorize(column)
        is_pure = pd.Series(truth).groupby(codes).transform("nunique").to_numpy() == 1
        plain = plain_name(name)
        is_named = _STIMULUS_WORDS.search(plain) and not _PROPERTY_WORDS.search(plain)
        has_many = len(values) >= LEAST_EVENTS
        recurs = len(np.unique(truth)) < len(values) <= np.count_nonzero(codes >= 0) / 2
        is_label = has_many and recurs and not _is_measurement(column)
        if is_named:
            found[str(name)] = np.where(is_pure | has_many, codes, -1)
        elif is_pure[codes >= 0].all() and (plain in _EVENT_NAMES or is_label):
            found[str(name)] = codes
    return {name: codes for name, codes in found.items() if codes.max() >= 0}


def _is_measurement(column: pd.Series) -> bool:
    return pd.api.types.is_float_dtype(column) and bool((column.dropna() % 1).any())


def alike_in_scans(X: np.ndarray, stimuli: np.ndarray, states: np.ndarray) -> np.ndarray:
    """Per numbered stimulus, a group shared with those that evoke the same response, or -1.

    A response is the mean of the rows of `X`, less its state's. Stimuli of different states are
    not repeats, so their correlations show how alike two responses are by chance.
    """
    groups = np.full(stimuli.max() + 1, -1)
    counts = np.bincount(stimuli)
    compared = np.argsort(-counts, kind="stable")[: min(_MOST_COMPARED, np.count_nonzero(counts))]
    members = sparse.csr_array((np.ones(len(X), X.dtype), (stimuli, np.arange(len(X)))))
    responses = members[compared] @ X / counts[compared, None].astype(X.dtype)
    states = usual_state(stimuli, states)[compared]
    for state in np.unique(states):
        responses[states == state] -= responses[states == state].mean(axis=0)
    responses /= np.maximum(np.linalg.norm(responses, axis=1, keepdims=True), 1e-12)
    z = np.arctanh(np.clip(responses @ responses.T, -_LARGEST_R, _LARGEST_R))
    is_same = states[:, None] == states
    sizes = is_same.sum(axis=1)
    # Removing a state's mean costs its stimuli one degree of freedom.
    freedom = ((1 - 1 / sizes) @ ~is_same @ (1 - 1 / sizes)) / 2
    if freedom < 2:
        return groups
    by_chance = max(float(np.sqrt(np.mean(z[~is_same] ** 2))), 1e-6)
    t = (z + 1 / np.maximum(sizes - 1, 1)) / by_chance
    evidence = q_values(stdtr(freedom, -t[np.triu(is_same, 1)])).min()
    for state in np.unique(states[sizes > 1]):
        own = np.flatnonzero(states == state)
        pairs = t[np.ix_(own, own)][np.triu_indices(len(own), 1)]
        groups[compared[own]] = groups.max() + 1 + _clusters(pairs, evidence, freedom)
    return groups


def _clusters(pairs: np.ndarray, evidence: float, freedom: float) -> np.ndarray:
    """Sure repeats always go together, and likely ones where a state has events to spare."""
    tree = linkage(pairs.max() - pairs, "average")
    links = stdtr(freedom, tree[:, 2] - pairs.max())
    n = len(tree) + 1
    sure, likely = (n - np.sum((evidence <= q) & (links <= p)) for q, p in (_SURE, _LIKELY))
    count = min(sure, max(likely, LEAST_EVENTS)) if n >= 2 * LEAST_EVENTS else sure
    return np.arange(n) if count == n else np.asarray(fcluster(tree, count, "maxclust"))
