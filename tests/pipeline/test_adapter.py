"""Users' own estimators, through the whole pipeline."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import AdaBoostClassifier, ExtraTreesClassifier, RandomForestRegressor
from sklearn.linear_model import Lasso, LogisticRegression, PoissonRegressor, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

import mindprint
from mindprint.pipeline.adapter import as_model
from mindprint.saving.model_files import write_model
from tests.cohorts import QUICK, score, small, with_columns

COHORT = with_columns(small(60, effect=0.4), family=[f"f{i // 2}" for i in range(60)])
SEEN = []


class WatchedGroupKFold(GroupKFold):
    def split(self, X, y=None, groups=None):
        SEEN.append(groups)
        return super().split(X, y, groups)


class WantsGroups(RegressorMixin, BaseEstimator):
    def fit(self, X, y, groups=None):
        SEEN.append(groups)
        self.ridge_ = Ridge().fit(X, y)
        return self

    def predict(self, X):
        return self.ridge_.predict(X)


def search(cv):
    return GridSearchCV(Ridge(), {"alpha": [0.1, 1.0]}, cv=cv)


def predict(model, **settings):
    return mindprint.predict(COHORT, model=model, cv="kfold:2", **(QUICK | settings))


@pytest.mark.parametrize(
    "estimator",
    [
        WantsGroups(),
        search(WatchedGroupKFold(3)),
        make_pipeline(StandardScaler(), WantsGroups()),
        make_pipeline(StandardScaler(), search(WatchedGroupKFold(3))),
        GridSearchCV(make_pipeline(WantsGroups()), {"verbose": [False]}, cv=KFold(2)),
    ],
    ids=["plain", "search", "pipeline", "search in a pipeline", "pipeline in a search"],
)
def test_families_reach_whatever_takes_groups(estimator):
    SEEN.clear()
    assert score(predict(estimator, target="severity", family="family"), "r") > 0.5
    assert len(SEEN) >= 3
    assert all(groups is not None and len(set(groups)) < len(groups) for groups in SEEN)


@pytest.mark.parametrize(
    ("estimator", "target"),
    [(search(KFold(3)), "severity"), (AdaBoostClassifier(n_estimators=5), "group")],
)
def test_groups_are_not_forced_on_what_has_no_use_for_them(estimator, target):
    assert score(predict(estimator, target=target), "auc" if target == "group" else "r") > 0.6


def test_a_search_is_saved_as_the_estimator_that_it_chose(tmp_path):
    model = predict(search(GroupKFold(3)), target="severity").model
    write_model(model, tmp_path / "model")
    kept, loaded = (
        mindprint.apply(one, small(8, seed=1), explain="none").predictions["score"]
        for one in (model, mindprint.load_model(tmp_path))
    )
    np.testing.assert_array_equal(kept, loaded)


@pytest.mark.parametrize(
    ("estimator", "settings", "route"),
    [
        (Ridge(), {"target": "severity"}, "exact, linear"),
        (search(GroupKFold(3)), {"target": "severity"}, "exact, linear"),
        (LogisticRegression(), {"target": "group"}, "exact, linear"),
        (LinearSVC(), {"target": "severity", "bins": 3}, "exact, linear"),
        (DecisionTreeClassifier(max_depth=3), {"target": "group"}, "exact, trees"),
        (ExtraTreesClassifier(3), {"target": "group"}, "exact, trees"),
        (RandomForestRegressor(3), {"target": "severity"}, "exact, trees"),
        (PoissonRegressor(alpha=0.01), {"target": "severity"}, "sampled"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_explanations_are_called_exact_only_where_they_are(estimator, settings, route):
    checks = predict(estimator, explain=(), **settings).explanation_checks.iloc[0]
    assert route in checks["route"]
    assert checks["additivity_error"] < 1e-3


def test_weights_are_given_only_where_the_outputs_follow_them():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 5))
    counts = rng.poisson(1, 60)

    def weights(estimator, y):
        return as_model(estimator).fit(X, y).linear_weights()

    # With a mean of one and tiny weights, this one is all but linear on its training data.
    assert weights(PoissonRegressor(alpha=100), counts) is None
    assert weights(SVC(kernel="linear"), np.arange(60) % 3) is None
    assert weights(SVC(), counts > 0) is None
    assert weights(SVC(kernel="linear"), X[:, 0] > 0).shape == (2, 5)
    assert not weights(Lasso(alpha=100), counts).any()


@pytest.mark.parametrize("wrong", [Ridge, 3, StandardScaler()])
def test_what_is_no_predictor_is_refused(wrong):
    with pytest.raises(mindprint.InputError, match="a name or a scikit-learn estimator"):
        predict(wrong, target="severity")
