# Written by tools/write_stub.py.
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from pandas import DataFrame

from mindprint import plots as plots
from mindprint.analyses.results import Comparison, Decoding, Result
from mindprint.analyses.settings import (
    ApplySettings,
    ContrastSettings,
    IdentifySettings,
    PredictSettings,
    SubtypeSettings,
)
from mindprint.cohort.cohort import Cohort as Cohort
from mindprint.cohort.regions import Regions as Regions
from mindprint.datasets.simulate import simulate_cohort as simulate_cohort
from mindprint.datasets.simulate import simulate_film as simulate_film
from mindprint.errors import InputError as InputError
from mindprint.features.combat import ComBat as ComBat
from mindprint.features.covariates import Adjust as Adjust
from mindprint.features.isfc import ISC as ISC
from mindprint.features.isfc import ISFC as ISFC
from mindprint.features.references import AlignedEigenvectors as AlignedEigenvectors
from mindprint.features.references import TangentSpace as TangentSpace
from mindprint.features.transformer import Connectivity as Connectivity
from mindprint.models.cpm import CPM as CPM
from mindprint.models.networks.contrastive import ContrastiveVAE as ContrastiveVAE
from mindprint.models.networks.graph import GraphClassifier as GraphClassifier
from mindprint.models.networks.mlp import MLPClassifier as MLPClassifier
from mindprint.models.networks.mlp import MLPRegressor as MLPRegressor
from mindprint.models.networks.sequence import CNNClassifier as CNNClassifier
from mindprint.models.networks.sequence import LSTMClassifier as LSTMClassifier
from mindprint.models.networks.vae import VAE as VAE
from mindprint.models.networks.vae import VAEClassifier as VAEClassifier
from mindprint.models.ridge import RidgeClassifier as RidgeClassifier
from mindprint.models.ridge import RidgeRegressor as RidgeRegressor
from mindprint.models.templates import TemplateDecoder as TemplateDecoder
from mindprint.read.cohort import load as load
from mindprint.report.files import save as save
from mindprint.saving.model_files import load_model as load_model
from mindprint.saving.trained import ModelSet, TrainedModel
from mindprint.studies.runner import run_study as run_study
from mindprint.workflows.extract_series import extract_series as extract_series

__version__: str

def apply(
    model: TrainedModel | ModelSet,
    cohort: Cohort,
    events: str | Path | DataFrame | None = None,
    *,
    where: str | None = None,
    max_fd: float | None = None,
    tr: float | str | dict[str, float] | None = None,
    anatomy: str | Sequence[str] = (),
    networks: Literal["yeo7", "yeo17", "given"] | None = None,
    seed: int = 0,
    target: str | Sequence[str] | None = None,
    relabel: str | Sequence[str] | dict[str, str] = (),
    by: str | Sequence[str] = (),
    adapt: str | None = None,
    state_column: str | None = None,
    site: str | None = None,
    family: str | None = None,
    covariates: str | Sequence[str] = (),
    permutations: int = 1000,
    sessions: Literal["pool", "each", "change"] | None = None,
    person: str | None = None,
    explain: Literal["auto", "none"] = "auto",
) -> Result[ApplySettings]:
    """Predict each person from their own scans and, given true values, validate the model."""

def compare(
    cohort: Cohort,
    events: str | Path | DataFrame | None = None,
    *,
    by: str,
    states: str | Sequence[str] = (),
    state_column: str | None = None,
    lag: float = 4.0,
    window: float | None = None,
    site: str | None = None,
    covariates: str | Sequence[str] = (),
    harmonise: Literal["combat", "none"] = "none",
    adjust: bool = False,
    where: str | None = None,
    max_fd: float | None = None,
    tr: float | str | dict[str, float] | None = None,
    anatomy: str | Sequence[str] = (),
    networks: Literal["yeo7", "yeo17", "given"] | None = None,
    seed: int = 0,
    regions: str | Path | None = None,
    band: str | Sequence[float] | float = (),
    jobs: int = 1,
    cluster: str | None = None,
    family: str | None = None,
    isfc_group: str | None = None,
    sessions: Literal["pool", "each", "change"] = "pool",
    classes: bool | None = None,
    positive: str | None = None,
    features: str | Sequence[Literal["fc", "isfc", "isc"]] | Literal["fc", "isfc", "isc"] = ("fc",),
    age_bands: str | Sequence[str] = (),
    age: str = "age",
    fdr: float = 0.05,
    threshold: float = 0.01,
    permutations: int = 1000,
) -> Comparison:
    """Test edges between the groups of one column, or against the quantity that it holds."""

def contrast(
    cohort: Cohort,
    *,
    target: str,
    positive: str,
    device: Literal["cpu", "cuda", "auto"] = "cpu",
    encode: Literal["matrices", "eigenvectors"] = "matrices",
    site: str | None = None,
    covariates: str | Sequence[str] = (),
    harmonise: Literal["combat", "none"] = "none",
    adjust: bool = False,
    where: str | None = None,
    max_fd: float | None = None,
    tr: float | str | dict[str, float] | None = None,
    anatomy: str | Sequence[str] = (),
    networks: Literal["yeo7", "yeo17", "given"] | None = None,
    seed: int = 0,
    regions: str | Path | None = None,
    band: str | Sequence[float] | float = (),
    jobs: int = 1,
    cluster: str | None = None,
    family: str | None = None,
    traits: str | Sequence[str] = (),
    folds: int = 5,
    runs: int = 1,
    permutations: int = 1000,
) -> Result[ContrastSettings]:
    """Fit the contrastive and the plain VAE in folds, and relate held-out latents to traits."""

