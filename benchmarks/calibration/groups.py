"""The verdicts of `compare`, `subtype` and `contrast`, with no flag that bears on them."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

import mindprint
from benchmarks.calibration import said_yes
from benchmarks.harness import DATA

REGIONS = 16
VOLUMES = 150
GROUPS = np.array(["control", "patient"])
Rng = np.random.Generator
# A cohort's scans, and the columns of its table.
Made = tuple[list[np.ndarray], dict[str, Any]]


def simulated(
    rng: Rng,
    people: int,
    shift: np.ndarray | float = 0,
    volumes: np.ndarray | int = VOLUMES,
    global_signal: np.ndarray | float = 0,
) -> list[np.ndarray]:
    """Regions load on four sources, each person a little differently, and `shift` moves that."""
    typical = np.random.default_rng(0).normal(0, 0.5, (4, REGIONS))
    loadings = typical + rng.normal(0, 0.15, (people, 4, REGIONS)) + shift
    lengths = np.broadcast_to(volumes, people)
    strengths = np.broadcast_to(global_signal, people)
    return [
        rng.normal(size=(length, 4)) @ own
        + rng.normal(size=(length, REGIONS))
        + rng.normal(0, strength, (length, 1))
        for own, length, strength in zip(loadings, lengths, strengths, strict=True)
    ]


def along(rng: Rng, amounts: np.ndarray, size: float) -> np.ndarray:
    """A shift in one random direction, by each person's amount."""
    return amounts[:, None, None] * rng.normal(0, size, (4, REGIONS))


def by_level(rng: Rng, levels: np.ndarray, size: float) -> np.ndarray:
    """A random shift for each level."""
    return rng.normal(0, size, (levels.max() + 1, 4, REGIONS))[levels]


def drawn(rng: Rng, logits: np.ndarray) -> np.ndarray:
    return GROUPS[1 * (rng.logistic(size=len(logits)) < logits)]


@cache
def _abide_controls() -> tuple[pd.DataFrame, list[np.ndarray]]:
    table = pd.read_csv(DATA / "abide/participants.tsv", sep="\t").query("diagnosis == 'control'")
    files = (DATA / f"abide/cc200/{person}_timeseries.npy" for person in table["participant_id"])
    scans = [np.load(file).astype(np.float32) for file in files]
    return table[["site", "age", "sex", "mean_fd"]].reset_index(drop=True), scans


def real(rng: Rng, people: int, regions: int = 30, sites: int = 6) -> Made:
    """Some of ABIDE's controls from its largest sites, on some of its regions."""
    table, scans = _abide_controls()
    largest = table["site"].value_counts().index[:sites]
    rows = rng.choice(np.flatnonzero(table["site"].isin(largest)), people, replace=False)
    columns = rng.choice(200, regions, replace=False)
    return [scans[row][:, columns] for row in rows], dict(table.iloc[rows].reset_index(drop=True))


def with_network(rng: Rng, scans: list[np.ndarray], kinds: np.ndarray, size: float) -> list:
    """People of kind 1, 2, ... share one more signal among a third of their regions."""
    planted = []
    for scan, kind in zip(scans, kinds, strict=True):
        members = np.arange(scan.shape[1]) % 3 == kind - 1
        planted.append(scan + rng.normal(0, size, (len(scan), 1)) * members * scan.std(axis=0))
    return planted


def equal_groups(rng: Rng, effect: float = 0) -> Made:
    group = np.arange(100) % 2
    return simulated(rng, 100, along(rng, group, effect)), {"dx": GROUPS[group]}


def unequal_groups(rng: Rng, few: int, volumes: int, effect: float = 0) -> Made:
    group = 1 * (np.arange(100) < few)
    scans = simulated(rng, 100, along(rng, group, effect), np.where(group, volumes, VOLUMES))
    return scans, {"dx": GROUPS[group]}


