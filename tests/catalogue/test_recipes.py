import pickle

import numpy as np
import pytest
import torch
from sklearn.naive_bayes import GaussianNB

import mindprint
from mindprint.catalogue.features import OF_PEOPLE, OF_WINDOWS
from mindprint.catalogue.models import MODELS
from mindprint.catalogue.recipes import recipes_for
from mindprint.models.networks.graph import GraphClassifier
from tests.cohorts import QUICK, small


@pytest.mark.parametrize("features", ["fc", "fc+statistics", "fc+eigenvectors"])
def test_the_graphs_edges_weigh_the_absolute_connectivity(features, monkeypatch):
    cohort = small(24)
    name = f"stgcnn:epochs=1:features={features}"
    model = mindprint.predict(cohort, target="group", model=name, cv="kfold:2", **QUICK).model
    graphs = []
    adjacency = GraphClassifier._adjacency

    def watched(self, X, order):
        graphs.append(adjacency(self, X, np.arange(12)))
        return adjacency(self, X, order)

    monkeypatch.setattr(GraphClassifier, "_adjacency", watched)
    mindprint.apply(model, cohort, explain="none")
    r = np.array([np.corrcoef(run.values.T) for (run,) in cohort.parcellations[0].runs])
    wanted = np.abs(np.arctanh(r * (1 - np.eye(12))))
    np.testing.assert_allclose(torch.cat(graphs), wanted, atol=1e-5)


def test_companions_take_the_main_models_options_and_repeats_are_numbered():
    recipes = recipes_for(["CPM:p_threshold=0.05", "knn", "knn"], (), windows=False)
    assert [recipe.name for recipe in recipes[:5]] == [
        "CPM:p_threshold=0.05",
        "knn",
        "knn (2)",
        "cpm-positive:p_threshold=0.05",
        "cpm-negative:p_threshold=0.05",
    ]


def test_a_result_can_be_pickled_whatever_its_models_and_features():
    assert pickle.loads(pickle.dumps([MODELS, OF_PEOPLE, OF_WINDOWS]))[0].keys() == MODELS.keys()
    result = mindprint.predict(small(24), target="group", model=[GaussianNB()], **QUICK)
    assert pickle.loads(pickle.dumps(result)).scores.equals(result.scores)
