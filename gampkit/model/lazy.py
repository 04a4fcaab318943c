"""A Gaussian matrix that is drawn as it is asked for, and never stored.

This is Gaussian conditioning (Bolthausen 2014), made a simulation method by Y. M. Lu in
"Householder Dice" (2021). T products cost O((n + d) T^2) time and O((n + d) T) memory.
"""

from typing import Any, NamedTuple

import numpy as np
import psutil
from numpy.typing import DTypeLike
from scipy.sparse.linalg import LinearOperator

from .inputs import Array, count, real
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
        self._rng = np.random.default_rng(rng)
        self._right = _Side(Rows(d, dtype), Rows(n, dtype))
        self._left = _Side(Rows(n, dtype), Rows(d, dtype))

    @property
    def products_left(self) -> int:
        """How many more new directions fit in half of this machine's memory."""
        used = self._right.questions.count + self._left.questions.count
        return MEMORY_LIMIT // (sum(self.shape) * self.dtype.itemsize) - used

    def _matvec(self, v: Array) -> Array:
        return self._answer(v, self._right, self._left)

    def _rmatvec(self, u: Array) -> Array:
        return self._answer(u, self._left, self._right)

    def _answer(self, vector: Array, here: _Side, there: _Side) -> Array:
        vector = real("a vector times the lazy design", vector).ravel()
        size = max(float(vector.max()), -float(vector.min())) or 1.0
        if not np.isfinite(size):
            raise ValueError("a vector times the lazy design has NaN or infinity")
        new = np.divide(vector, size).astype(self.dtype, copy=False)
        weights, left = here.questions.project_out(new)
        if left > 100 * np.finfo(self.dtype).eps * np.sqrt(weights @ weights):  # less would be rounding
            if self.products_left < 1:
                raise MemoryError(
                    f"this lazy design has reached its limit of {MEMORY_LIMIT / 1e9:.1f} GB, half of "
                    "the machine's memory: use a smaller d or fewer products"
                )
            new /= left
            answer = self._rng.standard_normal(here.answers.length, self.dtype)
            answer *= self.shape[1] ** -0.5
            answer += there.questions.combine(there.answers.dot(new) - there.questions.dot(answer))
            here.questions.append(new)
            here.answers.append(answer)
            weights = np.append(weights, self.dtype.type(left))
        return here.answers.combine(weights) * size
