import os
import threading
import time
from contextlib import nullcontext
from functools import partial

import numpy as np
import pandas as pd
import pytest

import mindprint
from mindprint import InputError
from mindprint.runtime import workers as spreading
from mindprint.runtime.allocation import memory_limit_bytes, share_of, usable_cores
from mindprint.runtime.arrays import allocate
from mindprint.runtime.workers import parallel_map, workers
from mindprint.studies.demo import write_cohort
from tests.cohorts import small
from tests.extract.simulated_fmriprep import write_fmriprep

COHORT = small(60)
SETTINGS = {
    "target": "group",
    "model": "forest:n_estimators=15,ridge",
    "permutations": 30,
    "explain": "shap",
}


@pytest.fixture(scope="module")
def alone():
    return mindprint.predict(COHORT, **SETTINGS)


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, memory_limit="2GB", **options) as running:
        yield running


def assert_same(result, expected):
    for name, column in (
        ("predictions", "score"),
        ("scores", "p_value"),
        ("attributions", "importance"),
    ):
        np.testing.assert_allclose(
            result.tables[name][column], expected.tables[name][column], atol=1e-6
        )


def test_several_jobs_give_the_same_result(alone):
    assert_same(mindprint.predict(COHORT, jobs=2, **SETTINGS), alone)


def test_workers_get_their_share_and_arrays_that_lie_on_disk(monkeypatch):
    share = share_of(2)
    with monkeypatch.context() as small_machine:
        small_machine.setenv("MINDPRINT_MEMORY_GB", "0.001")
        X = allocate(2, 500_000)
    X[:] = [[1], [2]]
    with workers(2):
        seen = parallel_map(lambda row: (X[row].mean(), *allowance()), [0, 1], "Rows")
    assert seen == [(mean, share.cores, share.memory_bytes) for mean in (1, 2)]


def allowance():
    return usable_cores(), memory_limit_bytes()


class Recording:
    """Two workers that note what they are given, and do it here."""

    size = 2

    def __init__(self):
        self.counts = []

    def results(self, task, items):
        self.counts.append(len(items))
        return nullcontext(map(task, items))


def twice_scanned():
    rng = np.random.default_rng(0)
    scans = [rng.normal(size=(60, 8)) @ brain for brain in rng.normal(size=(8, 8, 8)) for _ in "ab"]
    return mindprint.Cohort.from_arrays(scans, pd.DataFrame({"subject": np.arange(16) // 2}))


def with_a_table():
    series = [run.values for (run,) in COHORT.parcellations[0].runs]
    tables = {"volumes": pd.DataFrame(np.eye(60, 3) + 1, COHORT.ids).add_prefix("v")}
    return mindprint.Cohort.from_arrays(series, COHORT.participants, tables=tables)


QUICK = {"cv": "kfold:3", "explain": "none"}
ANALYSES = {
    "predict": partial(mindprint.predict, COHORT, target="group", **QUICK),
    "targets": partial(mindprint.predict, COHORT, target="group,age", **QUICK),
    "stack": partial(mindprint.predict, with_a_table(), target="group", **QUICK),
    "decode": partial(mindprint.decode, *mindprint.simulate_film(12), **QUICK),
    "compare": partial(mindprint.compare, COHORT, by="group", permutations=1000),
    # A seed of its own, because the null is remembered.
    "subtype": partial(mindprint.subtype, COHORT, max_k=2, permutations=19, seed=1717),
    "identify": partial(mindprint.identify, twice_scanned()),
}


@pytest.mark.parametrize("name", ANALYSES)
def test_every_analysis_spreads_its_work_and_keeps_its_verdicts(name, monkeypatch):
    pool = Recording()
    with monkeypatch.context() as spread:
        spread.setattr(spreading, "_opened", lambda jobs, cluster: nullcontext(pool))
        result = ANALYSES[name](jobs=2)
    assert max(pool.counts) >= 2
    pd.testing.assert_frame_equal(result.verdicts, ANALYSES[name]().verdicts)


def test_a_dask_task_keeps_below_the_memory_at_which_its_worker_pauses(cluster):
    with workers(cluster=cluster.scheduler_address):
        assert parallel_map(lambda _: memory_limit_bytes(), [0, 1], "Limits") == [1.6e9] * 2


def test_a_failure_cancels_the_clusters_other_tasks(cluster, tmp_path):
    def task(number):
        (tmp_path / str(number)).touch()
        time.sleep(0.05)
        raise KeyError(number)

    with pytest.raises(KeyError), workers(cluster=cluster.scheduler_address):
        parallel_map(task, range(400), "Failing")
    deadline = time.monotonic() + 10
    while cluster.scheduler.tasks and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not cluster.scheduler.tasks
    assert len(list(tmp_path.iterdir())) < 400


def test_a_cluster_gives_the_same_result_though_a_worker_is_killed(alone, cluster):
    killed = []

    def kill_a_busy_worker():
        deadline = time.monotonic() + 120
        while not killed and time.monotonic() < deadline:
            for nanny in cluster.workers.values():
                state = cluster.scheduler.workers.get(nanny.worker_address)
                if not killed and state is not None and state.processing:
                    killed.append(nanny.pid)
                    os.kill(nanny.pid, 9)
            time.sleep(0.01)

    killer = threading.Thread(target=kill_a_busy_worker)
    killer.start()
    result = mindprint.predict(COHORT, cluster=cluster.scheduler_address, **SETTINGS)
    killer.join()
    assert killed
    assert_same(result, alone)


def test_extraction_and_a_studys_analyses_run_on_a_cluster(cluster, tmp_path):
    images, _ = write_fmriprep(tmp_path / "fmriprep", people=3)
    for name, address in (("here", None), ("there", cluster.scheduler_address)):
        mindprint.extract_series(images, tmp_path / name, regions="tom-6", cluster=address)
    here, there = (
        [path.read_bytes() for path in sorted((tmp_path / name).rglob("*_timeseries.tsv"))]
        for name in ("here", "there")
    )
    assert len(here) == 3
    assert here == there
    write_cohort(COHORT, tmp_path / "data")
    study = (
        'data = {series = "series", participants = "participants.tsv"}\n[analysis.a]\nkind = '
        '"predict"\nexplain = "none"\n'
    )
    (tmp_path / "data" / "study.toml").write_text(
        study + 'each = {group = {target = "group"}, age = {target = "age"}}'
    )
    outcome = mindprint.run_study(
        tmp_path / "data" / "study.toml", tmp_path / "out", cluster=cluster.scheduler_address
    )
    assert outcome.computed == ["a-group", "a-age"]


def test_a_bad_address_is_explained():
    pytest.importorskip("distributed")
    with (
        pytest.raises(InputError, match="No Dask scheduler"),
        workers(cluster="nonsense://127.0.0.1:1"),
    ):
        pass
