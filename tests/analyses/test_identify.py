"""Identification and reliability, against plain implementations."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.linalg import sqrtm
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score
from statsmodels.stats.anova import anova_lm
from statsmodels.stats.proportion import proportion_confint

import mindprint
from benchmarks.calibration import repeats
from mindprint.cli.main import main
from mindprint.stats.reliability import intraclass_correlations
from tests.cohorts import score, with_runs

SERIES = np.array(repeats.simulated(np.random.default_rng(0), 14, 3, 7), dtype=np.float32)[
    :, :, :60
]
COHORT = with_runs([{f"ses-{k + 1}": scan for k, scan in enumerate(own)} for own in SERIES])
UPPER = np.triu_indices(7, 1)


def edges(of):
    return np.array([[of(np.corrcoef(scan.T))[UPPER] for scan in own] for own in SERIES])


@pytest.fixture(scope="module")
def result():
    return mindprint.identify(COHORT)


@pytest.mark.parametrize("model", ["finn", "centred root"])
def test_accuracy_and_discriminability_equal_a_plain_computation(result, model):
    X = edges(np.asarray) if model == "finn" else edges(sqrtm) - edges(sqrtm).mean(axis=0)
    distance = "correlation" if model == "finn" else "cosine"
    right = [
        cdist(X[:, one], X[:, other], distance).argmin(axis=1) == np.arange(14)
        for one, other in permutations(range(3), 2)
    ]
    assert 0.2 < np.mean(right) < 0.95
    assert score(result, model=model) == pytest.approx(np.mean(right))
    assert score(result, model=model, scheme="1 to 3") == pytest.approx(np.mean(right[1]))
    rows = result.predictions.query("model == @model")
    assert (rows["prediction"] == rows["truth"]).mean() == pytest.approx(np.mean(right))
    person = np.repeat(np.arange(14), 3)
    areas = [
        roc_auc_score(np.delete(person != person[row], row), np.delete(distances, row))
        for row, distances in enumerate(cdist(X.reshape(42, -1), X.reshape(42, -1), distance))
    ]
    assert score(result, "discriminability", model=model) == pytest.approx(np.mean(areas))


def test_the_interval_is_wilsons_over_people_and_chance_is_one_in_them(result):
    main_row = result.scores.iloc[0]
    expected = proportion_confint(14 * main_row["value"], 14, method="wilson")
    assert (main_row["ci_low"], main_row["ci_high"]) == pytest.approx(expected, abs=1e-4)
    assert score(result, model="chance") == pytest.approx(1 / 14)
    assert result.answer("above_chance") == "yes"


def test_iccs_are_those_of_shrout_and_fleisss_example():
    ratings = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
    found = intraclass_correlations(np.reshape(ratings, (24, 1)), *np.divmod(np.arange(24), 4))
    assert np.ravel(found) == pytest.approx([0.29, 0.71], abs=0.005)


def test_an_edges_icc_equals_that_from_an_analysis_of_variance(result):
    z = edges(lambda r: np.arctanh(r - np.eye(7)))[:, :, 8]
    table = pd.DataFrame({"z": z.ravel(), "who": np.arange(42) // 3, "when": np.arange(42) % 3})
    people, visits, error = anova_lm(smf.ols("z ~ C(who) + C(when)", table).fit())["mean_sq"]
    names = COHORT.parcellations[0].regions.names
    row = result.reliability.set_index(["region_a", "region_b"]).loc[names[1], names[4]]
    spread = people + 2 * error
    expected = (people - error) / np.array([spread + 3 * (visits - error) / 14, spread])
    assert [row["icc"], row["icc_consistency"]] == pytest.approx(expected, abs=1e-5)


def test_iccs_recover_planted_variances_with_missing_scans_and_edges():
    rng = np.random.default_rng(0)
    person, occasion = np.nonzero(rng.random((200, 4)) < 0.7)
    X = rng.normal(size=(200, 300))[person] + rng.normal(size=(len(person), 300))
    X += (np.arange(4) * np.sqrt(0.6))[occasion, None]
    X[rng.random(X.shape) < 0.1] = np.nan
    assert np.mean(intraclass_correlations(X, person, occasion), axis=1) == pytest.approx(
        [1 / 3, 1 / 2], abs=0.015
    )


def test_scanners_that_tell_strangers_apart_earn_no_yes():
    assert sum(repeats.identified(seed)["above_chance"] for seed in range(12)) <= 2


def test_runs_serve_where_there_are_no_visits_and_lone_scans_are_left_out():
    runs = [{"run-1": own[0], "run-2": own[1]} for own in SERIES[:-1]] + [{"run-1": SERIES[-1, 0]}]
    found = mindprint.identify(with_runs(runs))
    assert found.scores["scheme"][0] == "runs"
    assert len(found.cohort) == 13
    assert "one_scan" in set(found.ledger["code"])
    with pytest.raises(mindprint.InputError, match="two different visits; 0 of the 14"):
        mindprint.identify(with_runs(runs), across="visits")


def test_dates_as_sessions_are_compared_by_their_order(result):
    runs = [{f"ses-{2000 + 3 * i + k}": own[k] for k in (2, 0, 1)} for i, own in enumerate(SERIES)]
    pd.testing.assert_frame_equal(mindprint.identify(with_runs(runs)).scores, result.scores)


def test_a_scan_filed_twice_does_not_identify_itself():
    copied = COHORT.map_runs(lambda i, run: replace(run, values=SERIES[i, 0]) if i < 5 else run)
    found = mindprint.identify(copied)
    assert len(found.cohort) == 9
    assert (found.ledger["code"] == "copied_scan").sum() == 10


def test_the_command_writes_its_files(tmp_path, capsys):
    (tmp_path / "data").mkdir()
    for person, visit in np.ndindex(14, 2):
        np.save(tmp_path / f"data/sub-{person}_ses-{visit}_timeseries.npy", SERIES[person, visit])
    assert main(["identify", str(tmp_path / "data"), "--out", str(tmp_path / "out")]) == 0
    assert "Finn's method matches" in capsys.readouterr().out
    assert len(pd.read_csv(tmp_path / "out/reliability.tsv", sep="\t")["icc"]) == 21


def test_the_psychosis_visits_are_identified(real_data):
    found = mindprint.identify(mindprint.load(real_data / "psychosis/series"))
    assert score(found) >= 0.95
    assert score(found, model="finn") == pytest.approx(0.77, abs=0.005)
