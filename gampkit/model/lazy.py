"""A Gaussian matrix that is never stored.

This is Gaussian conditioning (Bolthausen 2014), made a simulation method by Y. M. Lu in
"Householder Dice" (2021).
"""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..numerics.inputs import Array, count
from ..numerics.lazy import LazyOperator, Side
from ..numerics.seeds import generator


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

    def _draw_answer(self, question: Array, here: Side, there: Side) -> Array:
        """Fresh noise, except along the other side's questions, where their answers already fix it."""
        noise = self._normals(here.answers.length)
        known = there.answers.dot(question)
        noise += there.questions.combine(known - there.questions.dot(noise))
        return noise

    def _normals(self, length: int) -> Array:
        """N(0, 1/d) entries, shape (length,), by Box-Muller, which in float32 is twice as fast as numpy's.

        The radius comes from 53 random bits, so the tails reach 8.5 deviations.
        """
        half = (length + 1) // 2
        radius = np.log((1 - self._rng.random(half)).astype(self.dtype))
        radius *= -2 / self.shape[1]
        angle = self._rng.random(half, self.dtype)
        angle *= 2 * np.pi
        pairs = np.empty((2, half), self.dtype)
        np.cos(angle, out=pairs[0])
        np.sin(angle, out=pairs[1])
        pairs *= np.sqrt(radius, out=radius)
        return pairs.ravel()[:length]
