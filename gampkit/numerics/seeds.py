"""Random generators: from a user's seed, or fixed so that a call is repeatable."""

from typing import Any

import numpy as np

_GAMPKIT = [0x67616D70, 0x6B6974]  # the package's name in ASCII: no user's seed for A or x gives this stream
STREAMS = (
    "lanczos start",
    "row probes",
    "bidiagonal start",
    "reference sample",
    "landmarks",
    "column probes",
    "mean row",
)


def generator(seed: Any) -> np.random.Generator:
    """A Generator that can spawn, from a seed, a Generator or a RandomState."""
    if isinstance(seed, np.random.RandomState):
        seed = seed.randint(2**31, size=4)
    return np.random.default_rng(seed)


def fixed_rng(stream: str) -> np.random.Generator:
    """The same random numbers at every call, and other ones for each of the `STREAMS`."""
    return np.random.default_rng([*_GAMPKIT, STREAMS.index(stream)])
