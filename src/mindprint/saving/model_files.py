"""Saved models: JSON and arrays for mindprint's own objects, skops for scikit-learn's.

Loading builds only the classes named here, and gives them data. It runs nothing from the files.
"""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
from safetensors import numpy as safetensors

from mindprint import __version__
from mindprint.catalogue.features import OF_PEOPLE, OF_WINDOWS
from mindprint.errors import InputError, listing
from mindprint.saving.trained import TrainedModel

FORMAT = 1
_INDEX, _ARRAYS, _ESTIMATORS = "model.json", "arrays.safetensors", "estimators.skops"
# A class is stored under its name, and its attributes under theirs. Moving one to another module
# changes this table only; renaming a class or an attribute needs a new format and a migration.
_MODULES = {
    "samples.run_grid": "RunGrid",
    "samples.measures": "SquareRoot FisherZ LogEuclidean "
    "PartialCorrelation WholeSeries RegionStatistics",
    "samples.window_measures": "WindowSeries WhitenedSeries Activity "
    "WindowCorrelation WindowStatistics",
    "saving.signatures": "Signatures",
    "saving.trained": "TrainedModel",
    "samples.window_plan": "WindowSpec",
    "cohort.regions": "Regions",
    "features.combat": "ComBat",
    "features.covariates": "Adjust CovariateDesign",
    "features.isfc": "ISFC",
    "features.layout": "Block",
    "features.node_statistics": "RelevantStatistics",
    "features.references": "AlignedEigenvectors TangentSpace",
    "features.scaling": "FillMissing Rescale",
    "models.boosting": "BoostedClassifier BoostedRegressor",
    "models.classic": "Tuned",
    "models.cpm": "CPM",
    "models.ensemble": "Ensemble",
    "models.networks.contrastive": "ContrastiveVAE",
    "models.networks.graph": "GraphClassifier",
    "models.networks.mlp": "MLPClassifier MLPRegressor",
    "models.networks.sequence": "CNNClassifier LSTMClassifier",
    "models.networks.vae": "VAE VAEClassifier",
    "pipeline.pipeline": "Branch Pipeline",
    "models.ridge": "RidgeClassifier RidgeRegressor",
    "models.svm": "RadialClassifier RadialRegressor",
    "models.templates": "TemplateDecoder",
}
_CLASSES = {
    name: f"mindprint.{module}" for module, names in _MODULES.items() for name in names.split()
}
# skops distrusts trees, whose indices could point outside their arrays; `_check_trees` sees to
# that.
_TREE = "sklearn.tree._tree.Tree"


class UnsafeModelError(InputError):
    """The model holds an estimator that could not be loaded without running its code."""


@dataclass
class _Parts:
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    estimators: list[Any] = field(default_factory=list)

    def encode(self, value: Any) -> Any:
        if value is None or isinstance(value, str | bool | int | float):
            return value
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, np.ndarray):
            if value.dtype.kind in "OU":
                return {"texts": value.tolist()}
            self.arrays[key := str(len(self.arrays))] = np.array(value, order="C")
            return {"array": key}
        if isinstance(value, list | tuple):
            return {
                "list" if isinstance(value, list) else "tuple": [
                    self.encode(item) for item in value
                ]
            }
        if isinstance(value, dict):
            return {"dict": {key: self.encode(item) for key, item in value.items()}}
        if _CLASSES.get(type(value).__name__) == type(value).__module__:
            return {"object": type(value).__name__, "state": self.encode(vars(value))}
        self.estimators.append(value)
        return {"estimator": len(self.estimators) - 1}

    def decode(self, value: Any) -> Any:
        match value:
            case {"texts": texts}:
                return np.array(texts, dtype=object)
            case {"array": key}:
                return self.arrays[key]
            case {"list": items}:
                return [self.decode(item) for item in items]
            case {"tuple": items}:
                return tuple(self.decode(item) for item in items)
            case {"dict": items}:
                return {key: self.decode(item) for key, item in items.items()}
            case {"estimator": position}:
                return self.estimators[position]
            case {"object": name, "state": state}:
                name = {"Timeline": "RunGrid", "Clock": "WindowSpec"}.get(name, name)
                built = object.__new__(resolve_name(f"{_CLASSES[name]}:{name}"))
                vars(built).update(self.decode(state))
                return built
        return value


