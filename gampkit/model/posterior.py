"""The law of G given Y = y and a Gaussian belief G ~ N(p, nu), for any channel."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .inputs import Array
from .quadrature import gauss, mix

FAR = 1e50  # where the unused windows of a row are parked


class Rule(NamedTuple):
    """Follow each Gaussian factor to `reach` deviations, with `order` nodes for each window."""

    reach: float
    order: int


EXACT = Rule(8.0, 44)  # for limits
FAST = Rule(6.5, 24)  # for steps of GAMP


class Windows(NamedTuple):
    """For some rows, the interval of g in one piece of the link where y is likely.

    With `log_weight` the interval is a single point, with that mass.
    """

    rows: Array
    lo: Array | float
    hi: Array | float
    log_weight: Array | float = -np.inf


@dataclass(frozen=True)
class Posterior:
    """Call it with (p, nu). The windows of each y are found once, and stand in the columns of lo and hi."""

    y: Array
    lo: Array
    hi: Array
    log_weight: Array | None
    log_likelihood: Callable[[Array, Array], Array] | None  # of (y, g); None if constant on the windows
    rule: Rule

    @classmethod
    def collect(
        cls, y: Array, windows: Iterable[Windows], log_likelihood: Callable | None, rule: Rule
    ) -> "Posterior":
        windows = list(windows)
        depth = np.bincount(np.concatenate([window.rows for window in windows])).max()
        lo, hi, log_weight = (np.full((depth, y.size), fill) for fill in (FAR, FAR, -np.inf))
        filled = np.zeros(y.size, int)
        for rows, *parts in windows:
            slots = filled[rows], rows
            lo[slots], hi[slots], log_weight[slots] = parts
            filled[rows] += 1
        return cls(y, lo, hi, log_weight if np.isfinite(log_weight).any() else None, log_likelihood, rule)

    def __call__(self, p: Array, nu: float, rows: Array | None = None) -> tuple[Array, Array, Array]:
        """log p(y | p), E[G | p, y] - p and Var[G | p, y]. `rows` says which y goes with each p.

        With no noise, the first is known only up to a term in y.
        """
        out = np.empty((3, p.size))
        block = 8192 // len(self.lo) + 64  # so that the nodes of a block stay in cache
        for start in range(0, p.size, block):
            part = slice(start, start + block)
            out[:, part] = self._block(p[part], nu, part if rows is None else rows[part])
        return out[0], out[1], out[2]

    def _block(self, p: Array, nu: float, rows: Array | slice) -> tuple[Array, Array, Array]:
        y, lo, hi = self.y[rows], self.lo[:, rows] - p, self.hi[:, rows] - p
        distance = np.maximum(np.maximum(lo, -hi), 0).min(axis=0)
        reach = np.sqrt(self.rule.reach**2 * nu + distance**2) * (1 + 1e-15)
        a, b = np.maximum(lo, -reach), np.minimum(hi, reach)
        live = a <= b
        if self.log_weight is None:
            log_mass, mean = np.full(lo.shape, -np.inf), np.zeros(lo.shape)
        else:
            log_weight = self.log_weight[:, rows]
            log_mass, mean = log_weight - lo * lo / (2 * nu), lo
            live &= log_weight == -np.inf
        variance = np.zeros(lo.shape)
        if live.any():
            at = np.nonzero(live)
            log_mass[at], mean[at], variance[at] = self._integrate(y[at[1]], p[at[1]], nu, a[at], b[at])
        total, shift, spread = mix(log_mass, mean, variance)
        if self.log_likelihood is not None:
            # An outlier: y is so far from f(p) that much of the mass lies between the windows.
            out = np.flatnonzero(distance > 0)
            out = out[self.log_likelihood(y[out], p[out]) + np.log(nu) / 2 > total[out] - 12]
            if out.size:
                near = self.rule.reach * np.sqrt(nu)
                left = np.where(hi[:, out] < 0, hi[:, out], -FAR).max(axis=0).clip(min=-near)
                right = np.where(lo[:, out] > 0, lo[:, out], FAR).min(axis=0).clip(max=near)
                parts = (
                    (total[out], shift[out], spread[out]),
                    self._integrate(y[out], p[out], nu, left, right),
                )
                total[out], shift[out], spread[out] = mix(*np.stack(parts, axis=1))
        return total - np.log(2 * np.pi * nu) / 2, shift, spread

    def _integrate(self, y: Array, p: Array, nu: float, a: Array, b: Array) -> tuple[Array, Array, Array]:
        """The log mass, mean and variance of g - p on each interval [a, b]."""
        nodes, weights = gauss(self.rule.order)
        middle, half = (a + b) / 2, np.maximum((b - a) / 2, 1e-150)
        offsets = np.stack([nodes**0, nodes], axis=1) @ np.stack([middle, half])
        logs = np.square(offsets)
        logs *= -0.5 / nu
        if self.log_likelihood is not None:
            offsets += p
            logs += self.log_likelihood(y, offsets)
        peak = logs.max(axis=0)
        logs -= peak
        mass, first, second = (weights * nodes ** np.arange(3)[:, None]) @ np.exp(logs, out=logs)
        first /= mass
        return peak + np.log(mass * half), middle + half * first, half**2 * (second / mass - first**2)
