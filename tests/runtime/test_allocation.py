import os
import subprocess
import sys
from math import inf

import pytest

from mindprint import InputError
from mindprint.runtime import allocation, cgroups
from mindprint.runtime.allocation import GB, Share, memory_limit_bytes, share_of, usable_cores
from mindprint.runtime.limits import require_memory

LIMITING = ("SLURM_", "MINDPRINT_MEMORY", "GOMP_", "KMP_", "OMP_", *allocation.THREAD_VARIABLES)


def process_in(folder, membership, mounts, files):
    (folder / "cgroup").write_text(membership)
    lines = [
        f"3{number} 1 0:3{number} {root} {folder / place} rw shared:9 - {kind} none rw,{options}"
        for number, (root, place, kind, options) in enumerate(mounts)
    ]
    (folder / "mountinfo").write_text("\n".join(["20 1 8:1 / / rw - ext4 /dev/sda rw", *lines]))
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{text}\n")
    return folder


def quotas(process):
    return cgroups.processor_quota(process), cgroups.memory_quota(process)


def test_version_2_takes_the_tightest_of_a_group_and_its_parents(tmp_path):
    files = {
        "fs/job/cpu.max": "250000 100000",
        "fs/job/memory.max": 4 * GB,
        "fs/job/step/cpu.max": "max 100000",
        "fs/job/step/memory.max": "max",
        "fs/job/step/memory.high": 6 * GB,
        "fs/other/memory.max": GB,
    }
    process = process_in(tmp_path, "0::/job/step\n", [("/", "fs", "cgroup2", "nsdelegate")], files)
    assert quotas(process) == (2.5, 4 * GB)


def test_version_1_has_a_tree_for_each_controller(tmp_path):
    files = {
        "cpu/job/cpu.cfs_quota_us": 300_000,
        "cpu/job/cpu.cfs_period_us": 100_000,
        "cpu/job/step/cpu.cfs_quota_us": -1,
        "cpu/job/step/cpu.cfs_period_us": 100_000,
        "memory/user/memory.limit_in_bytes": 2 * GB,
        "memory/user/task/memory.limit_in_bytes": 2**63 - 4096,
    }
    membership = "4:memory:/user/task\n3:cpuset:/\n2:cpu,cpuacct:/job/step\n0::/\n"
    mounts = [("/", "cpu", "cgroup", "cpu,cpuacct"), ("/", "memory", "cgroup", "memory")]
    assert quotas(process_in(tmp_path, membership, mounts, files)) == (3, 2 * GB)


def test_a_container_has_its_own_group_mounted_as_the_root(tmp_path):
    files = {"memory/memory.stat": f"cache 0\nhierarchical_memory_limit {3 * GB}"}
    mounts = [("/docker/abc", "memory", "cgroup", "memory")]
    assert quotas(process_in(tmp_path, "4:memory:/docker/abc\n", mounts, files)) == (inf, 3 * GB)


def test_a_system_without_groups_has_no_quota(tmp_path):
    assert quotas(tmp_path) == (inf, inf)


@pytest.fixture
def node(monkeypatch):
    """64 cores, of which the cgroup gives 15.5, and 2 GB."""
    for name in os.environ:
        if name.startswith(LIMITING):
            monkeypatch.delenv(name)
    monkeypatch.setattr(allocation, "visible_cores", lambda: set(range(64)))
    monkeypatch.setattr(cgroups, "processor_quota", lambda: 15.5)
    monkeypatch.setattr(cgroups, "memory_quota", lambda: 2 * GB)
    return monkeypatch


@pytest.mark.parametrize(
    ("variables", "cores", "memory_gb"),
    [
        ({}, 16, 2),
        ({"SLURM_CPUS_ON_NODE": "8", "SLURM_MEM_PER_NODE": "1024"}, 8, 1),
        (
            {"SLURM_CPUS_ON_NODE": "8", "SLURM_CPUS_PER_TASK": "4", "SLURM_MEM_PER_CPU": "128"},
            4,
            0.5,
        ),
        ({"SLURM_CPUS_ON_NODE": "64", "SLURM_MEM_PER_NODE": "0"}, 16, 2),
        ({"OMP_NUM_THREADS": "3,1", "SLURM_CPUS_PER_TASK": "4"}, 3, 2),
        ({"OPENBLAS_NUM_THREADS": "64", "MKL_NUM_THREADS": ""}, 16, 2),
        ({"MINDPRINT_MEMORY_GB": "5"}, 16, 5),
    ],
)
def test_the_tightest_limit_holds(node, variables, cores, memory_gb):
    for name, value in variables.items():
        node.setenv(name, value)
    assert (usable_cores(), memory_limit_bytes()) == (cores, memory_gb * GB)


def test_workers_divide_the_allocation_under_the_users_ceiling(node):
    assert share_of(4) == Share(4, GB // 2)
    assert share_of(32).cores == 1
    node.setenv("OMP_NUM_THREADS", "3")
    assert share_of(4).cores == 3
    with allocation.confined_to(share_of(4)), pytest.raises(InputError, match="fewer workers"):
        require_memory(GB, "This", "Do less.")


def test_libraries_keep_to_slurms_cores_whether_imported_before_or_after():
    script = (
        "import numpy, mindprint, threadpoolctl; mindprint.RidgeRegressor; import sklearn.cluster;"
        "print(*(pool['num_threads'] for pool in threadpoolctl.threadpool_info()))"
    )
    variables = {name: text for name, text in os.environ.items() if not name.startswith(LIMITING)}
    ran = subprocess.run(
        [sys.executable, "-c", script],
        env=variables | {"SLURM_CPUS_PER_TASK": "1"},
        capture_output=True,
        check=True,
    )
    assert set(ran.stdout.split()) == {b"1"}
