"""Quadrature over (P, Y), where P ~ N(0, 1 - nu) is a belief about G, so that G | P ~ N(P, nu).

This is the law of (U_t, G, Y) in (51), with P = E[G | U_t].
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..model.channel import Channel
from ..model.posterior import Accuracy, Posterior, Windows
from ..numerics.inputs import Array
from ..numerics.pieces import REACH
from ..numerics.quadrature import gauss, on_panels
from .tabulate import Tabulated

BLOCK = 1024  # values of y, each with some hundred nodes in P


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


class _Block(NamedTuple):
    """Some y of a table. The windows of `source` hold the G that may have given each, and so its P."""

    y: Array
    mass: Array
    posterior: Posterior
    source: Posterior


class BeliefQuadrature:
    """For each y of a table, nodes in P around the windows of that y. It leaves out a `negligible` mass."""

    def __init__(
        self, channel: Channel, law: Tabulated, accuracy: Accuracy, panelling: Panelling, negligible: float
    ) -> None:
        self.field, self.panelling, self.reach = channel.field, panelling, accuracy.reach
        self.margin = int(np.ceil(accuracy.reach / panelling.width))  # panels on each side of a window's end
        order = np.argsort(law.p)
        kept = np.sort(order[law.p[order].cumsum() > negligible])
        y, mass, g = law.y[kept], law.p[kept], law.g[kept]

        # With no noise, each preimage of a y is a node of its own, and answers only for the P near itself.
        is_point = np.isfinite(g) & ~channel.is_atom(y)
        distinct, back = np.unique(y[~is_point], return_inverse=True)
        masses = np.bincount(back, mass[~is_point])
        self._blocks = []
        for rows in _in_blocks(np.arange(distinct.size)):
            posterior = channel.posterior(distinct[rows], accuracy)
            self._blocks.append(_Block(distinct[rows], masses[rows], posterior, posterior))
        for rows in _in_blocks(np.flatnonzero(is_point)):
            at = np.where(g[rows] < self.field.least, -g[rows], g[rows])  # a complex G counts by its size
            points = Windows(np.arange(rows.size), at, at, np.zeros(rows.size))
            source = self.field.posterior.pack(y[rows], points, None, accuracy)
            self._blocks.append(_Block(y[rows], mass[rows], channel.posterior(y[rows], accuracy), source))

    def __call__(self, nu: float, m: float) -> Iterator[BeliefNodes]:
        """The nodes at nu, some at a time. m = 1 - nu is passed too, since either may be tiny."""
        step = self.panelling.width * np.sqrt(m * nu / self.field.parts)  # P | G is N(m G, m nu)
        for y, mass, posterior, source in self._blocks:
            panels = _within(self._panels(source, m / step), self.reach * np.sqrt(m) / step)
            nodes = on_panels(gauss(self.panelling.order), panels.lo * step, panels.hi * step)
            p = nodes.points.ravel()
            rows = np.repeat(panels.rows, self.panelling.order)

            given = posterior(p, nu, rows)
            logs = (given if source is posterior else source(p, nu, rows)).log_mass
            logs = logs + self.field.log_density(p, m)
            starts = np.searchsorted(rows, np.arange(y.size))
            weights = np.exp(logs - np.maximum.reduceat(logs, starts)[rows]) * nodes.weights.ravel()
            weights *= (mass / np.add.reduceat(weights, starts))[rows]
            yield BeliefNodes(weights, p, y[rows], given.mean)

    def _panels(self, source: Posterior, steps_per_g: float) -> _Panels:
        """Breaks snap to one grid, so that windows which overlap share their panels."""
        lo, hi = source.lo.T[:, :, None], source.hi.T[:, :, None]  # (y, windows, 1)
        unused = lo > REACH
        lo = steps_per_g * np.where(unused, lo[:, :1], lo)
        hi = steps_per_g * np.where(unused, hi[:, :1], hi)
        first, last = np.round(lo), np.round(hi)
        around = np.arange(-self.margin, self.margin + 1)
        inside = np.round(lo + (hi - lo) * np.linspace(0, 1, around.size))
        breaks = np.concatenate([first + around, last + around, inside], axis=2).reshape(len(lo), -1)
        breaks = np.sort(np.maximum(breaks, self.field.least), axis=1)

        rows, cells = np.nonzero(np.diff(breaks))
        a, b = breaks[rows, cells], breaks[rows, cells + 1]
        after_a_start = a >= first[rows, :, 0].T - self.margin
        before_its_end = b <= last[rows, :, 0].T + self.margin
        near = (after_a_start & before_its_end).any(axis=0)
        return _Panels(rows[near], a[near], b[near])


def _in_blocks(rows: Array) -> list[Array]:
    return [rows[first : first + BLOCK] for first in range(0, rows.size, BLOCK)]


def _within(panels: _Panels, reach: float) -> _Panels:
    """Drop the panels to which P's own law gives nothing, beside the nearest panel of the same y."""
    distance = np.maximum(np.maximum(panels.lo, -panels.hi), 0)
    nearest = np.minimum.reduceat(distance, np.flatnonzero(np.diff(panels.rows, prepend=-1)))
    kept = distance <= np.hypot(reach, nearest)[panels.rows]
    return _Panels(*(column[kept] for column in panels))
