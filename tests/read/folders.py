"""Small folders of scans for the readers' tests."""

import numpy as np
import pandas as pd


def series(seed, volumes=30, regions=4):
    return np.random.default_rng(seed).normal(size=(volumes, regions)).astype(np.float32)


def write(path, content, encoding="utf-8"):
    """Text, a DataFrame (as a TSV) or an array (as .npy, or as bare text)."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        path.write_bytes(content.encode(encoding))
    elif isinstance(content, pd.DataFrame):
        content.to_csv(path, sep="\t", index=False, na_rep="n/a")
    elif path.suffix == ".npy":
        np.save(path, content)
    else:
        np.savetxt(path, content, delimiter="\t")
    return path


def scans(folder, ids=("sub-01", "sub-02", "sub-03")):
    for seed, person in enumerate(ids):
        write(folder / f"{person}_timeseries.npy", series(seed))
    return folder


def first_run(cohort, person=0):
    return cohort.parcellations[0].runs[person][0]


def reasons(result):
    return "\n".join(
        f"{e.reason} {e.participant_id} {e.parcellation} {e.run} {e.region}"
        for e in result.ledger.entries
    )


def cells(*items):
    """A MATLAB cell array of one row."""
    array = np.empty((1, len(items)), dtype=object)
    for position, item in enumerate(items):
        array[0, position] = item
    return array


def run_names(cohort):
    pairs = zip(cohort.ids, cohort.parcellations[0].runs, strict=True)
    return {person: [run.name for run in runs] for person, runs in pairs}
