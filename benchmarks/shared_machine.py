"""Commands that share the cores with each other, or with busy loops. No thread variable is set."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import mindprint
from benchmarks.harness import Row
from mindprint.runtime.allocation import THREAD_VARIABLES, visible_cores
from mindprint.studies.demo import write_cohort

# Title: people, regions and flags.
JOBS = {
    "a network": (300, 24, ["--model", "mlp"]),
    "a ridge": (600, 100, []),
}


def run() -> Iterator[Row]:
    for title, (people, regions, flags) in JOBS.items():
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_cohort(mindprint.simulate_cohort(people, regions), folder)
            command = [
                "predict",
                "series",
                "--participants",
                "participants.tsv",
                "--target",
                "group",
            ]
            command += flags
            job = f"`predict` with {title}, {people} people x {regions} regions"
            alone_s, cpu_s = _at_once(command, 1, folder)
            yield Row(job, alone_s, agreement=f"{cpu_s:.3g} s of processor time")
            shared = {"Three at once": _at_once(command, 3, folder)}
            with _busy_cores():
                shared["One, with a busy loop on each core"] = _at_once(command, 1, folder)
        for case, (wall_s, each_s) in shared.items():
            note = f"{wall_s / alone_s:.2f} times one alone; {each_s:.3g} s of processor time each"
            yield Row(case, wall_s, agreement=note)


def _at_once(command: Sequence[str], count: int, folder: Path) -> tuple[float, float]:
    """Wall seconds until the last has ended, and the processor seconds of each."""
    variables = {name: text for name, text in os.environ.items() if name not in THREAD_VARIABLES}
    start = time.perf_counter()
    before_s = _processor_time_of_children()
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "mindprint", *command, "--out", f"results-{number}"],
            cwd=folder,
            env=variables,
            stdout=subprocess.DEVNULL,
        )
        for number in range(count)
    ]
    codes = [process.wait() for process in processes]
    assert not any(codes), codes
    return time.perf_counter() - start, (_processor_time_of_children() - before_s) / count


def _processor_time_of_children() -> float:
    times = os.times()
    return times.children_user + times.children_system


@contextmanager
def _busy_cores() -> Iterator[None]:
    with ExitStack() as loops:
        for _ in visible_cores():
            loop = loops.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            loops.callback(loop.kill)
        yield
