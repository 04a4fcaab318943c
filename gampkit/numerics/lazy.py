"""A random matrix that is drawn as it is asked for, and never stored.

T products see a matrix in only T directions. This keeps those directions and their answers, in
O((n + d) T^2) time and O((n + d) T) memory. A subclass says how a new direction is answered.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse.linalg import LinearOperator

from . import machine
from .inputs import Array, numbers, real
from .lanczos import Products, Recurrence
from .rows import Projection, Rows

NEW_DIRECTION = 100  # a remainder of fewer roundings is none; 10 loses orthogonality in a converging loop


class Side(NamedTuple):
    """Orthonormal questions put to A, or to its transpose, and the answers that they got."""

    questions: Rows
    answers: Rows


class LazyOperator(LinearOperator, ABC):
    """An n x d matrix that answers `A @ v` and `A.T @ u` consistently with all that it answered before."""

    orthogonal = False

    def __init__(self, n: int, d: int, dtype: DTypeLike) -> None:
        super().__init__(np.dtype(dtype), (n, d))
        self._rounding = float(NEW_DIRECTION * np.finfo(self.dtype).eps)
        self._right = Side(Rows(d, dtype), Rows(n, dtype))
        self._left = Side(Rows(n, dtype), Rows(d, dtype))

    @abstractmethod
    def _draw_answer(self, question: Array, here: Side, there: Side) -> Array:
        """The product with a unit vector that is orthogonal to every earlier question on this side."""

    @property
    def products_left(self) -> int:
        """How many more new directions fit in the memory that a lazy matrix may take."""
        left, right = self._left.questions.count, self._right.answers.count
        pending = left - self._left.answers.count  # an eigen-solve has as many new directions on each side
        used = right if self.orthogonal else right + left + pending
        each = self._right.questions.length + self._right.answers.length
        return machine.lazy_memory() // (self.dtype.itemsize * each) - used

    def conj(self) -> LinearOperator:
        """So that `A.conj().T @ u` works as it does on an array."""
        return self.H.T

    def recurrence(self, weights: Array, start: Array) -> Recurrence:
        """Lanczos's for A^T diag(weights) A. Both arrays are of moderate size, and of this precision."""

        def product(v: Array) -> Array:
            return self._answer(
                weights * self._answer(v.copy(), self._right, self._left), self._left, self._right
            )

        return Products(product, start, self.dtype)

    def _matvec(self, v: Array) -> Array:
        return self._answer_at_any_scale(v, self._right, self._left)

    def _rmatvec(self, u: Array) -> Array:
        return self._answer_at_any_scale(u, self._left, self._right)

    def _answer_at_any_scale(self, vector: Array, here: Side, there: Side) -> Array:
        read = numbers if self.dtype.kind == "c" else real
        vector = read("a vector times the lazy design", vector).ravel()
        size = float(np.abs(vector).max()) or 1.0
        if not np.isfinite(size):
            raise ValueError("a vector times the lazy design has NaN or infinity")
        return self._answer(np.divide(vector, size).astype(self.dtype, copy=False), here, there) * size

    def _is_new(self, projection: Projection) -> bool:
        weights, remainder = projection
        return bool(remainder**2 > self._rounding**2 * np.vdot(weights, weights).real)

    def _answer(self, vector: Array, here: Side, there: Side) -> Array:
        """The product with a vector, which is used up: known along earlier questions, and drawn elsewhere."""
        weights, remainder = projection = here.questions.project_out(vector)
        product = here.answers.combine(weights)
        if not self._is_new(projection):
            return product
        if self.products_left < 1:
            raise MemoryError(
                f"this lazy design has reached its limit of {machine.lazy_memory() / 1e9:.1f} GB, half of "
                "the memory: use a smaller d or fewer products"
            )
        vector *= 1 / remainder
        answer = self._draw_answer(vector, here, there)
        here.questions.append(vector)
        here.answers.append(answer)
        answer *= remainder
        product += answer
        return product
