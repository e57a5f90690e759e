"""`decode` on a long task in a large cohort, and on thousands of short trials."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import DATA, Row, timed_command


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        abide = DATA / "abide"
        table = ["--participants", abide / "participants.tsv", "--target", "diagnosis"]
        options = ["--hold-out", "fold", "--out", folder / "abide"]
        abide_s, _ = timed_command("predict", abide / "cc200", *table, *options)
        long_task = write_long_task(folder / "long")
        seconds, peak = timed_command("decode", *long_task)
        job = "decode, 290 people x 380 volumes x 290 regions, TR 0.8 s"
        yield Row(job, seconds, agreement=f"{seconds / abide_s:.2f} times ABIDE's", peak_mb=peak)
        for n_runs in (3, 12, 48):
            seconds, peak = timed_command("decode", *write_trials(folder / str(n_runs), n_runs))
            yield Row(f"decode, {6 * 96 * n_runs:,} short trials", seconds, peak_mb=peak)


def write_long_task(folder: Path) -> list[object]:
    """Sixteen 12 s events in two states, which everyone shares. Returns the command's arguments."""
    rng = np.random.default_rng(0)
    states = rng.permutation(16) % 2
    onsets = 6 + 18 * np.arange(16)
    patterns = rng.normal(0, 0.03, (2, 290))[states] + rng.normal(0, 0.03, (16, 290))
    signal = np.zeros((380, 290))
    for onset, pattern in zip(onsets, patterns, strict=True):
        signal[round((onset + 4) / 0.8) :][:15] = pattern
    (folder / "series").mkdir(parents=True)
    networks = rng.normal(0, 0.3, (8, 290))
    for person in range(290):
        series = signal + rng.normal(size=signal.shape) + rng.normal(size=(380, 8)) @ networks
        np.save(folder / "series" / f"sub-{person}_timeseries.npy", series.astype(np.float32))
    events = {"onset": onsets, "duration": 12, "trial_type": np.array(["a", "b"])[states]}
    return _arguments(folder, pd.DataFrame(events), 0.8)


def write_trials(folder: Path, n_runs: int) -> list[object]:
    """Six people, and eight states in blocks of 12 trials, in each run's own order."""
    rng = np.random.default_rng(0)
    patterns = rng.normal(0, 0.6, (8, 20))
    onsets = (12 + 36 * np.arange(8)[:, None] + 2 * np.arange(12)).ravel()
    (folder / "series").mkdir(parents=True)
    tables = []
    for person, number in np.ndindex(6, n_runs):
        states = rng.permutation(8).repeat(12)
        series = rng.normal(size=(125, 20))
        series[np.round((onsets + 4) / 2.5).astype(int)] += patterns[states]
        np.save(folder / "series" / f"sub-{person}_run-{number + 1}_timeseries.npy", series)
        events = pd.DataFrame({"onset": onsets, "duration": 0.5, "trial_type": states})
        tables.append(events.assign(participant_id=f"sub-{person}", run=number + 1))
    return _arguments(folder, pd.concat(tables), 2.5)


def _arguments(folder: Path, events: pd.DataFrame, tr_s: float) -> list[object]:
    path = folder / "events.tsv"
    events.to_csv(path, sep="\t", index=False)
    return [folder / "series", "--events", path, "--tr", tr_s, "--out", folder / "out"]
