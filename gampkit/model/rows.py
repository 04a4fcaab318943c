"""A growing stack of vectors, as Lanczos and the lazy design both keep."""

import numpy as np
from numpy.typing import DTypeLike

from .inputs import Array


class Rows:
    """Vectors of one length, held in blocks so that growing never copies them."""

    def __init__(self, length: int, dtype: DTypeLike) -> None:
        self.length, self.count = length, 0
        self.dtype: np.dtype = np.dtype(dtype)
        self._height = int(np.clip(2**23 // length, 16, 512))
        self._blocks: list[Array] = []  # the last is the filled part of _spare

    def append(self, row: Array) -> None:
        filled = self.count % self._height
        if filled == 0:
            self._spare = np.empty((self._height, self.length), self.dtype)
        else:
            self._blocks.pop()
        self._spare[filled] = row
        self._blocks.append(self._spare[: filled + 1])
        self.count += 1

    def dot(self, vector: Array) -> Array:
        """The inner product of each row with the vector."""
        if len(self._blocks) == 1:
            return self._blocks[0] @ vector
        return np.concatenate([block @ vector for block in self._blocks] or [np.zeros(0, self.dtype)])

    def combine(self, weights: Array) -> Array:
        """The weighted sum of the rows."""
        if not self._blocks:
            return np.zeros(self.length, self.dtype)
        total = weights[: self._height] @ self._blocks[0]
        for index, block in enumerate(self._blocks[1:], 1):
            total += weights[index * self._height : (index + 1) * self._height] @ block
        return total

    def project_out(self, vector: Array) -> tuple[Array, float]:
        """Take the orthonormal rows' span out of the vector, in place. Gives its weights, and the norm left.

        A second pass follows whenever the first removes most of the vector.
        """
        weights = self.dot(vector)
        vector -= self.combine(weights)
        left = vector @ vector
        if left < weights @ weights:
            again = self.dot(vector)
            vector -= self.combine(again)
            weights, left = weights + again, vector @ vector
        return weights, float(np.sqrt(left))
