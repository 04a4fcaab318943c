"""Runs leave nothing behind, and keep to the memory that they are allowed."""

import os
import pty
import signal
import sys
import termios
import time
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pytest
from own_notebook import write_notebook

import gampkit as gk
from gampkit.numerics import machine, matrix

GB = 2**30
WORKERS = """
pathlib.Path("kernel").write_text(str(os.getpid()))
run.save("own", None, pd.DataFrame({"a": [1]}))
seconds = run.value
run_jobs([Job(lambda seed: (pathlib.Path("started").touch(), time.sleep(seconds)), 1)] * 2, 0, n_jobs=2)
"""
RUNNER = "gampkit", "reproduce", "own.ipynb", "--output", "out"
PAPERMILL = "papermill", "own.ipynb", "o.ipynb"


def start(folder, words, seconds, prefix=(), **options):
    """The process, its kernel and all its children, once the workers are at work."""
    write_notebook(folder / "own.ipynb", WORKERS)
    process = psutil.Popen(
        [*prefix, sys.executable, "-m", *words, "-p", "value", str(seconds)], cwd=folder, **options
    )
    while not (folder / "started").exists() and process.poll() is None:
        time.sleep(0.05)
    return process, psutil.Process(int((folder / "kernel").read_text())), process.children(recursive=True)


def left_behind(kernel, children):
    def find():
        running = {each.pid for each in psutil.process_iter(["status"]) if each.info["status"] != "zombie"}
        return [each for each in children if each.pid in running] + list(
            Path("/dev/shm").glob(f"*[-_]{kernel.pid}[-_]*")
        )

    deadline = time.monotonic() + 10
    while find() and time.monotonic() < deadline:
        time.sleep(0.1)
    return find()


@pytest.mark.parametrize(
    ("target", "number"),
    [
        ("runner", signal.SIGINT),
        ("runner", signal.SIGTERM),
        ("runner", signal.SIGHUP),
        ("runner", signal.SIGKILL),
        ("kernel", signal.SIGKILL),
    ],
)
def test_a_signal_leaves_nothing_running(tmp_path, target, number):
    heeded = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job ignores it
    process, kernel, children = start(tmp_path, RUNNER, 100, preexec_fn=heeded)
    (kernel if target == "kernel" else process).send_signal(number)
    assert process.wait(30) != 0 and len(children) >= 3 and left_behind(kernel, children) == []
    assert not (tmp_path / "out/own.csv").exists()


def test_plain_papermill_leaves_nothing_behind(tmp_path):
    process, kernel, children = start(tmp_path, PAPERMILL, 1)
    assert process.wait(30) == 0 and left_behind(kernel, children) == []


def test_a_run_on_a_foreign_terminal_with_a_long_tmpdir_shows_progress_and_leaves_nothing(tmp_path):
    long = tmp_path / ("t" * 93)
    long.mkdir()
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    os.chmod(os.ttyname(terminal), 0)
    as_user = ["setpriv", "--bounding-set=-dac_override"] * (
        os.geteuid() == 0
    )  # root could open it all the same
    process, kernel, children = start(
        tmp_path, RUNNER, 1, as_user, stderr=terminal, env=os.environ | {"TMPDIR": str(long)}
    )
    assert process.wait(30) == 0 and left_behind(kernel, children) == []
    assert "of 2 |" in os.read(screen, 10_000).decode()


@pytest.fixture
def fresh_machine():
    caches = machine.lazy_memory, machine._limited_groups
    for cache in caches:
        cache.cache_clear()
    yield
    for cache in caches:
        cache.cache_clear()


@pytest.mark.parametrize(
    ("own", "files"),
    [
        ("0::/", {"memory.max": GB, "memory.stat": f"anon {GB // 4}\nfile {GB // 2}"}),  # a container
        (
            "0::/job/step",
            {"job/step/memory.max": "max", "job/memory.max": GB, "job/memory.stat": f"anon {GB // 4}"},
        ),
        (
            "4:memory:/docker/a\n0::/",
            {"memory/memory.limit_in_bytes": GB, "memory/memory.stat": f"total_rss {GB // 4}"},
        ),
    ],
)
def test_a_control_group_limits_the_memory(own, files, tmp_path, monkeypatch, fresh_machine, channel):
    for name, content in (files | {"own": own}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(machine, "OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(machine, "GROUPS", tmp_path)
    assert (machine.lazy_memory(), machine.free_memory()) == (GB // 2, 3 * GB // 4)
    with pytest.raises(MemoryError, match="0.805 GB are free"):
        gk.simulate(channel, d=10_000, delta=2)


@pytest.mark.parametrize("job", [{"MEM_PER_NODE": "2048"}, {"MEM_PER_CPU": "512", "CPUS_ON_NODE": "4"}])
def test_a_slurm_job_limits_the_memory(job, monkeypatch, fresh_machine):
    for name, value in job.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert machine.lazy_memory() == GB and machine.free_memory() < 2 * GB


@pytest.mark.parametrize("order", "CF")
def test_no_result_depends_on_the_free_memory(channel, data, order, monkeypatch):
    monkeypatch.setattr(matrix, "ROUNDED_BLOCK", 100_000)
    A, results = np.asarray(data.A, order=order), []
    for free, held in (GB, np.float32), (0, np.float64):
        monkeypatch.setattr(machine, "free_memory", lambda free=free: free)
        assert matrix.as_matrix(A).rough._A.dtype == held
        fit = gk.estimate(A, data.y, channel)
        results.append([*fit.combined, fit.measured.combined.value, *gk.bayes_gamp(A, data.y, channel).x])
    assert results[0] == results[1]
