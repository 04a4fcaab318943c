"""The logarithm of a density, made fast by polynomials wherever they match it.

scipy's densities take from 30 ns to a millisecond for each point, and an integral asks for millions.
"""

import numpy as np
from numpy.polynomial import legendre, polynomial

from .inputs import Array, Function
from .quadrature import lobatto

CELLS_PER_UNIT = 16  # of asinh(x/scale): even near the centre, and geometric in the tails
DEGREE = 5
CORE_TOL = 1e-9  # for the coefficient of the next degree; a cell with a kink, a jump or a pole misses it
CORE, TAIL_TOL = 7, 1e-3  # 500 scales out there is little mass, and a density that scipy integrates is rough


class Lookup:
    """f on [low, high], in cells that spread out from a `centre`. Calling it keeps the shape."""

    def __init__(self, f: Function, low: float, high: float, *, centre: float, scale: float) -> None:
        self.f, self.centre, self.scale = f, centre, scale
        first, last = np.floor(self._position(np.array([low, high])))
        self._first = first - 1
        cells = np.arange(first - 1, last + 2)
        nodes = lobatto(DEGREE + 2).points
        shares = (1 + nodes) / 2
        values = f(centre + scale * np.sinh((cells + shares[:, None]) / CELLS_PER_UNIT))  # (nodes, cells)
        self._coefficients = polynomial.polyfit(shares, values, DEGREE)  # (DEGREE + 1, cells)
        tol = np.where(np.abs(cells) < CORE * CELLS_PER_UNIT, CORE_TOL, TAIL_TOL)
        unmatched = np.abs(legendre.legfit(nodes, values, DEGREE + 1)[-1]) > tol
        unmatched[[0, -1]] = True  # all that lies beyond is sent to these two
        self._coefficients[0, unmatched] = np.nan

    def __call__(self, x: Array) -> Array:
        position = self._position(x) - self._first
        cell = position.clip(0, self._coefficients.shape[1] - 1).astype(np.intp)
        position -= cell
        values = self._coefficients[-1].take(cell)
        for coefficients in self._coefficients[-2::-1]:
            values *= position
            values += coefficients.take(cell)
        unmatched = np.isnan(values)
        if unmatched.any():
            values[unmatched] = self.f(x[unmatched])
        return values

    def _position(self, x: Array) -> Array:
        return CELLS_PER_UNIT * np.arcsinh((x - self.centre) / self.scale)
