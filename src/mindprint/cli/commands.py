"""What each command does."""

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


def run_command(command: str, given: dict[str, Any]) -> int:
    """Returns how many of its parts failed."""
    with progress_bars():
        if command in ANALYSES:
            message, failures = _analyse(ANALYSES[command], given)
        else:
            message, failures = _OTHERS[command](given)
    print(message)
    return failures


def _take(given: dict[str, Any], settings: type[Settings]) -> dict[str, Any]:
    return {name: given.pop(name) for name in settings.model_fields if name in given}


def _analyse(analysis: Analysis, given: dict[str, Any]) -> tuple[str, int]:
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
    return "\n".join([page.summary(with_notes=True), _where(given["out"])]), 0


def _where(out: Path) -> str:
    return f"Report: {out / 'report.html'}"


def _inspect(given: dict[str, Any]) -> tuple[str, int]:
    from mindprint.analyses.inputs import prepare
    from mindprint.cli.inspection import describe
    from mindprint.read.cohort import load

    settings = InspectSettings(**_take(given, InspectSettings))
    cohort = load(
        given["data"], given["participants"], tables=given["table"], **_take(given, ReadSettings)
    )
    return describe(prepare(cohort, settings)), 0


def _demo(given: dict[str, Any]) -> tuple[str, int]:
    from mindprint.studies.demo import demo

    summary = demo(given["out"])
    return (
        f"{summary}\n{_where(given['out'])}\nThe film's: {given['out'] / 'film' / 'report.html'}",
        0,
    )


def _extract(given: dict[str, Any]) -> tuple[str, int]:
    from mindprint.extract.settings import ExtractSettings
    from mindprint.workflows.extract_series import extract_series

    pool = WorkerSettings(**_take(given, WorkerSettings))
    extraction = extract_series(
        given["source"], given["out"], **_take(given, ExtractSettings), **vars(pool)
    )
    counts = ", ".join(
        f"{count} {status}" for status, count in extraction.runs["status"].value_counts().items()
    )
    lines = [*extraction.failures, f"Runs: {counts}.", _where(given["out"])]
    return "\n".join(lines), len(extraction.failures)


def _fetch(given: dict[str, Any]) -> tuple[str, int]:
    from mindprint.workflows.fetch import fetch

    with workers(**vars(WorkerSettings(**_take(given, WorkerSettings)))):
        fetched = fetch(**given)
    folders = [f"{folder}: {count} people" for folder, count in fetched.folders.items()]
    return "\n".join([*fetched.failures, *fetched.notes, *folders, fetched.credit]), len(
        fetched.failures
    )


def _run(given: dict[str, Any]) -> tuple[str, int]:
    from mindprint.studies.runner import run_study

    outcome = run_study(given.pop("study"), given.pop("out"), **given)
    return "\n".join([*outcome.failures, outcome.summary, f"Report: {outcome.report}"]), len(
        outcome.failures
    )


def _export(given: dict[str, Any]) -> tuple[str, int]:
    from mindprint.report.exports import export

    paths = export(given["result"], given["out"], ExportSettings(**_take(given, ExportSettings)))
    return "\n".join(map(str, paths)), 0


def _study(given: dict[str, Any]) -> tuple[str, int]:
    from mindprint.studies.study_file import built_in_text

    return built_in_text(given["name"]).rstrip(), 0


_OTHERS = {
    "inspect": _inspect,
    "demo": _demo,
    "extract": _extract,
    "fetch": _fetch,
    "run": _run,
    "study": _study,
    "export": _export,
}
