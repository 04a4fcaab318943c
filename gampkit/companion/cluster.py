"""Jobs on a Dask cluster.

This talks to Dask itself. joblib's own back end counts the workers once, at the start, and waits for ever for
a job that the scheduler has given up on.
"""

import itertools
import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

PATIENCE = 30  # seconds with no worker: enough for one that has died to be started again
POLL_SECONDS = 0.05


class ClusterError(RuntimeError):
    """The cluster cannot run these trials."""


def run_on_cluster(client: Any, calls: Sequence[Callable], most: int | None) -> Iterator:
    """The result of each call, as it comes. All are offered at once, unless only the `most` may run."""
    import cloudpickle
    from distributed import as_completed

    def trial(packed: bytes) -> Any:
        """Unpacked on the worker, so that the scheduler needs no gampkit."""
        return pickle.loads(packed)()

    waiting = (client.submit(trial, cloudpickle.dumps(call), pure=False) for call in calls)
    futures = list(itertools.islice(waiting, most if most and most > 0 else None))
    finished = as_completed(futures, loop=client.loop)
    try:
        for _ in calls:
            _wait(client, finished)
            yield _result(next(finished))
            for future in itertools.islice(waiting, 1):
                futures.append(future)
                finished.add(future)
    finally:
        for future in futures:
            future.release()


def _wait(client: Any, finished: Any) -> None:
    """Until a call has ended, however long it takes; so long as the cluster has a worker."""
    deadline = time.monotonic() + PATIENCE
    while not finished.has_ready():
        if client.nthreads():
            deadline = time.monotonic() + PATIENCE
        elif time.monotonic() > deadline:
            raise ClusterError(
                f"the cluster has had no worker for {PATIENCE} s. If its workers died, a trial may need more "
                "memory than they have; if they are still in a queue, call client.wait_for_workers(1) first"
            )
        time.sleep(POLL_SECONDS)


def _result(future: Any) -> Any:
    from distributed import KilledWorker

    try:
        return future.result()
    except KilledWorker:
        raise ClusterError(
            "a trial killed every worker that ran it, most likely for lack of memory: give each worker one "
            "thread and more memory, or use a smaller d"
        ) from None
    except ModuleNotFoundError as error:
        raise ClusterError(
            f"a worker cannot import {error.name}: install it there, in the same version as here"
        ) from None
