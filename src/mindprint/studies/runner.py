"""Running a study: each analysis in a folder of its own, redone only when something has changed."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import pandas as pd

from mindprint import __version__
from mindprint.analyses.settings import ANALYSES, DeviceSettings, ReadSettings, WorkerSettings
from mindprint.cohort import Cohort
from mindprint.errors import InputError
from mindprint.read.cohort import read_cohort
from mindprint.report.files import write_result
from mindprint.report.folder import is_whole, result_folder
from mindprint.report.page import write_page
from mindprint.report.records import write_record, write_tables
from mindprint.runtime.caching import caching
from mindprint.runtime.workers import parallel_map, workers
from mindprint.studies.claims import judge
from mindprint.studies.finished import Finished, stacked
from mindprint.studies.page import study_page
from mindprint.studies.study_file import Analysis, Study, read_study

_PATHS = ("regions", "dominant_events")
_COLUMNS = ("target", "by", "site", "covariates", "family", "hold_out", "traits")
_EXPRESSIONS = ("where", "train", "test", "controls", "isfc_group")


@dataclass(frozen=True, eq=False)
class StudyOutcome:
    """`computed` names the analyses that this call ran; the others were already up to date."""

    report: Path
    summary: str
    claims: pd.DataFrame
    computed: list[str]
    failures: list[str]


@dataclass(frozen=True, eq=False)
class _Job:
    analysis: Analysis
    cohort: Cohort
    arguments: dict[str, Any]
    key: str


def run_study(
    study: str | Path,
    out: str | Path,
    *,
    data: str | Path | None = None,
    full: bool = False,
    only: str | None = None,
    device: str | None = None,
    jobs: int = 1,
    cluster: str | None = None,
) -> StudyOutcome:
    """Run a study file, or the built-in study "movie" or "autism", into the folder `out`.

    An analysis that fails is named in `failures`, and the others still run.
    """
    plan, out = read_study(study), Path(out).absolute()
    spreading = WorkerSettings(jobs=jobs, cluster=cluster)
    overrides = {} if device is None else vars(DeviceSettings(device=device))
    root = Path(data) if data is not None else plan.folder
    if root is None:
        raise InputError(
            "Say where the data are with --data DIR. `mindprint fetch` downloads them."
        )
    patterns = [pattern.strip() for pattern in (only or "*").split(",")]
    wanted = [
        a
        for a in plan.analyses
        if (full or not a.step.full) and any(fnmatch(a.name, p) for p in patterns)
    ]
    if not wanted:
        raise InputError(
            "No analysis is left to run. The study has: "
            f"{', '.join(a.name for a in plan.analyses)}."
        )
    inputs = {
        root / path
        for a in wanted
        for path in (*(a.step.series or plan.data.series), *plan.data.participants)
    }
    with result_folder(out, sorted(inputs)) as folder, workers(**vars(spreading)), caching():
        planned = _plan(plan, wanted, root, overrides)
        pending = [
            job for job in planned if not _is_done(out / "analyses" / job.analysis.name, job.key)
        ]
        errors = dict(
            zip(
                (job.analysis.name for job in pending),
                parallel_map(partial(_run, out), pending, "Analyses"),
                strict=True,
            )
        )
        failures = [f"{name} failed: {error}" for name, error in errors.items() if error]
        done = {
            job.analysis.name: Finished(job.analysis, out)
            for job in planned
            if not errors.get(job.analysis.name)
        }
        claims, mistakes = judge(plan.claims, done)
        failures += mistakes
        tables = {
            name: stacked(done.values(), name) for name in ("scores", "verdicts", "ledger")
        } | {"claims": claims}
        write_tables({name: table for name, table in tables.items() if len(table.columns)}, folder)
        page = study_page(plan, done, claims, failures)
        write_page(page, folder)
        sources = {path: digest for job in planned for path, digest in job.cohort.sources.items()}
        write_record(
            folder,
            "run",
            {"study": study, "full": full, "only": only},
            sources,
            summary=page.headline,
        )
    return StudyOutcome(
        out / "report.html",
        page.headline,
        claims,
        [name for name, error in errors.items() if not error],
        failures,
    )


def _plan(
    study: Study, analyses: Sequence[Analysis], root: Path, overrides: dict[str, Any]
) -> list[_Job]:
    """Reads each set of series once, and checks every analysis's columns against it."""
    reading = {name: getattr(study.data, name) for name in ReadSettings.model_fields}
    cohorts: dict[tuple[str, ...], Cohort] = {}
    jobs = []
    for analysis in analyses:
        series = analysis.step.series or study.data.series
        if series not in cohorts:
            cohorts[series] = read_cohort(
                [root / s for s in series], [root / p for p in study.data.participants], **reading
            )
        cohort, declared = cohorts[series], ANALYSES[analysis.step.kind]
        arguments = analysis.settings | {
            key: value for key, value in overrides.items() if key in declared.model_fields
        }
        _check_columns(analysis.name, cohort, vars(declared(**arguments)))
        files = {
            key: root / str(arguments[key])
            for key in _PATHS
            if key in arguments and (root / str(arguments[key])).exists()
        }
        files |= {"events": root / analysis.step.events} if analysis.step.events else {}
        contents = {key: _contents(path) for key, path in files.items()}
        described = [
            __version__,
            analysis.step.kind,
            arguments,
            reading,
            series,
            {os.path.relpath(path, root): digest for path, digest in cohort.sources.items()},
            contents,
        ]
        key = hashlib.sha256(
            json.dumps(described, sort_keys=True, default=str).encode()
        ).hexdigest()
        jobs.append(
            _Job(
                analysis,
                cohort,
                arguments | {name: path.absolute() for name, path in files.items()},
                key,
            )
        )
    return jobs


def _check_columns(name: str, cohort: Cohort, settings: dict[str, Any]) -> None:
    try:
        for value in filter(None, map(settings.get, _COLUMNS)):
            for column in [value] if isinstance(value, str) else value:
                cohort.column(column)
        for expression in filter(None, map(settings.get, _EXPRESSIONS)):
            cohort.matching(expression)
    except InputError as error:
        raise InputError(f"[analysis.{name}]: {error}") from None


def _contents(path: Path) -> list[str]:
    files = sorted(path.rglob("*events.tsv")) if path.is_dir() else [path]
    return [hashlib.sha256(file.read_bytes()).hexdigest() for file in files]


def _is_done(folder: Path, key: str) -> bool:
    return (
        is_whole(folder) and json.loads((folder / "run.json").read_bytes()).get("study_key") == key
    )


def _run(out: Path, job: _Job) -> str | None:
    """Returns what went wrong, if anything did."""
    kind = job.analysis.step.kind
    try:
        with result_folder(out / "analyses" / job.analysis.name) as folder:
            write_result(
                resolve_name(f"mindprint.analyses.{kind}:{kind}")(job.cohort, **job.arguments),
                folder,
                study_key=job.key,
            )
    except InputError as error:
        return str(error)
    return None
