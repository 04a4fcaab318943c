"""The law of the design A: how it is drawn, how it is recognised, and how it enters message passing."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ..numerics import machine
from ..numerics.inputs import count, positive
from ..numerics.matrix import Matrix, PlusRow, Scaled
from ..numerics.seeds import fixed_rng
from .fit_test import FitTest
from .iid import iid_tests, is_centred
from .lazy import LazyGaussian

FEWEST_PRODUCTS = 32  # a lazy design with no room for these is of no use to any solver
FLOAT32_COPY = 1.5  # a stored matrix, and its copy at half the size
USUAL_SCALE = 5  # standard errors; an estimated scale this near to a usual one is taken for it


class Size(NamedTuple):
    """The shape of a design, and how it is held."""

    n: int
    d: int
    lazy: bool
    dtype: np.dtype

    def memory(self, products: float) -> float:
        """The bytes that the design takes after this many products."""
        if self.lazy:
            return min(products * (self.n + self.d) * self.dtype.itemsize, machine.lazy_memory())
        return FLOAT32_COPY * self.n * self.d * self.dtype.itemsize


def read_size(d: int, delta: float, lazy: bool, dtype: DTypeLike | None) -> Size:
    """The size that a user asks for; refused if the design would not fit in memory."""
    d = count("d", d)
    n = round(positive("delta", delta) * d)
    if n < 1:
        raise ValueError(f"delta = {delta} and d = {d} give no measurement: n = round(delta d) is 0")
    usual = np.float32 if lazy else np.float64
    size = Size(n, d, lazy, np.dtype(usual if dtype is None else dtype))
    if size.dtype not in (np.float32, np.float64):
        raise ValueError(f"dtype must be float32 or float64, not {size.dtype}")
    if lazy and size.memory(FEWEST_PRODUCTS) >= machine.lazy_memory():
        raise MemoryError(f"at {n} x {d}, even a lazy design would not fit in half of the memory")
    stored = n * d * size.dtype.itemsize
    if not lazy and stored > machine.free_memory():
        raise MemoryError(
            f"a dense {n} x {d} matrix needs {stored / 1e9:.3g} GB, and "
            f"{machine.free_memory() / 1e9:.3g} GB are free: pass lazy=True, which never stores it"
        )
    return size


class GaussianDesign:
    """The paper's design: independent N(0, 1/d) entries."""

    def c(self, delta: float) -> float:
        """How much of a vector comes straight back through A^T A, beyond what independent entries give."""
        return 0.0

    def draw(self, size: Size, rng: np.random.Generator) -> Any:
        """An array of shape (n, d), or a lazy operator."""
        if size.lazy:
            return LazyGaussian(size.n, size.d, rng, size.dtype)
        A = rng.standard_normal((size.n, size.d), size.dtype)
        A *= size.d**-0.5
        return A


DESIGN = GaussianDesign()


class Recognised:
    """A user's matrix, as the theory needs it. A lazy one was drawn from the law, and is taken as it is."""

    def __init__(self, given: Matrix) -> None:
        self.given = given

    @cached_property
    def scale(self) -> float:
        """A over this has entries of variance 1/d. It is exact if theirs was 1/d, 1 or 1/n."""
        A = self.given
        if A.lazy:
            return 1.0
        power = float(A.row_powers.mean())
        error = np.sqrt(2 / (A.n * A.row_degrees))
        usual = (each for each in (1, A.d, 1 / A.delta) if abs(np.log(power / each)) < USUAL_SCALE * error)
        return float(np.sqrt(next(usual, power)))

    @property
    def standard(self) -> Scaled:
        return Scaled(self.given, self.scale)

    @cached_property
    def centred(self) -> bool:
        return not self.given.lazy and is_centred(self.given)

    @cached_property
    def iid(self) -> Matrix:
        """A, with a mean row put back if it was centred. Without one, xs can lose a third of its overlap."""
        A = self.given
        if not self.centred:
            return A
        mean_row = fixed_rng("mean row").standard_normal(A.d) * self.scale / np.sqrt(A.n * A.d)
        return PlusRow(A, mean_row - A.column_sketch.sums / A.n)

    def tests(self) -> list[FitTest]:
        """Whether A could have been drawn from the law."""
        return [] if self.given.lazy else iid_tests(self.standard)
