"""Independent jobs in parallel, on joblib's active back end: one seed and one BLAS thread each."""

import contextlib
import multiprocessing
import os
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import psutil

from ..numerics import machine
from ..numerics.seeds import spawn
from .cluster import run_on_cluster
from .progress import with_progress

WORTH_WORKERS = 1e9  # bytes: trials take about a second for each GB that they fill, as does starting workers
EVERY_CORE = -1  # as joblib writes it
WATCH_SECONDS = 0.5  # between a worker's looks at its parent


class Job(NamedTuple):
    run: Callable[[np.random.SeedSequence], Any]
    memory: float  # the bytes that it may need


def run_jobs(jobs: Sequence[Job], seed: Any, n_jobs: int | None = None, label: str = "trials") -> list:
    """The result of each job, in order, and the same on any back end or number of workers."""
    from joblib.parallel import get_active_backend

    backend, configured = get_active_backend()
    wanted = configured if n_jobs is None else n_jobs
    seeds = spawn(seed, len(jobs))
    # The largest go first. After small ones, joblib would hand them all to one worker, as one batch.
    order = sorted(range(len(jobs)), key=lambda index: -jobs[index].memory)
    calls = [partial(_run, index, jobs[index], seeds[index]) for index in order]
    with machine.thread_pools().limit(limits=1):  # here too: workers that are threads share the setting
        if hasattr(backend, "client"):
            finished = run_on_cluster(backend.client, calls, wanted)
        else:
            finished = _run_here(backend, calls, _workers(jobs, wanted))
        results = dict(with_progress(finished, len(jobs), label))
    return [results[index] for index in range(len(jobs))]


def stop_workers() -> None:
    """End the workers that joblib keeps for later calls, and free their semaphores."""
    from joblib.externals.loky import get_reusable_executor

    if multiprocessing.active_children():
        get_reusable_executor(reuse=True).shutdown(kill_workers=True)


def _workers(jobs: Sequence[Job], wanted: int | None) -> int:
    """As many as were asked for, or as the work is worth; but no more than fit in memory."""
    from joblib import effective_n_jobs

    memory = [job.memory for job in jobs]
    if wanted is None:
        wanted = EVERY_CORE if sum(memory) > WORTH_WORKERS else 1
    fitting = int(machine.free_memory() // max(memory))
    return max(min(effective_n_jobs(wanted), fitting), 1)


def _run_here(backend: Any, calls: Sequence[Callable], workers: int) -> Iterator:
    from joblib import Parallel, delayed, wrap_non_picklable_objects

    # Workers are replaced after a large trial, which is meant, and which loky takes for a leak.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs")
    form = "generator" if backend.supports_return_generator else "list"
    parallel = Parallel(workers, return_as=form, initializer=_end_with, initargs=(os.getpid(),))
    yield from parallel(delayed(wrap_non_picklable_objects(call, keep_wrapper=False))() for call in calls)


def _end_with(pid: int) -> None:
    """A worker would outlive the process that it works for, if that is killed."""

    def watch() -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            parent = psutil.Process(pid)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(WATCH_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _run(index: int, job: Job, seed: np.random.SeedSequence) -> tuple[int, Any]:
    with machine.thread_pools().limit(limits=1):
        return index, job.run(seed)
