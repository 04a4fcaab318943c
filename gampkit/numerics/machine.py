"""What this machine has to give."""

import functools

import psutil
from threadpoolctl import ThreadpoolController

thread_pools = functools.cache(ThreadpoolController)  # finding the pools takes milliseconds


def free_memory() -> int:
    """The bytes that can be taken now."""
    return psutil.virtual_memory().available


@functools.cache
def lazy_memory() -> int:
    """The bytes that one lazy matrix may fill: half of the machine's, so that a runaway solver stops."""
    return psutil.virtual_memory().total // 2


def blas_threads() -> int:
    pools = thread_pools().select(user_api="blas").info()
    return max((pool["num_threads"] for pool in pools), default=1)
