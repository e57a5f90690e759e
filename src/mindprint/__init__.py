"""Leak-free prediction from fMRI connectivity, with the evidence for each result.

Names are imported on first use, so that `import mindprint` and `mindprint --help` stay quick.
"""

from importlib import import_module

from mindprint.runtime import waiting as _waiting  # noqa: F401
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


def _modules() -> dict[str, str]:
    from mindprint.analyses.registry import ANALYSES

    modules = {name: module for module, names in _HOMES.items() for name in names.split()}
    return modules | {name: one.function_path.partition(":")[0] for name, one in ANALYSES.items()}


def __getattr__(name: str) -> object:
    if name == "__all__":
        return __dir__()
    if name == "plots":
        return import_module("mindprint.plots")
    if name not in _modules():
        raise AttributeError(f"module 'mindprint' has no attribute '{name}'")
    from mindprint.runtime.threads import fit_threads_to_allocation

    fit_threads_to_allocation()
    return getattr(import_module(f"mindprint.{_modules()[name]}"), name)


def __dir__() -> list[str]:
    from importlib.util import find_spec

    # `help` and `import *` fetch every listed name, and the networks' need an extra.
    has_torch = find_spec("torch") is not None
    names = [name for name, home in _modules().items() if has_torch or ".networks." not in home]
    return sorted([*names, "plots"])
