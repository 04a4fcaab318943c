"""A random matrix that is drawn as it is asked for, and never stored.

T products see a matrix in only T directions. A subclass keeps those directions and their answers, in
O((n + d) T^2) time and O((n + d) T) memory. What is here guards the scale of a vector, and the memory.
"""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse.linalg import LinearOperator

from . import machine
from .inputs import Array, Function, numbers, real
from .lanczos import Products, Recurrence


class LazyOperator(LinearOperator, ABC):
    """An n x d matrix that answers `A @ v` and `A.T @ u` consistently with all that it answered before."""

    orthogonal = False

    def __init__(self, n: int, d: int, dtype: DTypeLike) -> None:
        super().__init__(np.dtype(dtype), (n, d))

    @abstractmethod
    def _times(self, v: Array) -> Array:
        """A v, for a v of moderate size and of this precision, which is used up."""

    @abstractmethod
    def _transpose_times(self, u: Array) -> Array:
        """The same for A^T u."""

    @property
    @abstractmethod
    def _directions(self) -> int:
        """How many are kept. Each takes n + d entries at most."""

    @property
    def products_left(self) -> int:
        """How many more new directions fit in the memory that a lazy matrix may take."""
        return machine.lazy_memory() // (self.dtype.itemsize * sum(self.shape)) - self._directions

    def conj(self) -> LinearOperator:
        """So that `A.conj().T @ u` works as it does on an array."""
        return self.H.T

    def recurrence(self, weights: Array, start: Array) -> Recurrence:
        """Lanczos's for A^T diag(weights) A. Both arrays are of moderate size, and of this precision."""
        return Products(lambda v: self._transpose_times(weights * self._times(v.copy())), start, self.dtype)

    def _matvec(self, v: Array) -> Array:
        return self._at_any_scale(self._times, v)

    def _rmatvec(self, u: Array) -> Array:
        return self._at_any_scale(self._transpose_times, u)

    def _at_any_scale(self, times: Function, vector: Array) -> Array:
        read = numbers if self.dtype.kind == "c" else real
        vector = read("a vector times the lazy design", vector).ravel()
        size = float(np.abs(vector).max()) or 1.0
        if not np.isfinite(size):
            raise ValueError("a vector times the lazy design has NaN or infinity")
        product = times(np.divide(vector, size, out=np.empty(vector.size, self.dtype)))
        product *= size
        return product

    def _require_room(self) -> None:
        if self.products_left < 1:
            raise MemoryError(
                f"this lazy design has reached its limit of {machine.lazy_memory() / 1e9:.1f} GB, half of "
                "the memory: use a smaller d or fewer products"
            )
