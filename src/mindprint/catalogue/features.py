"""The features that can be asked for by name, and how each is made."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

from mindprint.errors import InputError
from mindprint.features.isfc import ISC, ISFC
from mindprint.features.layout import Block
from mindprint.features.node_statistics import RelevantStatistics
from mindprint.features.references import AlignedEigenvectors, TangentSpace
from mindprint.pipeline.pipeline import Branch
from mindprint.runtime.extras import Extra
from mindprint.samples import measures, window_measures
from mindprint.samples.measures import Measure
from mindprint.samples.window_measures import WindowMeasure

LATENTS = 16


@dataclass(frozen=True, eq=False)
class Options:
    """What features and models need to know about the analysis that they serve."""

    n_classes: int
    seed: int = 0
    device: str = "cpu"
    encode: str = "matrices"
    n_events: int = 1
    isfc_reference: Literal["blind", "time-locked"] = "time-locked"
    known_events: bool = True


Extension = Callable[[Branch, Options], Branch]


@dataclass(frozen=True)
class FeatureEntry:
    """A `measure` of one person, and the steps that a training set then adds to it."""

    measure: Measure | WindowMeasure
    words: str
    extend: Extension | None = None
    extras: tuple[Extra, ...] = ()


def _then(branch: Branch, step: Any, **changes: Any) -> Branch:
    return replace(branch, steps=(*branch.steps, step), output=replace(branch.output, **changes))


def _tangent(branch: Branch, options: Options) -> Branch:
    return _then(branch, TangentSpace(), feature="tangent")


def _eigenvectors(branch: Branch, options: Options) -> Branch:
    return _then(branch, AlignedEigenvectors(), feature="eigenvectors", unit="region", channels=2)


def _isfc(branch: Branch, options: Options) -> Branch:
    size = branch.cleaned.size
    channels = options.n_events if options.isfc_reference == "blind" else 1
    block = Block("isfc", branch.cleaned.parcellation, size, "edge+diagonal", channels)
    reference = ISFC(size, options.n_events, options.isfc_reference)
    output = replace(block, size=branch.output.size)
    return replace(branch, reference=reference, cleaned=block, output=output)


def _isc(branch: Branch, options: Options) -> Branch:
    block = Block("isc", branch.cleaned.parcellation, branch.cleaned.size, "region")
    output = replace(block, size=branch.output.size)
    return replace(branch, reference=ISC(block.size), cleaned=block, output=output)


def _statistics(branch: Branch, options: Options) -> Branch:
    return replace(branch, cleaning=(RelevantStatistics(classes=options.n_classes > 0),))


def _contrastive(keep: str, branch: Branch, options: Options) -> Branch:
    from mindprint.models.networks.contrastive import ContrastiveVAE

    if options.n_classes != 2:
        raise InputError("Contrastive features need a two-class target: a group and its controls.")
    size = 2 * LATENTS if keep == "both" else LATENTS
    return _then_encoder(branch, options, ContrastiveVAE(latents=LATENTS, keep=keep), keep, size)


def _latents(branch: Branch, options: Options) -> Branch:
    from mindprint.models.networks.vae import VAE

    return _then_encoder(branch, options, VAE(latents=2 * LATENTS), "latents", 2 * LATENTS)


def _then_encoder(branch: Branch, options: Options, encoder: Any, name: str, size: int) -> Branch:
    if options.encode == "eigenvectors":
        branch = _eigenvectors(branch, options)
    encoder.set_params(layout=(branch.output,), random_state=options.seed, device=options.device)
    return _then(branch, encoder, feature=name, unit="latent", channels=1, size=size)


def _encoded(words: str, extend: Extension) -> FeatureEntry:
    return FeatureEntry(measures.FisherZ(), words, extend, extras=("networks",))


_STATISTICS = "regional time-series statistics, selected by Benjamini-Yekutieli"
OF_PEOPLE = {
    "root": FeatureEntry(measures.SquareRoot(), "the matrix square root of the correlation matrix"),
    "fc": FeatureEntry(measures.FisherZ(), "Fisher z of Pearson correlations"),
    "partial": FeatureEntry(
        measures.PartialCorrelation(), "Fisher z of shrunk partial correlations"
    ),
    "logeuclid": FeatureEntry(
        measures.LogEuclidean(), "the matrix logarithm of the shrunk correlation matrix"
    ),
    "tangent": FeatureEntry(
        measures.FisherZ(), "tangent-space connectivity (Varoquaux et al. 2010)", _tangent
    ),
    "isfc": FeatureEntry(
        measures.WholeSeries(),
        "whole-run inter-subject functional correlation (Simony et al. 2016)",
        _isfc,
    ),
    "isc": FeatureEntry(measures.WholeSeries(), "each region's inter-subject correlation", _isc),
    "eigenvectors": FeatureEntry(
        measures.FisherZ(), "two eigenvectors, aligned to the training template", _eigenvectors
    ),
    "statistics": FeatureEntry(measures.RegionStatistics(), _STATISTICS, _statistics),
    "latents": _encoded("a variational autoencoder's latents", _latents),
    "contrastive": _encoded(
        "a contrastive VAE's latents (Abid and Zou 2019)", partial(_contrastive, "both")
    ),
    "shared": _encoded(
        "a contrastive VAE's shared latents (Abid and Zou 2019)", partial(_contrastive, "shared")
    ),
    "specific": _encoded(
        "a contrastive VAE's specific latents (Abid and Zou 2019)",
        partial(_contrastive, "specific"),
    ),
}
OF_WINDOWS = {
    "whitened": FeatureEntry(
        window_measures.WhitenedSeries(),
        "the window's series, whitened by the person's own correlations",
    ),
    "trials": FeatureEntry(
        window_measures.TrialSeries(), "the window's whitened series, less its run's mean window"
    ),
    "series": FeatureEntry(window_measures.WindowSeries(), "the window's series"),
    "activity": FeatureEntry(
        window_measures.Activity(), "each region's mean activity in the window"
    ),
    "fc": FeatureEntry(
        window_measures.WindowCorrelation(), "Pearson correlations within the window"
    ),
    "isfc": FeatureEntry(
        window_measures.WindowSeries(),
        "the window's inter-subject functional correlation (Simony et al. 2016)",
        _isfc,
    ),
    "statistics": FeatureEntry(window_measures.WindowStatistics(), _STATISTICS, _statistics),
}
