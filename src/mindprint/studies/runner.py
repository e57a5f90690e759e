"""Running a study: each analysis in a folder of its own, redone only when something has changed."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from mindprint.analyses.inputs import prepare
from mindprint.analyses.registry import ANALYSES
from mindprint.analyses.settings import (
    DecodeSettings,
    DeviceSettings,
    PredictSettings,
    ReadSettings,
    SessionSettings,
    WorkerSettings,
)
from mindprint.cohort import Cohort
from mindprint.cohort.roles import NONE
from mindprint.errors import InputError
from mindprint.evaluate.target_lists import listed_targets, sole_target
from mindprint.read.cohort import load
from mindprint.read.events import read_events
from mindprint.report.files import write_result
from mindprint.report.folder import is_whole, result_folder
from mindprint.report.page import write_page
from mindprint.report.records import write_record, write_tables
from mindprint.runtime.caching import caching
from mindprint.runtime.settings import Meaning, Settings, meaning_of
from mindprint.runtime.workers import parallel_map, workers
from mindprint.samples.visits import SESSION
from mindprint.studies.claims import judge
from mindprint.studies.finished import Finished, stacked
from mindprint.studies.page import study_page
from mindprint.studies.planting import plant_in_events, plant_in_people
from mindprint.studies.study_file import Study, StudyAnalysis, read_study
from mindprint.studies.variants import analysis_table
from mindprint.version import __version__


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
    analysis: StudyAnalysis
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
    device, jobs, cluster
        As for each analysis.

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
        if (full or not a.heading.full) and any(fnmatch(a.name, p) for p in patterns)
    ]
    if not wanted:
        raise InputError(
            "No analysis is left to run. The study has: "
            f"{', '.join(a.name for a in plan.analyses)}."
        )
    inputs = {
        root / path
        for a in wanted
        for paths in (*_data_of(plan, a), plan.data.participants, _borrowed(a))
        for path in paths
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
        real = [one for one in done.values() if not one.analysis.is_planted]
        tables = {name: stacked(real, name) for name in ("scores", "verdicts", "ledger")}
        tables |= {"claims": claims, "analyses": analysis_table(real)}
        write_tables({name: table for name, table in tables.items() if len(table.columns)}, folder)
        page = study_page(plan, done, claims, tables["analyses"], failures)
        write_page(page, folder)
        sources = {path: digest for job in planned for path, digest in job.cohort.sources.items()}
        write_record(
            folder,
            "run",
            {"study": study, "full": full, "only": only},
            sources,
            summary=page.headline,
            figures=page.figure_records(),
        )
    return StudyOutcome(
        out / "report.html",
        page.headline,
        claims,
        [name for name, error in errors.items() if not error],
        failures,
    )


def _plan(
    study: Study, analyses: Sequence[StudyAnalysis], root: Path, overrides: dict[str, Any]
) -> list[_Job]:
    """Reads each set of series once, and checks every analysis's columns against it."""
    reading = study.data.model_dump(include=set(ReadSettings.model_fields))
    tables = [root / path for path in study.data.participants]
    cohorts: dict[tuple[tuple[str, ...], ...], Cohort] = {}
    jobs = []
    for analysis in analyses:
        heading = analysis.heading
        series, measures = data = _data_of(study, analysis)
        if data not in cohorts:
            paths, others = ([root / path for path in own] for own in data)
            cohorts[data] = load(paths, tables, tables=others, **reading)
        cohort = cohorts[data]
        declared = ANALYSES[heading.kind].settings
        applicable = {
            key: value for key, value in overrides.items() if key in declared.model_fields
        }
        arguments = analysis.settings | applicable
        settings = declared(**arguments)
        _check_columns(analysis.name, cohort, settings)
        named = {key: root / str(value) for key, value in _meaning(settings, Meaning.PATH).items()}
        files = {key: path for key, path in named.items() if path.exists()}
        lenders = [(root / path).absolute() for path in _borrowed(analysis)]
        if heading.events:
            files["events"] = root / heading.events
        sources = {os.path.relpath(path, root): digest for path, digest in cohort.sources.items()}
        contents = {key: _contents(path) for key, path in files.items()}
        described: list[Any] = [
            __version__,
            heading.kind,
            arguments,
            reading,
            series,
            sources,
            contents,
        ]
        if measures or lenders:
            described += [measures, [_contents(path, "model.json") for path in lenders]]
        if analysis.is_planted:
            described.append(heading.planted)
        key = hashlib.sha256(json.dumps(described, sort_keys=True, default=str).encode())
        arguments |= {name: path.absolute() for name, path in files.items()}
        arguments |= {"borrow": lenders} if lenders else {}
        jobs.append(_Job(analysis, cohort, arguments, key.hexdigest()))
    return jobs


