"""What this machine has to give: all of it, or the share that a container or a Slurm job allows."""

import functools
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import psutil
from threadpoolctl import ThreadpoolController

OWN_GROUPS, GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")  # Linux's control groups
SLURM_UNIT = 2**20  # bytes

thread_pools = functools.cache(ThreadpoolController)  # finding the pools takes milliseconds


class _Version(NamedTuple):
    """Where one version of control groups keeps a group's limit, and its use apart from cached files."""

    folder: str
    limit_file: str
    use_entry: str


_VERSIONS = {
    "": _Version("", "memory.max", "anon"),
    "memory": _Version("memory", "memory.limit_in_bytes", "total_rss"),
}


class _Allowance(NamedTuple):
    limit: int
    used: int


def free_memory() -> int:
    """The bytes that can be taken now."""
    return max(min(limit - used for limit, used in _allowances()), 0)


@functools.cache
def lazy_memory() -> int:
    """The bytes that one lazy matrix may fill: half of all, so that a runaway solver stops."""
    return min(limit for limit, _ in _allowances()) // 2


def blas_threads() -> int:
    pools = thread_pools().select(user_api="blas").info()
    return max((pool["num_threads"] for pool in pools), default=1)


def _allowances() -> Iterator[_Allowance]:
    host = psutil.virtual_memory()
    yield _Allowance(host.total, host.total - host.available)
    for group, limit, use_entry in _limited_groups():
        entries = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
        yield _Allowance(limit, int(entries.get(use_entry, 0)))
    if limit := _slurm_limit():  # which some sites enforce with no control group
        yield _Allowance(limit, psutil.Process().memory_info().rss)


@functools.cache
def _limited_groups() -> list[tuple[Path, int, str]]:
    """This process's group and those above it, where they set a limit under the host's memory."""
    found = []
    for line in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else []:
        _, controller, name = line.split(":", 2)
        if version := _VERSIONS.get(controller):
            own = PurePosixPath(name.lstrip("/"))
            for group in (GROUPS / version.folder / each for each in (own, *own.parents)):
                file = group / version.limit_file
                limit = file.read_text().strip() if os.access(file, os.R_OK) else ""
                if limit.isdigit() and int(limit) < psutil.virtual_memory().total:
                    found.append((group, int(limit), version.use_entry))
    return found


def _slurm_limit() -> int:
    """The job's bytes on this node, or 0 for no limit."""
    for_node, for_cpu, cpus = (
        int(os.environ.get(f"SLURM_{name}") or 0) for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE")
    )
    return SLURM_UNIT * (for_node or for_cpu * cpus)
