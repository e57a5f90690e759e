"""An extraction together with its quality report."""

from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from mindprint.extract.pipeline import extract
from mindprint.extract.settings import ExtractSettings, Preset
from mindprint.extract.summary import Extraction, whole_folder
from mindprint.report.folder import check_folder, result_folder
from mindprint.report.page import write_page
from mindprint.report.pages.extract import page
from mindprint.report.records import write_record, write_tables
from mindprint.runtime.workers import workers

_REPORT_LOCK = ".mindprint-report-lock"
_REPORT_DUE = ".mindprint-report-due"


def extract_series(
    source: str | Path,
    out: str | Path,
    *,
    regions: str | Path | Sequence[str | Path],
    participant_label: str | Sequence[str] = (),
    task: str | None = None,
    session: str | Sequence[str] | None = (),
    space: str | None = None,
    select: str | None = None,
    regions_space: str | None = None,
    radius: float = 10.0,
    min_coverage: float = 0.5,
    denoise: Preset = "auto",
    global_signal: bool = False,
    confounds: str | Sequence[str] = (),
    fd_threshold: float | None = None,
    detrend: bool = False,
    band: str | Sequence[float] = (),
    smooth: float | None = None,
    standardise: bool = False,
    tr: float | None = None,
    jobs: int = 1,
    cluster: str | None = None,
) -> Extraction:
    """Write a (volumes, regions) series for each run of a folder of images, and a quality report.

    Several calls, such as the jobs of an array, may write to one folder at once. Its report
    covers them all. A run that cannot be read is skipped, and named in the result's `failures`.

    Parameters
    ----------
    source : path
        fMRIPrep's output, or a plain folder of 4D images in MNI space.
    out : path
        The folder to write to, which `load` reads.
    regions : name, path, or list of them
        Built-in sets, atlas names, tables of sphere centres, label or map images, or dlabels.
    participant_label, task, session : optional
        Only these people, this task, and these sessions.
    space : str, optional
        The template to use where there are several, as in "MNI152NLin6Asym:res-2".
    select : str, optional
        Text or wildcards that the images' paths must hold.
    regions_space : str, optional
        The template that your own regions are drawn in, if not adult MNI.
    radius : float
        The radius of spheres, in mm.
    min_coverage : float
        A region with signal in less than this share of its voxels is missing.
    denoise : {"auto", "simple", "scrubbing", "compcor", "aroma", "basic", "none"}
        The confounds to regress out; "auto" is "simple", or "none" without confounds files.
    global_signal, confounds : bool, list of str
        Also regress out the global signal, and these columns of the confounds file.
    fd_threshold : float, optional
        Censor volumes that moved more than this many mm.
    detrend, standardise : bool
        Remove each series' linear trend; scale it to mean 0 and standard deviation 1.
    band : (low, high), optional
        Band-pass the series, in Hz.
    smooth : float, optional
        Smooth the images first: the full width at half maximum, in mm.
    tr : float, optional
        The repetition time in seconds, for runs whose sidecar gives none.
    jobs, cluster : int, str
        The number of processes to use, or the address of a Dask scheduler.

    Returns
    -------
    Extraction
        The `runs`, `coverage`, `ledger` and `failures` of this call.

    Examples
    --------
    >>> import tempfile, nibabel, numpy as np
    >>> voxels = np.random.default_rng(0).normal(100, 1, size=(20, 24, 16, 30))
    >>> to_mni = nibabel.affines.from_matvec(8 * np.eye(3), (-80, -100, -40))
    >>> with tempfile.TemporaryDirectory() as images, tempfile.TemporaryDirectory() as out:
    ...     nibabel.Nifti1Image(voxels, to_mni).to_filename(f"{images}/sub-01_bold.nii")
    ...     done = extract_series(images, out, regions="tom-6", tr=2)
    >>> done.runs[["participant_id", "status", "volumes"]].values.tolist()
    [['sub-01', 'done', 30]]
    """
    given = locals()
    settings = ExtractSettings(**{name: given[name] for name in ExtractSettings.model_fields})
    check_folder(Path(out), [Path(source)])
    with workers(jobs, cluster):
        done = extract(Path(source), Path(out), settings)
    _report(Path(out), done)
    return done


def _report(out: Path, latest: Extraction) -> None:
    """Of jobs that end together, one writes the report for all."""
    due = out / _REPORT_DUE
    due.touch()
    with FileLock(out / _REPORT_LOCK):
        if not due.exists():
            return
        due.unlink()
        whole = whole_folder(out, latest)
        with result_folder(out) as folder:
            tables = {
                "runs": whole.runs,
                "coverage": whole.coverage,
                "ledger": whole.ledger.table(),
            }
            write_tables(tables, folder)
            write_page(page(whole), folder)
            write_record(folder, "extract", vars(whole.settings), {})
