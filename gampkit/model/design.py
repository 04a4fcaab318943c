"""The law of the design A: how it is drawn, and how it enters the theory. `recognised.py` tells it from A.

The paper's design is "gaussian". An orthogonal one has orthogonal columns, or rows if n < d, and is otherwise
uniformly random. Entries always have mean square 1/d.
"""

from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ..numerics import machine
from ..numerics.inputs import count, positive
from .channel import Channel, require_channel
from .circular import CircularPrior
from .field import COMPLEX, REAL, Real
from .lazy import LazyGaussian
from .lazy_orthogonal import LazyOrthogonal
from .prior import Prior, read_prior

FEWEST_PRODUCTS = 32  # a lazy design with no room for these is of no use to any solver
FLOAT32_COPY = 1.5  # a stored matrix, and its copy at half the size
ORTHOGONAL_DIRECTIONS = 1.5  # that a lazy product keeps: one with A, and two with its transpose
QR_COPIES = 3  # of a stored matrix, while it is made orthogonal


class Design(StrEnum):
    GAUSSIAN = "gaussian"
    ORTHOGONAL = "orthogonal"
    COMPLEX = "complex"
    UNITARY = "unitary"

    def __repr__(self) -> str:
        return repr(self.value)

    @classmethod
    def of(cls, dtype: np.dtype, orthogonal: bool) -> "Design":
        if dtype.kind == "c":
            return cls.UNITARY if orthogonal else cls.COMPLEX
        return cls.ORTHOGONAL if orthogonal else cls.GAUSSIAN

    @property
    def orthogonal(self) -> bool:
        return self in (Design.ORTHOGONAL, Design.UNITARY)

    @property
    def field(self) -> Real:
        return COMPLEX if self in (Design.COMPLEX, Design.UNITARY) else REAL

    @property
    def iid(self) -> "Design":
        """The design with independent entries, in the same numbers."""
        return Design.COMPLEX if self.field == COMPLEX else Design.GAUSSIAN

    @property
    def aside(self) -> str:
        """For the end of a summary's first line. The paper's design goes without saying."""
        return "" if self == Design.GAUSSIAN else f", on the {self} design"

    def c(self, delta: float) -> float:
        """How much of a vector comes straight back through A^T A, beyond what independent entries give."""
        return min(delta, 1.0) if self.orthogonal else 0.0

    def channel(self, channel: Channel) -> Channel:
        """A user's channel, for a G of this design."""
        require_channel(channel)
        return channel.over(self.field)

    def prior(self, prior: Prior | str | None) -> Prior:
        """A user's prior, for an x of this design."""
        return CircularPrior(read_prior(prior)) if self.field == COMPLEX else read_prior(prior)

    def draw(self, size: "Size", rng: np.random.Generator) -> Any:
        """An array of shape (n, d), or a lazy operator."""
        n, d = size.n, size.d
        if size.lazy:
            return (LazyOrthogonal if self.orthogonal else LazyGaussian)(n, d, rng, size.dtype)
        A = self.field.normals((n, d), rng, size.dtype)
        if not self.orthogonal:
            A *= d**-0.5
            return A
        Q, R = np.linalg.qr(A if n >= d else A.T)
        Q *= np.sign(R.diagonal()) * max(n / d, 1) ** 0.5  # with these signs, Q is uniform
        return np.ascontiguousarray(Q if n >= d else Q.T)


def read_design(name: str) -> Design:
    try:
        return Design(str(name).strip().lower())
    except ValueError:
        raise ValueError(f"design must be one of {', '.join(Design)}, not {name!r}") from None


class Size(NamedTuple):
    """The shape of a design, and how it is held."""

    n: int
    d: int
    lazy: bool
    dtype: np.dtype
    orthogonal: bool

    def memory(self, products: float) -> float:
        """The bytes that the design takes after this many products."""
        if self.lazy:
            directions = products * (ORTHOGONAL_DIRECTIONS if self.orthogonal else 1)
            return min(directions * (self.n + self.d) * self.dtype.itemsize, machine.lazy_memory())
        return (QR_COPIES if self.orthogonal else FLOAT32_COPY) * self.n * self.d * self.dtype.itemsize


def read_size(d: int, delta: float, lazy: bool, dtype: DTypeLike | None, design: Design) -> Size:
    """The size that a user asks for; refused if the design would not fit in memory."""
    d = count("d", d)
    n = round(positive("delta", delta) * d)
    if n < 1:
        raise ValueError(f"delta = {delta} and d = {d} give no measurement: n = round(delta d) is 0")
    usual = np.float32 if lazy else np.float64
    precision = np.dtype(usual if dtype is None else dtype)
    if precision not in (np.float32, np.float64, *map(design.field.dtype, (np.float32, np.float64))):
        raise ValueError(f"dtype must be float32 or float64, not {precision}")
    size = Size(n, d, lazy, design.field.dtype(precision), design.orthogonal)
    if lazy and size.memory(FEWEST_PRODUCTS) >= machine.lazy_memory():
        raise MemoryError(f"at {n} x {d}, even a lazy design would not fit in half of the memory")
    stored = n * d * size.dtype.itemsize * (QR_COPIES if design.orthogonal else 1)
    if not lazy and stored > machine.free_memory():
        raise MemoryError(
            f"a dense {n} x {d} matrix needs {stored / 1e9:.3g} GB, and "
            f"{machine.free_memory() / 1e9:.3g} GB are free: pass lazy=True, which never stores it"
        )
    return size
