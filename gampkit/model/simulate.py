"""Draw a signal, a design and its measurements."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .channels import Channel, require_channel
from .inputs import Array, count, generator, positive, vector
from .lazy import MEMORY_LIMIT, LazyGaussian
from .machine import free_memory
from .prior import Prior, read_prior


@dataclass(frozen=True, repr=False, eq=False)
class Data:
    """The n x d design A, the signal x with |x|^2 = d, and the measurements y."""

    A: Any
    x: Array
    y: Array

    def __repr__(self) -> str:
        kind = "lazy" if isinstance(self.A, LazyGaussian) else "dense"
        return f"Data(n={self.y.size}, d={self.x.size}, {kind} {self.A.dtype} design)"


def simulate(
    channel: Channel,
    *,
    d: int,
    delta: float,
    prior: Prior | str | None = None,
    rng: Any = None,
    lazy: bool = False,
    dtype: DTypeLike | None = None,
) -> Data:
    """Draw x from the prior, A with n = round(delta d) rows of N(0, 1/d) entries, and y from the channel.

    `lazy=True` never stores A. `dtype` is float64 for a dense design and float32 for a lazy one, unless told.
    """
    require_channel(channel)
    n, d, dtype = design_size(d, delta, lazy, dtype)
    signal_rng, design_rng, noise_rng = generator(rng).spawn(3)
    x = read_prior(prior).sample(d, signal_rng)
    A: Any
    if lazy:
        A = LazyGaussian(n, d, design_rng, dtype)
    else:
        A = design_rng.standard_normal((n, d), dtype)
        A *= d**-0.5
    return Data(A, x, channel.sample(A @ x.astype(dtype), noise_rng))


def design_size(d: int, delta: float, lazy: bool, dtype: DTypeLike | None) -> tuple[int, int, np.dtype]:
    """n, d and the type of the entries; refused if the design would not fit in memory."""
    d = count("d", d)
    n = round(positive("delta", delta) * d)
    dtype = np.dtype(dtype if dtype is not None else np.float32 if lazy else float)
    if n < 1:
        raise ValueError(f"delta = {delta} and d = {d} give no measurement: n = round(delta d) is 0")
    if dtype not in (np.float32, np.float64):
        raise ValueError(f"dtype must be float32 or float64, not {dtype}")
    if lazy and 32 * (n + d) * dtype.itemsize > MEMORY_LIMIT:
        raise MemoryError(f"at {n} x {d}, even a lazy design would not fit in half of this machine's memory")
    if not lazy and n * d * dtype.itemsize > free_memory():
        raise MemoryError(
            f"a dense {n} x {d} matrix needs {n * d * dtype.itemsize / 1e9:.3g} GB, and "
            f"{free_memory() / 1e9:.3g} GB are free: pass lazy=True, which never stores it"
        )
    return n, d, dtype


def overlap(estimate: Any, x: Any) -> float:
    """The signed cosine between two vectors; 0 if either is zero."""
    a, b = vector("the estimate", estimate), vector("x", x)
    if a.size != b.size:
        raise ValueError(f"the estimate has {a.size} entries but x has {b.size}")
    norms = np.linalg.norm(a) * np.linalg.norm(b)
    return float(a @ b / norms) if norms else 0.0
