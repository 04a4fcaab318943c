"""Quadrature over (P, Y), where P ~ N(0, 1 - nu), G | P ~ N(P, nu) and Y comes from the channel.

This is the law of (U_t, G, Y) in (51), with P = E[G | U_t].
"""

from typing import NamedTuple

import numpy as np

from ..model.channels import Channel
from ..model.inputs import Array
from ..model.pieces import REACH
from ..model.posterior import Rule
from ..model.quadrature import gauss_panels
from .law import Law


class Nodes(NamedTuple):
    weights: Array
    p: Array
    y: Array
    shift: Array  # E[G | P, Y] - P


class JointRule:
    """For each y of the table, panels in P that are `width` deviations wide wherever a window ends."""

    def __init__(self, channel: Channel, table: Law, rule: Rule, width: float, order: int) -> None:
        self.y, back = np.unique(table.y, return_inverse=True)
        self.mass = np.bincount(back, table.p)
        self.y, self.mass = self.y[self.mass > 1e-13], self.mass[self.mass > 1e-13]
        self.posterior = channel.posterior(self.y, rule)
        self.width, self.order = width, order

    def __call__(self, nu: float, m: float) -> Nodes:
        """The nodes at nu. m = 1 - nu is passed too, since either may be tiny."""
        lo, hi = self.posterior.lo.T[:, :, None], self.posterior.hi.T[:, :, None]
        unused = lo > REACH
        lo, hi = np.where(unused, lo[:, :1], lo), np.where(unused, hi[:, :1], hi)
        # P | G is N(m G, m nu). Breaks snap to one grid, so that windows which overlap share panels.
        step = self.width * np.sqrt(m * nu)
        margin = int(np.ceil(self.posterior.rule.reach / self.width))
        around = np.arange(-margin, margin + 1)
        inside = lo + (hi - lo) * np.linspace(0, 1, 2 * margin + 1)
        first, last = np.round(m * lo / step), np.round(m * hi / step)
        breaks = np.concatenate([first + around, last + around, np.round(m * inside / step)], axis=2)
        breaks = np.sort(breaks.reshape(self.y.size, -1), axis=1)
        rows, cells = np.nonzero(np.diff(breaks))
        a, b = breaks[rows, cells], breaks[rows, cells + 1]
        near = ((a >= first[rows, :, 0].T - margin) & (b <= last[rows, :, 0].T + margin)).any(axis=0)
        p, weights = (part.ravel() for part in gauss_panels(a[near] * step, b[near] * step, self.order))
        rows = np.repeat(rows[near], self.order)

        logs, shift, _ = self.posterior(p, nu, rows)
        logs += np.log(weights) - p * p / (2 * m)
        starts = np.searchsorted(rows, np.arange(self.y.size))
        weights = np.exp(logs - np.maximum.reduceat(logs, starts)[rows])
        weights *= (self.mass / np.add.reduceat(weights, starts))[rows]
        return Nodes(weights, p, self.y[rows], shift)
