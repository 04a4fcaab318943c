"""Random matrices that are never stored.

This is Gaussian conditioning (Bolthausen 2014), made a simulation method by Y. M. Lu in
"Householder Dice" (2021).
"""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..numerics.inputs import Array, count
from ..numerics.lanczos import Recurrence
from ..numerics.lazy import LazyOperator, Side
from ..numerics.rows import Rows
from ..numerics.seeds import generator
from .lazy_lanczos import LazyRecurrence


class LazyGaussian(LazyOperator):
    """An n x d matrix of independent N(0, 1/d) entries, drawn only as its products are asked for.

    `A @ v` and `A.T @ u` have exactly the law that a stored matrix would give. T products take memory for
    T vectors of each length. It is one matrix, but which one depends on the order of the products, so do
    not share it between threads.

    Parameters
    ----------
    n, d : int
        The numbers of rows and columns.
    rng : int or numpy.random.Generator, optional
        The source of the entries.
    dtype : float32 or float64, default float32
        Or complex64 or complex128, for complex entries.

    Examples
    --------
    >>> A = gk.LazyGaussian(300_000, 100_000, rng=0)  # 120 GB, if it were stored
    >>> G = A @ np.ones(100_000)
    >>> print(G.shape, round(G.std(), 1))
    (300000,) 1.0
    """

    def __init__(self, n: int, d: int, rng: Any = None, dtype: DTypeLike = np.float32) -> None:
        super().__init__(count("n", n), count("d", d), dtype)
        self._rng = generator(rng)
        self._search: LazyRecurrence | None = None

    def recurrence(self, weights: Array, start: Array) -> Recurrence:
        self._settle()
        for vector in start, *(row for block in self._left.answers.blocks for row in block):
            self._answer(vector.copy(), self._right, self._left)
        self._search = LazyRecurrence(
            self._right, self._left, weights, start, self._rng, self._noise, self._is_new
        )
        return self._search

    def _answer(self, vector: Array, here: Side, there: Side) -> Array:
        if self._search and (here is self._left or self._is_new(here.questions.project_out(vector.copy()))):
            self._settle()
        return super()._answer(vector, here, there)

    def _settle(self) -> None:
        """Take in what the last eigen-solve has fixed."""
        if self._search:
            self._search.tell_matrix()
            self._search = None

    def _noise(self, length: int) -> Array:
        return _normals(length, 1 / self.shape[1], self.dtype, self._rng)

    def _draw_answer(self, question: Array, here: Side, there: Side) -> Array:
        """Fresh noise, except along the other side's questions, where their answers already fix it."""
        noise = self._noise(here.answers.length)
        known = there.answers.dot(question)
        noise += there.questions.combine(known - there.questions.dot(noise))
        return noise


class LazyOrthogonal(LazyOperator):
    """The first rows or columns of a uniformly random orthogonal or unitary matrix O, with entries 1/sqrt(d).

    It keeps orthonormal pairs with O a = b. Each serves both O and its transpose.
    """

    orthogonal = True

    def __init__(self, n: int, d: int, rng: np.random.Generator, dtype: DTypeLike) -> None:
        super().__init__(n, d, dtype)
        self._rng = rng
        a, b = Rows(max(n, d), dtype), Rows(max(n, d), dtype)
        self._right, self._left = Side(a, b), Side(b, a)

    def _answer(self, vector: Array, here: Side, there: Side) -> Array:
        n, d = self.shape
        product = super()._answer(np.pad(vector, (0, max(n, d) - vector.size)), here, there)
        return product[: n if here is self._right else d] * max(n / d, 1) ** 0.5

    def _draw_answer(self, question: Array, here: Side, there: Side) -> Array:
        """A random unit vector, orthogonal to every earlier answer."""
        answer = _normals(question.size, 1, self.dtype, self._rng)
        answer *= 1 / here.answers.project_out(answer).remainder
        return answer


def _normals(length: int, variance: float, dtype: np.dtype, rng: np.random.Generator) -> Array:
    """Shape (length,), by Box-Muller, which in float32 is twice as fast as numpy's.

    The radius comes from 53 random bits, so the tails reach 8.5 deviations.
    """
    precision = np.finfo(dtype).dtype
    parts = dtype.itemsize // precision.itemsize
    half = (parts * length + 1) // 2
    radius = np.log((1 - rng.random(half)).astype(precision))
    radius *= -2 * variance / parts
    angle = rng.random(half, precision)
    angle *= 2 * np.pi
    pairs = np.empty((2, half), precision)
    np.cos(angle, out=pairs[0])
    np.sin(angle, out=pairs[1])
    pairs *= np.sqrt(radius, out=radius)
    return pairs.ravel().view(dtype)[:length]
