"""Theorem 1, measured from the data: an estimate's overlap with x, with no x, no channel and no prior.

Every estimate here is a function of an iterate v of GAMP. By (52), v = mu x + Gaussian noise, and state
evolution says that the noise has the variance tau = mean(g^2) of the g that made v. The rest of mean(v^2)
is then mu^2. This trusts the design, and nothing else.

On an orthogonal design, the part of g that A v explains is no noise, and only n - d directions are left to
show it. A complex vector is held as pairs of reals.
"""

from dataclasses import dataclass
from math import sqrt
from typing import NamedTuple

import numpy as np
from scipy.special import fdtri

from ..numerics.inputs import Array, number
from ..numerics.matrix import Matrix
from ..numerics.pairs import from_pairs

MOST_FEEDBACK = 0.9  # at 1, an error in one step would never die out
CLEAR = 3  # standard errors: a smaller mu^2 may be 0, and nothing is divided by it
SMALL_D = 30  # the errors are first terms in 1/d. They are widened, by half at this d
ONE_ENTRY = 4  # times the share of noise, over d: the overlap that a point mass on the wrong entry costs
ROUNDING = 1e-14  # of an overlap in float64
BLIND = "with orthogonal rows, no row is left over to show the noise, so nothing can be measured"
UNSEEN = 0.5  # of the part of an estimate that cannot be measured, as a standard error


class Measured(NamedTuple):
    """An overlap with x, which is a cosine, as the data show it; and its standard error."""

    value: float
    error: float

    def __repr__(self) -> str:
        return f"{self.value:.4f} ± {self.error:.2g}"


UNMEASURED = Measured(np.nan, np.nan)


class Interval(NamedTuple):
    low: Array
    high: Array


class Discs(NamedTuple):
    centre: Array
    radius: Array


def read_level(level: float) -> float:
    if not 0 < number("level", level) < 1:
        raise ValueError(f"level is a share between 0 and 1, such as 0.95, not {level}")
    return level


def echo(eta: float, share: float = 1.0) -> float:
    """K: what an iteration adds to the error, if it feeds back eta of its noise and is this share of v."""
    eta = min(eta, MOST_FEEDBACK)
    return 2 * share**2 * eta / (1 - eta)


@dataclass(frozen=True, eq=False)
class View:
    """v = mu x + N(0, tau), with shape (d,), for an x with |x|^2 = d. K is its `echo`."""

    v: Array
    tau: float
    K: float = 0.0
    free: float = 1.0  # the share of the rows that show the noise: 1 - c/delta
    parts: int = 1  # real numbers in one entry

    @property
    def power(self) -> float:
        return float(self.v @ self.v) / self.v.size

    @property
    def mu(self) -> float:
        return sqrt(max(self.power - self.tau, 0))

    @property
    def divisor(self) -> float:
        """mu, or the least that could be seen. The noise hides a smaller one, and so this error too."""
        return max(self.mu, sqrt(self._noise_error))

    @property
    def mu2_error(self) -> float:
        """The standard error of mu^2."""
        return self._per_entry * sqrt(4 * self.mu**2 * self.tau + 2 * self.tau**2 * (1 + self.K))

    @property
    def clear(self) -> bool:
        """Whether mu is clearly above 0."""
        return self.mu**2 > CLEAR * self._noise_error

    def overlap(self) -> Measured:
        """Of v itself. Its square has a Gaussian error, even near 0."""
        if self.power == 0:
            return Measured(0.0, 0.0)
        value = self.mu / sqrt(self.power)
        square_error = self._noise_error / self.power
        above = sqrt(value**2 + square_error) - value
        below = (value - sqrt(max(value**2 - CLEAR * square_error, 0))) / CLEAR
        return Measured(value, max(above, below))

    def overlap_of(self, f: Array, slopes: Array) -> Measured:
        """Of an entrywise function f of v, from its values and its slopes, both of shape (d,)."""
        F = float(f @ f) / f.size
        if F == 0:
            return Measured(0.0, 0.0)
        f_v = float(f @ self.v) / f.size
        if not self.clear:  # only the part of f along v can be measured
            own, along = self.overlap(), f_v / sqrt(F * self.power or 1)
            return Measured(
                along * own.value, float(np.hypot(own.error, UNSEEN * sqrt(max(1 - along**2, 0))))
            )

        mu, tau, slope = self.mu, self.tau, float(slopes.mean())
        a = (f_v - tau * slope) / mu  # mean(f x), by Stein's lemma
        b = a / mu
        from_slopes = float(np.mean((slopes - b) ** 2)) - b**2 / 2 + 2 * self.K * (slope - b / 2) ** 2
        from_values = tau * max(F - a**2, 0)
        first_order = max(from_values + tau**2 * from_slopes, from_values / 2) / (mu**2 * F)
        second_order = (ONE_ENTRY * tau / self.power) ** 2 / f.size
        error = max(self._per_entry * sqrt(first_order + second_order), ROUNDING)
        return Measured(float(np.clip(a / sqrt(F), 0, 1)), error)

    def interval(self, level: float, mu: float | None = None, unit: float = 1.0) -> Interval | Discs:
        """They cover this share of the entries of x/unit. mu may be given."""
        level = read_level(level)
        if self.power == 0:  # all that is known is mean(x^2) = 1, so this is Chebyshev's bound
            centre, half = self.v, 1 / sqrt(1 - level) / unit
        else:
            divisor = (mu or self.divisor) * unit
            degrees = max(self.free * self.v.size / (2 + self.K / 2), 1)  # for the errors of mu and tau
            centre, half = self.v / divisor, sqrt(fdtri(self.parts, degrees, level) * self.tau) / divisor
        if self.parts == 1:
            return Interval(centre - half, centre + half)
        return Discs(from_pairs(centre), np.full(centre.size // 2, half))

    @property
    def _noise_error(self) -> float:
        """The standard error of the noise's mean square."""
        return self._per_entry * self.tau * sqrt(2 * (1 + self.K))

    @property
    def _per_entry(self) -> float:
        """1/sqrt(d), widened at small d."""
        d = self.free * self.v.size
        return sqrt((1 + (SMALL_D / d) ** 2) / d)


class BlindView(View):
    """With orthogonal rows, A^T keeps every norm, so the norm of v shows nothing of its noise."""

    clear = False
    divisor = 1.0

    def overlap(self) -> Measured:
        return UNMEASURED

    def overlap_of(self, f: Array, slopes: Array) -> Measured:
        return UNMEASURED

    def interval(self, level: float, mu: float | None = None, unit: float = 1.0) -> Interval | Discs:
        raise ValueError(f"there are no intervals: {BLIND}")


def view_of(A: Matrix, c: float, v: Array, g: Array, K: float = 0.0) -> View:
    """For the v that g made, on an A with entries of variance 1/d and the constant c."""
    free = 1 - c / A.delta
    if free == 0:
        return BlindView(v, np.nan)
    if c and v.any():
        g = g - c * A.dot(v) / sqrt(A.delta)
    return View(v, float(g @ g) / g.size / free, K, free, A.parts)
