"""From a study's analyses to jobs: their data read once, their columns checked, and their keys."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mindprint.analyses.settings import PredictSettings, SessionSettings
from mindprint.cohort import Cohort
from mindprint.cohort.roles import NONE
from mindprint.errors import InputError
from mindprint.evaluate.target_lists import listed_targets, sole_target
from mindprint.read.cohort import load
from mindprint.runtime.settings import Meaning, Settings, meaning_of
from mindprint.samples.visits import SESSION
from mindprint.studies.study_file import Study, StudyAnalysis
from mindprint.version import __version__


@dataclass(frozen=True, eq=False)
class Job:
    """`key` stands for everything that the result depends on."""

    analysis: StudyAnalysis
    cohort: Cohort
    arguments: dict[str, Any]
    key: str


def input_paths(study: Study, analyses: Sequence[StudyAnalysis], root: Path) -> list[Path]:
    paths = {
        root / path
        for one in analyses
        for own in (*_data_of(study, one), study.data.participants, _borrowed(one))
        for path in own
    }
    return sorted(paths)


def plan_jobs(
    study: Study, analyses: Sequence[StudyAnalysis], root: Path, overrides: dict[str, Any]
) -> list[Job]:
    """`overrides` are settings for every analysis that has them."""
    participants = [root / path for path in study.data.participants]
    cohorts: dict[tuple[tuple[str, ...], ...], Cohort] = {}
    jobs = []
    for analysis in analyses:
        data = _data_of(study, analysis)
        if data not in cohorts:
            series, tables = ([root / path for path in own] for own in data)
            cohorts[data] = load(series, participants, tables=tables, **study.data.reading())
        jobs.append(_job(study, analysis, cohorts[data], root, overrides))
    return jobs


def _job(
    study: Study, analysis: StudyAnalysis, cohort: Cohort, root: Path, overrides: dict[str, Any]
) -> Job:
    heading = analysis.heading
    declared = analysis.kind.settings
    applicable = {key: value for key, value in overrides.items() if key in declared.model_fields}
    arguments = analysis.settings | applicable
    settings = declared(**arguments)
    _check_columns(analysis.name, cohort, settings)
    named = {key: root / str(value) for key, value in _meaning(settings, Meaning.PATH).items()}
    files = {key: path for key, path in named.items() if path.exists()}
    if heading.events:
        files["events"] = root / heading.events
    lenders = [(root / path).absolute() for path in _borrowed(analysis)]
    series, tables = _data_of(study, analysis)
    described: list[Any] = [
        __version__,
        heading.kind,
        arguments,
        study.data.reading(),
        series,
        {os.path.relpath(path, root): digest for path, digest in cohort.sources.items()},
        {key: _contents(path) for key, path in files.items()},
        tables,
        [_contents(path, "model.json") for path in lenders],
        heading.planted if analysis.is_planted else None,
    ]
    key = hashlib.sha256(json.dumps(described, sort_keys=True, default=str).encode())
    arguments |= {name: path.absolute() for name, path in files.items()}
    if lenders:
        arguments["borrow"] = lenders
    return Job(analysis, cohort, arguments, key.hexdigest())


def _data_of(study: Study, analysis: StudyAnalysis) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The paths of its series, and of its tables of measures."""
    heading = analysis.heading
    tables = study.data.tables if heading.tables is None else heading.tables
    series = study.data.series if heading.series is None else heading.series
    if not (series or tables):
        raise InputError(f"[analysis.{analysis.name}] has no data. Give it series or tables.")
    return series, tables if analysis.kind.takes_tables else ()


def _borrowed(analysis: StudyAnalysis) -> tuple[str, ...]:
    settings = analysis.checked_settings()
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
