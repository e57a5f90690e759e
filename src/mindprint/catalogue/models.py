"""The models that can be asked for by name. Their libraries are imported only when they are."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from mindprint.catalogue.features import Options
from mindprint.errors import InputError
from mindprint.features.layout import Layout

Build = Callable[[Layout, Options], Any]
_NETWORKS = "mindprint.models.networks."
_MOST_AXES_FOR_QDA = 30


@dataclass(frozen=True)
class Model:
    """How to build it for classes and for numbers, and its default features for people and windows.

    A model that `takes_gaps` fills missing features itself. One that `is_quick` can be refitted
    hundreds of times.
    """

    words: str
    classifier: Build | None
    regressor: Build | None = None
    of_people: str | None = "fc"
    of_windows: str = "activity"
    takes_gaps: bool = False
    is_quick: bool = False


def _plain(path: str, **settings: Any) -> Build:
    def build(layout: Layout, options: Options) -> Any:
        estimator = resolve_name(path)(**settings)
        offered = {"random_state": options.seed, "device": options.device}
        return estimator.set_params(
            **{k: v for k, v in offered.items() if k in estimator.get_params()}
        )

    return build


def _network(path: str) -> Build:
    return lambda layout, options: _plain(_NETWORKS + path, layout=layout)(layout, options)


def _tuned(
    path: str, parameter: str, values: tuple[Any, ...], most: int | None = None, **settings: Any
) -> Build:
    def build(layout: Layout, options: Options) -> Any:
        from mindprint.models.classic import Tuned

        return Tuned(_plain(path, **settings)(layout, options), parameter, values, most)

    return build


def _pair(
    make: Callable[..., Build], stem: str, *arguments: Any, **settings: Any
) -> tuple[Build, Build]:
    return make(stem + "Classifier", *arguments, **settings), make(
        stem + "Regressor", *arguments, **settings
    )


def _ensemble(kind: str, *names: str) -> Build:
    def build(layout: Layout, options: Options) -> Any:
        from mindprint.models.ensemble import Ensemble

        return Ensemble(tuple(getattr(MODELS[name], kind)(layout, options) for name in names))

    return build


def _two_input(layout: Layout, options: Options) -> Any:
    if [block.feature for block in layout] != ["both"]:
        raise InputError(
            "mlp-two-input takes the contrastive features of one parcellation, and no others."
        )
    return _plain(_NETWORKS + "mlp:MLPClassifier", two_input=True)(layout, options)


def _templates(layout: Layout, options: Options) -> Any:
    from mindprint.models.templates import TemplateDecoder

    timed = all(block.feature in ("series", "whitened") for block in layout)
    widths = tuple(block.n_units if timed else block.width for block in layout)
    return TemplateDecoder(widths, options.known_events)


def _cpm(network: str) -> Model:
    words = f"connectome-based predictive modelling of the {network} network (Shen et al. 2017)"
    return Model(
        words,
        None,
        _plain("mindprint.models.cpm:CPM", network=network),
        takes_gaps=True,
        is_quick=True,
    )


_STRENGTHS = (0.1, 1.0, 10.0, 100.0)
_LINEAR_SVM = _tuned("sklearn.svm:LinearSVC", "C", _STRENGTHS[:3])
MODELS = {
    "ridge": Model(
        "ridge regression, with its penalty and any probabilities fitted by leave-one-out",
        *_pair(_plain, "mindprint.models.ridge:Ridge"),
        of_people="root",
        takes_gaps=True,
        is_quick=True,
    ),
    "template": Model(
        "noise-whitened template matching",
        _templates,
        None,
        None,
        "whitened",
        takes_gaps=True,
        is_quick=True,
    ),
    "cpm": _cpm("combined"),
    "cpm-positive": _cpm("positive"),
    "cpm-negative": _cpm("negative"),
    "logistic": Model(
        "logistic regression",
        _tuned("sklearn.linear_model:LogisticRegression", "C", _STRENGTHS, max_iter=500),
    ),
    "lda": Model(
        "shrunk linear discriminant analysis",
        _tuned(
            "sklearn.discriminant_analysis:LinearDiscriminantAnalysis",
            "shrinkage",
            (0.1, 0.5, 0.9),
            solver="lsqr",
        ),
    ),
    "qda": Model(
        "quadratic discriminant analysis of the leading principal components",
        _tuned(
            "sklearn.discriminant_analysis:QuadraticDiscriminantAnalysis",
            "reg_param",
            (0.001, 0.01, 0.1),
            _MOST_AXES_FOR_QDA,
        ),
    ),
    "knn": Model(
        "k nearest neighbours",
        *_pair(
            _tuned, "sklearn.neighbors:KNeighbors", "n_neighbors", (3, 15, 45), algorithm="brute"
        ),
    ),
    "svm": Model(
        "a support vector machine with a radial kernel",
        *_pair(_tuned, "mindprint.models.svm:Radial", "C", (0.3, 1.0, 3.0)),
    ),
    "mvpa": Model(
        "multivariate pattern analysis with a linear support vector machine", _LINEAR_SVM
    ),
    "tree": Model(
        "a decision tree",
        *_pair(_plain, "sklearn.tree:DecisionTree", max_depth=5, min_samples_leaf=5),
    ),
    "forest": Model(
        "a random forest",
        *_pair(
            _plain,
            "sklearn.ensemble:RandomForest",
            n_estimators=200,
            max_features="sqrt",
            min_samples_leaf=3,
        ),
    ),
    "xgboost": Model(
        "gradient-boosted trees (XGBoost)", *_pair(_plain, "mindprint.models.boosting:Boosted")
    ),
    "mlp": Model("a network of three 300-unit layers", *_pair(_plain, _NETWORKS + "mlp:MLP")),
    "mlp-two-input": Model(
        "a 300-unit network with specific latents at layer one and shared at layer two",
        _two_input,
        None,
        "contrastive",
    ),
    "ensemble": Model(
        "the mean of XGBoost, a random forest, a linear model and a 300-unit network",
        _ensemble("classifier", "xgboost", "forest", "logistic", "mlp"),
        _ensemble("regressor", "xgboost", "forest", "ridge", "mlp"),
    ),
    "stgcnn": Model(
        "the Ex-stGCNN graph network (Bhavna et al. 2024)",
        _network("graph:GraphClassifier"),
        of_windows="isfc",
    ),
    "vae": Model(
        "the Ex-Convolutional VAE (Bhavna et al. 2024)",
        _network("vae:VAEClassifier"),
        of_windows="isfc",
    ),
    "lstm": Model("an LSTM network", _network("sequence:LSTMClassifier"), of_windows="series"),
    "cnn": Model("a convolutional network", _network("sequence:CNNClassifier"), of_windows="isfc"),
}
