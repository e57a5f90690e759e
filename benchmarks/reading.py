"""Reading a cohort, with hashing and screening, beside numpy's bare loaders."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import DATA, Row, timed
from mindprint.cohort import Cohort
from mindprint.read.cohort import load


def _agreement(cohort: Cohort, arrays: list[np.ndarray]) -> str:
    """Constant regions are missing in the cohort, and are not compared."""
    pairs = zip(cohort.parcellations[0].runs, arrays, strict=True)
    gap = max(np.nanmax(np.abs(runs[0].values - a.astype(np.float32))) for runs, a in pairs)
    assert gap == 0, gap
    return "identical in float32"


def run() -> Iterator[Row]:
    folder, table = DATA / "abide" / "cc200", DATA / "abide" / "participants.tsv"
    files = sorted(folder.glob("*.npy"))
    ours_s, cohort = timed(lambda: load([folder], [table]), repeats=3)
    arrays = [np.load(path) for path in files]
    yield Row(f"read {len(files)} CC200 .npy files", ours_s, agreement=_agreement(cohort, arrays))

    with tempfile.TemporaryDirectory() as scratch:
        texts = [Path(scratch, f"Site_{path.name[4:11]}_rois_cc200.1D") for path in files]
        header = "\t".join(f"#{label}" for label in range(1, 201))
        for path, values in zip(texts, arrays, strict=True):
            np.savetxt(path, values.astype(float), "%.6f", "\t", header=header, comments="")
        ours_s, cohort = timed(lambda: load([Path(scratch)], [table]), repeats=2)
        peer_s, arrays = timed(lambda: [np.loadtxt(path) for path in texts], repeats=2)
    job = f"read {len(files)} CC200 .1D files"
    yield Row(job, ours_s, "numpy.loadtxt", peer_s, _agreement(cohort, arrays))
