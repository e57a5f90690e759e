"""Running a study: each analysis in a folder of its own, redone only when something has changed."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

import pandas as pd

from mindprint.analyses.settings import DeviceSettings, StudySettings
from mindprint.cohort import Cohort
from mindprint.errors import InputError
from mindprint.report.files import write_result
from mindprint.report.folder import is_whole, result_folder
from mindprint.report.page import Page, write_page
from mindprint.report.records import write_record, write_tables
from mindprint.runtime.allocation import GB, memory_limit_bytes, usable_cores
from mindprint.runtime.caching import caching
from mindprint.runtime.workers import parallel_map, worker_count, workers
from mindprint.studies.claims import judge
from mindprint.studies.finished import Finished, stacked
from mindprint.studies.page import study_page
from mindprint.studies.planning import Job, input_paths, plan_jobs
from mindprint.studies.planting import planted_scores
from mindprint.studies.study_file import Study, StudyAnalysis, read_study
from mindprint.studies.variants import analysis_table

_LEAST_WORKER_BYTES = 3 * GB
# Neighbours in a study often prepare the same people, but long batches would leave workers idle.
_MOST_BATCHED = 3
_LEAST_BATCHES_PER_WORKER = 4


@dataclass(frozen=True, eq=False)
class StudyOutcome:
    """`computed` names the analyses that this call ran; the others were already up to date."""

    report: Path
    summary: str
    claims: pd.DataFrame
    computed: list[str]
    failures: list[str]


def run_study(
    study: str | Path,
    out: str | Path,
    *,
    data: str | Path | None = None,
    full: bool = False,
    only: str | None = None,
    device: str | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
) -> StudyOutcome:
    """Run a study's analyses, except those that are already up to date, and judge its claims.

    Parameters
    ----------
    study
        A TOML file, or the built-in study "movie" or "autism".
    out
        The folder for the results.
    data
        The folder that the study's paths start from; by default the study file's own.
    full
        Also run the analyses marked `full`.
    only
        Run only the analyses whose names match these patterns, separated by commas.
    device, cluster
        As for each analysis.
    jobs
        How many analyses run at once; by default one for each core, as far as memory allows.

    Returns
    -------
    The `report`'s path, the `claims`, and any `failures`: one analysis does not stop the others.

    Examples
    --------
    >>> import tempfile
    >>> import numpy as np
    >>> with tempfile.TemporaryDirectory() as name:
    ...     folder = Path(name)
    ...     np.save(folder / "scans.npy", np.random.default_rng(0).normal(size=(20, 60, 8)))
    ...     text = 'data.series = "scans.npy"\\nanalysis.types = {kind = "subtype", max_k = 2}'
    ...     _ = (folder / "study.toml").write_text(text)
    ...     run_study(folder / "study.toml", folder / "results").computed
    ['types']
    """
    plan = read_study(study)
    out = Path(out).absolute()
    spreading = StudySettings(jobs=jobs, cluster=cluster)
    overrides = {} if device is None else vars(DeviceSettings(device=device))
    root = Path(data) if data is not None else plan.folder
    if root is None:
        raise InputError(
            "Say where the data are with --data DIR. `mindprint fetch` downloads them."
        )
    wanted = _wanted(plan, full, only)
    with result_folder(out, input_paths(plan, wanted, root)) as folder:
        planned = plan_jobs(plan, wanted, root, overrides)
        pending = [job for job in planned if not _is_done(out, job)]
        with workers(spreading.jobs or _fitting_workers(pending), spreading.cluster), caching():
            found = parallel_map(partial(_run_batch, out), _batches(pending), "Analyses")
        errors = {name: error for own in found for name, error in own.items()}
        done = {one.name: Finished(one, out) for one in wanted if one.name not in errors}
        page, claims, failures = _write_summary(plan, done, errors, folder)
        write_record(
            folder,
            "run",
            {"study": study, "full": full, "only": only},
            {path: digest for job in planned for path, digest in job.cohort.sources.items()},
            summary=page.headline,
            figures=page.figure_records(),
        )
    computed = [job.analysis.name for job in pending if job.analysis.name not in errors]
    return StudyOutcome(out / "report.html", page.headline, claims, computed, failures)


def _wanted(study: Study, full: bool, only: str | None) -> list[StudyAnalysis]:
    patterns = [pattern.strip() for pattern in (only or "*").split(",")]
    wanted = [
        one
        for one in study.analyses
        if (full or not one.heading.full) and any(fnmatch(one.name, p) for p in patterns)
    ]
    if not wanted:
        names = ", ".join(one.name for one in study.analyses)
        raise InputError(f"No analysis is left to run. The study has: {names}.")
    return wanted


def _is_done(out: Path, job: Job) -> bool:
    folder = out / job.analysis.place
    if not is_whole(folder):
        return False
    return bool(json.loads((folder / "run.json").read_bytes()).get("study_key") == job.key)


def _fitting_workers(jobs: Sequence[Job]) -> int:
    """Small analyses gain more from a core each than from threads. Large ones need the memory."""
    each = _LEAST_WORKER_BYTES + max((_working_bytes(job.cohort) for job in jobs), default=0)
    return max(min(len(jobs), usable_cores(), memory_limit_bytes() // each), 1)


def _working_bytes(cohort: Cohort) -> int:
    """Generously: a few copies of everyone's matrices, and of a kernel among the people."""
    cells = sum(len(regions) ** 2 for regions in cohort.regions.values())
    return 16 * len(cohort) * (len(cohort) + cells)


def _batches(jobs: Sequence[Job]) -> list[Sequence[Job]]:
    size = min(len(jobs) // (_LEAST_BATCHES_PER_WORKER * worker_count()), _MOST_BATCHED) or 1
    return [jobs[start : start + size] for start in range(0, len(jobs), size)]


def _run_batch(out: Path, jobs: Sequence[Job]) -> dict[str, str]:
    """Returns what went wrong, by analysis."""
    errors = {}
    with caching():
        for job in jobs:
            try:
                _run(out, job)
            except InputError as error:
                errors[job.analysis.name] = str(error)
    return errors


def _run(out: Path, job: Job) -> None:
    analysis = job.analysis
    with result_folder(out / analysis.place) as folder:
        if analysis.is_planted:
            write_tables({"scores": planted_scores(job)}, folder)
            write_record(folder, "planted", job.arguments, job.cohort.sources, study_key=job.key)
        else:
            result = analysis.kind.function(job.cohort, **job.arguments)
            write_result(result, folder, study_key=job.key)


def _write_summary(
    study: Study, done: Mapping[str, Finished], errors: Mapping[str, str], folder: Path
) -> tuple[Page, pd.DataFrame, list[str]]:
    """The combined tables and page. Returns that page, the claims, and all that went wrong."""
    claims, mistakes = judge(study.claims, done)
    failures = [f"{name} failed: {error}" for name, error in errors.items()] + mistakes
    real = {name: one for name, one in done.items() if not one.analysis.is_planted}
    tables = {name: stacked(real.values(), name) for name in ("scores", "verdicts", "ledger")}
    tables |= {"claims": claims, "analyses": analysis_table(real.values())}
    write_tables({name: table for name, table in tables.items() if len(table.columns)}, folder)
    page = study_page(study, real, errors.keys(), claims, tables["analyses"], failures)
    write_page(page, folder)
    return page, claims, failures