def families(rng: Rng, effect: float = 0) -> Made:
    """Relatives share their brains and mostly their group, at eight sites."""
    family = np.repeat(np.arange(50), rng.integers(1, 5, size=50))
    site = rng.integers(8, size=50)[family]
    group = drawn(rng, rng.normal(-2, 5, 50)[family])
    shift = by_level(rng, family, 0.12) + by_level(rng, site, 0.1)
    shift += along(rng, group == "patient", effect)
    scans = simulated(rng, len(family), shift, np.where(group == "patient", 80, VOLUMES))
    return scans, {"dx": group, "family_id": family, "site": site}


def numbered_scanners(rng: Rng) -> Made:
    """The middle scanner has most patients, and the shortest scans."""
    scanner = np.arange(120) % 3
    scans = simulated(rng, 120, by_level(rng, scanner, 0.15), np.where(scanner == 1, 60, VOLUMES))
    return scans, {"dx": drawn(rng, np.where(scanner == 1, 1, -1.5)), "scanner": scanner + 1}


def curved_age(rng: Rng, unknown: float = 0) -> Made:
    age = rng.uniform(-1.7, 1.7, 120)
    curve = age**2 - 1
    recorded = np.where(rng.random(120) < unknown, np.nan, 40 + 10 * age)
    scans = simulated(rng, 120, along(rng, curve, 0.1))
    return scans, {"dx": drawn(rng, 1.5 * curve), "age": recorded}


def skewed_quantity(rng: Rng, effect: float = 0) -> Made:
    """People with high scores have short scans."""
    score = rng.exponential(size=100)
    volumes = (50 + 150 * np.exp(-score)).astype(int)
    return simulated(rng, 100, along(rng, score, effect), volumes), {"dx": score}


def real_groups(rng: Rng, few: int, shortened: bool = False, effect: float = 0) -> Made:
    scans, columns = real(rng, 100)
    group = 1 * (np.arange(100) < few)
    if shortened:
        scans = [scan[:70] if own else scan for scan, own in zip(scans, group, strict=True)]
    return with_network(rng, scans, group, effect), columns | {"dx": GROUPS[group]}


def real_confounded(rng: Rng) -> Made:
    """The label follows site, age and motion, and nothing else."""
    scans, columns = real(rng, 120)
    table = pd.DataFrame(columns)
    logits = rng.normal(0, 1, 6)[pd.factorize(table["site"])[0]]
    logits += 3 * (table["age"].rank(pct=True) + table["mean_fd"].rank(pct=True) - 1)
    return scans, columns | {"dx": drawn(rng, logits.to_numpy())}


def gradient(rng: Rng, draw: Callable[[Rng], np.ndarray]) -> Made:
    return simulated(rng, 120, global_signal=np.abs(draw(rng))), {}


def heavy_tails(rng: Rng) -> Made:
    shift = rng.normal(0, 0.1, (120, 4, REGIONS)) * rng.standard_t(2, (120, 1, 1))
    return simulated(rng, 120, shift + along(rng, rng.standard_t(3, 120), 0.1)), {}


def scan_lengths(rng: Rng) -> Made:
    return simulated(rng, 120, volumes=rng.choice([40, 100, 300], 120)), {}


def known_groups(rng: Rng, column: str) -> Made:
    """People do fall into clear groups, which a column of the table explains."""
    kind = rng.integers(2, size=120)
    values = {
        "site": kind + 1,
        "sex": np.array(["F", "M"])[kind],
        "age": rng.normal(10 + 20 * kind, 2),
        "mean_fd": rng.uniform(0.05 + 0.2 * kind, 0.25 + 0.2 * kind),
    }
    return simulated(rng, 120, by_level(rng, kind, 0.25)), {column: values[column]}


def subtypes(rng: Rng, count: int, size: float, spread: float = 0) -> Made:
    """`spread` is that of a skewed gradient in the global signal."""
    scans = simulated(rng, 120, global_signal=spread * rng.gamma(4, 0.5, 120))
    return with_network(rng, scans, np.arange(120) % count, size), {}


def real_subtypes(rng: Rng, size: float) -> Made:
    scans, columns = real(rng, 120)
    return with_network(rng, scans, 1 + np.arange(120) % 2, size), columns


