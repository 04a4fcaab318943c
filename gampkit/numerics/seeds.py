"""Random generators: from a user's seed, or fixed so that a call is repeatable."""

from typing import Any

import numpy as np

_GAMPKIT = [0x67616D70, 0x6B6974]  # the package's name in ASCII: no user's seed for A or x gives this stream
_WORDS = 4  # of 32 bits: as many as a SeedSequence keeps
STREAMS = (
    "lanczos start",
    "row probes",
    "bidiagonal start",
    "reference sample",
    "landmarks",
    "column probes",
    "mean row",
    "row signs",
    "folds",
    "held-out rows",
)


def generator(seed: Any) -> np.random.Generator:
    """A Generator, from a seed, a Generator or a RandomState."""
    if isinstance(seed, np.random.RandomState):
        seed = seed.randint(2**31, size=_WORDS)
    return np.random.default_rng(seed)


def spawn(seed: Any, count: int) -> list[np.random.SeedSequence]:
    """Independent seeds, which depend only on a seed's value or on a generator's state.

    numpy's own `spawn` changes a SeedSequence, and ignores the state of a generator.
    """
    if isinstance(seed, np.random.SeedSequence):
        unspent = np.random.SeedSequence(seed.entropy, spawn_key=seed.spawn_key, pool_size=seed.pool_size)
        return unspent.spawn(count)
    if isinstance(seed, np.random.Generator | np.random.BitGenerator | np.random.RandomState):
        seed = generator(seed).integers(2**32, size=_WORDS)
    return np.random.SeedSequence(seed).spawn(count)


def fixed_rng(stream: str) -> np.random.Generator:
    """The same random numbers at every call, and other ones for each of the `STREAMS`."""
    return np.random.default_rng([*_GAMPKIT, STREAMS.index(stream)])
