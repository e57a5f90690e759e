import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, Ridge

import mindprint
from mindprint.cohort import Ledger, Regions
from mindprint.datasets.anatomy import anatomy_table
from mindprint.evaluate.held_out import HeldOut
from mindprint.evaluate.splits import Fold
from mindprint.evaluate.targets import Target
from mindprint.explain.feature_index import FeatureIndex
from mindprint.explain.network_scores import held_out_by_network
from mindprint.explain.networks import NetworkIndex, Outcomes, network_patterns
from mindprint.features.connectivity import fisher_z, pearson, standardise
from mindprint.features.layout import Block, edge_ends
from mindprint.samples.samples import SampleInfo, Samples

NETWORKS = np.repeat(["large", "middle", "small", "tiny"], [12, 6, 4, 2])
LABELS = Regions.numbered(24).labels
REGIONS = Regions(LABELS, LABELS, None, tuple(NETWORKS))
FIRST, SECOND = (NETWORKS[end] for end in edge_ends(24))


def index_of(regions):
    features = FeatureIndex((Block("fc", "data", len(regions)),), {"data": regions})
    return NetworkIndex(features, anatomy_table({"data": regions}, Ledger()))


INDEX = index_of(REGIONS)


def info_of(count, confounds=None):
    people = np.arange(count)
    table = pd.DataFrame(confounds, index=people)
    sites = table["site"].to_numpy() if "site" in table else np.full(count, "")
    return SampleInfo(people, people, sites, table, table)


def patterns(X, y, confounds=None, index=INDEX):
    outcomes = Outcomes.of(Target("y", y * 1.0), info_of(len(y), confounds), 199, 0)
    table = network_patterns(X.__getitem__, index, outcomes)
    return table.set_index(["network_a", "network_b"])


def passing(table):
    return set(table.index[table["p_value"] <= 0.05])


def noise(rng, people=120):
    """Edges that share a factor of the whole brain, as real ones do."""
    return rng.normal(size=(people, len(FIRST))) + 0.5 * rng.normal(size=(people, 1))


def test_the_pattern_is_the_mean_partial_correlation_of_a_pairs_edges():
    rng = np.random.default_rng(0)
    X, age = noise(rng), rng.integers(2, size=(120, 1))
    y = X[:, 0] + age[:, 0]
    residuals = np.column_stack([y, X]) - LinearRegression().fit(age, np.c_[y, X]).predict(age)
    r = pd.Series(np.corrcoef(residuals.T)[0, 1:]).groupby([FIRST, SECOND])
    table = patterns(X, y, {"age": age[:, 0]})
    np.testing.assert_allclose(table["pattern"], r.mean()[table.index], atol=1e-6)
    assert table["edges"].tolist() == r.size()[table.index].tolist()


def test_a_small_network_is_found_with_its_sign_beside_a_large_one():
    rng = np.random.default_rng(1)
    y = rng.normal(size=120)
    table = patterns(noise(rng) - 0.6 * np.outer(y, (FIRST == SECOND) & (FIRST == "small")), y)
    assert passing(table) == {("small", "small")}
    assert table["pattern"].idxmin() == ("small", "small")


def test_a_shift_of_the_whole_brain_names_no_network_and_hides_none():
    rng = np.random.default_rng(2)
    y = rng.normal(size=400)
    shifted = noise(rng, 400) + np.outer(y, np.where(FIRST == "large", 0.3, 0.22))
    table = patterns(shifted, y)
    assert not passing(table)
    assert (table["p_nonzero"] <= 0.05).mean() > 0.8
    shifted += 0.7 * np.outer(y, (FIRST == SECOND) & (FIRST == "middle"))
    assert passing(patterns(shifted, y)) == {("middle", "middle")}


def test_a_network_that_follows_a_covariate_passes_in_at_most_5_per_cent():
    rng = np.random.default_rng(3)
    given, ignored = [], []
    for _ in range(60):
        age = rng.normal(size=(120, 1))
        X = noise(rng) + age * ((FIRST == SECOND) & (FIRST == "middle"))
        y = age[:, 0] + rng.normal(size=120)
        given.append(bool(passing(patterns(X, y, {"age": age[:, 0]}))))
        ignored.append(bool(passing(patterns(X, y))))
    assert np.mean(given) <= 0.05
    assert np.mean(ignored) > 0.9


def test_a_small_and_noisy_group_does_not_seem_to_differ():
    rng = np.random.default_rng(9)
    y = np.arange(120) < 20
    within = (FIRST == SECOND) & (FIRST == "middle")
    noisier = (rng.normal(size=(120, 1)) * (0.3 + y[:, None]) * within for _ in range(60))
    least = [patterns(noise(rng) + more, y)["p_nonzero"].min() for more in noisier]
    # Sixty draws at a true rate of 5% give over seven in under 1% of seeds.
    assert np.sum(np.array(least) <= 0.05) <= 7


def by_network(X, y, age, folds):
    people = np.arange(len(y))
    info = info_of(len(y), {"age": age})
    samples = Samples(X.astype(np.float32), (Block("fc", "data", 24),), info)
    rows = np.concatenate([fold.test for fold in folds])
    zeros = np.zeros((len(rows), 1))
    held = HeldOut("number", rows, zeros[:, 0], y[rows], zeros)
    return held_out_by_network(samples, INDEX, Target("y", y), folds, held, people)


