"""Quadratic B-splines on even knots, which run straight beyond their ends; and their products."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from .inputs import Array


class Basis(NamedTuple):
    """Some functions at n points, of which k are not 0 at each. The arrays have shape (n, k)."""

    size: int
    columns: Array  # which those are
    values: Array
    slopes: Array

    def matrix(self, rows: Array | slice = slice(None)) -> sparse.csr_array:
        """The values at these points, with a column for each function."""
        values, columns = self.values[rows], self.columns[rows]
        starts = np.arange(0, values.size + 1, values.shape[1])
        return sparse.csr_array((values.ravel(), columns.ravel(), starts), (len(values), self.size))

    def times(self, other: "Basis") -> "Basis":
        """Every product with a function of another variable. The slopes stay in this one's."""

        def pairs(combine: np.ufunc, a: Array, b: Array) -> Array:
            return combine(a[:, :, None], b[:, None, :]).reshape(len(a), -1)

        return Basis(
            size=self.size * other.size,
            columns=pairs(np.add, self.columns * other.size, other.columns),
            values=pairs(np.multiply, self.values, other.values),
            slopes=pairs(np.multiply, self.slopes, other.values),
        )

    def beside(self, values: Array) -> "Basis":
        """With one more function, shape (n,), which has no slope."""
        column = np.full(values.size, self.size, self.columns.dtype)
        return Basis(
            self.size + 1,
            np.c_[self.columns, column],
            np.c_[self.values, values],
            np.c_[self.slopes, 0 * values],
        )


def splines(x: Array, size: int, low: float, high: float) -> Basis:
    """At x, shape (n,)."""
    width, inside = (high - low) / (size - 2), x.clip(low, high)
    position = (inside - low) / width
    cell = np.minimum(position.astype(np.int32), size - 3)
    f = position - cell
    slopes = np.c_[f - 1, 1 - 2 * f, f] / width
    values = np.c_[(1 - f) ** 2 / 2, 1 / 2 + f - f**2, f**2 / 2] + slopes * (x - inside)[:, None]
    return Basis(size, cell[:, None] + np.arange(3, dtype=np.int32), values, slopes)


def indicators(labels: Array, size: int) -> Basis:
    """For labels 0, 1, ..., size - 1, of shape (n,)."""
    ones = np.ones((labels.size, 1))
    return Basis(size, labels[:, None].astype(np.int32), ones, 0 * ones)


def roughness(size: int) -> Array:
    """The quadratic form that adds up the squared second differences of `size` coefficients."""
    differences = np.diff(np.eye(size), 2, axis=0)
    return differences.T @ differences
