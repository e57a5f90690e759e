"""The models that are kept as arrays give what scikit-learn's own objects give."""

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from mindprint.models import classic, forest
from mindprint.models.outputs import model_outputs

RNG = np.random.default_rng(0)
# Rounded, so that new values fall on the very ones that the trees were cut between.
X = RNG.normal(size=(3000, 6)).round(1)
SIGNAL = X[:, 0] + X[:, 1] * X[:, 2] + RNG.normal(size=len(X))


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(
    "model",
    [
        classic.LinearClassifier(LogisticRegression()),
        classic.LinearClassifier(LogisticRegression(fit_intercept=False)),
        classic.LinearClassifier(LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.5)),
        classic.QuadraticClassifier(QuadraticDiscriminantAnalysis(reg_param=0.1)),
        classic.NeighboursClassifier(KNeighborsClassifier(7, algorithm="brute")),
        classic.NeighboursRegressor(
            KNeighborsRegressor(algorithm="brute", weights="distance", p=1)
        ),
        forest.ForestClassifier(DecisionTreeClassifier(random_state=0)),
        forest.ForestClassifier(RandomForestClassifier(20, random_state=0)),
        forest.ForestRegressor(RandomForestRegressor(20, random_state=0)),
        forest.ForestRegressor(DecisionTreeRegressor(min_samples_split=1000)),
    ],
    ids=lambda model: type(model.estimator).__name__,
)
def test_outputs_equal_scikit_learns(model, n_classes):
    y = np.digitize(SIGNAL[:120], np.linspace(-1, 1, n_classes - 1))
    theirs = clone(model.estimator).fit(X[:120], y)
    wanted = theirs.predict_proba(X) if is_classifier(theirs) else theirs.predict(X)[:, None]
    np.testing.assert_allclose(model_outputs(clone(model).fit(X[:120], y), X), wanted, atol=1e-12)
