"""Leak-free prediction from fMRI connectivity, with the evidence for each result.

Names are imported on first use, so that `import mindprint` and `mindprint --help` stay quick.
"""

from importlib import import_module
from importlib.util import find_spec

from mindprint.analyses.registry import ANALYSES
from mindprint.version import __version__ as __version__

_HOMES = {
    "cohort": "Cohort Regions",
    "datasets.simulate": "simulate_cohort simulate_film",
    "errors": "InputError",
    "features.combat": "ComBat",
    "features.covariates": "Adjust",
    "features.isfc": "ISC ISFC",
    "features.references": "AlignedEigenvectors TangentSpace",
    "features.transformer": "Connectivity",
    "models.cpm": "CPM",
    "models.networks.contrastive": "ContrastiveVAE",
    "models.networks.graph": "GraphClassifier",
    "models.networks.mlp": "MLPClassifier MLPRegressor",
    "models.networks.sequence": "CNNClassifier LSTMClassifier",
    "models.networks.vae": "VAE VAEClassifier",
    "models.ridge": "RidgeClassifier RidgeRegressor",
    "models.templates": "TemplateDecoder",
    "read.cohort": "load",
    "report.files": "save",
    "saving.model_files": "load_model",
    "studies.runner": "run_study",
    "workflows.extract_series": "extract_series",
}
_MODULES = {name: module for module, names in _HOMES.items() for name in names.split()}
# `help` and `import *` fetch every listed name, and the networks' need an extra.
_MODULES |= {name: one.function_path.partition(":")[0] for name, one in ANALYSES.items()}
__all__ = [
    name for name, home in _MODULES.items() if ".networks." not in home or find_spec("torch")
]
__all__ += ["plots"]


def __getattr__(name: str) -> object:
    if name == "plots":
        return import_module("mindprint.plots")
    if name not in _MODULES:
        raise AttributeError(f"module 'mindprint' has no attribute '{name}'")
    return getattr(import_module(f"mindprint.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