def write_model(model: TrainedModel, folder: Path) -> None:
    parts = _Parts()
    body = parts.encode(model)
    files = {_ARRAYS: safetensors.save(parts.arrays)}
    if parts.estimators:
        from skops import io

        files[_ESTIMATORS] = io.dumps(parts.estimators)
        if unknown := set(io.get_untrusted_types(data=files[_ESTIMATORS])) - {_TREE}:
            raise UnsafeModelError(f"loading {listing(sorted(unknown))} would run code")
    sums = {name: _sha256(content) for name, content in files.items()} | {
        _INDEX: _sha256(json.dumps(body).encode())
    }
    files[_INDEX] = json.dumps(
        {"format": FORMAT, "written_by": __version__, "sha256": sums, "model": body}
    ).encode()
    folder.mkdir()
    for name, content in files.items():
        (folder / name).write_bytes(content)


def load_model(path: str | Path) -> TrainedModel:
    """Open a saved model: the folder `model`, or the result folder that holds it."""
    folder = next(
        (place for place in (Path(path), Path(path) / "model") if (place / _INDEX).is_file()), None
    )
    if folder is None:
        raise InputError(
            f"{path} holds no saved model. Name the output folder of predict or decode."
        )
    try:
        index = json.loads((folder / _INDEX).read_bytes())
        if index["format"] > FORMAT:
            raise InputError(
                f"{folder} is in model format {index['format']}, and mindprint {__version__} "
                f"reads up to format {FORMAT}. Upgrade mindprint."
            )
        files = {
            name: (folder / name).read_bytes()
            for name in (_ARRAYS, _ESTIMATORS)
            if name in index["sha256"]
        }
        for name, content in (files | {_INDEX: json.dumps(index["model"]).encode()}).items():
            if _sha256(content) != index["sha256"][name]:
                raise ValueError(f"{name} does not match its checksum")
        parts = _Parts(safetensors.load(files[_ARRAYS]))
        if _ESTIMATORS in files:
            from skops import io

            parts.estimators = io.loads(files[_ESTIMATORS], trusted=[_TREE])
            _check_trees(parts.estimators)
        model = parts.decode(index["model"])
        if not isinstance(model, TrainedModel):
            raise TypeError("it holds something else")
        state = vars(model)
        if "clock" in state:
            state.update(window=state.pop("clock"), grid=state.pop("timeline"))
            table = OF_WINDOWS if model.window else OF_PEOPLE
            known = {feature.measure.name: feature.measure for feature in table.values()}
            state["measures"] = tuple(known[name] for name in model.measures)
    except InputError:
        raise
    except Exception as error:  # Three libraries parse these files, each with errors of its own.
        raise InputError(
            f"The saved model in {folder} is damaged ({error}). Restore it from a copy, or train "
            "it again."
        ) from None
    return model


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _check_trees(value: Any, width: int = 0) -> None:
    if type(value).__name__ == "Tree":
        nodes = np.flatnonzero(value.children_left != -1)
        children = np.array([value.children_left[nodes], value.children_right[nodes]])
        columns = value.feature[nodes]
        inside = ((children > nodes) & (children < value.node_count)).all() and (
            (columns >= 0) & (columns < width)
        ).all()
        if not inside or not 0 < value.node_count <= value.capacity:
            raise ValueError("a tree points outside itself")
    elif isinstance(value, list | tuple) or (
        isinstance(value, np.ndarray) and value.dtype == object
    ):
        for item in value:
            _check_trees(item, width)
    elif hasattr(value, "get_params"):
        own = getattr(value, "n_features_in_", 0)
        _check_trees(list(vars(value).values()), min(own, width) if width else own)
