"""Independent trials in parallel, on joblib: one seed and one BLAS thread each."""

import contextlib
import functools
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from ..model.inputs import free_memory

TERMINAL = "GAMPKIT_TERMINAL"  # the runner names its terminal here, for the kernel's progress bars

_blas = functools.cache(ThreadpoolController)


def run_trials(
    trial: Callable,
    cases: Sequence[tuple],
    seed: Any,
    *,
    memory: float,
    n_jobs: int | None = None,
    label: str,
) -> list:
    """[trial(*case, rng)] for each case, in order, with the same result on any back end or number of workers.

    `memory` is the bytes that one trial may need. By default the workers are threads, one for each core.
    """
    from joblib import Parallel, cpu_count, delayed, effective_n_jobs
    from joblib.parallel import get_active_backend
    from tqdm import tqdm

    backend, configured = get_active_backend(prefer="threads")
    n_jobs = next(choice for choice in (n_jobs, configured, -1) if choice is not None)
    if type(backend).__name__ != "DaskDistributedBackend":  # a cluster's memory is not this machine's
        wanted = effective_n_jobs(n_jobs) if n_jobs > 0 else cpu_count() + 1 + n_jobs
        n_jobs = max(min(wanted, len(cases), int(free_memory() // memory)), 1)
    seeds = np.random.SeedSequence(seed).spawn(len(cases))
    with _blas().limit(limits=1), contextlib.ExitStack() as stack:
        terminal = (
            stack.enter_context(open(os.environ[TERMINAL], "w")) if TERMINAL in os.environ else sys.stderr
        )
        shown = terminal.isatty() or "JPY_SESSION_NAME" in os.environ
        parallel = Parallel(n_jobs, prefer="threads", return_as="generator")
        results = parallel(delayed(_run)(trial, case, each) for case, each in zip(cases, seeds, strict=True))
        return list(
            tqdm(results, label, len(cases), leave=False, file=terminal, disable=not shown, delay=0.5)
        )


def _run(trial: Callable, case: tuple, seed: np.random.SeedSequence) -> Any:
    # A copy of the seed, since spawning changes it and a lost trial may be run again.
    rng = np.random.default_rng(np.random.SeedSequence(seed.entropy, spawn_key=seed.spawn_key))
    with _blas().limit(limits=1):
        return trial(*case, rng)
