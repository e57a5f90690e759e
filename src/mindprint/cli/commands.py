"""What each command does."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mindprint.analyses.registry import ANALYSES, Analysis
from mindprint.analyses.settings import (
    ExportSettings,
    InspectSettings,
    PredictSettings,
    ReadSettings,
    WorkerSettings,
)
from mindprint.cli.console import progress_bars
from mindprint.runtime.settings import Settings
from mindprint.runtime.workers import workers


@dataclass(frozen=True)
class _Outcome:
    """What to print. `failures` are the parts of the job that failed, while the rest went on."""

    lines: Sequence[str]
    failures: Sequence[str] = ()


def run_command(command: str, given: dict[str, Any]) -> bool:
    """Returns whether every part of the job succeeded."""
    with progress_bars():
        if command in ANALYSES:
            outcome = _analyse(ANALYSES[command], given)
        else:
            outcome = _OTHERS[command](given)
    print(*outcome.failures, *outcome.lines, sep="\n")
    return not outcome.failures


def _take(given: dict[str, Any], settings: type[Settings]) -> dict[str, Any]:
    return {name: given.pop(name) for name in settings.model_fields if name in given}


def _analyse(analysis: Analysis, given: dict[str, Any]) -> _Outcome:
    settings = _take(given, analysis.settings)
    # Checked first, so that a mistyped flag costs no waiting.
    checked = analysis.settings(**settings)
    from mindprint.read.cohort import load
    from mindprint.report.files import write_result
    from mindprint.report.folder import result_folder
    from mindprint.saving.model_files import load_model
    from mindprint.saving.trained import models_in

    tables = given.get("table", [])
    paths = [*given["data"], *given["participants"], *tables]
    if isinstance(checked, PredictSettings):
        paths += map(Path, checked.borrow)
    inputs: dict[str, Any] = {}
    if given.get("events"):
        paths.append(given["events"])
        inputs["events"] = given["events"]
    reading = _take(given, ReadSettings)
    if analysis.takes_model:
        paths.append(given["saved"])
        inputs["model"] = load_model(given["saved"])
        reading["region_counts"] = list(map(len, models_in(inputs["model"])[0].regions.values()))
    with result_folder(given["out"], paths) as folder:
        cohort = load(given["data"], given["participants"], tables=tables, **reading)
        page = write_result(analysis.function(cohort=cohort, **inputs, **settings), folder)
    return _Outcome([page.summary(with_notes=True), _where(given["out"])])


def _where(out: Path) -> str:
    return f"Report: {out / 'report.html'}"


def _inspect(given: dict[str, Any]) -> _Outcome:
    from mindprint.analyses.inputs import prepare
    from mindprint.cli.inspection import describe
    from mindprint.read.cohort import load

    settings = InspectSettings(**_take(given, InspectSettings))
    cohort = load(
        given["data"], given["participants"], tables=given["table"], **_take(given, ReadSettings)
    )
    return _Outcome([describe(prepare(cohort, settings))])


def _demo(given: dict[str, Any]) -> _Outcome:
    from mindprint.studies.demo import demo

    out = given["out"]
    return _Outcome([demo(out), _where(out), f"The film's: {out / 'film' / 'report.html'}"])


def _extract(given: dict[str, Any]) -> _Outcome:
    from mindprint.extract.settings import ExtractSettings
    from mindprint.workflows.extract_series import extract_series

    pool = WorkerSettings(**_take(given, WorkerSettings))
    extraction = extract_series(
        given["source"], given["out"], **_take(given, ExtractSettings), **vars(pool)
    )
    counts = ", ".join(
        f"{count} {status}" for status, count in extraction.runs["status"].value_counts().items()
    )
    return _Outcome([f"Runs: {counts}.", _where(given["out"])], extraction.failures)


def _fetch(given: dict[str, Any]) -> _Outcome:
    from mindprint.workflows.fetch import fetch

    with workers(**vars(WorkerSettings(**_take(given, WorkerSettings)))):
        fetched = fetch(**given)
    folders = [f"{folder}: {count} people" for folder, count in fetched.folders.items()]
    return _Outcome([*fetched.notes, *folders, fetched.credit], fetched.failures)


def _run(given: dict[str, Any]) -> _Outcome:
    from mindprint.studies.runner import run_study

    outcome = run_study(given.pop("study"), given.pop("out"), **given)
    return _Outcome([outcome.summary, f"Report: {outcome.report}"], outcome.failures)


def _export(given: dict[str, Any]) -> _Outcome:
    from mindprint.report.exports import export

    paths = export(given["result"], given["out"], ExportSettings(**_take(given, ExportSettings)))
    return _Outcome(list(map(str, paths)))


def _study(given: dict[str, Any]) -> _Outcome:
    from mindprint.studies.study_file import built_in_text

    return _Outcome([built_in_text(given["name"]).rstrip()])


_OTHERS = {
    "inspect": _inspect,
    "demo": _demo,
    "extract": _extract,
    "fetch": _fetch,
    "run": _run,
    "study": _study,
    "export": _export,
}
