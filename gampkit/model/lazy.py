"""A Gaussian matrix that is drawn as it is asked for, and never stored.

This is Gaussian conditioning (Bolthausen 2014), made a simulation method by Y. M. Lu in
"Householder Dice" (2021). T products cost O((n + d) T^2) time and O((n + d) T) memory.
"""

from typing import Any, NamedTuple

import numpy as np
import psutil
from numpy.typing import DTypeLike
from scipy.sparse.linalg import LinearOperator

from .inputs import Array, count, generator, real
from .rows import Rows

MEMORY_LIMIT = psutil.virtual_memory().total // 2


class _Side(NamedTuple):
    """Orthonormal questions put to A, or to its transpose, and the answers that they got."""

    questions: Rows
    answers: Rows


class LazyGaussian(LinearOperator):
    """An n x d matrix with exactly the law of i.i.d. N(0, 1/d) entries: use `A @ v` and `A.T @ u`.

    It is one matrix, but which one depends on the order of the products, so give it one owner.
    """

    def __init__(self, n: int, d: int, rng: Any = None, dtype: DTypeLike = np.float32) -> None:
        super().__init__(np.dtype(dtype), (n := count("n", n), d := count("d", d)))
        self._rng = generator(rng)
        self._rounding = float(100 * np.finfo(self.dtype).eps) ** 2  # a smaller remainder is no new direction
        self._right = _Side(Rows(d, dtype), Rows(n, dtype))
        self._left = _Side(Rows(n, dtype), Rows(d, dtype))

    @property
    def products_left(self) -> int:
        """How many more new directions fit in half of this machine's memory."""
        used = self._right.questions.count + self._left.questions.count
        return MEMORY_LIMIT // (sum(self.shape) * self.dtype.itemsize) - used

    def gram(self, weights: Array, v: Array) -> Array:
        """A^T diag(weights) A v, for weights and v of moderate size and of this design's dtype."""
        product = self._answer(v.copy(), self._right, self._left)
        product *= weights
        return self._answer(product, self._left, self._right)

    def _matvec(self, v: Array) -> Array:
        return self._scaled_answer(v, self._right, self._left)

    def _rmatvec(self, u: Array) -> Array:
        return self._scaled_answer(u, self._left, self._right)

    def _scaled_answer(self, vector: Array, here: _Side, there: _Side) -> Array:
        vector = real("a vector times the lazy design", vector).ravel()
        size = max(float(vector.max()), -float(vector.min())) or 1.0
        if not np.isfinite(size):
            raise ValueError("a vector times the lazy design has NaN or infinity")
        return self._answer(np.divide(vector, size).astype(self.dtype, copy=False), here, there) * size

    def _answer(self, new: Array, here: _Side, there: _Side) -> Array:
        """The product with `new`, which is used up: known along earlier questions, and drawn elsewhere."""
        weights, left = here.questions.project_out(new)
        product = here.answers.combine(weights)
        if left**2 > self._rounding * (weights @ weights):
            if self.products_left < 1:
                raise MemoryError(
                    f"this lazy design has reached its limit of {MEMORY_LIMIT / 1e9:.1f} GB, half of "
                    "the machine's memory: use a smaller d or fewer products"
                )
            new *= 1 / left
            answer = self._draw(here.answers.length)
            answer += there.questions.combine(there.answers.dot(new) - there.questions.dot(answer))
            here.questions.append(new)
            here.answers.append(answer)
            answer *= left
            product += answer
        return product

    def _draw(self, length: int) -> Array:
        """N(0, 1/d) entries by Box-Muller, which in float32 is twice as fast as numpy's own method.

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
