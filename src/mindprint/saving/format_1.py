"""From format 1, which stored each object's attributes under its class's name, to format 2.

The names and constants here are those of release 0.1.0. They must not follow the code.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mindprint.saving.schema_networks import ADDED_SINCE_FORMAT_1
from mindprint.saving.skops_data import Described

_TAGS = {
    "Adjust": "adjust",
    "AlignedEigenvectors": "eigenvectors",
    "Block": "block",
    "BoostedClassifier": "boosted-classifier",
    "BoostedRegressor": "boosted-regressor",
    "Branch": "branch",
    "CNNClassifier": "cnn",
    "CPM": "cpm",
    "Clock": "window",
    "ComBat": "combat",
    "ContrastiveVAE": "contrastive-vae",
    "CovariateDesign": "covariate-design",
    "Ensemble": "ensemble",
    "FillMissing": "fill-missing",
    "GraphClassifier": "graph",
    "ISFC": "isfc",
    "LSTMClassifier": "lstm",
    "MLPClassifier": "mlp-classifier",
    "MLPRegressor": "mlp-regressor",
    "Pipeline": "pipeline",
    "RadialClassifier": "radial-classifier",
    "RadialRegressor": "radial-regressor",
    "Regions": "regions",
    "RelevantStatistics": "relevant-statistics",
    "Rescale": "rescale",
    "RidgeClassifier": "ridge-classifier",
    "RidgeRegressor": "ridge-regressor",
    "Signatures": "feature-signatures",
    "TangentSpace": "tangent",
    "TemplateDecoder": "templates",
    "Timeline": "run-grid",
    "TrainedModel": "trained-model",
    "Tuned": "tuned",
    "VAE": "vae",
    "VAEClassifier": "vae-classifier",
}
_RENAMED = {
    "Branch": {"named": "cleaned"},
    "TrainedModel": {"timeline": "grid", "clock": "window"},
}
_DROPPED = {
    "Ensemble": "members",
    "Pipeline": "choose_regions",
    "RelevantStatistics": "p_values_",
    "RidgeClassifier": "held_out_",
    "RidgeRegressor": "held_out_",
    "Tuned": "estimator",
}
_STATISTICS = """
    mean median minimum maximum absolute_maximum standard_deviation root_mean_square abs_energy
    skewness kurtosis mean_change mean_abs_change mean_second_derivative_central
    cid_ce__normalize_False count_above_mean longest_strike_above_mean longest_strike_below_mean
    first_location_of_maximum first_location_of_minimum number_crossing_m__m_0
    autocorrelation__lag_1 c3__lag_1 time_reversal_asymmetry_statistic__lag_1
    linear_trend__attr_"slope"
"""
# What was fixed in the code, and is now stored.
_CONSTANTS: dict[str, dict[str, Any]] = {
    "trained-model": {
        "states": [],
        "typical": None,
        "sessions": "pool",
        "sources": [],
        "lenders": {"dict": {}},
    },
    "logeuclid": {"shrinkage": 0.5},
    "partial": {"shrinkage": 0.1},
    "statistics": {"statistics": _STATISTICS.split()},
    "window-statistics": {"statistics": _STATISTICS.split()},
    "window-whitened": {"shrinkage": 0.5},
    "isfc": {"least_contributors_": 2},
    "tangent": {"least_eigenvalue_": 1e-3},
    "quadratic-classifier": {"least_probability_": 1e-3},
    "neighbours-classifier": {"least_probability_": 1e-3},
    "forest-classifier": {"least_probability_": 1e-3},
    **ADDED_SINCE_FORMAT_1,
}
_TREES = (
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
)
_NODE_FIELDS = {
    "left_": "left_child",
    "right_": "right_child",
    "column_": "feature",
    "threshold_": "threshold",
}


@dataclass(frozen=True)
class Upgraded:
    """Trees of format 2. `needs_skops` is whether a user's own estimator is among the parts."""

    model: Any
    signatures: Any
    arrays: dict[str, np.ndarray]
    needs_skops: bool


