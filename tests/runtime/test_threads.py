import threading

import numpy as np  # noqa: F401
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from mindprint.runtime import threads, workers
from mindprint.runtime.allocation import usable_cores
from mindprint.runtime.progress import track


def blas_threads():
    (count,) = {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}
    return count


@pytest.fixture
def load(monkeypatch):
    """Four cores, of which the test says how many are busy."""
    threads.fit_threads_to_allocation()
    monkeypatch.setattr(threads, "visible_cores", lambda: set(range(4)))
    for module in (threads, workers):
        monkeypatch.setattr(module, "usable_cores", lambda: 4)
    monkeypatch.setattr(threads._load, "refresh", lambda: True)
    monkeypatch.setattr(threads._load, "cores", 0)
    with threadpool_limits(4, "blas"):
        yield threads._load


def test_blas_leaves_out_busy_cores_and_takes_them_back(load):
    counts = []
    with workers.workers():
        for load.cores in track([1.1, 4, 0.2, 2, 2], "Steps"):
            counts.append(blas_threads())
    assert counts == [4, 3, 1, 4, 2]
    assert blas_threads() == 4


def test_a_callers_own_limit_is_never_raised(load):
    load.cores = 1
    with threadpool_limits(2, "blas"), workers.workers():
        assert blas_threads() == 2


def test_tasks_on_threads_have_one_core_each(load):
    together = threading.Barrier(4, timeout=10)

    def task(_):
        together.wait()
        return blas_threads(), usable_cores()

    with workers.workers():
        assert set(workers.on_threads(task, range(8), "Tasks")) == {(1, 1)}
        assert blas_threads() == 4