def _cohort(make: Callable[[Rng], Made], seed: int) -> mindprint.Cohort:
    scans, columns = make(np.random.default_rng(seed))
    return mindprint.Cohort.from_arrays(scans, pd.DataFrame(columns, index=range(len(scans))))


def compared(make: Callable[[Rng], Made], seed: int) -> dict[str, float]:
    result = mindprint.compare(_cohort(make, seed), by="dx", seed=seed)
    return {
        "groups_differ": result.answer("groups_differ") == "yes",
        "component": (result.components["p_value"] <= 0.05).any(),
        "any_edge": result.edge_tests["significant"].any(),
        "edge_p": (result.edge_tests["p_value"] <= 0.05).mean(),
        "network": result.network_tests["significant"].any(),
    }


def subtyped(make: Callable[[Rng], Made], seed: int) -> dict[str, float]:
    result = mindprint.subtype(_cohort(make, seed))
    return {
        "subtypes_exist": result.answer("subtypes_exist") == "yes",
        "subtypes": result.subtypes["subtype"].nunique(),
    }


def contrasted(make: Callable[[Rng], Made], seed: int) -> dict[str, float]:
    """On the first 48 people and 8 regions, since each cohort trains ten networks."""

    def small(rng: Rng) -> Made:
        scans, columns = make(rng)
        kept = {name: np.asarray(values)[:48] for name, values in columns.items()}
        return [scan[:, :8] for scan in scans[:48]], kept

    result = mindprint.contrast(_cohort(small, seed), target="dx", positive="patient", seed=seed)
    return said_yes(result)


COMPARE = {
    "equal groups": equal_groups,
    "25 of 100 have shorter scans": partial(unequal_groups, few=25, volumes=50),
    "8 of 100 have shorter scans": partial(unequal_groups, few=8, volumes=50),
    "25 of 100 have longer scans": partial(unequal_groups, few=25, volumes=600),
    "families at eight sites": families,
    "scanners coded 1, 2, 3": numbered_scanners,
    "curved age": curved_age,
    "curved age, a fifth unknown": partial(curved_age, unknown=0.2),
    "skewed quantity": skewed_quantity,
    "ABIDE, 12 of 100": partial(real_groups, few=12),
    "ABIDE, 25 of 100 cut short": partial(real_groups, few=25, shortened=True),
    "ABIDE, confounded": real_confounded,
    "planted, equal groups": partial(equal_groups, effect=0.025),
    "planted, 20 of 100": partial(unequal_groups, few=20, volumes=VOLUMES, effect=0.03),
    "planted in ABIDE": partial(real_groups, few=50, effect=0.3),
}
SUBTYPE = {
    "skewed gradient": partial(gradient, draw=lambda rng: rng.lognormal(-0.5, 0.5, 120)),
    "even gradient": partial(gradient, draw=lambda rng: rng.uniform(0.4, 1.4, 120)),
    "heavy tails and outliers": heavy_tails,
    "scans of three lengths": scan_lengths,
    **{
        f"groups by {column}": partial(known_groups, column=column)
        for column in ("site", "sex", "age", "mean_fd")
    },
    "ABIDE": partial(real, people=120),
    "ABIDE without its table": lambda rng: (real(rng, 120)[0], {}),
    "planted, two": partial(subtypes, count=2, size=0.43),
    "planted, three": partial(subtypes, count=3, size=0.52),
    "planted, three beside a gradient": partial(subtypes, count=3, size=0.7, spread=0.5),
    "planted in ABIDE, two": partial(real_subtypes, size=0.7),
}
CONTRAST = {
    "scanners coded 1, 2, 3": numbered_scanners,
    "families at eight sites": families,
    "ABIDE": partial(real_groups, few=24),
    "planted": partial(equal_groups, effect=0.15),
}
ROWS = {
    f"{command}, {name}": partial(run, make)
    for command, run, rows in (
        ("compare", compared, COMPARE),
        ("subtype", subtyped, SUBTYPE),
        ("contrast", contrasted, CONTRAST),
    )
    for name, make in rows.items()
}