def upgrade(
    tree: Any, arrays: Mapping[str, np.ndarray], estimators: Sequence[Described]
) -> Upgraded:
    """It builds no object, and changes none of its arguments."""
    is_classifier = tree["state"]["dict"]["classes"] is not None
    work = _Upgrade(dict(arrays), estimators, "classifier" if is_classifier else "regressor")
    model = work.convert(tree)
    fields = model["fields"]
    prefix = "window-" if fields["window"] else ""
    fields["measures"] = [_typed(prefix + name, {}) for name in fields["measures"]]
    signatures = fields.pop("signatures")
    return Upgraded(model, signatures, work.arrays, work.needs_skops)


def _typed(tag: str, fields: dict[str, Any]) -> dict[str, Any]:
    return {"type": tag, "fields": fields | _CONSTANTS.get(tag, {})}


@dataclass
class _Upgrade:
    arrays: dict[str, np.ndarray]
    estimators: Sequence[Described]
    kind: str
    needs_skops: bool = False

    def convert(self, stored: Any) -> Any:
        match stored:
            case {"list": items} | {"tuple": items}:
                return [self.convert(item) for item in items]
            case {"dict": items}:
                return {"dict": {key: self.convert(item) for key, item in items.items()}}
            case {"estimator": position}:
                return self._estimator(position)
            case {"object": name, "state": {"dict": state}}:
                return self._object(name, state)
        return stored

    def _object(self, name: str, state: dict[str, Any]) -> dict[str, Any]:
        renamed = _RENAMED.get(name, {})
        fields = {}
        for key, item in state.items():
            if key == "best_" and "estimator" in item:
                fields[key] = self._tuned_estimator(self.estimators[item["estimator"]])
            elif key != _DROPPED.get(name):
                fields[renamed.get(key, key)] = self.convert(item)
        tag = _TAGS[name]
        return _typed(f"{tag}-{self.kind}" if tag in ("tuned", "ensemble") else tag, fields)

    def _estimator(self, position: int) -> dict[str, Any]:
        estimator = self.estimators[position]
        if estimator and estimator.module.startswith("sklearn.") and estimator.name in _TREES:
            return self._forest(estimator.state)
        self.needs_skops = True
        return _typed(f"user-{self.kind}", {"fitted_": {"estimator": position}})

    def _forest(self, state: dict[str, Any]) -> dict[str, Any]:
        members = [member.state for member in state.get("estimators_", [])] or [state]
        trees = [member["tree_"].state for member in members]
        nodes = np.concatenate([tree["nodes"] for tree in trees])
        fields = {name: self._add(nodes[old]) for name, old in _NODE_FIELDS.items()}
        fields["value_"] = self._add(np.concatenate([tree["values"][:, 0] for tree in trees]))
        fields["sizes_"] = self._add([len(tree["nodes"]) for tree in trees])
        fields["n_features_in_"] = state["n_features_in_"]
        return self._model("forest", state, fields)

    def _tuned_estimator(self, estimator: Described) -> dict[str, Any]:
        state = estimator.state
        if estimator.name.startswith("KNeighbors"):
            settings = {key: state[key] for key in ("n_neighbors", "weights", "metric", "p")}
            targets = state["classes_"][state["_y"]] if "classes_" in state else state["_y"]
            fields = {
                "settings_": {"dict": settings},
                "vectors_": self._add(state["_fit_X"]),
                "targets_": self._add(targets),
            }
            return self._model("neighbours", state, fields)
        if estimator.name == "QuadraticDiscriminantAnalysis":
            gaussians = {
                "priors_": self._add(state["priors_"]),
                "means_": self._add(state["means_"]),
                "axes_": [self._add(axes) for axes in state["rotations_"]],
                "variances_": [self._add(variances) for variances in state["scalings_"]],
            }
            return self._model("quadratic", state, gaussians)
        intercept = np.broadcast_to(state["intercept_"], len(state["coef_"]))
        fields = {"coef_": self._add(state["coef_"]), "intercept_": self._add(intercept)}
        return self._model("linear", state, fields)

    def _model(self, stem: str, state: dict[str, Any], fields: dict[str, Any]) -> dict[str, Any]:
        classes = {"classes_": self._add(state["classes_"])} if "classes_" in state else {}
        return _typed(f"{stem}-{self.kind}", fields | classes)

    def _add(self, values: Any) -> dict[str, Any]:
        key = f"upgraded-{len(self.arrays)}"
        self.arrays[key] = np.ascontiguousarray(values)
        return {"array": key}
