"""A Gaussian matrix that is never stored.

This is Gaussian conditioning (Bolthausen 2014), made a simulation method by Y. M. Lu in
"Householder Dice" (2021).
"""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..numerics.inputs import Array, count
from ..numerics.lanczos import Recurrence
from ..numerics.lazy import LazyOperator
from ..numerics.normals import normals
from ..numerics.rows import Basis, Rows
from ..numerics.seeds import generator
from .lazy_lanczos import LazyRecurrence, Side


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
        self._noise = partial(normals, variance=1 / self.shape[1], dtype=self.dtype, rng=self._rng)
        n, d = self.shape
        self._right = Side(Basis(d, dtype), Rows(n, dtype))
        self._left = Side(Basis(n, dtype), Rows(d, dtype))
        self._search: LazyRecurrence | None = None

    def recurrence(self, weights: Array, start: Array) -> Recurrence:
        self._settle()
        for vector in start, *(row for block in self._left.answers.blocks for row in block):
            self._times(vector.copy())
        self._search = LazyRecurrence(self._right, self._left, weights, start, self._rng, self._noise)
        return self._search

    @property
    def _directions(self) -> int:
        left, right = self._left.questions.count, self._right.answers.count
        pending = left - self._left.answers.count  # an eigen-solve has as many new directions on each side
        return left + right + pending

    def _times(self, v: Array) -> Array:
        if self._search and self._right.questions.project_out(v.copy()).is_new:
            self._settle()
        return self._answer(v, self._right, self._left)

    def _transpose_times(self, u: Array) -> Array:
        self._settle()
        return self._answer(u, self._left, self._right)

    def _answer(self, vector: Array, here: Side, there: Side) -> Array:
        """It is known along the earlier questions. What is left of the vector is a new question.

        Its answer is fresh noise, except along the other side's questions, where their answers fix it.
        """
        weights, remainder = projection = here.questions.project_out(vector)
        if projection.is_new:
            self._require_room()
            vector *= 1 / remainder
            answer = self._noise(here.answers.length)
            there.questions.set_coordinates(answer, there.answers.dot(vector))
            here.questions.append(vector)
            here.answers.append(answer)
            weights = projection.extended()
        return here.answers.combine(weights)

    def _settle(self) -> None:
        """Take in what the last eigen-solve has fixed."""
        if self._search:
            self._search.tell_matrix()
            self._search = None
