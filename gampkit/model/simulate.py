"""Draw a signal, a design and its measurements, and compare an estimate with the signal."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..numerics.inputs import Array, numbers, vector
from ..numerics.seeds import spawn
from .channel import Channel
from .design import read_design, read_size
from .prior import Prior


@dataclass(frozen=True, repr=False, eq=False)
class Data:
    """A simulated problem.

    Attributes
    ----------
    A : array of shape (n, d), or LazyGaussian
        The design, with entries of variance 1/d.
    x : array of shape (d,)
        The signal, with squared norm d.
    y : array of shape (n,)
        The measurements.
    """

    A: Any
    x: Array
    y: Array

    def __repr__(self) -> str:
        kind = "dense" if isinstance(self.A, np.ndarray) else "lazy"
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
    design: str = "gaussian",
) -> Data:
    """Draw a signal x, a random matrix A, and one measurement from each entry of A @ x.

    Parameters
    ----------
    channel : Channel
        How each measurement y comes from its entry of A @ x.
    d : int
        The number of unknowns.
    delta : float
        Measurements for each unknown: A has n = round(delta * d) rows.
    prior : Prior or str, optional
        The law of the entries of x. Gaussian by default.
    rng : int or numpy.random.Generator, optional
        The same seed gives the same data.
    lazy : bool, default False
        Draw A only as its products are asked for, so that d can be a million. See `LazyGaussian`.
    dtype : float32 or float64, optional
        Of A. By default float64 if it is stored, and float32 if it is lazy.
    design : {"gaussian", "orthogonal", "complex", "unitary"}
        The law of A, as in `predict`. With the last two, x is complex too.

    Returns
    -------
    Data
        `.A`, of shape (n, d), with entries of variance 1/d; `.x`, of shape (d,), with squared norm d; and
        `.y`, of shape (n,).

    Examples
    --------
    >>> data = gk.simulate(gk.LinkChannel("abs(g)"), d=100, delta=3, rng=0)
    >>> data.A.shape
    (300, 100)
    >>> np.allclose(data.y, abs(data.A @ data.x))
    True
    """
    law = read_design(design)
    channel, size = law.channel(channel), read_size(d, delta, lazy, dtype, law)
    signal_rng, design_rng, noise_rng = map(np.random.default_rng, spawn(rng, 3))
    x = law.prior(prior).sample(size.d, signal_rng)
    A = law.draw(size, design_rng)
    return Data(A, x, channel.sample(A @ x.astype(size.dtype), noise_rng))


def overlap(estimate: Any, x: Any) -> float:
    """The cosine of the angle between an estimate and the signal.

    Parameters
    ----------
    estimate, x : arrays of shape (d,)
        Their norms do not matter.

    Returns
    -------
    float
        1 for the same direction, -1 for the opposite one, and near 0 for a guess. 0 if either is zero.
        If either is complex, it is the size of the cosine, which no phase changes.

    Examples
    --------
    >>> gk.overlap([3, 4], [1, 0])
    0.6
    """
    a, b = vector("the estimate", estimate, read=numbers), vector("x", x, read=numbers)
    if a.size != b.size:
        raise ValueError(f"the estimate has {a.size} entries but x has {b.size}")
    norms = np.linalg.norm(a) * np.linalg.norm(b)
    cosine: Any = np.vdot(a, b) / norms if norms else 0.0
    return float(abs(cosine) if np.iscomplexobj(cosine) else cosine)
