"""The posterior of G for labels and counts, of which many rows share each value."""

from dataclasses import dataclass

import numpy as np

from ..numerics.inputs import Array
from ..numerics.quadrature import Moments
from .posterior import WindowPosterior

CELLS = 32  # over a change of nu in P, in which a posterior can switch from one peak to another
WORTH_A_GRID = 0.5  # its points, as a share of the rows


@dataclass(frozen=True, eq=False)
class GriddedPosterior:
    """Row i has the posterior of `distinct` at `which[i]`, which is smooth in P and so is interpolated."""

    distinct: WindowPosterior
    which: Array  # (n,)

    @property
    def lo(self) -> Array:
        return self.distinct.lo[:, self.which]

    @property
    def hi(self) -> Array:
        return self.distinct.hi[:, self.which]

    def __call__(self, p: Array, nu: float, rows: Array | None = None) -> Moments:
        if rows is not None:
            return self.distinct(p, nu, self.which[rows])
        which, step, values = self.which, nu / CELLS, self.distinct.y.size
        position = (p - p.min()) / step
        points = int(position.max()) + 2
        if not p.any() or values * points > WORTH_A_GRID * p.size:
            return self.distinct(p, nu, which)

        grid = p.min() + step * np.arange(points)
        table = self.distinct(np.tile(grid, values), nu, np.repeat(np.arange(values), points))
        cell = position.astype(np.intp)
        at, share = which * points + cell, position - cell
        return Moments(*(column[at] + share * np.diff(column)[at] for column in table))
