"""A link function, examined once: its pieces, its range and its symmetry."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .formula import Formula, require_elementwise
from .inputs import Array
from .monotone import Piece
from .pieces import GRID, find_pieces

_COMMON = np.abs(GRID) < 1.5  # where a standard normal falls seven times in eight
_WITNESSES = GRID[::64]  # enough points to tell that a callable has changed
_ROUNDING = 1e-14  # relative
_SAME = 1e-12  # relative; a callable may round differently on another length
_LEAST_SIZE = 0.1  # of the spread, for a link that is mostly zero
_POLE_STEP, _POLE_RATIO = 1e-4, 100  # a value this many times those a step away is a pole
_JUMP = 1e-4  # of the spread; above what an infinite slope leaves across the gap between two pieces


class Chords(NamedTuple):
    """f(g) is within `miss` of slope g + intercept on each piece [a, b]. Arrays have shape (pieces, 1)."""

    a: Array
    b: Array
    slope: Array
    intercept: Array
    miss: float


class Link:
    """A function f on [-9, 9], cut into `pieces`. Calling it keeps the shape of g."""

    def __init__(self, source: str | Callable) -> None:
        self.f = Formula(source, "the link", "gxz")
        values = self._finite(GRID)
        require_elementwise("the link", self.f, _WITNESSES)
        self._witnessed = self.f(_WITNESSES)
        self.spread = float(np.ptp(values[_COMMON]) or np.ptp(values))  # the scale of f; 0 if constant
        self.even = bool(np.allclose(values, values[::-1], rtol=_ROUNDING, atol=_ROUNDING * self.spread))

        size = max(float(np.abs(values[_COMMON]).mean()), _LEAST_SIZE * self.spread)
        self.pieces = [Piece(self.f, span) for span in find_pieces(self._finite, size)]
        self.ends = np.array([[piece.a, piece.b] for piece in self.pieces])  # (pieces, 2)
        self.ranges = np.array([[piece.low, piece.high] for piece in self.pieces])  # (pieces, 2)
        self.low, self.high = float(self.ranges.min()), float(self.ranges.max())
        self._refuse_poles(np.abs(values).max())

    def __call__(self, g: Array) -> Array:
        return self.f(g)

    def __repr__(self) -> str:
        return repr(self.f)

    @property
    def flats(self) -> Array:
        """The distinct values of the flat pieces, shape (k,)."""
        return np.unique([piece.low for piece in self.pieces if piece.flat])

    @property
    def is_staircase(self) -> bool:
        return all(piece.flat for piece in self.pieces)

    @cached_property
    def jumps(self) -> bool:
        values = self.f(self.ends)
        return bool((np.abs(values[1:, 0] - values[:-1, 1]) > _JUMP * self.spread).any())

    @cached_property
    def chords(self) -> Chords:
        a, b = np.hsplit(self.ends, 2)
        slope = (self.f(b) - self.f(a)) / (b - a)
        intercept = self.f(a) - slope * a
        misses = [
            np.abs(k * piece.points + m - piece.values).max()
            for piece, k, m in zip(self.pieces, slope, intercept, strict=True)
        ]
        return Chords(a, b, slope, intercept, miss=max(misses) + np.spacing(np.abs(self.ranges).max()))

    def nearest(self, y: Array) -> Array:
        """The value of f that is closest to each y, in the shape of y."""
        lows, highs = self.ranges[np.argsort(self.ranges[:, 0])].T
        begun = np.searchsorted(lows, y, side="right")  # the ranges that begin at or below y
        below = np.minimum(y, np.r_[-np.inf, np.maximum.accumulate(highs)][begun])
        above = np.r_[lows, np.inf][begun]
        return np.where(y - below <= above - y, below, above)

    def verify(self) -> None:
        """Refuse a callable that no longer is the function that was cut into pieces."""
        if callable(self.f.source) and not np.allclose(self.f(_WITNESSES), self._witnessed, _SAME, 0):
            raise ValueError("the link has changed since its channel was made: make a new channel")

    def _finite(self, g: Array) -> Array:
        values = self.f(g)
        bad = g[~np.isfinite(values)]
        if bad.size:
            at = bad[np.argmin(np.abs(bad))]
            raise ValueError(f"the link {self} is not finite at g = {at:.4g}; it must be, on [-9, 9]")
        return values

    def _refuse_poles(self, largest: float) -> None:
        inward = self.ends + [_POLE_STEP, -_POLE_STEP]
        pole = np.abs(self._finite(self.ends)) > _POLE_RATIO * (np.abs(self.f(inward)) + largest)
        if pole.any():
            raise ValueError(f"the link {self} is not finite near g = {self.ends[pole][0]:.4g}")
