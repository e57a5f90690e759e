import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from mindprint.runtime.signals import uninterrupted

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no process groups")

# The real entry point, around work that says when it has begun.
PROGRAM = """
import sys, time
from pathlib import Path
from mindprint.cli import main
from mindprint.runtime.atomic import replacing
from mindprint.runtime.isolation import isolated
from mindprint.runtime.workers import on_threads, parallel_map, workers

def write_slowly(path):
    with replacing(path) as partial:
        partial.write_text("half")
        time.sleep(60)

def in_workers():
    with workers(2):
        parallel_map(write_slowly, [Path("a"), Path("b"), Path("c")], "")

def begin_and_sleep(seconds):
    Path("begun").touch()
    time.sleep(seconds)

class Finalised:
    def __del__(self):
        begin_and_sleep(60)

def swallowed():
    Finalised()
    time.sleep(60)

def converted():
    try:
        begin_and_sleep(60)
    except KeyboardInterrupt:
        raise ImportError("initialization failed")

def in_threads():
    on_threads(begin_and_sleep, [0.05] * 5000, "")

def in_parser():
    isolated(begin_and_sleep, 60)

main.main = globals()[sys.argv[1]]
main.program()
"""


def stopped(folder, work, files, send):
    """Signals the program once it has written that many files. Returns its code and errors."""
    process = subprocess.Popen(
        [sys.executable, "-c", PROGRAM, work],
        cwd=folder,
        stderr=subprocess.PIPE,
        text=True,
        process_group=0,
        # A suite that runs in the background ignores Ctrl-C, and so would the program.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while len(list(folder.iterdir())) < files and process.poll() is None:
        time.sleep(0.01)
    family = psutil.Process(process.pid).children(recursive=True)
    send(process)
    # Every child holds the pipe open, so this also waits for them.
    errors = process.communicate(timeout=15)[1]
    return process.returncode, errors, family


def ctrl_c(process):
    os.killpg(process.pid, signal.SIGINT)


@pytest.mark.parametrize("work", ["swallowed", "converted", "in_threads", "in_parser"])
def test_ctrl_c_gives_one_line_wherever_it_lands(tmp_path, work):
    code, errors, _ = stopped(tmp_path, work, 1, ctrl_c)
    assert code == 130
    assert errors == "mindprint: Interrupted. No result was left half written.\n"


@pytest.mark.parametrize(("send", "expected"), [(ctrl_c, 130), (subprocess.Popen.terminate, 143)])
def test_workers_end_and_remove_their_half_written_files(tmp_path, send, expected):
    code, errors, family = stopped(tmp_path, "in_workers", 2, send)
    assert code == expected
    assert len(family) >= 2
    assert len(errors.splitlines()) == 1
    assert not list(tmp_path.iterdir())


def test_workers_do_not_outlive_a_killed_parent(tmp_path):
    code, _, _ = stopped(tmp_path, "in_workers", 2, subprocess.Popen.kill)
    assert code == -signal.SIGKILL
    assert not list(tmp_path.iterdir())


def test_an_uninterrupted_block_ends_before_the_signal_counts():
    steps = []
    before = signal.signal(signal.SIGTERM, lambda *_: steps.append("signal"))
    try:
        with uninterrupted():
            signal.raise_signal(signal.SIGTERM)
            steps.append("block")
    finally:
        signal.signal(signal.SIGTERM, before)
    assert steps == ["block", "signal"]
