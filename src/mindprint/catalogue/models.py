"""The models that can be asked for by name. Their libraries are imported only when they are."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pkgutil import resolve_name
from typing import Any

from mindprint.catalogue.features import Options
from mindprint.errors import InputError
from mindprint.features.layout import Layout
from mindprint.runtime.extras import Extra

# From the layout of a model's input, the unfitted model.
Build = Callable[[Layout, Options], Any]


@dataclass(frozen=True)
class ModelEntry:
    words: str
    """How a report's methods name it."""
    classifier: Build | None = None
    regressor: Build | None = None
    of_people: str | None = "fc"
    """Its default feature of people, or None if it only decodes."""
    of_windows: str = "activity"
    takes_gaps: bool = False
    """It fills missing features itself."""
    takes_raw_units: bool = False
    """It reads meaning in the features' own values, so these must not be centred or scaled."""
    takes_tables: bool = True
    """It takes any columns. The others leave a table of measures to the ridge."""
    selects_edges: bool = False
    """It tests each edge, and so must allow for any confounds."""
    is_quick: bool = False
    """It can be refitted hundreds of times."""
    companions: tuple[str, ...] = ()
    """Models that are scored beside it, with its options, when it is the main one."""
    extras: tuple[Extra, ...] = ()


@dataclass(frozen=True, eq=False)
class _Estimator:
    """The class at `path`. A setting that is itself an `_Estimator` is built first."""

    path: str
    settings: dict[str, Any]

    def __call__(self, layout: Layout, options: Options) -> Any:
        settings = {
            name: value(layout, options) if isinstance(value, _Estimator) else value
            for name, value in self.settings.items()
        }
        estimator = resolve_name(self.path)(**settings)
        offered = {"layout": layout, "random_state": options.seed, "device": options.device}
        taken = offered.keys() & estimator.get_params().keys()
        return estimator.set_params(**{name: offered[name] for name in taken})


def _own(path: str, **settings: Any) -> Build:
    return _Estimator(f"mindprint.models.{path}", settings)


def _sklearn(path: str, **settings: Any) -> Build:
    return _Estimator(f"sklearn.{path}", settings)


def _tuned(kind: str, inner: Build, parameter: str, *values: Any, **settings: Any) -> Build:
    return _own(
        f"tuned:Tuned{kind}", estimator=inner, parameter=parameter, values=values, **settings
    )


def _linear(path: str, parameter: str, *values: float, **settings: Any) -> Build:
    inner = _own("classic:LinearClassifier", estimator=_sklearn(path, **settings))
    return _tuned("Classifier", inner, f"estimator__{parameter}", *values)


def _quadratic() -> Build:
    analysis = _sklearn("discriminant_analysis:QuadraticDiscriminantAnalysis")
    inner = _own("classic:QuadraticClassifier", estimator=analysis)
    return _tuned("Classifier", inner, "estimator__reg_param", 0.001, 0.01, 0.1, max_components=30)


def _both(build: Callable[[str], Build]) -> tuple[Build, Build]:
    return build("Classifier"), build("Regressor")


def _neighbours(kind: str) -> Build:
    search = _sklearn(f"neighbors:KNeighbors{kind}", algorithm="brute")
    inner = _own(f"classic:Neighbours{kind}", estimator=search)
    return _tuned(kind, inner, "estimator__n_neighbors", 3, 15, 45)


def _radial(kind: str) -> Build:
    return _tuned(kind, _own(f"svm:Radial{kind}"), "C", 0.3, 1.0, 3.0)


def _tree(kind: str) -> Build:
    grower = _sklearn(f"tree:DecisionTree{kind}", max_depth=5, min_samples_leaf=5)
    return _own(f"forest:Forest{kind}", estimator=grower)


def _forest(kind: str) -> Build:
    settings = {"n_estimators": 200, "max_features": "sqrt", "min_samples_leaf": 3}
    grower = _sklearn(f"ensemble:RandomForest{kind}", **settings)
    return _own(f"forest:Forest{kind}", estimator=grower)


def _ensemble(kind: str, layout: Layout, options: Options) -> Any:
    names = ("xgboost", "forest", "logistic" if options.n_classes else "ridge", "mlp")
    members = tuple(builder(name, MODELS[name], options)(layout, options) for name in names)
    return _own(f"ensemble:Ensemble{kind}", members=members)(layout, options)


def _two_input(layout: Layout, options: Options) -> Any:
    if [block.feature for block in layout] != ["both"]:
        raise InputError(
            "mlp-two-input takes the contrastive features of one parcellation, and no others."
        )
    return _own("networks.mlp:MLPClassifier", two_input=True)(layout, options)


