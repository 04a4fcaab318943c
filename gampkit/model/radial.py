"""The posterior of a complex G, of which a channel sees only the size r = |G|. This goes beyond the paper.

Given the belief G ~ CN(P, nu), turn the plane so that P = p >= 0. Then r has Rice's density: that of
N(p, nu/2), times sqrt(4 pi/nu) r i0e(k), where k = 2 r p/nu. Given r, G lies on a circle, with the mean
r I1(k)/I0(k). So the windows and the Gauss rule of a real G serve here too, with those factors.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import i0e, i1e

from ..numerics.inputs import Array
from ..numerics.pieces import SHORTEST
from ..numerics.quadrature import Moments, gauss
from .posterior import Accuracy, WindowPosterior, Windows

CELLS = 2**14  # of the table of Bessel functions, which is then good to 1e-8, and four times as fast
LEAST_RADIUS = 1e-100  # a circle of radius 0 has no mass, but may be all that a y allows


class _Circles(NamedTuple):
    """For each radius: its factor, and the mean of G - p and the variance of G on its circle."""

    factor: Array
    mean: Array
    variance: Array


class RadialPosterior(WindowPosterior):
    """Called with p = |P| and nu, it gives log p(y | P), E[G - P | y] along P, and E|G - E[G | y]|^2."""

    @classmethod
    def pack(
        cls, y: Array, windows: Windows, log_likelihood: Callable | None, accuracy: Accuracy
    ) -> WindowPosterior:
        """The link is even, so the windows of g >= 0 are those of r."""
        kept = windows.hi > -SHORTEST
        log_weight = None if windows.log_weight is None else windows.log_weight[kept]
        radii = Windows(
            windows.rows[kept], windows.lo[kept].clip(min=0), windows.hi[kept].clip(min=0), log_weight
        )
        return super().pack(y, radii, log_likelihood, accuracy)

    def __call__(self, p: Array, nu: float, rows: Array | None = None) -> Moments:
        return super().__call__(p, nu / 2, rows)  # from here on, nu is the variance of one part of G

    def _at_points(self, offsets: Array, p: Array, nu: float) -> Moments:
        circles = _circles(offsets, p, nu)
        return Moments(offsets**2 * (-0.5 / nu) + np.log(circles.factor), circles.mean, circles.variance)

    def _integrate(self, y: Array, p: Array, nu: float, a: Array, b: Array) -> Moments:
        nodes, weights = gauss(self.accuracy.order)
        a = np.maximum(a, -p)
        half = np.maximum((b - a) / 2, LEAST_RADIUS)
        offsets = a + half * (1 + nodes[:, None])  # (order, k)
        peak, density = self._density(y, p, nu, offsets.copy())
        circles = _circles(offsets, p, nu)
        density *= circles.factor
        mass = weights @ density
        mean = weights @ (density * circles.mean) / mass
        variance = weights @ (density * (circles.variance + (circles.mean - mean) ** 2)) / mass
        return Moments(peak + np.log(mass * half), mean, variance)


def _circles(offsets: Array, p: Array, nu: float) -> _Circles:
    r = np.maximum(p + offsets, LEAST_RADIUS)
    t = 1 / (1 + r * (p / nu))
    position = t * CELLS
    cell = position.astype(np.intp)
    position -= cell
    scaled_i0, scaled_lack = (values.take(cell) + position * slopes.take(cell) for values, slopes in _table())
    lack = r * t * scaled_lack  # r (1 - I1/I0)
    return _Circles(r * np.sqrt(t * (2 * np.pi / nu)) * scaled_i0, offsets - lack, lack * (2 * r - lack))


@functools.cache
def _table() -> list[tuple[Array, Array]]:
    """Over t = 1/(1 + k): i0e(k)/sqrt(t) and (1 - I1/I0)/t, which are smooth up to k = inf; with slopes."""
    t = np.arange(1, CELLS + 1) / CELLS
    k = 1 / t - 1
    columns = np.r_[(2 * np.pi) ** -0.5, i0e(k) / np.sqrt(t)], np.r_[0.5, (1 - i1e(k) / i0e(k)) / t]
    return [(column, np.diff(column, append=0)) for column in columns]