def decode(
    cohort: Cohort,
    events: str | Path | DataFrame,
    *,
    device: Literal["cpu", "cuda", "auto"] = "cpu",
    cv: str = "auto",
    hold_out: str | None = None,
    train: str | None = None,
    test: str | None = None,
    by: str | Sequence[str] = (),
    explain: str
    | Sequence[Literal["shap", "lime", "ig", "none"]]
    | Literal["shap", "lime", "ig", "none"] = (),
    players: Literal["auto", "edges", "regions"] = "auto",
    learning_curve: bool = False,
    model: Any = (),
    features: str | Sequence[str] = (),
    dominant: int | None = None,
    states: str | Sequence[str] = (),
    state_column: str | None = None,
    lag: float = 4.0,
    window: float | None = None,
    where: str | None = None,
    max_fd: float | None = None,
    tr: float | str | dict[str, float] | None = None,
    anatomy: str | Sequence[str] = (),
    networks: Literal["yeo7", "yeo17", "given"] | None = None,
    seed: int = 0,
    regions: str | Path | None = None,
    band: str | Sequence[float] | float = (),
    jobs: int = 1,
    cluster: str | None = None,
    family: str | None = None,
    positive: str | None = None,
    target: str | None = None,
    isfc_reference: Literal["blind", "time-locked"] = "blind",
    gap: float = 6.0,
    new_events: bool = True,
    relabellings: int | None = None,
) -> Decoding:
    """Decode events' states or numbers, in new people and on new events, beside a control."""

def identify(
    cohort: Cohort,
    *,
    where: str | None = None,
    max_fd: float | None = None,
    tr: float | str | dict[str, float] | None = None,
    anatomy: str | Sequence[str] = (),
    networks: Literal["yeo7", "yeo17", "given"] | None = None,
    seed: int = 0,
    regions: str | Path | None = None,
    band: str | Sequence[float] | float = (),
    jobs: int = 1,
    cluster: str | None = None,
    family: str | None = None,
    across: Literal["visits", "runs"] | None = None,
    site: str | None = None,
    permutations: int = 1000,
) -> Result[IdentifySettings]:
    """Match each scan to a person at another visit or run: connectome fingerprinting."""

def predict(
    cohort: Cohort,
    *,
    target: str | Sequence[str],
    device: Literal["cpu", "cuda", "auto"] = "cpu",
    cv: str = "auto",
    hold_out: str | None = None,
    train: str | None = None,
    test: str | None = None,
    by: str | Sequence[str] = (),
    explain: str
    | Sequence[Literal["shap", "lime", "ig", "none"]]
    | Literal["shap", "lime", "ig", "none"] = (),
    players: Literal["auto", "edges", "regions"] = "auto",
    learning_curve: bool = False,
    model: Any = (),
    features: str | Sequence[str] = (),
    dominant: int | None = None,
    states: str | Sequence[str] = (),
    state_column: str | None = None,
    lag: float = 4.0,
    window: float | None = None,
    where: str | None = None,
    max_fd: float | None = None,
    tr: float | str | dict[str, float] | None = None,
    anatomy: str | Sequence[str] = (),
    networks: Literal["yeo7", "yeo17", "given"] | None = None,
    seed: int = 0,
    regions: str | Path | None = None,
    band: str | Sequence[float] | float = (),
    jobs: int = 1,
    cluster: str | None = None,
    family: str | None = None,
    positive: str | None = None,
    encode: Literal["matrices", "eigenvectors"] = "matrices",
    site: str | None = None,
    covariates: str | Sequence[str] = (),
    harmonise: Literal["combat", "none"] = "none",
    adjust: bool = False,
    isfc_group: str | None = None,
    sessions: Literal["pool", "each", "change"] = "pool",
    classes: bool | None = None,
    bins: str | Sequence[str] = (),
    permutations: int | None = None,
    borrow: Any = (),
    unsigned_lenders: bool = False,
    dominant_events: Any = None,
) -> Result[PredictSettings]:
    """Cross-validate models of columns of the participants table, and test the result."""

def subtype(
    cohort: Cohort,
    *,
    device: Literal["cpu", "cuda", "auto"] = "cpu",
    encode: Literal["matrices", "eigenvectors"] = "matrices",
    site: str | None = None,
    covariates: str | Sequence[str] = (),
    harmonise: Literal["combat", "none"] = "none",
    adjust: bool = False,
    where: str | None = None,
    max_fd: float | None = None,
    tr: float | str | dict[str, float] | None = None,
    anatomy: str | Sequence[str] = (),
    networks: Literal["yeo7", "yeo17", "given"] | None = None,
    seed: int = 0,
    regions: str | Path | None = None,
    band: str | Sequence[float] | float = (),
    jobs: int = 1,
    cluster: str | None = None,
    family: str | None = None,
    controls: str | None = None,
    features: Literal["fc", "vae"] = "fc",
    method: Literal["auto", "kmeans"] = "auto",
    k: int | None = None,
    max_k: int = 6,
    traits: str | Sequence[str] = (),
    permutations: int = 200,
) -> Result[SubtypeSettings]:
    """Cluster everyone but the controls, and test whether the clusters are real."""
