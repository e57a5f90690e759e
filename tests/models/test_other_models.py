import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from mindprint import CPM
from mindprint.models.classic import LinearClassifier
from mindprint.models.svm import RadialClassifier
from mindprint.models.training_set import Nulls, TrainingSet
from mindprint.models.tuned import TunedClassifier

RNG = np.random.default_rng(0)
X = RNG.normal(size=(90, 190))
AGE = RNG.normal(size=90)
Y = X[:, :3].sum(axis=1) - X[:, 3:6].sum(axis=1) + AGE


def plain_cpm(X, y, new, covariate=None):
    def left(values):
        return (
            values
            if covariate is None
            else values - LinearRegression().fit(covariate, values).predict(covariate)
        )

    r = stats.pearsonr(left(X), left(y)[:, None], axis=0).statistic
    freedom = len(y) - 2 - (covariate is not None)
    significant = 2 * stats.t.sf(np.abs(r) * np.sqrt(freedom / (1 - r**2)), freedom) < 0.01
    networks = np.column_stack([significant & (r > 0), significant & (r < 0)])
    return LinearRegression().fit(X @ networks, y).predict(new @ networks)


@pytest.mark.parametrize("covariate", [None, AGE[:70, None]])
def test_cpm_and_its_shuffles_equal_a_plain_implementation(covariate):
    rows, shuffled = np.arange(70), RNG.permutation(Y[:70])
    training = TrainingSet(X, rows, Y[:70], rows, covariate)
    ((model, nulls),) = CPM().fit_nulls([training], [Nulls(shuffled[None], X[70:])])
    np.testing.assert_allclose(model.predict(X[70:]), plain_cpm(X[:70], Y[:70], X[70:], covariate))
    np.testing.assert_allclose(nulls[0, :, 0], plain_cpm(X[:70], shuffled, X[70:], covariate))


def test_cpm_without_edges_predicts_the_mean():
    np.testing.assert_allclose(CPM(p_threshold=1e-30).fit(X, Y).predict(X[:3]), Y.mean())


def test_the_svm_equals_scikit_learns():
    expected = (
        SVC(gamma=1 / X[:70].var(axis=0).sum()).fit(X[:70], Y[:70] > 0).decision_function(X[70:])
    )
    np.testing.assert_allclose(
        RadialClassifier().fit(X[:70], Y[:70] > 0).logits(X[70:])[:, 1], expected, atol=2e-3
    )


def test_rotating_wide_data_changes_nothing_for_a_penalised_model():
    estimator, scaler = LogisticRegression(C=10.0, tol=1e-9), StandardScaler().fit(X[:70])
    tuned = TunedClassifier(LinearClassifier(estimator), "estimator__C", (10.0,)).fit(
        X[:70], Y[:70] > 0
    )
    scaled = scaler.transform(X) / np.sqrt(190)
    expected = estimator.fit(scaled[:70], Y[:70] > 0).decision_function(scaled[70:])
    np.testing.assert_allclose(np.diff(tuned.logits(X[70:]))[:, 0], expected, atol=1e-4)
