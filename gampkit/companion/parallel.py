"""Independent jobs in parallel, on joblib: one seed and one BLAS thread each."""

import os
import sys
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np

from ..numerics import machine
from ..numerics.seeds import generator

TERMINAL = "GAMPKIT_TERMINAL"  # the runner names its terminal here, for the kernel's progress bars
JUPYTERLAB = "JPY_SESSION_NAME"  # which JupyterLab sets, and papermill does not
WORTH_WORKERS = 1e9  # bytes: trials take about a second for each GB that they fill, as does starting workers
QUIET_SECONDS = 0.5  # shorter work shows no progress bar
EVERY_CORE = -1  # as joblib writes it


class Job(NamedTuple):
    run: Callable[[np.random.Generator], Any]
    memory: float  # the bytes that it may need


def run_jobs(jobs: Sequence[Job], seed: Any, n_jobs: int | None = None) -> list:
    """The result of each job, in order, and the same on any back end or number of workers."""
    from joblib import Parallel, delayed

    # Workers are replaced after a large trial, which is meant, and which loky takes for a leak.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs")
    seeds = [each.bit_generator.seed_seq for each in generator(seed).spawn(len(jobs))]
    parallel = Parallel(_workers(jobs, n_jobs), return_as="generator")
    results = parallel(delayed(_run)(job, each) for job, each in zip(jobs, seeds, strict=True))
    return _with_progress(results, len(jobs))


def _workers(jobs: Sequence[Job], asked: int | None) -> int:
    """As many as were asked for, or as the work is worth; but no more than fit in memory."""
    from joblib import effective_n_jobs
    from joblib.parallel import get_active_backend

    backend, configured = get_active_backend()
    wanted = configured if asked is None else asked
    if type(backend).__name__ == "DaskDistributedBackend":  # a cluster's memory is not this machine's
        return wanted or EVERY_CORE
    memory = [job.memory for job in jobs]
    if wanted is None:
        wanted = EVERY_CORE if sum(memory) > WORTH_WORKERS else 1
    fitting = int(machine.free_memory() // max(memory))
    return max(min(effective_n_jobs(wanted), fitting), 1)


def _with_progress(results: Iterable, total: int) -> list:
    from tqdm import tqdm

    lab = JUPYTERLAB in os.environ
    with open(os.environ[TERMINAL], "w") if TERMINAL in os.environ else nullcontext(sys.stderr) as terminal:
        shown = lab or terminal.isatty()
        bar = tqdm(results, "trials", total, leave=lab, file=terminal, disable=not shown, delay=QUIET_SECONDS)
        return list(bar)


def _run(job: Job, seed: np.random.SeedSequence) -> Any:
    # A copy of the seed, since spawning changes it and a lost job may be run again.
    rng = np.random.default_rng(np.random.SeedSequence(seed.entropy, spawn_key=seed.spawn_key))
    with machine.thread_pools().limit(limits=1):
        return job.run(rng)