def _data_of(study: Study, analysis: StudyAnalysis) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The paths of its series, and of its tables of measures."""
    heading = analysis.heading
    tables = study.data.tables if heading.tables is None else heading.tables
    series = study.data.series if heading.series is None else heading.series
    if not (series or tables):
        raise InputError(f"[analysis.{analysis.name}] has no data. Give it series or tables.")
    return series, tables if ANALYSES[heading.kind].takes_tables else ()


def _borrowed(analysis: StudyAnalysis) -> tuple[str, ...]:
    settings = ANALYSES[analysis.heading.kind].settings(**analysis.settings)
    return tuple(map(str, settings.borrow)) if isinstance(settings, PredictSettings) else ()


def _meaning(settings: Settings, meaning: Meaning) -> dict[str, Any]:
    """The settings that were given a value of this meaning."""
    fields = type(settings).model_fields
    return {
        name: value for name, value in settings if value and meaning_of(fields[name]) is meaning
    }


def _check_columns(name: str, cohort: Cohort, settings: Settings) -> None:
    """Only that they exist: which rows of a table count is not settled until the analysis runs."""
    cohort = replace(cohort, doubts={})
    if isinstance(settings, SessionSettings) and settings.sessions != "pool":
        cohort = replace(cohort, participants=cohort.participants.assign(**{SESSION: ""}))
    try:
        for value in _meaning(settings, Meaning.COLUMN).values():
            for column in [value] if isinstance(value, str) else value:
                if column.casefold() != NONE:
                    cohort.column(column)
        for value in _meaning(settings, Meaning.TARGETS).values():
            if (only := sole_target(cohort.participants, value)) is None:
                listed_targets(cohort.participants, value)
            else:
                cohort.column(only)
        for expression in _meaning(settings, Meaning.EXPRESSION).values():
            cohort.matching(expression)
    except InputError as error:
        raise InputError(f"[analysis.{name}]: {error}") from None


def _contents(path: Path, pattern: str = "*events.tsv") -> list[str]:
    files = [path] if path.is_file() else sorted(path.rglob(pattern))
    return [hashlib.sha256(file.read_bytes()).hexdigest() for file in files]


def _is_done(folder: Path, key: str) -> bool:
    return (
        is_whole(folder) and json.loads((folder / "run.json").read_bytes()).get("study_key") == key
    )


def _with_planted_effect(job: _Job, size: float) -> _Job:
    """The regions are chosen and filtered first, so that the effect lies in what the model sees."""
    arguments = dict(job.arguments)
    events = arguments.pop("events", None)
    settings = PredictSettings(**arguments) if events is None else DecodeSettings(**arguments)
    cohort = prepare(job.cohort, settings)
    if isinstance(settings, PredictSettings):
        cohort = plant_in_people(cohort, arguments["target"], size, settings.seed)
    else:
        table = read_events(events, cohort, state_column=settings.state_column)
        cohort = plant_in_events(cohort, table, settings.lag, size, settings.seed)
    cohort.ledger.add(
        "noted",
        "an effect was planted in every scan, so these scores say nothing about the brain",
        code="planted_effect",
        caution=True,
    )
    rest = {key: value for key, value in job.arguments.items() if key not in ("regions", "band")}
    return replace(job, cohort=cohort, arguments=rest)


def _run(out: Path, job: _Job) -> str | None:
    """Returns what went wrong, if anything did."""
    analyse = ANALYSES[job.analysis.heading.kind].function
    try:
        if job.analysis.is_planted:
            job = _with_planted_effect(job, job.analysis.heading.planted or 0)
        with result_folder(out / "analyses" / job.analysis.name) as folder:
            write_result(analyse(job.cohort, **job.arguments), folder, study_key=job.key)
    except InputError as error:
        return str(error)
    return None
