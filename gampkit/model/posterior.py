"""The law of G given Y = y and a Gaussian belief G ~ N(p, nu), for any channel.

The likelihood of a y can be a spike, and so can the belief. So each y has *windows*: the intervals of g
in which it is likely. They are found once. A Gauss rule then covers only their part near p.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from ..numerics.inputs import Array
from ..numerics.quadrature import Moments, gauss, mix, stacked

FAR = 1e50  # where the unused windows of a row are parked
BLOCK_NODES = 45_000  # rows go in blocks of about this many nodes, whose memory is reused and stays in cache
FEW_NODES = 8  # on average, where most windows are single points
LEAST_BLOCK = 64  # rows; below this, numpy's overhead outweighs the cache
NEGLIGIBLE = 12  # mass between the windows is left out when its logarithm is this far below theirs
LEAST_WIDTH = 1e-150  # for a window that rounding has shrunk to a point; its square is still a float
OUTWARD = 1 + 1e-15  # so that rounding never leaves the nearest window out of reach


class Accuracy(NamedTuple):
    """Follow each Gaussian factor to `reach` deviations, with `order` nodes that meet `tol` on a window."""

    reach: float
    order: int
    tol: float

    @property
    def drop(self) -> float:
        """How far a log-likelihood is followed below its peak."""
        return self.reach**2 / 2


EXACT = Accuracy(8.0, 44, 1e-9)  # for limits
FAST = Accuracy(6.5, 24, 1e-5)  # for steps of GAMP


class Windows(NamedTuple):
    """Intervals [lo, hi] of g, and the row of y that each is for. All have shape (k,).

    Only a channel with no noise has `log_weight`: the likelihood all over the window, or the mass of a
    window that is a single point.
    """

    rows: Array
    lo: Array
    hi: Array
    log_weight: Array | None = None


def joined(parts: Iterable[Windows]) -> Windows:
    rows, lo, hi, weights = zip(*parts, strict=True)
    log_weight = None if weights[0] is None else np.concatenate(weights)
    return Windows(np.concatenate(rows), np.concatenate(lo), np.concatenate(hi), log_weight)


class Posterior(Protocol):
    """The posterior of G for each of n values of y. Their windows are the columns of `lo` and `hi`."""

    @property
    def lo(self) -> Array: ...  # (windows, n)

    @property
    def hi(self) -> Array: ...  # (windows, n)

    def __call__(self, p: Array, nu: float, rows: Array | None = None) -> Moments:
        """log p(y | p), E[G | p, y] - p and Var[G | p, y], for p of shape (n,).

        Or p has shape (k,), and `rows`, shape (k,), says which y goes with each.
        """


@dataclass(frozen=True, eq=False)
class WindowPosterior:
    """The Posterior of a channel with one link. It has either a log-likelihood of (y, g), or weights."""

    y: Array  # (n,)
    lo: Array
    hi: Array
    log_weight: Array | None  # (windows, n)
    log_likelihood: Callable[[Array, Array], Array] | None
    accuracy: Accuracy

    @classmethod
    def pack(
        cls, y: Array, windows: Windows, log_likelihood: Callable | None, accuracy: Accuracy
    ) -> "WindowPosterior":
        """From a list of windows, in which each row has one at least."""
        counts = np.bincount(windows.rows)
        order = np.argsort(windows.rows, kind="stable")
        rows = windows.rows[order]
        slots = np.arange(rows.size) - (np.cumsum(counts) - counts)[rows]

        def columns(values: Array, unused: float) -> Array:
            packed = np.full((counts.max(), y.size), unused)
            packed[slots, rows] = values[order]
            return packed

        log_weight = None if windows.log_weight is None else columns(windows.log_weight, -np.inf)
        return cls(
            y, columns(windows.lo, FAR), columns(windows.hi, FAR), log_weight, log_likelihood, accuracy
        )

    def take(self, rows: Array) -> "WindowPosterior":
        """The posterior for y[rows]."""
        log_weight = None if self.log_weight is None else self.log_weight.take(rows, axis=1)
        lo, hi = self.lo.take(rows, axis=1), self.hi.take(rows, axis=1)
        return replace(self, y=self.y[rows], lo=lo, hi=hi, log_weight=log_weight)

    def __call__(self, p: Array, nu: float, rows: Array | None = None) -> Moments:
        rows = np.arange(p.size) if rows is None else rows
        result = np.empty((3, p.size))
        nodes_in_window = self.accuracy.order if self.log_weight is None else FEW_NODES
        block = BLOCK_NODES // (nodes_in_window * len(self.lo)) + LEAST_BLOCK
        for start in range(0, p.size, block):
            part = slice(start, start + block)
            result[:, part] = self.take(rows[part])._moments(p[part], nu)
        result[0] -= np.log(2 * np.pi * nu) / 2
        return Moments(*result)

    def _moments(self, p: Array, nu: float) -> Moments:
        """The moments of g - p, short of the normal's constant."""
        lo, hi = self.lo - p, self.hi - p
        distance = np.maximum(np.maximum(lo, -hi), 0).min(axis=0)  # to the nearest window
        reach = np.sqrt(self.accuracy.reach**2 * nu + distance**2) * OUTWARD
        a, b = np.maximum(lo, -reach), np.minimum(hi, reach)
        live = a <= b

        log_mass, mean, variance = np.full(lo.shape, -np.inf), np.zeros(lo.shape), np.zeros(lo.shape)
        if self.log_weight is not None:
            points = self.lo == self.hi
            at_points = self._at_points(lo, p, nu)
            log_mass, mean, variance = np.where(points, at_points.log_mass, log_mass), *at_points[1:]
            live &= ~points
        if live.any():
            at = window, row = np.nonzero(live)
            log_mass[at], mean[at], variance[at] = self._integrate(self.y[row], p[row], nu, a[at], b[at])
        if self.log_weight is not None:
            log_mass += self.log_weight

        moments = mix(Moments(log_mass, mean, variance))
        outside = np.flatnonzero(distance > 0)
        if self.log_likelihood is not None and outside.size:
            mass_at_p = self.log_likelihood(self.y[outside], p[outside]) + np.log(nu) / 2
            self._add_gap(moments, outside[mass_at_p > moments.log_mass[outside] - NEGLIGIBLE], p, nu)
        return moments

    def _add_gap(self, moments: Moments, outliers: Array, p: Array, nu: float) -> None:
        """For a y so far from f(p) that mass lies between its windows, add the gap around p, in place."""
        if not outliers.size:
            return
        p = p[outliers]
        lo, hi = self.lo[:, outliers] - p, self.hi[:, outliers] - p
        near = self.accuracy.reach * np.sqrt(nu)
        left = np.where(hi < 0, hi, -near).max(axis=0).clip(min=-near)
        right = np.where(lo > 0, lo, near).min(axis=0).clip(max=near)
        in_windows = Moments(*(each[outliers] for each in moments))
        in_gap = self._integrate(self.y[outliers], p, nu, left, right)
        for each, mixed in zip(moments, mix(stacked([in_windows, in_gap])), strict=True):
            each[outliers] = mixed

    def _at_points(self, offsets: Array, p: Array, nu: float) -> Moments:
        """The same for windows that are single points, at these offsets from p."""
        return Moments(offsets * offsets * (-0.5 / nu), offsets, np.zeros(offsets.shape))

    def _integrate(self, y: Array, p: Array, nu: float, a: Array, b: Array) -> Moments:
        """The moments of g - p on each interval [a, b] of it. All have shape (k,)."""
        nodes, weights = gauss(self.accuracy.order)
        powers = nodes ** np.arange(3)[:, None]  # (3, order)
        middle, half = (a + b) / 2, np.maximum((b - a) / 2, LEAST_WIDTH)
        peak, density = self._density(y, p, nu, offsets=powers[:2].T @ np.stack([middle, half]))
        mass, first, second = (weights * powers) @ density
        first /= mass
        return Moments(
            peak + np.log(mass * half), middle + half * first, half**2 * (second / mass - first**2)
        )

    def _density(self, y: Array, p: Array, nu: float, offsets: Array) -> tuple[Array, Array]:
        """At offsets of shape (order, k), which are used up: its log at each peak, and its share of that."""
        logs = np.square(offsets)
        logs *= -0.5 / nu
        if self.log_likelihood is not None:
            offsets += p
            logs += self.log_likelihood(y, offsets)
        peak = logs.max(axis=0)
        logs -= peak
        return peak, np.exp(logs, out=logs)
