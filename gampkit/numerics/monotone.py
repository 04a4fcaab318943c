"""One monotone or flat piece of a function, with its inverse and its slope."""

from typing import NamedTuple

import numpy as np

from .inputs import TINY, Array, Function
from .pieces import Span, sample_points

# The inverse stops once the value or the argument is right to rounding.
_SECANT_STEPS = 50
_VALUE_ROUNDING, _ARGUMENT_ROUNDING = 1e-15, 1e-13

# A difference quotient takes a thousandth of the way to the nearer end, within these bounds.
_STEP_SHARE, _LEAST_STEP, _MOST_STEP = 1e-3, 1e-9, 1e-5
_CLEAR_RISE = 1e-11  # relative; a smaller rise has under five good digits, so the step grows tenfold
_WIDENINGS = 5

_STAIR_HALVINGS = 36  # 18/2^36 is below the shortest piece
_PROBES = 64  # windows that `unevenness` tries


class Intervals(NamedTuple):
    """One interval for each entry of two arrays of one shape."""

    lo: Array
    hi: Array


class Piece:
    """f on [a, b], where it takes the values [low, high]. Its methods map shape (k,) to shape (k,)."""

    def __init__(self, f: Function, span: Span) -> None:
        self.f = f
        self.a, self.b = span
        points = sample_points(span)
        values = f(points)
        if values[0] > values[-1]:
            points, values = points[::-1].copy(), values[::-1]
        self.points, self.values = points, np.maximum.accumulate(values)  # the values rise
        self.low, self.high = self.values[[0, -1]]
        self.flat = self.low == self.high

    def invert(self, y: Array) -> Array:
        """The g whose f(g) is closest to y: the table brackets it, and secant steps stay in the bracket."""
        roots = np.where(y <= self.low, self.points[0], self.points[-1])
        rows = np.flatnonzero((y > self.low) & (y < self.high))
        y = y[rows]
        cell = np.searchsorted(self.values, y)
        under = old = self.points[cell - 1]
        over = new = self.points[cell]
        old_miss, miss = self.values[cell - 1] - y, self.values[cell] - y
        for _ in range(_SECANT_STEPS):
            secant = new - miss * (new - old) / np.where(miss == old_miss, np.nan, miss - old_miss)
            in_bracket = (secant - under) * (secant - over) <= 0
            old, old_miss = new, miss
            new = np.where(in_bracket, secant, (under + over) / 2)
            miss = self.f(new) - y
            roots[rows] = new

            busy = np.abs(miss) > _VALUE_ROUNDING * np.abs(y)
            busy &= np.abs(new - old) > _ARGUMENT_ROUNDING * np.abs(new)
            if not busy.any():
                break
            under = np.where(miss < 0, new, under)[busy]
            over = np.where(miss < 0, over, new)[busy]
            rows, y = rows[busy], y[busy]
            old, old_miss = old[busy], old_miss[busy]
            new, miss = new[busy], miss[busy]
        return roots

    def slope(self, g: Array) -> Array:
        """|f'(g)|, by a difference that widens where f is too flat for rounding."""
        slopes, rows = np.empty(g.size), np.arange(g.size)
        to_end = np.minimum(g - self.a, self.b - g)
        step = np.clip(_STEP_SHARE * to_end, _LEAST_STEP, _MOST_STEP)
        for _ in range(_WIDENINGS):
            lo, hi = np.maximum(g - step, self.a), np.minimum(g + step, self.b)
            before = self.f(lo)
            rise = np.abs(self.f(hi) - before)
            slopes[rows] = rise / (hi - lo)
            unsure = rise <= _CLEAR_RISE * np.abs(before)
            if not unsure.any():
                break
            rows, g, step = rows[unsure], g[unsure], 10 * step[unsure]
        return np.maximum(slopes, TINY)

    def stair(self, y: Array) -> Intervals:
        """The g at which f rounds to y, by bisection for both ends."""
        start, stop = self.points[[0, -1]]
        ends, width = np.full((2, y.size), start), stop - start
        for _ in range(_STAIR_HALVINGS):
            width /= 2
            values = self.f(ends + width)
            ends += width * np.array([values[0] < y, values[1] <= y])
        return Intervals(ends.min(axis=0), ends.max(axis=0))

    def unevenness(self, height: float) -> float:
        """Over windows in which f rises by `height`: the most that its slope at an end exceeds its mean."""
        slopes = np.abs(np.diff(self.values) / np.diff(self.points))
        flattest = self.values[np.argmin(slopes)]
        centres = np.r_[
            self.values[:: self.values.size // _PROBES], flattest - height / 2, flattest + height / 2
        ]
        ends = np.array([centres - height / 2, centres + height / 2])
        width = np.ptp(np.interp(ends, self.values, self.points), axis=0)
        steepest = np.interp(ends, self.values[1:], slopes).max(axis=0)
        return float((steepest * width).max() / height)
