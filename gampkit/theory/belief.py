"""Quadrature over (P, Y), where P ~ N(0, 1 - nu) is a belief about G, so that G | P ~ N(P, nu).

This is the law of (U_t, G, Y) in (51), with P = E[G | U_t].
"""

from typing import NamedTuple

import numpy as np

from ..model.channel import Channel
from ..model.posterior import Accuracy
from ..numerics.inputs import Array
from ..numerics.pieces import REACH
from ..numerics.quadrature import gauss, on_panels
from .law import Law

LEAST_MASS = 1e-13  # a y with less is left out


class Panelling(NamedTuple):
    """Panels in P are `width` deviations wide wherever a window ends, and have `order` nodes each."""

    width: float
    order: int


class BeliefNodes(NamedTuple):
    """Each field has shape (k,)."""

    weights: Array
    p: Array
    y: Array
    shift: Array  # E[G | P, Y] - P


class _Panels(NamedTuple):
    """In units of the grid's step, shape (k,), in the order of the rows."""

    rows: Array
    lo: Array
    hi: Array


class BeliefQuadrature:
    """For each y of a table, nodes in P around the windows of that y."""

    def __init__(self, channel: Channel, law: Law, accuracy: Accuracy, panelling: Panelling) -> None:
        y, back = np.unique(law.y, return_inverse=True)
        mass = np.bincount(back, law.p)
        self.y, self.mass = y[mass > LEAST_MASS], mass[mass > LEAST_MASS]
        self.posterior = channel.posterior(self.y, accuracy)
        self.field = channel.field
        self.panelling, self.reach = panelling, accuracy.reach
        self.margin = int(np.ceil(accuracy.reach / panelling.width))  # panels on each side of a window's end

    def __call__(self, nu: float, m: float) -> BeliefNodes:
        """The nodes at nu. m = 1 - nu is passed too, since either may be tiny."""
        step = self.panelling.width * np.sqrt(m * nu / self.field.parts)  # P | G is N(m G, m nu)
        panels = _within(self._panels(m / step), self.reach * np.sqrt(m) / step)
        nodes = on_panels(gauss(self.panelling.order), panels.lo * step, panels.hi * step)
        p = nodes.points.ravel()
        rows = np.repeat(panels.rows, self.panelling.order)

        given = self.posterior(p, nu, rows)
        logs = given.log_mass + np.log(nodes.weights.ravel()) + self.field.log_density(p, m)
        starts = np.searchsorted(rows, np.arange(self.y.size))
        weights = np.exp(logs - np.maximum.reduceat(logs, starts)[rows])
        weights *= (self.mass / np.add.reduceat(weights, starts))[rows]
        return BeliefNodes(weights, p, self.y[rows], given.mean)

    def _panels(self, steps_per_g: float) -> _Panels:
        """Breaks snap to one grid, so that windows which overlap share their panels."""
        lo, hi = self.posterior.lo.T[:, :, None], self.posterior.hi.T[:, :, None]  # (y, windows, 1)
        unused = lo > REACH
        lo = steps_per_g * np.where(unused, lo[:, :1], lo)
        hi = steps_per_g * np.where(unused, hi[:, :1], hi)
        first, last = np.round(lo), np.round(hi)
        around = np.arange(-self.margin, self.margin + 1)
        inside = np.round(lo + (hi - lo) * np.linspace(0, 1, around.size))
        breaks = np.concatenate([first + around, last + around, inside], axis=2).reshape(self.y.size, -1)
        breaks = np.sort(np.maximum(breaks, self.field.least), axis=1)

        rows, cells = np.nonzero(np.diff(breaks))
        a, b = breaks[rows, cells], breaks[rows, cells + 1]
        after_a_start = a >= first[rows, :, 0].T - self.margin
        before_its_end = b <= last[rows, :, 0].T + self.margin
        near = (after_a_start & before_its_end).any(axis=0)
        return _Panels(rows[near], a[near], b[near])


def _within(panels: _Panels, reach: float) -> _Panels:
    """Drop the panels to which P's own law gives nothing, beside the nearest panel of the same y."""
    distance = np.maximum(np.maximum(panels.lo, -panels.hi), 0)
    nearest = np.minimum.reduceat(distance, np.flatnonzero(np.diff(panels.rows, prepend=-1)))
    kept = distance <= np.hypot(reach, nearest)[panels.rows]
    return _Panels(*(column[kept] for column in panels))
