"""A growing stack of vectors, as Lanczos and a lazy matrix both keep."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from .inputs import Array

BLOCK_ENTRIES = 2**19  # a block is kept so small that the allocator reuses its memory,
LEAST_HEIGHT, MOST_HEIGHT = 16, 512  # but tall enough for BLAS to run at speed


class Projection(NamedTuple):
    weights: Array  # (count,): the vector's coordinates along the rows
    remainder: float  # the norm of what is left


class Rows:
    """`count` vectors of one `length`, held in blocks so that growing never copies them."""

    def __init__(self, length: int, dtype: DTypeLike) -> None:
        self.length, self.count = length, 0
        self.dtype: np.dtype = np.dtype(dtype)
        self._height = int(np.clip(BLOCK_ENTRIES // length, LEAST_HEIGHT, MOST_HEIGHT))
        self.blocks: list[Array] = []  # the last is the filled part of _spare

    def append(self, row: Array) -> None:
        """Store a copy of a row of shape (length,)."""
        filled = self.count % self._height
        if filled == 0:
            self._spare = np.empty((self._height, self.length), self.dtype)
        else:
            self.blocks.pop()
        self._spare[filled] = row
        self.blocks.append(self._spare[: filled + 1])
        self.count += 1

    def dot(self, vector: Array) -> Array:
        """The inner product of each row, conjugated, with the vector: from shape (length,) to (count,)."""
        if not self.blocks:
            return np.zeros(0, self.dtype)
        vector = vector.conj()
        if len(self.blocks) == 1:
            return (self.blocks[0] @ vector).conj()
        return np.concatenate([block @ vector for block in self.blocks]).conj()

    def combine(self, weights: Array) -> Array:
        """A weighted sum of the rows: from shape (count,) to (length,). It takes k of them too."""
        if not self.blocks:
            return np.zeros(self.length, self.dtype)
        total = weights[..., : self._height] @ self.blocks[0]
        for index, block in enumerate(self.blocks[1:], 1):
            total += weights[..., index * self._height : (index + 1) * self._height] @ block
        return total

    def since(self, first: int) -> Iterator[Array]:
        """The rows from this one on, in blocks."""
        for index, block in enumerate(self.blocks):
            if len(part := block[max(first - index * self._height, 0) :]):
                yield part

    def dot_each(self, vectors: Array) -> Array:
        """`dot`, from shape (k, length) to shape (k, count)."""
        return np.hstack([vectors @ block.conj().T for block in self.blocks])

    def project_out(self, vector: Array) -> Projection:
        """Take the span of the orthonormal rows out of a vector of shape (length,), in place."""
        weights = self.dot(vector)
        vector -= self.combine(weights)
        left = np.vdot(vector, vector).real
        if left < np.vdot(weights, weights).real:  # most of it went, so what is left is tainted by rounding
            again = self.dot(vector)
            vector -= self.combine(again)
            weights += again
            left = np.vdot(vector, vector).real
        return Projection(weights, float(np.sqrt(left)))