def test_a_network_alone_and_the_rest_predict_as_scikit_learns_ridge_does():
    rng = np.random.default_rng(4)
    X, age = noise(rng), rng.normal(size=120)
    y = X[:, 0] + age
    train, test = np.arange(90), np.arange(90, 120)
    _, outputs = by_network(X, y, age, [Fold("1", train, test)])
    both = np.column_stack([y, X])
    both -= LinearRegression().fit(age[train, None], both[train]).predict(age[:, None])
    for model, columns in (
        (0, FIRST != ""),
        (2, (FIRST == "middle") & (SECOND == "middle")),
        (6, (FIRST != "middle") & (SECOND != "middle")),
    ):
        own = both[:, 1:][:, columns]
        ridge = Ridge((own[train] ** 2).sum(axis=1).mean()).fit(own[train], both[train, 0])
        np.testing.assert_allclose(outputs[model, :, 0], ridge.predict(own[test]), atol=1e-4)


@pytest.mark.parametrize("count", [4, 120])
def test_a_prediction_depends_on_no_test_persons_target_nor_on_the_others_scans(count):
    rng = np.random.default_rng(5)
    X, age, y = noise(rng), rng.normal(size=120), rng.normal(size=120)
    X[rng.random(X.shape) < 0.01] = np.nan
    people = np.arange(120)
    folds = [
        Fold("", people[people % count != k], people[people % count == k]) for k in range(count)
    ]
    held, before = by_network(X, y, age, folds)
    # Person 0 is tested with 20, 40, ..., whether the folds are few or have been merged.
    y[::20] += 5
    X[20::20] *= 3
    age[20::20] += 2
    _, after = by_network(X, y, age, folds)
    assert sorted(held.rows) == list(people)
    np.testing.assert_allclose(before[:, held.rows == 0], after[:, held.rows == 0], atol=1e-4)
    assert not np.allclose(before, after, atol=1e-3)


def planted_cohort():
    rng = np.random.default_rng(6)
    is_patient = np.arange(80) % 2
    series = rng.normal(size=(80, 100, 24))
    series += (
        0.4 * is_patient[:, None, None] * rng.normal(size=(80, 100, 1)) * (NETWORKS == "middle")
    )
    people = pd.DataFrame({"group": np.where(is_patient, "patient", "control")})
    return mindprint.Cohort.from_arrays(series, people, regions=REGIONS)


def test_compare_and_predict_give_the_same_networks(tmp_path):
    cohort = planted_cohort()
    compared = mindprint.compare(cohort, by="group", permutations=199)
    predicted = mindprint.predict(cohort, target="group", permutations=199, cv="kfold:2")
    columns = list(predicted.networks)
    pd.testing.assert_frame_equal(compared.networks[columns], predicted.networks, atol=1e-5)
    page = mindprint.save(compared, tmp_path).read_text("utf-8")
    assert "Connectivity is stronger in the patient group within the middle network" in page


def test_predict_reports_a_planted_network_in_every_table():
    cohort = planted_cohort()
    result = mindprint.predict(
        cohort, target="group", positive="patient", permutations=199, cv="kfold:4"
    )
    networks = result.networks.set_index(["network_a", "network_b"])
    assert passing(networks) == {("middle", "middle")}
    assert networks.loc[("middle", "middle"), "pattern"] > 0.3
    edges = result.edges[result.edges["p_value"] <= 0.05]
    assert len(edges) > 10
    assert {*edges["network_a"], *edges["network_b"]} == {"middle"}
    scores = result.network_scores.set_index("network").drop("All regions")
    assert scores["alone"].idxmax() == scores["lost"].idxmax() == "middle"
    assert scores["lost_ci_low"]["middle"] > 0.1


@pytest.fixture(scope="module")
def abide(real_data):
    """A third of the people, to keep the test quick."""
    folder = real_data / "abide"
    people = pd.read_csv(folder / "participants.tsv", sep="\t")[::3]
    files = [next((folder / "cc200").glob(f"{name}*")) for name in people["participant_id"]]
    series = [standardise(np.load(path).astype(np.float32)) for path in files]
    anatomy = anatomy_table({"cc200": Regions.numbered(200)}, Ledger())
    labels = Regions.numbered(200).labels
    regions = Regions(labels, labels, None, tuple(anatomy["network"]))
    return series, np.array([fisher_z(pearson(one)) for one in series], np.float32), people, regions


@pytest.mark.parametrize("network", ["Default", "Dorsal attention", "Cerebellum"])
def test_an_effect_planted_in_real_series_is_found_there_and_not_elsewhere(abide, network):
    series, X, people, regions = abide
    rng = np.random.default_rng(7)
    y = rng.permutation(len(X)) % 2
    X = X.copy()
    for person in np.flatnonzero(y):
        signal = rng.normal(size=(len(series[person]), 1)) * (np.array(regions.networks) == network)
        X[person] = fisher_z(pearson(series[person] + 0.4 * signal))
    sites = people["site"].to_numpy(str)
    table = patterns(X, y, {"site": sites}, index_of(regions))
    assert passing(table) == {(network, network)}


def test_real_series_with_a_random_target_show_a_network_in_at_most_5_per_cent(abide):
    _, X, people, regions = abide
    rng = np.random.default_rng(8)
    sites = people["site"].to_numpy(str)
    design = pd.get_dummies(sites).to_numpy(float)
    index = index_of(regions)
    # The target differs between sites, as connectivity does.
    targets = rng.normal(size=(40, len(X))) + rng.normal(size=(40, design.shape[1])) @ design.T
    assert np.mean([bool(passing(patterns(X, y, {"site": sites}, index))) for y in targets]) <= 0.05
