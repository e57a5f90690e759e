"""Every command from start to report, and the same analysis through Python. None has a peer."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import mindprint
from benchmarks.harness import DATA, Row, timed, timed_command

ABIDE = [DATA / "abide" / "cc200"], DATA / "abide" / "participants.tsv"
PIXAR = [DATA / "pixar" / "aal116", DATA / "pixar" / "basc064"], DATA / "pixar" / "participants.tsv"
SIXTEEN = {"regions": "tom-dmn-16"}
CONTROLS = {"controls": "diagnosis == 'control'"}
AUTISM = {"target": "diagnosis", "positive": "autism", "site": "site"}
JOBS: dict[str, tuple[str, Any, dict[str, Any]]] = {
    "Partly Cloudy, 180 regions": (
        "decode",
        PIXAR,
        {"events": DATA / "pixar" / "events.tsv", "tr": 2},
    ),
    "ABIDE, 16 regions, ridge": ("predict", ABIDE, AUTISM | SIXTEEN),
    "ABIDE, 16 regions, ten other models": (
        "predict",
        ABIDE,
        AUTISM | SIXTEEN | {"model": "logistic,qda,knn,lda,xgboost,mlp,ensemble,tree,forest,svm"},
    ),
    "ABIDE, 200 regions, tangent and ComBat": (
        "predict",
        ABIDE,
        AUTISM | {"features": "tangent", "harmonise": "combat"},
    ),
    "ABIDE, 16 regions": ("contrast", ABIDE, AUTISM | SIXTEEN),
    "ABIDE, 16 regions, by diagnosis": (
        "compare",
        ABIDE,
        {"by": "diagnosis", "site": "site"} | SIXTEEN,
    ),
    "ABIDE, 200 regions, by diagnosis": ("compare", ABIDE, {"by": "diagnosis", "site": "site"}),
    "ABIDE, 16 regions, autistic people": ("subtype", ABIDE, CONTROLS | SIXTEEN),
    "ABIDE, 200 regions, autistic people": ("subtype", ABIDE, CONTROLS),
}


def run() -> Iterator[Row]:
    yield Row("mindprint --help", min(timed_command("--help")[0] for _ in range(3)))
    with tempfile.TemporaryDirectory() as out:
        seconds, peak = timed_command("demo", "--out", Path(out, "demo"))
        yield Row("demo", seconds, peak_mb=peak)
        for title, job in JOBS.items():
            yield _both_ways(title, *job, Path(out, "result"))


def _both_ways(title: str, command: str, data: Any, settings: dict[str, Any], out: Path) -> Row:
    flags = [word for name, value in settings.items() for word in (f"--{name}", value)]
    seconds, peak = timed_command(
        command, *data[0], "--participants", data[1], *flags, "--out", out
    )
    api_s, result = timed(lambda: getattr(mindprint, command)(mindprint.load(*data), **settings))
    answers = [line.split("\t")[1] for line in (out / "verdicts.tsv").read_text().splitlines()[1:]]
    same = (
        "the same verdicts" if answers == result.verdicts["answer"].tolist() else "OTHER VERDICTS"
    )
    return Row(
        f"{command}: {title}",
        seconds,
        agreement=f"Python, without the report: {api_s:.3g} s, {same}",
        peak_mb=peak,
    )
