"""A growing stack of vectors, as Lanczos and a lazy matrix both keep."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .inputs import Array

BLOCK_BYTES = 2**21  # a block is kept so small that it stays in cache, and the allocator reuses its memory,
LEAST_HEIGHT, MOST_HEIGHT = 16, 512  # but tall enough for BLAS to run at speed
LATEST = 4  # rows. In Lanczos's steps, these hold all but a few per cent of what is taken out
MUCH = 0.25  # of the square that is left. Near 1, the rounding of one row can grow in the next
NEW_DIRECTION = 100  # a remainder of fewer roundings is none; 10 loses orthogonality in a converging loop


class Rows:
    """`count` vectors of one `length`, held in blocks so that growing never copies them."""

    def __init__(self, length: int, dtype: DTypeLike) -> None:
        self.length, self.count = length, 0
        self.dtype: np.dtype = np.dtype(dtype)
        self._height = int(np.clip(BLOCK_BYTES // (length * self.dtype.itemsize), LEAST_HEIGHT, MOST_HEIGHT))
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
        vector, products = vector.conj(), np.empty(self.count, self.dtype)
        for rows, block in self.since(0):
            products[rows] = block @ vector
        return products.conj()

    def combine(self, weights: Array) -> Array:
        """A weighted sum of the rows: from shape (count,) to (length,). It takes k of them too."""
        parts = (weights[..., rows] @ block for rows, block in self.since(0))
        total = next(parts) if self.blocks else np.zeros(self.length, self.dtype)
        for part in parts:
            total += part
        return total

    def dot_each(self, vectors: Array) -> Array:
        """`dot`, from shape (k, length) to shape (k, count)."""
        return np.hstack([vectors.conj() @ block.T for block in self.blocks]).conj()

    def since(self, first: int) -> Iterator[tuple[slice, Array]]:
        """The rows from this one on, in blocks, each with its numbers."""
        while first < self.count:
            index, skipped = divmod(first, self._height)
            block = self.blocks[index][skipped:]
            yield slice(first, first + len(block)), block
            first += len(block)


class Projection(NamedTuple):
    weights: Array  # (count,): the vector's coordinates along the rows
    remainder: float  # the norm of what is left

    @property
    def is_new(self) -> bool:
        """Whether what is left is a direction, and no rounding."""
        rounding = NEW_DIRECTION * float(np.finfo(self.weights.dtype).eps)
        return bool(self.remainder**2 > rounding**2 * np.vdot(self.weights, self.weights).real)

    def extended(self, shares: ArrayLike = 1.0) -> Array:
        """The weights, once new rows have taken these shares of what is left."""
        return np.append(self.weights, np.asarray(np.multiply(shares, self.remainder), self.weights.dtype))


class Basis(Rows):
    """Orthonormal rows. Its methods change a vector of shape (length,) in place."""

    def set_coordinates(self, vector: Array, wanted: Array) -> None:
        """Give the vector these coordinates, shape (count,)."""
        for rows, block in self.since(0):
            vector += (wanted[rows] - _along(block, vector)) @ block

    def project_out(self, vector: Array) -> Projection:
        """Take the span of the rows out of the vector.

        A pass that takes much away leaves the rest tainted by rounding, and is repeated. In an eigen-solve
        most lies along the latest rows, so those go first, and one pass over all is then enough.
        """
        weights = self._take_out(vector, first=max(self.count - LATEST, 0))
        for _ in range(2):
            taken = self._take_out(vector, first=0)
            weights += taken
            left = np.vdot(vector, vector).real
            if np.vdot(taken, taken).real <= MUCH * left:
                break
        return Projection(weights, float(np.sqrt(left)))

    def _take_out(self, vector: Array, first: int) -> Array:
        """Each block is used twice running, so that the second time it is still in cache."""
        weights = np.zeros(self.count, self.dtype)
        for rows, block in self.since(first):
            weights[rows] = _along(block, vector)
            vector -= weights[rows] @ block
        return weights


def _along(block: Array, vector: Array) -> Array:
    return (block @ vector.conj()).conj()
