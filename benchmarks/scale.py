"""The default commands at biobank size, on simulated cohorts with a planted effect."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.lib.format import open_memmap

from benchmarks.harness import Row, timed_command
from mindprint import simulate_film
from mindprint.features.connectivity import pearson
from mindprint.report.records import write_tables
from mindprint.studies.demo import write_cohort

_VOLUMES = 180
_NETWORKS = 7


def run() -> Iterator[Row]:
    yield timed_predict(8710, 200)
    yield timed_predict(1000, 1000)
    yield timed_predict(40_000, 100, as_matrices=True)
    yield _film()


def _first_score(out: Path, metric: str) -> str:
    scores = pd.read_csv(out / "scores.tsv", sep="\t")
    return (
        f"{metric} {scores['value'][scores['metric'] == metric].iloc[0]:.2f} for the planted effect"
    )


def write_biobank(folder: Path, people: int, regions: int, as_matrices: bool = False) -> Path:
    """Twenty sites, some siblings and dead regions, and a weak effect of `group` in one network."""
    rng = np.random.default_rng(0)
    family = np.cumsum(rng.random(people) > 0.05)
    table = pd.DataFrame(
        {
            "participant_id": [f"sub-{number:06}" for number in range(people)],
            "group": rng.choice(["control", "patient"], people),
            "site": rng.integers(20, size=people + 1)[family],
            "family": family,
            "age": rng.uniform(45, 80, people).round(1),
            "sex": rng.choice(["F", "M"], people),
            "mean_fd": rng.lognormal(-2, 0.4, people).round(3),
        }
    )
    network = np.arange(regions) % _NETWORKS
    labels = np.arange(1, regions + 1)
    listed = pd.DataFrame({"label": labels, "name": labels, "network": [f"N{k}" for k in network]})
    data = folder / "data"
    data.mkdir(parents=True)
    write_tables({"participants": table}, folder)
    write_tables({"regions": listed}, data)
    if as_matrices:
        data /= "matrices.npy"
        stack = open_memmap(data, "w+", np.float32, (people, regions, regions))
    for number, person in enumerate(table.itertuples()):
        strengths = rng.normal(0.6, 0.1, _NETWORKS)
        strengths[0] += 0.08 * (person.group == "patient")
        strengths[1] -= 0.01 * (person.age - 60)
        series = rng.standard_normal((_VOLUMES, regions), np.float32)
        series += (strengths * rng.normal(size=(_VOLUMES, _NETWORKS)))[:, network]
        series += 0.5 * rng.normal(size=(_VOLUMES, 1))
        series[:, rng.integers(regions)] *= number % 50 > 0
        if as_matrices:
            stack[number] = pearson(series)
        else:
            np.save(data / f"{person.participant_id}.npy", series.astype(np.float16))
    return data


def timed_predict(people: int, regions: int, as_matrices: bool = False) -> Row:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        data = write_biobank(folder, people, regions, as_matrices)
        flags = ["--participants", folder / "participants.tsv", "--target", "group"]
        seconds, peak = timed_command("predict", data, *flags, "--out", folder / "out")
        kind = "one stack of matrices" if as_matrices else "series"
        job = f"predict, {people:,} people x {regions:,} regions, from {kind}"
        return Row(job, seconds, agreement=_first_score(folder / "out", "auc"), peak_mb=peak)


def _film() -> Row:
    cohort, events = simulate_film(100, 200, n_events=152)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_cohort(cohort, folder)
        write_tables({"events": events}, folder)
        seconds, peak = timed_command(
            "decode",
            folder / "series",
            "--events",
            folder / "events.tsv",
            "--tr",
            2,
            "--out",
            folder / "out",
        )
        job = "decode, 100 people x 200 regions, a 2,000-volume film with 152 events"
        return Row(job, seconds, agreement=_first_score(folder / "out", "accuracy"), peak_mb=peak)
