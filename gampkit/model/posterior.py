"""The law of G given Y = y and a Gaussian belief G ~ N(p, nu), for any channel.

The likelihood of a y can be a spike, and so can the belief. So each y has *windows*: the intervals of g
in which it is likely. They are found once. A Gauss rule then covers only their part near p.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import itemgetter
from typing import NamedTuple, Protocol

import numpy as np

from ..numerics.inputs import Array, Function
from ..numerics.quadrature import Moments, gauss, mix, stacked

FAR = 1e50  # where the unused windows of a row are parked
BLOCK_NODES = 45_000  # rows go in blocks of about this many nodes, whose memory is reused and stays in cache
FEW_NODES = 8  # on average, where most windows are single points
LEAST_BLOCK = 64  # rows; below this, numpy's overhead outweighs the cache
NEGLIGIBLE = 12  # mass between the windows is left out when its logarithm is this far below theirs
LEAST_WIDTH = 1e-150  # for a window that rounding has shrunk to a point; its square is still a float
MANY_WINDOWS = 10  # in one row. From here on, a search for the near ones pays
LINE, LINE_ROUNDING = 20, 1e-7  # beyond any window, to either side; and the rounding of a million such lines
LEAST_SHARE, FULL_FALL = 0.1, 100  # of the order, for a belief that is flat; and the fall that takes the rest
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

    With no noise, or on a staircase, there is a `log_weight`: the likelihood all over the window, or the mass
    of a window that is a single point.
    """

    rows: Array
    lo: Array
    hi: Array
    log_weight: Array | None = None


def joined(parts: Iterable[Windows]) -> Windows:
    rows, lo, hi, weights = zip(*parts, strict=True)
    log_weight = None if weights[0] is None else np.concatenate(weights)
    return Windows(np.concatenate(rows), np.concatenate(lo), np.concatenate(hi), log_weight)


def _on_one_line(rows: Array, g: Array) -> Array:
    """The rows' axes of g, laid end to end so that one search serves them all."""
    return 2 * LINE * rows + g.clip(1 - LINE, LINE)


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
    """The Posterior of a channel with one link. It has a log-likelihood of (y, g), or weights, or both."""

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
        order = np.lexsort((windows.lo, windows.rows))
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

    def __call__(self, p: Array, nu: float, rows: Array | None = None) -> Moments:
        result = np.empty((3, p.size))
        only_points, has_points = self._points.all(), bool(self._points.any())
        nodes_in_window = self.accuracy.order if self.log_weight is None else FEW_NODES
        windows = len(self.lo) ** 0.5  # of a row's many windows, few are near its p
        block = int(BLOCK_NODES / (nodes_in_window * windows)) + LEAST_BLOCK
        for start in range(0, p.size, block):
            part = slice(start, start + block)
            near = self._near(part if rows is None else rows[part], p[part], nu)
            if only_points:
                result[:, part] = near._of_points(p[part], nu)
            else:
                result[:, part] = near._moments(p[part], nu, has_points)
        result[0] -= np.log(2 * np.pi * nu) / 2
        return Moments(*result)

    @cached_property
    def _points(self) -> Array:
        """For each window in use, whether it is a single point with a mass."""
        return (self.lo == self.hi)[self.lo < FAR] & (self.log_weight is not None)

    def _near(self, rows: Array | slice, p: Array, nu: float) -> "WindowPosterior":
        """The posterior for y[rows]. Of many windows, it keeps only a run that holds those in reach of p."""
        take: Function
        if len(self.lo) > MANY_WINDOWS:
            rows = np.arange(*rows.indices(self.y.size)) if isinstance(rows, slice) else rows
            take = partial(np.take, indices=self._slots_in_reach(rows, p, nu) * self.y.size + rows)
        elif isinstance(rows, slice):
            take = itemgetter((..., rows))
        else:
            take = partial(np.take, indices=rows, axis=1)
        log_weight = None if self.log_weight is None else take(self.log_weight)
        return replace(self, y=self.y[rows], lo=take(self.lo), hi=take(self.hi), log_weight=log_weight)

    def _slots_in_reach(self, rows: Array, p: Array, nu: float) -> Array:
        """Shape (slots, k)."""
        count = len(self.lo)

        def last_to_start_before(g: Array) -> Array:
            place = _on_one_line(rows, g.clip(max=LINE - 1))
            return np.maximum(np.searchsorted(self._starts, place) - rows * count - 1, 0)

        slot = last_to_start_before(p)
        to_this = np.maximum(p - self.hi[slot, rows], self.lo[slot, rows] - p).clip(min=0)
        to_next = np.abs(self.lo[np.minimum(slot + 1, count - 1), rows] - p)
        reach = np.sqrt(self.accuracy.reach**2 * nu + np.minimum(to_this, to_next) ** 2) + LINE_ROUNDING
        first = last_to_start_before(p - reach)
        run = int((last_to_start_before(p + reach) - first).max()) + 1
        return np.minimum(first, count - run) + np.arange(run)[:, None]

    @cached_property
    def _starts(self) -> Array:
        return _on_one_line(np.arange(self.y.size), self.lo).T.ravel()

    def _of_points(self, p: Array, nu: float) -> Moments:
        at_points = self._at_points(self.lo - p, p, nu)
        return mix(at_points._replace(log_mass=at_points.log_mass + self.log_weight))

    def _moments(self, p: Array, nu: float, has_points: bool) -> Moments:
        """The moments of g - p, short of the normal's constant."""
        lo, hi = self.lo - p, self.hi - p
        distance = np.maximum(np.maximum(lo, -hi), 0).min(axis=0)  # to the nearest window
        reach = np.sqrt(self.accuracy.reach**2 * nu + distance**2) * OUTWARD
        a, b = np.maximum(lo, -reach), np.minimum(hi, reach)
        live = a <= b

        log_mass, mean, variance = np.full(lo.shape, -np.inf), np.zeros(lo.shape), np.zeros(lo.shape)
        if has_points:
            points = self.lo == self.hi
            at_points = self._at_points(lo, p, nu)
            log_mass, mean, variance = np.where(points, at_points.log_mass, log_mass), *at_points[1:]
            live &= ~points
        if live.any():
            at = np.flatnonzero(live)
            row, a, b = at % p.size, a.take(at), b.take(at)
            rule = self
            if self.log_weight is not None:
                rule = self._for_flat_windows(fall=((b - a) * reach[row]).max() / nu)
            found = rule._integrate(self.y[row], p[row], nu, a, b)
            for each, values in zip((log_mass, mean, variance), found, strict=True):
                each.put(at, values)
        if self.log_weight is not None:
            log_mass += self.log_weight

        moments = mix(Moments(log_mass, mean, variance))
        outside = np.flatnonzero(distance > 0)
        if self.log_likelihood is not None and outside.size:
            mass_at_p = self.log_likelihood(self.y[outside], p[outside]) + np.log(nu) / 2
            self._add_gap(moments, outside[mass_at_p > moments.log_mass[outside] - NEGLIGIBLE], p, nu)
        return moments

    def _for_flat_windows(self, fall: float) -> "WindowPosterior":
        """Only the belief varies there, by at most this in its logarithm. A small fall needs few nodes."""
        share = LEAST_SHARE + fall**0.5 / FULL_FALL**0.5
        order = min(round(self.accuracy.order * share), self.accuracy.order)
        return replace(self, log_likelihood=None, accuracy=self.accuracy._replace(order=order))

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
