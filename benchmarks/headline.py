"""The whole ABIDE command against nilearn's tangent pipeline on the same ten folds."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from nilearn.connectome import ConnectivityMeasure
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

import mindprint
from benchmarks.harness import DATA, Row, timed, timed_command

SERIES, TABLE = DATA / "abide" / "cc200", DATA / "abide" / "participants.tsv"
SETTINGS = {"target": "diagnosis", "positive": "autism", "site": "site", "hold_out": "fold"}


def run() -> Iterator[Row]:
    flags = [
        word for name, value in SETTINGS.items() for word in (f"--{name.replace('_', '-')}", value)
    ]
    with tempfile.TemporaryDirectory() as out:
        seconds, peak = min(
            timed_command("predict", SERIES, "--participants", TABLE, *flags, "--out", out)
            for _ in range(2)
        )
        ours = pd.read_csv(Path(out, "predictions.tsv"), sep="\t").query(
            "model == 'ridge' and fold == 1"
        )
    api_s, _ = timed(lambda: mindprint.predict(mindprint.load(SERIES, TABLE), **SETTINGS))
    people = pd.read_csv(TABLE, sep="\t")
    train, test = people[people["fold"] != 1], people[people["fold"] == 1]

    def series(rows: pd.DataFrame) -> list[np.ndarray]:
        return [
            np.load(SERIES / f"{name}_timeseries.npy").astype(float)
            for name in rows["participant_id"]
        ]

    peer = make_pipeline(ConnectivityMeasure(kind="tangent", vectorize=True), LogisticRegression())
    fold_s, scores = timed(
        lambda: peer.fit(series(train), train["diagnosis"] == "autism").decision_function(
            series(test)
        )
    )
    aucs = (
        roc_auc_score(ours["truth"] == "autism", ours["score"]),
        roc_auc_score(test["diagnosis"] == "autism", scores),
    )
    agreement = "AUC in that fold {:.2f} and {:.2f}".format(*aucs)
    name = "nilearn tangent, one fold x 10"
    yield Row(
        "ABIDE CC200 command, with 1,000 permutations and the report",
        seconds,
        name,
        10 * fold_s,
        agreement,
        peak,
    )
    yield Row("The same through Python, without the report", api_s, name, 10 * fold_s, agreement)
