"""Independent trials in parallel, on joblib: one seed and one BLAS thread each."""

import os
import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np

from ..model.inputs import generator
from ..model.machine import free_memory, thread_pools

TERMINAL = "GAMPKIT_TERMINAL"  # the runner names its terminal here, for the kernel's progress bars
WORTH_WORKERS = 1e9  # trials take about a second for each GB that they fill, as does starting workers


def run_trials(
    trial: Callable, cases: Sequence[tuple], seed: Any, memory: Sequence[float], n_jobs: int | None = None
) -> list:
    """[trial(*case, rng)] for each case, in order, with the same result on any back end or number of workers.

    `memory` is the bytes that each case may need. No more workers run than fit.
    """
    from joblib import Parallel, delayed, effective_n_jobs
    from joblib.parallel import get_active_backend
    from tqdm import tqdm

    backend, configured = get_active_backend()
    n_jobs = configured if n_jobs is None else n_jobs
    if type(backend).__name__ != "DaskDistributedBackend":  # a cluster's memory is not this machine's
        if n_jobs is None:
            n_jobs = -1 if sum(memory) > WORTH_WORKERS else 1
        n_jobs = max(min(effective_n_jobs(n_jobs), int(free_memory() // max(memory))), 1)
    # Workers are replaced after a large trial, which is meant, and which loky takes for a leak.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs")
    seeds = [each.bit_generator.seed_seq for each in generator(seed).spawn(len(cases))]
    with open(os.environ[TERMINAL], "w") if TERMINAL in os.environ else nullcontext(sys.stderr) as terminal:
        lab = "JPY_SESSION_NAME" in os.environ  # which JupyterLab sets, and papermill does not
        shown = lab or terminal.isatty()
        parallel = Parallel(n_jobs or -1, return_as="generator")
        results = parallel(delayed(_run)(trial, case, each) for case, each in zip(cases, seeds, strict=True))
        return list(
            tqdm(results, "trials", len(cases), leave=lab, file=terminal, disable=not shown, delay=0.5)
        )


def _run(trial: Callable, case: tuple, seed: np.random.SeedSequence) -> Any:
    # A copy of the seed, since spawning changes it and a lost trial may be run again.
    rng = np.random.default_rng(np.random.SeedSequence(seed.entropy, spawn_key=seed.spawn_key))
    with thread_pools().limit(limits=1):
        return trial(*case, rng)
