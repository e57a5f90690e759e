"""Connectivity, ridge, ComBat and CPM, each against its peer, small and large."""

import contextlib
import io
import logging
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from nilearn.connectome import ConnectivityMeasure
from sklearn.covariance import EmpiricalCovariance
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import PredefinedSplit, permutation_test_score

import mindprint
from benchmarks.harness import DATA, Row, timed, timed_command, timed_python
from mindprint.features.layout import to_edges
from mindprint.models.ridge_solver import PENALTIES

SERIES, TABLE = DATA / "abide" / "cc200", DATA / "abide" / "participants.tsv"
SCORED = "diagnosis == 'autism' and ados_social >= 0"
PEER_PERMUTATIONS = 3


def run() -> Iterator[Row]:
    cohort = mindprint.load(SERIES, TABLE)
    series = [np.nan_to_num(run.values) for (run,) in cohort.parcellations[0].runs]
    for regions in (16, 200):
        yield from _features(cohort.participants, [part[:, :regions] for part in series])
    yield from _cpm(cohort.where(SCORED))


def _features(people: pd.DataFrame, series: list[np.ndarray]) -> Iterator[Row]:
    from neuroHarmonize import harmonizationLearn

    size = f"871 people x {series[0].shape[1]} regions"
    ours_s, z = timed(lambda: mindprint.Connectivity("fc").transform(series), 2)
    measure = ConnectivityMeasure(EmpiricalCovariance(store_precision=False), kind="correlation")
    peer_s, r = timed(lambda: measure.fit_transform(series), 2)
    yield Row(
        f"Correlations, {size}",
        ours_s,
        "nilearn",
        peer_s,
        f"within {np.nanmax(np.abs(np.tanh(z) - to_edges(r))):.0e}",
    )

    X = np.nan_to_num(z).astype(np.float32)
    site = people["site"].to_numpy()
    age = people[["age"]]
    ours_s, ours = timed(lambda: mindprint.ComBat().fit_transform(X, site=site, covariates=age), 3)
    peer_s, theirs = timed(lambda: harmonizationLearn(X.astype(float), age.assign(SITE=site))[1], 3)
    yield Row(
        f"ComBat, {size}",
        ours_s,
        "neuroHarmonize",
        peer_s,
        f"within {np.abs(ours - theirs).max():.0e}",
    )

    cohort = mindprint.Cohort.from_arrays(series, people)
    ours_s, result = timed(
        lambda: mindprint.predict(
            cohort, target="age", features="fc", hold_out="fold", explain="none"
        )
    )
    peer = RidgeCV(np.array(PENALTIES) * X.var(axis=0).sum())
    folds = PredefinedSplit(people["fold"])
    peer_s, (error, *_) = timed(
        lambda: permutation_test_score(
            peer,
            X,
            age["age"],
            cv=folds,
            n_permutations=PEER_PERMUTATIONS,
            scoring="neg_mean_absolute_error",
        )
    )
    own = result.scores["value"][result.scores["metric"] == "mae"].iloc[0]
    agreement = f"mean error {own:.2f} and {-error:.2f}"
    scaled = peer_s * 1001 / (PEER_PERMUTATIONS + 1)
    yield Row(
        f"Tuned ridge with 1,000 permutations, {size}",
        ours_s,
        "scikit-learn RidgeCV, scaled",
        scaled,
        agreement,
    )


def run_cccpm(
    X: np.ndarray, y: np.ndarray, folds: np.ndarray, permutations: int, out: Path
) -> np.ndarray:
    """cccpm's held-out predictions from its two networks together."""
    from cccpm import CPMAnalysis, PThreshold, UnivariateEdgeSelection

    selection = UnivariateEdgeSelection("pearson", edge_selection=[PThreshold([0.01], [None])])
    peer = CPMAnalysis(
        str(out), cv=PredefinedSplit(folds), edge_selection=selection, n_permutations=permutations
    )
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        peer.run(X=X, y=y, covariates=np.random.default_rng(0).normal(size=(len(y), 1)))
    logging.disable(logging.INFO)  # cccpm turns on every library's log.
    rows = pd.read_csv(out / "cv_predictions.csv").query(
        "model == 'connectome' and network == 'both'"
    )
    return rows.sort_values("sample_index")["y_pred"].to_numpy()


def _cpm(cohort: mindprint.Cohort) -> Iterator[Row]:
    people = cohort.participants
    # The peer selects edges without regard to the site and covariates.
    settings = {"target": "age", "model": "cpm", "site": "none", "covariates": "none"}
    flags = [word for name, value in settings.items() for word in (f"--{name}", value)]
    flags += ["--hold-out", "fold", "--where", SCORED]
    X = mindprint.Connectivity("fc").transform(
        [run.values for (run,) in cohort.parcellations[0].runs]
    )
    with tempfile.TemporaryDirectory() as out:
        ours_s, peak = timed_command(
            "predict", SERIES, "--participants", TABLE, *flags, "--out", Path(out, "ours")
        )
        api_s, result = timed(lambda: mindprint.predict(cohort, hold_out="fold", **settings))
        start_s, _ = timed_python(["-c", "import cccpm"])
        peer_s, theirs = timed(
            lambda: run_cccpm(X, people["age"].to_numpy(), people["fold"], 1000, Path(out, "peer"))
        )
    ours = result.predictions.query("model == 'cpm'").sort_values("participant_id")
    # A fold that tests a person who is in ABIDE twice does not train on their other scan here.
    by_fold = (ours["prediction"] - theirs).abs().groupby(ours["fold"]).max()
    job = f"CPM, {len(people)} people x 19,900 edges, 1,000 permutations"
    agreement = f"predictions within 1e-3 in {(by_fold < 1e-3).sum()} of {len(by_fold)} folds"
    yield Row(f"{job}: Python", api_s, "cccpm", peer_s, agreement)
    yield Row(
        f"{job}: the command, from series to report",
        ours_s,
        "cccpm, from edges",
        start_s + peer_s,
        agreement,
        peak,
    )
