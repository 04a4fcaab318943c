"""What this machine has to give."""

import functools

import psutil
from threadpoolctl import ThreadpoolController

thread_pools = functools.cache(ThreadpoolController)


def free_memory() -> int:
    return psutil.virtual_memory().available


def blas_threads() -> int:
    return max((pool["num_threads"] for pool in thread_pools().select(user_api="blas").info()), default=1)
