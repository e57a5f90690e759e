"""The limits of Linux's control groups, versions 1 and 2. A parent's limit binds its children."""

from collections.abc import Iterator
from functools import cache
from math import inf
from pathlib import Path, PurePosixPath

_PROCESS = Path("/proc/self")


@cache
def processor_quota(process: Path = _PROCESS) -> float:
    """In cores, which may be a fraction; infinite where there is no limit."""
    quotas = [inf]
    for group in _groups("cpu", process):
        words = _words(group / "cpu.max") or [
            *_words(group / "cpu.cfs_quota_us"),
            *_words(group / "cpu.cfs_period_us"),
        ]
        if len(words) == 2 and all(map(str.isdecimal, words)):
            quotas.append(int(words[0]) / int(words[1]))
    return min(quotas)


@cache
def memory_quota(process: Path = _PROCESS) -> float:
    """In bytes; infinite where there is no limit."""
    limits = []
    for group in _groups("memory", process):
        for name in ("memory.max", "memory.high", "memory.limit_in_bytes"):
            limits += _words(group / name)
        # A container cannot see its parents, but version 1 reports their limit here.
        statistics = _words(group / "memory.stat")
        if "hierarchical_memory_limit" in statistics:
            limits.append(statistics[statistics.index("hierarchical_memory_limit") + 1])
    return min((int(limit) for limit in limits if limit.isdecimal()), default=inf)


def _groups(controller: str, process: Path) -> Iterator[Path]:
    """The folders of the process's group, and of those above it."""
    own = {}
    for line in _text(process / "cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers:
            own["cgroup2"] = PurePosixPath(path)
        elif controller in controllers.split(","):
            own["cgroup"] = PurePosixPath(path)
    for line in _text(process / "mountinfo").splitlines():
        place, _, source = line.partition(" - ")
        root, mount = place.split()[3:5]
        kind, *_, options = source.split()
        if kind == "cgroup" and controller not in options.split(","):
            continue
        if kind in own and own[kind].is_relative_to(root):
            below = own[kind].relative_to(root)
            yield from (Path(mount, group) for group in (below, *below.parents))


def _words(path: Path) -> list[str]:
    return _text(path).split()


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""
