"""`extract`: from a folder of images to a folder of region series."""

from functools import partial
from pathlib import Path

from mindprint.errors import InputError
from mindprint.extract.derivative import describe
from mindprint.extract.layout import find_runs
from mindprint.extract.one_run import extract_run
from mindprint.extract.region_shapes import DenseLabels
from mindprint.extract.region_sources import load_sources
from mindprint.extract.settings import ExtractSettings
from mindprint.extract.summary import Extraction, summarise
from mindprint.read.files import Reading
from mindprint.runtime.workers import parallel_map


def extract(source: Path, out: Path, settings: ExtractSettings) -> Extraction:
    """Write a `*_timeseries.tsv` per run and set of regions, skipping those that are up to date."""
    source = Path(source).absolute()
    out = Path(out).absolute()
    if out.resolve().is_relative_to(source.resolve()) or out.is_file():
        raise InputError(f"The output {out} has to be a folder outside the input {source}.")
    reading = Reading()
    sources = load_sources(settings.regions, settings.radius, settings.regions_space, reading)
    runs = find_runs(source, sources, settings, reading.ledger)
    if settings.denoise == "auto":
        cleanable = any(run.confounds or run.is_fmriprep for run in runs)
        settings = settings.model_copy(update={"denoise": "simple" if cleanable else "none"})
        if not cleanable:
            reason = "no confounds files: the images are taken to be denoised"
            reading.ledger.add("noted", reason, code="taken_as_denoised")
    if settings.denoise == "compcor" and any(settings.band[:1]):
        raise InputError("CompCor needs fMRIPrep's own high-pass. Start --band at 0, as in 0,0.1.")
    if settings.smooth and isinstance(sources[0].shape, DenseLabels):
        raise InputError(
            "--smooth works on volumes. Smooth CIFTI series beforehand, or leave it out."
        )
    describe(out, sources)
    task = partial(extract_run, sources=sources, out=out, settings=settings)
    outcomes = list(parallel_map(task, runs, "Extracting"))
    regions = {own.name: own.regions for own in sources}
    return summarise(outcomes, regions, reading.ledger, settings)
