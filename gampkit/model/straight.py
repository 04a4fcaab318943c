"""The posterior of G in closed form, for Gaussian noise on a link of a few straight pieces.

On one piece the likelihood is Gaussian in g, so the posterior is a Gaussian that is cut off at the piece's
ends. That is several times as fast as the Gauss rule of `posterior.py`, and covers the commonest links.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import log, pi, sqrt

import numpy as np
from scipy.special import erfcx

from ..numerics.inputs import Array
from ..numerics.link import Link
from ..numerics.quadrature import Moments, mix
from .posterior import Posterior

MOST_PIECES = 6  # every piece is summed for every y; with more, windows skip most of them
NARROWEST = 0.01  # of a piece; the two ends of a narrower one would cancel digits
BENT = 1e-9  # of the noise: a piece that leaves its chord by more is not straight
BLOCK_ENTRIES = 8192  # rows times pieces, so that the work stays in cache
UNCUT = 9.0  # deviations: an end this far from the mean cuts off less than rounding


def is_straight(link: Link, std: float) -> bool:
    """Whether the link is of that kind, as seen through noise of this deviation."""
    few_and_wide = len(link.pieces) <= MOST_PIECES and np.ptp(link.ends, axis=1).min() > NARROWEST
    return bool(few_and_wide and link.chords.miss < BENT * std)


@dataclass(frozen=True, eq=False)
class StraightPosterior:
    """A Posterior that needs no windows. It finds them only for those who ask where each y is likely."""

    y: Array  # (n,)
    link: Link
    std: float
    find_windows: Callable[[], Posterior]

    @cached_property
    def _windows(self) -> Posterior:
        return self.find_windows()

    @property
    def lo(self) -> Array:
        return self._windows.lo

    @property
    def hi(self) -> Array:
        return self._windows.hi

    def __call__(self, p: Array, nu: float, rows: Array | None = None) -> Moments:
        y = self.y if rows is None else self.y[rows]
        result, block = np.empty((3, p.size)), BLOCK_ENTRIES // len(self.link.pieces)
        for start in range(0, p.size, block):
            part = slice(start, start + block)
            result[:, part] = mix(self._on_each_piece(y[part], p[part], nu))
        return Moments(*result)

    def _on_each_piece(self, y: Array, p: Array, nu: float) -> Moments:
        """The moments of g - p, shape (pieces, k): first as if each line had no ends, and then cut off."""
        a, b, slope, intercept, _ = self.link.chords
        total = slope**2 * nu + self.std**2  # the variance of y
        miss = y - (slope * p + intercept)
        log_mass = miss * miss * (-0.5 / total) - np.log(2 * pi * total) / 2
        shift, deviation = miss * (slope * nu / total), self.std * np.sqrt(nu / total)

        mean = p + shift
        cut = cut_normal((a - mean) / deviation, (b - mean) / deviation)
        return Moments(log_mass + cut.log_mass, shift + deviation * cut.mean, deviation**2 * cut.variance)


def cut_normal(lo: Array, hi: Array) -> Moments:
    """The standard normal on [lo, hi]. Densities are relative to the nearer end, so none underflows."""
    near, far = np.minimum(-lo, hi).clip(max=UNCUT), np.maximum(-lo, hi)  # as if it were [-far, near]
    near2 = near * near
    log_at_far = (near2 - far * far) / 2
    mass, mean, square = _mills(near), np.ones(near.shape), near.copy()
    both = log_at_far > -(UNCUT**2) / 2
    if both.any():
        at_far, far = np.exp(log_at_far[both]), far[both]
        mass[both] -= at_far * _mills(-far)
        mean[both] -= at_far
        square[both] += at_far * far
    mean /= mass
    variance = (1 - square / mass - mean * mean).clip(0, 1)
    return Moments(np.log(mass) - (near2 + log(2 * pi)) / 2, np.copysign(mean, lo + hi), variance)


def _mills(z: Array) -> Array:
    """The normal's mass below z, over its density at z."""
    return sqrt(pi / 2) * erfcx(z * -sqrt(0.5))