def _templates(layout: Layout, options: Options) -> Any:
    is_timed = all(block.feature in ("series", "whitened", "trials") for block in layout)
    widths = tuple(block.n_units if is_timed else block.width for block in layout)
    build = _own("templates:TemplateDecoder", n_regions=widths, known_events=options.known_events)
    if not options.n_classes:
        build = _own("trial_regression:TrialRegressor", n_regions=widths)
    return build(layout, options)


def _cpm(network: str, *companions: str) -> ModelEntry:
    return ModelEntry(
        f"connectome-based predictive modelling of the {network} network (Shen et al. 2017)",
        _own("cpm:CPMClassifier", network=network),
        _own("cpm:CPM", network=network),
        takes_gaps=True,
        selects_edges=True,
        is_quick=True,
        companions=companions,
    )


def _network(
    words: str,
    classifier: Build,
    regressor: Build | None = None,
    takes_tables: bool = False,
    **traits: Any,
) -> ModelEntry:
    return ModelEntry(
        words, classifier, regressor, takes_tables=takes_tables, extras=("networks",), **traits
    )


def builder(name: str, entry: ModelEntry, options: Options) -> Build:
    """How to build the model for this kind of target."""
    build = entry.classifier if options.n_classes else entry.regressor
    if build is None:
        kind = "classes" if options.n_classes else "a numeric target"
        fix = "a number" if options.n_classes else "classes (predict cuts numbers with --bins)"
        raise InputError(
            f"The model {name} does not predict {kind}. Give it {fix}, or choose another model."
        )
    return build


MODELS = {
    "ridge": ModelEntry(
        "ridge regression, with its penalty chosen by leave-one-out",
        _own("ridge:RidgeClassifier"),
        _own("ridge:LinkedRidge"),
        of_people="root",
        takes_gaps=True,
        is_quick=True,
    ),
    "template": ModelEntry(
        "noise-whitened template matching",
        _templates,
        _templates,
        of_people=None,
        of_windows="whitened",
        takes_gaps=True,
        is_quick=True,
    ),
    "cpm": _cpm("combined", "cpm-positive", "cpm-negative"),
    "cpm-positive": _cpm("positive"),
    "cpm-negative": _cpm("negative"),
    "elastic-net": ModelEntry(
        "the elastic net (Zou and Hastie 2005), with its penalty tuned on inner folds",
        *_both(lambda kind: _own(f"elastic_net:ElasticNet{kind}")),
        takes_gaps=True,
    ),
    "logistic": ModelEntry(
        "logistic regression",
        _linear("linear_model:LogisticRegression", "C", 0.1, 1.0, 10.0, 100.0, max_iter=500),
    ),
    "lda": ModelEntry(
        "shrunk linear discriminant analysis",
        _linear(
            "discriminant_analysis:LinearDiscriminantAnalysis",
            "shrinkage",
            *(0.1, 0.5, 0.9),
            solver="lsqr",
        ),
    ),
    "qda": ModelEntry(
        "quadratic discriminant analysis of the leading principal components", _quadratic()
    ),
    "knn": ModelEntry("k nearest neighbours", *_both(_neighbours)),
    "svm": ModelEntry("a support vector machine with a radial kernel", *_both(_radial)),
    "mvpa": ModelEntry(
        "multivariate pattern analysis with a linear support vector machine",
        _linear("svm:LinearSVC", "C", 0.1, 1.0, 10.0),
    ),
    "tree": ModelEntry("a decision tree", *_both(_tree)),
    "forest": ModelEntry("a random forest", *_both(_forest)),
    "xgboost": ModelEntry(
        "gradient-boosted trees (XGBoost)",
        *_both(lambda kind: _own(f"boosting:Boosted{kind}")),
        extras=("boosting",),
    ),
    "mlp": _network(
        "a network of three 300-unit layers",
        *_both(lambda kind: _own(f"networks.mlp:MLP{kind}")),
        takes_tables=True,
    ),
    "mlp-two-input": _network(
        "a 300-unit network with specific latents at layer one and shared at layer two",
        _two_input,
        of_people="contrastive",
    ),
    "ensemble": ModelEntry(
        "the mean of XGBoost, a random forest, a linear model and a 300-unit network",
        *_both(lambda kind: partial(_ensemble, kind)),
        extras=("boosting", "networks"),
    ),
    "stgcnn": _network(
        "the Ex-stGCNN graph network (Bhavna et al. 2024)",
        _own("networks.graph:GraphClassifier"),
        of_windows="isfc",
        takes_raw_units=True,
    ),
    "vae": _network(
        "the Ex-Convolutional VAE (Bhavna et al. 2024)",
        _own("networks.vae:VAEClassifier"),
        of_windows="isfc",
    ),
    "lstm": _network(
        "an LSTM network", _own("networks.sequence:LSTMClassifier"), of_windows="series"
    ),
    "cnn": _network(
        "a convolutional network",
        _own("networks.sequence:CNNClassifier"),
        of_windows="isfc",
    ),
}
