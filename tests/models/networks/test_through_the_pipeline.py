"""Each network as `predict`, `decode` and `contrast` use it, on planted effects."""

import pytest

import mindprint

QUICK = {"cv": "shuffle:1:0.4", "explain": "none"}


def scores(result, metric):
    rows = result.scores.query("metric == @metric and role in ('main', 'comparison')")
    return rows.groupby("model")["value"].first()


@pytest.fixture(scope="module")
def cohort():
    return mindprint.simulate_cohort(200, 12, effect=0.2, n_sites=1, age_gap=0)


@pytest.mark.parametrize(
    "model",
    [
        "mlp:epochs=20",
        "mlp-two-input:epochs=20",
        "stgcnn:embedding=node2vec",
        "stgcnn:features=fc+statistics:epochs=40",
        "vae:epochs=3",
        "vae:convolution=1d",
        "cnn:epochs=20",
        "lstm:epochs=40",
        "logistic:features=latents",
    ],
)
def test_a_difference_in_four_edges_is_found_about_as_well_as_by_ridge(cohort, model):
    result = mindprint.predict(
        cohort, target="group", model=[model, "ridge:features=fc"], permutations=0, **QUICK
    )
    auc = scores(result, "auc")
    assert auc["ridge:features=fc"] > 0.9
    assert auc[model] > auc["ridge:features=fc"] - 0.08


def test_the_dense_network_finds_few_edges_among_many():
    cohort = mindprint.simulate_cohort(200, 40, effect=0.3, n_sites=1, age_gap=0)
    result = mindprint.predict(cohort, target="severity", model="mlp", permutations=0, **QUICK)
    r = scores(result, "r")
    assert r["mlp"] > r["ridge"] - 0.08 > 0.4


def test_states_are_decoded_about_as_well_as_by_ridge():
    cohort, events = mindprint.simulate_film(30, 12, effect=0.25, n_events=6)
    kinds = ["stgcnn", "cnn", "vae:convolution=1d", "lstm:units=16", "mlp:units=32"]
    models = [f"{kind}:epochs=15" for kind in kinds]
    result = mindprint.decode(
        cohort, events=events, model=models, features="isfc", new_events=False, **QUICK
    )
    auc = scores(result, "auc")
    assert auc[models].min() > auc["ridge"] - 0.08 > 0.7


def test_the_specific_space_holds_less_of_the_site_than_the_plain_vaes():
    cohort = mindprint.simulate_cohort(200, 12, site_effect=0.4)
    result = mindprint.contrast(
        cohort, target="group", positive="patient", traits="site", folds=2, permutations=19
    )
    tau = result.rsa.query("trait == 'site'").set_index("space")["tau"]
    assert tau["shared"] > tau["plain"] > 0.1
    assert tau["specific"] < tau["plain"] - 0.05
