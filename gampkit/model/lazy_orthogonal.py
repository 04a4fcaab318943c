"""An orthogonal or unitary design that is never stored. This goes beyond the paper."""

from math import sqrt

import numpy as np
from numpy.typing import DTypeLike

from ..numerics.inputs import Array
from ..numerics.lazy import LazyOperator
from ..numerics.normals import normals
from ..numerics.rows import Basis


class LazyOrthogonal(LazyOperator):
    """A multiple of Q, or of Q^T if n < d, for a tall and uniformly random Q with orthonormal columns.

    It keeps orthonormal `short` vectors and orthonormal `long` ones. Some of the long ones are the `images`
    of the short ones under Q, in order. Q^T sends the others to 0.
    """

    orthogonal = True

    def __init__(self, n: int, d: int, rng: np.random.Generator, dtype: DTypeLike) -> None:
        super().__init__(n, d, dtype)
        self._rng, self._is_tall, self._scale = rng, n >= d, sqrt(max(n / d, 1))
        self._short, self._long = Basis(min(n, d), dtype), Basis(max(n, d), dtype)
        self._images: list[int] = []

    @property
    def _directions(self) -> int:
        return self._long.count

    def _times(self, v: Array) -> Array:
        return self._scale * (self._Q(v) if self._is_tall else self._Q_transposed(v))

    def _transpose_times(self, u: Array) -> Array:
        return self._scale * (self._Q_transposed(u) if self._is_tall else self._Q(u))

    def _Q(self, short: Array) -> Array:
        """The image of a new direction is uniform among those that are still free."""
        weights, remainder = projection = self._short.project_out(short)
        if projection.is_new:
            self._require_room()
            self._pair(short / remainder, self._unit_outside(self._long, self._noise(self._long)))
            weights = projection.extended()
        along = np.zeros(self._long.count, self.dtype)
        along[self._images] = weights
        return self._long.combine(along)

    def _Q_transposed(self, long: Array) -> Array:
        weights, remainder = projection = self._long.project_out(long)
        if projection.is_new:
            self._require_room()
            weights = projection.extended(self._split(long / remainder))
        return self._short.combine(weights[self._images])

    def _split(self, new: Array) -> Array:
        """Split a new direction into a part in Q's range and a part outside it. Returns their norms.

        The two squares are shared as those of a Gaussian vector are, between the dimensions that are free.
        """
        inside = self._short.length - self._short.count
        outside = self._long.length - self._long.count - inside
        parts = 2 if self.dtype.kind == "c" else 1
        squares = self._rng.standard_gamma(parts / 2 * np.array([inside, outside]))
        cos, sin = np.sqrt(squares / squares.sum()).tolist()

        across = self._noise(self._long)  # with the new direction, it spans the plane of the two parts
        across -= np.vdot(new, across) * new
        across = self._unit_outside(self._long, across) if inside and outside else 0 * new
        if inside:
            self._pair(self._unit_outside(self._short, self._noise(self._short)), cos * new + sin * across)
        if outside:
            self._long.append(sin * new - cos * across)
        return np.array([cos, sin])

    def _pair(self, short: Array, image: Array) -> None:
        self._images.append(self._long.count)
        self._short.append(short)
        self._long.append(image)

    def _noise(self, basis: Basis) -> Array:
        return normals(basis.length, 1, self.dtype, self._rng)

    @staticmethod
    def _unit_outside(basis: Basis, vector: Array) -> Array:
        vector *= 1 / basis.project_out(vector).remainder
        return vector
