"""Simulated cohorts in which the truth is known."""

import numpy as np
import pandas as pd

from mindprint.cohort import Cohort, Regions
from mindprint.errors import InputError

TR_S = 2.0
# Pairs of columns whose connection differs between the groups, and others that follow age.
PLANTED_EDGES = ((0, 7), (2, 9), (4, 11), (1, 6))
AGE_EDGES = ((3, 8), (5, 10))
_NETWORK_CENTRES_MM = {
    "Frontal": (28, 36, 22),
    "Parietal": (34, -52, 44),
    "Temporal": (52, -22, -8),
    "Occipital": (20, -84, 6),
}


def simulated_regions(count: int) -> Regions:
    """Left and right regions of four networks, at made-up but plausible places."""
    names = list(_NETWORK_CENTRES_MM)
    pairs = np.arange(count) // 2
    networks = [names[pair % len(names)] for pair in pairs]
    scatter = np.random.default_rng(1).uniform(-14, 14, (count, 3))[pairs]
    xyz = np.array([_NETWORK_CENTRES_MM[network] for network in networks]) + scatter
    xyz[::2, 0] *= -1
    titles = tuple(f"{networks[i]}{pairs[i] // len(names) + 1}_{'LR'[i % 2]}" for i in range(count))
    return Regions(Regions.numbered(count).labels, titles, xyz.round(1), tuple(networks))


def simulate_cohort(
    n_people: int = 180,
    n_regions: int = 24,
    *,
    effect: float = 0.15,
    n_sites: int = 3,
    site_effect: float = 0.2,
    age_gap: float = 4.0,
    seed: int = 0,
) -> Cohort:
    """Simulate patients and controls at several sites, with a planted effect and a confound.

    Patients have four stronger connections (columns 0-7, 2-9, 4-11 and 1-6, counted from 0) and a
    higher `severity`. They are also older, and age strengthens two others (3-8 and 5-10).

    Parameters
    ----------
    n_people : int
        Half of them are patients.
    n_regions : int
        At least 12. They have coordinates, and belong to four networks.
    effect : float
        About how much higher the planted correlations are in patients; 0 plants nothing.
    n_sites : int
        People are spread over the sites at random.
    site_effect : float
        The size of the signals that a site's scanner adds, relative to the noise.
    age_gap : float
        How many years older the patients are.
    seed : int
        The same seed gives the same cohort.

    Returns
    -------
    Cohort
        A (volume, region) series per person, of 120 to 180 volumes at a TR of 2 s, and the
        columns `group`, `site`, `age`, `sex`, `mean_fd` and `severity`.

    Examples
    --------
    >>> cohort = simulate_cohort(20, 12)
    >>> cohort.participants["group"].value_counts().sort_index().to_dict()
    {'control': 10, 'patient': 10}
    """
    _require_at_least("n_people", n_people, 1)
    _require_at_least("n_regions", n_regions, int(np.max(PLANTED_EDGES + AGE_EDGES)) + 1)
    _require_at_least("n_sites", n_sites, 1)
    rng = np.random.default_rng(seed)
    regions = simulated_regions(n_regions)
    is_patient = rng.permutation(n_people) % 2 == 1
    site = rng.integers(n_sites, size=n_people)
    age = (rng.normal(28, 6, n_people) + age_gap * is_patient).round(1)
    burden = is_patient + rng.normal(0, 0.3, n_people)
    scanners = rng.normal(0, site_effect, (n_sites, 2, n_regions))
    series = []
    for person in range(n_people):
        volumes = 120 + 20 * (site[person] % 4)
        own = (
            _background(volumes, regions, rng)
            + rng.normal(size=(volumes, 2)) @ scanners[site[person]]
        )
        _couple(own, PLANTED_EDGES, 0.15 + effect * burden[person], rng)
        _couple(own, AGE_EDGES, 0.25 + 0.015 * (age[person] - 28), rng)
        series.append(own)
    participants = pd.DataFrame(
        {
            "participant_id": _ids(n_people),
            "group": np.where(is_patient, "patient", "control"),
            "site": [f"site{number + 1}" for number in site],
            "age": age,
            "sex": rng.choice(["F", "M"], n_people),
            "mean_fd": rng.gamma(4, 0.03, n_people).round(3),
            "severity": (10 + 6 * burden + rng.normal(0, 1, n_people)).round(),
        }
    )
    return Cohort.from_arrays(series, participants, regions=regions, tr_s=TR_S, name="simulated")


