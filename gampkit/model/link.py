"""A link function, with the inverse of each of its pieces."""

from collections.abc import Callable

import numpy as np

from .formula import Formula
from .inputs import Array, require_elementwise
from .pieces import GRID, find_pieces, sample_points


class Link:
    """f on [-9, 9]. Piece k is [a[k], b[k]], where f is monotone and takes the values [low[k], high[k]]."""

    def __init__(self, source: str | Callable) -> None:
        self.f = Formula(source, "the link", "gxz")
        values = self._finite(GRID)
        require_elementwise("the link", self.f, GRID[::64])
        self.spread = float(np.ptp(values[np.abs(GRID) < 1.5]) or np.ptp(values))
        if self.spread == 0:
            raise ValueError(f"the link {self.f} is constant, so y says nothing about x")
        size = max(float(np.abs(values[np.abs(GRID) < 1.5]).mean()), 0.1 * self.spread)
        self.even = bool(np.allclose(values, values[::-1], rtol=1e-14, atol=1e-14 * self.spread))
        self._witness = values[::64].copy()
        self.a, self.b = np.array(find_pieces(self._finite, size)).T
        self._tables = [self._tabulate(a, b) for a, b in zip(self.a, self.b, strict=True)]
        self.low, self.high = np.array([table[0][[0, -1]] for table in self._tables]).T
        self.flat = self.low == self.high
        for ends, inward in (self.a, 1e-4), (self.b, -1e-4):
            pole = np.abs(self.f(ends)) > 100 * (np.abs(self.f(ends + inward)) + np.abs(values).max())
            if pole.any():
                raise ValueError(f"the link {self.f} is not finite near g = {ends[pole][0]:.4g}")

    def __call__(self, g: Array) -> Array:
        return self.f(g)

    def verify(self) -> None:
        """Refuse a callable that no longer is the function that was cut into pieces."""
        changed = callable(self.f.source) and not np.allclose(self.f(GRID[::64]), self._witness, 1e-12, 0)
        if changed:
            raise ValueError("the link has changed since its channel was made: make a new channel")

    def nearest(self, y: Array) -> Array:
        """The value of f that is closest to each y."""
        best = np.full(y.shape, np.inf)
        for low, high in zip(self.low, self.high, strict=True):
            value = np.clip(y, low, high)
            best = np.where(np.abs(value - y) < np.abs(best - y), value, best)
        return best

    def invert(self, piece: int, y: Array) -> Array:
        """The g on a monotone piece with f(g) closest to y: a table, then bracketed secant steps."""
        values, points = self._tables[piece]
        roots = np.where(y <= values[0], points[0], points[-1])
        rows = np.flatnonzero((y > values[0]) & (y < values[-1]))
        y = y[rows]
        cell = np.searchsorted(values, y)
        old, new, old_miss, miss = points[cell - 1], points[cell], values[cell - 1] - y, values[cell] - y
        under, over = old, new
        for _ in range(50):
            guess = new - miss * (new - old) / np.where(miss == old_miss, np.nan, miss - old_miss)
            guess = np.where((guess - under) * (guess - over) <= 0, guess, (under + over) / 2)
            old, old_miss, new, miss = new, miss, guess, self.f(guess) - y
            roots[rows] = new
            busy = (np.abs(miss) > 1e-15 * np.abs(y)) & (np.abs(new - old) > 1e-13 * np.abs(new))
            if not busy.any():
                break
            under, over = np.where(miss < 0, new, under), np.where(miss < 0, over, new)
            rows, y, under, over, old, new, old_miss, miss = (
                array[busy] for array in (rows, y, under, over, old, new, old_miss, miss)
            )
        return roots

    def slope(self, piece: int, g: Array) -> Array:
        """|f'(g)|, by a difference that widens where f is too flat for rounding."""
        a, b = self.a[piece], self.b[piece]
        slopes, rows = np.empty(g.size), np.arange(g.size)
        step = np.clip(1e-3 * np.minimum(g - a, b - g), 1e-9, 1e-5)
        for _ in range(5):
            lo, hi = np.maximum(g - step, a), np.minimum(g + step, b)
            before = self.f(lo)
            rise = np.abs(self.f(hi) - before)
            slopes[rows] = rise / (hi - lo)
            unsure = rise <= 1e-11 * np.abs(before)
            if not unsure.any():
                break
            rows, g, step = rows[unsure], g[unsure], 10 * step[unsure]
        return np.maximum(slopes, 1e-300)

    def stair(self, piece: int, y: Array) -> tuple[Array, Array]:
        """The interval of a monotone piece on which f rounds to y, by bisection."""
        start, stop = self._tables[piece][1][[0, -1]]
        lo, width = np.full((2, y.size), start), stop - start
        for _ in range(36):
            width /= 2
            values = self.f(lo + width)
            lo += width * np.array([values[0] < y, values[1] <= y])
        return lo.min(axis=0), lo.max(axis=0)

    def _finite(self, g: Array) -> Array:
        values = self.f(g)
        bad = g[~np.isfinite(values)]
        if bad.size:
            at = bad[np.argmin(np.abs(bad))]
            raise ValueError(f"the link {self.f} is not finite at g = {at:.4g}; it must be, on [-9, 9]")
        return values

    def _tabulate(self, a: float, b: float) -> tuple[Array, Array]:
        """Rising values of f, and the g at which it takes them."""
        points = sample_points(a, b)
        values = self._finite(points)
        if values[0] > values[-1]:
            points, values = points[::-1].copy(), values[::-1]
        return np.maximum.accumulate(values), points
