"""Complex vectors as real ones of twice the length, so that one algorithm serves both.

Each entry becomes its real and imaginary part, times sqrt(2): the mean square of the entries stays the same.
A complex matrix then acts as a real one with twice the rows and columns, and the same delta.
"""

from functools import cached_property
from math import sqrt

import numpy as np

from .inputs import Array, Function
from .matrix import Matrix


def as_pairs(z: Array) -> Array:
    """From shape (k,) to shape (2 k,). A real vector stays as it is."""
    return sqrt(2) * _split(z) if np.iscomplexobj(z) else z


def from_pairs(v: Array) -> Array:
    """From shape (2 k,) to shape (k,)."""
    return _joined(v) / sqrt(2)


def sizes(v: Array) -> Array:
    """Of the complex entries: from shape (2 k,) to shape (k,)."""
    return np.abs(_joined(v)) / sqrt(2)


def resized(v: Array, size: Array, new_size: Array) -> Array:
    """Pairs, shape (2 k,), with their phases kept. Sizes have shape (k,); a new one may be negative."""
    stretch = np.divide(new_size, size, out=np.zeros(size.size), where=size > 0)
    return _split(_joined(v) * stretch)


def in_pairs(A: Matrix) -> Matrix:
    return Paired(A) if A.dtype.kind == "c" else A


class Paired(Matrix):
    """A complex Matrix, as the real one that acts on pairs."""

    parts = 2

    def __init__(self, plain: Matrix) -> None:
        super().__init__(plain._A, np.finfo(plain.dtype).dtype)
        self.plain, self.lazy = plain, plain.lazy
        self.n, self.d = 2 * plain.n, 2 * plain.d

    def dot(self, v: Array) -> Array:
        return _split(self.plain.dot(_joined(v)))

    def tdot(self, u: Array) -> Array:
        return _split(self.plain.tdot(_joined(u)))

    def gram(self, weights: Array) -> Function:
        """For weights that are the same within each pair."""
        product = self.plain.gram(weights[::2])
        return lambda v: _split(product(_joined(v)))

    @property
    def products_left(self) -> float:
        return self.plain.products_left

    @property
    def rough(self) -> Matrix:
        return Paired(self.plain.rough)

    @property
    def row_degrees(self) -> int:
        return 2 * self.plain.row_degrees

    @cached_property
    def row_powers(self) -> Array:
        return np.repeat(self.plain.row_powers, 2)


def _split(z: Array) -> Array:
    return np.ascontiguousarray(z.T, complex).view(float).T


def _joined(v: Array) -> Array:
    return np.ascontiguousarray(v.T, float).view(complex).T