def simulate_film(
    n_people: int = 40,
    n_regions: int = 24,
    *,
    effect: float = 0.5,
    n_events: int = 12,
    seed: int = 0,
) -> tuple[Cohort, pd.DataFrame]:
    """Simulate people who watch one film, with two states planted in it.

    "social" events raise the first two regions, and "physical" ones the next two. Every event
    also has a pattern of its own, so that any labelling of the events can be recognised.

    Parameters
    ----------
    n_people : int
        They are aged 6 to 30.
    n_regions : int
        At least 4. They have coordinates, and belong to four networks.
    effect : float
        A state raises its regions by twice this, relative to the noise; 0 plants nothing.
    n_events : int
        Each lasts 10 s, and half of them are of each state.
    seed : int
        The same seed gives the same film and people.

    Returns
    -------
    cohort : Cohort
        A (volume, region) series per person at a TR of 2 s, and the columns `age` and `stage`.
    events : pandas.DataFrame
        A row per event: `onset` and `duration` in seconds, and `trial_type`.

    Examples
    --------
    >>> cohort, events = simulate_film(10, n_events=4)
    >>> len(cohort), events["onset"].tolist()
    (10, [20.0, 46.0, 72.0, 98.0])
    """
    _require_at_least("n_people", n_people, 1)
    _require_at_least("n_regions", n_regions, 4)
    _require_at_least("n_events", n_events, 1)
    rng = np.random.default_rng(seed)
    regions = simulated_regions(n_regions)
    states = rng.permutation(n_events) % 2
    onsets = 20.0 + 26 * np.arange(n_events)
    film = np.zeros((int(onsets[-1] / TR_S) + 20, n_regions))
    for onset, state in zip(onsets, states, strict=True):
        rows = int((onset + 4) / TR_S) + np.arange(5)
        film[rows] += rng.normal(0, 0.2, n_regions) + rng.normal(0, 0.15, (5, n_regions))
        film[rows, 2 * state : 2 * state + 2] += 2 * effect
    ages = rng.uniform(6, 30, n_people).round(1)
    participants = pd.DataFrame(
        {
            "participant_id": _ids(n_people),
            "age": ages,
            "stage": np.where(ages < 18, "child", "adult"),
        }
    )
    series = [film + _background(len(film), regions, rng) for _ in range(n_people)]
    events = pd.DataFrame(
        {"onset": onsets, "duration": 10.0, "trial_type": np.array(["social", "physical"])[states]}
    )
    return Cohort.from_arrays(series, participants, regions=regions, tr_s=TR_S, name="film"), events


def _require_at_least(name: str, value: int, least: int) -> None:
    if value < least:
        raise InputError(f"The simulation needs {name} of at least {least}; got {value}.")


def _ids(count: int) -> list[str]:
    return [f"sub-{number + 1:0{len(str(count))}d}" for number in range(count)]


def _background(volumes: int, regions: Regions, rng: np.random.Generator) -> np.ndarray:
    """Noise, a signal for each network and a global one, in strengths that vary by person."""
    membership = pd.get_dummies(np.array(regions.networks)).to_numpy(float).T
    loadings = np.vstack([0.6 * membership, np.full(len(regions), 0.3)])
    loadings *= rng.normal(1, 0.15, loadings.shape)
    return np.asarray(
        rng.normal(size=(volumes, len(regions)))
        + rng.normal(size=(volumes, len(loadings))) @ loadings
    )


def _couple(
    series: np.ndarray,
    edges: tuple[tuple[int, int], ...],
    strength: float,
    rng: np.random.Generator,
) -> None:
    """Give each pair a common signal, which raises its correlation by about `strength`."""
    share = float(np.clip(strength, 0, 0.9))
    for pair in edges:
        common = 1.2 * rng.normal(size=(len(series), 1))
        series[:, pair] = np.sqrt(1 - share) * series[:, pair] + np.sqrt(share) * common
